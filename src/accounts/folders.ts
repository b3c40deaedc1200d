import { pointReads, type Session, scalar, select } from "../kernel/db/database.ts";
import { folderOf } from "../ledger/folders.ts";
import { holdings } from "../ledger/holdings.ts";
import { IN_BUCKET, inRange } from "../ledger/lookups.ts";
import type { KeyRange } from "../ledger/prefixes.ts";
import { BEYOND } from "../ledger/prefixes.ts";
import type { Folder } from "../ledger/rows/folders.ts";
import type { Bucket, Counters } from "../ledger/rows.ts";
import { bucketsTable, foldersTable } from "../ledger/tables.ts";

export type BucketRef = Pick<Bucket, "tenantId" | "bucketId">;

const sums = foldersTable.pick(
  "usedBytes",
  "usedObjects",
  "noncurrentBytes",
  "partBytes",
  "reservedBytes",
  "reservedObjects",
  "creditBytes",
);

/** The next keys under a prefix: as many as have `rows` rows in any one table, and all the rows of the last. */
export async function nextRange(
  session: Session,
  bucket: BucketRef,
  prefix: string,
  after: string,
  rows: number,
): Promise<KeyRange> {
  const rest = { from: prefix, after, through: prefix + BEYOND };
  const { sql, params } = inRange(bucket, rest);
  const ends = Object.keys(holdings).map(
    (table) => `select * from (select key from ${table} ${sql} order by key limit 1 offset ?) as last`,
  );
  const through = await scalar<string>(
    session,
    `select min(key) from (${ends.join(" union all ")}) as ends`,
    ends.flatMap(() => [...params, rows - 1]),
  );
  return { ...rest, through: through ?? rest.through };
}

/** All the keys under a prefix, range by range. */
export async function* rangesUnder(
  session: Session,
  bucket: BucketRef,
  prefix: string,
  rows: number,
  signal?: AbortSignal,
): AsyncIterable<KeyRange> {
  for (let after = ""; after !== prefix + BEYOND; signal?.throwIfAborted()) {
    const range = await nextRange(session, bucket, prefix, after, rows);
    yield range;
    after = range.through;
  }
}

export async function sumRange(session: Session, bucket: BucketRef, range: KeyRange): Promise<Partial<Counters>> {
  const { sql, params } = inRange(bucket, range);
  const held = Object.entries(holdings).map(([table, holding]) => {
    const columns = sums.columns.map(({ field, name }) => `${holding.sql(field as keyof Counters)} as ${name}`);
    return `select ${columns} from ${table} ${sql}`;
  });
  const totals = sums.columns.map(({ name }) => `cast(coalesce(sum(${name}), 0) as bigint)`);
  const [values = []] = await session.query(
    `select ${totals} from (${held.join(" union all ")}) as held`,
    held.flatMap(() => params),
  );
  return sums.decode(values);
}

/** The account of a prefix, if it was given limits by name or a rule covers it. */
export async function folderAt(session: Session, bucket: Bucket, prefix: string): Promise<Folder | undefined> {
  const params = [bucket.tenantId, bucket.bucketId, prefix];
  return folderOf(
    bucket,
    prefix,
    (await select(pointReads(session), foldersTable, `${IN_BUCKET} and name = ?`, params))[0],
  );
}

/** The stored rows of folders, including those left over from a deleted bucket or rule. */
export const scanFolders = (
  session: Session,
  { tenantId, bucketId }: BucketRef,
  afterName: string,
  limit: number,
): Promise<Folder[]> =>
  select(session, foldersTable, `${IN_BUCKET} and name > ? order by name limit ?`, [
    tenantId,
    bucketId,
    afterName,
    limit,
  ]);

export const scanTenantFolders = (
  session: Session,
  tenantId: string,
  after: [bucketId: string, name: string],
  limit: number,
) =>
  select(
    session,
    foldersTable.pick("tenantId", "bucketId", "name", "ruleId"),
    "where tenant_id = ? and (bucket_id, name) > (?, ?) order by bucket_id, name limit ?",
    [tenantId, ...after, limit],
  );

/** A folder or a rule that is still being counted. */
export interface Count extends BucketRef {
  prefix: string;
  countedThrough: string | null;
}

export async function unfinishedCounts(session: Session, tenantId: string, limit: number): Promise<Count[]> {
  const named = await select(
    session,
    foldersTable.pick("bucketId", "name", "countedThrough"),
    `where tenant_id = ? and rule_id is null and counted_through is not null
       and exists (select 1 from buckets where (tenant_id, bucket_id) = (folders.tenant_id, folders.bucket_id)) limit ?`,
    [tenantId, limit],
  );
  const indexed = bucketsTable.pick("bucketId", "folderIndex");
  const buckets = await select(session, indexed, "where tenant_id = ? and folder_index is not null", [tenantId]);
  const rules = buckets.flatMap(({ bucketId, folderIndex }) =>
    (folderIndex?.rules ?? []).map(({ pattern, countedThrough }) => ({ bucketId, name: pattern, countedThrough })),
  );
  return [...named, ...rules]
    .filter(({ countedThrough }) => countedThrough !== null)
    .map(({ bucketId, name, countedThrough }) => ({ tenantId, bucketId, prefix: name, countedThrough }));
}
