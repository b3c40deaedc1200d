// A snapshot is a copy of the database, with its position. The segments before that position are then not needed.
import { randomId } from "../../base/ids.ts";
import type { Progress } from "../../base/progress.ts";
import { rfc3339 } from "../../base/time.ts";
import { copyDatabase } from "../db/copy.ts";
import type { Session } from "../db/database.ts";
import { withDatabaseFile, withDraft } from "../db/files.ts";
import { schemaVersion } from "../db/inspection.ts";
import { type Blame, fetchPieces, type Pieces, readManifest, sendPieces } from "../db/pieces.ts";
import { readFact } from "../facts.ts";
import type { StoreFolder } from "../store-folder.ts";
import { type Listed, snapshotName } from "./listing.ts";
import { advanceTo, lastBatchOf, type Position, readPosition } from "./outbox.ts";
import { comparePlaces, FORMAT_VERSION } from "./segment.ts";
import { JournalDamage, listJournal } from "./store.ts";

/** The claims and seals of so many generations outlive their segments, since they fence a server that was frozen. */
const FENCED_GENERATIONS = 1000;

interface About {
  format: number;
  schema: number;
  takenAt: string;
  position: Position;
  /** See `detachFromJournal`. */
  detachmentId: string | null;
}

export interface Snapshot extends About, Pieces {
  name: string;
}

export interface SnapshotOrder {
  folder: StoreFolder;
  databasePath: string;
  nowMs: number;
  report(progress: Progress): void;
}

const blameIn =
  (folder: StoreFolder): Blame =>
  (key, how) =>
    new JournalDamage(folder, key, how);

export async function readSnapshot(folder: StoreFolder, manifest: Listed): Promise<Snapshot> {
  const name = manifest.key.replace(/\.json$/, "");
  const about = await readManifest<About>(folder, name, blameIn(folder), { needsSum: true });
  if (about.format <= FORMAT_VERSION) return { ...about, name };
  throw new Error(
    `The journal has format ${about.format}, and this Plimsoll knows ${FORMAT_VERSION}. Upgrade Plimsoll.`,
  );
}

export const fetchSnapshot = (folder: StoreFolder, { name }: Snapshot, path: string, report: SnapshotOrder["report"]) =>
  fetchPieces(folder, name, path, report, blameIn(folder));

/**
 * The copy becomes a snapshot once `mayFinish`, which is told its last batch, has resolved. With an `origin` it begins a
 * new history at that position.
 */
export function takeSnapshot(
  { folder, databasePath, nowMs, report }: SnapshotOrder,
  mayFinish: (lastBatch: number) => Promise<void>,
  origin?: Position,
): Promise<Snapshot> {
  const draftPath = `${databasePath}.snapshot`;
  return withDraft(draftPath, async () => {
    await copyDatabase(databasePath, draftPath, report, origin ? advanceTo(origin) : []);
    const { lastBatch, ...about } = await withDatabaseFile(draftPath, "read", describe);
    const name = snapshotName(about.position, randomId().slice(0, 8));
    const finish = await sendPieces(folder, name, draftPath, report);
    await mayFinish(lastBatch);
    return { ...(await finish({ format: FORMAT_VERSION, takenAt: rfc3339(nowMs), ...about })), name };
  });
}

async function describe(copy: Session) {
  const position = await readPosition(copy);
  if (!position) throw new Error("The database has no position in its journal.");
  return {
    schema: await schemaVersion(copy, "sqlite"),
    position,
    detachmentId: await readFact(copy, "detachmentId"),
    lastBatch: await lastBatchOf(copy),
  };
}

/** Deletes all that a snapshot replaces. */
export async function pruneBefore(folder: StoreFolder, { name, position }: Snapshot): Promise<void> {
  const isFence = ({ kind, generation }: Listed) =>
    (kind === "claim" || kind === "seal") && generation > position.generation - FENCED_GENERATIONS;
  const { all } = await listJournal(folder);
  await deleteListed(
    folder,
    all.filter((listed) => comparePlaces(listed, position) <= 0 && !listed.key.startsWith(name) && !isFence(listed)),
  );
}

/** Manifests go first, so that no snapshot that lacks a piece is ever taken for whole. */
export async function deleteListed(folder: StoreFolder, doomed: Listed[]): Promise<void> {
  await folder.delete(doomed.filter(({ kind }) => kind === "manifest").map(({ key }) => key));
  await folder.delete(doomed.filter(({ kind }) => kind !== "manifest").map(({ key }) => key));
}
