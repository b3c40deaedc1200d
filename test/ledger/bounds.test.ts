// However much a tenant has, no one command costs the committer much. Costs are counted from rows, and not timed.
import { expect, test } from "vitest";
import { deleteEmptyBucket } from "../../src/accounts/delete-bucket.ts";
import { countFurther } from "../../src/accounts/folder-count.ts";
import { refusalError } from "../../src/accounts/refusal-error.ts";
import { commitBatch, type Entry } from "../../src/kernel/batch.ts";
import { CommitQueue, type Submit } from "../../src/kernel/committer.ts";
import { BATCH_US } from "../../src/kernel/cost.ts";
import { scalar, select } from "../../src/kernel/db/database.ts";
import { blobContent, FIRST_STORE_ID, placeIn } from "../../src/ledger/content.ts";
import { foldersTable, garbageTable, reservationsTable } from "../../src/ledger/tables.ts";
import { expectCountersToMatchRows } from "../support/books.ts";
import { openLedger, verdictOf } from "../support/ledger.ts";

const [tenantId, bucketId] = ["tenant", "bucket"];
const DESCRIBED = { etag: "", checksum: null, storageClass: "STANDARD", headers: {}, cause: "put" };
const idOf = (number: number) => number.toString(16).padStart(16, "0");

async function setUp() {
  const { db, rules, commit } = await openLedger("sqlite");
  const order = (name: string, input: object) => ({ name, scopeId: tenantId, input: { bucketId, ...input } }) as Entry;
  /** Runs a command so many times, unmeasured. */
  const fill = async (count: number, name: string, inputOf: (index: number) => object) => {
    const outcomes = await commit(Array.from({ length: count }, (_, index) => order(name, inputOf(index))));
    return [...new Set(outcomes.map(verdictOf))];
  };
  let mostUs = 0;
  const committer = new CommitQueue(
    async (entries) => {
      const report = await commitBatch(db, rules, entries);
      mostUs = Math.max(mostUs, ...report.costsUs);
      return report;
    },
    1024,
    refusalError,
  );
  const submit = (name: string, input: object) =>
    committer.submit(name as "deleteRows", tenantId, { bucketId, ...input } as never);
  await committer.submit("createTenant", tenantId, { name: "acme" });
  await submit("createBucket", { name: "one" });
  const putOf = (key: string, number: number) => ({
    key,
    contentId: idOf(number),
    bytes: new Uint8Array(1),
    ...DESCRIBED,
  });
  const uploadOf = (key: string, uploadId: string) => ({ key, uploadId, checksumAlgorithm: null, ...DESCRIBED });
  return { db, committer, fill, submit, putOf, uploadOf, mostUs: () => mostUs };
}

test("a bucket with many open uploads is refused for nothing, and deleted in steps", async () => {
  const { db, committer, fill, submit, putOf, uploadOf, mostUs } = await setUp();
  const remove = () => deleteEmptyBucket({ reader: db, committer }, { tenantId, bucketId });
  await fill(3000, "createUpload", (index) => uploadOf(`key${index % 700}`, idOf(index)));
  await submit("putObject", putOf("key", 1));

  await expect(remove()).rejects.toMatchObject({ code: "BucketNotEmpty" });
  await submit("setVersioning", { versioning: "Suspended" });
  await submit("deleteObject", { key: "key", versionId: "null" });
  expect(mostUs()).toBeLessThan(500);
  await remove();

  expect(mostUs()).toBeLessThan(BATCH_US);
  expect(await db.query("select 1 from uploads union all select 1 from buckets")).toEqual([]);
  await expectCountersToMatchRows(db);
});

test("many parts cost little to refuse, to add an empty one to, and to turn into garbage", async () => {
  const { db, fill, submit, uploadOf, mostUs } = await setUp();
  const upload = { key: "key", uploadId: idOf(0) };
  const partOf = (index: number) => ({ ...upload, partNumber: index + 1, contentId: idOf(index + 1), ...DESCRIBED });
  await submit("createUpload", uploadOf(upload.key, upload.uploadId));
  const reserving = (index: number) => ({ ...partOf(index), sizeBytes: 3 });
  for (let done = 0; done < 1000; done += 100) {
    await fill(100, "reservePart", (index) => reserving(done + index));
    await fill(100, "commitPart", (index) => partOf(done + index));
  }

  const precheck = submit("precheckCompletion", { ...upload, sizeBytes: 3000, conditions: { ifMatch: "*" } });
  await expect(precheck).rejects.toMatchObject({ code: "NoSuchKey" });
  await submit("reservePart", { ...partOf(1000), sizeBytes: 0 });
  await submit("abortUpload", upload);
  expect(mostUs()).toBeLessThan(500);
  for (;;) {
    const [record] = await select(db, garbageTable, "where content_id = ?", [upload.uploadId]);
    if (!record) break;
    await submit("splitGarbage", record);
  }

  expect(mostUs()).toBeLessThan(BATCH_US);
  expect(await db.query("select count(*), sum(size_bytes) from garbage where size_bytes > 0")).toEqual([[1000, 3000]]);
  await expectCountersToMatchRows(db);
});

test("a folder is counted in steps within a key that has many versions and markers", async () => {
  const { db, fill, submit, putOf, mostUs } = await setUp();
  await submit("setVersioning", { versioning: "Enabled" });
  await fill(2500, "putObject", (index) => putOf("a/key", index));
  await fill(2500, "deleteObject", (index) => ({ key: "a/key", markerId: idOf(index) }));
  await submit("setFolderQuota", { prefix: "*/", verb: "Put", limits: { maxBytes: 10_000 } });

  const count = { tenantId, bucketId, prefix: "*/", countedThrough: "" as string | null };
  while (count.countedThrough !== null) count.countedThrough = await countFurther(db, submit as Submit, count);

  expect(mostUs()).toBeLessThan(BATCH_US);
  expect(await select(db, foldersTable, "")).toMatchObject([{ name: "a/", usedBytes: 2500, countedVersions: null }]);
});

test("versioning does not change under more overwrites than one command may revise", async () => {
  const { db, fill, submit, putOf } = await setUp();
  await fill(1000, "putObject", (index) => putOf(`key${index}`, index));
  const overwriteOf = (index: number) => ({
    key: `key${index}`,
    ...DESCRIBED,
    ...blobContent(idOf(5000 + index), 1, placeIn(FIRST_STORE_ID)),
  });
  await fill(1000, "reserveObject", overwriteOf);

  await expect(submit("setVersioning", { versioning: "Enabled" })).rejects.toThrow("1000 or more overwrites");
  await submit("releaseReservation", overwriteOf(0));
  await submit("setVersioning", { versioning: "Enabled" });

  expect(await scalar(db, "select credit_bytes from buckets")).toBe(0);
  await expectCountersToMatchRows(db);
});

test("a key takes only so many writes at once", async () => {
  const { db, fill } = await setUp();
  const writeOf = (index: number) => ({ key: "key", ...blobContent(idOf(index), 0, placeIn(FIRST_STORE_ID)) });
  const terms = { tenantId, bucketId, uploadId: null, partNumber: null, isSlot: false, expiresAtMs: 0 };
  const amounts = { grantedBytes: 0, creditBytes: 0, objects: 0, overheadBytes: 0 };
  const others = Array.from({ length: 2498 }, (_, index) => ({ ...writeOf(10 + index), ...terms, ...amounts }));
  await fill(1, "reserveObject", (index) => ({ ...writeOf(index), ...DESCRIBED }));
  await db.transaction((transaction) => transaction.upsert(reservationsTable, others));

  expect(await fill(2, "reserveObject", (index) => ({ ...writeOf(1 + index), ...DESCRIBED }))).toEqual([
    "ok",
    "SlowDown",
  ]);
});

test("a command fails if it loads more rows than it may", async () => {
  const { fill, putOf } = await setUp();
  await fill(10_001, "putObject", (index) => putOf(`key${index}`, index));
  expect(await fill(1, "deleteRows", () => ({ table: "events", sql: "", params: [] }))).toEqual(["InternalError"]);
});
