import { PlimsollError } from "../base/errors.ts";
import type { Operation, Route } from "./call.ts";
import * as acl from "./operations/acl.ts";
import * as attributes from "./operations/attributes.ts";
import * as buckets from "./operations/buckets.ts";
import * as copy from "./operations/copy.ts";
import * as cors from "./operations/cors.ts";
import * as deletion from "./operations/delete.ts";
import * as encryption from "./operations/encryption.ts";
import * as lifecycle from "./operations/lifecycle.ts";
import * as list from "./operations/list.ts";
import * as locks from "./operations/locks.ts";
import * as multipart from "./operations/multipart.ts";
import * as notification from "./operations/notification.ts";
import * as ownership from "./operations/ownership.ts";
import * as policy from "./operations/policy.ts";
import * as post from "./operations/post.ts";
import * as read from "./operations/read.ts";
import * as restore from "./operations/restore.ts";
import * as room from "./operations/room.ts";
import * as tagging from "./operations/tagging.ts";
import { UNSET_ROUTES } from "./operations/unset.ts";
import * as write from "./operations/write.ts";
import { notImplemented } from "./protections.ts";
import type { S3Request } from "./request.ts";

/** COPY stands for a PUT with `x-amz-copy-source`. */
// biome-ignore format: a table
const TABLE: Route[] = [
  ["GET /",                                 "ListBuckets",                   "s3:ListAllMyBuckets",                   buckets.listBuckets],
  ["GET /?usage",                           "GetUsage",                      "plimsoll:GetUsage",                     room.getUsage],

  ["PUT /bucket",                           "CreateBucket",                  "s3:CreateBucket",                       buckets.createBucket],
  ["HEAD /bucket",                          "HeadBucket",                    "plimsoll:HeadBucket",                   room.headBucket],
  ["DELETE /bucket",                        "DeleteBucket",                  "s3:DeleteBucket",                       buckets.deleteBucket],
  ["GET /bucket?location",                  "GetBucketLocation",             "s3:GetBucketLocation",                  buckets.getBucketLocation],
  ["GET /bucket?versioning",                "GetBucketVersioning",           "s3:GetBucketVersioning",                buckets.getBucketVersioning],
  ["PUT /bucket?versioning",                "PutBucketVersioning",           "s3:PutBucketVersioning",                buckets.putBucketVersioning],
  ["GET /bucket?encryption",                "GetBucketEncryption",           "s3:GetEncryptionConfiguration",         encryption.getBucketEncryption],
  ["PUT /bucket?encryption",                "PutBucketEncryption",           "s3:PutEncryptionConfiguration",         encryption.putBucketEncryption],
  ["DELETE /bucket?encryption",             "DeleteBucketEncryption",        "s3:PutEncryptionConfiguration",         encryption.deleteBucketEncryption],
  ["GET /bucket?lifecycle",                 "GetBucketLifecycle",            "s3:GetLifecycleConfiguration",          lifecycle.getBucketLifecycle],
  ["PUT /bucket?lifecycle",                 "PutBucketLifecycle",            "s3:PutLifecycleConfiguration",          lifecycle.putBucketLifecycle],
  ["DELETE /bucket?lifecycle",              "DeleteBucketLifecycle",         "plimsoll:DeleteLifecycleConfiguration", lifecycle.deleteBucketLifecycle],
  ["GET /bucket?object-lock",               "GetObjectLockConfiguration",    "s3:GetBucketObjectLockConfiguration",   locks.getObjectLockConfiguration],
  ["PUT /bucket?object-lock",               "PutObjectLockConfiguration",    "s3:PutBucketObjectLockConfiguration",   locks.putObjectLockConfiguration],
  ["GET /bucket?notification",              "GetBucketNotification",         "s3:GetBucketNotification",              notification.getBucketNotification],
  ["PUT /bucket?notification",              "PutBucketNotification",         "s3:PutBucketNotification",              notification.putBucketNotification],
  ["GET /bucket?cors",                      "GetBucketCors",                 "s3:GetBucketCORS",                      cors.getBucketCors],
  ["PUT /bucket?cors",                      "PutBucketCors",                 "s3:PutBucketCORS",                      cors.putBucketCors],
  ["DELETE /bucket?cors",                   "DeleteBucketCors",              "s3:PutBucketCORS",                      cors.deleteBucketCors],
  ["GET /bucket?tagging",                   "GetBucketTagging",              "s3:GetBucketTagging",                   tagging.getBucketTagging],
  ["PUT /bucket?tagging",                   "PutBucketTagging",              "s3:PutBucketTagging",                   tagging.putBucketTagging],
  ["DELETE /bucket?tagging",                "DeleteBucketTagging",           "s3:PutBucketTagging",                   tagging.deleteBucketTagging],
  ["GET /bucket?acl",                       "GetBucketAcl",                  "s3:GetBucketAcl",                       acl.getBucketAcl],
  ["PUT /bucket?acl",                       "PutBucketAcl",                  "s3:PutBucketAcl",                       acl.putBucketAcl],
  ["GET /bucket?ownershipControls",         "GetBucketOwnershipControls",    "s3:GetBucketOwnershipControls",         ownership.getBucketOwnershipControls],
  ["PUT /bucket?ownershipControls",         "PutBucketOwnershipControls",    "s3:PutBucketOwnershipControls",         ownership.putBucketOwnershipControls],
  ["DELETE /bucket?ownershipControls",      "DeleteBucketOwnershipControls", "s3:PutBucketOwnershipControls",         ownership.deleteBucketOwnershipControls],
  ["GET /bucket?policy",                    "GetBucketPolicy",               "s3:GetBucketPolicy",                    policy.getBucketPolicy],
  ["PUT /bucket?policy",                    "PutBucketPolicy",               "s3:PutBucketPolicy",                    policy.putBucketPolicy],
  ["DELETE /bucket?policy",                 "DeleteBucketPolicy",            "s3:DeleteBucketPolicy",                 policy.deleteBucketPolicy],
  ["GET /bucket?policyStatus",              "GetBucketPolicyStatus",         "s3:GetBucketPolicyStatus",              policy.getBucketPolicyStatus],
  ["GET /bucket?publicAccessBlock",         "GetPublicAccessBlock",          "s3:GetBucketPublicAccessBlock",         policy.getPublicAccessBlock],
  ["PUT /bucket?publicAccessBlock",         "PutPublicAccessBlock",          "s3:PutBucketPublicAccessBlock",         policy.putPublicAccessBlock],
  ["DELETE /bucket?publicAccessBlock",      "DeletePublicAccessBlock",       "s3:PutBucketPublicAccessBlock",         policy.deletePublicAccessBlock],

  ["GET /bucket",                           "ListObjects",                   "s3:ListBucket",                         list.listObjects],
  ["GET /bucket?list-type",                 "ListObjectsV2",                 "s3:ListBucket",                         list.listObjectsV2],
  ["GET /bucket?versions",                  "ListObjectVersions",            "s3:ListBucketVersions",                 list.listObjectVersions],
  ["GET /bucket?uploads",                   "ListMultipartUploads",          "s3:ListBucketMultipartUploads",         list.listMultipartUploads],

  ["GET /bucket/key",                       "GetObject",                     "s3:GetObject",                          room.orSosapi(read.getObject)],
  ["GET /bucket/key?partNumber",            "GetObject",                     "s3:GetObject",                          read.getObject],
  ["GET /bucket/key?versionId",             "GetObject",                     "s3:GetObjectVersion",                   read.getObject],
  ["GET /bucket/key?partNumber&versionId",  "GetObject",                     "s3:GetObjectVersion",                   read.getObject],
  ["HEAD /bucket/key",                      "HeadObject",                    "s3:GetObject",                          room.orSosapi(read.getObject)],
  ["HEAD /bucket/key?partNumber",           "HeadObject",                    "s3:GetObject",                          read.getObject],
  ["HEAD /bucket/key?versionId",            "HeadObject",                    "s3:GetObjectVersion",                   read.getObject],
  ["HEAD /bucket/key?partNumber&versionId", "HeadObject",                    "s3:GetObjectVersion",                   read.getObject],
  ["GET /bucket/key?attributes",            "GetObjectAttributes",           "s3:GetObjectAttributes",                attributes.getObjectAttributes],
  ["GET /bucket/key?attributes&versionId",  "GetObjectAttributes",           "s3:GetObjectVersionAttributes",         attributes.getObjectAttributes],
  ["POST /bucket/key?restore",              "RestoreObject",                 "s3:RestoreObject",                      restore.restoreObject],
  ["POST /bucket/key?restore&versionId",    "RestoreObject",                 "s3:RestoreObject",                      restore.restoreObject],
  ["GET /bucket/key?tagging",               "GetObjectTagging",              "s3:GetObjectTagging",                   tagging.getObjectTagging],
  ["GET /bucket/key?tagging&versionId",     "GetObjectTagging",              "s3:GetObjectVersionTagging",            tagging.getObjectTagging],
  ["PUT /bucket/key?tagging",               "PutObjectTagging",              "s3:PutObjectTagging",                   tagging.putObjectTagging],
  ["PUT /bucket/key?tagging&versionId",     "PutObjectTagging",              "s3:PutObjectVersionTagging",            tagging.putObjectTagging],
  ["DELETE /bucket/key?tagging",            "DeleteObjectTagging",           "s3:DeleteObjectTagging",                tagging.deleteObjectTagging],
  ["DELETE /bucket/key?tagging&versionId",  "DeleteObjectTagging",           "s3:DeleteObjectVersionTagging",         tagging.deleteObjectTagging],
  ["GET /bucket/key?retention",             "GetObjectRetention",            "s3:GetObjectRetention",                 locks.getObjectRetention],
  ["GET /bucket/key?retention&versionId",   "GetObjectRetention",            "s3:GetObjectRetention",                 locks.getObjectRetention],
  ["PUT /bucket/key?retention",             "PutObjectRetention",            "s3:PutObjectRetention",                 locks.putObjectRetention],
  ["PUT /bucket/key?retention&versionId",   "PutObjectRetention",            "s3:PutObjectRetention",                 locks.putObjectRetention],
  ["GET /bucket/key?legal-hold",            "GetObjectLegalHold",            "s3:GetObjectLegalHold",                 locks.getObjectLegalHold],
  ["GET /bucket/key?legal-hold&versionId",  "GetObjectLegalHold",            "s3:GetObjectLegalHold",                 locks.getObjectLegalHold],
  ["PUT /bucket/key?legal-hold",            "PutObjectLegalHold",            "s3:PutObjectLegalHold",                 locks.putObjectLegalHold],
  ["PUT /bucket/key?legal-hold&versionId",  "PutObjectLegalHold",            "s3:PutObjectLegalHold",                 locks.putObjectLegalHold],
  ["GET /bucket/key?acl",                   "GetObjectAcl",                  "s3:GetObjectAcl",                       acl.getObjectAcl],
  ["GET /bucket/key?acl&versionId",         "GetObjectAcl",                  "s3:GetObjectVersionAcl",                acl.getObjectAcl],
  ["PUT /bucket/key?acl",                   "PutObjectAcl",                  "s3:PutObjectAcl",                       acl.putObjectAcl],
  ["PUT /bucket/key?acl&versionId",         "PutObjectAcl",                  "s3:PutObjectVersionAcl",                acl.putObjectAcl],

  ["PUT /bucket/key",                       "PutObject",                     "s3:PutObject",                          write.putObject],
  ["POST /bucket",                          "PostObject",                    "s3:PutObject",                          post.postObject],
  ["COPY /bucket/key",                      "CopyObject",                    "s3:PutObject",                          copy.copyObject],
  ["DELETE /bucket/key",                    "DeleteObject",                  "s3:DeleteObject",                       deletion.deleteObject],
  ["DELETE /bucket/key?versionId",          "DeleteObject",                  "s3:DeleteObjectVersion",                deletion.deleteObject],
  ["POST /bucket?delete",                   "DeleteObjects",                 "s3:DeleteObject",                       deletion.deleteObjects],

  ["POST /bucket/key?uploads",              "CreateMultipartUpload",         "s3:PutObject",                          multipart.createMultipartUpload],
  ["PUT /bucket/key?partNumber&uploadId",   "UploadPart",                    "s3:PutObject",                          multipart.uploadPart],
  ["COPY /bucket/key?partNumber&uploadId",  "UploadPartCopy",                "s3:PutObject",                          copy.uploadPartCopy],
  ["GET /bucket/key?uploadId",              "ListParts",                     "s3:ListMultipartUploadParts",           multipart.listParts],
  ["POST /bucket/key?uploadId",             "CompleteMultipartUpload",       "s3:PutObject",                          multipart.completeMultipartUpload],
  ["DELETE /bucket/key?uploadId",           "AbortMultipartUpload",          "s3:AbortMultipartUpload",               multipart.abortMultipartUpload],
];

export const ROUTES: ReadonlyMap<string, Operation> = new Map(
  [...TABLE, ...UNSET_ROUTES].map(([route, name, action, handler]) => [route, { name, action, handler }]),
);

/** Sub-resources that no route has: S3's own, then those of MinIO's `mc watch` and of RGW's appends. */
const LACKED_ON_OBJECTS = ["annotation", "part", "renameObject", "select", "torrent"];
const LACKED = [
  ...LACKED_ON_OBJECTS,
  ...["Configuration", "Table", "AnnotationTable", "InventoryTable", "JournalTable"].map((name) => `metadata${name}`),
  ...["abac", "default-storage-class", "session", "events", "append"],
];

const subresourcesOf = (routes: string[]) => routes.flatMap((route) => route.split(/[?&]/).slice(1));
/** `id` only qualifies another sub-resource, and applications use that name in their own links. */
const SUBRESOURCES = new Set([...subresourcesOf([...ROUTES.keys()]).filter((name) => name !== "id"), ...LACKED]);
const ON_OBJECTS = new Set([
  ...subresourcesOf([...ROUTES.keys()].filter((route) => route.includes("/key"))),
  ...LACKED_ON_OBJECTS,
]);
const IN_LOWER_CASE = new Set([...SUBRESOURCES].map((name) => name.toLowerCase()));

/** A presigner moves these headers into the query, even when they are empty. */
const HOISTED = /^(x|content)-/i;

/**
 * Whether a parameter chooses the operation. As in S3, an unknown one is ignored. But a write with a bare unknown name,
 * which is how S3 adds operations, or with a known one in the wrong case, must never pass for a plain PUT or DELETE.
 */
export function isSubresource({ method, key }: S3Request, name: string, value: string): boolean {
  if (method !== "GET" && method !== "HEAD")
    return value === "" ? !HOISTED.test(name) : name !== "x-id" && IN_LOWER_CASE.has(name.toLowerCase());
  if (key) return ON_OBJECTS.has(name);
  return name === "list-type" ? value === "2" : SUBRESOURCES.has(name);
}

export function operationOf(request: S3Request): Operation {
  const method = request.method === "PUT" && "x-amz-copy-source" in request.headers ? "COPY" : request.method;
  const plain = `${method} ${request.key ? "/bucket/key" : request.bucketName ? "/bucket" : "/"}`;
  const names: string[] = [];
  for (const [name, value] of request.query)
    if (isSubresource(request, name, value) && !names.includes(name)) names.push(name);
  const route = names.length > 0 ? `${plain}?${names.sort().join("&")}` : plain;
  const withId = names.length > 0 && request.param("id") && ROUTES.get(`${plain}?${["id", ...names].sort().join("&")}`);
  const operation = request.method === "COPY" ? undefined : withId || ROUTES.get(route);
  if (operation) return operation;
  throw names.length > 0 ? notImplemented(route) : new PlimsollError("MethodNotAllowed");
}
