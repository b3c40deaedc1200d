import { BEFORE_ALL_VERSIONS } from "../../accounts/scans.ts";
import { PlimsollError } from "../../base/errors.ts";
import { runReadTask } from "../../kernel/db/database.ts";
import { NULL_VERSION, positionOf } from "../../ledger/versions.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { type Call, readingBucket } from "../call.ts";
import { type ListPlace, type ListTerms, readTask, tokenOfKey } from "../list-pages.ts";
import type { S3Request } from "../request.ts";
import { checkVersionId } from "../versions.ts";
import { restoreStatus } from "./restore.ts";

const MAX_PAGE = 1000;
const AFTER_ALL_VERSIONS = 0;

export const pageSize = (request: S3Request, param: string): number =>
  Math.min(MAX_PAGE, request.integerParam(param, 0, 2 ** 31 - 1) ?? MAX_PAGE);

function termsOf(call: Call, { tenantId, bucketId, name }: BucketRef, sizeParam: string): ListTerms {
  const { request } = call;
  const encodingType = request.param("encoding-type")?.toLowerCase() || undefined;
  if (encodingType !== undefined && encodingType !== "url")
    throw new PlimsollError("InvalidArgument", "encoding-type must be url.");
  return {
    bucket: { tenantId, bucketId, name },
    prefix: request.param("prefix") ?? "",
    delimiter: request.param("delimiter") ?? "",
    maxEntries: pageSize(request, sizeParam),
    encodingType,
    restoreStatus: restoreStatus(call),
  };
}

const listing = (sizeParam: string, placeOf: (call: Call, bucket: BucketRef) => ListPlace | Promise<ListPlace>) =>
  readingBucket(async (call, bucket) => {
    const request = { ...termsOf(call, bucket, sizeParam), ...(await placeOf(call, bucket)) };
    const document = await runReadTask(call.objects.catalog.session, readTask, bucket.tenantId, request);
    if (!(document instanceof ArrayBuffer)) return { xml: document };
    return { headers: { "content-type": "application/xml" }, body: Buffer.from(document) };
  });

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjects.html */
export const listObjects = listing("max-keys", ({ request }) => ({
  kind: "objects",
  key: request.param("marker") ?? "",
}));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectsV2.html */
export const listObjectsV2 = listing("max-keys", ({ request }) => {
  const token = request.param("continuation-token");
  const startAfter = request.param("start-after");
  const key = token ? keyOfToken(token) : (startAfter ?? "");
  const showsOwner = request.param("fetch-owner")?.toLowerCase() === "true";
  return { kind: "objectsV2", key, token, startAfter, showsOwner };
});

function keyOfToken(token: string): string {
  const key = Buffer.from(token, "base64url").toString();
  if (tokenOfKey(key) !== token || key.includes("\0"))
    throw new PlimsollError("InvalidArgument", "The continuation token is not one that a listing gave.");
  return key;
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectVersions.html */
export const listObjectVersions = listing("max-keys", async (call, bucket) => {
  const key = call.request.param("key-marker") ?? "";
  const versionId = checkVersionId(call.request.param("version-id-marker") || undefined);
  if (versionId && !key) throw new PlimsollError("InvalidArgument", "version-id-marker needs a key-marker.");
  return { kind: "versions", key, versionId, position: await positionOfMarker(call, bucket, key, versionId) };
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
export const listMultipartUploads = listing("max-uploads", ({ request }) => ({
  kind: "uploads",
  key: request.param("key-marker") ?? "",
  uploadId: request.param("upload-id-marker") ?? "",
}));
