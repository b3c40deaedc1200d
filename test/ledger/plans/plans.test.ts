import { expect, test } from "vitest";
import { DAY_MS } from "../../../src/base/time.ts";
import { describeEachDatabase, newDeployment } from "../../support/deployment.ts";
import { collect, startGateway } from "../../support/gateway.ts";
import { START_MS, startPinned } from "../../support/replicas.ts";
import { Bucket, outcomeOf, putMany, race, startOnPlan } from "./set-up.ts";

describeEachDatabase("plans", (dialect) => {
  test("three are shipped, and what an operator makes of them survives a restart", async () => {
    const before = await startPinned(dialect);
    const unitsByPlan = async ({ admin }: Pick<typeof before, "admin">) =>
      Object.fromEntries((await collect(admin.plans.list())).map((plan) => [plan.name, plan.monthlyWorkUnits]));
    expect(await unitsByPlan(before)).toEqual({ free: 1000, plus: 5000, pro: 10_000 });

    await before.admin.plans.put("free", { monthlyWorkUnits: 7 });
    await before.admin.plans.delete("pro");
    await before.stop();

    expect(await unitsByPlan(await startGateway(before.given))).toEqual({ free: 7, plus: 5000 });
  });

  test("a plan's bucket quota is a default, over which each direct limit wins, higher or lower", async () => {
    const bucketQuota = { maxBytes: 100, maxObjects: 2, maxBytesByKind: { image: 10, video: 20 } };
    const { s3, admin } = await startOnPlan(dialect, { bucketQuota });
    const put = (Key: string, sizeBytes: number, ContentType?: string) =>
      outcomeOf(s3.putObject({ Bucket, Key, Body: Buffer.alloc(sizeBytes), ContentType }));
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ availableBytes: 100 });
    expect([await put("a", 101), await put("a", 11, "image/png")]).toEqual(["QuotaExceeded", "QuotaExceeded"]);

    await admin.bucketQuota.update(Bucket, { maxBytes: 1000, maxBytesByKind: { image: 200 } });
    expect([await put("a", 200, "image/png"), await put("b", 21, "video/mp4")]).toEqual(["ok", "QuotaExceeded"]);
    expect([await put("b", 0), await put("c", 0)]).toEqual(["ok", "QuotaExceeded"]);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ availableBytes: 800 });

    await s3.deleteObject({ Bucket, Key: "a" });
    await admin.bucketQuota.replace(Bucket, { maxBytes: 0 });
    expect(await put("b", 1)).toBe("QuotaExceeded");
    await admin.bucketQuota.remove(Bucket);
    expect(await put("b", 100)).toBe("ok");
  });

  test("so is its tenant quota", async () => {
    const { s3, admin } = await startOnPlan(dialect, { tenantQuota: { maxBuckets: 2, totalMaxBytes: 3 } });
    const createBuckets = (prefix: string) => race(3, (index) => s3.createBucket({ Bucket: prefix + index }));
    expect(await createBuckets("first")).toEqual({ ok: 1, QuotaExceeded: 2 });

    await admin.tenantQuota.update("acme", { maxBuckets: 4 });

    expect(await createBuckets("second")).toEqual({ ok: 2, QuotaExceeded: 1 });
    expect(await admin.stats.tenant("acme")).toMatchObject({ availableBytes: 3 });
    expect(await putMany(s3, 5)).toEqual({ ok: 3, QuotaExceeded: 2 });
  });

  test.for([undefined, "plus"])(
    "an expired plan falls back (setting: %s), and nothing is deleted",
    async (fallbackPlan) => {
      const { s3, admin, pass } = await startPinned(dialect, { fallbackPlan });
      const plan = fallbackPlan ?? "free";
      await admin.plans.put(plan, { monthlyWorkUnits: 50, tenantQuota: { totalMaxBytes: 2 } });
      await admin.tenants.update("acme", { plan: "pro", planExpiresAt: new Date(START_MS + 1000).toISOString() });
      await pass(999);
      expect(await putMany(s3, 5)).toEqual({ ok: 5 });

      await pass(1);

      expect(await admin.tenants.budget("acme")).toMatchObject({ plan, limit: 50, used: 5 });
      await expect(s3.putObject({ Bucket, Key: "more", Body: "x" })).rejects.toThrow("the total storage limit is 2");
      expect(await race(5, (index) => s3.getObject({ Bucket, Key: `k${index}` }))).toEqual({ ok: 5 });
      await admin.tenants.update("acme", { planExpiresAt: null });
      expect(await putMany(s3, 6)).toEqual({ ok: 6 });
    },
  );

  test("an expiry lifts no limit, is announced once, and shows the plan in force", async () => {
    const { s3, admin, pass } = await startPinned(dialect);
    const bucketQuota = { maxObjects: 9, maxBytesByKind: { image: 10, video: 50 } };
    await admin.plans.put("team", { monthlyWorkUnits: 9000, tenantQuota: { totalMaxBytes: 20 }, bucketQuota });
    await admin.plans.put("free", { monthlyWorkUnits: 100, bucketQuota: { maxBytesByKind: { audio: 0, video: 5 } } });
    const expiredAt = new Date(START_MS + 1000).toISOString();
    await admin.tenants.update("acme", { plan: "team", planExpiresAt: expiredAt });
    const announced = async () =>
      (await collect(admin.alerts.list({ types: ["plan.expired"] }))).map(({ data }) => data);
    await pass(999);
    expect([await announced(), (await admin.tenants.get("acme")).planInForce]).toEqual([[], "team"]);

    await pass(1);

    await expect(s3.putObject({ Bucket, Key: "big", Body: Buffer.alloc(21) })).rejects.toThrow(
      "the total storage limit is 20",
    );
    expect(await admin.tenants.budget("acme")).toMatchObject({ plan: "free", limit: 100 });
    expect(await admin.bucketQuota.effective(Bucket)).toMatchObject({
      plan: "free",
      expiredPlan: "team",
      maxObjects: 9,
      maxBytesByKind: { image: 10, audio: 0, video: 5 },
    });
    expect(await collect(admin.tenants.list())).toMatchObject([{ plan: "team", planInForce: "free" }]);
    await admin.tenants.update("acme", { plan: "team", planExpiresAt: expiredAt, email: "it@example.com" });
    await pass(DAY_MS);
    expect(await announced()).toEqual([{ plan: "team", expiredAt, fallbackPlan: "free", isPriced: false }]);
  });

  test("a plan that is given is in force, or else refused", async () => {
    const { admin, pass } = await startPinned(dialect);
    const planExpiresAt = new Date(START_MS + 1000).toISOString();
    await admin.tenants.update("acme", { plan: "plus", planExpiresAt });
    expect(await admin.tenants.update("acme", { plan: "pro" })).toMatchObject({ planInForce: "pro", planExpiresAt });
    await pass(1000);

    expect(await outcomeOf(admin.tenants.update("acme", { plan: "plus", planExpiresAt }))).toBe("PlanAlreadyExpired");
    expect(await admin.tenants.update("acme", { plan: "pro" })).toMatchObject({
      planInForce: "pro",
      planExpiresAt: null,
    });
  });

  test("a tenant with no plan has no budget, and an edit holds from the next write", async () => {
    const { s3, admin } = await startPinned(dialect);
    await admin.plans.put("free", { monthlyWorkUnits: 0 });
    await admin.tenants.update("acme", { planExpiresAt: "2020-01-01T00:00:00Z" });
    expect(await putMany(s3, 3)).toEqual({ ok: 3 });
    expect(await admin.tenants.budget("acme")).toMatchObject({ plan: null, limit: null, used: 3 });

    await admin.tenants.update("acme", { plan: "free" });
    expect(await putMany(s3, 3)).toEqual({ QuotaExceeded: 3 });
    await admin.plans.put("free", { monthlyWorkUnits: 5 });
    expect(await putMany(s3, 3)).toEqual({ ok: 2, QuotaExceeded: 1 });
  });

  test("a plan that is needed cannot be deleted, and one that is missing cannot be used", async () => {
    const { admin } = await startOnPlan(dialect, {});

    await expect(admin.plans.delete("test")).rejects.toThrow('The tenant "acme" is on this plan');
    await expect(admin.plans.delete("free")).rejects.toThrow("This is the fallback plan");
    expect(await outcomeOf(admin.tenants.update("acme", { plan: "gold" }))).toBe("NoSuchPlan");
    expect(await outcomeOf(admin.tenants.create({ name: "new", plan: "gold" }))).toBe("NoSuchPlan");
    await expect(startGateway(await newDeployment(dialect, { fallbackPlan: "gold" }))).rejects.toThrow(
      "PLIMSOLL_FALLBACK_PLAN must name a plan that exists",
    );
  });
});
