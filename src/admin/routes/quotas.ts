import type { z } from "@hono/zod-openapi";
import type { Origin } from "../../db/committer.ts";
import { bucketNamed, tenantNamed } from "../../db/queries/accounts.ts";
import { bucketQuotaOf, type QuotaChange, tenantQuotaOf } from "../../ledger/quotas.ts";
import { type Api, EVERY_ROLE } from "../api.ts";
import { BucketQuota, TenantQuota } from "../schemas.ts";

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
}
