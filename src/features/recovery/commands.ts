// An upload that was unfinished in a backup may have become an object since. So a restore deletes its rows and makes no
// garbage of it: its blobs are left without an owner, and are never deleted automatically.

import { deleteAllKeys, loadAllKeys } from "../../access/keys.ts";
import { rfc3339 } from "../../base/time.ts";
import { audit } from "../../kernel/audit/record.ts";
import type { Context } from "../../kernel/command.ts";
import { plainCommand } from "../../kernel/command.ts";
import { factsTable } from "../../kernel/fact-rows.ts";
import type { JobName } from "../../kernel/jobs/rows.ts";
import { RESTORED, tasksTable } from "../../kernel/jobs/rows.ts";
import { schedule } from "../../kernel/jobs/tasks.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { findBucket, inBucket } from "../../ledger/accounts.ts";
import { command, type Txn } from "../../ledger/command.ts";
import { refreshCredit } from "../../ledger/credit.ts";
import { takeOver } from "../../ledger/garbage.ts";
import { loadBucket, loadGarbage, loadKey, loadParts } from "../../ledger/loads.ts";
import { lockedAt } from "../../ledger/lock-summary.ts";
import { type Bypass, lockTimeMs } from "../../ledger/locks.ts";
import { find } from "../../ledger/lookups.ts";
import type { Garbage } from "../../ledger/rows.ts";
import { slotsOf } from "../../ledger/slots.ts";
import { garbageTable, partsTable, slotsTable, tenantsTable, uploadsTable } from "../../ledger/tables.ts";
import {
  closeReservation,
  closeUpload,
  findReservation,
  findUpload,
  type ReservationRef,
  type UploadRef,
} from "../../ledger/unfinished.ts";
import { raise } from "../alerts/raise.ts";
import type { RestoreKind } from "../alerts/rows.ts";
import { positionsTable } from "../alerts/tables.ts";

function forgetParts(txn: Txn, contentId: string): void {
  for (const part of txn.rows(partsTable).under(txn.tenant.tenantId, contentId)) txn.rows(partsTable).delete(part);
}

interface RestoreOrder {
  kind: RestoreKind;
  jobs: JobName[];
  epoch: string;
  /** Of replicas that notice the same loss, only the first finds this epoch. */
  fromEpoch?: string;
  /** Only PostgreSQL has one. */
  instance?: string | undefined;
}

const factByName = factsTable.by(["name"]);

/** Locks the service, whose paused task holds a job back for all. */
export const beginRestore = plainCommand(
  [(loader) => loader.find(factByName, { name: "epoch" })],
  (context: Context, { kind, jobs, epoch, fromEpoch, instance }: RestoreOrder) => {
    const { rows, nowMs, doubt } = context;
    if (fromEpoch && fromEpoch !== (rows(factsTable).get("epoch")?.value ?? "0")) return null;
    // The time of an old backup is believed at first, but the changes that it lacks go up to the clock's.
    const rewoundAtMs = String(nowMs + Math.max(0, doubt?.leapMs ?? 0));
    const facts = { epoch, rewoundAtMs, rewoundOn: instance, rewinding: kind === "detected" ? epoch : null };
    for (const [name, value] of Object.entries(facts)) if (value) rows(factsTable).put({ name, value });

    const paused = { dueAtMs: null, cursor: null, failures: 1, code: RESTORED, updatedAtMs: nowMs };
    for (const job of jobs) rows(tasksTable).put({ ...schedule(context, job, nowMs), ...paused });
    audit(context, "Restore", "deployment", null, { kind, epoch, paused: jobs });
    raise(context, { type: "database.restored", kind });
    return null;
  },
);

/** A slot that holds the reservation is cancelled with it. */
export const forgetReservation = command(
  [loadKey, (loader: Loader, { contentId }: ReservationRef) => loadParts(loader, contentId)],
  inBucket((txn, bucket, ref: ReservationRef) => {
    const reservation = findReservation(txn, ref);
    if (!reservation) return null;
    closeReservation(txn, bucket, reservation);
    forgetParts(txn, ref.contentId);
    const [slot] = slotsOf(txn, [reservation]);
    if (slot) {
      txn.rows(slotsTable).put({ ...slot, state: "rejected", reason: "cancelled", sweepAtMs: null });
      bucket.openSlots -= 1;
    }
    refreshCredit(txn, bucket, ref.key);
    return null;
  }),
);

/** Its parts in flight must have been forgotten first. */
export const forgetUpload = command(
  [loadKey, (loader: Loader, { uploadId }: UploadRef) => loadParts(loader, uploadId)],
  inBucket((txn, bucket, ref: UploadRef) => {
    const upload = findUpload(txn, ref);
    if (!upload) return null;
    closeUpload(txn, bucket, upload, "abort");
    forgetParts(txn, ref.uploadId);
    return null;
  }),
);

export const spareUpload = command([loadKey], (txn: Txn, ref: UploadRef) => {
  const upload = findUpload(txn, ref);
  if (upload) txn.rows(uploadsTable).put(Object.assign(upload, { isSpared: true }));
  return null;
});

export const spareSlot = command(
  [(loader: Loader, { slotId }: { slotId: string }) => loader.find(find.slot, { tenantId: loader.scopeId, slotId })],
  (txn: Txn, { slotId }: { slotId: string }) => {
    const slot = txn.rows(slotsTable).get(txn.tenant.tenantId, slotId);
    if (slot) txn.rows(slotsTable).put(Object.assign(slot, { isSpared: true }));
    return null;
  },
);

type GarbageRef = Pick<Garbage, "bucketId" | "contentId">;

/** The blobs of a move, of a try at settling a slot, or of an upload that was given up. */
export const forgetGarbage = command(
  [loadBucket, loadGarbage, (loader: Loader, { contentId }: GarbageRef) => loadParts(loader, contentId)],
  (txn: Txn, { bucketId, contentId }: GarbageRef) => {
    const garbage = txn.rows(garbageTable).get(txn.tenant.tenantId, contentId);
    if (!garbage) return null;
    takeOver(txn, findBucket(txn, bucketId), garbage);
    forgetParts(txn, contentId);
    return null;
  },
);

/** A purge that a lock would stop halfway does not begin. */
function checkLocks(txn: Txn, bypass: Bypass | undefined): Refusal | undefined {
  const locked = lockedAt(txn.tenant.lockSummary, lockTimeMs(txn));
  if (locked?.complianceUntilMs)
    return Refusal.saying(
      "ObjectLocked",
      `The tenant has versions that are locked in COMPLIANCE mode until ${rfc3339(locked.complianceUntilMs)}. Suspend it now, and purge it then.`,
    );
  if (!locked || bypass) return undefined;
  return Refusal.saying(
    "ObjectLocked",
    "The tenant has versions under governance retention or legal holds. To erase them too, add --lift-locks (liftLocks).",
  );
}

export const checkPurge = command(
  [],
  (txn: Txn, { bypass }: { bypass: Bypass | undefined }) => checkLocks(txn, bypass) ?? null,
);

/**
 * Suspends a tenant and removes its access, so that nothing new arrives during a purge. Its billing details go too:
 * closed statements have their own copy.
 */
export const beginPurge = command([loadAllKeys], (txn: Txn, { bypass }: { bypass: Bypass | undefined }) => {
  const refusal = checkLocks(txn, bypass);
  if (refusal) return refusal;
  const { tenant, rows } = txn;
  deleteAllKeys(txn);
  rows(tenantsTable).put(Object.assign(tenant, { suspended: true, billing: null }));
  rows(positionsTable).put({ tenantId: tenant.tenantId, stream: "purge", sinkId: "", number: 0 });
  audit(txn, "PurgeTenant", `tenant/${tenant.name}`, null, null);
  if (bypass && tenant.lockSummary) audit(txn, "LiftLocks", `tenant/${tenant.name}`, null, null);
  return null;
});
