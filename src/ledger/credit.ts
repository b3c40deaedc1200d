// An upload that will replace something is charged only the difference. The uncharged bytes are its credit. That is at
// most the present size of what it replaces, and at most what was granted at admission. PUTs in flight to one key
// replace each other too, so together they are charged for the largest.

import { Refusal } from "../kernel/refusal.ts";
import type { Rows } from "../kernel/row-set.ts";
import { post } from "./accounts.ts";
import type { Txn } from "./command.ts";
import { MAX_REVISED_CREDITS } from "./limits.ts";
import { find } from "./lookups.ts";
import type { Bucket, Reservation, Upload, Versioning } from "./rows.ts";
import { bucketsTable, reservationsTable, uploadsTable } from "./tables.ts";
import { replaceable } from "./versions.ts";

export const reservationsAt = (
  txn: Txn,
  { tenantId, bucketId }: Pick<Bucket, "tenantId" | "bucketId">,
  key: string,
): Reservation[] => txn.rows(reservationsTable).under(tenantId, bucketId, key);

export const uploadsAt = (txn: Txn, { tenantId, bucketId }: Bucket, key: string): Upload[] =>
  txn.rows(uploadsTable).under(tenantId, bucketId, key);

export const partsInFlight = (txn: Txn, upload: Upload): Reservation[] =>
  reservationsAt(txn, upload, upload.key).filter(({ uploadId }) => uploadId === upload.uploadId);

export const replaceableBytes = (txn: Txn, bucket: Bucket, key: string): number =>
  replaceable(txn, bucket, key)?.sizeBytes ?? 0;

/** The uploads of a whole object that are in flight to a key, if each would replace the others. */
const contendersAt = (txn: Txn, bucket: Bucket, key: string): Reservation[] =>
  bucket.versioning === "Enabled" ? [] : reservationsAt(txn, bucket, key).filter(({ uploadId }) => uploadId === null);

const paidBytes = ({ sizeBytes, grantedBytes }: Reservation) => sizeBytes - grantedBytes;

/**
 * The bytes already charged for whichever object a key will end with: the stored object's, and those of uploads beyond
 * it.
 */
export function roomAt(txn: Txn, bucket: Bucket, key: string): { bytes: number; hasObject: boolean } {
  const replaced = replaceable(txn, bucket, key);
  const contenders = contendersAt(txn, bucket, key);
  return {
    bytes: contenders.reduce((sum, one) => sum + paidBytes(one), replaced?.sizeBytes ?? 0),
    hasObject: replaced !== undefined || contenders.some(({ objects }) => objects > 0),
  };
}

/**
 * Called when an object is stored at a key that other PUTs are still writing. They will now replace it, so their charge
 * becomes credit. They are checked again at commit if they lose that credit.
 */
export function creditContenders(txn: Txn, bucket: Bucket, key: string, landedBytes: number): void {
  for (const put of contendersAt(txn, bucket, key).filter(({ isSlot }) => !isSlot)) {
    post(txn, bucket, key, { reservedObjects: -put.objects });
    put.objects = 0;
    put.grantedBytes = Math.max(put.grantedBytes, Math.min(put.sizeBytes, landedBytes));
    txn.rows(reservationsTable).put(put);
  }
}

/** The size that an upload's parts will have, once those in flight have landed. */
export const uploadBytes = (txn: Txn, upload: Upload): number =>
  partsInFlight(txn, upload).reduce((sum, part) => sum + part.sizeBytes - part.creditBytes, upload.partBytes);

/** Of the multipart uploads to one key, only this one has credit. */
export const creditHolder = (txn: Txn, bucket: Bucket, key: string): Upload | undefined =>
  txn
    .rows(uploadsTable)
    .someUnder(bucket.tenantId, bucket.bucketId, key)
    .find((upload) => upload.grantedBytes > 0);

/** The unfinished writes of a bucket that were granted credit. */
const creditedIn = (rows: Rows, bucket: Bucket): (Reservation | Upload)[] =>
  [
    ...rows(reservationsTable).matching(find.creditedReservations, bucket),
    ...rows(uploadsTable).matching(find.creditedUploads, bucket),
  ].filter((row) => row.grantedBytes > 0);

export const creditedKeys = (rows: Rows, bucket: Bucket): Set<string> =>
  new Set(creditedIn(rows, bucket).map((row) => row.key));

/**
 * Whether an open slot holds the key's credit. Like a multipart upload it outlives a request, and only one such may
 * hold it.
 */
export const slotHasCredit = (txn: Txn, bucket: Bucket, key: string): boolean =>
  reservationsAt(txn, bucket, key).some(({ isSlot, grantedBytes }) => isSlot && grantedBytes > 0);

/** The reservations for the same object, or the same part, as this one, itself included. */
export const rivalsOf = (txn: Txn, reservation: Reservation): Reservation[] =>
  reservationsAt(txn, reservation, reservation.key).filter(
    ({ uploadId, partNumber }) => uploadId === reservation.uploadId && partNumber === reservation.partNumber,
  );

/**
 * The credit that these reservations have lost. Each is checked again at commit, so that much need not be kept free.
 */
export const lostCreditBytes = (reservations: Reservation[]): number =>
  reservations.reduce((sum, { grantedBytes, creditBytes }) => sum + grantedBytes - creditBytes, 0);

export function limitCredit(txn: Txn, bucket: Bucket, reservation: Reservation, replacedBytes: number): void {
  const creditBytes = Math.min(reservation.grantedBytes, replacedBytes);
  if (creditBytes === reservation.creditBytes) return;
  post(txn, bucket, reservation.key, { creditBytes: creditBytes - reservation.creditBytes });
  reservation.creditBytes = creditBytes;
  txn.rows(reservationsTable).put(reservation);
}

/** Called after anything changes what is stored under a key, or what is being uploaded to it. */
export function refreshCredit(txn: Txn, bucket: Bucket, key: string): void {
  const wholes = reservationsAt(txn, bucket, key).filter(({ uploadId }) => uploadId === null);
  const roomBytes = wholes.length > 0 ? roomAt(txn, bucket, key).bytes : 0;
  for (const whole of wholes) {
    const coverBytes = whole.isSlot ? replaceableBytes(txn, bucket, key) : Math.max(0, roomBytes - paidBytes(whole));
    limitCredit(txn, bucket, whole, coverBytes);
  }
  const holder = creditHolder(txn, bucket, key);
  if (!holder) return;
  holder.grantedBytes = Math.min(holder.grantedBytes, uploadBytes(txn, holder));
  const creditBytes = Math.min(holder.grantedBytes, replaceableBytes(txn, bucket, key));
  post(txn, bucket, key, { creditBytes: creditBytes - holder.creditBytes });
  holder.creditBytes = creditBytes;
  txn.rows(uploadsTable).put(holder);
}

export const hasTooManyCredited = (rows: Rows, bucket: Bucket): boolean =>
  rows(reservationsTable).isCutShort(find.creditedReservations, bucket) ||
  rows(uploadsTable).isCutShort(find.creditedUploads, bucket);

export function checkVersioning({ rows }: Txn, bucket: Bucket, versioning: Versioning): Refusal | undefined {
  if (bucket.versioning === versioning || !hasTooManyCredited(rows, bucket)) return undefined;
  return Refusal.saying(
    "InvalidBucketState",
    `Versioning cannot change while ${MAX_REVISED_CREDITS} or more overwrites are unfinished. Let some finish, or abort them.`,
  );
}

/** Turning versioning on takes all credit away, and suspending it gives back what was granted. */
export function changeVersioning(txn: Txn, bucket: Bucket, versioning: Versioning): void {
  txn.rows(bucketsTable).put(bucket);
  if (bucket.versioning === versioning) return;
  bucket.versioning = versioning;
  for (const key of creditedKeys(txn.rows, bucket)) refreshCredit(txn, bucket, key);
}
