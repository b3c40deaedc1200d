import { addingData } from "../../kernel/command.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { checkRoom, inBucket, post } from "../accounts.ts";
import { command, type Txn } from "../command.ts";
import { refreshCredit, roomAt } from "../credit.ts";
import { isBacklogged, notePeak } from "../garbage.ts";
import { loadKey } from "../loads.ts";
import { kindOf } from "../meter.ts";
import type { Part } from "../rows.ts";
import { partsTable, reservationsTable } from "../tables.ts";
import { liveReservation, type ReservationRef } from "../unfinished.ts";

/** Holds room for one more piece of an object whose length is not yet known. The write has spent its work unit already. */
export const growReservation = addingData(
  command(
    [loadKey],
    inBucket((txn, bucket, input: ReservationRef & { part: Part; contentType: string | undefined }) => {
      const { key, part } = input;
      const reservation = liveReservation(txn, input);
      if (reservation instanceof Refusal) return reservation;
      if (isBacklogged(txn.tenant)) return new Refusal("SlowDown");
      const unclaimedBytes = Math.max(0, roomAt(txn, bucket, key).bytes - reservation.sizeBytes);
      const creditBytes = Math.min(part.sizeBytes, unclaimedBytes);
      const object = { sizeBytes: reservation.sizeBytes + part.sizeBytes, kind: kindOf(input.contentType) };
      const refusal = checkRoom(txn, bucket, key, { bytes: part.sizeBytes - creditBytes, objects: 0, object });
      if (refusal) return refusal;

      reservation.sizeBytes = object.sizeBytes;
      reservation.grantedBytes += creditBytes;
      reservation.creditBytes += creditBytes;
      txn.rows(reservationsTable).put(reservation);
      txn.rows(partsTable).put(part);
      post(txn, bucket, key, { reservedBytes: part.sizeBytes, creditBytes });
      refreshCredit(txn, bucket, key);
      notePeak(txn);
      return null;
    }),
  ),
);

/** Records the digests of a part that its reservation named before it was written. */
export const describePart = command([loadKey], (txn: Txn, input: ReservationRef & { part: Part }) => {
  const reservation = liveReservation(txn, input);
  if (reservation instanceof Refusal) return reservation;
  txn.rows(partsTable).put(input.part);
  return null;
});
