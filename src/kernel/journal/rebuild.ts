// Makes a database from the store alone: the newest snapshot, and then the segments after it.
import type { Progress } from "../../base/progress.ts";
import { removeDatabase, withDatabaseFile } from "../db/files.ts";
import type { StoreFolder } from "../store-folder.ts";
import { ANY_MANIFEST, type JournalListing } from "./listing.ts";
import { replay, Superseded } from "./replay.ts";
import { fetchSnapshot, readSnapshot } from "./snapshot.ts";
import { JournalDamage, listJournal } from "./store.ts";

/** It changes nothing in the store. After a damaged or missing segment, the file has all that came before it. */
export async function rebuild(
  folder: StoreFolder,
  listing: JournalListing,
  path: string,
  report: (progress: Progress) => void,
): Promise<void> {
  if (!listing.snapshot) throw new JournalDamage(folder, ANY_MANIFEST, "is missing");
  await removeDatabase(path);
  await fetchSnapshot(folder, await readSnapshot(folder, listing.snapshot), path, report);
  await withDatabaseFile(path, "migrate", (db) => replay(db, folder, listing, report));
}

/** Runs `work` again whenever it fails because a running server has meanwhile replaced the snapshot that it was using. */
export async function withListing<Result>(
  folder: StoreFolder,
  work: (listing: JournalListing) => Promise<Result>,
): Promise<Result> {
  for (let listing = await listJournal(folder); ; ) {
    try {
      return await work(listing);
    } catch (error) {
      if (!(error instanceof JournalDamage || error instanceof Superseded)) throw error;
      const usedKey = listing.snapshot?.key;
      listing = await listJournal(folder);
      if (error instanceof JournalDamage && listing.snapshot?.key === usedKey) throw error;
    }
  }
}
