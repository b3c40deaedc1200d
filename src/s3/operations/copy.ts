import { authorize } from "../../access/authorize.ts";
import { redact } from "../../access/disclosure.ts";
import { PlimsollError } from "../../base/errors.ts";
import { rfc3339 } from "../../base/time.ts";
import { toggleMask } from "../../content/encryption/key.ts";
import type { ByteRange } from "../../content/stores/store.ts";
import { MAX_UPLOAD_BYTES } from "../../ledger/limits.ts";
import type { BucketRef, StoredVersion } from "../../objects/catalog.ts";
import { authorizeDescription, authorizedBucket } from "../authorization.ts";
import { type Call, onBucket } from "../call.ts";
import { checksumElement, objectChecksumElements, requestedAlgorithm } from "../checksums.ts";
import { isNotModified, quoted } from "../conditions.ts";
import { copySourceOf } from "../copy-source.ts";
import { copiedHeaders } from "../description.ts";
import { asksForEncryption, COPY_SOURCE_CUSTOMER, encryptionHeaders, findKey } from "../encryption.ts";
import type { S3Request } from "../request.ts";
import { targetOf } from "../target.ts";
import { findObject, shownVersionId } from "../versions.ts";
import { writtenHeaders } from "../written.ts";
import { findPartTarget } from "./multipart.ts";

interface Original {
  bucket: BucketRef;
  key: string;
  version: StoredVersion;
}

async function findOriginal(call: Call) {
  const { bucketName, key, versionId } = copySourceOf(call.request);
  const action = versionId === undefined ? "s3:GetObject" : "s3:GetObjectVersion";
  const bucket = await authorizedBucket(call, action, { bucketName, key, versionId, isCopySource: true });
  const version = await findObject(call, bucket, key, versionId, true);
  const cipherKey = await findKey(call, bucket, version, COPY_SOURCE_CUSTOMER);
  if (isNotModified(call.request, version, "x-amz-copy-source-")) throw new PlimsollError("PreconditionFailed");
  const isTarget = bucketName === call.request.bucketName && key === call.request.key && versionId === undefined;
  const headers = { "x-amz-copy-source-version-id": shownVersionId(bucket, version) };
  return { original: { bucket, key, version, cipherKey }, isTarget, headers };
}

/** Copied tags are read from the original and set on the copy, and a policy may deny either. */
function authorizeCopiedTags(call: Call, { bucket, key, version }: Original, target: BucketRef): void {
  const { versionId } = copySourceOf(call.request);
  const action = versionId === undefined ? "s3:GetObjectTagging" : "s3:GetObjectVersionTagging";
  authorize(call.signed, action, { bucketName: bucket.name, bucket, key, versionId, version });
  authorizeDescription(call, target, { bucketName: target.name, key: call.request.key, tags: version.tags });
}

/** Meters a copy. Bytes that go to another tenant are a download, at the cost of the original's owner. */
async function metered<Result>(
  { objects, gate, signed, responder }: Call,
  { bucket, version }: Original,
  target: BucketRef,
  sizeBytes: number,
  copy: () => Promise<Result>,
): Promise<Result> {
  const { reads, egress, outflow } = objects;
  if (bucket.tenantId === target.tenantId) {
    const result = await responder.during(copy());
    reads.countCopy(bucket, version.storageClass, sizeBytes);
    return result;
  }
  const isOwn = bucket.tenantId === signed.tenantId;
  // The copy holds the original only once it begins, and an overwrite could have it collected while this waits.
  return outflow.holding(version, async () => {
    const payment = await (isOwn ? gate.terms.get(bucket.tenantId) : gate.admit(bucket.tenantId))
      .then((terms) => egress.pay(terms, sizeBytes))
      .catch((error) => Promise.reject(redact(error, { ...signed, isGuest: !isOwn })));
    const result = await responder.during(copy()).catch((error) => {
      if (payment) egress.refund(payment, sizeBytes);
      throw error;
    });
    reads.count(bucket, version.storageClass, 1, sizeBytes);
    return result;
  });
}

function checkSize(sizeBytes: number): void {
  if (sizeBytes > MAX_UPLOAD_BYTES)
    throw new PlimsollError("InvalidRequest", "One request may copy at most 5 GiB. Copy it in parts.");
}

function isCopied(request: S3Request, header: string): boolean {
  const directive = request.header(header) ?? "COPY";
  if (directive !== "COPY" && directive !== "REPLACE")
    throw new PlimsollError("InvalidArgument", `${header} must be COPY or REPLACE.`);
  return directive === "COPY";
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_CopyObject.html */
export const copyObject = onBucket(async (call, bucket) => {
  const { request, objects } = call;
  const copiesMetadata = isCopied(request, "x-amz-metadata-directive");
  const copiesTags = isCopied(request, "x-amz-tagging-directive");
  const target = await targetOf(call, bucket);
  const algorithm = requestedAlgorithm(request);
  const { original, isTarget, headers } = await findOriginal(call);
  const { version } = original;
  checkSize(version.sizeBytes);
  if (copiesTags && version.tags) authorizeCopiedTags(call, original, bucket);
  if (copiesTags) target.tags = version.tags;
  if (copiesMetadata) {
    const setsEncryption = asksForEncryption(call) || (target.encryption ?? null) !== version.encryption;
    const setsHeader = request.header("x-amz-storage-class") ?? request.header("x-amz-website-redirect-location");
    if (isTarget && copiesTags && !algorithm && !setsEncryption && !setsHeader) {
      throw new PlimsollError(
        "InvalidRequest",
        "A copy of an object to itself must change its metadata, tags, storage class, checksum or encryption.",
      );
    }
    target.headers = copiedHeaders(target, version);
  }

  const copy = await metered(call, original, bucket, version.sizeBytes, () =>
    objects.copier.copyObject(original, target, algorithm),
  );
  return {
    headers: { ...headers, ...(await writtenHeaders(call, bucket, request.key, copy)) },
    xml: {
      CopyObjectResult: {
        ETag: quoted(copy.etag),
        LastModified: rfc3339(copy.modifiedAtMs),
        ...objectChecksumElements(toggleMask(target.cipherKey, copy)),
      },
    },
  };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_UploadPartCopy.html */
export const uploadPartCopy = onBucket(async (call, bucket) => {
  const { target, checksumAlgorithm } = await findPartTarget(call, bucket);
  const { original, headers } = await findOriginal(call);
  const range = sourceRange(call.request.header("x-amz-copy-source-range"), original.version.sizeBytes);
  checkSize(range.sizeBytes);
  const part = await metered(call, original, bucket, range.sizeBytes, () =>
    call.objects.copier.copyPart(original, range, target, checksumAlgorithm),
  );
  return {
    headers: { ...headers, ...encryptionHeaders(call, target) },
    xml: {
      CopyPartResult: {
        ETag: quoted(part.etag),
        LastModified: rfc3339(part.modifiedAtMs),
        ...checksumElement(toggleMask(target.cipherKey, part)),
      },
    },
  };
});

function sourceRange(header: string | undefined, sizeBytes: number): ByteRange {
  if (header === undefined) return { startByte: 0, sizeBytes };
  const [, first, last] = (/^bytes=(\d+)-(\d+)$/.exec(header) ?? []).map(Number);
  if (first === undefined || last === undefined || first > last) {
    throw new PlimsollError("InvalidArgument", "x-amz-copy-source-range must be bytes=FIRST-LAST.");
  }
  if (last >= sizeBytes)
    throw new PlimsollError("InvalidRange", `The range lies outside the source, which has ${sizeBytes} bytes.`);
  return { startByte: first, sizeBytes: last + 1 - first };
}
