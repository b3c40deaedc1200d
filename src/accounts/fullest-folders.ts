import { allOf, type Condition, containing } from "../kernel/db/conditions.ts";
import { type Session, select } from "../kernel/db/database.ts";
import { chargedBytes, chargedObjects, shareOfLimit } from "../ledger/counters.ts";
import { folderOf, isVoid } from "../ledger/folders.ts";
import { folderLimits } from "../ledger/plans.ts";
import { BEYOND, comesAfter } from "../ledger/prefixes.ts";
import type { FolderQuota } from "../ledger/quotas.ts";
import type { Folder } from "../ledger/rows/folders.ts";
import type { Bucket } from "../ledger/rows.ts";
import { foldersTable } from "../ledger/tables.ts";
import { CHARGED } from "./search.ts";

const PAGE_ROWS = 500;
/** Other reads take their turns between statements, so none may look through more rows than this. */
const STRETCH_ROWS = 5000;

export interface FolderFill {
  folder: Folder;
  limits: FolderQuota;
  /** Of the limit that it is nearest. */
  share: number;
}

export type FillPlace = [share: number, name: string];

interface FolderSearch {
  prefix?: string | undefined;
  search?: string | undefined;
  after?: FillPlace | undefined;
  limit: number;
  /** Leaves limits on objects out of the ranking. */
  bytesOnly?: boolean;
}

export const placeOfFill = ({ share, folder }: FolderFill): FillPlace => [share, folder.name];

const isLater = ([share, name]: FillPlace, [otherShare, otherName]: FillPlace) =>
  share === otherShare ? comesAfter(name, otherName) : share < otherShare;

/** Holds for every folder that is fuller than `share`. One that a rule limits has at least the least limit of any rule. */
function perhapsFullerThan(
  share: number,
  { folderIndex }: Bucket,
  bytesOnly: boolean | undefined,
): Condition | undefined {
  const sets = (folderIndex?.rules ?? []).flatMap(({ limits, ownerLimits }) => [limits, ownerLimits]);
  const leastOf = (name: "maxBytes" | "maxObjects") => Math.min(...sets.map((limits) => limits?.[name] ?? Infinity));
  const least = [leastOf("maxBytes"), bytesOnly ? Infinity : leastOf("maxObjects")];
  if (least.includes(0)) return undefined;
  const above = "> cast(? as double precision)";
  return [
    `(rule_id is null or ${CHARGED} ${above} or used_objects + reserved_objects ${above})`,
    ...least.map((limit) => (limit === Infinity ? null : share * limit)),
  ];
}

/**
 * A bucket's folders, the fullest first. Shares have no index, which every upload would have to update. So the database
 * looks through the folders a stretch at a time, and returns only those that may be fuller than the ones found so far.
 */
export async function fullestFolders(
  session: Session,
  bucket: Bucket,
  { prefix = "", search, after, limit, bytesOnly }: FolderSearch,
  nowMs: number,
): Promise<FolderFill[]> {
  function fillOf(row: Folder): FolderFill[] {
    const folder = isVoid(bucket, row) ? undefined : folderOf(bucket, row.name, row);
    if (!folder) return [];
    const limits = folderLimits(folder, bucket, nowMs);
    const ofObjects = bytesOnly ? 0 : shareOfLimit(chargedObjects(folder), limits.maxObjects);
    return [{ folder, limits, share: Math.max(shareOfLimit(chargedBytes(folder), limits.maxBytes), ofObjects) }];
  }

  let fullest: FolderFill[] = [];
  for (let from: Condition = ["name >= ?", prefix]; ; ) {
    const onward: Condition[] = [["tenant_id = ? and bucket_id = ?", bucket.tenantId, bucket.bucketId], from];
    const [rest, restParams] = allOf(...onward, ["name < ?", prefix + BEYOND]);
    const [[end] = []] = (await session.query(
      `select name from folders where ${rest} order by name limit 1 offset ${STRETCH_ROWS}`,
      restParams,
    )) as [string][];
    const leastFull = fullest[limit - 1];
    const [where, params] = allOf(
      ...onward,
      ["name < ?", end ?? prefix + BEYOND],
      containing(search, "name"),
      leastFull && perhapsFullerThan(leastFull.share, bucket, bytesOnly),
    );
    const rows = await select(session, foldersTable, `where ${where} order by name limit ?`, [...params, PAGE_ROWS]);
    const fills = rows.flatMap(fillOf).filter((fill) => !after || isLater(placeOfFill(fill), after));
    // The sort is stable, so those that are equally full stay in the order of their names.
    fullest = [...fullest, ...fills].sort((a, b) => b.share - a.share).slice(0, limit);
    const last = rows[PAGE_ROWS - 1];
    if (last) from = ["name > ?", last.name];
    else if (end !== undefined) from = ["name >= ?", end];
    else return fullest;
  }
}
