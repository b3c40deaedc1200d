// Brings a database up to the end of the journal.
import { pMapIterable } from "p-map";
import type { Progress } from "../../base/progress.ts";
import type { Database } from "../db/database.ts";
import type { StoreFolder } from "../store-folder.ts";
import { type JournalListing, type Listed, segmentKey } from "./listing.ts";
import { advance, lastBatchOf, type Position, readPosition } from "./outbox.ts";
import { applyRecord } from "./record.ts";
import { comparePlaces, decodeSegment, type Place, placeAfter, type Segment } from "./segment.ts";
import { JournalDamage } from "./store.ts";

/** Segments are fetched in groups of up to this size, and each group is applied in one transaction. */
const GROUP_BYTES = 16 * 2 ** 20;
const GROUP_SEGMENTS = 512;
const PARALLEL_READS = 64;

/** The journal cannot be followed from this database, which must give way to the newest snapshot. */
export class Superseded extends Error {}

/** The segments that follow a place, up to the first gap. `end` is where the next one would have to be. */
export function chainAfter(listing: JournalListing, from: Place): { segments: Listed[]; end: Place } {
  const segments: Listed[] = [];
  let end = placeAfter(from);
  for (const listed of listing.after(from)) {
    // A segment that was in flight when its generation was sealed.
    if (listed.generation < end.generation) continue;
    if (comparePlaces(listed, end) !== 0) break;
    if (listed.kind === "segment") segments.push(listed);
    end =
      listed.kind === "segment"
        ? placeAfter(listed)
        : { generation: listing.generationAfter(listed.generation) ?? listed.generation + 1, segment: 1 };
  }
  return { segments, end };
}

/**
 * A gap is harmless if the segments beyond it were only in flight, since none of them was acknowledged. Throws if
 * something in the store shows that the missing one had been written.
 */
export async function checkGap(folder: StoreFolder, listing: JournalListing, gap: Place): Promise<void> {
  const last = listing.lastOf(gap.generation);
  const wasWritten = async () => {
    if (listing.hasContentAfter({ generation: gap.generation, segment: Infinity })) return true;
    if (!last || last.segment < gap.segment) return false;
    return last.kind === "seal" || (await readSegment(folder, last)).confirmedSegment >= gap.segment;
  };
  // A listing takes time, and may have passed the key just before a running server wrote it.
  if ((await wasWritten()) && !(await folder.read(segmentKey(gap))))
    throw new JournalDamage(folder, segmentKey(gap), "is missing");
}

export async function readSegment(folder: StoreFolder, listed: Listed): Promise<Segment> {
  const bytes = await folder.read(listed.key, true);
  const segment = bytes && decodeSegment(bytes, listed);
  if (!segment) throw new JournalDamage(folder, listed.key, bytes ? "is damaged" : "is missing");
  return segment;
}

/** Applies the segments of a listing, and returns the place of the first gap. All before a damaged one is kept. */
export async function replay(
  db: Database,
  folder: StoreFolder,
  listing: JournalListing,
  report: (progress: Progress) => void,
): Promise<Place> {
  const start = await readPosition(db);
  if (!start || comparePlaces(start, listing.snapshot ?? start) < 0) throw new Superseded();
  const { segments, end } = chainAfter(listing, start);
  const ownBatch = await lastBatchOf(db);
  let position = start;
  let done = 0;

  for (const group of groupsOf(segments)) {
    const read = (listed: Listed) => readSegment(folder, listed).catch(damageOnly);
    const damage = await db.transaction(async (transaction) => {
      for await (const segment of pMapIterable(group, read, { concurrency: PARALLEL_READS })) {
        if (segment instanceof JournalDamage) return segment;
        if (segment.firstBatch !== position.batch + 1)
          return new JournalDamage(folder, segmentKey(segment), "does not follow the one before");
        // The outbox has batches that the journal never got, and another generation has used their numbers.
        if (segment.generation !== start.generation && segment.firstBatch <= ownBatch) throw new Superseded();
        for (const record of segment.records.slice(Math.max(0, ownBatch - position.batch)))
          await applyRecord(transaction, record);
        position = positionAt(segment);
        await advance(transaction, position);
        report({ step: "journal segments applied", done: ++done, total: segments.length });
      }
      return undefined;
    });
    if (damage) throw damage;
  }
  await checkGap(folder, listing, end);
  return end;
}

export const positionAt = ({ generation, segment, firstBatch, records }: Segment): Position => ({
  generation,
  segment,
  batch: firstBatch + records.length - 1,
});

const damageOnly = (error: unknown): JournalDamage | Promise<never> =>
  error instanceof JournalDamage ? error : Promise.reject(error);

function* groupsOf(segments: Listed[]): Iterable<Listed[]> {
  let [group, groupBytes]: [Listed[], number] = [[], 0];
  for (const listed of segments) {
    groupBytes += listed.sizeBytes;
    if (group.push(listed) < GROUP_SEGMENTS && groupBytes < GROUP_BYTES) continue;
    yield group;
    [group, groupBytes] = [[], 0];
  }
  yield group;
}
