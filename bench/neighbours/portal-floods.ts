// A flood for each route that a tenant's own login may call, as the portal's OpenAPI document lists them.
import { PREFIX } from "../../src/api/api.ts";
import { MAX_RULES } from "../../src/features/lifecycle/checks.ts";
import { BUSY, type BusyTenant, CROWDED, configure } from "./busy-tenant.ts";
import { LONG_KEY, POLICY, RULED, rulePrefix, times } from "./documents.ts";
import { type Flood, plainRequest } from "./flood.ts";

/** The portal admits only 100 requests a second from a tenant, so more clients would add only refusals. */
const CLIENTS = 8;

interface Documented {
  parameters?: { name: string; in: string; required?: boolean; schema: { maximum?: number } }[];
  requestBody?: object;
}

/** What a route is given in place of the defaults. */
interface Input {
  bucket?: string;
  query?: Record<string, string>;
  body?: object;
  durationMs?: number;
  after?: Flood["after"];
}

function inputsOf({ crowded, ruled }: BusyTenant): Record<string, Input> {
  const asOwner = { setBy: "owner" };
  const tenantLimit = { query: asOwner, body: { totalMaxBytes: 2 ** 50 } };
  const folderLimit = { query: { ...asOwner, prefix: "markers/" }, body: { maxBytes: 2 ** 50 } };
  const rules = times(MAX_RULES, (index) => ({
    id: String(index).padStart(255, "i"),
    prefix: rulePrefix(index),
    tags: times(10, (tag) => [`tag${tag}`, "v".repeat(50)]),
    expiration: { days: 1000 },
  }));
  const block = { blockPublicAcls: true, ignorePublicAcls: true, blockPublicPolicy: true, restrictPublicBuckets: true };
  const version = { key: LONG_KEY, versionId: crowded.versionId };
  return {
    "POST /tenants/{tenant}/buckets": { body: { name: CROWDED } },
    "PUT /buckets/{bucket}/versioning": { body: { versioning: "Enabled" } },
    "PUT /tenants/{tenant}/quota": tenantLimit,
    "PATCH /tenants/{tenant}/quota": tenantLimit,
    "DELETE /tenants/{tenant}/quota": { query: asOwner },
    "PUT /buckets/{bucket}/quota": { ...folderLimit, durationMs: 2000 },
    "PATCH /buckets/{bucket}/quota": folderLimit,
    "DELETE /buckets/{bucket}/quota": { query: folderLimit.query },
    "GET /buckets/{bucket}/stats": { query: { prefix: "users/" } },
    "GET /buckets/{bucket}/explain": { query: { prefix: "users/" } },
    "POST /buckets/{bucket}/largest-folders": { body: { prefix: "users/" } },
    "GET /buckets/{bucket}/objects": { query: { prefix: "long/" } },
    "DELETE /buckets/{bucket}/objects": { query: { key: "markers/key" } },
    "GET /buckets/{bucket}/files": { query: { prefix: "users/", deleted: "true" } },
    "POST /buckets/{bucket}/versions/restore": { body: version },
    "POST /buckets/{bucket}/folder-deletions": { body: { prefix: "users/", dryRun: true } },
    "POST /buckets/{bucket}/downloads": { body: version },
    "GET /buckets/{bucket}/lifecycle": { bucket: RULED },
    "PUT /buckets/{bucket}/lifecycle": { bucket: RULED, body: { rules } },
    "PUT /buckets/{bucket}/object-lock": { body: { defaultRetention: null } },
    "GET /buckets/{bucket}/access": { bucket: RULED },
    "PUT /buckets/{bucket}/policy": { bucket: RULED, body: { policy: POLICY } },
    "DELETE /buckets/{bucket}/policy": { bucket: RULED, after: () => configure(ruled, "policy") },
    "PUT /buckets/{bucket}/public-access-block": { bucket: RULED, body: block },
    "POST /buckets/{bucket}/access/explain": {
      bucket: RULED,
      body: { accessKeyId: crowded.credentials.accessKeyId, action: "s3:GetObject", key: LONG_KEY },
    },
    "POST /buckets/{bucket}/clear": { body: { what: "versions", dryRun: true } },
    "POST /buckets/{bucket}/slots": { body: { key: LONG_KEY, declaredBytes: 1 } },
  };
}

export async function portalFloods(tenant: BusyTenant): Promise<Flood[]> {
  const { admin, portalUrl } = tenant.server;
  const document = await fetch(`${portalUrl}${PREFIX}/openapi.json`);
  const { paths } = (await document.json()) as { paths: Record<string, Record<string, Documented>> };
  const inputs = inputsOf(tenant);
  const names: Record<string, string | undefined> = {
    tenant: BUSY,
    month: new Date().toISOString().slice(0, 7),
    accessKeyId: (await admin.keys.create(BUSY)).accessKeyId,
    slot: (await admin.slots.create(CROWDED, { key: "slot", declaredBytes: 1 })).id,
    grant: (await admin.grants.create(CROWDED, {})).id,
    key: "versions/key",
  };
  const headers = { authorization: `Bearer ${tenant.token}` };

  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([lowerMethod, { parameters = [], requestBody }]) => {
      const method = lowerMethod.toUpperCase();
      const route = `${method} ${path.slice(PREFIX.length)}`;
      const { bucket = CROWDED, query, body = {}, ...rest } = inputs[route] ?? {};
      const given = (name: string) => (name === "bucket" ? bucket : (names[name] ?? name));
      const url = new URL(portalUrl + path.replace(/\{(\w+)\}/g, (_, name) => given(name)));
      for (const { name, required, schema } of parameters.filter((parameter) => parameter.in === "query")) {
        const value = query?.[name] ?? (name === "limit" ? String(schema.maximum) : required && given(name));
        if (value) url.searchParams.set(name, value);
      }
      const request = plainRequest(method, url.href, headers, requestBody && Buffer.from(JSON.stringify(body)));
      return {
        name: `Portal ${route}`,
        port: Number(url.port),
        clients: CLIENTS,
        ...rest,
        requestOf: () => request,
      };
    }),
  );
}
