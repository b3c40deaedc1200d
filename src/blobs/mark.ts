// A store says which deployment it belongs to, in a small blob at its root.
import { text } from "node:stream/consumers";
import { hasCode } from "../base/errors.ts";
import type { StoreLocation } from "../base/settings.ts";
import { openStore } from "./open.ts";
import type { BlobStore } from "./store.ts";

export const MARK_KEY = "plimsoll-deployment";

export async function readMark(store: BlobStore): Promise<string | undefined> {
  try {
    return (await text(await store.get(MARK_KEY))).trim();
  } catch (error) {
    if (hasCode(error, "BlobMissing")) return undefined;
    throw error;
  }
}

/** Another deployment may get there first, so read the mark again afterwards. */
export async function writeMark(store: BlobStore, deploymentId: string): Promise<void> {
  await store.putIfAbsent(MARK_KEY, Buffer.from(`${deploymentId}\n`));
}

/** The location of a deployment whose prefix encloses this one, as far as these credentials can see. */
export async function findEnclosingMark(location: StoreLocation): Promise<string | undefined> {
  if (location.kind === "disk") return undefined;
  for (let { prefix } = location; prefix !== ""; ) {
    prefix = prefix.replace(/[^/]*\/$/, "");
    const outer = await openStore({ ...location, prefix });
    const mark = await readMark(outer).catch(() => undefined);
    await outer.close();
    if (mark) return outer.location;
  }
  return undefined;
}
