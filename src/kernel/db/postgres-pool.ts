// Connections to PostgreSQL, made directly or through a pooler such as PgBouncer.
import pg from "pg";
import { codeOf, explain } from "../../base/errors.ts";
import type { Purpose } from "./database.ts";
import { splitTls, type Tls } from "./postgres-tls.ts";

const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 20_000;
/** The system's default is two hours, and the NATs of clouds drop a connection that is idle for four minutes. */
const KEEPALIVE_MS = 30_000;

const SETTINGS = {
  // A replica that freezes in mid-batch must not hold its tenants' locks for long.
  idle_in_transaction_session_timeout: "10s",
  // Plans are kept, and one made while a table was nearly empty would go on reading all of it.
  plan_cache_mode: "force_generic_plan",
  jit: "off",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_mergejoin: "off",
  enable_hashjoin: "off",
};

export interface Link {
  client: pg.PoolClient;
  /**
   * A pooler may give each transaction another session, and shares sessions with other programs. So nothing may be
   * left in one: no setting, and no named statement.
   */
  isPooled: boolean;
}

export class PostgresPool {
  /** One for each way that the `sslmode` allows, in its order. */
  readonly #pools: pg.Pool[];
  readonly #pooled = new WeakSet<pg.ClientBase>();
  readonly #timeoutMs: number;

  constructor(givenUrl: string, purpose: Purpose, maxConnections: number) {
    this.#timeoutMs = purpose === "migrate" ? 0 : STATEMENT_TIMEOUT_MS;
    const { url, tries, negotiation } = splitTls(givenUrl);
    const types = new pg.TypeOverrides();
    // Every integer that Plimsoll stores is below 2^53.
    types.setTypeParser(pg.types.builtins.INT8, Number);
    const poolOf = (ssl: Tls) =>
      new pg.Pool({
        connectionString: url,
        ssl,
        sslnegotiation: negotiation as pg.PoolConfig["sslnegotiation"],
        application_name: "plimsoll",
        max: maxConnections,
        idleTimeoutMillis: 0,
        connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
        query_timeout: this.#timeoutMs,
        keepAlive: true,
        keepAliveInitialDelayMillis: KEEPALIVE_MS,
        // Statements that are called together share a round trip.
        pipeline: true,
        types,
        onConnect: (client) => this.#setUp(client),
      }).on("error", () => {});
    this.#pools = tries.map(poolOf);
  }

  /** The caller releases the client. */
  async connect(): Promise<Link> {
    // The second way comes first for as long as it has connections.
    const [first, second] = this.#pools[1]?.totalCount ? [...this.#pools].reverse() : this.#pools;
    const client = await (first as pg.Pool).connect().catch((error) => {
      if (!second || !isAboutTls(error)) throw error;
      return second.connect().catch((other) => Promise.reject(lacksTls(other) ? error : other));
    });
    return { client, isPooled: this.#pooled.has(client) };
  }

  /** The statements that begin a transaction. It has the same settings, however the connection was made. */
  beginning({ isPooled }: Link, mode: string): string {
    return `begin ${mode};${isPooled ? this.#settings("local") : ""}`;
  }

  async close(): Promise<void> {
    await Promise.all(this.#pools.map((pool) => pool.end()));
  }

  async #setUp(client: pg.ClientBase): Promise<void> {
    // A lost connection fails its statements, which is where it is dealt with; the pool then drops it.
    client.on("error", () => {});
    // A pooler greets a client with a process id of its own making.
    const { rows } = await client.query("select pg_backend_pid() as pid");
    if (rows[0].pid !== (client as { processID?: number }).processID) this.#pooled.add(client);
    else await client.query(this.#settings("session"));
  }

  /** Whatever the server's default, a 200 means durable. */
  #settings(scope: "session" | "local"): string {
    const settings = Object.entries({ ...SETTINGS, statement_timeout: this.#timeoutMs });
    return `${settings.map(([name, value]) => `set ${scope} ${name} = '${value}';`).join(" ")}
      select set_config('synchronous_commit', 'on', ${scope === "local"}) where current_setting('synchronous_commit') = 'off'`;
  }
}

const lacksTls = (error: unknown) => explain(error).includes("does not support SSL");

/** Whether the server may take the other kind of connection. 28000 is how pg_hba.conf refuses one. */
const isAboutTls = (error: unknown) =>
  codeOf(error) === "28000" || /SSL|TLS|CERT/i.test(`${codeOf(error)} ${explain(error)}`);
