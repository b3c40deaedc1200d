import { PlimsollError } from "../../base/errors.ts";
import { timeOrderedId } from "../../base/ids.ts";
import { mapInSlices } from "../../base/slices.ts";
import { rfc3339 } from "../../base/time.ts";
import type { XmlNode } from "../../base/xml.ts";
import { isCustomers, toggleMask } from "../../content/encryption/key.ts";
import type { ChecksumAlgorithm, ChecksumType, Description, Upload } from "../../ledger/rows.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { checksumTypesOf } from "../../objects/combine.ts";
import { completeUpload, type ListedPart } from "../../objects/complete.ts";
import { initiatorOf } from "../authorization.ts";
import { payloadOf, readXml } from "../body.ts";
import { type Call, locationOf, onBucket, readingBucket } from "../call.ts";
import {
  algorithmNamed,
  checksumElement,
  checksumHeader,
  checksumInHeaders,
  objectChecksumElements,
  requestedAlgorithm,
} from "../checksums.ts";
import { quoted, unquoted, writeConditions } from "../conditions.ts";
import { descriptionOf, settleClass } from "../description.ts";
import { customerKeyOf, encryptionHeaders, findKey, settleEncryption } from "../encryption.ts";
import { authorizeLock } from "../locks.ts";
import { ownerOf } from "../owner.ts";
import { parseInteger } from "../request.ts";
import { writtenHeaders } from "../written.ts";
import { abortHeaders } from "./lifecycle.ts";
import { pageSize } from "./list.ts";

export const MAX_PARTS = 10_000;

const uploadIdOf = ({ request }: Call) => request.param("uploadId") ?? "";

async function findUpload(call: Call, bucket: BucketRef): Promise<Upload> {
  const upload = await call.objects.catalog.upload(bucket, call.request.key, uploadIdOf(call));
  if (!upload) throw new PlimsollError("NoSuchUpload");
  return upload;
}

export async function findPartTarget(call: Call, bucket: BucketRef) {
  const partNumber = parseInteger("partNumber", call.request.param("partNumber") ?? "", 1, MAX_PARTS);
  const upload = await findUpload(call, bucket);
  const { key, uploadId, checksumAlgorithm, encryption } = upload;
  const cipherKey = await findKey(call, bucket, upload);
  return { target: { bucket, key, uploadId, partNumber, place: upload, encryption, cipherKey }, checksumAlgorithm };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_CreateMultipartUpload.html */
export const createMultipartUpload = onBucket(async (call, bucket) => {
  const { request, objects } = call;
  const { tenantId, bucketId, name } = bucket;
  const { key } = request;
  const uploadId = timeOrderedId();
  const checksumAlgorithm = requestedAlgorithm(request);
  const checksumType = chooseChecksumType(checksumAlgorithm, request.header("x-amz-checksum-type")?.toUpperCase());
  const description = descriptionOf(request);
  await settleClass(call, bucket, description);
  authorizeLock(call, bucket, key, description);
  // Apart from the description, so that the key goes into no command.
  const encrypted: Pick<Description, "encryption"> = {};
  await settleEncryption(call, bucket, encrypted);
  const { createdAtMs } = await objects.committer.submit("createUpload", tenantId, {
    bucketId,
    key,
    uploadId,
    checksumAlgorithm,
    checksumType,
    initiator: initiatorOf(call, bucket),
    place: await objects.stores.placeFor(description.storageClass),
    ...description,
    encryption: encrypted.encryption,
  });
  return {
    headers: {
      "x-amz-checksum-algorithm": checksumAlgorithm ?? undefined,
      "x-amz-checksum-type": checksumType ?? undefined,
      ...encryptionHeaders(call, encrypted),
      ...(await abortHeaders(call, bucket, { key, createdAtMs })),
    },
    xml: { InitiateMultipartUploadResult: { Bucket: name, Key: key, UploadId: uploadId } },
  };
});

function chooseChecksumType(algorithm: ChecksumAlgorithm | null, asked: string | undefined): ChecksumType | null {
  const type = algorithm && checksumTypesOf(algorithm).find((possible) => !asked || possible === asked);
  if (asked && !type)
    throw new PlimsollError(
      "InvalidRequest",
      `A ${asked} checksum cannot be made with ${algorithm ?? "no x-amz-checksum-algorithm"}.`,
    );
  return type ?? null;
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_UploadPart.html */
export const uploadPart = onBucket(async (call, bucket) => {
  const { target, checksumAlgorithm } = await findPartTarget(call, bucket);
  const payload = payloadOf(call);
  payload.cipherKey = target.cipherKey;
  payload.checksumAlgorithm ??= checksumAlgorithm;
  if (checksumAlgorithm && payload.checksumAlgorithm !== checksumAlgorithm) {
    throw new PlimsollError(
      "InvalidRequest",
      `This upload's parts take a ${checksumAlgorithm} checksum, not ${payload.checksumAlgorithm}.`,
    );
  }
  const { intake } = call.objects;
  const source = await intake.sourceOf(bucket.tenantId, payload, "put", "part", target.place);
  const part = await intake.storePart(target, source);
  const checksum = toggleMask(target.cipherKey, part);
  return { headers: { etag: quoted(part.etag), ...checksumHeader(checksum), ...encryptionHeaders(call, target) } };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_CompleteMultipartUpload.html */
export const completeMultipartUpload = onBucket(async (call, bucket) => {
  const { request, objects } = call;
  const xml = await readXml(call, "CompleteMultipartUpload", null);
  const parts = await mapInSlices(call.signed.tenantId, xml.all("Part"), listedPart);
  if (parts.length === 0) throw new PlimsollError("MalformedXML", "List at least one part.");
  const written = await completeUpload(objects, {
    bucket,
    key: request.key,
    uploadId: uploadIdOf(call),
    parts,
    conditions: writeConditions(request),
    claimedChecksum: checksumInHeaders(request),
    claimedBytes: request.integerHeader("x-amz-mp-object-size"),
    customerKey: customerKeyOf(call),
  });
  const result = {
    Location: locationOf(call, request.key),
    Bucket: bucket.name,
    Key: request.key,
    ETag: quoted(written.etag),
  };
  return {
    headers: await writtenHeaders(call, bucket, request.key, written),
    xml: { CompleteMultipartUploadResult: { ...result, ...objectChecksumElements(written.checksum) } },
  };
});

function listedPart(part: XmlNode): ListedPart {
  const element = part.childNames.find((name) => name.startsWith("Checksum") && part.text(name));
  return {
    partNumber: parseInteger("PartNumber", part.requiredText("PartNumber").trim(), 1, MAX_PARTS),
    etag: unquoted(part.requiredText("ETag")),
    checksum: element
      ? { algorithm: algorithmNamed(element.slice("Checksum".length)), value: part.requiredText(element).trim() }
      : null,
  };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_AbortMultipartUpload.html */
export const abortMultipartUpload = onBucket(async (call, { tenantId, bucketId }) => {
  await call.objects.committer.submit("abortUpload", tenantId, {
    bucketId,
    key: call.request.key,
    uploadId: uploadIdOf(call),
  });
  return { status: 204 };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListParts.html */
export const listParts = readingBucket(async (call, bucket) => {
  const maxParts = pageSize(call.request, "max-parts");
  const marker = call.request.integerParam("part-number-marker", 0, 2 ** 31 - 1) ?? 0;
  const upload = await findUpload(call, bucket);
  const cipherKey = customerKeyOf(call) && (await findKey(call, bucket, upload));
  const showsChecksums = cipherKey || !isCustomers(upload.encryption);
  const found = await call.objects.catalog.parts(bucket.tenantId, upload.uploadId, marker, maxParts + 1);
  const parts = found.slice(0, maxParts);
  return {
    headers: { ...(await abortHeaders(call, bucket, upload)) },
    xml: {
      ListPartsResult: {
        Bucket: bucket.name,
        Key: upload.key,
        UploadId: upload.uploadId,
        Initiator: ownerOf(upload.initiator ?? bucket),
        Owner: ownerOf(bucket),
        StorageClass: upload.storageClass,
        ChecksumAlgorithm: upload.checksumAlgorithm,
        ChecksumType: upload.checksumType,
        PartNumberMarker: marker,
        NextPartNumberMarker: parts.at(-1)?.partNumber ?? marker,
        MaxParts: maxParts,
        IsTruncated: maxParts > 0 && found.length > maxParts,
        Part: parts.map((part) => ({
          PartNumber: part.partNumber,
          LastModified: rfc3339(part.modifiedAtMs),
          ETag: quoted(part.etag),
          Size: part.sizeBytes,
          ...checksumElement(showsChecksums ? toggleMask(cipherKey, part) : null),
        })),
      },
    },
  };
});
