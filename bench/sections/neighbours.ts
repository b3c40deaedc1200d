import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as wait } from "node:timers/promises";
import { lacks } from "../../test/support/programs.ts";
import { figure, median, printTable } from "../compare.ts";
import { MiB, type Target } from "../load.ts";
import { fillBusyTenant } from "../neighbours/busy-tenant.ts";
import { send } from "../neighbours/flood.ts";
import { FROZEN_REPLICA, replicaThatFreezes } from "../neighbours/frozen-replica.ts";
import { portalFloods } from "../neighbours/portal-floods.ts";
import { s3Floods } from "../neighbours/s3-floods.ts";
import { uploadFloods } from "../neighbours/upload-floods.ts";
import { atEnd, startPlimsoll } from "../targets.ts";

const WANTED_MEDIAN_MS = 25;
const WANTED_WORST_MS = 250;
/** `BENCH_FLOODS=List` runs only the floods whose names match. */
const CHOSEN = new RegExp(process.env.BENCH_FLOODS ?? "", "i");

/** Returns a function that has the quiet tenant time its requests for as long as some work lasts. */
function startQuietTenant({ name, port, credentials }: Target) {
  const child = fork("bench/neighbours/quiet-process.ts", { execArgv: ["--import", "tsx"] });
  const exited = once(child, "exit");
  atEnd(() => (child.kill() ? exited : Promise.resolve()));
  const failed = exited.then(() => Promise.reject(new Error("A request of the quiet tenant failed.")));
  const tell = async (message: Target | "stop") => {
    child.send(message);
    return (await Promise.race([once(child, "message"), failed]))[0];
  };
  return async (work: () => Promise<string>) => {
    await tell({ name, port, credentials });
    const replies = await work();
    const timesMs: number[][] = await tell("stop");
    return { replies, mediansMs: timesMs.map(median), worstMs: Math.max(...timesMs.flat()) };
  };
}

/** What a quiet tenant waits while another floods the server with each kind of request in turn. */
export async function neighbours(): Promise<void> {
  const server = await startPlimsoll("Plimsoll", { portalListen: "127.0.0.1:0" });
  const timeBeside = startQuietTenant(server);
  console.error("  filling the busy tenant's buckets");
  const busy = await fillBusyTenant(server);
  const floods = [...s3Floods(busy), ...(await uploadFloods(busy)), ...(await portalFloods(busy))];

  const idle = () => timeBeside(() => wait(1000, ""));
  // The first run warms the server up.
  await idle();
  const results = [{ name: "Nothing", ...(await idle()) }];
  for (const flood of floods.filter(({ name }) => CHOSEN.test(name))) {
    await flood.before?.();
    const result = { name: flood.name, ...(await timeBeside(() => send(flood))) };
    await flood.after?.();
    console.error(
      `  ${flood.name}: ${figure(result.worstMs)} ms at worst, after ${result.replies}; peak ${figure((await server.peakMemoryBytes()) / MiB)} MiB`,
    );
    results.push(result);
  }

  const peakMiB = (await server.peakMemoryBytes()) / MiB;
  await server.stop();
  if (CHOSEN.test(FROZEN_REPLICA) && !lacks("initdb")) {
    const { healthy, flood } = await replicaThatFreezes();
    results.push({ name: FROZEN_REPLICA, ...(await startQuietTenant(healthy)(flood)) });
  }

  printTable(
    ["A quiet tenant's ms, beside", "Worst", "4 KiB GET, median", "PUT", "128 KiB GET", "PUT", "The flood's replies"],
    results
      .toSorted((a, b) => b.worstMs - a.worstMs)
      .map(({ name, worstMs, mediansMs, replies }) => [name, ...[worstMs, ...mediansMs].map(figure), replies]),
  );
  const flooded = results.slice(1);
  const over = (wantedMs: number, msOf: (result: (typeof results)[number]) => number[]) =>
    flooded.filter((result) => Math.max(...msOf(result)) > wantedMs).length;
  printTable(
    [`Of ${flooded.length} floods`, "Count"],
    [
      [
        `A median of over ${WANTED_MEDIAN_MS} ms at 4 KiB`,
        over(WANTED_MEDIAN_MS, ({ mediansMs }) => mediansMs.slice(0, 2)),
      ],
      ["The same at 128 KiB", over(WANTED_MEDIAN_MS, ({ mediansMs }) => mediansMs.slice(2))],
      [`A worst of over ${WANTED_WORST_MS} ms at either size`, over(WANTED_WORST_MS, ({ worstMs }) => [worstMs])],
    ].map((cells) => cells.map(String)),
  );
  console.log(`\nPeak resident MiB: ${figure(peakMiB)}.`);
}
