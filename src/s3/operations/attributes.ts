import { PlimsollError } from "../../base/errors.ts";
import type { XmlFields } from "../../base/xml.ts";
import { type CipherKey, toggleMask } from "../../content/encryption/key.ts";
import { isMultipart } from "../../content/location.ts";
import type { BucketRef, StoredVersion } from "../../objects/catalog.ts";
import { type Call, onBucket } from "../call.ts";
import { checksumElement, objectChecksumElements } from "../checksums.ts";
import { isNotModified } from "../conditions.ts";
import { keyForRead } from "../encryption.ts";
import { findNamedObject, shownVersionId } from "../versions.ts";

const ATTRIBUTES = ["ETag", "Checksum", "ObjectParts", "StorageClass", "ObjectSize"];
const MAX_PARTS_PER_PAGE = 1000;

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectAttributes.html */
export const getObjectAttributes = onBucket(async (call, bucket) => {
  const { request, objects } = call;
  const asked = (request.header("x-amz-object-attributes") ?? "").split(",").map((name) => name.trim());
  if (asked.some((name) => !ATTRIBUTES.includes(name)))
    throw new PlimsollError("InvalidArgument", `x-amz-object-attributes must list some of ${ATTRIBUTES.join(", ")}.`);
  const version = await findNamedObject(call, bucket);
  const cipherKey = await keyForRead(call, bucket, version);
  const headers = {
    "last-modified": new Date(version.modifiedAtMs).toUTCString(),
    "x-amz-version-id": shownVersionId(bucket, version),
  };
  const isUnchanged = isNotModified(request, version);
  objects.reads.count(bucket, version.storageClass, 1, 0);
  if (isUnchanged) return { status: 304, headers };

  const all: XmlFields = {
    ETag: version.etag,
    Checksum: version.checksum && objectChecksumElements(toggleMask(cipherKey, version)),
    ObjectParts:
      asked.includes("ObjectParts") && isMultipart(version) ? await partsOf(call, bucket, version, cipherKey) : null,
    StorageClass: version.storageClass,
    ObjectSize: version.sizeBytes,
  };
  const chosen = Object.entries(all).filter(([name]) => asked.includes(name));
  return { headers, xml: { GetObjectAttributesResponse: Object.fromEntries(chosen) } };
});

/** Parts are counted from 1, as a read of one counts them. */
async function partsOf(
  { request, objects }: Call,
  bucket: BucketRef,
  version: StoredVersion,
  cipherKey: CipherKey | undefined,
): Promise<XmlFields> {
  const maxParts = Math.min(MAX_PARTS_PER_PAGE, request.integerHeader("x-amz-max-parts") ?? MAX_PARTS_PER_PAGE);
  const marker = request.integerHeader("x-amz-part-number-marker") ?? 0;
  const { outflow } = objects;
  const parts = await outflow.holding(version, () => outflow.partsOf(bucket.tenantId, version));
  const page = parts.slice(marker, marker + maxParts);
  return {
    PartsCount: parts.length,
    PartNumberMarker: marker,
    NextPartNumberMarker: marker + page.length,
    MaxParts: maxParts,
    IsTruncated: maxParts > 0 && marker + page.length < parts.length,
    Part: page.map((part, index) => ({
      PartNumber: marker + index + 1,
      Size: part.sizeBytes,
      ...checksumElement(version.checksum && toggleMask(cipherKey, part)),
    })),
  };
}
