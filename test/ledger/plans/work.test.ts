import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../src/base/time.ts";
import { scalar } from "../../../src/kernel/db/database.ts";
import { Table } from "../../../src/kernel/db/table.ts";
import { leasesTable } from "../../../src/kernel/jobs/rows.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect, s3Client, startGateway } from "../../support/gateway.ts";
import { PATIENTLY, START_MS } from "../../support/replicas.ts";
import { ALL_TABLES } from "../../support/tables.ts";
import { wireClient } from "../../support/wire.ts";
import {
  createBucket,
  EXEMPT,
  FILE,
  Key,
  type Operations,
  openStage,
  READS,
  S3_BUCKET_WORK,
  S3_UPLOADS,
  SLOT_ISSUES,
  type Stage,
  WORK,
} from "./operations.ts";
import { APRIL_MS, Bucket, holderOf, outcomeOf, putMany, race, startOnPlan, subscribe } from "./set-up.ts";

async function expectEach(stage: Stage, operations: Operations, outcome: string, units: number): Promise<void> {
  for (const [name, operation] of Object.entries(operations)) {
    const before = await stage.usedUnits();
    const seen = { outcome: await outcomeOf(operation(stage)), units: (await stage.usedUnits()) - before };
    expect.soft(seen, name).toEqual({ outcome, units });
  }
}

/** The rows of every table. */
async function countRows({ server }: Pick<Stage, "server">): Promise<Record<string, number>> {
  await server.objects.reads.flush();
  await server.scheduler.runDue();
  await server.db.committer.idle();
  const counts: Record<string, number> = {};
  for (const each of ALL_TABLES) {
    if (each instanceof Table && each !== leasesTable)
      counts[each.table] = Number(await scalar(server.db.reader, `select count(*) from ${each.table}`));
  }
  return counts;
}

describeEachDatabase("work units", (dialect) => {
  test("each admitted change costs one, and all else nothing", async () => {
    const stage = await openStage(dialect);
    await expectEach(stage, WORK, "ok", 1);
    await expectEach(stage, { "a repeated completion": WORK.CompleteMultipartUpload!, ...EXEMPT }, "ok", 0);
  });

  test.for([
    ["an exhausted", "QuotaExceeded", (stage: Stage) => subscribe(stage, { monthlyWorkUnits: 1 })],
    ["a suspended", "TenantSuspended", ({ admin }: Stage) => admin.tenants.update("acme", { suspended: true })],
  ] as const)("%s tenant's changes have no effect, and what is exempt still works", async ([, code, halt]) => {
    const stage = await openStage(dialect);
    await halt(stage);
    const before = await countRows(stage);

    await expectEach(stage, WORK, code, 0);

    const firstRefusals = code === "QuotaExceeded" ? 1 : 0;
    expect(await countRows(stage)).toEqual({ ...before, alerts: before.alerts + firstRefusals });
    await expectEach(stage, EXEMPT, "ok", 0);
  });

  test("what fails authentication, is another tenant's or does not fit costs nobody anything", async () => {
    const stage = await openStage(dialect);
    const { admin, s3Url, credentials, grant } = stage;
    const forger = s3Client(s3Url, { ...credentials, secretAccessKey: "wrong" });
    await expectEach({ ...stage, s3: forger }, { ...S3_BUCKET_WORK, createBucket }, "SignatureDoesNotMatch", 0);
    const holder = holderOf(stage, `${grant.token}0`);
    await expectEach({ ...stage, holder }, { forged: SLOT_ISSUES["a grant's slot"]! }, "Unauthorized", 0);

    await expectEach({ ...stage, s3: (await stage.tenant("other")).s3 }, S3_BUCKET_WORK, "AccessDenied", 0);
    expect(await admin.tenants.budget("other")).toMatchObject({ used: 0 });

    await admin.tenantQuota.update("acme", { totalMaxBytes: 0, totalMaxObjects: 0, maxBuckets: 0 });
    await expectEach(stage, { ...S3_UPLOADS, ...SLOT_ISSUES, createBucket }, "QuotaExceeded", 0);
  });

  test("nor does what is malformed, or a replay", async () => {
    const stage = await openStage(dialect);
    const { s3, admin, holder, uploads } = stage;
    const slotOnce = () => admin.slots.create(Bucket, { key: "once", ...FILE }, { idempotencyKey: "once" });
    await slotOnce();
    const wrongParts = { Parts: [{ PartNumber: 9, ETag: "0" }] };
    const attempts = {
      ok: () => Promise.all([slotOnce(), s3.createBucket({ Bucket })]),
      KeyTooLongError: () => s3.putObject({ Bucket, Key: "k".repeat(1025), Body: "x" }),
      InvalidDigest: () => s3.putObject({ Bucket, Key, Body: "x", ContentMD5: "no" }),
      InvalidBucketName: () => s3.createBucket({ Bucket: "a_b" }),
      PreconditionFailed: () => s3.putObject({ Bucket, Key, Body: "x", IfNoneMatch: "*" }),
      NoSuchKey: () => s3.copyObject({ Bucket, Key, CopySource: `${Bucket}/absent` }),
      InvalidPart: () => s3.completeMultipartUpload({ ...uploads.open, MultipartUpload: wrongParts }),
      AccessControlListNotSupported: () => s3.putObject({ Bucket, Key, Body: "x", ACL: "public-read-write" }),
      InvalidArgument: () => holder("POST", "/slots", { filename: "a", ...FILE, declaredBytes: -1 }),
    };
    for (const [code, attempt] of Object.entries(attempts)) await expectEach(stage, { [code]: attempt }, code, 0);
  });

  test("a unit is debited before the body is sent, and is not refunded", async () => {
    const { admin, s3Url, credentials } = await startOnPlan(dialect, { monthlyWorkUnits: 2 });
    const headers = { "content-length": "100000", expect: "100-continue" };
    const begin = () => wireClient(s3Url, credentials).begin(`PUT /${Bucket}/${Key}`, headers);
    const wire = await begin();
    expect(await wire.reply()).toMatchObject({ status: 100 });
    expect(await admin.tenants.budget("acme")).toMatchObject({ used: 1 });

    wire.socket.destroy();
    await admin.slots.cancel((await admin.slots.create(Bucket, { key: Key, ...FILE })).id);

    await expect.poll(() => admin.stats.bucket(Bucket), PATIENTLY).toMatchObject({ reservedBytes: 0 });
    expect(await (await begin()).reply()).toMatchObject({ status: 403, code: "QuotaExceeded" });
  });

  test("64 writers race for the last 10, which stay spent through a restart and until the month's end", async () => {
    const before = await startOnPlan(dialect, { monthlyWorkUnits: 15 });
    await putMany(before.s3, 5);
    expect(await putMany(before.s3, 64)).toEqual({ ok: 10, QuotaExceeded: 54 });

    await before.stop();
    const { admin, s3Url, clock } = await startGateway(before.given, before.clock.pin(APRIL_MS - 1));
    const s3 = s3Client(s3Url, before.credentials);
    const resetsAt = "2030-04-01T00:00:00.000Z";
    expect(await admin.tenants.budget("acme")).toMatchObject({
      plan: "test",
      month: "2030-03",
      limit: 15,
      used: 15,
      resetsAt,
    });
    await expect(s3.putObject({ Bucket, Key, Body: "x" })).rejects.toThrow(
      `Quota exceeded for tenant "acme": the monthly budget of writes is 15; 15 spent; this request needs 1 more. It resets at ${resetsAt}.`,
    );

    clock.pin(APRIL_MS);
    expect(await admin.tenants.budget("acme")).toMatchObject({ month: "2030-04", used: 0 });
    expect(await putMany(s3, 16)).toEqual({ ok: 15, QuotaExceeded: 1 });
    clock.pin(APRIL_MS - 1);
    expect(await putMany(s3, 1)).toEqual({ QuotaExceeded: 1 });
  });

  test("a thousand reads, of every kind, add no row to any table", async () => {
    const stage = await openStage(dialect);
    await subscribe(stage, { monthlyEgressBytes: 1_000_000 });
    const before = await countRows(stage);
    expect(before).toMatchObject({ objects: 1, meters: 1 });

    for (const read of Object.values(READS)) expect(await race(56, () => read(stage))).toEqual({ ok: 56 });

    expect(await countRows(stage)).toEqual(before);
  });

  test("reads of a bucket that has never held anything open one meter, and schedule its rollup", async () => {
    const gateway = await startOnPlan(dialect, {});
    const before = await countRows(gateway);

    await race(20, () => gateway.s3.listObjectsV2({ Bucket }));

    expect(await countRows(gateway)).toEqual({ ...before, meters: 1, tasks: before.tasks! + 1 });
  });

  test("a key's last-used time is written at most every 15 minutes", async () => {
    const { s3, admin, server, clock } = await startOnPlan(dialect, {});
    for (const [afterMs, writtenMs] of [
      [0, 0],
      [15 * MINUTE_MS - 1, 0],
      [15 * MINUTE_MS, 15 * MINUTE_MS],
      [29 * MINUTE_MS, 15 * MINUTE_MS],
    ] as const) {
      clock.pin(START_MS + afterMs);
      await s3.listBuckets();
      await server.db.committer.idle();
      expect(await collect(admin.keys.list("acme"))).toMatchObject([
        { lastUsedAt: new Date(START_MS + writtenMs).toISOString() },
      ]);
    }
  });
});
