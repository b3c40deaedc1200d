// Stretches of a bucket in key order. Each reads only the rows that it returns.

import { type Session, select } from "../kernel/db/database.ts";
import { columnsOf, type Lookup, namesOf, View } from "../kernel/db/table.ts";
import { find, IN_BUCKET } from "../ledger/lookups.ts";
import type { Version } from "../ledger/rows.ts";
import { objectsTable, uploadsTable } from "../ledger/tables.ts";
import type { BucketRef } from "./folders.ts";
import { type Skip, skipScan, type Walk } from "./skip-scan.ts";

/** From `key` up to, and not including, `beforeKey`. Of the rows at `key` itself, only those past `after` count. */
export interface Stretch<Tiebreak> {
  key: string;
  after: Tiebreak;
  beforeKey: string;
  limit: number;
}

const LISTED = ["key", "sizeBytes", "etag", "storageClass", "modifiedAtMs"] as const;
export type ListedObject = Pick<Version, (typeof LISTED)[number]>;
export type ListedVersion = ListedObject &
  Pick<Version, "position" | "versionId" | "isMarker" | "tags" | "layout"> & { isLatest: boolean };

const listedObjects = objectsTable.pick(...LISTED);
const versionColumns = objectsTable.pick(...LISTED, "position", "versionId", "isMarker", "tags", "layout");
const listedVersions = new View<ListedVersion>("", [...versionColumns.columns, ...columnsOf({ isLatest: "boolean" })]);

/** What a listing shows of a version. */
export type VersionEntry = Omit<ListedVersion, "tags" | "layout">;
const briefVersions = versionColumns.omit("tags", "layout");
const versionEntries = listedVersions.omit("tags", "layout");

/** An upload's headers and tags may be many times as long as all this. */
const listedUploads = uploadsTable.pick(
  "key",
  "uploadId",
  "storageClass",
  "initiator",
  "checksumAlgorithm",
  "checksumType",
  "partBytes",
  "createdAtMs",
  "activeAtMs",
);
export type ListedUpload = ReturnType<typeof listedUploads.decode>;

/** The `after` of a stretch that begins with all the versions of its first key. */
export const BEFORE_ALL_VERSIONS = Number.MIN_SAFE_INTEGER;

/** A key has one current object, so `after` says only whether to pass over the first key. */
export function scanObjects(
  session: Session,
  { tenantId, bucketId }: BucketRef,
  stretch: Stretch<boolean>,
): Promise<ListedObject[]> {
  const { key, after, beforeKey, limit } = stretch;
  const clause = `${IN_BUCKET} and key ${after ? ">" : ">="} ? and key < ? order by key limit ?`;
  return select(session, listedObjects, clause, [tenantId, bucketId, key, beforeKey, limit]);
}

const isLatestMarker = (table: string) => `is_marker
  and not exists (select 1 from objects as newer where (newer.tenant_id, newer.bucket_id, newer.key) = (${table}.tenant_id, ${table}.bucket_id, ${table}.key))
  and not exists (select 1 from history as newer where (newer.tenant_id, newer.bucket_id, newer.key) = (${table}.tenant_id, ${table}.bucket_id, ${table}.key)
                  and newer.position < ${table}.position)`;

export const scanVersions = (session: Session, bucket: BucketRef, stretch: Stretch<number>): Promise<ListedVersion[]> =>
  scanVersionsAs(listedVersions, session, bucket, stretch);

export const scanVersionEntries = (
  session: Session,
  bucket: BucketRef,
  stretch: Stretch<number>,
): Promise<VersionEntry[]> => scanVersionsAs(versionEntries, session, bucket, stretch);

/** The last column of `view` is `isLatest`, which no table has. */
async function scanVersionsAs<Row>(
  view: View<Row>,
  session: Session,
  { tenantId, bucketId }: BucketRef,
  stretch: Stretch<number>,
): Promise<Row[]> {
  const { key, after, beforeKey, limit } = stretch;
  const branches = [
    [
      "objects",
      "true",
      "key >= ? and key < ? and (key > ? or position > ?) order by key",
      [key, beforeKey, key, after],
    ],
    [
      "history",
      isLatestMarker("history"),
      "key = ? and key < ? and position > ? order by position",
      [key, beforeKey, after],
    ],
    ["history", isLatestMarker("history"), "key > ? and key < ? order by key, position", [key, beforeKey]],
  ] as const;
  const sql = branches.map(
    ([table, isLatest, condition]) =>
      `select * from (select ${namesOf(view.columns.slice(0, -1))}, ${isLatest} from ${table} ${IN_BUCKET} and ${condition} limit ?) as branch`,
  );
  const params = branches.flatMap(([, , , bounds]) => [tenantId, bucketId, ...bounds, limit]);
  return (await session.query(`${sql.join(" union all ")} order by key, position limit ?`, [...params, limit])).map(
    view.decode,
  );
}

/** The whole rows of listed versions. One that has gone, or become current or noncurrent meanwhile, is left out. */
export async function fullVersions(session: Session, bucket: BucketRef, listed: ListedVersion[]): Promise<Version[]> {
  const { tenantId, bucketId } = bucket;
  const read = async (
    lookup: Lookup<Version, Pick<Version, "tenantId" | "bucketId" | "key" | "position">>,
    some: ListedVersion[],
  ) => {
    const keys = some.map(({ key, position }) => ({ tenantId, bucketId, key, position }));
    const found = keys.length > 0 ? await session.lookUp(lookup, keys) : [];
    return found.flatMap((rows, index) => rows.filter(({ position }) => position === keys[index]?.position));
  };
  const isCurrent = (row: ListedVersion) => row.isLatest && !row.isMarker;
  return [
    ...(await read(find.object, listed.filter(isCurrent))),
    ...(await read(
      find.version,
      listed.filter((row) => !isCurrent(row)),
    )),
  ];
}

export function scanUploads(
  session: Session,
  { tenantId, bucketId }: BucketRef,
  stretch: Stretch<string>,
): Promise<ListedUpload[]> {
  const { key, after, beforeKey, limit } = stretch;
  const clause = `${IN_BUCKET} and (key, upload_id) > (?, ?) and key < ? order by key, upload_id limit ?`;
  return select(session, listedUploads, clause, [tenantId, bucketId, key, after, beforeKey, limit]);
}

const walkOf = ({ table, columns }: Pick<View<unknown>, "table" | "columns">): Walk => ({
  table,
  columns: columns.map(({ name }) => name),
});

async function skipThrough<Row>(session: Session, bucket: BucketRef, view: View<Row>, skip: Skip, tiebreak?: string) {
  const { sql, params } = skipScan(session.dialect, bucket, { ...walkOf(view), ...(tiebreak && { tiebreak }) }, skip);
  const rows = await session.query(
    `with recursive ${sql} select ${view.list} from ${view.table}_walk order by step`,
    params,
  );
  return rows.map(view.decode);
}

export const skipObjects = (session: Session, bucket: BucketRef, skip: Skip): Promise<ListedObject[]> =>
  skipThrough(session, bucket, listedObjects, skip);

export const skipUploads = (session: Session, bucket: BucketRef, skip: Skip): Promise<ListedUpload[]> =>
  skipThrough(session, bucket, listedUploads, skip, "upload_id");

/**
 * Each of the two tables of versions gives up to `limit` rows. So a folder, or a key that `isOnePerKey`, may come twice,
 * and only the first `limit` that differ are certain to have none missing between them.
 */
export async function skipVersions(
  session: Session,
  bucket: BucketRef,
  skip: Skip,
  isOnePerKey = false,
): Promise<VersionEntry[]> {
  const { columns } = walkOf(briefVersions);
  const walks = [
    { table: "objects", columns },
    { table: "history", columns: [...columns, "tenant_id", "bucket_id"], tiebreak: "position", isOnePerKey },
  ].map((walk) => skipScan(session.dialect, bucket, walk, skip));
  const rows = await session.query(
    `with recursive ${walks.map(({ sql }) => sql)}
     select ${columns}, true from objects_walk union all select ${columns}, ${isLatestMarker("history_walk")} from history_walk
     order by key, position`,
    walks.flatMap(({ params }) => params),
  );
  return rows.map(versionEntries.decode);
}
