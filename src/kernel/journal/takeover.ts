// The start of a server on a journal. Whatever can refuse the start comes before the claim, so that a mistake
// displaces nobody.
import type { Clock } from "../../base/clock.ts";
import type { Database } from "../db/database.ts";
import { withDatabaseFile } from "../db/files.ts";
import { patientFolder, type StoreFolder } from "../store-folder.ts";
import { type CatchUpOrder, type CaughtUp, catchUp } from "./catch-up.ts";
import {
  claimAfter,
  DisplacementNote,
  describeClaim,
  honoursConditions,
  isOpen,
  needsWord,
  readClaim,
  sealAtEnd,
  serverAt,
} from "./claim.ts";
import { type JournalListing, type Listed, segmentKey } from "./listing.ts";
import { advance, lastBatchOf, type Position, readPosition } from "./outbox.ts";
import { withListing } from "./rebuild.ts";
import { replay, Superseded } from "./replay.ts";
import { placeAfter, SEAL } from "./segment.ts";
import { pruneBefore, type Snapshot, takeSnapshot } from "./snapshot.ts";
import { listJournal, settle } from "./store.ts";

export interface TakeoverOrder extends CatchUpOrder {
  clock: Clock;
  /** The operator's word: the generation whose server may be displaced. */
  takeOver: number | undefined;
  /** Throws if this server would fail to start once it had displaced another. */
  checkReadiness(): Promise<void>;
}

export interface Takeover {
  /** The start of this server's generation. */
  position: Position;
  /** Later than the position's, if the outbox has records that the store lacks. */
  lastBatch: number;
  snapshot: Snapshot;
  /** Those that a rebuild would have to read. */
  segments: Listed[];
}

/** The caller holds the database's lock. `migrate` brings the database to `schema`, and makes it if there is none. */
export function takeOver(given: TakeoverOrder, schema: number, migrate: () => Promise<void>): Promise<Takeover> {
  // A start that gave up after its claim would have displaced a server for nothing.
  const order = { ...given, folder: patientFolder(given.folder) };
  const { folder, databasePath, clock, report } = order;
  const writing = <Result>(work: (db: Database) => Promise<Result>) => withDatabaseFile(databasePath, "migrate", work);

  return withListing(folder, async (listing) => {
    const note = new DisplacementNote(folder, databasePath);
    const wasDisplaced = await note.exists();
    if (wasDisplaced) await refuseDisplaced(order, listing);
    const found = await catchUp(order, listing);
    const isFenced = await checkDisplacing(order, listing, found);
    if (wasDisplaced) await note.remove();

    const last = Math.max(listing.lastGeneration, found.local?.position?.generation ?? 0);
    const generation = await claimAfter(folder, last, serverAt(databasePath), clock.nowMs());
    if (!listing.hasContent) await sealUnused(generation, order);
    const segments = found.snapshot ? await writing((db) => sealBefore(generation, db, order, found)) : [];
    await migrate();
    const [batch, lastBatch] = await writing(async (db) => [(await readPosition(db))?.batch, await lastBatchOf(db)]);

    let { snapshot } = found;
    // A server that cannot be fenced could write over its seal, which a new history does not depend on.
    const goesOn = snapshot?.schema === schema && isFenced;
    const position = { generation, segment: 0, batch: (goesOn ? batch : lastBatch) ?? 0 };
    if (!snapshot || !goesOn) {
      const mayFinish = () => giveWayToSuccessor(generation, order);
      snapshot = await takeSnapshot({ folder, databasePath, nowMs: clock.nowMs(), report }, mayFinish, position);
      if (listing.hasContent) await sealSince(listing.lastGeneration, generation, folder);
      await pruneBefore(folder, snapshot);
    }
    await writing((db) => db.transaction((transaction) => advance(transaction, position)));
    return { position, lastBatch: lastBatch ?? 0, snapshot, segments: goesOn ? segments : [] };
  });
}

async function refuseDisplaced({ folder, takeOver }: TakeoverOrder, { lastGeneration }: JournalListing): Promise<void> {
  if (takeOver === lastGeneration || lastGeneration === 0) return;
  const holder = describeClaim(await readClaim(folder, lastGeneration));
  throw needsWord(`This server was displaced, and the store is now served by ${holder}.`, lastGeneration);
}

/** Tells whether the last server is certain to acknowledge nothing once its generation is sealed. */
async function checkDisplacing(order: TakeoverOrder, listing: JournalListing, { local }: CaughtUp): Promise<boolean> {
  const { folder, databasePath, takeOver } = order;
  const { lastGeneration } = listing;
  // The lock on the data folder shows that the server which last used it has gone.
  if (!isOpen(listing) || local?.position?.generation === lastGeneration) return true;
  const claim = await readClaim(folder, lastGeneration);
  if (local && claim?.server === serverAt(databasePath)) return true;
  await order.checkReadiness();
  if (await honoursConditions(folder, lastGeneration)) return true;
  if (takeOver === lastGeneration) return false;
  throw needsWord(
    `The store may still be served by ${describeClaim(claim)}. It has no conditional PUTs, so make sure that this server has stopped.`,
    lastGeneration,
  );
}

/**
 * Seals each earlier generation at its first gap, and applies what its server still wrote. That server stops when it sees
 * the claim, so this ends. Only a listing made after the last seal shows that no snapshot has replaced the sealed place.
 */
async function sealBefore(generation: number, db: Database, order: TakeoverOrder, found: CaughtUp): Promise<Listed[]> {
  const { folder, report } = order;
  for (;;) {
    const listing = await listJournal(folder);
    if (listing.lastGeneration > generation) await giveWayToSuccessor(generation, order);
    const gap = await replay(db, folder, listing, report);
    if (gap.generation >= generation) return listing.after(found.snapshot?.position ?? gap);
    await settle(folder, segmentKey(gap), SEAL);
  }
}

/** Another server may be making its first start too. If it has got further, its journal counts. */
async function sealUnused(generation: number, order: TakeoverOrder): Promise<void> {
  const { folder } = order;
  for (const listed of (await listJournal(folder)).all) {
    const isUnsealed = listed.kind === "claim" && listed.generation < generation;
    if (isUnsealed) await settle(folder, segmentKey(placeAfter(listed)), SEAL);
  }
  if (!(await listJournal(folder)).hasContent) return;
  await giveWayToSuccessor(generation, order);
  throw new Superseded();
}

/** Generations may have been claimed since `first` was listed as the last. */
async function sealSince(first: number, generation: number, folder: StoreFolder): Promise<void> {
  for (let earlier = first; earlier < generation; earlier++) await sealAtEnd(folder, earlier);
}

/** A start that has been overtaken must neither apply its successor's segments nor put a snapshot before them. */
async function giveWayToSuccessor(generation: number, { folder, databasePath }: TakeoverOrder): Promise<void> {
  const successor = await readClaim(folder, generation + 1);
  if (successor) throw await new DisplacementNote(folder, databasePath).write(successor);
}
