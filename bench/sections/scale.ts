import { figure, measure, printComparison, printTable } from "../compare.ts";
import { fill } from "../fill.ts";
import { ask, KiB, MiB } from "../load.ts";
import { scaled } from "../scale.ts";
import { peakMemoryBytes, startPlimsoll } from "../targets.ts";

const TENANTS = scaled(10_000);
const OBJECTS = scaled(10_000_000);

/** Half of the objects are in the bucket that is timed, and the new keys fall at random among theirs. */
export async function scale(): Promise<void> {
  const first = await startPlimsoll("Full");
  // An empty object is a row with no body, as a packed one is. Bodies would all wait to be packed during the run.
  await ask(first, { method: "PUT", key: "model" });
  await first.stop();
  console.error(`  filling in ${figure(OBJECTS)} objects`);
  fill(first.dataDir, (filler) => {
    const tenant = { tenant_id: "printf('%016x', n)" };
    const perTenant = Math.ceil(OBJECTS / 2 / TENANTS);
    const owner = { tenant_id: `printf('%016x', 1 + (n - 1) / ${perTenant})` };
    const content = { content_id: "printf('%028x', n)" };
    const key = `printf('%08x-%s', (n - 1) * ${2 ** 32} / ${OBJECTS / 2}, lower(hex(randomblob(13))))`;
    const own = "tenant_id = (select tenant_id from tenants where name = 'bench')";
    filler.copy("tenants", "name = 'bench'", TENANTS, { ...tenant, name: "'tenant-' || n" });
    filler.copy("buckets", own, TENANTS, { ...tenant, name: "'bucket-' || n" });
    filler.copy("meters", own, TENANTS, { ...tenant, tenant_name: "'tenant-' || n", bucket_name: "'bucket-' || n" });
    filler.copy("tasks", own, TENANTS, tenant);
    for (const whose of [owner, {}])
      filler.copy("objects", `${own} and key = 'model'`, OBJECTS / 2, { ...whose, ...content, key });
    filler.recount();
  });

  const beganMs = performance.now();
  const { port, pid, admin } = await first.restart({});
  const startSeconds = (performance.now() - beganMs) / 1000;
  const targets = [{ name: first.name, credentials: first.credentials, port }, await startPlimsoll("Empty")];
  const { usedObjects } = await admin.stats.tenant("bench");
  if (usedObjects <= OBJECTS / 2) throw new Error(`The timed bucket holds only ${usedObjects} objects.`);
  const results = await measure(targets, [
    {
      sizeBytes: 4 * KiB,
      connections: 64,
      count: scaled(20_000),
      phases: ["PUT", "HEAD", "GET", "DELETE"],
      folderOf: () => "",
    },
  ]);
  printComparison(targets, results);
  printTable(
    [`${figure(OBJECTS)} objects, ${figure(TENANTS)} tenants`, ""],
    [
      ["Start, s", figure(startSeconds)],
      ["Peak memory, MiB", figure((await peakMemoryBytes(pid)) / MiB)],
    ],
  );
}
