// The busy tenant writes through two replicas on PostgreSQL. One of them freezes, most likely holding that tenant's lock.
import { setTimeout as wait } from "node:timers/promises";
import { createDatabase, startPostgres } from "../../test/support/postgres.ts";
import { sign } from "../load.ts";
import { atEnd, startPlimsoll } from "../targets.ts";
import { BUSY, SMALL } from "./busy-tenant.ts";
import { send } from "./flood.ts";

export const FROZEN_REPLICA = "PutObject through a replica that freezes, on PostgreSQL";

const FREEZES = 4;
const RUNNING_MS = 300;
const FROZEN_MS = 1000;

export async function replicaThatFreezes() {
  const postgres = await startPostgres();
  atEnd(postgres.stop);
  const healthy = await startPlimsoll("Healthy", { databaseUrl: await createDatabase(postgres.url) });
  const { admin } = healthy;
  const freezing = await healthy.startReplica();
  const { pid } = freezing;
  if (pid === undefined) throw new Error("The second replica did not start.");
  // A stopped process would never act on the signal to end.
  atEnd(async () => process.kill(pid, "SIGCONT"));
  await admin.tenants.create({ name: BUSY });
  await admin.buckets.create(BUSY, BUSY);
  const credentials = await admin.keys.create(BUSY);

  function writeThrough({ port }: { port: number }, clients: number): Promise<string> {
    const target = { name: BUSY, port, credentials, bucket: BUSY };
    const requestOf = (index: number) => sign(target, { method: "PUT", key: `${port}/${index}`, body: SMALL });
    return send({ name: BUSY, port, clients, durationMs: FREEZES * (RUNNING_MS + FROZEN_MS), requestOf });
  }

  async function flood(): Promise<string> {
    const writing = Promise.all([writeThrough(healthy, 4), writeThrough(freezing, 64)]);
    for (let count = 0; count < FREEZES; count++) {
      await wait(RUNNING_MS);
      process.kill(pid as number, "SIGSTOP");
      await wait(FROZEN_MS);
      process.kill(pid as number, "SIGCONT");
    }
    return (await writing).join("; ");
  }
  return { healthy, flood };
}
