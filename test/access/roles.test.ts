import { expect, test } from "vitest";
import { bearing, filled, furnish, readDocument, startAdmin } from "../admin/support.ts";

const ROLES = ["admin", "billing", "app"] as const;
const [ALL, APP, BILLING, ADMIN] = [ROLES, ["admin", "app"], ["admin", "billing"], ["admin"]];

/** Who may call each route, and whether it is about one tenant. A new route fails the tests until it is here. */
// biome-ignore format: a table
const EXPECTED: Record<string, [roles: readonly string[], about: "tenant" | "service", body?: object]> = {
  "POST /tenants":                               [APP,     "service", { name: "new", plan: "free" }],
  "GET /tenants":                                [ALL,     "service"],
  "GET /buckets":                                [ALL,     "service"],
  "GET /stats":                                  [ALL,     "service"],
  "GET /usage":                                  [ALL,     "service"],
  "GET /plans":                                  [ALL,     "service"],
  "GET /plans/{plan}":                           [ALL,     "service"],
  "PUT /plans/{plan}":                           [ADMIN,   "service", {}],
  "DELETE /plans/{plan}":                        [ADMIN,   "service"],
  "POST /tokens":                                [ADMIN,   "service", { name: "new", role: "admin" }],
  "GET /tokens":                                 [ADMIN,   "service"],
  "DELETE /tokens/{token}":                      [ADMIN,   "service"],
  "GET /audit":                                  [BILLING, "service"],
  "GET /maintenance":                            [BILLING, "service"],
  "POST /maintenance/{id}/resume":               [ADMIN,   "service"],

  "GET /tenants/{tenant}":                       [ALL,     "tenant"],
  "PATCH /tenants/{tenant}":                     [ADMIN,   "tenant", { plan: "plus" }],
  "GET /tenants/{tenant}/budget":                [ALL,     "tenant"],
  "GET /tenants/{tenant}/stats":                 [ALL,     "tenant"],
  "GET /tenants/{tenant}/usage":                 [ALL,     "tenant"],
  "GET /tenants/{tenant}/quota":                 [ALL,     "tenant"],
  "GET /tenants/{tenant}/quota/effective":       [ALL,     "tenant"],
  "PUT /tenants/{tenant}/quota":                 [ADMIN,   "tenant", {}],
  "PATCH /tenants/{tenant}/quota":               [ADMIN,   "tenant", {}],
  "DELETE /tenants/{tenant}/quota":              [ADMIN,   "tenant"],
  "POST /tenants/{tenant}/keys":                 [ADMIN,   "tenant"],
  "GET /tenants/{tenant}/keys":                  [ADMIN,   "tenant"],
  "DELETE /tenants/{tenant}/keys/{accessKeyId}": [ADMIN,   "tenant"],
  "POST /tenants/{tenant}/buckets":              [APP,     "tenant", { name: "new" }],
  "GET /tenants/{tenant}/buckets":               [ALL,     "tenant"],
  "GET /tenants/{tenant}/buckets/stats":         [ALL,     "tenant"],

  "GET /buckets/{bucket}":                       [ALL,     "tenant"],
  "GET /buckets/{bucket}/stats":                 [ALL,     "tenant"],
  "GET /buckets/{bucket}/usage":                 [ALL,     "tenant"],
  "GET /buckets/{bucket}/quota":                 [ALL,     "tenant"],
  "GET /buckets/{bucket}/quota/effective":       [ALL,     "tenant"],
  "PUT /buckets/{bucket}/quota":                 [ADMIN,   "tenant", {}],
  "PATCH /buckets/{bucket}/quota":               [ADMIN,   "tenant", {}],
  "DELETE /buckets/{bucket}/quota":              [ADMIN,   "tenant"],
  "POST /buckets/{bucket}/downloads":            [APP,     "tenant", { key: "a" }],
  "GET /buckets/{bucket}/objects":               [APP,     "tenant"],
  "DELETE /buckets/{bucket}/objects":            [APP,     "tenant"],
  "POST /buckets/{bucket}/slots":                [APP,     "tenant", { key: "c", declaredBytes: 1 }],
  "GET /slots/{slot}":                           [APP,     "tenant"],
  "POST /slots/{slot}/complete":                 [APP,     "tenant"],
  "DELETE /slots/{slot}":                        [APP,     "tenant"],
  "POST /buckets/{bucket}/grants":               [APP,     "tenant"],
  "GET /buckets/{bucket}/grants":                [APP,     "tenant"],
  "GET /grants/{grant}":                         [APP,     "tenant"],
  "DELETE /grants/{grant}":                      [APP,     "tenant"],

  "DELETE /buckets/{bucket}":                    [ADMIN,   "tenant"],
  "DELETE /tenants/{tenant}":                    [ADMIN,   "tenant"],
};

/** What an allowed call meets in place of success. */
const OBSTACLES: Record<string, string> = {
  "POST /maintenance/{id}/resume": "NoSuchTask",
  "DELETE /tenants/{tenant}": "TenantNotEmpty",
};

test("the table has every route, and the document gives each the same roles", async () => {
  const { operations } = await readDocument((await startAdmin("sqlite")).adminUrl);

  const documented = Object.fromEntries(operations.map((operation) => [operation.route, operation["x-roles"]]));

  expect(documented).toEqual(Object.fromEntries(Object.entries(EXPECTED).map(([route, [roles]]) => [route, roles])));
  const writes = Object.keys(documented).filter((route) => !route.startsWith("GET"));
  expect(writes.filter((route) => documented[route].includes("billing"))).toEqual([]);
});

const LIMITS = { "no tenant": undefined, "this tenant": "acme", "another tenant": "other" };

for (const role of ROLES) {
  test.for(Object.entries(LIMITS))(`every route, for the role ${role} limited to %s`, async ([, limit]) => {
    const gateway = await startAdmin("sqlite");
    const { call, admin } = gateway;
    const names = await furnish(gateway, "acme", "photos");
    await gateway.tenant("other");
    const { token } = await admin.tokens.create({ name: "tested", role, tenant: limit });
    const audit = async () => (await call("GET /audit")).body.items;

    for (const [route, [roles, about, body]] of Object.entries(EXPECTED)) {
      const isAllowed = roles.includes(role) && (limit === undefined || (limit === "acme" && about === "tenant"));
      const query = route === "DELETE /buckets/{bucket}/objects" ? "?key=a" : "";
      const before = await audit();

      const answer = await call(filled(route, names) + query, body, bearing(token));

      const outcome = answer.status < 300 ? "done" : answer.body.code;
      expect(outcome, route).toBe(isAllowed ? (OBSTACLES[route] ?? "done") : "AccessDenied");
      if (!isAllowed) expect(await audit(), route).toEqual(before);
    }
  });
}
