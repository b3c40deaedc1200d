// Who may write the journal. A server claims the next generation with a conditional PUT, and seals those before it.
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { randomId } from "../../base/ids.ts";
import { Mismatch } from "../../base/mismatch.ts";
import { rfc3339 } from "../../base/time.ts";
import type { StoreFolder } from "../store-folder.ts";
import { claimKey, type JournalListing, segmentKey } from "./listing.ts";
import { placeAfter, SEAL } from "./segment.ts";
import { listJournal, settle } from "./store.ts";

export interface JournalClaim {
  /** A server's machine and database, which stay the same when it is restarted. */
  server: string;
  claimedAt: string;
  id: string;
}

export const serverAt = (databasePath: string): string => `${hostname()}:${databasePath}`;

export async function readClaim(folder: StoreFolder, generation: number): Promise<JournalClaim | undefined> {
  const bytes = await folder.read(claimKey(generation));
  try {
    return bytes && JSON.parse(bytes.toString());
  } catch {
    return { server: "an unknown server", claimedAt: "an unknown time", id: "" };
  }
}

/** Returns the first generation after this one that no other server has claimed. */
export async function claimAfter(folder: StoreFolder, last: number, server: string, nowMs: number): Promise<number> {
  const claim: JournalClaim = { server, claimedAt: rfc3339(nowMs), id: randomId() };
  const bytes = Buffer.from(`${JSON.stringify(claim)}\n`);
  let generation = last + 1;
  while (!bytes.equals(await settle(folder, claimKey(generation), bytes))) generation += 1;
  return generation;
}

/** Writes a claim again as it is, which a store that honours conditional PUTs refuses. */
export async function honoursConditions(folder: StoreFolder, generation: number): Promise<boolean> {
  const bytes = await folder.read(claimKey(generation));
  return bytes !== undefined && !(await folder.putIfAbsent(claimKey(generation), bytes));
}

/** Whether the server of the last generation may still be running. One that stops seals its own. */
export const isOpen = (listing: JournalListing): boolean =>
  listing.lastGeneration > 0 && listing.lastOf(listing.lastGeneration)?.kind !== "seal";

/** Ends a generation whose segments no longer matter, wherever its server has got to. */
export async function sealAtEnd(folder: StoreFolder, generation: number): Promise<void> {
  const last = (await listJournal(folder)).lastOf(generation);
  if (last?.kind === "seal") return;
  let place = placeAfter(last ?? { generation, segment: 0 });
  while (!SEAL.equals(await settle(folder, segmentKey(place), SEAL))) place = placeAfter(place);
}

/** The note that a server was displaced. It is kept twice, since a restart may lose the folder or change the host's name. */
export class DisplacementNote {
  readonly #key: string;
  readonly #path: string;

  constructor(
    private readonly folder: StoreFolder,
    databasePath: string,
  ) {
    this.#key = `${hash("sha256", serverAt(databasePath)).slice(0, 16)}.displaced`;
    this.#path = `${databasePath}.displaced`;
  }

  async exists(): Promise<boolean> {
    return existsSync(this.#path) || (await this.folder.read(this.#key)) !== undefined;
  }

  /** Returns the reason with which the server stops. */
  async write(successor: JournalClaim | undefined): Promise<Error> {
    const reason = `This server has stopped, because the store was taken over by ${describeClaim(successor)}.`;
    const bytes = Buffer.from(`${reason}\n`);
    await Promise.allSettled([writeFile(this.#path, bytes), this.folder.putIfAbsent(this.#key, bytes)]);
    return new Error(reason);
  }

  async remove(): Promise<void> {
    await Promise.all([rm(this.#path, { force: true }), this.folder.delete([this.#key])]);
  }
}

export const describeClaim = (claim: JournalClaim | undefined): string =>
  claim ? `${claim.server}, which started at ${claim.claimedAt}` : "another server";

/** The operator's word names the generation that it ends, so one that is left in the settings does no harm. */
export const needsWord = (reason: string, generation: number): Mismatch =>
  new Mismatch(reason, `To serve from here instead, start once with PLIMSOLL_TAKE_OVER=${generation}.`);
