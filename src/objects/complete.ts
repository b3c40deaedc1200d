import type { TenantKeys } from "../access/tenant-keys.ts";
import { PlimsollError } from "../base/errors.ts";
import { inSlice, mapInSlices } from "../base/slices.ts";
import { toggleMask } from "../content/encryption/key.ts";
import type { Committer } from "../kernel/committer.ts";
import type { Checksum, Digests, Part } from "../ledger/rows.ts";
import type { Conditions, Written } from "../ledger/versions.ts";
import type { BucketRef, Catalog } from "./catalog.ts";
import { combineChecksums, combineEtags } from "./combine.ts";

const MIN_PART_BYTES = 5 * 2 ** 20;
/** A refused completion can be repeated for free, so the committer loads more parts than this only for one that passes. */
const MANY_PARTS = 250;

export interface ListedPart extends Digests {
  partNumber: number;
}

export interface Completion {
  bucket: BucketRef;
  key: string;
  uploadId: string;
  parts: ListedPart[];
  conditions: Conditions | undefined;
  /** The checksum that the client gives for the whole object. */
  claimedChecksum: Checksum | null;
  claimedBytes: number | undefined;
  customerKey?: Uint8Array | undefined;
}

/** Makes an object of the listed parts, which moves no bytes. A repeat gets the same answer and charges nothing. */
export async function completeUpload(
  { catalog, committer, keys }: { catalog: Catalog; committer: Committer; keys: TenantKeys },
  completion: Completion,
): Promise<Written & Digests> {
  const { bucket, key, uploadId, conditions, claimedChecksum, claimedBytes, customerKey } = completion;
  const upload = await catalog.upload(bucket, key, uploadId);
  const completed = upload ? undefined : await catalog.version(bucket, key, undefined, false);
  if (!upload && completed?.contentId !== uploadId) throw new PlimsollError("NoSuchUpload");

  const uploaded = await catalog.parts(bucket.tenantId, uploadId);
  const { encryption } = upload ?? completed ?? {};
  // As in S3, a customer's key is needed here only for the sake of checksums.
  const usesChecksums =
    upload?.checksumAlgorithm ||
    completed?.checksum ||
    claimedChecksum ||
    completion.parts.some((part) => part.checksum);
  const cipherKey =
    customerKey || usesChecksums ? await keys.find(bucket.tenantId, encryption, customerKey) : undefined;
  const { tenantId } = bucket;
  await mapInSlices(tenantId, uploaded, (part) => {
    part.checksum = toggleMask(cipherKey, part);
  });
  const parts = await inSlice(tenantId, () => matchParts(completion.parts, uploaded));
  const sizeBytes = parts.reduce((sum, part) => sum + part.sizeBytes, 0);
  if (claimedBytes !== undefined && claimedBytes !== sizeBytes) {
    throw new PlimsollError(
      "InvalidRequest",
      `The parts hold ${sizeBytes} bytes, not the ${claimedBytes} that were declared.`,
    );
  }
  let checksum = completed ? toggleMask(cipherKey, completed) : null;
  if (upload?.checksumAlgorithm && upload.checksumType)
    checksum = await combineChecksums(tenantId, upload.checksumAlgorithm, upload.checksumType, parts);
  if (claimedChecksum) await checkClaim(tenantId, claimedChecksum, checksum, parts);

  const digests = { etag: combineEtags(parts), checksum };
  const { bucketId } = bucket;
  if (upload && uploaded.length > MANY_PARTS)
    await committer.submit("precheckCompletion", tenantId, { bucketId, key, uploadId, conditions, sizeBytes });
  const kept = upload ? parts.map(({ partNumber, blobId }) => ({ partNumber, blobId })) : [];
  const input = {
    bucketId,
    key,
    uploadId,
    conditions,
    requester: bucket.requester,
    parts: kept,
    etag: digests.etag,
    checksum: toggleMask(cipherKey, digests),
  };
  return { ...digests, ...(await inSlice(tenantId, () => committer.submit("completeUpload", tenantId, input))) };
}

function matchParts(listed: ListedPart[], uploaded: Part[]): Part[] {
  if (listed.some(({ partNumber }, index) => partNumber <= (listed[index - 1]?.partNumber ?? -1)))
    throw new PlimsollError("InvalidPartOrder");
  const byNumber = new Map(uploaded.map((part) => [part.partNumber, part]));
  const parts = listed.map(({ partNumber, etag, checksum }) => {
    const part = byNumber.get(partNumber);
    if (!part) throw new PlimsollError("InvalidPart", `Part ${partNumber} was not uploaded.`);
    if (part.etag !== etag)
      throw new PlimsollError("InvalidPart", `Part ${partNumber} has another ETag than the one listed.`);
    if (checksum && (checksum.algorithm !== part.checksum?.algorithm || checksum.value !== part.checksum.value)) {
      throw new PlimsollError("InvalidPart", `Part ${partNumber} has another checksum than the one listed.`);
    }
    return part;
  });
  const small = parts.slice(0, -1).find((part) => part.sizeBytes < MIN_PART_BYTES);
  if (small)
    throw new PlimsollError(
      "EntityTooSmall",
      `Part ${small.partNumber} has ${small.sizeBytes} bytes. Every part but the last needs 5 MiB.`,
    );
  return parts;
}

async function checkClaim(tenantId: string, { algorithm, value }: Checksum, kept: Checksum | null, parts: Part[]) {
  if (parts.some((part) => part.checksum?.algorithm !== algorithm)) {
    throw new PlimsollError(
      "InvalidRequest",
      `A ${algorithm} checksum cannot be checked, because the parts have none. Name the algorithm when creating the upload.`,
    );
  }
  const actual =
    kept ?? (await combineChecksums(tenantId, algorithm, value.includes("-") ? "COMPOSITE" : "FULL_OBJECT", parts));
  // Clients send a composite checksum with and without its count of parts.
  if (value !== actual.value && value !== actual.value.split("-")[0]) {
    throw new PlimsollError("BadDigest", `The object does not match its ${algorithm} checksum.`);
  }
}
