// How hosted stores differ from S3, as their docs, source and trackers tell it. The proxy plays one of these in front
// of a real bucket. None of them has been compared with the provider itself.
import { createHmac, hash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { type Credentials, canonicalRequest } from "../../../src/base/sigv4.ts";
import { renderElements, XmlNode } from "../../../src/base/xml.ts";
import { compareKeys, decodeKey } from "../../../src/content/stores/list-page.ts";
import type { Quirk, WholeReply, WholeRequest } from "./proxy.ts";

export interface Profile {
  /** Made anew for each proxy, since some keep state. The first is nearest to the client. */
  quirks(credentials: Credentials): Quirk[];
  bucket?: "versioned" | "locked";
  lacksConditions?: boolean;
  needsHostName?: boolean;
}

const PAGE_KEYS = 10;

const xmlReply = (status: number, fields: object): WholeReply => ({
  status,
  headers: {},
  body: Buffer.from(renderElements(fields as never)),
});
const refusal = (status: number, Code: string, Message = "Refused.") => xmlReply(status, { Error: { Code, Message } });

const refuse =
  (matches: (request: WholeRequest) => unknown, reply: WholeReply): Quirk =>
  async (request, next) =>
    matches(request) ? reply : next(request);

const without = <Value>(fields: Record<string, Value>, unwanted: RegExp) =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => !unwanted.test(name)));

const NOT_IMPLEMENTED = refusal(501, "NotImplemented");
const isConditionalPut = ({ method, headers }: WholeRequest) => method === "PUT" && headers["if-none-match"];

/** Any store may send short pages, and they let a few keys fill several. */
const shortPages: Quirk = (request, next) => {
  const isListing = "list-type" in request.query || "versions" in request.query;
  return next(isListing ? { ...request, query: { "max-keys": String(PAGE_KEYS), ...request.query } } : request);
};

const ignoresConditions: Quirk = (request, next) =>
  next(isConditionalPut(request) ? { ...request, headers: without(request.headers, /^if-none-match$/) } : request);

const needsChecksums = refuse(
  ({ method, headers }) =>
    method === "PUT" &&
    !Object.keys(headers).some((name) => /^(content-md5|x-amz-(checksum-|trailer|copy-source))/.test(name)),
  refusal(
    400,
    "InvalidRequest",
    "Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters",
  ),
);

/** For a request that does not accept gzip, the range is ignored, the ETag is weak and the length is not told. */
const decompresses: Quirk = async (request, next) => {
  const reply = await next(request);
  if (reply.headers["content-encoding"] !== "gzip" || request.headers["accept-encoding"]?.includes("gzip"))
    return reply;
  const whole = await next({ ...request, method: "GET", headers: without(request.headers, /^range$/) });
  const headers = { ...without(whole.headers, /^content-(encoding|length)$/), etag: `W/${whole.headers.etag}` };
  return { status: 200, headers, body: gunzipSync(whole.body) };
};

function needsEvenParts(): Quirk {
  const sizesByUpload = new Map<string, number[]>();
  return async (request, next) => {
    const { uploadId = "", partNumber } = request.query;
    const sizes = sizesByUpload.get(uploadId) ?? [];
    sizesByUpload.set(uploadId, sizes);
    if (partNumber) sizes[Number(partNumber) - 1] = request.body.length;
    const isUneven = sizes.slice(0, -1).some((size) => size !== sizes[0] || size < sizes.at(-1)!);
    return request.method === "POST" && isUneven
      ? refusal(400, "InvalidPart", "All non-trailing parts must have the same length.")
      : next(request);
  };
}

/** A prefix is taken for a whole key. */
const findsUploadsByKey: Quirk = async (request, next) => {
  const reply = await next(request);
  const { uploads, prefix } = request.query;
  const isMissed = uploads !== undefined && prefix && !String(reply.body).includes(`<Key>${prefix}</Key>`);
  return isMissed ? xmlReply(200, { ListMultipartUploadsResult: { IsTruncated: false } }) : reply;
};

/** Checks a signature in Google's own scheme, and turns the one precondition that Plimsoll uses into S3's. */
const takesGoogleHeaders =
  ({ secretAccessKey }: Credentials): Quirk =>
  async (request, next) => {
    const { headers, query } = request;
    const has = (start: string) => Object.keys(headers).some((name) => name.startsWith(start));
    // Google's front end adds to Accept-Encoding before the signature is checked.
    if (headers.authorization?.includes("accept-encoding")) return refusal(403, "SignatureDoesNotMatch");
    if (!has("x-goog-")) return next(request);
    if (has("x-amz-"))
      return refusal(400, "ExcessHeaderValues", "Requests cannot specify both x-amz and x-goog headers.");

    const [, scope = "", names = "", signature] =
      /^GOOG4-HMAC-SHA256 Credential=[^/]+\/(\d{8}\/auto\/storage\/goog4_request), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
        headers.authorization!,
      ) ?? [];
    const signed = names.split(";").map((name) => [name, headers[name] ?? ""] as const);
    const payloadHash = headers["x-goog-content-sha256"]!;
    const canonical = canonicalRequest({ ...request, query: Object.entries(query), headers: signed, payloadHash });
    const steps = [
      ...scope.split("/"),
      `GOOG4-HMAC-SHA256\n${headers["x-goog-date"]}\n${scope}\n${hash("sha256", canonical)}`,
    ];
    const expected = steps.reduce(
      (key, step) => createHmac("sha256", key).update(step).digest(),
      Buffer.from(`GOOG4${secretAccessKey}`),
    );
    if (expected.toString("hex") !== signature) return refusal(403, "SignatureDoesNotMatch");
    const condition = headers["x-goog-if-generation-match"] === "0" && { "if-none-match": "*" };
    return next({ ...request, headers: { ...without(headers, /^x-goog-/), ...condition } });
  };

/** Versions are numbered generations, listed oldest first under the root of a plain listing, with no delete markers. */
function hasGenerations(): Quirk {
  const versionIds = [""];
  const generationOf = (versionId: string) =>
    versionIds.includes(versionId) ? versionIds.indexOf(versionId) : versionIds.push(versionId) - 1;

  async function list(request: WholeRequest, next: Parameters<Quirk>[1]): Promise<WholeReply> {
    const { prefix = "", "key-marker": after = "", "version-id-marker": marker = "" } = request.query;
    if (!/^\d*$/.test(marker)) return refusal(400, "InvalidArgument");
    const all = await next({ ...request, query: { versions: "", prefix, "encoding-type": "url", "max-keys": "1000" } });
    const left = XmlNode.parse(all.body)
      .all("Version")
      .reverse()
      .map((version) => ({
        ...Object.fromEntries(["IsLatest", "LastModified", "ETag", "Size"].map((name) => [name, version.text(name)])),
        Key: version.text("Key")!,
        Generation: generationOf(version.text("VersionId")!),
        DeletedTime: version.text("IsLatest") === "true" ? "" : version.text("LastModified"),
      }))
      .sort((a, b) => compareKeys(decodeKey(a.Key), decodeKey(b.Key)))
      .filter(
        ({ Key, Generation }) => (compareKeys(decodeKey(Key), after) || Generation - Number(marker || Infinity)) > 0,
      );
    const Version = left.slice(0, PAGE_KEYS);
    const more = left.length > PAGE_KEYS && {
      NextMarker: Version.at(-1)!.Key,
      NextGenerationMarker: Version.at(-1)!.Generation,
    };
    const fields = { GenerationMarker: marker, ...more, IsTruncated: Boolean(more), EncodingType: "url", Version };
    return xmlReply(200, { ListBucketResult: fields });
  }

  return async (request, next) => {
    if ("versions" in request.query) return list(request, next);
    const { generation, versionId: _ignored, ...query } = request.query;
    const version = generation && { versionId: versionIds[Number(generation)]! };
    const isChanged = generation || "versionId" in request.query;
    const reply = await next(isChanged ? { ...request, query: { ...query, ...version } } : request);
    return { ...reply, headers: without(reply.headers, /^x-amz-(version-id|delete-marker)$/) };
  };
}

const namesItselfGcs: Quirk = async (request, next) => {
  const reply = await next(request);
  return { ...reply, headers: { ...reply.headers, "x-guploader-uploadid": "id" } };
};

/** Only the ids in headers get B2's form, since Plimsoll sends back only those of listings. */
const hasB2VersionIds: Quirk = async (request, next) => {
  const reply = await next(request);
  const id = reply.headers["x-amz-version-id"];
  return id ? { ...reply, headers: { ...reply.headers, "x-amz-version-id": `4_z${"0f".repeat(12)}_f${id}` } } : reply;
};

const plainly = (...quirks: Quirk[]) => ({ quirks: () => [...quirks, shortPages] });

export const PROFILES = {
  /** Also Wasabi, whose differences are all in its prices. */
  aws: plainly(),
  "aws with a default retention": { ...plainly(needsChecksums), bucket: "locked" },
  r2: {
    quirks: () => [
      refuse(({ query }) => "versions" in query, NOT_IMPLEMENTED),
      refuse(
        ({ query, body }) => "delete" in query && String(body).split("<Object>").length > 701,
        refusal(500, "InternalError"),
      ),
      needsEvenParts(),
      decompresses,
      shortPages,
    ],
  },
  b2: {
    ...plainly(hasB2VersionIds, refuse(isConditionalPut, NOT_IMPLEMENTED)),
    bucket: "versioned",
    lacksConditions: true,
  },
  gcs: {
    quirks: (credentials) => [
      namesItselfGcs,
      ignoresConditions,
      takesGoogleHeaders(credentials),
      refuse(({ query }) => "delete" in query, refusal(400, "NotImplemented")),
      hasGenerations(),
      decompresses,
      shortPages,
    ],
    bucket: "versioned",
  },
  minio: plainly(findsUploadsByKey),
  "hetzner with versioning": { ...plainly(ignoresConditions), bucket: "versioned", lacksConditions: true },
  /** Also Alibaba, with another code. */
  tencent: {
    needsHostName: true,
    ...plainly(
      refuse(({ headers }) => !headers.host?.startsWith("backing."), refusal(403, "PathStyleDomainForbidden")),
    ),
  },
} satisfies Record<string, Profile>;

export type ProfileName = keyof typeof PROFILES;
