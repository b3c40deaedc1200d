import { listBucket } from "../../src/content/stores/lister.ts";
import { S3Client } from "../../src/content/stores/s3-client.ts";
import { startRgw } from "../../test/support/rgw.ts";
import { figure, median, printTable } from "../compare.ts";
import { ask, BUCKET, bodyOf, drive, sign } from "../load.ts";
import { scaled } from "../scale.ts";
import { atEnd, startPlimsoll } from "../targets.ts";

const ROUNDS = 3;
const KEYS_PER_FOLDER = 1000;

/** `plimsoll adopt` on a bucket of Ceph RGW, beside a bare listing of that bucket. */
export async function adoption(): Promise<void> {
  const count = scaled(100_000);
  // In memory, because filling it takes far longer than all that is timed.
  const { endpoint, credentials, stop } = await startRgw({ store: "memstore" });
  atEnd(stop);
  const ceph = { name: "Ceph RGW", port: Number(new URL(endpoint).port), credentials };
  await ask(ceph, { method: "PUT" });
  const body = bodyOf(Buffer.from("x"));
  const puts = Array.from({ length: count }, (_, index) =>
    sign(ceph, { method: "PUT", key: `photos/${Math.floor(index / KEYS_PER_FOLDER)}/${index}.jpg`, body }),
  );
  await drive(ceph, puts, 32);

  const source = { bucket: BUCKET, endpoint, credentials };
  const client = new S3Client({ ...source, region: "us-east-1", timeoutMs: 60_000 });
  atEnd(() => client.close());
  const { admin } = await startPlimsoll("Plimsoll");
  const request = { bucket: BUCKET, source };

  /** Each returns how many objects it went through. */
  const works = {
    async "Bare listing, page after page"() {
      let listed = 0;
      for await (const { objects } of listBucket(client, { prefix: "", lanes: 1 })) listed += objects.length;
      return listed;
    },
    "Plan, with counts": async () => (await admin.adoptions.plan(request)).tally?.new.objects,
    "Adoption without tags": async () => (await admin.adoptions.adopt({ ...request, tags: false })).new.objects,
    "Second run": async () => (await admin.adoptions.adopt(request)).inSource.objects,
    Release: async () => (await admin.adoptions.release(BUCKET)).released.objects,
    async "Adoption with tags, and release"() {
      await admin.adoptions.adopt(request);
      return (await admin.adoptions.release(BUCKET)).released.objects;
    },
  };
  const seconds = new Map(Object.keys(works).map((name) => [name, [] as number[]]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, work] of Object.entries(works)) {
      const startMs = performance.now();
      const done = await work();
      seconds.get(name)?.push((performance.now() - startMs) / 1000);
      if (done !== count) throw new Error(`"${name}" went through ${done} objects of ${count}.`);
    }
  }
  const [bare = 0] = [...seconds.values()].map(median);
  printTable(
    [`${figure(count)} objects`, "Seconds", "Times the listing"],
    [...seconds].map(([name, taken]) => [name, figure(median(taken)), figure(median(taken) / bare)]),
  );
}
