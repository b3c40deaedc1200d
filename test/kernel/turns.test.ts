import pg from "pg";
import { expect, inject, onTestFinished, test } from "vitest";
import { refusalError } from "../../src/accounts/refusal-error.ts";
import { commitBatch, type Entry } from "../../src/kernel/batch.ts";
import { CommitQueue, type Manner } from "../../src/kernel/committer.ts";
import { LockPolicy } from "../../src/kernel/held-locks.ts";
import { partsTable } from "../../src/ledger/tables.ts";
import { expectCountersToMatchRows } from "../support/books.ts";
import { type Dialect, describeEachDatabase } from "../support/deployment.ts";
import { openLedger } from "../support/ledger.ts";

// Both draw first on the same partition of the service allowance.
const [BUSY, QUIET] = ["b000000000000000", "a000000000000000"];
const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at));

async function setUp(dialect: Dialect, serviceAllowance?: number) {
  const ledger = await openLedger(dialect);
  const rules = { ...ledger.rules, policy: { ...ledger.rules.policy, serviceAllowance }, deferring: new LockPolicy() };
  /** The entries that each batch decided, and what it cost. */
  const batches: { decided: Entry[]; costUs: number }[] = [];
  const commit = async (entries: Entry[]) => {
    const report = await commitBatch(ledger.db, rules, entries);
    const decided = entries.filter((_, index) => !("failure" in report.outcomes[index]!));
    batches.push({ decided, costUs: report.costsUs.reduce((sum, costUs) => sum + costUs) });
    return report;
  };
  const committer = new CommitQueue(commit, 1024, refusalError);
  const submit = (scopeId: string, name: string, input: object, manner?: Manner) =>
    committer.submit(name as "deleteRows", scopeId, { bucketId: scopeId, ...input } as never, manner);
  let puts = 0;
  const put = (scopeId: string, key: string) =>
    submit(scopeId, "putObject", {
      ...{ key, contentId: String(puts++).padStart(16, "0"), bytes: new Uint8Array(4096), cause: "put" },
      ...{ etag: "", checksum: null, storageClass: "STANDARD", headers: {} },
    });
  for (const name of [BUSY, QUIET]) {
    await committer.submit("createTenant", name, { name });
    await committer.submit("createBucket", name, { bucketId: name, name }, { actor: "operator" });
  }
  batches.length = 0;
  const turnOf = (scopeId: string) =>
    batches.findIndex(({ decided }) => decided.some((one) => one.scopeId === scopeId));
  return { ...ledger, committer, batches, submit, put, turnOf };
}

test("a quiet tenant passes another's backlog, which keeps its order and fills large batches", async () => {
  const { batches, put, turnOf } = await setUp("sqlite");
  const keys = times(1000, String);
  const flood = keys.map((key) => put(BUSY, key));
  await flood[0];
  await Promise.all([put(QUIET, "key"), ...flood]);

  expect(turnOf(QUIET)).toBe(1);
  const ofBusy = batches.flatMap(({ decided }) => decided.filter(({ scopeId }) => scopeId === BUSY));
  expect(ofBusy.map(({ input }) => (input as { key: string }).key)).toEqual(keys);
  expect(Math.min(...batches.slice(0, -1).map(({ decided }) => decided.length))).toBeGreaterThan(128);
  expect(Math.max(...batches.map(({ costUs }) => costUs))).toBeLessThan(12_000);
});

test("background work for many tenants takes one turn, and only the tenant that fills its queue is slowed down", async () => {
  const { submit, put, turnOf, batches } = await setUp("sqlite");
  const nothing = { table: "tasks", sql: "where 1 = 0", params: [] };
  await Promise.all([
    ...times(500, (at) => submit(`t${at}`, "deleteRows", nothing, { yields: true })),
    put(QUIET, "k"),
  ]);
  expect(turnOf(QUIET)).toBe(0);
  expect(batches[0]!.decided.length).toBeLessThan(64);

  const flood = times(50_001, () => submit(BUSY, "deleteObject", { key: "absent" }).catch(({ code }) => code));
  await put(QUIET, "key");
  expect((await Promise.all(flood)).filter(Boolean)).toEqual(["SlowDown"]);
});

test("long documents are not batched together, so a quiet tenant waits for one at most", async () => {
  const { submit, put, turnOf, batches } = await setUp("sqlite");
  const document = times(1000, (at) => ({ id: String(at), prefix: "p".repeat(at === 500 ? 0 : 1000), uploadDays: 1 }));
  const flood = times(4, (at) => submit(BUSY, "putLifecycle", { kind: "lifecycle", document, revision: `r${at}` }));
  await Promise.all([...flood, put(QUIET, "key")]);

  expect(batches.map(({ decided }) => decided.length)).toEqual([1, 1, 1, 1, 1]);
  expect(turnOf(QUIET)).toBeLessThanOrEqual(1);
});

describeEachDatabase("commands that cost far more than their input shows", (dialect) => {
  test("stop loading, and then each has a batch to itself", async () => {
    const { db, submit, put, turnOf, batches } = await setUp(dialect);
    const part = { tenantId: BUSY, blobId: "", sizeBytes: 1, modifiedAtMs: 0, etag: "", checksum: null };
    const parts = times(6 * 2500, (at) => ({ ...part, contentId: `upload${at % 6}`, partNumber: at }));
    await db.transaction((transaction) => transaction.upsert(partsTable, parts));

    await Promise.all([
      ...times(6, (at) => submit(BUSY, "forgetUpload", { key: "key", uploadId: `upload${at}` })),
      put(QUIET, "key"),
    ]);

    expect(batches.map(({ decided }) => decided.length)).toEqual([0, 1, 1, 1, 1, 1, 1, 1]);
    expect(batches[0]!.costUs).toBeLessThan(30_000);
    expect(turnOf(QUIET)).toBeLessThanOrEqual(2);
  });
});

test.skipIf(!inject("postgresUrl"))(
  "what a frozen replica has locked holds up only the tenant that needs it",
  async () => {
    const { db, databaseUrl, committer, submit, put } = await setUp("postgres", 16_000);
    const frozen = new pg.Client(databaseUrl);
    await frozen.connect();
    onTestFinished(() => frozen.end());
    const done: string[] = [];
    const noting = (name: string, work: Promise<unknown>) => work.then(() => done.push(name));

    // The quiet tenant has yet to prepay any work, and must do so from another partition.
    await frozen.query(`begin; select from tenants where tenant_id = '${BUSY}' for update;
    select from allowance where number = 0 for update`);
    const waiting = [noting("first", put(BUSY, "key"))];
    await noting("quiet", put(QUIET, "key"));
    waiting.push(noting("second", put(BUSY, "key")));
    await noting("quiet", put(QUIET, "key"));
    await frozen.query("rollback");
    await committer.idle();
    await Promise.all(waiting);
    expect(done.splice(0)).toEqual(["quiet", "quiet", "first", "second"]);

    // A name in a unique index, and a lease, are locks too.
    const lease = { job: "garbage", holder: "me", expiresAtMs: 2 ** 50 } as const;
    await committer.submit("takeLease", "service", { ...lease, nowMs: 0 });
    await frozen.query(`begin; select from leases for update;
    create temp table copied as select * from buckets limit 1;
    update copied set tenant_id = 'other', name = 'taken'; insert into buckets select * from copied`);
    const blocked = [
      noting("bucket", submit(BUSY, "createBucket", { bucketId: "new", name: "taken" })),
      noting("behind it", put(BUSY, "key")),
      noting("job", submit("third", "scheduleTask", { job: "garbage", inMs: 0 }, { fence: lease, yields: true })),
    ];
    await Promise.all(times(3, () => noting("quiet", put(QUIET, "key"))));
    await frozen.query("rollback");
    await Promise.all(blocked);
    expect(done.filter((name) => name !== "job")).toEqual(["quiet", "quiet", "quiet", "bucket", "behind it"]);
    await expectCountersToMatchRows(db);
  },
);
