// Decides whether the data folder or the store has the truth, and brings the folder up to date. It writes nothing to
// the store, so a server that is running there goes on.
import { existsSync } from "node:fs";
import type { Log } from "../../base/log.ts";
import { Mismatch } from "../../base/mismatch.ts";
import type { Progress } from "../../base/progress.ts";
import type { Session } from "../db/database.ts";
import { replaceDatabase, withDatabaseFile, withDraft } from "../db/files.ts";
import { schemaVersion } from "../db/inspection.ts";
import { readFact } from "../facts.ts";
import type { StoreFolder } from "../store-folder.ts";
import { findPosition } from "./inspect.ts";
import { ANY_MANIFEST, type JournalListing, segmentKey } from "./listing.ts";
import type { Position } from "./outbox.ts";
import { rebuild } from "./rebuild.ts";
import { chainAfter, replay, Superseded } from "./replay.ts";
import { comparePlaces } from "./segment.ts";
import { readSnapshot, type Snapshot } from "./snapshot.ts";

export interface CatchUpOrder {
  folder: StoreFolder;
  databasePath: string;
  log: Log;
  report(progress: Progress): void;
  lastChangeMs(db: Session): Promise<number | null>;
  /** Throws if this database may not be served with this store. Without one, the store must be unused. */
  checkOwner(db: Session | undefined): Promise<void>;
  /** Throws if this database, which is up to date, cannot be served with these settings. */
  checkSettings(db: Session): Promise<void>;
}

export interface Local {
  schema: number;
  position: Position | undefined;
  detachmentId: string | null;
  changedAtMs: number;
}

export interface CaughtUp {
  /** The data folder's database as it was found, if it had served. */
  local: Local | undefined;
  /** The snapshot from which the journal leads to the database. Without one, the database must begin a new history. */
  snapshot: Snapshot | undefined;
}

export async function catchUp(order: CatchUpOrder, listing: JournalListing): Promise<CaughtUp> {
  const { folder, databasePath, log } = order;
  const local = await inspect(order, listing);
  const snapshot = listing.snapshot && (await readSnapshot(folder, listing.snapshot));
  const keep = async (from: Snapshot | undefined) => {
    if (local) await withDatabaseFile(databasePath, "read", order.checkSettings);
    return { local, snapshot: from };
  };
  if (!listing.hasContent || (local && isDetached(local, snapshot))) return keep(undefined);

  if (local?.position) {
    const { position } = local;
    // Segments fit only the schema of their snapshot.
    const fits = local.schema === (snapshot?.schema ?? local.schema);
    if (fits ? await replayInPlace(order, listing) : !listing.hasContentAfter(position)) {
      const end = snapshot && chainAfter(listing, snapshot.position).end;
      if (end && comparePlaces(end, position) > 0) return keep(fits ? snapshot : undefined);
      const missing = folder.location + (end ? segmentKey(end) : ANY_MANIFEST);
      log.error({ missing }, "the journal is incomplete, and will be written again from the data folder");
      return keep(undefined);
    }
  } else if (local && snapshot && local.changedAtMs > Date.parse(snapshot.takenAt)) {
    throw new Mismatch(
      `Both ${databasePath} and the journal in ${folder.location} have changes that the other lacks.`,
      "Move that file away to serve from the journal, or run `plimsoll restore --in-place` to serve from the file.",
    );
  }

  log.info({ journal: folder.location }, "rebuilding the database from the store");
  await rebuildInPlace(order, listing);
  return { local, snapshot };
}

const isDetached = ({ position, detachmentId }: Local, snapshot: Snapshot | undefined) =>
  !position && detachmentId !== null && detachmentId !== snapshot?.detachmentId;

async function inspect(order: CatchUpOrder, listing: JournalListing): Promise<Local | undefined> {
  const describe = async (db: Session): Promise<Local | undefined> => {
    const schema = await schemaVersion(db, "sqlite");
    // A start that was refused leaves a database that has never had a store.
    if (schema === 0 || (listing.hasContent && (await readFact(db, "store")) === null)) return undefined;
    await order.checkOwner(db);
    return {
      schema,
      position: await findPosition(db),
      detachmentId: await readFact(db, "detachmentId"),
      changedAtMs: (await order.lastChangeMs(db)) ?? 0,
    };
  };
  const local = existsSync(order.databasePath)
    ? await withDatabaseFile(order.databasePath, "read", describe)
    : undefined;
  if (!local && !listing.hasContent) await order.checkOwner(undefined);
  return local;
}

/** Tells whether it could. */
function replayInPlace({ folder, databasePath, report }: CatchUpOrder, listing: JournalListing): Promise<boolean> {
  return withDatabaseFile(databasePath, "migrate", (db) => replay(db, folder, listing, report)).then(
    () => true,
    (error) => (error instanceof Superseded ? false : Promise.reject(error)),
  );
}

/** The database that was there has nothing acknowledged that the journal lacks. */
function rebuildInPlace(order: CatchUpOrder, listing: JournalListing): Promise<void> {
  const draftPath = `${order.databasePath}.rebuilding`;
  return withDraft(draftPath, async () => {
    await rebuild(order.folder, listing, draftPath, order.report);
    await withDatabaseFile(draftPath, "migrate", async (db) => {
      await order.checkOwner(db);
      await order.checkSettings(db);
    });
    await replaceDatabase(draftPath, order.databasePath);
  });
}
