import { createDatabase, startPostgres } from "../../test/support/postgres.ts";
import { measure, printComparison } from "../compare.ts";
import { KiB } from "../load.ts";
import { scaled } from "../scale.ts";
import { atEnd, startPlimsoll } from "../targets.ts";

/** What batching is worth: 64 writers to one tenant, beside the same code with one command in each transaction. */
export async function postgres(): Promise<void> {
  const server = await startPostgres();
  atEnd(server.stop);
  const targets = [
    await startPlimsoll("Batched", { databaseUrl: await createDatabase(server.url) }),
    await startPlimsoll("Batches of one", { databaseUrl: await createDatabase(server.url), maxBatch: "1" }),
  ];
  printComparison(
    targets,
    await measure(targets, [
      { sizeBytes: 4 * KiB, connections: 64, count: scaled(5000), phases: ["PUT", "GET", "DELETE"] },
    ]),
  );
}
