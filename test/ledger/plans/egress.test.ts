import { describe, expect, inject, test } from "vitest";
import { type Dialect, describeEachDatabase } from "../../support/deployment.ts";
import { KiB, MiB, s3Client, startGateway, type TestTenant } from "../../support/gateway.ts";
import { PATIENTLY, START_MS } from "../../support/replicas.ts";
import { usageOf } from "../../support/usage.ts";
import { wireClient } from "../../support/wire.ts";
import { APRIL_MS, Bucket, outcomeOf, race, request, startOnPlan } from "./set-up.ts";

const Key = "object";

const download = async (s3: TestTenant["s3"], Range?: string) =>
  (await s3.getObject({ Bucket, Key, Range })).Body!.transformToByteArray();

async function setUp(dialect: Dialect, sizeBytes: number, monthlyEgressBytes: number) {
  const gateway = await startOnPlan(dialect, { monthlyEgressBytes });
  await gateway.s3.putObject({ Bucket, Key, Body: Buffer.alloc(sizeBytes) });
  return {
    ...gateway,
    chargedBytes: async () => (await gateway.admin.tenants.budget("acme")).egressUsedBytes,
    async billedBytes() {
      await gateway.server.objects.reads.flush();
      await gateway.server.db.committer.idle();
      return (await usageOf(gateway))[0]!.bytesOut;
    },
  };
}

describeEachDatabase("the egress allowance", (dialect) => {
  test.for([KiB, 100 * KiB])("64 parallel reads of %i bytes land exactly on it", async (sizeBytes) => {
    const { s3, chargedBytes, billedBytes } = await setUp(dialect, sizeBytes, 10 * sizeBytes);

    expect(await race(64, () => download(s3))).toEqual({ ok: 10, QuotaExceeded: 54 });

    expect(await chargedBytes()).toBe(10 * sizeBytes);
    await expect.poll(billedBytes, PATIENTLY).toBe(10 * sizeBytes);
  });

  test("a range costs its length, and what sends no object bytes works after exhaustion", async () => {
    const { s3 } = await setUp(dialect, 600, 1000);
    await download(s3);

    await expect(download(s3)).rejects.toThrow(
      /"acme": the monthly budget of downloads is 1.?000 .*; 600 .* spent; this request needs 600 .* It resets at 2030-04-01/,
    );
    expect(await download(s3, "bytes=0-399")).toHaveLength(400);
    expect(await outcomeOf(download(s3, "bytes=0-0"))).toBe("QuotaExceeded");

    const { ETag } = await s3.headObject({ Bucket, Key });
    await expect(s3.getObject({ Bucket, Key, IfNoneMatch: ETag })).rejects.toMatchObject({
      $metadata: { httpStatusCode: 304 },
    });
    await s3.copyObject({ Bucket, Key: "copy", CopySource: `${Bucket}/${Key}` });
    await s3.deleteObject({ Bucket, Key });
    expect(await s3.listObjectsV2({ Bucket })).toMatchObject({ KeyCount: 1 });
  });

  test("a dropped download costs what was sent, and its rest goes back though the tenant keeps reading", async () => {
    const { s3, s3Url, credentials, chargedBytes, billedBytes } = await setUp(dialect, 32 * MiB, 32 * MiB + KiB);
    const wire = await wireClient(s3Url, credentials).begin(`GET /${Bucket}/${Key}`);
    await wire.replyBegun();
    expect(await chargedBytes()).toBeGreaterThanOrEqual(32 * MiB);

    wire.socket.destroy();

    await expect.poll(() => download(s3, "bytes=0-0").then(chargedBytes), PATIENTLY).toBeLessThan(24 * MiB);
    const leftBytes = 32 * MiB + KiB - (await billedBytes());
    expect(await download(s3, `bytes=-${leftBytes - 2 * KiB}`)).toHaveLength(leftBytes - 2 * KiB);
    expect(await download(s3, `bytes=-${2 * KiB}`)).toHaveLength(2 * KiB);
    expect(await outcomeOf(download(s3, "bytes=0-0"))).toBe("QuotaExceeded");
  });

  test("download URLs count, and a direct one is refused", async () => {
    const { admin } = await setUp(dialect, 500, 1000);
    const { url } = await admin.objects.download(Bucket, { key: Key });

    expect(await race(3, () => request(url))).toEqual({ ok: 2, QuotaExceeded: 1 });
    expect(await outcomeOf(admin.objects.download(Bucket, { key: Key, direct: true }))).toBe("AccessDenied");
  });

  test("many reads share one prepayment, whose rest a shutdown returns", async () => {
    const { s3, chargedBytes, stop, given, clock } = await setUp(dialect, 100, 1_000_000);

    expect(await race(100, () => download(s3))).toEqual({ ok: 100 });

    // The first read and one block. A second prepayment would have added a block more.
    expect(await chargedBytes()).toBeLessThanOrEqual(100 + 10_000);
    await download(s3, "bytes=0-0");
    await stop();
    const { admin } = await startGateway(given, clock);
    expect(await admin.tenants.budget("acme")).toMatchObject({ egressUsedBytes: 10_001, egressLimitBytes: 1_000_000 });
  });

  test("an edit takes effect, whatever is in hand", async () => {
    const { s3, admin } = await setUp(dialect, 100, 1_000_000);
    await download(s3);

    await admin.plans.put("test", { monthlyEgressBytes: 200 });
    expect(await race(5, () => download(s3))).toEqual({ ok: 1, QuotaExceeded: 4 });

    await admin.plans.put("test", { monthlyEgressBytes: 400 });
    expect(await race(5, () => download(s3))).toEqual({ ok: 2, QuotaExceeded: 3 });
  });

  test("a read fits though the clock has stepped back from a month in which nothing was spent", async () => {
    const { s3, admin, clock } = await setUp(dialect, 100, 300);
    clock.pin(APRIL_MS);
    // After an edit, the next request reads the plan and the month afresh.
    await admin.plans.put("test", { monthlyEgressBytes: 300 });
    await s3.headObject({ Bucket, Key });
    clock.pin(APRIL_MS - 1);

    expect(await download(s3)).toHaveLength(100);
  });

  test("it is whole again in a new month, even if the clock then steps back", async () => {
    const { s3, admin, clock } = await setUp(dialect, 100, 300);
    expect(await race(4, () => download(s3))).toEqual({ ok: 3, QuotaExceeded: 1 });

    clock.pin(APRIL_MS);
    await expect.poll(() => outcomeOf(download(s3)), PATIENTLY).toBe("ok");
    clock.pin(START_MS);

    expect(await race(4, () => download(s3))).toEqual({ ok: 2, QuotaExceeded: 2 });
    expect(await admin.tenants.budget("acme")).toMatchObject({ month: "2030-04", egressUsedBytes: 300 });
  });
});

describe.skipIf(!inject("postgresUrl"))("the egress allowance across replicas", () => {
  test("is never passed, and what an idle replica holds comes back for the others", async () => {
    const { s3, given, clock, credentials } = await setUp("postgres", 100, 20_000);
    const others = await Promise.all([startGateway(given, clock), startGateway(given, clock)]);
    const [idle, busy] = others.map(({ s3Url }) => s3Client(s3Url, credentials));
    await download(idle!);

    let { ok: sent = 0 } = await race(220, (index) => download(index % 2 ? s3 : busy!));

    expect(sent).toBeLessThanOrEqual(199);
    const readOn = async () => (sent += (await race(1, () => download(s3))).ok ?? 0);
    await expect.poll(readOn, PATIENTLY).toBe(199);
    expect(await race(3, (index) => download([s3, idle!, busy!][index]!))).toEqual({ QuotaExceeded: 3 });
  });
});
