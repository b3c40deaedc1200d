import { listTenants, tenantNamed } from "../../db/queries/accounts.ts";
import { availableBytes, countersOf } from "../../ledger/accounts.ts";
import type { Account, Tenant } from "../../ledger/rows.ts";
import type { Api } from "../api.ts";
import { byName, readPage } from "../paging.ts";
import { BucketStats, PageQuery, pageOf, TenantStats } from "../schemas.ts";
import { bucketPage, type OwnedBucket, ownedBucket } from "./buckets.ts";

const figuresOf = (account: Account) => ({ ...countersOf(account), availableBytes: availableBytes(account) });
const ofTenant = (tenant: Tenant): TenantStats => ({
  tenant: tenant.name,
  buckets: tenant.buckets,
  ...figuresOf(tenant),
});
const ofBucket = (bucket: OwnedBucket): BucketStats => ({
  tenant: bucket.tenant,
  bucket: bucket.name,
  ...figuresOf(bucket),
});

export function statsRoutes(api: Api): void {
  const { reader } = api.db;

  api.route(
    "GET /stats",
    { summary: "Every tenant's live counters", query: PageQuery, reply: pageOf(TenantStats) },
    async ({ query }) => {
      const { rows, next } = await readPage(query, (after, limit) => listTenants(reader, after ?? "", limit), byName);
      return { items: rows.map(ofTenant), next };
    },
  );

  api.route(
    "GET /tenants/{tenant}/stats",
    { summary: "A tenant's live counters", reply: TenantStats },
    async ({ params }) => ofTenant(await tenantNamed(reader, params.tenant)),
  );

  api.route(
    "GET /tenants/{tenant}/buckets/stats",
    { summary: "The live counters of each of a tenant's buckets", query: PageQuery, reply: pageOf(BucketStats) },
    ({ params, query }) => bucketPage(reader, query, params.tenant, ofBucket),
  );

  api.route(
    "GET /buckets/{bucket}/stats",
    { summary: "A bucket's live counters", reply: BucketStats },
    async ({ params }) => ofBucket(await ownedBucket(reader, params.bucket)),
  );
}
