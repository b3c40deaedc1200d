import { expect, test } from "vitest";
import { HOUR_MS } from "../../../src/base/time.ts";
import { largestDrifts } from "../../../src/features/reconcile/queries.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect, GiB, MiB } from "../../support/gateway.ts";
import { weightless } from "../../support/shop.ts";
import { openSpoilable } from "./support.ts";

describeEachDatabase("a recount on demand", (dialect) => {
  test("corrects every figure of every account once, though two race with writes", async () => {
    const shop = await openSpoilable(dialect);
    const { put, admin, sql, reader } = shop;
    const { recount } = admin.reconciliations;
    await admin.folders.replace("one", "named/", { maxBytes: GiB });
    await admin.folders.replace("one", "users/*/", { maxBytes: GiB });
    await shop.versioning("Enabled");
    for (const key of ["named/a", "named/a", "users/ann/a", "users/bob/a", "other"]) await put(key, 100);
    await shop.remove("other");
    await (await shop.beginUpload("named/open", { StorageClass: "GLACIER" })).part(1, 7);
    await admin.slots.create("one", { key: "users/ann/slot", declaredBytes: 9 });
    expect(await recount()).toEqual({ tenants: 1, buckets: 2, driftCount: 0, drifts: [] });

    await sql("update tenants set used_bytes = 0, buckets = 3 where name = 'acme'");
    await sql("update buckets set used_bytes = 501, delete_markers = 0, open_slots = 2 where name = 'one'");
    await sql("update uploads set part_bytes = 8");
    await sql("update folders set noncurrent_bytes = 1 where name = 'named/'");
    await sql("delete from folders where name = 'users/bob/'");
    await sql("update meters set level_objects = 6 where storage_class = 'STANDARD'");
    await sql("delete from meters where storage_class = 'GLACIER'");
    const { drifts } = await recount({ dryRun: true });
    const shown = drifts.map(({ bucket, prefix, storageClass, uploadId, counter, recorded, counted }) =>
      [prefix ?? storageClass ?? (uploadId && "upload") ?? bucket ?? "tenant", counter, recorded, counted].join(" "),
    );
    expect(shown.sort()).toEqual([
      "GLACIER levelBytes 0 7",
      "STANDARD levelObjects 6 5",
      "named/ noncurrentBytes 1 100",
      "one deleteMarkers 0 1",
      "one openSlots 2 1",
      "one usedBytes 501 500",
      "tenant buckets 3 2",
      "tenant usedBytes 0 500",
      "upload partBytes 8 7",
      "users/bob/ usedBytes 0 100",
      "users/bob/ usedObjects 0 1",
    ]);
    expect(await largestDrifts(reader, 10)).toEqual([]);

    let isOver = false;
    const writing = (async () => {
      while (!isOver) await put("users/ann/more", 1);
    })();
    const racers = await Promise.all([recount(), recount()]);
    isOver = true;
    await writing;
    expect(racers.flatMap((racer) => racer.drifts).filter((drift) => drift.corrected)).toHaveLength(11);
    await expectCountersToMatchRows(reader);
    expect(await admin.folders.stats("one", "users/bob/")).toMatchObject({ usedBytes: 100, usedObjects: 1 });
    expect(await shop.audited("CorrectDrift")).toHaveLength(2);
    expect(await shop.alerts()).toMatchObject([
      { check: "counters", bucket: null, driftBytes: -500 },
      { check: "counters", bucket: "one", driftBytes: 1 },
    ]);
    expect(await recount()).toMatchObject({ drifts: [] });
    expect(await largestDrifts(reader, 10)).toEqual([{ bucket: "one", driftBytes: 0 }]);
  });
});

test("a tenant whose counters are too low can still write and delete, and is then repaired", async () => {
  const { put, remove, sql, admin, reader } = await openSpoilable("sqlite");
  for (const key of ["a", "b"]) await put(key, 100);
  for (const table of ["tenants", "buckets"]) await sql(`update ${table} set used_bytes = 0, used_objects = 0`);
  await sql("update meters set level_bytes = 0, level_objects = 0");

  await remove("a");
  await put("b", 30);
  expect(await admin.stats.tenant("acme")).toMatchObject({ usedBytes: -170, usedObjects: -1 });

  await admin.reconciliations.recount();
  expect(await admin.stats.tenant("acme")).toMatchObject({ usedBytes: 30, usedObjects: 1 });
  await remove("b");
  await expectCountersToMatchRows(reader);
});

test("a correction that was measured before another landed is dropped", async () => {
  const { server, id, admin } = await openSpoilable("sqlite");
  const differences = [{ counter: "usedBytes", recorded: 0, counted: 5 }];
  const correction = { bucketId: "", bucketName: "", corrections: 0, driftBytes: -5, driftObjects: 0, differences };
  const correct = () => server.db.committer.submit("correctAccount", id, correction);
  expect([await correct(), await correct()]).toEqual([true, false]);
  expect(await admin.stats.tenant("acme")).toMatchObject({ usedBytes: 5 });
});

test("the worker leaves drift of up to 1 MiB or 0.5%, and none in a count", async () => {
  const shop = await openSpoilable("sqlite", { workers: "gateway,quota-reconcile" });
  const { sql, pass, reader, admin, plimsoll } = shop;
  await (await weightless(shop.server.db)).put("k", 2000 * MiB);
  const set = (bucket: string, change: string) => sql(`update buckets set ${change} where name = ?`, bucket);
  const usedBytes = async () => (await collect(admin.stats.buckets("acme"))).map((stats) => stats.usedBytes);
  const gauge = async () =>
    Object.fromEntries((await largestDrifts(reader, 10)).map((row) => [row.bucket, row.driftBytes]));

  await Promise.all([set("one", `used_bytes = ${2010 * MiB}`), set("two", `used_bytes = ${MiB}`)]);
  await pass(6 * HOUR_MS - 1);
  expect(await gauge()).toEqual({});
  await pass(1);
  expect([await gauge(), await usedBytes()]).toEqual([{ one: 10 * MiB, two: MiB }, [2010 * MiB, MiB]]);
  expect(await shop.alerts()).toEqual([]);

  for (const [bucket, change] of [
    ["one", `used_bytes = ${1990 * MiB - 1}`],
    ["two", `used_bytes = ${MiB + 1}`],
    ["two", "used_bytes = 1, used_objects = 1"],
  ]) {
    await set(bucket, change);
    await pass(6 * HOUR_MS);
    expect(await usedBytes(), change).toEqual([2000 * MiB, 0]);
  }
  expect(await gauge()).toEqual({ one: 0, two: 1 });
  expect((await shop.audited("CorrectDrift"))[0]).toMatchObject({
    actor: "quota-reconcile",
    resource: "bucket/two",
    before: { usedBytes: 1, usedObjects: 1 },
    after: { usedBytes: 0, usedObjects: 0 },
  });

  await set("two", "used_bytes = 1");
  expect((await plimsoll("quota reconcile --format csv")).stdout).toContain("acme,two,,,usedBytes,1,0,true");
  expect(await usedBytes()).toEqual([2000 * MiB, 0]);
});
