import { PlimsollError } from "../base/errors.ts";
import type { Operation } from "./call.ts";
import * as buckets from "./operations/buckets.ts";
import * as copy from "./operations/copy.ts";
import * as deletion from "./operations/delete.ts";
import * as list from "./operations/list.ts";
import * as multipart from "./operations/multipart.ts";
import * as read from "./operations/read.ts";
import * as write from "./operations/write.ts";
import { notImplemented } from "./protections.ts";
import type { S3Request } from "./request.ts";
import { VERSION_2_PARAMS } from "./sigv2.ts";

/** A route is a method, a target, and the sub-resources of the query in sorted order. */
const ROUTES = new Map<string, Operation>([
  ["GET /", buckets.listBuckets],

  ["PUT /bucket", buckets.createBucket],
  ["HEAD /bucket", buckets.headBucket],
  ["DELETE /bucket", buckets.deleteBucket],
  ["GET /bucket?location", buckets.getBucketLocation],
  ["GET /bucket?versioning", buckets.getBucketVersioning],
  ["PUT /bucket?versioning", buckets.putBucketVersioning],
  ["GET /bucket", list.listObjects],
  ["GET /bucket?list-type", list.listObjectsV2],
  ["GET /bucket?versions", list.listObjectVersions],
  ["GET /bucket?uploads", list.listMultipartUploads],
  ["POST /bucket?delete", deletion.deleteObjects],

  ...["", "?versionId", "?partNumber", "?partNumber&versionId"].flatMap((query): [string, Operation][] => [
    [`GET /bucket/key${query}`, read.getObject],
    [`HEAD /bucket/key${query}`, read.getObject],
  ]),
  ["GET /bucket/key?tagging", read.getObjectTagging],
  ["GET /bucket/key?tagging&versionId", read.getObjectTagging],
  ["PUT /bucket/key", write.putObject],
  ["COPY /bucket/key", copy.copyObject],
  ["DELETE /bucket/key", deletion.deleteObject],
  ["DELETE /bucket/key?versionId", deletion.deleteObject],

  ["POST /bucket/key?uploads", multipart.createMultipartUpload],
  ["PUT /bucket/key?partNumber&uploadId", multipart.uploadPart],
  ["COPY /bucket/key?partNumber&uploadId", copy.uploadPartCopy],
  ["GET /bucket/key?uploadId", multipart.listParts],
  ["POST /bucket/key?uploadId", multipart.completeMultipartUpload],
  ["DELETE /bucket/key?uploadId", multipart.abortMultipartUpload],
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
