import { audit } from "../../kernel/audit/record.ts";
import { addingData } from "../../kernel/command.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { findBucket, inBucket } from "../accounts.ts";
import { admitObject, type Incoming, recheckObject } from "../admission.ts";
import { command, type Txn } from "../command.ts";
import { type Content, contentOf, inlineContent } from "../content.ts";
import { refreshCredit } from "../credit.ts";
import { checkKeyUse, type KeyUse } from "../encryption.ts";
import { notePeak, queueGarbage } from "../garbage.ts";
import { landObject } from "../landing.ts";
import { loadGarbage, loadKey, loadVersion, loadWork } from "../loads.ts";
import { type Bypass, checkLockStart, checkRemoval, lockAfter, replaceLock } from "../locks.ts";
import { checkUnpacked } from "../packs.ts";
import type { Bucket, Description, Digests, KeyRef, Part } from "../rows.ts";
import { garbageTable, partsTable, reservationsTable } from "../tables.ts";
import { objectChanged, type Requester } from "../topics.ts";
import {
  abandonReservation,
  checkReservations,
  closeReservation,
  findReservation,
  liveReservation,
  openReservation,
  RESERVATION_LEASE_MS,
  type ReservationRef,
} from "../unfinished.ts";
import {
  addMarker,
  type Conditions,
  checkConditions,
  checkMarker,
  currentVersion,
  findVersion,
  NULL_VERSION,
  namedVersion,
  removeVersion,
  type Written,
  written,
} from "../versions.ts";

export interface Write extends KeyRef {
  conditions?: Conditions | undefined;
}

/** `bytes` is there when the content is inline. */
export interface Arrival extends Write, Digests, Description, KeyUse {
  cause: "put" | "copy";
  isForm?: boolean | undefined;
  requester?: Requester | undefined;
  contentId: string;
  bytes?: Uint8Array | undefined;
}

const admitWrite = (txn: Txn, bucket: Bucket, { key, conditions }: Write, incoming: Incoming & Content) =>
  checkUnpacked(txn, incoming) ??
  checkConditions(currentVersion(txn, bucket, key), conditions) ??
  admitObject(txn, bucket, key, incoming);

/** Stores a small object, whose bytes are at hand, in one step. */
export const putObject = addingData(
  command(
    [loadKey, loadWork],
    inBucket((txn, bucket, input: Arrival) => {
      const object = Object.assign({}, input, inlineContent(input.contentId, input.bytes?.length ?? 0));
      const quote = checkKeyUse(txn, input) ?? admitWrite(txn, bucket, input, object);
      return quote instanceof Refusal ? quote : landObject(txn, bucket, input.key, object, input.cause);
    }),
  ),
);

/** Holds room for an object. A copy of a multipart object names its `parts`, so that their blobs have an owner. */
export const reserveObject = addingData(
  command(
    [loadKey, loadWork],
    inBucket((txn, bucket, input: Write & Content & Description & { parts?: Part[] | undefined }) => {
      const { bucketId, key, parts = [] } = input;
      const quote = checkReservations(txn, bucket, key) ?? admitWrite(txn, bucket, input, input);
      if (quote instanceof Refusal) return quote;
      const { grantedBytes, objects, overheadBytes } = quote;
      openReservation(txn, bucket, {
        bucketId,
        key,
        ...contentOf(input),
        grantedBytes,
        objects,
        overheadBytes,
      });
      for (const part of parts) txn.rows(partsTable).put(part);
      refreshCredit(txn, bucket, key);
      notePeak(txn);
      return null;
    }),
  ),
);

export const commitObject = command(
  [loadKey],
  inBucket((txn, bucket, input: Arrival) => {
    const reservation = liveReservation(txn, input);
    if (reservation instanceof Refusal) return reservation;
    const refusal =
      checkKeyUse(txn, input) ??
      checkConditions(currentVersion(txn, bucket, input.key), input.conditions) ??
      checkLockStart(txn, bucket, input.lock) ??
      recheckObject(txn, bucket, reservation, input);
    if (refusal) return refusal;
    closeReservation(txn, bucket, reservation);
    return landObject(txn, bucket, input.key, Object.assign({}, input, contentOf(reservation)), input.cause);
  }),
);

export const renewReservation = command([loadKey], (txn: Txn, ref: ReservationRef) => {
  const reservation = liveReservation(txn, ref);
  if (reservation instanceof Refusal) return reservation;
  reservation.expiresAtMs = txn.nowMs + RESERVATION_LEASE_MS;
  txn.rows(reservationsTable).put(reservation);
  return null;
});

function abandon(txn: Txn, ref: ReservationRef, mayStillLand: boolean): void {
  const bucket = findBucket(txn, ref.bucketId);
  const reservation = findReservation(txn, ref);
  if (!bucket || !reservation) return;
  abandonReservation(txn, bucket, reservation, mayStillLand ? "a writer" : "nobody");
  refreshCredit(txn, bucket, ref.key);
}

/** Gives up a write. If it did commit after all, there is no reservation, and nothing happens. */
export const releaseReservation = command(
  [loadKey, loadGarbage],
  (txn: Txn, input: ReservationRef & { mayStillLand: boolean }) => {
    // The reservation had expired while its writer went on writing. Now that the writer has stopped, the blob can go at
    // once.
    const garbage = txn.rows(garbageTable).get(txn.tenant.tenantId, input.contentId);
    if (garbage?.deleteTwice)
      queueGarbage(txn, { ...garbage, state: "waiting", deleteTwice: input.mayStillLand, dueAtMs: txn.nowMs });
    abandon(txn, input, input.mayStillLand);
    return null;
  },
);

export const expireReservation = command([loadKey], (txn: Txn, ref: ReservationRef) => {
  if (liveReservation(txn, ref) instanceof Refusal) abandon(txn, ref, true);
  return null;
});

export interface Deletion extends KeyRef, Conditions {
  versionId?: string | undefined;
  markerId: string;
  requester?: Requester | undefined;
  bypass?: Bypass | undefined;
  /** The caller may add a delete marker, and remove no version. */
  isSoft?: boolean | undefined;
  /** Only a purge deletes what a frozen tenant holds. */
  isPurge?: boolean | undefined;
}

const SOFT_ONLY =
  "This access key may only add delete markers, and the bucket keeps no version of this object. Enable its versioning.";

/** Without a version id, a bucket that has ever had versioning gets a delete marker, named after `markerId`. */
export const deleteObject = command(
  [loadVersion],
  inBucket((txn, bucket, input: Deletion): Written | Refusal | null => {
    const { key, versionId } = input;
    if (txn.tenant.frozen && !input.isPurge) return new Refusal("TenantFrozen");
    const refusal = checkConditions(namedVersion(txn, bucket, key, versionId), input);
    if (refusal) return refusal;
    let version = findVersion(txn, bucket, key, versionId ?? NULL_VERSION);
    const addsMarker = versionId === undefined && bucket.versioning !== "Unversioned";
    if (input.isSoft && version?.isMarker === false && !(addsMarker && bucket.versioning === "Enabled"))
      return Refusal.saying("AccessDenied", SOFT_ONLY);
    if (addsMarker) {
      const surplus = checkMarker(txn, bucket, key);
      if (surplus) return surplus;
      version = addMarker(txn, bucket, key, input.markerId);
    } else if (version) {
      const lock = lockAfter(version, input.bypass);
      const locked = checkRemoval(txn, { ...version, lock });
      if (locked) return locked;
      replaceLock(txn, bucket, version, lock);
      removeVersion(txn, bucket, version);
    } else return null;
    const change = addsMarker ? "marked" : "removed";
    objectChanged.publish(txn, { bucket, version, change, cause: "delete", requester: input.requester });
    audit(txn, "DeleteObject", `bucket/${bucket.name}`, { key, versionId }, null);
    refreshCredit(txn, bucket, key);
    return written(bucket, version);
  }),
);
