// Reads one page of a listing and makes its document. On SQLite that happens on a reader thread.
import {
  BEFORE_ALL_VERSIONS,
  type ListedObject,
  type ListedUpload,
  scanObjects,
  scanUploads,
  scanVersionEntries,
  skipObjects,
  skipUploads,
  skipVersions,
  type VersionEntry,
} from "../accounts/scans.ts";
import { encodePath } from "../base/sigv4.ts";
import { rfc3339 } from "../base/time.ts";
import type { XmlFields } from "../base/xml.ts";
import type { ReadTask, Session } from "../kernel/db/database.ts";
import { isArchiveClass } from "../ledger/storage-classes.ts";
import type { BucketRef } from "../objects/catalog.ts";
import { listPage, type Page } from "../objects/listing.ts";
import { ownerOf } from "./owner.ts";
import { renderDocument } from "./responder.ts";

const AFTER_ALL_UPLOADS = "~";

/** What all listings take. */
export interface ListTerms {
  bucket: Pick<BucketRef, "tenantId" | "bucketId" | "name">;
  prefix: string;
  delimiter: string;
  maxEntries: number;
  encodingType: "url" | undefined;
  /** What to say of an archived object, if the request asks. */
  restoreStatus: XmlFields | undefined;
}

/** What each takes besides. The page begins after `key`, unless that is empty. */
export type ListPlace = { key: string } & (
  | { kind: "objects" }
  | { kind: "objectsV2"; token: string | undefined; startAfter: string | undefined; showsOwner: boolean }
  | { kind: "versions"; versionId: string | undefined; position: number }
  | { kind: "uploads"; uploadId: string }
);

type ListRequest = ListTerms & ListPlace;
type RequestOf<Kind> = Extract<ListRequest, { kind: Kind }>;

export const tokenOfKey = (key: string): string => Buffer.from(key).toString("base64url");

/** The MinIO client's XML parser turns such a key into a number or a boolean, so that `007` is listed as `7`. */
const LOOKS_LIKE_A_VALUE = /^(-?(0x[\da-fA-F]+|[\d.]+)|false)$/;
const PLAIN_INTEGER = /^[1-9]\d{0,14}$/;

/** Escapes one more character where that keeps the key as text. It decodes to the same. */
function encodeListedKey(key: string): string {
  const isMisread = LOOKS_LIKE_A_VALUE.test(key) && !PLAIN_INTEGER.test(key);
  return isMisread ? `%${key.charCodeAt(0).toString(16).toUpperCase()}${key.slice(1)}` : encodePath(key);
}

const encode = ({ encodingType }: ListTerms, key: string | undefined) => (encodingType && key ? encodePath(key) : key);

const commonFields = (terms: ListTerms, page: Page<unknown>): XmlFields => ({
  Prefix: encode(terms, terms.prefix),
  Delimiter: encode(terms, terms.delimiter || undefined),
  EncodingType: terms.encodingType,
  IsTruncated: page.next !== undefined,
  CommonPrefixes: page.commonPrefixes.map((prefix) => ({ Prefix: encode(terms, prefix) })),
});

const objectFields = (
  terms: ListTerms,
  object: ListedObject,
  Key: string | undefined,
  Owner: XmlFields | undefined,
): XmlFields => ({
  Key,
  LastModified: rfc3339(object.modifiedAtMs),
  ETag: `"${object.etag}"`,
  Size: object.sizeBytes,
  StorageClass: object.storageClass,
  RestoreStatus: isArchiveClass(object.storageClass) ? terms.restoreStatus : undefined,
  Owner,
});

async function objectsPage(session: Session, request: ListRequest, showsOwner: boolean) {
  const { bucket, key, encodingType, maxEntries } = request;
  const page = await listPage<ListedObject, boolean>(
    {
      scan: (stretch) => scanObjects(session, bucket, stretch),
      skip: (skip) => skipObjects(session, bucket, skip),
      first: false,
      tiebreakOf: () => true,
    },
    { ...request, marker: key ? { key, after: true } : undefined },
  );
  const owner = showsOwner ? ownerOf(bucket) : undefined;
  const Contents = page.rows.map((row) =>
    objectFields(request, row, encodingType ? encodeListedKey(row.key) : row.key, owner),
  );
  return { page, fields: { Name: bucket.name, MaxKeys: maxEntries, ...commonFields(request, page), Contents } };
}

async function objects(session: Session, request: RequestOf<"objects">): Promise<XmlFields> {
  const { page, fields } = await objectsPage(session, request, true);
  const NextMarker = request.delimiter ? encode(request, page.next?.key) : undefined;
  // In this version alone S3 leaves the prefix unencoded, and SDKs do not decode it.
  return { ListBucketResult: { Marker: encode(request, request.key), NextMarker, ...fields, Prefix: request.prefix } };
}

async function objectsV2(session: Session, request: RequestOf<"objectsV2">): Promise<XmlFields> {
  const { page, fields } = await objectsPage(session, request, request.showsOwner);
  return {
    ListBucketResult: {
      KeyCount: page.rows.length + page.commonPrefixes.length,
      StartAfter: encode(request, request.startAfter),
      ContinuationToken: request.token,
      NextContinuationToken: page.next && tokenOfKey(page.next.key),
      ...fields,
    },
  };
}

async function versions(session: Session, request: RequestOf<"versions">): Promise<XmlFields> {
  const { bucket, key, versionId, position, maxEntries } = request;
  const page = await listPage<VersionEntry, number>(
    {
      scan: (stretch) => scanVersionEntries(session, bucket, stretch),
      skip: (skip) => skipVersions(session, bucket, skip),
      first: BEFORE_ALL_VERSIONS,
      tiebreakOf: (row) => row.position,
    },
    { ...request, marker: key ? { key, after: position } : undefined },
  );
  const Owner = ownerOf(bucket);
  // Clients that read versions and markers as one list need them in the order of the page.
  const entries = page.rows.map((row) => {
    const shared = {
      Key: encode(request, row.key),
      VersionId: row.versionId,
      IsLatest: row.isLatest,
      LastModified: rfc3339(row.modifiedAtMs),
      Owner,
    };
    return row.isMarker
      ? { DeleteMarker: shared }
      : { Version: { ...shared, ...objectFields(request, row, shared.Key, Owner) } };
  });
  return {
    ListVersionsResult: {
      Name: bucket.name,
      KeyMarker: encode(request, key),
      VersionIdMarker: versionId ?? "",
      NextKeyMarker: encode(request, page.next?.key),
      NextVersionIdMarker: page.next?.row?.versionId,
      MaxKeys: maxEntries,
      ...commonFields(request, page),
      "": entries,
    },
  };
}

async function uploads(session: Session, request: RequestOf<"uploads">): Promise<XmlFields> {
  const { bucket, key, uploadId, maxEntries } = request;
  const page = await listPage<ListedUpload, string>(
    {
      scan: (stretch) => scanUploads(session, bucket, stretch),
      skip: (skip) => skipUploads(session, bucket, skip),
      first: "",
      tiebreakOf: (row) => row.uploadId,
    },
    { ...request, marker: key ? { key, after: uploadId || AFTER_ALL_UPLOADS } : undefined },
  );
  return {
    ListMultipartUploadsResult: {
      Bucket: bucket.name,
      KeyMarker: encode(request, key),
      UploadIdMarker: uploadId,
      NextKeyMarker: encode(request, page.next?.key),
      NextUploadIdMarker: page.next?.row?.uploadId,
      MaxUploads: maxEntries,
      ...commonFields(request, page),
      Upload: page.rows.map((upload) => ({
        Key: encode(request, upload.key),
        UploadId: upload.uploadId,
        Initiator: ownerOf(upload.initiator ?? bucket),
        Owner: ownerOf(bucket),
        StorageClass: upload.storageClass,
        Initiated: rfc3339(upload.createdAtMs),
        ChecksumAlgorithm: upload.checksumAlgorithm,
        ChecksumType: upload.checksumType,
      })),
    },
  };
}

function documentOf(session: Session, request: ListRequest): Promise<XmlFields> {
  if (request.kind === "objects") return objects(session, request);
  if (request.kind === "objectsV2") return objectsV2(session, request);
  return request.kind === "versions" ? versions(session, request) : uploads(session, request);
}

/** With a thread of its own, it also renders the document: an ArrayBuffer passes between threads without a copy. */
export const readTask: ReadTask<ListRequest, XmlFields | ArrayBuffer> = {
  module: "s3/list-pages.js",
  async run(session, request, hasOwnThread) {
    const xml = await documentOf(session, request);
    return hasOwnThread ? new TextEncoder().encode(renderDocument(xml)).buffer : xml;
  },
};
