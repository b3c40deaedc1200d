import { DAY_MS } from "../../base/time.ts";
import { audit } from "../../kernel/audit/record.ts";
import { addingData } from "../../kernel/command.ts";
import { noteSetAside, schedule } from "../../kernel/jobs/tasks.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { inBucket } from "../../ledger/accounts.ts";
import { admitObject } from "../../ledger/admission.ts";
import { command } from "../../ledger/command.ts";
import {
  blobContent,
  FIRST_STORE_ID,
  isInline,
  type Located,
  locationOf,
  partsContent,
  placeIn,
} from "../../ledger/content.ts";
import { refreshCredit, reservationsAt } from "../../ledger/credit.ts";
import { checkKeyUse, type KeyUse } from "../../ledger/encryption.ts";
import { findTentative, notePeak, noteSlotsPeak, takeOver } from "../../ledger/garbage.ts";
import { loadGarbage, loadKey, loadWork } from "../../ledger/loads.ts";
import { checkLockStart } from "../../ledger/locks.ts";
import { kindOf } from "../../ledger/meter.ts";
import { checkUnpacked } from "../../ledger/packs.ts";
import type { Slot } from "../../ledger/rows/slots.ts";
import { rejectSlot, slotsOf } from "../../ledger/slots.ts";
import { slotsTable } from "../../ledger/tables.ts";
import { checkReservations, openReservation } from "../../ledger/unfinished.ts";
import { chargeGrants, checkGrants, liveLineage, loadLineage } from "./grants.ts";
import {
  beginBlob,
  type Delivery,
  descriptionOf,
  extendSlot,
  ifOpen,
  landSlot,
  loadSlot,
  objectionTo,
  resourceOf,
  type SlotRef,
  summaryOf,
} from "./slot-rules.ts";

/** Every write to a key reads its open slots. */
const MAX_SLOTS_PER_KEY = 1000;

export type Attempt = SlotRef & { contentId: string };
export type NewSlot = SlotRef &
  Pick<Slot, "declaredBytes" | "contentType" | "isDirect" | "metadata"> & {
    lifeMs: number;
    isResumable?: boolean;
    storageClass?: string;
    place?: Located;
    mustEncrypt?: boolean;
  };

export const createSlot = addingData(
  command(
    [loadKey, loadLineage, loadWork],
    inBucket(
      (
        txn,
        bucket,
        { lifeMs, place = placeIn(FIRST_STORE_ID), mustEncrypt, isResumable, ...terms }: NewSlot,
      ): Slot | Refusal => {
        const encryption: Slot["encryption"] = mustEncrypt || bucket.revisions?.encryption ? "tenant" : null;
        const input = { storageClass: "STANDARD", ...terms, encryption, isDirect: terms.isDirect && !encryption };
        const { bucketId, key, slotId, declaredBytes: sizeBytes } = input;
        const content = (isResumable ? partsContent : blobContent)(slotId, sizeBytes, place);
        const kind = kindOf(input.contentType);
        const lineage = liveLineage(txn, input.grantIds);
        if (lineage instanceof Refusal) return lineage;
        if (slotsOf(txn, reservationsAt(txn, bucket, key)).length >= MAX_SLOTS_PER_KEY)
          return new Refusal("TooManySlots");
        const incoming = { ...content, ...descriptionOf(input) };
        const quote =
          checkReservations(txn, bucket, key) ??
          checkGrants(lineage, kind, sizeBytes) ??
          admitObject(txn, bucket, key, incoming, true);
        if (quote instanceof Refusal) return quote;

        chargeGrants(txn, lineage, sizeBytes);
        const expiresAtMs = Math.min(txn.nowMs + lifeMs, ...lineage.map((grant) => grant.expiresAtMs));
        const { grantedBytes, objects, overheadBytes } = quote;
        openReservation(txn, bucket, {
          bucketId,
          key,
          ...content,
          grantedBytes,
          objects,
          overheadBytes,
          isSlot: true,
        });
        const slot: Slot = {
          ...input,
          ...locationOf(content),
          tenantId: bucket.tenantId,
          bucketName: bucket.name,
          position: --bucket.lastPosition,
          state: "pending",
          reason: null,
          contentId: null,
          createdAtMs: txn.nowMs,
          expiresAtMs,
          sweepAtMs: expiresAtMs,
          isStuck: false,
          receivedBytes: isResumable ? 0 : null,
          idleMs: isResumable ? lifeMs : null,
        };
        txn.rows(slotsTable).put(slot);
        bucket.openSlots += 1;
        refreshCredit(txn, bucket, key);
        notePeak(txn);
        if (slot.isDirect) noteSlotsPeak(txn, bucket, bucket.garbageBytes);
        schedule(txn, "slot-sweep", expiresAtMs);
        schedule(txn, "retention", txn.nowMs + DAY_MS);
        audit(txn, "CreateSlot", resourceOf(bucket), null, summaryOf(slot));
        return { ...slot };
      },
    ),
  ),
);

/**
 * Records the blob that one attempt to settle a slot will write, as garbage unless the attempt succeeds. Each attempt
 * has its own blob, so a slow one cannot overwrite the object that another has made.
 */
export const beginAttempt = command(
  [loadSlot],
  ifOpen((txn, bucket, slot, { contentId }: Attempt) =>
    slot.state === "pending" ? beginBlob(txn, bucket, slot, contentId, slot.declaredBytes) : undefined,
  ),
);

export const settleSlot = command(
  [loadSlot, loadLineage, loadGarbage],
  ifOpen((txn, bucket, slot, arrival: SlotRef & Delivery & KeyUse) => {
    if (slot.state !== "pending") return undefined;
    const blob = findTentative(txn, arrival.contentId);
    if (!isInline(arrival) && !blob) return new Refusal("ReservationExpired");
    const reason = objectionTo(txn, bucket, slot, arrival.sizeBytes);
    if (reason) return rejectSlot(txn, bucket, slot, reason);
    const refusal = checkKeyUse(txn, arrival) ?? checkLockStart(txn, bucket, null) ?? checkUnpacked(txn, arrival);
    if (refusal) return refusal;

    if (blob) takeOver(txn, bucket, blob);
    landSlot(txn, bucket, slot, arrival);
    return undefined;
  }),
);

export const rejectWrongSize = command(
  [loadSlot],
  ifOpen((txn, bucket, slot, _: SlotRef) => {
    if (slot.state === "pending") rejectSlot(txn, bucket, slot, "wrong-size");
  }),
);

/** The caller found no upload at `lookedAtMs`. This ends the slot only if its URL had expired by then. */
export const lapseSlot = command(
  [loadSlot],
  ifOpen((txn, bucket, slot, { lookedAtMs = txn.nowMs }: SlotRef & { lookedAtMs?: number | undefined }) => {
    if (slot.expiresAtMs > lookedAtMs) return;
    // A frozen tenant cannot send the rest, and is to lose nothing.
    if (txn.tenant.frozen && slot.receivedBytes) extendSlot(txn, slot, txn.nowMs + DAY_MS);
    else rejectSlot(txn, bucket, slot, "expired");
  }),
);

export const cancelSlot = command(
  [loadSlot],
  ifOpen((txn, bucket, slot, _: SlotRef) => rejectSlot(txn, bucket, slot, "cancelled")),
);

/** Moves a slot on which the store failed to a separate queue, so that its retries delay no other slot. */
export const setSlotAside = command(
  [loadSlot],
  ifOpen((txn, _bucket, slot, { code }: SlotRef & { code: string }) => {
    noteSetAside(txn, "stuck-slots", code, slot.isStuck);
    txn.rows(slotsTable).put(Object.assign(slot, { isStuck: true }));
  }),
);
