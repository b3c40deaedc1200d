import { PlimsollError } from "../base/errors.ts";
import type { Operation } from "./call.ts";
import * as attributes from "./operations/attributes.ts";
import * as buckets from "./operations/buckets.ts";
import * as copy from "./operations/copy.ts";
import * as cors from "./operations/cors.ts";
import * as deletion from "./operations/delete.ts";
import * as lifecycle from "./operations/lifecycle.ts";
import * as list from "./operations/list.ts";
import * as multipart from "./operations/multipart.ts";
import * as ownership from "./operations/ownership.ts";
import * as post from "./operations/post.ts";
import * as read from "./operations/read.ts";
import * as room from "./operations/room.ts";
import * as tagging from "./operations/tagging.ts";
import { UNSET_ROUTES } from "./operations/unset.ts";
import * as write from "./operations/write.ts";
import { creates, deletes, deletesMany, lists, looks, reads, writes } from "./permissions.ts";
import { notImplemented } from "./protections.ts";
import type { S3Request } from "./request.ts";
import { VERSION_2_PARAMS } from "./sigv2.ts";

/** A route on an object, and the same for one of its versions. */
const withVersion = (route: string, operation: Operation): [string, Operation][] => [
  [route, operation],
  [`${route}${route.includes("?") ? "&" : "?"}versionId`, operation],
];

/** A route is a method, a target, and the sub-resources of the query in sorted order. */
export const ROUTES: ReadonlyMap<string, Operation> = new Map<string, Operation>([
  ["GET /", buckets.listBuckets],
  ["GET /?usage", room.getUsage],

  ["PUT /bucket", creates(buckets.createBucket)],
  ["HEAD /bucket", looks(room.headBucket)],
  ["DELETE /bucket", deletes(buckets.deleteBucket)],
  ["GET /bucket?location", looks(buckets.getBucketLocation)],
  ["GET /bucket?versioning", looks(buckets.getBucketVersioning)],
  // Suspending it lets a write destroy a version.
  ["PUT /bucket?versioning", writes(deletes(buckets.putBucketVersioning))],
  ["GET /bucket?lifecycle", looks(lifecycle.getBucketLifecycle)],
  ["PUT /bucket?lifecycle", writes(deletes(lifecycle.putBucketLifecycle))],
  ["DELETE /bucket?lifecycle", writes(lifecycle.deleteBucketLifecycle)],
  ["GET /bucket?cors", looks(cors.getBucketCors)],
  ["PUT /bucket?cors", writes(cors.putBucketCors)],
  ["DELETE /bucket?cors", writes(cors.deleteBucketCors)],
  ["GET /bucket?tagging", looks(tagging.getBucketTagging)],
  ["PUT /bucket?tagging", writes(tagging.putBucketTagging)],
  ["DELETE /bucket?tagging", writes(tagging.deleteBucketTagging)],
  ["GET /bucket?acl", looks(ownership.getBucketAcl)],
  ["PUT /bucket?acl", writes(ownership.putBucketAcl)],
  ["GET /bucket?ownershipControls", looks(ownership.getBucketOwnershipControls)],
  ["PUT /bucket?ownershipControls", writes(ownership.putBucketOwnershipControls)],
  ["DELETE /bucket?ownershipControls", writes(ownership.deleteBucketOwnershipControls)],
  ["GET /bucket?policyStatus", looks(ownership.getBucketPolicyStatus)],
  ...UNSET_ROUTES,

  ["GET /bucket", lists(list.listObjects)],
  ["GET /bucket?list-type", lists(list.listObjectsV2)],
  ["GET /bucket?versions", lists(list.listObjectVersions)],
  ["GET /bucket?uploads", lists(list.listMultipartUploads)],
  ["POST /bucket?delete", deletesMany(deletion.deleteObjects)],

  ...["GET /bucket/key", "HEAD /bucket/key"].flatMap((route): [string, Operation][] => [
    [route, room.orSosapi(reads(read.getObject))],
    [`${route}?versionId`, reads(read.getObject)],
    ...withVersion(`${route}?partNumber`, reads(read.getObject)),
  ]),
  ...withVersion("GET /bucket/key?attributes", reads(attributes.getObjectAttributes)),
  ...withVersion("GET /bucket/key?tagging", reads(tagging.getObjectTagging)),
  ...withVersion("PUT /bucket/key?tagging", writes(tagging.putObjectTagging)),
  ...withVersion("DELETE /bucket/key?tagging", writes(tagging.deleteObjectTagging)),
  ...withVersion("GET /bucket/key?acl", reads(ownership.getObjectAcl)),
  ...withVersion("PUT /bucket/key?acl", writes(ownership.putObjectAcl)),
  // Its key is in its form, so it checks the access key's limits itself.
  ["POST /bucket", post.postObject],
  ["PUT /bucket/key", writes(write.putObject)],
  ["COPY /bucket/key", writes(copy.copyObject)],
  ...withVersion("DELETE /bucket/key", deletes(deletion.deleteObject)),

  ["POST /bucket/key?uploads", writes(multipart.createMultipartUpload)],
  ["PUT /bucket/key?partNumber&uploadId", writes(multipart.uploadPart)],
  ["COPY /bucket/key?partNumber&uploadId", writes(copy.uploadPartCopy)],
  ["GET /bucket/key?uploadId", writes(multipart.listParts)],
  ["POST /bucket/key?uploadId", writes(multipart.completeMultipartUpload)],
  ["DELETE /bucket/key?uploadId", writes(multipart.abortMultipartUpload)],
]);

/** Parameters that qualify an operation. Any other is a sub-resource, and so is never taken for a plain PUT or DELETE. */
const ARGUMENT =
  /^(x-.*|response-.*|prefix|delimiter|encoding-type|fetch-owner|start-after|continuation-token|bucket-region|read-stats|(start|end)-date|(.*-)?marker|max-.*)$/i;
const isSubresource = (name: string) => !ARGUMENT.test(name) && !VERSION_2_PARAMS.has(name);

/** Links to public objects pick up parameters such as `?v=2`, which mean nothing. */
const SUBRESOURCES = new Set([...ROUTES.keys()].flatMap((route) => route.split(/[?&]/).slice(1)));
const isKnownSubresource = (name: string) => SUBRESOURCES.has(name);

function routeOf(request: S3Request, isAnonymous: boolean): string {
  const method = request.method === "PUT" && "x-amz-copy-source" in request.headers ? "COPY" : request.method;
  const target = request.key ? "/bucket/key" : request.bucketName ? "/bucket" : "/";
  const subresources = request.query.map(([name]) => name).filter(isAnonymous ? isKnownSubresource : isSubresource);
  return subresources.length > 0 ? `${method} ${target}?${subresources.sort().join("&")}` : `${method} ${target}`;
}

export function operationOf(request: S3Request, isAnonymous = false): Operation {
  if (request.method === "OPTIONS") return cors.preflight;
  const route = routeOf(request, isAnonymous);
  const operation = request.method === "COPY" ? undefined : ROUTES.get(route);
  if (operation) return operation;
  throw route.includes("?") ? notImplemented(route) : new PlimsollError("MethodNotAllowed");
}
