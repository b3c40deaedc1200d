import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { figure, measure, printComparison, printTable, sizeOf } from "../compare.ts";
import { KiB, MiB, runWorkload } from "../load.ts";
import { scaled } from "../scale.ts";
import { atEnd, startPlimsoll } from "../targets.ts";

const SYNCS = "fsync,fdatasync";
const DELAY_MS = 5;

/** Syncs are nearly free on some virtual disks. So count them, and see what happens where they are not. */
export async function syncs(): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-syncs-"));
  atEnd(() => rm(folder, { recursive: true }));
  const trace = join(folder, "trace");
  // The filter stops the server at syncs alone, and -D leaves it the child of this process.
  const strace = ["strace", "-D", "-f", "-qq", "--seccomp-bpf", "-o", trace, "-e", `trace=${SYNCS}`];
  const slow = await startPlimsoll(`${DELAY_MS} ms more a sync`, {}, [
    ...strace,
    "-e",
    `inject=${SYNCS}:delay_exit=${DELAY_MS * 1000}`,
  ]);
  const targets = [slow, await startPlimsoll("As it is")];
  const small = { sizeBytes: 4 * KiB, connections: 64, count: scaled(8000) };
  printComparison(targets, await measure(targets, [{ ...small, phases: ["PUT", "HEAD", "GET"] }]));

  await slow.stop();
  const counted = await startPlimsoll("Counted", {}, strace);
  const syncsSoFar = async () => (await readFile(trace, "utf8")).split("sync(").length;
  const rows: string[][] = [];
  for (const workload of [
    small,
    { sizeBytes: 4 * KiB, connections: 1, count: scaled(500) },
    { sizeBytes: 256 * KiB, connections: 16, count: scaled(800) },
    { sizeBytes: 16 * MiB, connections: 4, count: scaled(24) },
  ]) {
    const before = await syncsSoFar();
    await runWorkload(counted, { ...workload, phases: ["PUT"] });
    rows.push([
      sizeOf(workload.sizeBytes),
      String(workload.connections),
      figure(((await syncsSoFar()) - before) / workload.count),
    ]);
  }
  printTable(["PUT", "Connections", "Syncs for each"], rows);
}
