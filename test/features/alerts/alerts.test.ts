import { expect, test } from "vitest";
import { parseSettings } from "../../../src/base/settings.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { PlimsollClient } from "../../../src/client/index.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect } from "../../support/gateway.ts";
import { outcomeOf } from "../../support/shop.ts";
import { openWatched } from "./support.ts";

describeEachDatabase("alerts", (dialect) => {
  test("a threshold is told once for each crossing, and not again at its edge", async () => {
    const { put, remove, limit, crossings, alerts, admin } = await openWatched(dialect);
    await admin.tenants.update("acme", { externalId: "cus_1" });
    await limit({ maxBytes: 1000 });

    await put("base", 799);
    expect(await crossings()).toEqual([]);
    for (let round = 0; round < 3; round++) {
      await put("edge", 1);
      await remove("edge");
      await put("base", 750);
      await put("base", 799);
    }
    expect(await alerts()).toEqual([
      {
        id: expect.stringMatching(/^[\w-]+$/),
        type: "limit.threshold",
        timestamp: "2027-01-02T08:00:00.000Z",
        tenant: "acme",
        externalId: "cus_1",
        message: 'Bucket "one" has reached 80% of its storage limit: 800 B of 1000 B.',
        data: {
          scope: "bucket",
          bucket: "one",
          prefix: null,
          limit: "maxBytes",
          limitValue: 1000,
          used: 800,
          percent: 80,
          enforced: true,
        },
      },
    ]);

    for (const sizeBytes of [749, 800, 950, 1000, 960, 1000, 1, 1000]) await put("base", sizeBytes);
    expect(await crossings()).toEqual([80, 80, 95, 100, 100].map((percent) => `bucket maxBytes ${percent}`));
  });

  test("pages of any size give the same list, across tenants and types", async () => {
    const { admin, put, limit, tenant, pass } = await openWatched(dialect);
    const other = await tenant("other", "theirs");
    await admin.tenantQuota.replace("other", { totalMaxObjects: 1 });
    for (const maxBytes of [1, 100, 101]) {
      await limit({ maxBytes });
      await outcomeOf(put("a", maxBytes));
      await outcomeOf(put("b", 1));
      await outcomeOf(other.s3.putObject({ Bucket: "theirs", Key: `${maxBytes}`, Body: "a" }));
      await pass(maxBytes % 2);
    }

    const all = await collect(admin.alerts.list());
    expect(all).toHaveLength(7);
    expect(await collect(admin.alerts.list({ pageSize: 1 }))).toEqual(all);
    expect(await collect(admin.alerts.list({ tenant: "acme", pageSize: 2 }))).toEqual(
      all.filter((alert) => alert.tenant === "acme"),
    );
    expect(await collect(admin.alerts.list({ types: ["limit.refusal"], pageSize: 3 }))).toEqual(
      all.filter((alert) => alert.type === "limit.refusal"),
    );
  });
});

test("racing writes cross once, and what is only reserved crosses nothing", async () => {
  const { admin, put, beginPut, crossings } = await openWatched("sqlite", undefined, { alertThresholds: "50" });
  await admin.tenantQuota.replace("acme", { totalMaxBytes: 1_000_000, totalMaxObjects: 40 });

  const finish = await beginPut("large", 900_000);
  await Promise.all(Array.from({ length: 30 }, (_, index) => put(`${index}`, 1)));
  expect(await crossings()).toEqual(["tenant totalMaxObjects 50"]);

  await finish();
  expect(await crossings()).toEqual(["tenant totalMaxObjects 50", "tenant totalMaxBytes 50"]);
});

test("one object at the edge of a small limit does not flap, and a lowered limit or an ended boost is a crossing", async () => {
  const { admin, put, remove, limit, crossings, pass } = await openWatched("sqlite");
  await limit({ maxObjects: 5 });
  for (const key of ["a", "b", "c", "d"]) await put(key, 25);
  await remove("d");
  await put("d", 25);
  await limit({ maxObjects: null, maxBytes: 100 });
  expect(await crossings()).toEqual(["bucket maxObjects 80", "bucket maxBytes 100"]);

  await admin.bucketQuota.boost("one", { bytes: 100, until: "2027-01-02T09:00:00Z" });
  await pass(DAY_MS);
  await put("d", 25);
  expect((await crossings()).slice(2)).toEqual(["bucket maxBytes 100"]);
});

test("each folder has its own thresholds and first refusal", async () => {
  const { admin, put, crossings, alerts } = await openWatched("sqlite");
  await admin.folders.replace("one", "users/*/", { maxBytes: 100 });

  for (const key of ["users/ann/a", "users/ann/a", "users/bob/a"]) await put(key, 96);
  // The folders of cat and dan are empty.
  for (const user of ["ann", "ann", "bob", "cat", "cat", "dan"])
    expect(await outcomeOf(put(`users/${user}/b`, 101))).toBe("QuotaExceeded");

  expect(await crossings()).toEqual(["users/ann/ maxBytes 95", "users/bob/ maxBytes 95"]);
  expect((await alerts("limit.refusal")).map(({ message }) => message)).toEqual(
    ["ann", "bob", "cat"].map(
      (user) => `Folder "users/${user}/" in bucket "one" refused a request for 101 B: the storage limit is 100 B.`,
    ),
  );
});

test("a refusal is the first for a day, or until its limit changes", async () => {
  const { put, limit, alerts, pass } = await openWatched("sqlite");
  const refuse = () => Promise.all([1, 2, 3].map((key) => outcomeOf(put(`${key}`, 500))));
  await limit({ maxBytes: 100 });
  await put("held", 10);

  await refuse();
  await pass(DAY_MS - 1);
  await refuse();
  expect((await alerts()).map(({ data }) => data)).toEqual([
    { scope: "bucket", bucket: "one", prefix: null, limit: "maxBytes", limitValue: 100, used: 10, asked: 500 },
  ]);

  await pass(1);
  await refuse();
  await limit({ maxBytes: 200 });
  await refuse();
  expect((await alerts()).map(({ data }) => data.limitValue)).toEqual([100, 100, 200]);
});

test("budgets warn, refuse, and start afresh each month", async () => {
  const { admin, put, s3, crossings, alerts, goTo } = await openWatched("sqlite");
  await admin.plans.put("tiny", { monthlyWorkUnits: 5, monthlyEgressBytes: 99 });
  await admin.tenants.update("acme", { plan: "tiny" });
  const read = () => outcomeOf(s3.getObject({ Bucket: "one", Key: "a" }).then(({ Body }) => Body?.transformToString()));

  for (let count = 0; count < 7; count++) await outcomeOf(put("a", 85));
  expect([await read(), await read(), await read()]).toEqual(["ok", "QuotaExceeded", "QuotaExceeded"]);
  await goTo("2027-02-01T00:00Z");
  // After an edit, the next request reads the plan and the month afresh.
  await admin.plans.put("tiny", { monthlyEgressBytes: 99 });
  await read();

  expect(await crossings()).toEqual([
    "budget monthlyWorkUnits 80",
    "budget monthlyWorkUnits 100",
    "budget monthlyEgressBytes 80",
    "budget monthlyEgressBytes 80",
  ]);
  expect((await alerts("limit.refusal")).map(({ data }) => data.limit)).toEqual([
    "monthlyWorkUnits",
    "monthlyEgressBytes",
  ]);
});

test("a slot is told of once, however it ends", async () => {
  const { admin, alerts, pass } = await openWatched("sqlite");
  const issue = (key: string) => admin.slots.create("one", { key, declaredBytes: 2 });
  const [used, cancelled] = [await issue("used"), await issue("cancelled"), await issue("forgotten")];

  await fetch(used.url, { method: used.method, headers: used.headers, body: "hi" });
  await admin.slots.complete(used.id);
  await admin.slots.complete(used.id);
  await admin.slots.cancel(cancelled.id);
  await pass(DAY_MS);

  expect((await alerts()).map(({ data }) => [data.key, data.state, data.reason])).toEqual([
    ["used", "ready", null],
    ["cancelled", "rejected", "cancelled"],
    ["forgotten", "rejected", "expired"],
  ]);
});

test("a tenant's own token is not shown the size of the service allowance", async () => {
  const { admin, adminUrl, put, alerts } = await openWatched("sqlite", undefined, { serviceAllowance: "0" });
  const { token } = await admin.tokens.create({ name: "theirs", role: "billing", tenant: "acme" });

  await outcomeOf(put("a", 1));
  await admin.bucketQuota.replace("one", { maxBytes: 0 });
  await outcomeOf(put("a", 1));

  expect((await alerts()).map(({ data }) => data.limit)).toEqual(["serviceAllowance", "maxBytes"]);
  const theirs = await collect(new PlimsollClient({ url: adminUrl, token }).alerts.list({ tenant: "acme" }));
  expect(theirs.map(({ data }) => data.limit)).toEqual(["maxBytes"]);
});

test("thresholds are taken as people type them", () => {
  const parse = (alertThresholds?: string) => parseSettings({ alertThresholds }).alertThresholds;

  expect([parse(), parse(" 90%, 50% "), parse("None")]).toEqual([[80, 95, 100], [50, 90], []]);
  for (const text of ["0.8", "101", "0", ",", "eighty"])
    expect(() => parse(text), text).toThrow("PLIMSOLL_ALERT_THRESHOLDS");
});
