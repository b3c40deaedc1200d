import {
  BEFORE_ALL_VERSIONS,
  type ListedObject,
  type ListedVersion,
  scanObjects,
  scanUploads,
  scanVersions,
} from "../../accounts/scans.ts";
import { PlimsollError } from "../../base/errors.ts";
import { encodePath } from "../../base/sigv4.ts";
import { rfc3339 } from "../../base/time.ts";
import type { XmlFields } from "../../base/xml.ts";
import type { Upload } from "../../ledger/rows.ts";
import { NULL_VERSION, positionOf } from "../../ledger/versions.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { listPage, type Page } from "../../objects/listing.ts";
import { type Call, ownerOf, readingBucket } from "../call.ts";
import { quoted } from "../conditions.ts";
import type { S3Request } from "../request.ts";
import { checkVersionId } from "../versions.ts";
import { restoreStatus } from "./restore.ts";

const MAX_PAGE = 1000;
const AFTER_ALL_VERSIONS = 0;
const AFTER_ALL_UPLOADS = "~";

export const pageSize = (request: S3Request, param: string): number =>
  Math.min(MAX_PAGE, request.integerParam(param, 0, 2 ** 31 - 1) ?? MAX_PAGE);

/** The MinIO client's XML parser turns such a key into a number or a boolean, so that `007` is listed as `7`. */
const LOOKS_LIKE_A_VALUE = /^(-?(0x[\da-fA-F]+|[\d.]+)|false)$/;
const PLAIN_INTEGER = /^[1-9]\d{0,14}$/;

/** Escapes one more character where that keeps the key as text. It decodes to the same. */
function encodeListedKey(key: string): string {
  const isMisread = LOOKS_LIKE_A_VALUE.test(key) && !PLAIN_INTEGER.test(key);
  return isMisread ? `%${key.charCodeAt(0).toString(16).toUpperCase()}${key.slice(1)}` : encodePath(key);
}

/** What all listings take, and what they all answer. */
function listingOf(request: S3Request, sizeParam: string) {
  const encodingType = request.param("encoding-type")?.toLowerCase() || undefined;
  if (encodingType !== undefined && encodingType !== "url")
    throw new PlimsollError("InvalidArgument", "encoding-type must be url.");
  const encode = (key: string | undefined) => (encodingType && key ? encodePath(key) : key);
  const encodeKey = (key: string) => (encodingType ? encodeListedKey(key) : key);
  const terms = {
    prefix: request.param("prefix") ?? "",
    delimiter: request.param("delimiter") ?? "",
    maxEntries: pageSize(request, sizeParam),
  };
  const common = (page: Page<unknown>): XmlFields => ({
    Prefix: encode(terms.prefix),
    Delimiter: encode(terms.delimiter || undefined),
    EncodingType: encodingType,
    IsTruncated: page.next !== undefined,
    CommonPrefixes: page.commonPrefixes.map((prefix) => ({ Prefix: encode(prefix) })),
  });
  return { terms, encode, encodeKey, common };
}

const objectFields = (
  call: Call,
  object: ListedObject,
  Key: string | undefined,
  Owner: XmlFields | undefined,
): XmlFields => ({
  Key,
  LastModified: rfc3339(object.modifiedAtMs),
  ETag: quoted(object.etag),
  Size: object.sizeBytes,
  StorageClass: object.storageClass,
  RestoreStatus: restoreStatus(call, object.storageClass),
  Owner,
});

async function objectsAfter(call: Call, bucket: BucketRef, key: string | undefined, owner: XmlFields | undefined) {
  const { request, objects } = call;
  const { terms, encode, encodeKey, common } = listingOf(request, "max-keys");
  const page = await listPage<ListedObject, boolean>(
    { scan: (stretch) => scanObjects(objects.catalog.session, bucket, stretch), first: false, tiebreakOf: () => true },
    { ...terms, marker: key ? { key, after: true } : undefined },
  );
  const Contents = page.rows.map((object) => objectFields(call, object, encodeKey(object.key), owner));
  return { page, terms, encode, fields: { Name: bucket.name, MaxKeys: terms.maxEntries, ...common(page), Contents } };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjects.html */
export const listObjects = readingBucket(async (call, bucket) => {
  const marker = call.request.param("marker") ?? "";
  const { page, terms, encode, fields } = await objectsAfter(call, bucket, marker, ownerOf(bucket));
  const NextMarker = terms.delimiter ? encode(page.next?.key) : undefined;
  // In this version alone S3 leaves the prefix unencoded, and SDKs do not decode it.
  return { xml: { ListBucketResult: { Marker: encode(marker), NextMarker, ...fields, Prefix: terms.prefix } } };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectsV2.html */
export const listObjectsV2 = readingBucket(async (call, bucket) => {
  const { request } = call;
  const token = request.param("continuation-token");
  const startAfter = request.param("start-after");
  const owner = request.param("fetch-owner")?.toLowerCase() === "true" ? ownerOf(bucket) : undefined;
  const { page, encode, fields } = await objectsAfter(call, bucket, token ? keyOfToken(token) : startAfter, owner);
  return {
    xml: {
      ListBucketResult: {
        KeyCount: page.rows.length + page.commonPrefixes.length,
        StartAfter: encode(startAfter),
        ContinuationToken: token,
        NextContinuationToken: page.next && tokenOfKey(page.next.key),
        ...fields,
      },
    },
  };
});

const tokenOfKey = (key: string) => Buffer.from(key).toString("base64url");

function keyOfToken(token: string): string {
  const key = Buffer.from(token, "base64url").toString();
  if (tokenOfKey(key) !== token || key.includes("\0"))
    throw new PlimsollError("InvalidArgument", "The continuation token is not one that a listing gave.");
  return key;
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectVersions.html */
export const listObjectVersions = readingBucket(async (call, bucket) => {
  const { request, objects } = call;
  const { terms, encode, common } = listingOf(request, "max-keys");
  const key = request.param("key-marker") ?? "";
  const versionId = checkVersionId(request.param("version-id-marker") || undefined);
  if (versionId && !key) throw new PlimsollError("InvalidArgument", "version-id-marker needs a key-marker.");
  const page = await listPage<ListedVersion, number>(
    {
      scan: (stretch) => scanVersions(objects.catalog.session, bucket, stretch),
      first: BEFORE_ALL_VERSIONS,
      tiebreakOf: (row) => row.position,
    },
    { ...terms, marker: key ? { key, after: await positionOfMarker(call, bucket, key, versionId) } : undefined },
  );
  const Owner = ownerOf(bucket);
  // Clients that read versions and markers as one list need them in the order of the page.
  const entries = page.rows.map((row) => {
    const shared = {
      Key: encode(row.key),
      VersionId: row.versionId,
      IsLatest: row.isLatest,
      LastModified: rfc3339(row.modifiedAtMs),
      Owner,
    };
    return row.isMarker
      ? { DeleteMarker: shared }
      : { Version: { ...shared, ...objectFields(call, row, shared.Key, Owner) } };
  });
  return {
    xml: {
      ListVersionsResult: {
        Name: bucket.name,
        KeyMarker: encode(key),
        VersionIdMarker: versionId ?? "",
        NextKeyMarker: encode(page.next?.key),
        NextVersionIdMarker: page.next?.row?.versionId,
        MaxKeys: terms.maxEntries,
        ...common(page),
        "": entries,
      },
    },
  };
});

async function positionOfMarker(
  { objects }: Call,
  bucket: BucketRef,
  key: string,
  versionId: string | undefined,
): Promise<number> {
  if (versionId !== NULL_VERSION) return positionOf(versionId ?? "") ?? AFTER_ALL_VERSIONS;
  // If the null version has been deleted, its position is unknown. Restarting at its key skips nothing.
  return (await objects.catalog.version(bucket, key, NULL_VERSION, false))?.position ?? BEFORE_ALL_VERSIONS;
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListMultipartUploads.html */
export const listMultipartUploads = readingBucket(async ({ request, objects }, bucket) => {
  const { terms, encode, common } = listingOf(request, "max-uploads");
  const key = request.param("key-marker") ?? "";
  const uploadId = request.param("upload-id-marker") ?? "";
  const page = await listPage<Upload, string>(
    {
      scan: (stretch) => scanUploads(objects.catalog.session, bucket, stretch),
      first: "",
      tiebreakOf: (row) => row.uploadId,
    },
    { ...terms, marker: key ? { key, after: uploadId || AFTER_ALL_UPLOADS } : undefined },
  );
  return {
    xml: {
      ListMultipartUploadsResult: {
        Bucket: bucket.name,
        KeyMarker: encode(key),
        UploadIdMarker: uploadId,
        NextKeyMarker: encode(page.next?.key),
        NextUploadIdMarker: page.next?.row?.uploadId,
        MaxUploads: terms.maxEntries,
        ...common(page),
        Upload: page.rows.map((upload) => ({
          Key: encode(upload.key),
          UploadId: upload.uploadId,
          Initiator: ownerOf(upload.initiator ?? bucket),
          Owner: ownerOf(bucket),
          StorageClass: upload.storageClass,
          Initiated: rfc3339(upload.createdAtMs),
          ChecksumAlgorithm: upload.checksumAlgorithm,
          ChecksumType: upload.checksumType,
        })),
      },
    },
  };
});
