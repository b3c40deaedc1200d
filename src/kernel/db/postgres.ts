import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import pg from "pg";
import type { Clock } from "../../base/clock.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { believedMs } from "../clock/believed-time.ts";
import {
  type Database,
  type Dialect,
  LockTimeout,
  type Purpose,
  type Session,
  scalar,
  type Transaction,
} from "./database.ts";
import { type Link, PostgresPool } from "./postgres-pool.ts";
import { type Column, encode, type Lookup, namesOf, type Table, type Value } from "./table.ts";

/** SQLSTATEs of a server that is gone, full, shutting down, demoted, too slow, or will not let Plimsoll in. */
const OUTAGE = /^(08|25006|25P03|28|3D|53|55000|55P03|57|58)/;
const DISK_FULL = "53100";
const LOCK_NOT_AVAILABLE = "55P03";

const DIALECT: Dialect = {
  // "C" orders text by its UTF-8 bytes, as S3 lists keys.
  types: {
    text: 'text collate "C"',
    integer: "bigint",
    boolean: "boolean",
    decimal: "numeric",
    json: "text",
    bytes: "bytea",
  },
  clustered: "",
  keepVerbatim: (table, column) =>
    `alter table ${table} set (toast_tuple_target = 8160), alter column ${column} set storage external;`,
  forUpdate: "for update",
  forShare: "for share",
  forUpdateIfFree: "for update skip locked",
  lockSchema: "select pg_advisory_xact_lock(hashtext('plimsoll schema'));",
  indexOf: "strpos",
  hasLateral: true,
};

const unavailable = (cause: unknown) => new PlimsollError("DatabaseUnavailable", undefined, { cause });
/** Passes on an error about the statement itself. Any other is an outage. */
function rethrow(error: unknown): never {
  // A full log ends the server instead, and leaves the outcome unknown.
  if (error instanceof pg.DatabaseError && error.code === DISK_FULL && error.severity === "ERROR")
    throw new PlimsollError("DiskFull", undefined, { cause: error });
  throw error instanceof pg.DatabaseError && !OUTAGE.test(error.code ?? "") ? error : unavailable(error);
}

/** Numbers a statement's parameters, and names it so that each connection plans it once. */
const prepared = new LRUCache<string, { name: string; text: string }>({
  max: 256,
  memoMethod(sql) {
    let count = 0;
    return { name: hash("sha1", sql), text: sql.replaceAll("?", () => `$${++count}`) };
  },
});

/** Rows go as one array for each column, so a statement's text does not depend on their number. */
const unnest = (columns: Column[]) =>
  `unnest(${columns.map(({ type }) => `?::${DIALECT.types[type].split(" ")[0]}[]`)})`;
const arraysOf = (columns: Column[], rows: unknown[]) =>
  columns.map(({ field, type }) => {
    const values = rows.map((row) => encode(type, (row as Record<string, unknown>)[field]));
    return type === "bytes" ? binaryArray(values as Uint8Array[]) : values;
  });
const matching = (table: string, columns: Column[]) =>
  columns.map(({ name }) => `${table}.${name} = wanted.${name}`).join(" and ");

/** A `bytea[]` in PostgreSQL's binary format. The driver would send it as hex, for the server to parse digit by digit. */
function binaryArray(values: Uint8Array[]): Buffer {
  const int32 = (value: number) => {
    const bytes = Buffer.allocUnsafe(4);
    bytes.writeInt32BE(value);
    return bytes;
  };
  const [dimensions, hasNulls, firstIndex] = [1, 0, 1];
  const head = [dimensions, hasNulls, pg.types.builtins.BYTEA, values.length, firstIndex].map(int32);
  return Buffer.concat([...head, ...values.flatMap((value) => [int32(value.length), value])]);
}

async function run({ client, isPooled }: Link, sql: string, values: (Value | Value[])[]): Promise<Value[][]> {
  const { name, text } = prepared.memo(sql);
  const statement = { ...(!isPooled && { name }), text, values, rowMode: "array" as const };
  return (await client.query<Value[]>(statement).catch(rethrow)).rows;
}

abstract class PostgresSession implements Session {
  readonly dialect = DIALECT;

  constructor(readonly clock: Clock) {}

  abstract query(sql: string, values?: (Value | Value[])[]): Promise<Value[][]>;

  async lookUp<Row, Key>({ view, key, tail }: Lookup<Row, Key>, keys: Key[], maxRows?: number): Promise<Row[][]> {
    // `offset 0` keeps the subquery whole: one index probe for each key, in the order of the keys.
    const rows = await this.query(
      `select found.*, wanted.place from ${unnest(key)} with ordinality as wanted (${namesOf(key)}, place), lateral (
         select ${view.list} from ${view.table} where ${matching(view.table, key)} ${tail} offset 0) as found
       ${maxRows === undefined ? "" : `limit ${maxRows}`}`,
      arraysOf(key, keys),
    );
    const found = keys.map((): Row[] => []);
    for (const values of rows) found[Number(values.at(-1)) - 1]?.push(view.decode(values));
    return found;
  }

  async nowMs(): Promise<number> {
    const hostMs =
      this.clock.pinnedMs ?? Number(await scalar(this, "select floor(extract(epoch from clock_timestamp()) * 1000)"));
    return believedMs(this, this.clock, hostMs);
  }
}

class PostgresTransaction extends PostgresSession implements Transaction {
  /** Every later statement fails too, and its error may be the first to reach the caller. */
  hasLockTimedOut = false;

  constructor(
    private readonly link: Link,
    clock: Clock,
  ) {
    super(clock);
  }

  query(sql: string, values: (Value | Value[])[] = []): Promise<Value[][]> {
    // The connection may be in another transaction by now.
    if (this.hasLockTimedOut) return Promise.reject(new LockTimeout());
    return run(this.link, sql, values).catch((error: Error) => {
      this.hasLockTimedOut ||= hasCode(error.cause, LOCK_NOT_AVAILABLE);
      throw error;
    });
  }

  async upsert<Row>(table: Table<Row>, rows: Row[]): Promise<void> {
    await this.query(table.upsertSql(`select * from ${unnest(table.columns)}`), arraysOf(table.columns, rows));
  }

  async remove<Row>({ table, primaryKey }: Table<Row>, keys: Partial<Row>[]): Promise<void> {
    // A plain join that was planned while the table was small would compare every row with every key.
    await this.query(
      `delete from ${table} where ctid = any (array(
         select found.ctid from ${unnest(primaryKey)} as wanted (${namesOf(primaryKey)}), lateral (
           select ctid from ${table} where ${matching(table, primaryKey)} offset 0) as found))`,
      arraysOf(primaryKey, keys),
    );
  }

  async script(sql: string): Promise<void> {
    await this.link.client.query(sql).catch(rethrow);
  }
}

export class Postgres extends PostgresSession implements Database {
  readonly #pool: PostgresPool;

  constructor(url: string, purpose: Purpose, clock: Clock, maxConnections: number) {
    super(clock);
    this.#pool = new PostgresPool(url, purpose, maxConnections);
  }

  query(sql: string, values: (Value | Value[])[] = []): Promise<Value[][]> {
    return this.#withLink((link) => run(link, sql, values));
  }

  /** Whatever the server's default, a read after a lock sees what the lock's last holder wrote. */
  transaction<Result>(work: (transaction: Transaction) => Promise<Result>, lockWaitMs?: number): Promise<Result> {
    return this.#transact("isolation level read committed", work, lockWaitMs);
  }

  snapshot<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#transact("isolation level repeatable read, read only", work);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #transact<Result>(
    mode: string,
    work: (transaction: Transaction) => Promise<Result>,
    lockWaitMs?: number,
  ): Promise<Result> {
    return this.#withLink(async (link) => {
      const transaction = new PostgresTransaction(link, this.clock);
      const limit = lockWaitMs === undefined ? "" : `; set local lock_timeout = ${lockWaitMs}`;
      await transaction.script(this.#pool.beginning(link, mode) + limit);
      const result = await work(transaction).catch(async (error) => {
        if (!limit || !transaction.hasLockTimedOut) throw error;
        await transaction.script("rollback");
        throw new LockTimeout();
      });
      await transaction
        .query("commit")
        .catch((error) => Promise.reject(error instanceof PlimsollError ? error : unavailable(error)));
      return result;
    });
  }

  async #withLink<Result>(work: (link: Link) => Promise<Result>): Promise<Result> {
    const link = await this.#pool.connect().catch((error) => Promise.reject(unavailable(error)));
    try {
      const result = await work(link);
      link.client.release();
      return result;
    } catch (error) {
      // Ending the connection rolls back, whatever state it is in.
      link.client.release(!(error instanceof LockTimeout));
      throw error;
    }
  }
}
