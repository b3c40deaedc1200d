import { MAX_SMALL_BYTES } from "../../src/ledger/content.ts";
import { figure, measure, printComparison, printTable, sizeOf } from "../compare.ts";
import { KiB, MiB, type Phase, runWorkload, type Target, type Workload } from "../load.ts";
import { behindProxy, FAR_MS } from "../proxy.ts";
import { scaled } from "../scale.ts";
import { inFrontOf, startCeph } from "../targets.ts";
import { packAll } from "./packs.ts";

const phases: Phase[] = ["PUT", "first GET", "repeated GET"];

const WORKLOADS: Workload[] = [
  { sizeBytes: 4 * KiB, connections: 64, count: scaled(5000), phases },
  { sizeBytes: 256 * KiB, connections: 16, count: scaled(1000), phases },
  { sizeBytes: 16 * MiB, connections: 4, count: scaled(24), phases },
];

async function gatewayBefore(store: Target, prefix: string): Promise<Target> {
  const gateway = await inFrontOf(store, store.port, prefix);
  async function goCold(sizeBytes: number) {
    await gateway.admin.cache.clear();
    if (sizeBytes <= MAX_SMALL_BYTES) await packAll(gateway);
  }
  return { ...gateway, goCold };
}

async function compareWith(store: Target): Promise<void> {
  const targets = [await gatewayBefore(store, "timed"), store];
  printComparison(targets, await measure(targets, WORKLOADS));
}

/** First and repeated GETs, and the PUTs before them, through Plimsoll and at Ceph RGW directly. */
export async function cache(): Promise<void> {
  const ceph = await startCeph();
  await compareWith(ceph);

  const proxy = await behindProxy(ceph, 0);
  const gateway = await gatewayBefore(proxy, "counted");
  const rows: string[][] = [];
  for (const workload of WORKLOADS) {
    const getsOf = async (phases: Phase[]) => {
      await proxy.takeCounts();
      await runWorkload(gateway, { ...workload, phases });
      return (await proxy.takeCounts()).GET / workload.count;
    };
    rows.push([sizeOf(workload.sizeBytes), figure(await getsOf(phases.slice(0, 2))), figure(await getsOf(phases))]);
  }
  printTable(["Store GETs for each object", "Read once", "Read twice"], rows);
}

/** The same, with the store 20 ms from Plimsoll and from the client that uses it directly. */
export async function cacheFar(): Promise<void> {
  await compareWith(await behindProxy(await startCeph(), FAR_MS));
}
