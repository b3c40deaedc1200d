// URLs presigned with Signature Version 2, which boto3 makes by default. It signs less of a request than
// version 4 does, so whatever it leaves out, and that could widen what the URL does, is refused.
import { createHmac } from "node:crypto";
import type { KeyScope } from "../access/rows.ts";
import { PlimsollError } from "../base/errors.ts";
import { UNSIGNED_PAYLOAD } from "../base/sigv4.ts";
import { KEPT_HEADERS } from "../content/kept-headers.ts";
import { type S3Request, splitOnce } from "./request.ts";
import { isSubresource } from "./router.ts";
import { type FindCaller, hoistHeaders, isSameSignature, type Signed } from "./signed.ts";

const SIGNED_HEADERS = ["content-md5", "content-type"];

/** The parameters that version 2 signs, of those that Plimsoll serves. */
const SIGNED_PARAMS = new Set([
  "acl",
  "cors",
  "delete",
  "lifecycle",
  "location",
  "partNumber",
  "tagging",
  "uploadId",
  "uploads",
  "versionId",
  "versioning",
  "versions",
  ...[...KEPT_HEADERS].map((name) => `response-${name}`),
]);

const isSignedHeader = (name: string) => name.startsWith("x-amz-") || SIGNED_HEADERS.includes(name);

export const isVersion2Url = (request: S3Request): boolean =>
  !request.headers.authorization && request.param("AWSAccessKeyId") !== undefined;

export async function authenticateVersion2(request: S3Request, findCaller: FindCaller, nowMs: number): Promise<Signed> {
  const expires = request.param("Expires") ?? "";
  if (!/^\d+$/.test(expires))
    throw new PlimsollError("AccessDenied", "The URL needs an Expires, in seconds since 1970.");
  if (nowMs > Number(expires) * 1000) throw new PlimsollError("AccessDenied", "The URL has expired.");
  // Before the checks, so that the values that are checked are those that are used.
  hoistHeaders(request, isSignedHeader);
  refuseUnsigned(request);
  const caller = await findCaller(request.param("AWSAccessKeyId") ?? "");
  if (!caller) throw new PlimsollError("InvalidAccessKeyId");

  const amzHeaders = Object.keys(request.headers).filter((name) => name.startsWith("x-amz-"));
  const lines = [
    request.method,
    ...SIGNED_HEADERS.map((name) => request.header(name) ?? ""),
    expires,
    ...amzHeaders.sort().map((name) => `${name}:${request.header(name)}`),
  ];
  const matches = (resource: string) => {
    const hmac = createHmac("sha1", caller.credentials.secretAccessKey).update(`${lines.join("\n")}\n`, "latin1");
    return isSameSignature(hmac.update(resource).digest("base64"), request.param("Signature") ?? "");
  };
  if (!resourcesOf(request).some(matches)) {
    throw new PlimsollError(
      "SignatureDoesNotMatch",
      "The signature does not match. Check the secret access key, and send a Content-Type only if it was presigned.",
    );
  }
  refuseLoosePrefix(request, caller.scope);
  return { tenantId: caller.tenantId, caller, payloadHash: request.header("x-amz-content-sha256") ?? UNSIGNED_PAYLOAD };
}

/** The path is signed as it was sent, except that some clients add a slash to a bucket's. */
function resourcesOf({ encodedPath, query, key, hostedBucket }: S3Request): string[] {
  const path = (hostedBucket ? `/${hostedBucket}` : "") + encodedPath;
  const params = query
    .filter(([name]) => SIGNED_PARAMS.has(name))
    .sort(([a], [b]) => (a < b ? -1 : Number(a > b)))
    .map(([name, value]) => (value ? `${name}=${value}` : name));
  const suffix = params.length > 0 ? `?${params.join("&")}` : "";
  return key || path.endsWith("/") ? [path + suffix] : [path + suffix, `${path}/${suffix}`];
}

function refuseUnsigned(request: S3Request): void {
  const { method, query, headers } = request;
  // ?attributes is not signed, but its header is. Taken out of a URL, it would leave a GetObject.
  const asksAttributes = query.some(([name]) => name === "attributes");
  if (asksAttributes !== "x-amz-object-attributes" in headers) throw unsigned("parameter attributes");
  for (const [name, value] of query) {
    if (!SIGNED_PARAMS.has(name)) {
      const isAllowed = method === "GET" && (name === "attributes" || name === "list-type");
      // What chooses no operation is ignored, or affects only the paging and format of a listing that is signed.
      if (isAllowed || !isSubresource(request, name, value)) continue;
      throw unsigned(`parameter ${name}`);
    }
    // Values are signed without escapes, so `a=1&versionId=2` and `a=1%26versionId%3D2` have one signature.
    const [, ...tails] = value.split("&");
    const hidesAnother = tails.some((tail) => SIGNED_PARAMS.has(splitOnce(tail, "=")[0]));
    if (hidesAnother) throw unsigned(`parameter ${name}`);
  }
  if (method !== "PUT" && method !== "POST") return;
  for (const name of KEPT_HEADERS) if (name in headers && !isSignedHeader(name)) throw unsigned(`header ${name}`);
}

/**
 * Version 2 does not sign `prefix`, so a URL that seems to list one folder could list the whole bucket. Such a URL is
 * refused, unless the access key itself is limited to that prefix.
 */
function refuseLoosePrefix(request: S3Request, scope: KeyScope | null): void {
  const prefix = request.param("prefix");
  if (!prefix) return;
  const isHeldByKey = request.bucketName && scope?.prefixes?.every((allowed) => allowed.startsWith(prefix));
  if (!isHeldByKey) throw unsigned("parameter prefix, so the URL's holder could list what lies outside it");
}

const unsigned = (what: string) =>
  new PlimsollError(
    "AccessDenied",
    `Signature Version 2 does not cover the ${what}. Presign with version 4: in boto3, pass Config(signature_version="s3v4").`,
  );
