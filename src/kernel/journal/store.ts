// The journal's folder in the store.
import { PlimsollError } from "../../base/errors.ts";
import { Mismatch } from "../../base/mismatch.ts";
import { Reserve } from "../db/reserve.ts";
import type { StoreFolder } from "../store-folder.ts";
import { JournalListing, type Listed, parseListed } from "./listing.ts";

/** An object that the journal needs is not there, or is not as it was written. */
export class JournalDamage extends Mismatch {
  /** Otherwise it is part of a snapshot, without which nothing can be rebuilt. */
  readonly isOfSegment: boolean;

  constructor(folder: StoreFolder, key: string, how: "is missing" | "is damaged" | "does not follow the one before") {
    const isOfSegment = key.endsWith(".segment");
    super(
      `The journal is incomplete: ${folder.location}${key} ${how}.`,
      `Put it back if the store has a copy or an older version. Otherwise ${
        isOfSegment ? "`plimsoll restore journal` recovers all that came before it" : "restore a backup"
      }.`,
    );
    this.isOfSegment = isOfSegment;
  }
}

/** Room that a disk store keeps for the journal. */
export const reserveOf = ({ path }: StoreFolder): Reserve | undefined =>
  path ? new Reserve(`${path}/space`) : undefined;

export async function listJournal(folder: StoreFolder): Promise<JournalListing> {
  const listed: Listed[] = [];
  for await (const { key, sizeBytes } of folder.list()) {
    const one = parseListed(key, sizeBytes);
    if (one) listed.push(one);
  }
  return new JournalListing(listed);
}

/** Writes an object unless its key is taken. Returns what the key then holds, which may be from an earlier try. */
export async function settle(folder: StoreFolder, key: string, bytes: Buffer): Promise<Buffer> {
  const held = (await folder.putIfAbsent(key, bytes)) ? bytes : await folder.read(key);
  if (held) return held;
  throw new PlimsollError("StoreUnavailable", undefined, { cause: `another write to ${key} is under way` });
}
