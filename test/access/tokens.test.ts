import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { bearing, expectProblem, filled, furnish, readDocument, startAdmin } from "../api/support.ts";
import { QUERIES } from "../api/topics.ts";
import { describeEachDatabase } from "../support/deployment.ts";
import { collect } from "../support/gateway.ts";
import { contentsIn } from "../support/run.ts";

describeEachDatabase("an admin token", (dialect) => {
  async function setUp(role: "admin" | "app", tenant?: string) {
    const gateway = await startAdmin(dialect);
    const acme = await gateway.tenant("acme", "photos");
    const issued = await gateway.admin.tokens.create({ name: "shop", role, tenant });
    const holder = (route: string, body?: unknown, headers = {}) =>
      gateway.call(route, body, { ...bearing(issued.token), ...headers });
    return { ...gateway, acme, issued, holder };
  }

  test("is named in the audit log, and stops when it is revoked", async () => {
    const { admin, holder, issued } = await setUp("app");
    await holder("POST /tenants/acme/buckets", { name: "videos" });
    const actors = (await collect(admin.audit())).filter(({ resource }) => resource === "bucket/videos");
    expect(actors).toMatchObject([{ actor: `shop (${issued.id})` }]);

    await admin.tokens.revoke(issued.id);

    expectProblem(await holder("GET /tenants"), 401, "Unauthorized", "revoked");
    expect(await collect(admin.tokens.list())).toEqual([]);
  });

  test("cannot tell what is another tenant's from what does not exist", async () => {
    const gateway = await setUp("admin", "acme");
    const theirs = await furnish(gateway, "other", "notes");
    const nobodys = { ...theirs, tenant: "nobody", bucket: "nothing", slot: "0".repeat(44), grant: "0".repeat(44) };
    const { operations } = await readDocument(gateway.adminUrl);

    for (const { route } of operations.filter(({ method }) => method === "get")) {
      const query = QUERIES[route] ?? "";
      const answer = await gateway.holder(filled(route, theirs) + query);
      expectProblem(answer, 403, "AccessDenied", "limited to one tenant");
      expect((await gateway.holder(filled(route, nobodys) + query)).body).toEqual(answer.body);
    }
    const asOwn = (id: string) => gateway.acme.id + id.slice(gateway.acme.id.length);
    expectProblem(await gateway.holder(`GET /slots/${asOwn(theirs.slot)}`), 404, "NoSuchSlot");
    expectProblem(await gateway.holder(`DELETE /grants/${asOwn(theirs.grant)}`), 404, "NoSuchGrant");
  });

  test("sees nothing of an earlier owner of its bucket's name", async () => {
    const { admin, tenant, acme, holder } = await setUp("app", "acme");
    const { s3 } = await tenant("other", "notes");
    await s3.putObject({ Bucket: "notes", Key: "a", Body: "a" });
    await s3.deleteObject({ Bucket: "notes", Key: "a" });
    const grant = await admin.grants.create("notes", {});
    await admin.buckets.delete("notes");
    await admin.buckets.create("acme", "notes");
    await acme.s3.putObject({ Bucket: "notes", Key: "b", Body: "b" });

    const ownersIn = (rows: { tenant: string }[]) => [...new Set(rows.map((row) => row.tenant))].sort();
    expect(ownersIn(await collect(admin.usage({ bucket: "notes" })))).toEqual(["acme", "other"]);
    expect(ownersIn((await holder("GET /buckets/notes/usage")).body.items)).toEqual(["acme"]);
    expect((await holder("GET /buckets/notes/grants")).body.items).toEqual([]);
    expectProblem(await holder(`GET /grants/${grant.id}`), 403, "AccessDenied");
  });

  test("does not reach a bucket whose name changes hands while the body is on its way", async () => {
    const { admin, adminUrl, tenant, issued, holder } = await setUp("app", "acme");
    const headers = { ...bearing(issued.token), expect: "100-continue" };
    const slow = request(`${adminUrl}/admin/v1/buckets/photos/grants`, { method: "POST", headers });
    await once(slow, "continue");
    expect((await holder("GET /buckets/photos")).status).toBe(200);
    await admin.buckets.delete("photos");
    await tenant("other", "photos");

    const [response] = await once(slow.end("{}"), "response");

    expect(response.resume().statusCode).toBe(403);
    expect(await collect(admin.grants.list("photos"))).toEqual([]);
  });

  test("of a deleted tenant does not reach a new one of that name", async () => {
    const { admin, tenant, holder } = await setUp("admin", "acme");
    expect((await holder("GET /tenants/acme")).status).toBe(200);
    await admin.buckets.delete("photos");
    await admin.tenants.delete("acme");
    await tenant("acme", "photos");

    for (const route of [
      "GET /tenants/acme",
      "GET /tenants/acme/usage",
      "POST /tenants/acme/keys",
      "GET /buckets/photos",
    ])
      expectProblem(await holder(route), 403, "AccessDenied");
  });

  test("of an app makes tenants only on a plan that exists, and is held to its limits", async () => {
    const { admin, holder } = await setUp("app");
    await admin.plans.put("tiny", { tenantQuota: { maxBuckets: 1 }, bucketQuota: { maxBytes: 10 } });

    for (const plan of [undefined, null])
      expectProblem(await holder("POST /tenants", { name: "new", plan }), 403, "AccessDenied", "plan");
    expectProblem(await holder("POST /tenants", { name: "new", plan: "gold" }), 404, "NoSuchPlan");
    expect((await holder("POST /tenants", { name: "new", plan: "tiny" })).status).toBe(201);
    expectProblem(await holder("POST /tenants", { name: "new", plan: "pro" }), 409, "TenantAlreadyExists");
    expect((await holder("POST /tenants/new/buckets", { name: "one" })).status).toBe(201);
    const second = () => holder("POST /tenants/new/buckets", { name: "two" });
    const figures = { scope: "tenant", limit: "maxBuckets", limitValue: 1, used: 1, asked: 1 };
    expect((await second()).body).toMatchObject({ status: 403, code: "QuotaExceeded", ...figures });
    const tooLarge = await holder("POST /buckets/one/slots", { key: "a", declaredBytes: 11 });
    expect(tooLarge.body).toMatchObject({ code: "QuotaExceeded", scope: "bucket", limit: "maxBytes", asked: 11 });

    // It may move the tenant to another plan, and change nothing else.
    await admin.plans.put("larger", { tenantQuota: { maxBuckets: 2 } });
    const change = (body: object) => holder("PATCH /tenants/new", body);
    expectProblem(await change({ plan: null }), 403, "AccessDenied", "must give a tenant a plan");
    expectProblem(await change({ plan: "larger", suspended: false }), 403, "AccessDenied", "suspended");
    expect((await change({ plan: "larger", planExpiresAt: null })).body).toMatchObject({ planInForce: "larger" });
    expect((await second()).status).toBe(201);
  });

  test("has Idempotency-Keys of its own, and so cannot fetch another's secret by repeating it", async () => {
    const { call, holder } = await setUp("admin", "acme");
    const repeat = ["POST /tenants/acme/keys", {}, { "idempotency-key": "same" }] as const;

    const [first, second] = [await call(...repeat), await holder(...repeat)];

    expect([first.status, second.status]).toEqual([201, 201]);
    expect(second.body.accessKeyId).not.toBe(first.body.accessKeyId);
  });
});

test("a token is in no file of the database, even with the receipt that can repeat it", async () => {
  const { admin, given, stop } = await startAdmin("sqlite");
  const { id, token } = await admin.tokens.create({ name: "shop", role: "app" }, { idempotencyKey: "once" });
  await stop();

  const stored = Buffer.concat((await contentsIn(given.dataDir!)).map(([, bytes]) => bytes));

  expect([stored.includes(id), stored.includes(token.slice(-32))]).toEqual([true, false]);
});
