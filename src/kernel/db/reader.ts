// The reading side of a thread that serves requests. Only point reads run at once: whatever may scan waits for its
// tenant's turn and, on SQLite, runs on another thread.
import type { Clock } from "../../base/clock.ts";
import { PlimsollError } from "../../base/errors.ts";
import { nextSlice } from "../../base/slices.ts";
import { SERVICE_ID } from "../scopes.ts";
import type { Database, DatabaseLocation, Dialect, ReadTask, Session } from "./database.ts";
import { openDatabase, READ_CONNECTIONS } from "./open.ts";
import { type ReadLimits, ReadTurns } from "./read-turns.ts";
import { ReaderThreads } from "./reader-threads.ts";
import type { Lookup, Value } from "./table.ts";

/** Each read that runs has a thread, so a second and a third start only beside long reads. */
const SQLITE_LIMITS: ReadLimits = { short: 1, total: 3, perOwner: 1 };
/** With fewer, one long read would hold up every other tenant's. */
const MIN_POSTGRES_CONNECTIONS = 3;
/** Of a pool's connections, one is always left for point reads. */
const postgresLimits = (connections: number): ReadLimits => ({
  short: connections - 2,
  total: connections - 1,
  perOwner: Math.floor((connections - 1) / 2),
});
/** Without this, reads that are queued for a server that hangs would each wait out a timeout, one after another. */
const POSTGRES_WAIT_MS = 10_000;

/** What a caller does with this many rows takes long enough to count against its tenant's share of the thread. */
const MANY_ROWS = 200;

const NAMES_A_TENANT = /\btenant_id = \?/;

/** A statement runs in the turn of the first tenant whose rows it asks for by id, and otherwise in the service's. */
export function ownerOfStatement(sql: string, params: Value[]): string {
  const at = sql.search(NAMES_A_TENANT);
  return at < 0 ? SERVICE_ID : String(params[sql.slice(0, at).split("?").length - 1]);
}

/** A process's serving threads divide its connections to PostgreSQL among them. */
export async function openReader(location: DatabaseLocation, clock: Clock, servingThreads = 1): Promise<Reader> {
  const threads = location.dialect === "sqlite" ? new ReaderThreads(location.path, clock) : undefined;
  const connections = Math.max(MIN_POSTGRES_CONNECTIONS, Math.ceil(READ_CONNECTIONS / servingThreads));
  const immediate = await openDatabase(location, "read", clock, connections);
  return new Reader(immediate, threads, threads ? SQLITE_LIMITS : postgresLimits(connections));
}

export class Reader implements Session {
  readonly dialect: Dialect;
  readonly #turns: ReadTurns;

  constructor(
    readonly immediate: Database,
    private readonly threads: ReaderThreads | undefined,
    limits: ReadLimits,
  ) {
    this.dialect = immediate.dialect;
    this.#turns = new ReadTurns(limits);
  }

  async query(sql: string, params: Value[] = []): Promise<Value[][]> {
    const owner = ownerOfStatement(sql, params);
    const rows = await this.#inTurn(owner, () => (this.threads ?? this.immediate).query(sql, params));
    if (rows.length >= MANY_ROWS) await nextSlice(owner);
    return rows;
  }

  runTask<Input, Output>(task: ReadTask<Input, Output>, tenantId: string, input: Input): Promise<Output> {
    return this.#inTurn(tenantId, () => this.threads?.runTask(task, input) ?? task.run(this.immediate, input, false));
  }

  lookUp<Row, Key>(lookup: Lookup<Row, Key>, keys: Key[], maxRows?: number): Promise<Row[][]> {
    return this.immediate.lookUp(lookup, keys, maxRows);
  }

  nowMs(): Promise<number> {
    return this.immediate.nowMs();
  }

  async close(): Promise<void> {
    await this.threads?.close();
    await this.immediate.close();
  }

  async #inTurn<Result>(owner: string, read: () => Promise<Result>): Promise<Result> {
    const { threads } = this;
    // Or the first read would seem long, and the next would start a second thread.
    await threads?.start();
    const lastStartMs = threads ? Infinity : performance.now() + POSTGRES_WAIT_MS;
    return this.#turns.read(owner, async () => {
      if (performance.now() < lastStartMs) return read();
      throw new PlimsollError("DatabaseUnavailable", undefined, { cause: "a read waited too long for a connection" });
    });
  }
}
