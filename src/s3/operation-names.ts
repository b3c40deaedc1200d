// What S3 calls each operation, for metrics and the log.
import type { Operation } from "./call.ts";
import { ROUTES } from "./router.ts";

/** Any other is named by its method, its target and its sub-resource, as GetBucketCors is. */
const IRREGULAR: Record<string, string> = {
  "GET /": "ListBuckets",
  "PUT /bucket": "CreateBucket",
  "GET /bucket": "ListObjects",
  "GET /bucket?list-type": "ListObjectsV2",
  "GET /bucket?versions": "ListObjectVersions",
  "GET /bucket?uploads": "ListMultipartUploads",
  "POST /bucket": "PostObject",
  "POST /bucket?delete": "DeleteObjects",
  "POST /bucket/key?uploads": "CreateMultipartUpload",
  "PUT /bucket/key?partNumber&uploadId": "UploadPart",
  "COPY /bucket/key?partNumber&uploadId": "UploadPartCopy",
  "GET /bucket/key?uploadId": "ListParts",
  "POST /bucket/key?uploadId": "CompleteMultipartUpload",
  "DELETE /bucket/key?uploadId": "AbortMultipartUpload",
};

function nameOfRoute(route: string): string {
  const [method = "", target, ...subresources] = route.split(/[ ?&-]/);
  const words = [method.toLowerCase(), { "/bucket": "bucket", "/bucket/key": "object" }[target ?? ""] ?? ""];
  words.push(...subresources.filter((name) => name !== "versionId" && name !== "partNumber"));
  return IRREGULAR[route] ?? words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

const NAMES = new Map([...ROUTES].map(([route, operation]) => [operation, nameOfRoute(route)]));

/** A preflight has none, and nor has a request that was refused before it was routed. */
export const nameOf = (operation: Operation | undefined): string => (operation && NAMES.get(operation)) ?? "None";
