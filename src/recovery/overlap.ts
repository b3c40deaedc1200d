// A tenant chooses its keys, so an export into a place that overlaps the deployment's own could write over anything there.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { type Settings, storeLocation } from "../base/settings.ts";
import { readMark } from "../blobs/mark.ts";
import { S3Store } from "../blobs/s3.ts";
import type { S3Access } from "../blobs/s3-client.ts";

const isNested = (one: string, other: string) => one.startsWith(other) || other.startsWith(one);

const overlap = (destination: string, own: string) =>
  new Error(`${destination} overlaps ${own}, which is Plimsoll's own. Choose a destination apart from it.`);

/** With links resolved, as far as the path exists. */
const realPathOf = (path: string): string =>
  existsSync(path) ? realpathSync.native(path) : join(realPathOf(dirname(path)), basename(path));

export function refuseFolderOverlap(folder: string, settings: Settings): void {
  const store = storeLocation(settings);
  for (const own of [settings.dataDir, ...(store.kind === "disk" ? [store.folder] : [])].filter(existsSync)) {
    if (isNested(join(realPathOf(folder), sep), join(realPathOf(own), sep))) throw overlap(folder, own);
  }
}

/** One store can have many endpoints, so it is told by its mark. */
export async function refuseBucketOverlap(access: S3Access & { prefix: string }, settings: Settings): Promise<void> {
  const store = storeLocation(settings);
  if (store.kind !== "s3" || store.bucket !== access.bucket || !isNested(store.prefix, access.prefix)) return;
  const namesake = new S3Store(access, store.prefix);
  if (await readMark(namesake).finally(() => namesake.close()))
    throw overlap(`s3://${access.bucket}/${access.prefix}`, namesake.location);
}
