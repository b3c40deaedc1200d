import { OPERATOR_ROWS } from "../kernel/db/table.ts";
import { MAX_RESERVATIONS_PER_KEY, MAX_REVISED_CREDITS, MAX_UPLOADS_PER_KEY } from "./limits.ts";
import type { KeyRange } from "./prefixes.ts";
import { comesAfter } from "./prefixes.ts";
import type { Bucket } from "./rows.ts";
import {
  bucketsTable,
  foldersTable,
  garbageTable,
  historyTable,
  keptLimitsTable,
  metersTable,
  objectsTable,
  packsTable,
  partsTable,
  reservationsTable,
  slotsTable,
  tenantsTable,
  uploadsTable,
  usageDaysTable,
} from "./tables.ts";

const BUCKET = ["tenantId", "bucketId"] as const;
const KEY = [...BUCKET, "key"] as const;
const IS_OPEN = "and sweep_at_ms is not null";
const IS_CREDITED = `and granted_bytes > 0 limit ${MAX_REVISED_CREDITS}`;

/** S3's limit. */
const MAX_PARTS = 10_000;
const PARTS_PER_PAGE = 250;
/** Release 0.2 had no limit, and may have left more. */
const RESERVATIONS_BOUND = 10 * MAX_RESERVATIONS_PER_KEY;

export const find = {
  tenantByName: tenantsTable.by(["name"], "and live"),
  bucket: bucketsTable.by([...BUCKET]),
  bucketByName: bucketsTable.by(["name"]),
  folder: foldersTable.by([...BUCKET, "name"]),
  namedFolders: foldersTable.by([...BUCKET], "and rule_id is null").atMost(OPERATOR_ROWS),
  keptLimits: keptLimitsTable.by(["tenantId", "name"]),
  keptLimitsOfTenant: keptLimitsTable.by(["tenantId"]).atMost(OPERATOR_ROWS),
  meters: metersTable.by([...BUCKET]).atMost(OPERATOR_ROWS),
  metersOfTenant: metersTable.by(["tenantId"]).atMost(OPERATOR_ROWS),
  openDays: usageDaysTable.by([...BUCKET], "and feed_number is null").atMost(OPERATOR_ROWS),
  object: objectsTable.by([...KEY]),
  version: historyTable.by([...KEY, "position"]),
  nullVersion: historyTable.by([...KEY], "and version_id = 'null'"),
  reservationsAtKey: reservationsTable.by([...KEY]).atMost(RESERVATIONS_BOUND),
  creditedReservations: reservationsTable.by([...BUCKET], IS_CREDITED),
  uploadsAtKey: uploadsTable.by([...KEY]).atMost(MAX_UPLOADS_PER_KEY),
  creditedUploads: uploadsTable.by([...BUCKET], IS_CREDITED),
  part: partsTable.by(["tenantId", "contentId", "partNumber"]),
  parts: partsTable.by(["tenantId", "contentId"]).atMost(MAX_PARTS),
  firstParts: partsTable.by(["tenantId", "contentId"], `order by part_number limit ${PARTS_PER_PAGE}`),
  emptyParts: partsTable.by(["tenantId", "contentId"], `and size_bytes = 0 limit ${PARTS_PER_PAGE}`),
  pack: packsTable.by(["tenantId", "contentId"]),
  slot: slotsTable.by(["tenantId", "slotId"]),
  slotsAtKey: slotsTable.by([...KEY], IS_OPEN).atMost(RESERVATIONS_BOUND),
  garbage: garbageTable.by(["tenantId", "contentId"]),
};

/** Depths are powers of two, so that there are few statements to prepare. */
export const NEWEST_VERSIONS = Array.from({ length: 15 }, (_, power) =>
  historyTable.by([...KEY], `order by position limit ${2 ** power}`),
);

export const IN_BUCKET = "where tenant_id = ? and bucket_id = ?";

/** The `where` clause of a range of keys. It has one lower bound, since an index scan begins at only one. */
export function inRange(
  { tenantId, bucketId }: Pick<Bucket, "tenantId" | "bucketId">,
  { from, after, through }: KeyRange,
  end: "<=" | "<" = "<=",
) {
  const [test, start] = comesAfter(from, after) ? [">=", from] : [">", after];
  return { sql: `${IN_BUCKET} and key ${test} ? and key ${end} ?`, params: [tenantId, bucketId, start, through] };
}
