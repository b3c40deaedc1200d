// Where the processor time of a request goes, thread by thread. A thread's share says how many requests it could take a
// second with a core to itself.
import { readdirSync, readFileSync } from "node:fs";
import { figure, measure, median, printComparison, printTable, sizeOf } from "../compare.ts";
import { KiB, MiB, type Target } from "../load.ts";
import { startPlimsoll } from "../targets.ts";

/** The server names its own threads. "node" is the main one, and also V8's helpers and the pool for file calls. */
const KINDS = { main: "Main", serving: "Other serving", committer: "Committer", hash: "Hashing", node: "Files and V8" };

/** Microseconds that each kind of thread has run. */
function usedBy(pid: number | undefined): Map<string, number> {
  const used = new Map<string, number>();
  for (const id of readdirSync(`/proc/${pid}/task`)) {
    const read = (name: string) => readFileSync(`/proc/${pid}/task/${id}/${name}`, "utf8").trim();
    const name = Number(id) === pid ? "main" : read("comm");
    const kind = name in KINDS ? name : "node";
    used.set(kind, (used.get(kind) ?? 0) + Number.parseInt(read("schedstat"), 10) / 1000);
  }
  return used;
}

export async function threads(): Promise<void> {
  const [two, one] = [
    await startPlimsoll("2 threads", { threads: "2" }),
    await startPlimsoll("1 thread", { threads: "1" }),
  ];
  const rounds = new Map<string, number[][]>();
  const watch: Target["watch"] = (phase, { sizeBytes, count }) => {
    const before = usedBy(two.pid);
    return () => {
      const [after, work] = [usedBy(two.pid), `${sizeOf(sizeBytes)} ${phase}`];
      const each = Object.keys(KINDS).map((kind) => ((after.get(kind) ?? 0) - (before.get(kind) ?? 0)) / count);
      rounds.set(work, [...(rounds.get(work) ?? []), each]);
    };
  };
  const targets = [{ ...two, watch }, one];
  printComparison(
    targets,
    await measure(targets, [
      { sizeBytes: 4 * KiB, connections: 64, count: 8000, phases: ["PUT", "HEAD", "GET", "DELETE"] },
      { sizeBytes: 256 * KiB, connections: 16, count: 800, phases: ["PUT", "GET"] },
      { sizeBytes: 16 * MiB, connections: 4, count: 24, phases: ["PUT", "GET"] },
    ]),
  );
  printTable(
    ["µs for each request, on 2 threads", ...Object.values(KINDS)],
    [...rounds].map(([work, [, ...timed]]) => [
      work,
      ...Object.keys(KINDS).map((_, kind) =>
        figure(Math.max(0, Math.round(median(timed.map((each) => each[kind] ?? 0))))),
      ),
    ]),
  );
}
