import { PlimsollError } from "../base/errors.ts";
import type { Operation } from "./call.ts";
import * as buckets from "./operations/buckets.ts";
import * as copy from "./operations/copy.ts";
import * as deletion from "./operations/delete.ts";
import * as list from "./operations/list.ts";
import * as multipart from "./operations/multipart.ts";
import * as read from "./operations/read.ts";
import * as write from "./operations/write.ts";
import { creates, deletes, deletesMany, lists, looks, reads, writes } from "./permissions.ts";
import { notImplemented } from "./protections.ts";
import type { S3Request } from "./request.ts";
import { VERSION_2_PARAMS } from "./sigv2.ts";

/** A route is a method, a target, and the sub-resources of the query in sorted order. */
export const ROUTES: ReadonlyMap<string, Operation> = new Map<string, Operation>([
  ["GET /", buckets.listBuckets],

  ["PUT /bucket", creates(buckets.createBucket)],
  ["HEAD /bucket", looks(buckets.headBucket)],
  ["DELETE /bucket", deletes(buckets.deleteBucket)],
  ["GET /bucket?location", looks(buckets.getBucketLocation)],
  ["GET /bucket?versioning", looks(buckets.getBucketVersioning)],
  // Suspending it lets a write destroy a version.
  ["PUT /bucket?versioning", writes(deletes(buckets.putBucketVersioning))],
  ["GET /bucket", lists(list.listObjects)],
  ["GET /bucket?list-type", lists(list.listObjectsV2)],
  ["GET /bucket?versions", lists(list.listObjectVersions)],
  ["GET /bucket?uploads", lists(list.listMultipartUploads)],
  ["POST /bucket?delete", deletesMany(deletion.deleteObjects)],

  ...["", "?versionId", "?partNumber", "?partNumber&versionId"].flatMap((query): [string, Operation][] => [
    [`GET /bucket/key${query}`, reads(read.getObject)],
    [`HEAD /bucket/key${query}`, reads(read.getObject)],
  ]),
  ["GET /bucket/key?tagging", reads(read.getObjectTagging)],
  ["GET /bucket/key?tagging&versionId", reads(read.getObjectTagging)],
  ["PUT /bucket/key", writes(write.putObject)],
  ["COPY /bucket/key", writes(copy.copyObject)],
  ["DELETE /bucket/key", deletes(deletion.deleteObject)],
  ["DELETE /bucket/key?versionId", deletes(deletion.deleteObject)],

  ["POST /bucket/key?uploads", writes(multipart.createMultipartUpload)],
  ["PUT /bucket/key?partNumber&uploadId", writes(multipart.uploadPart)],
  ["COPY /bucket/key?partNumber&uploadId", writes(copy.uploadPartCopy)],
  ["GET /bucket/key?uploadId", writes(multipart.listParts)],
  ["POST /bucket/key?uploadId", writes(multipart.completeMultipartUpload)],
  ["DELETE /bucket/key?uploadId", writes(multipart.abortMultipartUpload)],
]);

/** Parameters that qualify an operation. Any other is a sub-resource, and so is never taken for a plain PUT or DELETE. */
const ARGUMENT =
  /^(x-.*|response-.*|prefix|delimiter|encoding-type|fetch-owner|start-after|continuation-token|bucket-region|(.*-)?marker|max-.*)$/i;
const isSubresource = (name: string) => !ARGUMENT.test(name) && !VERSION_2_PARAMS.has(name);

function routeOf(request: S3Request): string {
  const method = request.method === "PUT" && "x-amz-copy-source" in request.headers ? "COPY" : request.method;
  const target = request.key ? "/bucket/key" : request.bucketName ? "/bucket" : "/";
  const subresources = request.query.map(([name]) => name).filter(isSubresource);
  return subresources.length > 0 ? `${method} ${target}?${subresources.sort().join("&")}` : `${method} ${target}`;
}

export function operationOf(request: S3Request): Operation {
  const route = routeOf(request);
  const operation = request.method === "COPY" ? undefined : ROUTES.get(route);
  if (operation) return operation;
  throw route.includes("?") ? notImplemented(route) : new PlimsollError("MethodNotAllowed");
}
