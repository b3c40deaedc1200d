import BetterSqlite from "better-sqlite3";
import { LRUCache } from "lru-cache";
import type { Clock } from "../../base/clock.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { believedMs } from "../clock/believed-time.ts";
import type { Database, Dialect, Purpose, Session, Transaction } from "./database.ts";
import { type Column, type Lookup, type Table, type Value, valuesOf } from "./table.ts";

type Prepared = BetterSqlite.Statement<[Value[]], Value[]>;

const OUTAGE = /^SQLITE_(BUSY|CANTOPEN|IOERR|NOMEM|READONLY)/;
/** The second is how the index of the log fails to grow. */
const FULL = /^SQLITE_(FULL|IOERR_SHMSIZE)/;

/** How long the log grows before it is copied to the main file. A page that many batches change is then copied once. */
export const LOG_PAGES = 16384;

const unavailable = (cause: unknown) => new PlimsollError("DatabaseUnavailable", undefined, { cause });
const matching = (columns: Column[]) => columns.map(({ name }) => `${name} = ?`).join(" and ");

/** The embedded database. Calls do not yield to the event loop, so a thread that serves requests makes only point reads. */
export class Sqlite implements Database, Transaction {
  readonly dialect: Dialect = {
    types: { text: "text", integer: "integer", boolean: "integer", decimal: "text", json: "text", bytes: "blob" },
    clustered: "without rowid",
    keepVerbatim: () => "",
    // `begin immediate` has already locked everything.
    forUpdate: "",
    forShare: "",
    forUpdateIfFree: "",
    lockSchema: "",
    indexOf: "instr",
    hasLateral: false,
  };
  readonly #db: BetterSqlite.Database;
  readonly #bySql = new LRUCache<string, Prepared>({ max: 256 });
  readonly #lookups = new WeakMap<object, Prepared>();

  constructor(
    path: string,
    purpose: Purpose,
    readonly clock: Clock,
  ) {
    this.#db = new BetterSqlite(path, { readonly: purpose === "read" });
    if (purpose === "read") return;
    try {
      this.#guard(() => this.#setUpForWrites());
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  #setUpForWrites(): void {
    // Only a file that has no pages yet can get the pointer maps by which it shrinks.
    if (this.#db.pragma("page_count", { simple: true }) === 0) this.#db.pragma("auto_vacuum = incremental");
    this.#db.pragma("journal_mode = wal");
    // The driver's default in WAL mode does not sync a commit; nor, on macOS, does a plain fsync.
    this.#db.pragma("synchronous = full");
    this.#db.pragma("fullfsync = on");
    this.#db.pragma(`wal_autocheckpoint = ${LOG_PAGES}`);
    this.#db.pragma(`journal_size_limit = ${128 * 2 ** 20}`);
  }

  async query(sql: string, params: Value[] = []): Promise<Value[][]> {
    return this.#guard(() => {
      const statement = this.#prepare(sql);
      if (statement.reader) return statement.all(params);
      statement.run(params);
      return [];
    });
  }

  async lookUp<Row, Key>(lookup: Lookup<Row, Key>, keys: Key[], maxRows = Infinity): Promise<Row[][]> {
    const { view, key, tail } = lookup;
    return this.#guard(() => {
      const statement =
        this.#lookups.get(lookup) ??
        this.#prepare(`select ${view.list} from ${view.table} where ${matching(key)} ${tail}`);
      this.#lookups.set(lookup, statement);
      // Outside a transaction, each statement would take and release the file's lock.
      const sharesLock = keys.length > 1 && !this.#db.inTransaction;
      if (sharesLock) this.#prepare("begin").run([]);
      try {
        let count = 0;
        return keys.map((one) => {
          const rows = count < maxRows ? statement.all(lookup.valuesOf(one)) : [];
          count += rows.length;
          return rows.map(view.decode);
        });
      } finally {
        if (sharesLock) this.#prepare("commit").run([]);
      }
    });
  }

  async upsert<Row>(table: Table<Row>, rows: Row[]): Promise<void> {
    this.#runEach(table.upsertSql(`values (${table.columns.map(() => "?")})`), table.columns, rows);
  }

  async remove<Row>(table: Table<Row>, keys: Partial<Row>[]): Promise<void> {
    this.#runEach(`delete from ${table.table} where ${matching(table.primaryKey)}`, table.primaryKey, keys);
  }

  async script(sql: string): Promise<void> {
    this.#guard(() => this.#db.exec(sql));
  }

  nowMs(): Promise<number> {
    return believedMs(this, this.clock, this.clock.nowMs());
  }

  transaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    return this.#within("begin immediate", work);
  }

  snapshot<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#within("begin", work);
  }

  async #within<Result>(begin: string, work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    await this.query(begin);
    try {
      const result = await work(this);
      await this.query("commit");
      return result;
    } finally {
      if (this.#db.inTransaction) await this.query("rollback");
    }
  }

  get inTransaction(): boolean {
    return this.#db.inTransaction;
  }

  /** Copies the log into the main file. Tells whether it could, without waiting longer than `waitMs` for readers. */
  async checkpoint(mode: "full" | "restart" | "truncate", waitMs: number): Promise<boolean> {
    const pragma = (text: string) => this.#guard(() => this.#db.pragma(text, { simple: true }));
    const usualWaitMs = pragma("busy_timeout");
    // SQLite would go on waiting for a reader's lock that has since moved to the newest snapshot. A new try sees that.
    pragma(`busy_timeout = ${Math.min(1, waitMs)}`);
    try {
      const lastTryMs = performance.now() + waitMs;
      while (pragma(`wal_checkpoint(${mode})`) !== 0) if (performance.now() >= lastTryMs) return false;
      return true;
    } finally {
      pragma(`busy_timeout = ${usualWaitMs}`);
    }
  }

  async close(): Promise<void> {
    this.#db.close();
  }

  #runEach(sql: string, columns: Column[], rows: unknown[]): void {
    // Some errors, such as a full disk, roll back by themselves. What was called after one would then commit alone.
    if (!this.#db.inTransaction) throw unavailable("the transaction was rolled back");
    this.#guard(() => {
      const statement = this.#prepare(sql);
      for (const row of rows) statement.run(valuesOf(columns, row));
    });
  }

  #prepare(sql: string): Prepared {
    let statement = this.#bySql.get(sql);
    if (!statement) {
      statement = this.#db.prepare<[Value[]], Value[]>(sql);
      this.#bySql.set(sql, statement.reader ? statement.raw() : statement);
    }
    return statement;
  }

  #guard<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof BetterSqlite.SqliteError)) throw error;
      if (FULL.test(error.code))
        throw new PlimsollError("DiskFull", undefined, { cause: `no room for ${this.#db.name}` });
      throw OUTAGE.test(error.code) ? unavailable(error) : error;
    }
  }
}

/**
 * Keeps every other process away from a database until the result is called, or this one dies.
 * Node cannot lock a file, but SQLite can.
 */
export function lockExclusively(
  path: string,
  complaint = `Another Plimsoll process is using ${path}. Stop it, or choose another data folder. Replicas need PostgreSQL: set PLIMSOLL_DATABASE_URL.`,
): () => void {
  const lock = new BetterSqlite(`${path}.lock`, { timeout: 0 });
  try {
    lock.exec("pragma journal_mode = memory; begin exclusive");
  } catch (error) {
    lock.close();
    if (!hasCode(error, "SQLITE_BUSY")) throw error;
    throw new Error(complaint);
  }
  return () => lock.close();
}
