import { PlimsollError } from "../../base/errors.ts";
import { ownerOfId } from "../../base/ids.ts";
import { pointReads, type Session, select } from "../../kernel/db/database.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import type { Part } from "../../ledger/rows.ts";
import { partsTable, slotsTable } from "../../ledger/tables.ts";
import type { Grant } from "./rows.ts";
import { grantById, grantsTable } from "./tables.ts";

const OPEN = "where tenant_id = ? and sweep_at_ms is not null";
export async function findSlot(session: Session, slotId: string): Promise<Slot> {
  const [slot] = await select(pointReads(session), slotsTable, "where tenant_id = ? and slot_id = ?", [
    ownerOfId(slotId),
    slotId,
  ]);
  if (!slot) throw new PlimsollError("NoSuchSlot");
  return slot;
}

export const slotsBySweep = (session: Session, tenantId: string, limit: number): Promise<Slot[]> =>
  select(session, slotsTable, `${OPEN} and not is_stuck order by sweep_at_ms limit ?`, [tenantId, limit]);

export const stuckSlots = (session: Session, tenantId: string, afterId: string, limit: number): Promise<Slot[]> =>
  select(session, slotsTable, `${OPEN} and is_stuck and slot_id > ? order by slot_id limit ?`, [
    tenantId,
    afterId,
    limit,
  ]);

const OF_SLOT = "where tenant_id = ? and content_id = ?";
const partEtags = partsTable.pick("etag");

/** The last parts of a resumable slot, in order. */
export const lastParts = async (session: Session, { tenantId, slotId }: Slot, limit: number): Promise<Part[]> =>
  (
    await select(pointReads(session), partsTable, `${OF_SLOT} order by part_number desc limit ?`, [
      tenantId,
      slotId,
      limit,
    ])
  ).reverse();

export const etagsBefore = (session: Session, { tenantId, slotId }: Slot, partNumber: number) =>
  select(session, partEtags, `${OF_SLOT} and part_number < ? order by part_number`, [tenantId, slotId, partNumber]);

const grantsById = async (session: Session, grantIds: string[]) =>
  (
    await session.lookUp(
      grantById,
      grantIds.map((grantId) => ({ tenantId: ownerOfId(grantId), grantId })),
    )
  ).flat();

/** The grant with its ancestors, the oldest first. */
export async function withLineage(session: Session, grants: Grant[]): Promise<{ grant: Grant; lineage: Grant[] }[]> {
  const ancestorIds = [...new Set(grants.flatMap((grant) => grant.ancestorIds))];
  const ancestors = new Map(
    (ancestorIds.length > 0 ? await grantsById(session, ancestorIds) : []).map((grant) => [grant.grantId, grant]),
  );
  return grants.map((grant) => ({
    grant,
    lineage: [...grant.ancestorIds.flatMap((id) => ancestors.get(id) ?? []), grant],
  }));
}

export async function findGrant(session: Session, grantId: string) {
  const [found] = await withLineage(session, await grantsById(session, [grantId]));
  if (!found) throw new PlimsollError("NoSuchGrant");
  return found;
}

/** The newest first, since ids sort by time. */
export const listGrants = (
  session: Session,
  tenantId: string,
  bucketId: string,
  beforeId: string | undefined,
  limit: number,
): Promise<Grant[]> =>
  select(
    session,
    grantsTable,
    `where tenant_id = ? and bucket_id = ? ${beforeId ? "and grant_id < ?" : ""} order by grant_id desc limit ?`,
    [tenantId, bucketId, ...(beforeId ? [beforeId] : []), limit],
  );
