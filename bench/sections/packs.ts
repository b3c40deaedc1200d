import { setTimeout as wait } from "node:timers/promises";
import { MAX_SMALL_BYTES } from "../../src/ledger/content.ts";
import { RECENT_UNPACKED_BYTES } from "../../src/ledger/packs.ts";
import { figure, median, printTable } from "../compare.ts";
import { KiB, runWorkload, type Target } from "../load.ts";
import { behindProxy, FAR_MS } from "../proxy.ts";
import { scaled } from "../scale.ts";
import { ADMIN_TOKEN, inFrontOf, type Plimsoll, startCeph } from "../targets.ts";

const SIZE_BYTES = 4 * KiB;
const ROUNDS = scaled(3);
const [THROUGH_COUNT, DIRECT_COUNT] = [scaled(40_000), scaled(5000)];

/** Small PUTs in front of Ceph RGW, while as many objects are packed as arrive. */
export async function packs(): Promise<void> {
  const ceph = await startCeph();
  const rows: string[][] = [];
  for (const [distance, direct] of [
    ["Beside it", ceph],
    [`${FAR_MS} ms away`, await behindProxy(ceph, FAR_MS)],
  ] as const) {
    const gateway = await filled(await inFrontOf(ceph, direct.port, `timed-${rows.length}`));
    const [ours, theirs]: number[][] = [[], []];
    for (let round = 1; round <= ROUNDS; round++) {
      console.error(`  ${distance}: round ${round} of ${ROUNDS}`);
      ours.push(await sustainedRate(gateway));
      theirs.push(await putRate(direct, DIRECT_COUNT));
    }
    await gateway.stop();
    rows.push([distance, figure(median(ours)), figure(median(theirs)), (median(ours) / median(theirs)).toFixed(2)]);
  }
  printTable(
    ["4 KiB PUTs a second, 64 connections, packing included", "Through Plimsoll", "Ceph RGW", "÷ Ceph RGW"],
    rows,
  );

  // Counted at a proxy, and so not in the timed runs.
  const proxy = await behindProxy(ceph, 0);
  const gateway = await filled(await inFrontOf(ceph, proxy.port, "counted"));
  await proxy.takeCounts();
  await sustainedRate(gateway);
  const { PUT, POST, DELETE } = await proxy.takeCounts();
  printTable(["Store writes for each, the journal's included"], [[figure((PUT + POST + DELETE) / THROUGH_COUNT)]]);
}

const putRate = async (target: Target, count: number) =>
  (await runWorkload(target, { sizeBytes: SIZE_BYTES, connections: 64, count, phases: ["PUT"] })).get("PUT") ?? 0;

/** The database then holds all the recent objects that it will, so each further one brings its share of packing. */
async function filled(gateway: Plimsoll): Promise<Plimsoll> {
  await putRate(gateway, RECENT_UNPACKED_BYTES / SIZE_BYTES + 1);
  await caughtUp(gateway);
  return gateway;
}

/** The clock runs until packing has caught up. If it leaves more in the database than it found, those do not count. */
async function sustainedRate(gateway: Plimsoll): Promise<number> {
  const beforeBytes = await caughtUp(gateway);
  const putSeconds = THROUGH_COUNT / (await putRate(gateway, THROUGH_COUNT));
  const endedMs = performance.now();
  const leftBytes = Math.max(0, (await caughtUp(gateway)) - beforeBytes);
  return (THROUGH_COUNT - leftBytes / SIZE_BYTES) / (putSeconds + (performance.now() - endedMs) / 1000);
}

/** The newest small objects stay in the database, so this stores others to take their place. */
export async function packAll(gateway: Plimsoll): Promise<void> {
  const count = RECENT_UNPACKED_BYTES / MAX_SMALL_BYTES + 1;
  await runWorkload(gateway, { sizeBytes: MAX_SMALL_BYTES, connections: 16, count, phases: ["PUT"] });
  await caughtUp(gateway);
}

/** Returns the bytes that still wait in the database. */
async function caughtUp({ adminUrl }: Plimsoll): Promise<number> {
  for (; ; await wait(20)) {
    const reply = await fetch(`${adminUrl}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
    const unpackedBytes = Number(/^plimsoll_unpacked_bytes (\S+)/m.exec(await reply.text())?.[1]);
    if (unpackedBytes <= RECENT_UNPACKED_BYTES) return unpackedBytes;
  }
}
