import { audit } from "../../kernel/audit/record.ts";
import type { Load } from "../../kernel/command.ts";
import { addingData } from "../../kernel/command.ts";
import { schedule } from "../../kernel/jobs/tasks.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { checkRoom, findBucket, inBucket, post, postToOwners } from "../accounts.ts";
import { admitPart } from "../admission.ts";
import { command, type Txn } from "../command.ts";
import { blobContent, FIRST_STORE_ID, type Located, locationOf, partsContent, placeIn } from "../content.ts";
import {
  limitCredit,
  lostCreditBytes,
  partsInFlight,
  refreshCredit,
  reservationsAt,
  rivalsOf,
  uploadBytes,
  uploadsAt,
} from "../credit.ts";
import { checkKeyUse, type KeyUse } from "../encryption.ts";
import { descriptionOf, digestsOf } from "../fields.ts";
import { blobOf, discard, notePeak } from "../garbage.ts";
import { landObject } from "../landing.ts";
import { MAX_UPLOADS_PER_KEY } from "../limits.ts";
import { loadKey, loadParts, loadWork } from "../loads.ts";
import { checkLockStart, checkNewLock } from "../locks.ts";
import { find } from "../lookups.ts";
import { changeLevel, countTraffic, kindOf } from "../meter.ts";
import { versionOverheadBytes } from "../overhead.ts";
import type { Bucket, Description, Digests, Part, Upload } from "../rows.ts";
import { partsTable, uploadsTable } from "../tables.ts";
import type { Requester } from "../topics.ts";
import {
  ABANDONED_UPLOAD_MS,
  abandonUpload,
  checkReservations,
  closeReservation,
  closeUpload,
  countPart,
  findUpload,
  liveReservation,
  openReservation,
  type UploadRef,
} from "../unfinished.ts";
import { type Conditions, checkConditions, currentVersion, replaceable, written } from "../versions.ts";
import { checkWork, spendWork } from "../work.ts";

/** No byte quota counts open uploads or empty parts, so their number is bounded. */
const MAX_UPLOADS_PER_BUCKET = 100_000;
const MAX_EMPTY_PARTS = 10;

type PartRef = UploadRef & { partNumber: number; contentId: string };

const loadPart: Load<PartRef> = (loader, { uploadId, partNumber }) => loadParts(loader, uploadId, partNumber);
/** Only if the upload is open, which shows after the rounds that load its bucket and its key. */
const loadAllParts: Load<UploadRef> = (loader, { bucketId, key, uploadId }) =>
  loader.next(() =>
    loader.next(
      () => loader.rows(uploadsTable).get(loader.scopeId, bucketId, key, uploadId) && loadParts(loader, uploadId),
    ),
  );

const inUpload = <Input, Result>(decide: (txn: Txn, bucket: Bucket, upload: Upload, input: Input) => Result) =>
  inBucket((txn, bucket, input: Input & UploadRef) => {
    const upload = findUpload(txn, input);
    return upload ? decide(txn, bucket, upload, input) : new Refusal("NoSuchUpload");
  });

type NewUpload = UploadRef &
  Description &
  Pick<Upload, "checksumAlgorithm" | "checksumType" | "initiator"> & { place?: Located };

export const createUpload = addingData(
  command(
    [loadKey, loadWork],
    inBucket((txn, bucket, { place = placeIn(FIRST_STORE_ID), ...input }: NewUpload) => {
      if (
        bucket.openUploads >= MAX_UPLOADS_PER_BUCKET ||
        uploadsAt(txn, bucket, input.key).length >= MAX_UPLOADS_PER_KEY
      ) {
        return new Refusal("TooManyUploads");
      }
      // With the overhead of its parts, this covers the version that it will become.
      const overheadBytes = versionOverheadBytes(bucket, input.key, {
        ...input,
        ...blobContent(input.uploadId, 0, place),
      });
      const refusal =
        checkNewLock(txn, bucket, input.lock) ??
        checkRoom(txn, bucket, input.key, { bytes: 0, objects: 0, overheadBytes }) ??
        spendWork(txn);
      if (refusal) return refusal;
      const times = { createdAtMs: txn.tenant.clockMs, activeAtMs: txn.nowMs };
      txn.rows(uploadsTable).put({
        ...input,
        ...locationOf(partsContent(input.uploadId, 0, place)),
        ...times,
        tenantId: bucket.tenantId,
        partBytes: 0,
        grantedBytes: 0,
        creditBytes: 0,
        overheadBytes,
      });
      bucket.openUploads += 1;
      postToOwners(txn, bucket, { overheadBytes });
      countTraffic(txn, bucket, input.storageClass, { writeRequests: 1 });
      schedule(txn, "upload-expiry", txn.nowMs + ABANDONED_UPLOAD_MS);
      return { createdAtMs: times.createdAtMs };
    }),
  ),
);

function otherEmptyParts(txn: Txn, upload: Upload, partNumber: number): number {
  const parts = [
    ...txn.rows(partsTable).matching(find.emptyParts, { ...upload, contentId: upload.uploadId }),
    ...partsInFlight(txn, upload),
  ];
  return parts.filter((part) => part.sizeBytes === 0 && part.partNumber !== partNumber).length;
}

export const reservePart = addingData(
  command(
    [
      loadKey,
      loadPart,
      loadWork,
      (loader: Loader, input: PartRef & { sizeBytes: number }) =>
        input.sizeBytes === 0 && loader.find(find.emptyParts, { tenantId: loader.scopeId, contentId: input.uploadId }),
    ],
    inUpload((txn, bucket, upload, input: PartRef & { sizeBytes: number }) => {
      const { bucketId, key, uploadId, partNumber, contentId, sizeBytes } = input;
      if (sizeBytes === 0 && otherEmptyParts(txn, upload, partNumber) >= MAX_EMPTY_PARTS)
        return new Refusal("TooManyEmptyParts");
      const replaced = txn.rows(partsTable).get(bucket.tenantId, uploadId, partNumber);
      const grantedBytes = Math.min(sizeBytes, replaced?.sizeBytes ?? 0);
      const quote =
        checkReservations(txn, bucket, key) ?? admitPart(txn, bucket, upload, sizeBytes - grantedBytes, !replaced);
      if (quote instanceof Refusal) return quote;

      openReservation(txn, bucket, {
        bucketId,
        key,
        ...blobContent(contentId, sizeBytes, upload),
        grantedBytes,
        objects: 0,
        overheadBytes: quote.overheadBytes,
        uploadId,
        partNumber,
      });
      upload.grantedBytes = quote.grantedBytes;
      upload.activeAtMs = txn.nowMs;
      txn.rows(uploadsTable).put(upload);
      refreshCredit(txn, bucket, key);
      notePeak(txn);
      return null;
    }),
  ),
);

export const commitPart = command(
  [loadKey, loadPart],
  inUpload((txn, bucket, upload, input: PartRef & Digests & KeyUse & { cause: "put" | "copy" }) => {
    const { uploadId, partNumber, contentId: blobId } = input;
    const reservation = liveReservation(txn, input);
    if (reservation instanceof Refusal) return reservation;
    const { sizeBytes, grantedBytes, creditBytes } = reservation;
    const replaced = txn.rows(partsTable).get(bucket.tenantId, uploadId, partNumber);
    const addedBytes = sizeBytes - (replaced?.sizeBytes ?? 0);
    const hasLostCredit = creditBytes < grantedBytes || upload.creditBytes < upload.grantedBytes;
    const refusal =
      checkKeyUse(txn, input) ??
      checkRoom(txn, bucket, upload.key, {
        bytes: hasLostCredit ? addedBytes : 0,
        objects: 0,
        freedBytes: sizeBytes - grantedBytes + lostCreditBytes(reservationsAt(txn, bucket, upload.key)),
        storageClass: addedBytes > 0 ? upload.storageClass : undefined,
      });
    if (refusal) return refusal;

    closeReservation(txn, bucket, reservation);
    if (replaced) discard(txn, bucket, blobOf(replaced, upload), "nobody");
    else countPart(txn, bucket, upload, 1);
    const modifiedAtMs = txn.tenant.clockMs;
    txn.rows(partsTable).put({
      tenantId: bucket.tenantId,
      contentId: uploadId,
      partNumber,
      blobId,
      sizeBytes,
      modifiedAtMs,
      ...digestsOf(input),
    });
    upload.partBytes += addedBytes;
    upload.activeAtMs = txn.nowMs;
    txn.rows(uploadsTable).put(upload);
    post(txn, bucket, upload.key, { partBytes: addedBytes });
    changeLevel(txn, bucket, upload, "part", addedBytes, 0);
    countTraffic(txn, bucket, upload.storageClass, {
      writeRequests: 1,
      bytesIn: input.cause === "put" ? sizeBytes : 0,
    });
    for (const rival of rivalsOf(txn, reservation)) limitCredit(txn, bucket, rival, sizeBytes);
    refreshCredit(txn, bucket, upload.key);
    notePeak(txn);
    return { modifiedAtMs };
  }),
);

export interface Completion extends UploadRef, Digests {
  /** The parts to keep, as the caller saw them when it worked out the digests. */
  parts: Pick<Part, "partNumber" | "blobId">[];
  requester?: Requester | undefined;
  conditions?: Conditions | undefined;
}

function checkCompletion(txn: Txn, bucket: Bucket, upload: Upload, sizeBytes: number, conditions?: Conditions) {
  const { key, uploadId } = upload;
  const replaced = replaceable(txn, bucket, key);
  const addedBytes = sizeBytes - (replaced?.sizeBytes ?? 0);
  const otherWrites = reservationsAt(txn, bucket, key).filter((reservation) => reservation.uploadId !== uploadId);
  return (
    checkConditions(currentVersion(txn, bucket, key), conditions) ??
    checkLockStart(txn, bucket, upload.lock) ??
    // The bytes were charged part by part, and are checked again only if they add more than that.
    checkRoom(txn, bucket, key, {
      bytes: addedBytes > upload.partBytes - upload.grantedBytes ? addedBytes : 0,
      objects: replaced ? 0 : 1,
      object: { sizeBytes, kind: kindOf(upload.headers["content-type"]) },
      freedBytes: uploadBytes(txn, upload) - upload.creditBytes + lostCreditBytes(otherWrites),
    })
  );
}

/** Refuses as `completeUpload` would for parts of this size, without loading them. */
export const precheckCompletion = command(
  [loadKey],
  inBucket((txn, bucket, input: UploadRef & Pick<Completion, "conditions"> & { sizeBytes: number }) => {
    const upload = findUpload(txn, input);
    return (
      (upload && (checkCompletion(txn, bucket, upload, input.sizeBytes, input.conditions) ?? checkWork(txn))) ?? null
    );
  }),
);

export const completeUpload = command(
  [loadKey, loadAllParts, loadWork],
  inBucket((txn, bucket, input: Completion) => {
    const { key, uploadId, etag } = input;
    const upload = findUpload(txn, input);
    const current = currentVersion(txn, bucket, key);
    const isRepeat = current?.contentId === uploadId && current.etag === etag;
    if (!upload) return isRepeat ? written(bucket, current) : new Refusal("NoSuchUpload");

    const leftOut = new Set(txn.rows(partsTable).under(upload.tenantId, uploadId));
    let sizeBytes = 0;
    for (const { partNumber, blobId } of input.parts) {
      const part = txn.rows(partsTable).get(bucket.tenantId, uploadId, partNumber);
      if (part?.blobId !== blobId) return new Refusal("InvalidPart");
      leftOut.delete(part);
      sizeBytes += part.sizeBytes;
    }
    const refusal = checkCompletion(txn, bucket, upload, sizeBytes, input.conditions) ?? spendWork(txn);
    if (refusal) return refusal;

    closeUpload(txn, bucket, upload, "complete");
    for (const part of leftOut) {
      txn.rows(partsTable).delete(part);
      discard(txn, bucket, blobOf(part, upload), "nobody");
    }
    const object = { ...partsContent(uploadId, sizeBytes, upload), ...digestsOf(input), ...descriptionOf(upload) };
    return landObject(txn, bucket, key, { ...object, requester: input.requester }, "complete");
  }),
);

export const abortUpload = command(
  [loadKey],
  inUpload((txn, bucket, upload, { key, uploadId }: UploadRef) => {
    if (txn.tenant.frozen) return new Refusal("TenantFrozen");
    audit(txn, "AbortUpload", `bucket/${bucket.name}`, { key, uploadId, partBytes: upload.partBytes }, null);
    abandonUpload(txn, bucket, upload);
    return null;
  }),
);

/** Aborts an upload, unless it has had a part since it was found to be abandoned. */
export const expireUpload = command([loadKey], (txn: Txn, ref: UploadRef) => {
  if (txn.tenant.frozen) return null;
  const bucket = findBucket(txn, ref.bucketId);
  const upload = findUpload(txn, ref);
  if (bucket && upload && upload.activeAtMs + ABANDONED_UPLOAD_MS <= txn.nowMs) abandonUpload(txn, bucket, upload);
  return null;
});
