import type { BucketRef } from "../../accounts/folders.ts";
import { fullestFolders } from "../../accounts/fullest-folders.ts";
import { bucketPages } from "../../accounts/queries.ts";
import type { Stretch } from "../../accounts/scans.ts";
import { type Session, select } from "../../kernel/db/database.ts";
import { chargedBytes } from "../../ledger/counters.ts";
import { IN_BUCKET } from "../../ledger/lookups.ts";
import { bucketLimits, tenantLimits } from "../../ledger/plans.ts";
import type { Plan, Tenant } from "../../ledger/rows.ts";
import { slotsTable } from "../../ledger/tables.ts";

/** The slots that are still charged. */
export const scanOpenSlots = (
  session: Session,
  { tenantId, bucketId }: BucketRef,
  { key, after, beforeKey, limit }: Stretch<string>,
) =>
  select(
    session,
    slotsTable,
    `${IN_BUCKET} and key >= ? and key < ? and (key > ? or slot_id > ?) and sweep_at_ms is not null order by key, slot_id limit ?`,
    [tenantId, bucketId, key, beforeKey, key, after, limit],
  );

/** Names one of a tenant's accounts that holds more than its limit on bytes, if any does. */
export async function accountOverLimit(session: Session, tenant: Tenant, plan: Plan | undefined, nowMs: number) {
  if (chargedBytes(tenant) > (tenantLimits(tenant, plan, nowMs).totalMaxBytes ?? Infinity))
    return `Tenant "${tenant.name}"`;
  for await (const page of bucketPages(session, tenant))
    for (const bucket of page) {
      if (chargedBytes(bucket) > (bucketLimits(bucket, plan, nowMs).maxBytes ?? Infinity))
        return `Bucket "${bucket.name}"`;
      if (!bucket.folderIndex) continue;
      const [fullest] = await fullestFolders(session, bucket, { limit: 1, bytesOnly: true }, nowMs);
      if (fullest && fullest.share > 1) return `Folder "${bucket.name}/${fullest.folder.name}"`;
    }
  return undefined;
}
