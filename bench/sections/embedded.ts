import { measure, printComparison } from "../compare.ts";
import { KiB, MiB } from "../load.ts";
import { startCeph, startFloor, startPlimsoll } from "../targets.ts";

/** The default set-up, SQLite and the disk store, beside Ceph RGW and the floor. */
export async function embedded(): Promise<void> {
  const targets = [await startPlimsoll("Plimsoll"), await startCeph(), await startFloor()];
  const results = await measure(targets, [
    { sizeBytes: 4 * KiB, connections: 64, count: 8000, phases: ["PUT", "HEAD", "GET", "LIST", "DELETE"] },
    { sizeBytes: 4 * KiB, connections: 1, count: 1000, phases: ["PUT", "GET"] },
    { sizeBytes: 256 * KiB, connections: 16, count: 800, phases: ["PUT", "GET"] },
    { sizeBytes: 16 * MiB, connections: 4, count: 24, phases: ["PUT", "GET"] },
  ]);
  printComparison(targets, results);
}
