import { explain, hasCode } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { Mismatch } from "../../base/mismatch.ts";
import { type Settings, storeLocation } from "../../base/settings.ts";
import type { Db } from "../../kernel/connect.ts";
import type { Session } from "../../kernel/db/database.ts";
import { readFact, replaceFact, settleFact } from "../../kernel/facts.ts";
import { FIRST_STORE_ID } from "../../ledger/content.ts";
import { findEnclosingMark, MARK_KEY, type Mark, readWholeMark, writeMark } from "./mark.ts";
import type { Primary } from "./registry.ts";
import { readStores } from "./rows.ts";
import { type BlobStore, patiently, storeError } from "./store.ts";

/**
 * Tells whether the store bears this database's mark, or is still free to take it. Any other store is
 * a `Mismatch`. Without a `reader`, the database is one that has yet to be made.
 */
export async function isStoreClaimed(
  reader: Session | undefined,
  store: BlobStore,
  settings: Settings,
): Promise<boolean> {
  return (await ownMarkOf(reader, store, settings)) !== undefined;
}

async function ownMarkOf(reader: Session | undefined, store: BlobStore, settings: Settings): Promise<Mark | undefined> {
  // The record is read before the mark, since a replica that starts concurrently writes the mark first.
  const recorded = reader && (await readFact(reader, "store"));
  const mark = await patiently(() => readWholeMark(store));
  if (mark) {
    if (reader && mark.deploymentId === (await readFact(reader, "id"))) return mark;
    if (!reader && mark.storeId !== FIRST_STORE_ID) {
      throw new Mismatch(
        `${store.location} is one of a deployment's stores, but has no journal to rebuild the database from.`,
        "Set PLIMSOLL_STORE to the primary store. To make this one primary, run `plimsoll restore journal` with that setting first.",
      );
    }
    throw new Mismatch(
      `The store ${store.location} belongs to another deployment (${mark.deploymentId}).`,
      "Point Plimsoll at that deployment's database, or choose another PLIMSOLL_STORE. If that database is lost, run `plimsoll restore`.",
    );
  }
  if (recorded) {
    throw new Mismatch(
      `This database keeps its objects in ${recorded}, but ${store.location} does not hold its mark, "${MARK_KEY}".`,
      "Check PLIMSOLL_STORE and its endpoint, and that the disk is mounted.",
    );
  }
  const enclosing = await findEnclosingMark(storeLocation(settings));
  if (!enclosing) return undefined;
  throw new Mismatch(
    `${store.location} lies inside ${enclosing}, which another deployment owns.`,
    "Choose a PLIMSOLL_STORE outside it.",
  );
}

/** Turns a failure of the store into advice for an operator. Any other error stays as it is. */
export const explainAtStart = ({ location }: BlobStore, error: unknown): unknown =>
  hasCode(error, "StoreUnavailable")
    ? new Error(
        `Cannot use the store ${location}: ${explain((error as Error).cause)}. Run \`plimsoll doctor\` with the same settings.`,
      )
    : error;

/** A store that has moved, mark and all, is accepted at its new place. */
export async function claimStore(db: Db, store: BlobStore, settings: Settings): Promise<Primary> {
  const id = await settleFact(db, "id", randomId() + randomId());
  let mark: Mark | undefined;
  try {
    mark = await ownMarkOf(db.reader, store, settings);
    if (!mark) {
      await patiently(() => writeMark(store, id));
      mark = await ownMarkOf(db.reader, store, settings);
    }
    // To record a store that lacks the mark would refuse every later start.
    if (!mark) throw storeError(`"${MARK_KEY}" was written, but cannot be read back`);
  } catch (error) {
    throw explainAtStart(store, error);
  }
  await refuseUnknown(db.reader, store, mark);
  await replaceFact(db, "store", store.location);
  return { storeId: mark.storeId, store };
}

/** The store was removed from this database, or added after the backup that it was restored from. */
export async function refuseUnknown(reader: Session, store: BlobStore, { storeId }: Mark): Promise<void> {
  const rows = await readStores(reader);
  if (rows.length === 0 ? storeId === FIRST_STORE_ID : rows.some((row) => row.storeId === storeId)) return;
  const known = rows.length > 0 ? rows.map(({ location }) => location).join(", ") : await readFact(reader, "store");
  throw new Mismatch(
    `${store.location} is not one of this database's stores, which are: ${known}.`,
    "Set PLIMSOLL_STORE to one of those, or restore a backup that was taken after this store was added.",
  );
}
