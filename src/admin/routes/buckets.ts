import { rfc3339 } from "../../base/clock.ts";
import { randomId } from "../../base/ids.ts";
import type { Session } from "../../db/database.ts";
import { bucketNamed, listBuckets, tenantNamed, withTenantNames } from "../../db/queries/accounts.ts";
import type * as rows from "../../ledger/rows.ts";
import type { Api } from "../api.ts";
import { byName, type PageRequest, readPage } from "../paging.ts";
import { Bucket, NewBucket, PageQuery, pageOf } from "../schemas.ts";

export type OwnedBucket = rows.Bucket & { tenant: string };

const render = ({ bucketId, name, tenant, versioning, createdAtMs }: OwnedBucket): Bucket => ({
  id: bucketId,
  name,
  tenant,
  versioning,
  createdAt: rfc3339(createdAtMs),
});

export async function ownedBucket(reader: Session, name: string): Promise<OwnedBucket> {
  const bucket = await bucketNamed(reader, name);
  return (await withTenantNames(reader, [bucket]))[0] as OwnedBucket;
}

/** One tenant's buckets or, without `tenant`, everyone's. */
export async function bucketPage<Item>(
  reader: Session,
  query: PageRequest,
  tenant: string | undefined,
  toItem: (bucket: OwnedBucket) => Item,
) {
  const tenantId = tenant && (await tenantNamed(reader, tenant)).tenantId;
  const { rows, next } = await readPage(
    query,
    (after, limit) => listBuckets(reader, { tenantId }, after ?? "", limit),
    byName,
  );
  return { items: (await withTenantNames(reader, rows)).map(toItem), next };
}

export function bucketRoutes(api: Api): void {
  const { reader, committer } = api.db;
  const list = { query: PageQuery, reply: pageOf(Bucket) };

  api.route(
    "POST /tenants/{tenant}/buckets",
    { summary: "Create a bucket", body: NewBucket, reply: Bucket, creates: true },
    async ({ params, body, origin }) => {
      const { tenantId, name: tenant } = await tenantNamed(reader, params.tenant);
      return render({
        ...(await committer.submit("createBucket", tenantId, { bucketId: randomId(), name: body.name }, origin)),
        tenant,
      });
    },
  );

  api.route("GET /tenants/{tenant}/buckets", { summary: "List a tenant's buckets", ...list }, ({ params, query }) =>
    bucketPage(reader, query, params.tenant, render),
  );

  api.route("GET /buckets", { summary: "List all buckets", ...list }, ({ query }) =>
    bucketPage(reader, query, undefined, render),
  );

  api.route("GET /buckets/{bucket}", { summary: "Read a bucket", reply: Bucket }, async ({ params }) =>
    render(await ownedBucket(reader, params.bucket)),
  );

  api.route("DELETE /buckets/{bucket}", { summary: "Delete an empty bucket" }, async ({ params, origin }) => {
    const { tenantId, bucketId } = await bucketNamed(reader, params.bucket);
    await committer.submit("deleteBucket", tenantId, { bucketId }, origin);
  });
}
