// Where Google Cloud Storage's XML API is not S3's. https://cloud.google.com/storage/docs/xml-api/reference-headers
import { hash } from "node:crypto";
import { type Credentials, canonicalRequest, type Pairs, type SignedParts, SigningKey } from "../../base/sigv4.ts";
import type { ReplyHeaders } from "./etags.ts";

const ALGORITHM = "GOOG4-HMAC-SHA256";

export const isFromGcs = (headers: ReplyHeaders): boolean => "x-guploader-uploadid" in headers;

/** GCS ignores `If-None-Match` on a PUT, and has this in its place. */
export const IF_NO_GENERATION = { "x-goog-if-generation-match": "0" };

/** The only headers that GCS has a `response-` parameter for. */
export const GCS_RESPONSE_HEADERS = new Set(["content-type", "content-disposition"]);

/** GCS refuses a request that has both `x-goog-` and `x-amz-` headers, so one with the first is signed in Google's way. */
export function signForGcs(
  { accessKeyId, secretAccessKey }: Credentials,
  request: Omit<SignedParts, "headers">,
  given: Record<string, string>,
  atMs: number,
): Record<string, string> {
  const timestamp = new Date(atMs).toISOString().replace(/[-:]|\.\d+/g, "");
  const key = new SigningKey(secretAccessKey, `${timestamp.slice(0, 8)}/auto/storage/goog4_request`, "GOOG4");
  const all = { ...given, "x-goog-content-sha256": request.payloadHash, "x-goog-date": timestamp };
  const headers = Object.entries(all).sort(([a], [b]) => (a < b ? -1 : 1));
  const signature = key.sign(ALGORITHM, timestamp, hash("sha256", canonicalRequest({ ...request, headers })));
  const names = headers.map(([name]) => name).join(";");
  return {
    ...all,
    authorization: `${ALGORITHM} Credential=${accessKeyId}/${key.scope}, SignedHeaders=${names}, Signature=${signature}`,
  };
}

// GCS names a version by its generation, under another parameter. The id says so itself, because a request that used
// the wrong one could read or delete the live version.
const GENERATION = "generation:";

export const versionIdOfGeneration = (generation: string): string => GENERATION + generation;

export const generationOf = (versionId: string): string | undefined =>
  versionId.startsWith(GENERATION) ? versionId.slice(GENERATION.length) : undefined;

/** The query that names a version, on any store. */
export function versionQuery(versionId: string | undefined): Pairs {
  if (versionId === undefined) return [];
  const generation = generationOf(versionId);
  return [generation === undefined ? ["versionId", versionId] : ["generation", generation]];
}

/** GCS has no delete markers: a deleted key just has no live version. Adoption puts a marker with this id on top. */
export const impliedMarkerId = (newestVersionId: string): string => `after-${newestVersionId}`;

export const isImpliedMarker = (versionId: string | undefined): boolean =>
  versionId?.startsWith(impliedMarkerId(GENERATION)) ?? false;
