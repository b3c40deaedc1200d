// A resumable slot grows by pieces, each a blob. A piece is tentative garbage while it is written, and then a part of
// the slot's reservation. The last piece and the object commit together.
import { DAY_MS } from "../../base/time.ts";
import { addingData } from "../../kernel/command.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { command, type Txn } from "../../ledger/command.ts";
import { isInline, partsContent } from "../../ledger/content.ts";
import { checkKeyUse, type KeyUse } from "../../ledger/encryption.ts";
import { digestsOf } from "../../ledger/fields.ts";
import { blobOf, discard, findTentative, takeOver } from "../../ledger/garbage.ts";
import { loadGarbage, loadParts } from "../../ledger/loads.ts";
import { checkLockStart } from "../../ledger/locks.ts";
import { checkUnpacked } from "../../ledger/packs.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import type { Bucket } from "../../ledger/rows.ts";
import { rejectSlot } from "../../ledger/slots.ts";
import { partsTable, slotsTable } from "../../ledger/tables.ts";
import { loadLineage } from "./grants.ts";
import {
  beginBlob,
  type Delivery,
  extendSlot,
  ifOpen,
  isRevoked,
  landSlot,
  loadSlot,
  objectionTo,
  type SlotRef,
} from "./slot-rules.ts";

/** A slot's bytes hold room and are not billed, so a byte a day must not keep them for ever. */
const MAX_LIFE_MS = 30 * DAY_MS;

/** A slot as its caller saw it. The offset only grows, so the same offset means the same parts. */
type SlotAt = SlotRef & { offsetBytes: number };

export interface Piece extends SlotAt, Delivery, KeyUse {
  partNumber: number;
  /** The parts, from `partNumber` on, whose bytes it begins with and which it replaces. */
  mergedNumbers: number[];
  /** Given with the last of several pieces. */
  objectEtag?: string | undefined;
}

/** Of two requests that write from one offset, the first to commit wins, and the other is refused here. */
const ifUnmoved =
  <Input>(decide: (txn: Txn, bucket: Bucket, slot: Slot, input: Input) => unknown) =>
  (txn: Txn, input: Input & SlotAt): Slot | Refusal => {
    const slot = txn.rows(slotsTable).get(txn.tenant.tenantId, input.slotId);
    if (slot && slot.receivedBytes !== input.offsetBytes) return new Refusal("OffsetMismatch");
    return ifOpen(decide)(txn, input);
  };

/** As with the parts of a multipart upload, each step is checked: it could otherwise go on for days. */
const unlessStopped =
  <Input>(decide: (txn: Txn, bucket: Bucket, slot: Slot, input: Input) => unknown) =>
  (txn: Txn, bucket: Bucket, slot: Slot, input: Input) => {
    if (isRevoked(txn, slot)) return rejectSlot(txn, bucket, slot, "grant-revoked");
    if (txn.tenant.frozen) return new Refusal("TenantFrozen");
    if (txn.tenant.suspended) return new Refusal("TenantSuspended");
    return decide(txn, bucket, slot, input);
  };

const renew = (txn: Txn, slot: Slot) =>
  extendSlot(txn, slot, Math.min(txn.nowMs + (slot.idleMs ?? 0), slot.createdAtMs + MAX_LIFE_MS));

export const renewSlot = command(
  [loadSlot, loadLineage],
  ifOpen(unlessStopped((txn, _bucket, slot, _: SlotRef) => renew(txn, slot))),
);

export const beginPiece = addingData(
  command(
    [loadSlot, loadLineage],
    ifUnmoved(
      unlessStopped((txn, bucket, slot, { contentId, sizeBytes }: SlotAt & { contentId: string; sizeBytes: number }) =>
        beginBlob(txn, bucket, slot, contentId, sizeBytes),
      ),
    ),
  ),
);

function loadMerged(loader: Loader, { slotId, mergedNumbers }: Piece): void {
  for (const partNumber of mergedNumbers) loadParts(loader, slotId, partNumber);
}

function addPiece(txn: Txn, bucket: Bucket, slot: Slot, piece: Piece) {
  const { tenantId, slotId } = slot;
  const { contentId: blobId, sizeBytes, partNumber, objectEtag } = piece;
  const parts = txn.rows(partsTable);
  const blob = findTentative(txn, blobId);
  if (!isInline(piece) && !blob) return new Refusal("ReservationExpired");
  const lost = checkKeyUse(txn, piece);
  if (lost) return lost;
  const merged = piece.mergedNumbers.flatMap((number) => parts.get(tenantId, slotId, number) ?? []);
  const receivedBytes = merged.reduce((sum, part) => sum - part.sizeBytes, piece.offsetBytes + sizeBytes);
  const isLast = receivedBytes === slot.declaredBytes;
  if (isLast) {
    const reason = objectionTo(txn, bucket, slot, receivedBytes);
    if (reason) return rejectSlot(txn, bucket, slot, reason);
    const refusal = checkLockStart(txn, bucket, null) ?? checkUnpacked(txn, piece);
    if (refusal) return refusal;
  }

  if (blob) takeOver(txn, bucket, blob);
  for (const part of merged) {
    parts.delete(part);
    discard(txn, bucket, blobOf(part, slot), "nobody");
  }
  slot.receivedBytes = receivedBytes;
  if (isLast && objectEtag === undefined) return landSlot(txn, bucket, slot, piece);
  const modifiedAtMs = txn.tenant.clockMs;
  parts.put({ tenantId, contentId: slotId, partNumber, blobId, sizeBytes, modifiedAtMs, ...digestsOf(piece) });
  if (objectEtag === undefined) return renew(txn, slot);
  landSlot(txn, bucket, slot, { ...partsContent(slotId, receivedBytes, slot), etag: objectEtag, checksum: null });
  return undefined;
}

export const commitPiece = command(
  [loadSlot, loadLineage, loadGarbage, loadMerged],
  ifUnmoved(unlessStopped(addPiece)),
);

/** A part could not be read back. If the offset has moved, another request has merged it and nothing is lost. */
export const rejectDamaged = command(
  [loadSlot],
  ifUnmoved((txn, bucket, slot, _: SlotAt) => rejectSlot(txn, bucket, slot, "damaged")),
);
