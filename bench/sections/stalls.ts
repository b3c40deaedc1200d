import { randomBytes } from "node:crypto";
import { type Stall, Stalls, UNREAD } from "../../test/support/stalls.ts";
import { figure, printTable } from "../compare.ts";
import { latenciesMs, percentile } from "../latency.ts";
import { ask, BUCKET, bodyOf, type Call, KiB, MiB, sign } from "../load.ts";
import { scaled } from "../scale.ts";
import { startPlimsoll } from "../targets.ts";

/** Longer than the second after which the slow clients each send another byte. */
const TIMED_MS = 1100;

/** Downloads are fewer, since on loopback the kernel keeps up to 4 MiB for each. */
const CROWDS: [name: string, counts: Partial<Record<Stall, number>>][] = [
  ["None", {}],
  [
    "All five kinds",
    { "unread download": 200, "large upload": 450, "small upload": 450, "half-sent headers": 450, silent: 450 },
  ],
  ["Large uploads that trickle", { "large upload": 2000 }],
];

/** What a well-behaved client sees, and what the server holds, beside 2,000 slow or stalled connections. */
export async function stalls(): Promise<void> {
  const small = bodyOf(randomBytes(4 * KiB));
  const large = bodyOf(randomBytes(UNREAD.sizeBytes));
  const rows: string[][] = [];
  for (const [name, counts] of CROWDS) {
    console.error(`  ${name}`);
    const server = await startPlimsoll("Plimsoll");
    const puts: Call[] = [
      { method: "PUT", key: "small", body: small },
      { method: "PUT", key: UNREAD.key, body: large },
    ];
    for (const put of puts) await ask(server, put);
    const crowd = new Stalls(server.port, BUCKET, server.credentials);
    try {
      for (const [stall, count] of Object.entries(counts)) await crowd.add(stall as Stall, scaled(count));
      // A new connection is accepted after all of theirs. What is timed is the stall, and not the rush before it.
      for (const put of puts) await ask(server, put);
      const cells: string[] = [];
      for (const put of puts) {
        for (const call of [{ method: "GET", key: put.key ?? "" }, put]) {
          const endMs = performance.now() + TIMED_MS;
          const timesMs = await latenciesMs(server.port, sign(server, call), () => performance.now() > endMs);
          const shares = put.body === small ? [0.5, 0.99] : [0.5];
          cells.push(shares.map((share) => figure(percentile(timesMs, share))).join(" / "));
        }
      }
      rows.push([name, figure(crowd.open), ...cells, figure((await server.peakMemoryBytes()) / MiB)]);
    } finally {
      crowd.close();
    }
    await server.stop();
  }
  const timed = ["4 KiB GET, ms (p50 / p99)", "4 KiB PUT", "32 MiB GET, ms (p50)", "32 MiB PUT"];
  printTable(["Slow connections", "Open", ...timed, "Peak resident MiB"], rows);
}
