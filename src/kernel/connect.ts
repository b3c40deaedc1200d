import type { Clock } from "../base/clock.ts";
import { within } from "../base/deadline.ts";
import { explain, hasCode } from "../base/errors.ts";
import { Thread } from "../base/thread.ts";
import type { Entry, Report } from "./batch.ts";
import type { Policy } from "./command.ts";
import { CommitQueue, type Committer, UNHURRIED } from "./committer.ts";
import { type DatabaseLocation, type Session, scalar } from "./db/database.ts";
import { requireRightToCreate } from "./db/inspection.ts";
import { type Migration, migrate } from "./db/migrate.ts";
import { openDatabase } from "./db/open.ts";
import { openReader, type Reader } from "./db/reader.ts";
import { Reserve } from "./db/reserve.ts";
import { vacuum } from "./db/vacuum.ts";
import { Compactor } from "./journal/compactor.ts";
import { Journal, type JournalState } from "./journal/journal.ts";
import { reserveOf } from "./journal/store.ts";
import type { Takeover, TakeoverOrder } from "./journal/takeover.ts";
import type { Refusal } from "./refusal.ts";
import { SERVICE_ID } from "./scopes.ts";

/** How long a stop waits for a store that hangs. All that was acknowledged is there already. */
const JOURNAL_CLOSE_MS = 10_000;

/** Both ways into the database: reads, and writes through the committer's thread. */
export interface Db {
  reader: Session;
  committer: Committer;
}

export interface Connection extends Db {
  committer: CommitQueue;
  /** Whether this process is certainly the only one. */
  isAlone: boolean;
  /** Only a database that has a journal has one. */
  compactor: Compactor | undefined;
  /** Erases what deleted rows have left behind, as far as the database allows. Writes go on meanwhile. */
  wipe(): Promise<void>;
  close(): Promise<void>;
}

export interface ConnectOptions {
  migrations: Migration[];
  maxBatch: number;
  servingThreads: number;
  policy: Policy;
  errorOf(refusal: Refusal): Error;
  /** For an embedded database that is to keep a journal. */
  takeover?: TakeoverOrder | undefined;
}

/** Migrates the database, and connects to it. */
export async function connect(
  location: DatabaseLocation,
  clock: Clock,
  { migrations, maxBatch, servingThreads, policy, errorOf, takeover: order }: ConnectOptions,
): Promise<Connection> {
  const isAlone = location.dialect === "sqlite";
  const unlock = isAlone ? (await import("./db/sqlite.ts")).lockExclusively(location.path) : () => {};
  const migrateIt = () =>
    isAlone
      ? new Reserve(location.path).spendOn(() => prepare(location, clock, migrations))
      : prepare(location, clock, migrations);
  let reader: Reader;
  let takeover: Takeover | undefined;
  try {
    if (order) {
      const { takeOver } = await import("./journal/takeover.ts");
      const attempt = () => takeOver(order, migrations.length, migrateIt);
      // Only a server that has started can delete from a store that is full.
      takeover = await (reserveOf(order.folder)?.spendOn(attempt) ?? attempt());
    } else await migrateIt();
    reader = await openReader(location, clock, servingThreads);
  } catch (error) {
    unlock();
    if (!hasCode(error, "DatabaseUnavailable")) throw error;
    const setting = isAlone ? "PLIMSOLL_DATA_DIR" : "PLIMSOLL_DATABASE_URL";
    throw new Error(`Cannot open the database: ${explain((error as Error).cause)}. Check ${setting}.`);
  }

  const thread = new Thread<CommitterThreadApi>("server/committer-thread.js");
  void thread.call("open", [{ location, policy, clockMemory: clock.memory }]);
  const journal = order && takeover && new Journal(order, reader, takeover);
  const commit = (entries: Entry[]) => thread.call("commit", [entries, journal?.state]);
  const committer = new CommitQueue(commit, maxBatch, errorOf, journal);
  return {
    reader,
    committer,
    isAlone,
    compactor: journal && takeover && new Compactor({ reader, committer }, journal, takeover),
    wipe: () => (isAlone ? thread.call("wipe", []) : vacuum(location, clock)),
    async close() {
      await committer.idle();
      if (journal) {
        await within(JOURNAL_CLOSE_MS, journal.close()).catch(() => {});
        await committer.submit("clearOutbox", SERVICE_ID, null, UNHURRIED).catch(() => {});
      }
      // The writer closes last, which lets SQLite fold its log into the main file.
      await reader.close();
      await thread.call("close", []);
      thread.release();
      unlock();
    },
  };
}

export async function prepare(location: DatabaseLocation, clock: Clock, migrations: Migration[]): Promise<void> {
  const db = await openDatabase(location, "migrate", clock);
  try {
    const encoding = location.dialect === "postgres" ? await scalar(db, "show server_encoding") : "UTF8";
    if (encoding !== "UTF8")
      throw new Error(`The database's encoding is ${encoding}, and keys need UTF8. Create it with ENCODING 'UTF8'.`);
    if (location.dialect === "postgres") await requireRightToCreate(db);
    await migrate(db, migrations);
  } finally {
    await db.close();
  }
}

export interface CommitterThreadData {
  location: DatabaseLocation;
  policy: Policy;
  clockMemory: SharedArrayBuffer;
}

export type CommitterThreadApi = {
  open(data: CommitterThreadData): Promise<void>;
  commit(entries: Entry[], journal: JournalState | undefined): Promise<Report>;
  wipe(): Promise<void>;
  close(): Promise<void>;
};
