import { randomBytes } from "node:crypto";
import pg from "pg";
import { createDatabase, startPostgres } from "../../test/support/postgres.ts";
import { figure, printTable } from "../compare.ts";
import { latenciesMs, percentile } from "../latency.ts";
import { ask, bodyOf, drive, KiB, runWorkload, sign, type Target } from "../load.ts";
import { atEnd, startPlimsoll } from "../targets.ts";

const QUIET_REQUESTS = 1000;
const FLOOD_REQUESTS = 2000;

/** What plans cost and what they buy. */
export async function limits(): Promise<void> {
  await timeFlood();
  await countAllowanceWrites();
}

/** The flood comes from this process too, so its share of this event loop is in the quiet tenant's figures. */
async function timeFlood(): Promise<void> {
  const quiet = await startPlimsoll("Quiet");
  const { admin } = quiet;
  await admin.tenants.create({ name: "noisy" });
  await admin.buckets.create("noisy", "noisy");
  await admin.plans.put("slow", { requestsPerSecond: 100 });
  const noisy: Target = {
    name: "Noisy",
    port: quiet.port,
    credentials: await admin.keys.create("noisy"),
    bucket: "noisy",
  };
  const body = bodyOf(randomBytes(4 * KiB));
  await ask(quiet, { method: "PUT", key: "quiet", body });
  const puts = Array.from({ length: FLOOD_REQUESTS }, (_, index) =>
    sign(noisy, { method: "PUT", key: `key-${index}`, body }),
  );

  async function rowOf(name: string, isFlooded: boolean): Promise<string[]> {
    console.error(`  ${name}`);
    let isOver = false;
    const flood = async () => {
      while (isFlooded && !isOver) await drive(noisy, puts, 64, ({ status }) => status === 200 || status === 503);
    };
    const flooding = flood();
    const cells = [name];
    for (const method of ["GET", "PUT"])
      cells.push(
        ...(await percentiles(quiet, sign(quiet, { method, key: "quiet", body: method === "PUT" ? body : undefined }))),
      );
    isOver = true;
    await flooding;
    return cells;
  }
  const rows = [await rowOf("Alone", false), await rowOf("Beside 64 writers with no rate limit", true)];
  await admin.tenants.update("noisy", { plan: "slow" });
  rows.push(await rowOf("Beside 64 writers limited to 100 a second", true));
  printTable(["A quiet tenant's latency, ms", "GET p50", "GET p99", "PUT p50", "PUT p99"], rows);
}

async function percentiles({ port }: Target, request: ReturnType<typeof sign>): Promise<string[]> {
  const timesMs = await latenciesMs(port, request, (sent) => sent === QUIET_REQUESTS);
  return [0.5, 0.99].map((share) => figure(percentile(timesMs, share)));
}

/** A trigger counts each write to the rows that hold budgets: a tenant's, and the allowance's partitions. */
async function countAllowanceWrites(): Promise<void> {
  const server = await startPostgres();
  atEnd(server.stop);
  const databaseUrl = await createDatabase(server.url);
  const gateway = await startPlimsoll("Plimsoll", { databaseUrl, serviceAllowance: "250000" });
  const client = new pg.Client(databaseUrl);
  await client.connect();
  atEnd(() => client.end());
  await client.query(`
    create sequence writes;
    create function count_write() returns trigger language plpgsql as $$ begin perform nextval('writes'); return null; end $$;
    create trigger counted after update on tenants for each row execute function count_write();
    create trigger counted after update on allowance for each row execute function count_write();`);
  const tick = async () => Number((await client.query("select nextval('writes')")).rows[0].nextval);

  const rows: string[][] = [];
  for (const [connections, count] of [
    [1, 1600],
    [64, 16_000],
  ] as const) {
    const before = await tick();
    await runWorkload(gateway, { sizeBytes: 4 * KiB, connections, count, phases: ["PUT"] });
    rows.push([String(connections), (((await tick()) - before - 1) / count).toFixed(3)]);
  }
  printTable(["Writers", "Budget rows written for each unit"], rows);
}
