import { randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bucketNamed } from "../../../src/accounts/queries.ts";
import { randomId } from "../../../src/base/ids.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { eventsAfter } from "../../../src/features/feeds/queries.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect, GiB, KiB, MiB } from "../../support/gateway.ts";
import { RUNS_EVERYTHING } from "../../support/programs.ts";
import { openShop, outcomeOf, type Shop } from "../../support/shop.ts";

const Bucket = "one";
const text = (length: number) => randomBytes(length).toString("base64url").slice(0, length);

describeEachDatabase("overhead", (dialect) => {
  test("has a default limit wherever bytes have one", async () => {
    const { admin, limit } = await openShop(dialect);
    expect(await admin.bucketQuota.effective(Bucket)).toMatchObject({ maxOverheadBytes: null });

    await limit({ maxBytes: 4 * GiB });
    await admin.tenantQuota.update("acme", { totalMaxBytes: 0 });

    expect(await admin.bucketQuota.get(Bucket)).toMatchObject({ maxOverheadBytes: null });
    expect(await admin.bucketQuota.effective(Bucket)).toMatchObject({ maxOverheadBytes: GiB + 64 * MiB, fromPlan: [] });
    expect(await admin.tenantQuota.effective("acme")).toMatchObject({ maxOverheadBytes: 64 * MiB });
    await expect(admin.folders.update(Bucket, "a/", { maxOverheadBytes: 1 })).rejects.toThrow("Set it on the bucket");
  });

  test("at its limit refuses all that adds a row, and nothing that removes or replaces one", async () => {
    const { s3, admin, server, put, remove, limit, stats, versioning, beginUpload } = await openShop(dialect);
    for (const key of ["replaced", "hidden", "deleted"]) await put(key, 1);
    const upload = await beginUpload("open");
    await upload.part(1, 1);
    await limit({ maxOverheadBytes: (await stats()).overheadBytes });

    const adding = {
      object: () => put("new", 0),
      "large object": () => put("new", 100 * KiB),
      headers: () => put("replaced", 1, { ContentDisposition: "x" }),
      copy: () => s3.copyObject({ Bucket, Key: "new", CopySource: "one/hidden" }),
      tags: () => s3.putObjectTagging({ Bucket, Key: "hidden", Tagging: { TagSet: [{ Key: "a", Value: "b" }] } }),
      upload: () => beginUpload("new"),
      part: () => upload.part(2, 1),
      slot: () => admin.slots.create(Bucket, { key: "new", declaredBytes: 0 }),
    };
    for (const [what, add] of Object.entries(adding))
      await expect(add(), what).rejects.toThrow("the limit on overhead is");
    await put("replaced", 100 * KiB);
    await upload.part(1, 2);
    await upload.complete(1);
    await versioning("Enabled");
    await expect(remove("never written")).rejects.toThrow("the limit on overhead is");
    await remove("hidden");
    await remove("deleted", "null");

    await server.scheduler.runDue();
    await expectCountersToMatchRows(server.db.reader);
    expect(await collect(admin.alerts.list({ types: ["limit.refusal"] }))).toMatchObject([
      { data: { limit: "maxOverheadBytes", bucket: Bucket } },
    ]);
  });

  test("is held by uploads in flight, so that racing ones do not pass the limit", async () => {
    const { put, limit, stats } = await openShop(dialect);
    await put("k00", 100 * KiB);
    await limit({ maxOverheadBytes: 10 * (await stats()).overheadBytes });

    await Promise.allSettled(Array.from({ length: 40 }, (_, index) => put(`k${10 + index}`, 100 * KiB)));

    expect(await stats()).toMatchObject({ usedObjects: 10 });
  });

  test("of buckets, their documents and their usage rows is the tenant's, and all of it is given back", async () => {
    const { s3, admin, server, put, remove } = await openShop(dialect);
    const overheadBytes = async () => (await admin.stats.tenant("acme")).overheadBytes;
    const tagBucket = (Bucket: string) =>
      s3.putBucketTagging({ Bucket, Tagging: { TagSet: [{ Key: "a", Value: "b" }] } });
    await tagBucket(Bucket);
    await put("a", 1);
    await admin.tenantQuota.update("acme", { maxOverheadBytes: (await overheadBytes()) + 520 });

    expect(await outcomeOf(s3.createBucket({ Bucket: "three" }))).toBe("QuotaExceeded");
    expect(await outcomeOf(tagBucket("two"))).toBe("QuotaExceeded");
    await admin.tenantQuota.update("acme", { maxOverheadBytes: (await overheadBytes()) + 100 * KiB });
    expect(await outcomeOf(put("b", 1, { StorageClass: "GLACIER" }))).toBe("QuotaExceeded");
    await server.scheduler.runDue();
    await expectCountersToMatchRows(server.db.reader);
    expect(await admin.reconciliations.recount()).toMatchObject({ driftCount: 0 });

    await remove("a");
    for (const Bucket of ["one", "two"]) await s3.deleteBucket({ Bucket });
    expect(await overheadBytes()).toBe(0);
  });

  test("a suspended tenant can hide an object, and cannot add markers that hide nothing", async () => {
    const { admin, put, remove, versioning } = await openShop(dialect);
    await versioning("Enabled");
    await put("a", 1);
    await admin.tenants.update("acme", { suspended: true });

    expect([await outcomeOf(remove("a")), await outcomeOf(remove("a"))]).toEqual(["ok", "TenantSuspended"]);
  });

  test("an object's stored headers have at most 8 KiB", async () => {
    const { put } = await openShop(dialect);
    const described = (bytes: number) =>
      outcomeOf(
        put("a", 1, {
          ContentType: "a/b",
          ContentDisposition: text(bytes - "content-typea/bcontent-disposition".length),
        }),
      );

    expect([await described(8192), await described(8193)]).toEqual(["ok", "RequestHeaderSectionTooLarge"]);
  });

  test("a long key is stored once for its events, and for as long as any of them", async () => {
    const { id, put, pass, server } = await openShop(dialect);
    const key = text(1000);
    const count = async (table: string) => (await server.db.reader.query(`select count(*) from ${table}`))[0][0];
    await put(key, 1);
    await pass(30 * DAY_MS);
    await put(key, 2);

    await pass(10 * DAY_MS);
    expect((await eventsAfter(server.db.reader, id, 0, 10)).map((event) => event.key)).toEqual([key, key]);
    expect(await count("event_keys")).toBe(1);
    await pass(30 * DAY_MS);
    expect([await count("events"), await count("event_keys")]).toEqual([0, 0]);
  });
});

/** Ledger commands, since requests would take minutes to fill 64 MiB. */
async function fillerOf({ server }: Shop) {
  const { tenantId, bucketId } = await bucketNamed(server.db.reader, Bucket);
  const submit = (name, input) => server.db.committer.submit(name, tenantId, { bucketId, ...input });
  const described = (headerBytes: number) => ({
    storageClass: "STANDARD",
    headers: headerBytes ? { "content-disposition": text(headerBytes) } : {},
  });
  const digests = { cause: "put", etag: "d41d8cd98f00b204e9800998ecf8427e", checksum: null };
  return {
    put: (key: string, headerBytes = 0, bytes?: Uint8Array) =>
      submit("putObject", { key, contentId: randomId(), bytes, ...digests, ...described(headerBytes) }),
    beginUpload: (key: string, headerBytes: number) =>
      submit("createUpload", { key, uploadId: randomId(), ...described(headerBytes) }),
    remove: (key: string) => submit("deleteObject", { key, markerId: randomId() }),
  };
}

async function bytesAfterStop({ stop, given }: Shop): Promise<number> {
  await stop();
  const names = readdirSync(given.dataDir!).filter((name) => !name.endsWith(".reserve"));
  return names.reduce((sum, name) => sum + statSync(join(given.dataDir!, name)).size, 0);
}

test.runIf(RUNS_EVERYTHING).for([
  ["objects with long headers", 20, (fill, key) => fill.put(key, 6000)],
  ["open uploads with long headers", 20, (fill, key) => fill.beginUpload(key, 6000)],
  ["markers on long keys", 1024, (fill, key) => fill.remove(key)],
  ["objects with long keys", 900, (fill, key) => fill.put(key)],
] as const)("a tenant of 1 MiB cannot grow the data folder past 100 MiB with %s", async ([, keyBytes, add]) => {
  const shop = await openShop("sqlite");
  await shop.admin.tenantQuota.update("acme", { totalMaxBytes: MiB });
  await shop.versioning("Enabled");
  const fill = await fillerOf(shop);

  const keys = Array.from({ length: 30_000 }, () => text(keyBytes));
  const outcomes = await Promise.all(keys.map((key) => outcomeOf(add(fill, key))));
  await Promise.allSettled(keys.filter((_, index) => outcomes[index] === "ok").map(fill.remove));

  expect(new Set(outcomes)).toEqual(new Set(["ok", "QuotaExceeded"]));
  expect(await bytesAfterStop(shop)).toBeLessThan(100 * MiB);
});

test("overwrites of one long key leave little behind", async () => {
  const shop = await openShop("sqlite");
  const [fill, key] = [await fillerOf(shop), text(1000)];

  await Promise.all(Array.from({ length: 9700 }, () => fill.put(key, 0, Buffer.from("x"))));

  expect(await bytesAfterStop(shop)).toBeLessThan(4 * MiB);
});
