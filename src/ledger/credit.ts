// An upload that will replace something is charged the difference. The rest is its credit, which
// follows what it is to replace: never more than that holds now, nor than was granted at admission.
import { post } from "./accounts.ts";
import { atKey, type Books } from "./books.ts";
import type { Txn } from "./command.ts";
import type { Bucket, Reservation, Upload } from "./rows.ts";
import { replaceable } from "./versions.ts";

export const reservationsAt = (txn: Txn, { bucketId, reservations }: Bucket, key: string): Reservation[] =>
  reservations === 0 ? [] : txn.books.reservations.in(atKey({ bucketId, key }));

export const uploadsAt = (txn: Txn, { bucketId, openUploads }: Bucket, key: string): Upload[] =>
  openUploads === 0 ? [] : txn.books.uploads.in(atKey({ bucketId, key }));

export const partsInFlight = (txn: Txn, upload: Upload): Reservation[] =>
  txn.books.reservations.in(atKey(upload)).filter(({ uploadId }) => uploadId === upload.uploadId);

export const replaceableBytes = (txn: Txn, bucket: Bucket, key: string): number =>
  replaceable(txn, bucket, key)?.sizeBytes ?? 0;

/** The size that an upload's parts will have, once those in flight have landed. */
export const uploadBytes = (txn: Txn, upload: Upload): number =>
  partsInFlight(txn, upload).reduce((sum, part) => sum + part.sizeBytes - part.creditBytes, upload.partBytes);

/** Of the multipart uploads to one key, only this one has credit. */
export const creditHolder = (txn: Txn, bucket: Bucket, key: string): Upload | undefined =>
  uploadsAt(txn, bucket, key).find((upload) => upload.grantedBytes > 0);

/** The keys of a bucket at which something unfinished was granted credit. */
export function creditedKeys(books: Books, bucketId: string): Set<string> {
  const unfinished = [...books.reservations.all(), ...books.uploads.all()];
  return new Set(unfinished.filter((row) => row.bucketId === bucketId && row.grantedBytes > 0).map((row) => row.key));
}

/** A slot can have it instead: it too lasts. */
export const slotHasCredit = (txn: Txn, bucket: Bucket, key: string): boolean =>
  reservationsAt(txn, bucket, key).some(({ isSlot, grantedBytes }) => isSlot && grantedBytes > 0);

/** The reservations for the same object, or the same part, as this one, itself included. */
export const rivalsOf = (txn: Txn, reservation: Reservation): Reservation[] =>
  txn.books.reservations
    .in(atKey(reservation))
    .filter(({ uploadId, partNumber }) => uploadId === reservation.uploadId && partNumber === reservation.partNumber);

/** Credit that these have lost. Each is checked again as it commits, so that much need not be kept free for it. */
export const lostCreditBytes = (reservations: Reservation[]): number =>
  reservations.reduce((sum, { grantedBytes, creditBytes }) => sum + grantedBytes - creditBytes, 0);

export function limitCredit(txn: Txn, bucket: Bucket, reservation: Reservation, replacedBytes: number): void {
  const creditBytes = Math.min(reservation.grantedBytes, replacedBytes);
  if (creditBytes === reservation.creditBytes) return;
  post(txn, bucket, reservation.key, { creditBytes: creditBytes - reservation.creditBytes });
  reservation.creditBytes = creditBytes;
  txn.books.reservations.put(reservation);
}

/** Called after anything changes what is stored under a key, or what is being uploaded in parts to it. */
export function refreshCredit(txn: Txn, bucket: Bucket, key: string): void {
  for (const reservation of reservationsAt(txn, bucket, key)) {
    if (reservation.uploadId === null) limitCredit(txn, bucket, reservation, replaceableBytes(txn, bucket, key));
  }
  const holder = creditHolder(txn, bucket, key);
  if (!holder) return;
  holder.grantedBytes = Math.min(holder.grantedBytes, uploadBytes(txn, holder));
  const creditBytes = Math.min(holder.grantedBytes, replaceableBytes(txn, bucket, key));
  post(txn, bucket, key, { creditBytes: creditBytes - holder.creditBytes });
  holder.creditBytes = creditBytes;
  txn.books.uploads.put(holder);
}
