import { KiB, MiB, type Phase, runWorkload, type Target, type Workload } from "./load.ts";

const ROUNDS = 3;

export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;

export const figure = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const sizeOf = (bytes: number): string => (bytes >= MiB ? `${bytes / MiB} MiB` : `${bytes / KiB} KiB`);

/** As Markdown, to go straight into the docs. */
export function printTable(head: string[], rows: string[][]): void {
  console.log(`\n${[head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`);
}

/** A workload's label, and each target's median rate. */
export interface Result {
  work: string;
  phase: Phase;
  workload: Workload;
  rates: (number | undefined)[];
}

/** The targets take turns within each round, so that a slow spell of the machine falls on them all. */
export async function measure(targets: Target[], workloads: Workload[]): Promise<Result[]> {
  const results: Result[] = [];
  for (const workload of workloads) {
    const { sizeBytes, connections } = workload;
    const label = `${connections} connection${connections > 1 ? "s" : ""}`;
    const rounds = targets.map((): Map<Phase, number>[] => []);
    for (let round = 0; round <= ROUNDS; round++) {
      console.error(`  ${sizeOf(sizeBytes)}, ${label}: ${round === 0 ? "warming up" : `round ${round} of ${ROUNDS}`}`);
      for (const [index, target] of targets.entries()) {
        const phases = workload.phases.filter((phase) => phase !== "LIST" || target.name !== "Floor");
        const rates = await runWorkload(target, { ...workload, phases });
        if (round > 0) rounds[index]?.push(rates);
      }
    }
    for (const phase of workload.phases) {
      const work =
        phase === "LIST"
          ? "Keys listed"
          : `${sizeOf(sizeBytes)} ${phase === "REFUSE" ? "PUT refused" : phase}, ${label}`;
      const rates = rounds.map(
        (ofTarget) => median(ofTarget.flatMap((byPhase) => byPhase.get(phase) ?? [])) || undefined,
      );
      results.push({ work, phase, workload, rates });
    }
  }
  return results;
}

/** Each target's rate a second, and the first target's as a multiple of each other's. */
export function printComparison(targets: Target[], results: Result[]): void {
  const names = targets.map(({ name }) => name);
  printTable(
    ["Per second", ...names, ...names.slice(1).map((name) => `÷ ${name}`)],
    results.map(({ work, rates }) => {
      const [ours = 0, ...theirs] = rates;
      return [
        work,
        ...rates.map((rate) => (rate ? figure(rate) : "")),
        ...theirs.map((rate) => (rate ? (ours / rate).toFixed(2) : "")),
      ];
    }),
  );
}
