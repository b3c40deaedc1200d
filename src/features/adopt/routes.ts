// No path here names a tenant or a bucket, so that a token limited to a tenant cannot aim the server at a store.
import { z } from "@hono/zod-openapi";
import { withOwners } from "../../accounts/queries.ts";
import type { Api } from "../../api/api.ts";
import { type Paging, readPage, text } from "../../api/paging.ts";
import { PageQuery, pageOf } from "../../api/schemas.ts";
import { storeLocation } from "../../base/settings.ts";
import { rfc3339 } from "../../base/time.ts";
import type { AdoptionRequest } from "./adopter.ts";
import { historyOfName, listAdoptions, type NamedAdoption } from "./queries.ts";
import { addressOf } from "./rules.ts";
import {
  Adoption,
  AdoptionHistory,
  AdoptionHistoryQuery,
  AdoptionPlan,
  AdoptionQuery,
  AdoptionRelease,
  AdoptionTally,
  FolderQuery,
  NewAdoption,
  ReleasedAdoption,
  TenantFolders,
} from "./schemas.ts";

const byBucket: Paging<NamedAdoption, [string, string]> = {
  place: z.tuple([text, text]),
  placeOf: ({ tenantId, bucketId }) => [tenantId, bucketId],
};

const sourceOf = (source: z.infer<typeof FolderQuery>["source"]): AdoptionRequest["source"] => ({
  ...source,
  endpoint: source.endpoint?.replace(/\/+$/, ""),
  credentials: source.credentials,
});

const requestOf = ({
  bucket,
  tenant,
  source,
  keepPrefix,
  tags,
}: Omit<z.infer<typeof NewAdoption>, "overLimits">): AdoptionRequest => ({
  bucket,
  tenant,
  source: sourceOf(source),
  bringsTags: tags,
  keepsPrefix: keepPrefix && source.prefix !== "",
});

export function routes(api: Api) {
  const { db, vault, settings, stopping } = api.services;
  // Imported late: it loads an HTTP client, which most servers never need.
  async function adopter() {
    const [{ Adopter }, { handoversIn }] = await Promise.all([import("./adopter.ts"), import("../watch/handover.ts")]);
    return new Adopter(db, vault, storeLocation(settings), handoversIn(db, vault, stopping));
  }

  return [
    api.work(
      "POST /adoptions/folders",
      { summary: "Find the tenants' folders in another bucket", body: FolderQuery, reply: TenantFolders },
      async ({ body, ...watcher }) => (await adopter()).folders(sourceOf(body.source), body.by, watcher),
    ),

    api.work(
      "POST /adoptions/plan",
      { summary: "Show what an adoption would do", body: AdoptionQuery, reply: AdoptionPlan },
      async ({ body, ...watcher }) => (await adopter()).plan(requestOf(body), body.count, watcher),
    ),

    api.work(
      "POST /adoptions",
      {
        summary: "Adopt another bucket's objects where they lie, or catch up",
        body: NewAdoption,
        reply: AdoptionTally,
      },
      async ({ body, origin, ...watcher }) =>
        (await adopter()).adopt(requestOf(body), body.overLimits, origin, watcher),
    ),

    api.route(
      "GET /adoptions",
      { summary: "List adoptions", query: PageQuery, reply: pageOf(Adoption) },
      async ({ query }) => {
        const read = (after: [string, string] | undefined, limit: number) =>
          listAdoptions(db.reader, after ?? ["", ""], limit);
        const { rows, next } = await readPage(query, read, byBucket);
        const items = (await withOwners(db.reader, rows)).map((row) => ({
          bucket: row.bucketName,
          tenant: row.owner.name,
          source: addressOf(row),
          endpoint: row.endpoint,
          region: row.region,
          accessKeyId: row.accessKeyId,
          keepPrefix: row.keepsPrefix,
          createdAt: rfc3339(row.createdAtMs),
          caughtUpAt: row.caughtUpAtMs === null ? null : rfc3339(row.caughtUpAtMs),
        }));
        return { items, next };
      },
    ),

    api.route(
      "GET /adoptions/history",
      { summary: "What an import must not bring back", query: AdoptionHistoryQuery, reply: AdoptionHistory },
      ({ query }) => historyOfName(db.reader, query.tenant),
    ),

    api.work(
      "POST /adoptions/release",
      { summary: "Undo an adoption, and leave the originals", body: AdoptionRelease, reply: ReleasedAdoption },
      async ({ body: { bucket, dryRun }, origin, ...watcher }) =>
        bucket.startsWith("s3://")
          ? (await adopter()).abandon(bucket, dryRun, origin)
          : (await adopter()).release(bucket, dryRun, origin, watcher),
    ),
  ];
}
