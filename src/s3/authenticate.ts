// https://docs.aws.amazon.com/AmazonS3/latest/API/sig-v4-authenticating-requests.html
import { PlimsollError } from "../base/errors.ts";
import { ALGORITHM, canonicalRequest, type Pairs, UNSIGNED_PAYLOAD } from "../base/sigv4.ts";
import type { S3Request } from "./request.ts";
import { type FindCaller, hoistHeaders, isSameSignature, parseCredential, type Signed } from "./signed.ts";
import { authenticateVersion2, isVersion2Url } from "./sigv2.ts";

const MAX_SKEW_MS = 15 * 60_000;
const MAX_EXPIRES_SECONDS = 7 * 86_400;
const AUTHORIZATION = /^AWS4-HMAC-SHA256 +Credential=([^,]+), *SignedHeaders=([^,]+), *Signature=(\S+)$/;
const TIMESTAMP = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/;
/** The first is signed as the payload's hash. CloudFront adds the second. */
const MAY_BE_UNSIGNED = ["x-amz-content-sha256", "x-amz-cf-id"];

/** What a request says about how it was signed. */
interface SignatureFields {
  credential: string;
  signedHeaders: string;
  signature: string;
  timestamp: string;
  payloadHash: string;
  query: Pairs;
  isPresigned: boolean;
}

export const isSigned = (request: S3Request): boolean =>
  Boolean(request.headers.authorization) || request.param("X-Amz-Algorithm") !== undefined || isVersion2Url(request);

/** Any region is accepted, since clients differ in which they assume. */
export async function authenticate(request: S3Request, findCaller: FindCaller, nowMs: number): Promise<Signed> {
  if (isVersion2Url(request)) return authenticateVersion2(request, findCaller, nowMs);
  const fields = request.headers.authorization ? fieldsInHeaders(request, nowMs) : fieldsInQuery(request, nowMs);
  const { signature, timestamp, payloadHash, query } = fields;
  const malformed = fields.isPresigned ? "AuthorizationQueryParametersError" : "AuthorizationHeaderMalformed";
  const [accessKeyId, scope] = parseCredential(fields.credential, timestamp, malformed);
  const names = fields.signedHeaders.split(";");
  // Duplicate signed headers are refused, since each would copy the header's value again.
  if (new Set(names).size < names.length) throw new PlimsollError(malformed, "SignedHeaders names a header twice.");
  const headers = signedHeaders(request, names);
  const caller = await findCaller(accessKeyId);
  if (!caller) throw new PlimsollError("InvalidAccessKeyId");

  const key = caller.signingKey(scope);
  const matches = (given: Pairs) => {
    const canonical = canonicalRequest({
      method: request.method,
      path: request.path,
      query,
      headers: given,
      payloadHash,
    });
    // Node reads a header's bytes as Latin-1. Some clients sign those bytes; others send Latin-1 and sign UTF-8.
    return (
      isSameSignature(key.signRequest(timestamp, canonical), signature) ||
      isSameSignature(key.signRequest(timestamp, Buffer.from(canonical, "latin1")), signature)
    );
  };
  if (!matches(headers) && !beforeProxies(headers).some(matches)) throw new PlimsollError("SignatureDoesNotMatch");

  hoistHeaders(request, isHoisted);
  const holdsKey = !fields.isPresigned;
  return { tenantId: caller.tenantId, caller, holdsKey, payloadHash, seed: { key, timestamp, signature } };
}

/** Headers that concern one connection, which a proxy drops or replaces, each with the value that clients sign. */
const HOP_BY_HOP = new Map([
  ["expect", "100-continue"],
  ["transfer-encoding", "chunked"],
  ["connection", "keep-alive"],
]);
/** A CDN also replaces the Accept-Encoding that the Go SDK signs. */
const THROUGH_CDN = new Map([...HOP_BY_HOP, ["accept-encoding", "identity"]]);

/** What signed headers may have been before a proxy changed them. None of these changes what a request does. */
const beforeProxies = (headers: Pairs): Pairs[] =>
  [HOP_BY_HOP, THROUGH_CDN]
    .filter((usual) => headers.some(([name, value]) => (usual.get(name) ?? value) !== value))
    .map((usual) => headers.map(([name, value]) => [name, usual.get(name) ?? value]));

function fieldsInHeaders(request: S3Request, nowMs: number): SignatureFields {
  const authorization = request.header("authorization") ?? "";
  if (!authorization.startsWith(`${ALGORITHM} `)) throw onlyVersion4();
  const [, credential, signedHeaders, signature] = AUTHORIZATION.exec(authorization) ?? [];
  if (!credential || !signedHeaders || !signature) throw new PlimsollError("AuthorizationHeaderMalformed");

  const timestamp = request.header("x-amz-date") ?? timestampOf(request.header("date") ?? "");
  if (Math.abs(signedAtMs(timestamp) - nowMs) > MAX_SKEW_MS) throw new PlimsollError("RequestTimeTooSkewed");
  const payloadHash = request.header("x-amz-content-sha256");
  if (!payloadHash) throw new PlimsollError("InvalidRequest", "The header x-amz-content-sha256 is missing.");
  return { credential, signedHeaders, signature, timestamp, payloadHash, query: request.query, isPresigned: false };
}

/** A Date header is in HTTP's form, or in that of X-Amz-Date. */
const timestampOf = (date: string) =>
  TIMESTAMP.test(date) ? date : (new Date(date).toJSON()?.replace(/[-:]|\.\d+/g, "") ?? "");

function fieldsInQuery(request: S3Request, nowMs: number): SignatureFields {
  if (request.param("X-Amz-Algorithm") !== ALGORITHM) throw onlyVersion4();
  const required = (name: string) => {
    const value = request.param(`X-Amz-${name}`);
    if (!value) throw new PlimsollError("AuthorizationQueryParametersError", `The URL has no X-Amz-${name}.`);
    return value;
  };
  const timestamp = required("Date");
  const expiresInSeconds = Number(required("Expires"));
  if (!Number.isInteger(expiresInSeconds) || expiresInSeconds > MAX_EXPIRES_SECONDS) {
    throw new PlimsollError(
      "AuthorizationQueryParametersError",
      `X-Amz-Expires must be at most ${MAX_EXPIRES_SECONDS} seconds.`,
    );
  }
  const ageMs = nowMs - signedAtMs(timestamp);
  if (ageMs < -MAX_SKEW_MS) throw new PlimsollError("AccessDenied", "The URL is not yet valid.");
  if (ageMs > expiresInSeconds * 1000) throw new PlimsollError("AccessDenied", "The URL has expired.");
  return {
    credential: required("Credential"),
    signedHeaders: required("SignedHeaders"),
    signature: required("Signature"),
    timestamp,
    payloadHash: request.header("x-amz-content-sha256") ?? request.param("X-Amz-Content-Sha256") ?? UNSIGNED_PAYLOAD,
    query: request.query.filter(([name]) => name !== "X-Amz-Signature"),
    isPresigned: true,
  };
}

const onlyVersion4 = () =>
  new PlimsollError(
    "InvalidRequest",
    `Sign the request with ${ALGORITHM}. In boto3, pass Config(signature_version="s3v4").`,
  );

/** Under load, most requests were signed in the same second as the one before. */
let lastSigned = { timestamp: "19700101T000000Z", atMs: 0 };

function signedAtMs(timestamp: string): number {
  if (timestamp === lastSigned.timestamp) return lastSigned.atMs;
  const atMs = TIMESTAMP.test(timestamp) ? Date.parse(timestamp.replace(TIMESTAMP, "$1-$2-$3T$4:$5:$6Z")) : Number.NaN;
  if (Number.isNaN(atMs))
    throw new PlimsollError("AccessDenied", "The request needs a valid X-Amz-Date, such as 20270102T150405Z.");
  lastSigned = { timestamp, atMs };
  return atMs;
}

function signedHeaders({ headers, message }: S3Request, names: string[]): Pairs {
  let received = 0;
  for (const name in headers) {
    received += 1;
    // An added x-amz-copy-source, for one, would turn a presigned PUT into a copy.
    const mustBeSigned = name === "host" || name.startsWith("x-amz-");
    if (mustBeSigned && !names.includes(name) && !MAY_BE_UNSIGNED.includes(name))
      throw new PlimsollError("AccessDenied", `The header ${name} was sent but not signed.`);
  }
  // Node joins a repeated header with ", ", and a signature with ",".
  const values = received * 2 === message.rawHeaders.length ? headers : valuesByName(message.rawHeaders);
  return names.map((name) => [name, String(values[name] ?? "")]);
}

/** Node's own `headersDistinct` throws on a header named `constructor`. */
function valuesByName(rawHeaders: string[]): Record<string, string> {
  const values: Record<string, string> = Object.create(null);
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const [name = "", value = ""] = [rawHeaders[at]?.toLowerCase(), rawHeaders[at + 1]];
    values[name] = name in values ? `${values[name]},${value}` : value;
  }
  return values;
}

/** The JavaScript SDK presigns the CRC32 of an empty body, whatever will be sent. */
const isHoisted = (name: string, value: string) =>
  name.startsWith("x-amz-") && !(name === "x-amz-checksum-crc32" && value === "AAAAAA==");
