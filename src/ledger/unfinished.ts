// The beginning and the end of reservations and multipart uploads.

import { DAY_MS, MINUTE_MS } from "../base/time.ts";
import { schedule } from "../kernel/jobs/tasks.ts";
import { Refusal } from "../kernel/refusal.ts";
import { post, postToOwners } from "./accounts.ts";
import type { Txn } from "./command.ts";
import { type Content, partsContent } from "./content.ts";
import { partsInFlight, reservationsAt } from "./credit.ts";
import { discard, type LastUser } from "./garbage.ts";
import { holdings } from "./holdings.ts";
import { assertGrant } from "./invariants.ts";
import { MAX_RESERVATIONS_PER_KEY } from "./limits.ts";
import { changeLevel } from "./meter.ts";
import { PART_OVERHEAD_BYTES } from "./overhead.ts";
import type { Bucket, Cause, KeyRef, Reservation, Upload } from "./rows.ts";
import { reservationsTable, uploadsTable } from "./tables.ts";

export const RESERVATION_LEASE_MS = MINUTE_MS;
export const ABANDONED_UPLOAD_MS = 7 * DAY_MS;

export type ReservationRef = KeyRef & { contentId: string };
export type UploadRef = KeyRef & { uploadId: string };

export const findReservation = (txn: Txn, ref: ReservationRef): Reservation | undefined =>
  txn.rows(reservationsTable).get(txn.tenant.tenantId, ref.bucketId, ref.key, ref.contentId);

export const findUpload = (txn: Txn, ref: UploadRef): Upload | undefined =>
  txn.rows(uploadsTable).get(txn.tenant.tenantId, ref.bucketId, ref.key, ref.uploadId);

/** An expired reservation can never commit, whether or not it has been swept away yet. */
export function liveReservation(txn: Txn, ref: ReservationRef): Reservation | Refusal {
  const reservation = findReservation(txn, ref);
  return reservation && reservation.expiresAtMs > txn.nowMs ? reservation : new Refusal("ReservationExpired");
}

export const checkReservations = (txn: Txn, bucket: Bucket, key: string): Refusal | undefined =>
  reservationsAt(txn, bucket, key).length >= MAX_RESERVATIONS_PER_KEY
    ? Refusal.saying("SlowDown", `${MAX_RESERVATIONS_PER_KEY} writes to this key are under way. Try again.`)
    : undefined;

export function openReservation(
  txn: Txn,
  bucket: Bucket,
  terms: KeyRef &
    Content &
    Pick<Reservation, "grantedBytes" | "objects" | "overheadBytes"> &
    Partial<Pick<Reservation, "uploadId" | "partNumber" | "isSlot">>,
): void {
  assertGrant(terms);
  const expiresAtMs = txn.nowMs + RESERVATION_LEASE_MS;
  const reservation: Reservation = {
    uploadId: null,
    partNumber: null,
    isSlot: false,
    ...terms,
    tenantId: bucket.tenantId,
    creditBytes: terms.grantedBytes,
    expiresAtMs,
  };
  txn.rows(reservationsTable).put(reservation);
  bucket.reservations += 1;
  postToOwners(txn, bucket, { overheadBytes: terms.overheadBytes });
  post(txn, bucket, terms.key, holdings.reservations.added(reservation));
  if (!terms.isSlot) schedule(txn, "reservation-expiry", expiresAtMs);
}

/** The caller gives its content another owner. */
export function closeReservation(txn: Txn, bucket: Bucket, reservation: Reservation): void {
  txn.rows(reservationsTable).delete(reservation);
  bucket.reservations -= 1;
  postToOwners(txn, bucket, { overheadBytes: -reservation.overheadBytes });
  post(txn, bucket, reservation.key, holdings.reservations.removed(reservation));
}

export function abandonReservation(txn: Txn, bucket: Bucket, reservation: Reservation, lastUser: LastUser): void {
  closeReservation(txn, bucket, reservation);
  discard(txn, bucket, reservation, lastUser);
}

/** Called when an open upload gains or loses a part. */
export function countPart(txn: Txn, bucket: Bucket, upload: Upload, added: 1 | -1): void {
  const overheadBytes = added * PART_OVERHEAD_BYTES;
  upload.overheadBytes += overheadBytes;
  postToOwners(txn, bucket, { overheadBytes });
}

/** The caller gives its parts another owner. */
export function closeUpload(txn: Txn, bucket: Bucket, upload: Upload, cause: Cause): void {
  for (const reservation of partsInFlight(txn, upload)) abandonReservation(txn, bucket, reservation, "a writer");
  txn.rows(uploadsTable).delete(upload);
  bucket.openUploads -= 1;
  postToOwners(txn, bucket, { overheadBytes: -upload.overheadBytes });
  post(txn, bucket, upload.key, holdings.uploads.removed(upload));
  changeLevel(txn, bucket, upload, cause, -upload.partBytes, 0);
}

export function abandonUpload(txn: Txn, bucket: Bucket, upload: Upload): void {
  closeUpload(txn, bucket, upload, "abort");
  discard(
    txn,
    bucket,
    partsContent(upload.uploadId, upload.partBytes, upload),
    upload.isSpared ? "a lost object" : "nobody",
  );
}
