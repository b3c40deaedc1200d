import { z } from "@hono/zod-openapi";
import { isCustomer } from "../../access/tokens.ts";
import { BEFORE_ALL_VERSIONS, scanObjects, scanVersions } from "../../accounts/scans.ts";
import { refuseFrozen } from "../../api/access.ts";
import { APP_AND_OWNER, type Api } from "../../api/api.ts";
import { type PageRequest, readPage, text } from "../../api/paging.ts";
import { pageOf } from "../../api/schemas.ts";
import { PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { rfc3339 } from "../../base/time.ts";
import { BEYOND } from "../../ledger/prefixes.ts";
import { keyAfter, refuseWhileLocksAreDoubted } from "../../objects/versions.ts";
import { deleteFolder } from "./delete-folder.ts";
import { issueDownload } from "./download.ts";
import { describeVersions, listEntries } from "./queries.ts";
import { restoreVersion } from "./restore.ts";
import * as schemas from "./schemas.ts";

const byPosition = { place: z.int(), placeOf: (version: { position: number }) => version.position };

function pageUnder<Row extends { key: string }>(
  prefix: string,
  request: PageRequest,
  read: (after: string | undefined, limit: number) => Promise<Row[]>,
) {
  const checked = (after: string | undefined, limit: number) => {
    if (after !== undefined && !after.startsWith(prefix))
      throw new PlimsollError("InvalidArgument", "cursor: it is from a list with another prefix.");
    return read(after, limit);
  };
  return readPage(request, checked, { place: text, placeOf: ({ key }) => key });
}

export function routes(api: Api) {
  const { db, objects } = api.services;
  const { reader, committer } = db;
  const alsoFor = APP_AND_OWNER;

  async function openBucket(name: string) {
    const bucket = await objects.catalog.bucketNamed(name);
    await refuseFrozen(reader, bucket.tenantId);
    return bucket;
  }

  /** A listing is metered as S3's are. */
  async function listedBucket(name: string) {
    const bucket = await openBucket(name);
    objects.reads.count(bucket, "STANDARD", 1, 0);
    return bucket;
  }

  return [
    api.route(
      "GET /buckets/{bucket}/objects",
      { summary: "List a bucket's objects", query: schemas.ObjectsQuery, reply: pageOf(schemas.StoredObject), alsoFor },
      async ({ params, query: { prefix = "", ...page } }) => {
        const bucket = await listedBucket(params.bucket);
        const { rows, next } = await pageUnder(prefix, page, (after, limit) =>
          scanObjects(reader, bucket, {
            key: after ?? prefix,
            after: after !== undefined,
            beforeKey: prefix + BEYOND,
            limit,
          }),
        );
        return {
          items: rows.map(({ modifiedAtMs, ...object }) => ({ ...object, lastModified: rfc3339(modifiedAtMs) })),
          next,
        };
      },
    ),

    api.route(
      "GET /buckets/{bucket}/files",
      {
        summary: "List the files and folders of one folder",
        query: schemas.EntriesQuery,
        reply: pageOf(schemas.Entry),
        alsoFor,
      },
      async ({ params, query: { prefix = "", deleted, ...page } }) => {
        const bucket = await listedBucket(params.bucket);
        const { rows, next } = await pageUnder(prefix, page, (after, limit) =>
          listEntries(reader, bucket, { prefix, deleted, after, limit }),
        );
        return { items: rows, next };
      },
    ),

    api.route(
      "GET /buckets/{bucket}/versions",
      {
        summary: "List a key's versions, newest first",
        query: schemas.VersionsQuery,
        reply: pageOf(schemas.ObjectVersion),
        alsoFor,
      },
      async ({ params, query: { key, ...page } }) => {
        const bucket = await listedBucket(params.bucket);
        const scan = (after: number | undefined, limit: number) =>
          scanVersions(reader, bucket, { key, after: after ?? BEFORE_ALL_VERSIONS, beforeKey: keyAfter(key), limit });
        const { rows, next } = await readPage(page, scan, byPosition);
        return { items: await describeVersions(reader, bucket, rows), next };
      },
    ),

    api.work(
      "POST /buckets/{bucket}/versions/restore",
      {
        summary: "Make an old version the current one",
        body: schemas.VersionChoice,
        reply: schemas.RestoredVersion,
        alsoFor,
      },
      async ({ params, body, origin }) => restoreVersion(objects, await openBucket(params.bucket), body, origin),
    ),

    api.route(
      "DELETE /buckets/{bucket}/objects",
      { summary: "Delete an object or a version, as S3's DeleteObject does", query: schemas.ObjectQuery, alsoFor },
      async ({ params, query, origin }) => {
        const bucket = await openBucket(params.bucket);
        if (query.versionId) await refuseWhileLocksAreDoubted(objects, bucket);
        const deletion = { ...query, bucketId: bucket.bucketId, markerId: randomId() };
        await committer.submit("deleteObject", bucket.tenantId, deletion, origin);
      },
    ),

    api.work(
      "POST /buckets/{bucket}/folder-deletions",
      {
        summary: "Delete every object in a folder",
        body: schemas.FolderDeletion,
        reply: schemas.DeletedFolder,
        alsoFor,
      },
      async ({ params, body, origin, report, signal }) =>
        deleteFolder(db, await openBucket(params.bucket), body, origin, { report, signal }),
    ),

    api.route(
      "POST /buckets/{bucket}/downloads",
      { summary: "Get a URL that downloads an object", body: schemas.NewDownload, reply: schemas.Download, alsoFor },
      async ({ params, body, operator, origin }) => {
        const bucket = await openBucket(params.bucket);
        if (!isCustomer(operator)) return issueDownload(api.services, bucket, body);
        // It is billed once however often it is fetched, and freezing the tenant would not stop it.
        if (body.direct)
          throw new PlimsollError(
            "AccessDenied",
            "Only the operator can ask for the store's own URL. Ask without `direct`.",
          );
        const download = await issueDownload(api.services, bucket, body, operator.tokenId);
        const { tenantId, bucketId } = bucket;
        const details = { key: body.key, versionId: body.versionId, expiresAt: download.expiresAt };
        await committer.submit("auditFileAction", tenantId, { bucketId, action: "CreateDownload", details }, origin);
        return download;
      },
    ),
  ];
}
