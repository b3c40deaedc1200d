import type { z } from "@hono/zod-openapi";
import type { Origin } from "../../db/committer.ts";
import { bucketNamed, tenantNamed } from "../../db/queries/accounts.ts";
import { plansInForce } from "../../db/queries/plans.ts";
import { bucketLimits, tenantLimits } from "../../ledger/plans.ts";
import { bucketQuotaOf, type QuotaChange, tenantQuotaOf } from "../../ledger/quotas.ts";
import type { Plan, Tenant } from "../../ledger/rows.ts";
import { type Api, EVERY_ROLE } from "../api.ts";
import {
  BucketQuota,
  EffectiveBucketQuota,
  type EffectiveQuota,
  EffectiveTenantQuota,
  TenantQuota,
} from "../schemas.ts";
import { ownedBucket } from "./buckets.ts";

interface QuotaResource<Quota> {
  reply: z.ZodType<Quota>;
  body: z.ZodType<Partial<Quota>>;
  read(name: string): Promise<Quota>;
  write(name: string, change: QuotaChange<Quota>, origin: Origin): Promise<Quota>;
}

function addQuota<Quota>(
  api: Api,
  owner: "tenant" | "bucket",
  { reply, body, read, write }: QuotaResource<Quota>,
): void {
  const path = `/${owner}s/{${owner}}/quota` as "/{tenant}{bucket}";
  api.route(`GET ${path}`, { summary: `Read a ${owner}'s limits`, alsoFor: EVERY_ROLE, reply }, ({ params }) =>
    read(params[owner]),
  );
  api.route(
    `PUT ${path}`,
    { summary: `Replace all of a ${owner}'s limits`, body, reply },
    ({ params, body: limits, origin }) => write(params[owner], { verb: "Put", limits }, origin),
  );
  api.route(
    `PATCH ${path}`,
    { summary: `Change some of a ${owner}'s limits`, body, reply },
    ({ params, body: limits, origin }) => write(params[owner], { verb: "Patch", limits }, origin),
  );
  api.route(`DELETE ${path}`, { summary: `Remove all of a ${owner}'s limits` }, async ({ params, origin }) => {
    await write(params[owner], { verb: "Delete", limits: {} }, origin);
  });
}

/** The names of the limits that are set, with `a.b` for a limit in a limit. */
const namesIn = (limits: object): string[] =>
  Object.entries(limits).flatMap(([name, limit]) => {
    if (limit === null) return [];
    return typeof limit === "object" ? namesIn(limit).map((inner) => `${name}.${inner}`) : name;
  });

function withSources<Quota extends object>(
  own: Quota,
  effective: Quota,
  plan: Plan | undefined,
): EffectiveQuota<Quota> {
  const ownNames = namesIn(own);
  return {
    ...effective,
    plan: plan?.name ?? null,
    fromPlan: namesIn(effective).filter((name) => !ownNames.includes(name)),
  };
}

export function quotaRoutes(api: Api): void {
  const { reader, committer } = api.services.db;

  addQuota<TenantQuota>(api, "tenant", {
    reply: TenantQuota,
    body: TenantQuota.partial(),
    read: async (name) => tenantQuotaOf(await tenantNamed(reader, name)),
    write: async (name, change, origin) =>
      committer.submit("setTenantQuota", (await tenantNamed(reader, name)).tenantId, change, origin),
  });

  addQuota<BucketQuota>(api, "bucket", {
    reply: BucketQuota,
    body: BucketQuota.partial(),
    read: async (name) => bucketQuotaOf(await bucketNamed(reader, name)),
    async write(name, change, origin) {
      const { tenantId, bucketId } = await bucketNamed(reader, name);
      return committer.submit("setBucketQuota", tenantId, { bucketId, ...change }, origin);
    },
  });

  const planOf = async (tenant: Tenant) =>
    (await plansInForce(reader, [tenant], api.services.settings.fallbackPlan)).planOf(tenant);

  api.route(
    "GET /tenants/{tenant}/quota/effective",
    { summary: "A tenant's limits, with those of its plan", alsoFor: EVERY_ROLE, reply: EffectiveTenantQuota },
    async ({ params }) => {
      const tenant = await tenantNamed(reader, params.tenant);
      const plan = await planOf(tenant);
      return withSources(tenantQuotaOf(tenant), tenantLimits(tenant, plan), plan);
    },
  );

  api.route(
    "GET /buckets/{bucket}/quota/effective",
    { summary: "A bucket's limits, with those of its tenant's plan", alsoFor: EVERY_ROLE, reply: EffectiveBucketQuota },
    async ({ params }) => {
      const bucket = await ownedBucket(reader, params.bucket);
      const plan = await planOf(bucket.owner);
      return withSources(bucketQuotaOf(bucket), bucketLimits(bucket, plan), plan);
    },
  );
}
