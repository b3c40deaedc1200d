import type { Clock } from "../../base/clock.ts";
import type { ColumnType, Lookup, Table, Value, View } from "./table.ts";

export type DatabaseLocation = { dialect: "sqlite"; path: string } | { dialect: "postgres"; url: string };

/** What a connection is for. Only migrations may take as long as they need. */
export type Purpose = "read" | "commit" | "migrate";

/** SQL that both databases take, with `?` for each parameter. */
export interface Sql {
  sql: string;
  params: Value[];
}

/**
 * Runs statements. Only in a transaction do they run in the order in which they are called. A database that cannot
 * answer makes every method fail with `DatabaseUnavailable`, and one without room with `DiskFull`; any other error is
 * about the statement itself.
 */
export interface Session {
  readonly dialect: Dialect;
  /** A session whose queries wait for a turn has these two. Use them through `pointReads` and `runReadTask`. */
  readonly immediate?: Session;
  runTask?<Input, Output>(task: ReadTask<Input, Output>, tenantId: string, input: Input): Promise<Output>;
  /** Each row is an array of its columns. */
  query(sql: string, params?: Value[]): Promise<Value[][]>;
  /**
   * The rows of each key, in one round trip. It waits for no turn, so a key must have few. Once it has found `maxRows`,
   * it may leave out the rest.
   */
  lookUp<Row, Key>(lookup: Lookup<Row, Key>, keys: Key[], maxRows?: number): Promise<Row[][]>;
  /** The time on the database's host, unless that has leapt or the clock is pinned. */
  nowMs(): Promise<number>;
}

/** Statements, and the computing on their rows, that take one turn together. The input and output may cross threads. */
export interface ReadTask<Input, Output> {
  /** The path under `dist` of the module that exports it as `readTask`. That should import little. */
  module: string;
  run(session: Session, input: Input, hasOwnThread: boolean): Promise<Output>;
}

export interface Transaction extends Session {
  readonly clock: Clock;
  upsert<Row>(table: Table<Row>, rows: Row[]): Promise<void>;
  remove<Row>(table: Table<Row>, keys: Partial<Row>[]): Promise<void>;
  /** Runs several statements without parameters. */
  script(sql: string): Promise<void>;
}

/** The few words in which the databases differ. */
export interface Dialect {
  types: Record<ColumnType, string>;
  /** Ends a `create table` whose rows are small, and best kept in the order of their key. */
  clustered: string;
  /** A statement that keeps a column uncompressed, and in its row while that fits a page. */
  keepVerbatim(table: string, column: string): string;
  /** End a select, to lock its rows against all others, or against writers. */
  forUpdate: string;
  forShare: string;
  /** Like `forUpdate`, but leaves out the rows that another transaction has locked. */
  forUpdateIfFree: string;
  /** Makes every other process wait to migrate until this transaction ends. */
  lockSchema: string;
  /** The function that gives the place of its second argument in its first, from 1, or else 0. */
  indexOf: string;
  hasLateral: boolean;
}

/** A transaction was rolled back, because a lock stayed taken for longer than it would wait. */
export class LockTimeout extends Error {}

export interface Database extends Session {
  /** Commits durably. After `DatabaseUnavailable` it may or may not have; after any other error it has not. */
  transaction<Result>(work: (transaction: Transaction) => Promise<Result>, lockWaitMs?: number): Promise<Result>;
  /** Whether so much more can be stored, and still leave room to delete. Only an embedded database can tell. */
  hasRoomFor?(bytes: number): Promise<boolean>;
  /** Says whether the commits from now on touch many tenants' rows, each once. Only an embedded database cares. */
  expectScatteredWrites?(areScattered: boolean): Promise<void>;
  /** Overwrites what deleted rows have left in its files. Only an embedded database can. */
  wipe?(): Promise<void>;
  /** Reads all as of one moment, and holds up no write. Nothing else may use this database meanwhile. */
  snapshot<Result>(work: (session: Session) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** For statements that read a few rows by an index. They wait for no turn, and on SQLite run on the calling thread. */
export const pointReads = (session: Session): Session => session.immediate ?? session;

export const runReadTask = <Input, Output>(
  session: Session,
  task: ReadTask<Input, Output>,
  tenantId: string,
  input: Input,
): Promise<Output> => session.runTask?.(task, tenantId, input) ?? task.run(session, input, false);

/** `clause` is all that follows the table's name. */
export async function select<Row>(
  session: Session,
  view: View<Row>,
  clause: string,
  params: Value[] = [],
): Promise<Row[]> {
  return (await session.query(`select ${view.list} from ${view.table} ${clause}`, params)).map(view.decode);
}

/** The first column of the first row: a count, a minimum. */
export async function scalar<Result extends Value>(
  session: Session,
  sql: string,
  params: Value[] = [],
): Promise<Result | null> {
  return ((await session.query(sql, params))[0]?.[0] ?? null) as Result | null;
}
