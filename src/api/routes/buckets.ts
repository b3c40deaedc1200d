import { deleteEmptyBucket } from "../../accounts/delete-bucket.ts";
import { bucketNamed, listBuckets, tenantNamed, withOwners } from "../../accounts/queries.ts";
import { randomId } from "../../base/ids.ts";
import { rfc3339 } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import type * as rows from "../../ledger/rows.ts";
import { APP_AND_OWNER, type Api, EVERY_ROLE } from "../api.ts";
import { byName, type PageRequest, readPage } from "../paging.ts";
import { DeleteBucketQuery, VersioningChange } from "../schemas/buckets.ts";
import { Bucket, BucketChange, NewBucket, PageQuery, pageOf } from "../schemas.ts";

export type OwnedBucket = rows.Bucket & { owner: rows.Tenant };

const render = ({ bucketId, name, owner, versioning, isPublic, createdAtMs }: OwnedBucket): Bucket => ({
  id: bucketId,
  name,
  tenant: owner.name,
  versioning,
  public: isPublic,
  createdAt: rfc3339(createdAtMs),
});

/** One tenant's buckets or, without `tenant`, everyone's. */
export async function bucketPage(reader: Session, query: PageRequest, tenant: string | undefined) {
  const tenantId = tenant && (await tenantNamed(reader, tenant)).tenantId;
  const { rows, next } = await readPage(
    query,
    (after, limit) => listBuckets(reader, { tenantId }, after ?? "", limit),
    byName,
  );
  return { rows: await withOwners(reader, rows), next };
}

export const ownedBucket = async (reader: Session, name: string): Promise<OwnedBucket> =>
  (await withOwners(reader, [await bucketNamed(reader, name)]))[0] as OwnedBucket;

export function bucketRoutes(api: Api) {
  const { reader, committer } = api.services.db;
  const list = { query: PageQuery, reply: pageOf(Bucket) };
  const listed = async (query: PageRequest, tenant?: string) => {
    const { rows, next } = await bucketPage(reader, query, tenant);
    return { items: rows.map(render), next };
  };

  return [
    api.route(
      "POST /tenants/{tenant}/buckets",
      { summary: "Create a bucket", alsoFor: APP_AND_OWNER, body: NewBucket, reply: Bucket, creates: true },
      async ({ params, body, origin }) => {
        const owner = await tenantNamed(reader, params.tenant);
        const bucket = await committer.submit(
          "createBucket",
          owner.tenantId,
          { bucketId: randomId(), name: body.name },
          origin,
        );
        return render({ ...bucket, owner });
      },
    ),

    api.route(
      "GET /tenants/{tenant}/buckets",
      { summary: "List a tenant's buckets", alsoFor: EVERY_ROLE, ...list },
      ({ params, query }) => listed(query, params.tenant),
    ),

    api.route("GET /buckets", { summary: "List all buckets", alsoFor: EVERY_ROLE, ...list }, ({ query }) =>
      listed(query),
    ),

    api.route(
      "GET /buckets/{bucket}",
      { summary: "Read a bucket", alsoFor: EVERY_ROLE, reply: Bucket },
      async ({ params }) => render(await ownedBucket(reader, params.bucket)),
    ),

    api.route(
      "PATCH /buckets/{bucket}",
      { summary: "Make a bucket public or private", body: BucketChange, reply: Bucket },
      async ({ params, body, origin }) => {
        const { tenantId, bucketId, owner } = await ownedBucket(reader, params.bucket);
        const bucket = await committer.submit(
          "setPublic",
          tenantId,
          { bucketId, isPublic: body.public },
          { ...origin, revokes: !body.public },
        );
        if (!body.public) await api.services.revocations.keep();
        return render({ ...bucket, owner });
      },
    ),

    api.route(
      "PUT /buckets/{bucket}/versioning",
      { summary: "Enable or suspend a bucket's versioning", alsoFor: ["owner"], body: VersioningChange, reply: Bucket },
      async ({ params, body, origin }) => {
        const bucket = await ownedBucket(reader, params.bucket);
        await committer.submit("setVersioning", bucket.tenantId, { bucketId: bucket.bucketId, ...body }, origin);
        return render({ ...bucket, ...body });
      },
    ),

    api.route(
      "DELETE /buckets/{bucket}",
      { summary: "Delete an empty bucket", alsoFor: ["owner"], query: DeleteBucketQuery },
      async ({ params, query, origin }) => {
        const { tenantId, bucketId } = await bucketNamed(reader, params.bucket);
        await deleteEmptyBucket(
          { reader, committer },
          { tenantId, bucketId },
          { sparesUploads: !query.abortUploads, origin },
        );
      },
    ),
  ];
}
