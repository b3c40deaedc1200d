// Turns a request's body, in whichever of S3's encodings, into a payload.
import { PlimsollError } from "../base/errors.ts";
import { UNSIGNED_PAYLOAD } from "../base/sigv4.ts";
import type { XmlNode } from "../base/xml.ts";
import { type Chunks, type Claims, checkUploadSize, type Payload } from "../content/payload.ts";
import type { Checksum } from "../ledger/rows.ts";
import { chunksOf } from "../objects/request-body.ts";
import type { Unsized } from "../objects/unsized.ts";
import type { Call } from "./call.ts";
import { algorithmNamed, CHECKSUM_HEADER, checksumInHeaders } from "./checksums.ts";
import { ChunkDecoder } from "./chunked.ts";
import { readDocument } from "./documents.ts";

/** Whether each form of aws-chunked signs its chunks. */
const CHUNKED_FORMS = new Map([
  ["STREAMING-AWS4-HMAC-SHA256-PAYLOAD", true],
  ["STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER", true],
  ["STREAMING-UNSIGNED-PAYLOAD-TRAILER", false],
]);

/** `checksum` is the one that describes the body, which in a CompleteMultipartUpload its header does not. */
export function payloadOf(call: Call, checksum: Checksum | null = checksumInHeaders(call.request)): Payload {
  const lengthHeader = CHUNKED_FORMS.has(call.signed.payloadHash) ? "x-amz-decoded-content-length" : "content-length";
  const sizeBytes = call.request.integerHeader(lengthHeader);
  if (sizeBytes === undefined)
    throw new PlimsollError("MissingContentLength", `The header ${lengthHeader} is missing.`);
  checkUploadSize(sizeBytes);
  return payloadOfSize(call, sizeBytes, checksum);
}

/** A plain body in HTTP's own chunks, as from a pipe. Undefined for any other. */
export function unsizedOf(call: Call): Unsized | undefined {
  if (!call.request.headers["transfer-encoding"] || CHUNKED_FORMS.has(call.signed.payloadHash)) return undefined;
  return { ...payloadOfSize(call, Infinity, checksumInHeaders(call.request)), leastBytes: 0 };
}

function payloadOfSize(call: Call, sizeBytes: number, checksum: Checksum | null): Payload {
  const { request, signed, awaitsGoAhead } = call;
  const hasSignedChunks = CHUNKED_FORMS.get(signed.payloadHash);
  if (hasSignedChunks && !signed.seed)
    throw new PlimsollError("InvalidRequest", "Signed chunks need Signature Version 4.");
  const isChunked = hasSignedChunks !== undefined;
  const trailer = request.header("x-amz-trailer")?.toLowerCase();
  if (trailer && (checksum || !isChunked)) {
    throw new PlimsollError(
      "InvalidRequest",
      "x-amz-trailer needs an aws-chunked body, and no checksum in the headers.",
    );
  }
  const claims: Claims = {
    md5: claimedMd5(request.header("content-md5")),
    sha256: isChunked ? undefined : claimedSha256(signed.payloadHash),
    checksum: checksum?.value,
  };

  async function* decoded(wire: Chunks) {
    const trailers = yield* new ChunkDecoder(hasSignedChunks ? signed.seed : undefined, signed.tenantId).decode(wire);
    if (trailers.size !== (trailer ? 1 : 0) || (trailer && !trailers.has(trailer))) {
      throw new PlimsollError("IncompleteBody", "The body's trailers are not those that x-amz-trailer names.");
    }
    if (trailer) claims.checksum = trailers.get(trailer);
  }
  const open = () => {
    call.goAhead();
    const wire = chunksOf(request.message, signed.tenantId);
    return isChunked ? decoded(wire) : wire;
  };
  const checksumAlgorithm = trailer
    ? algorithmNamed(trailer.replace(CHECKSUM_HEADER, ""))
    : (checksum?.algorithm ?? null);
  return { sizeBytes, awaitsGoAhead, open, checksumAlgorithm, claims, cipherKey: undefined };
}

/** Some SDKs name a document's root after its shape in S3's model, or after the member that holds it. */
const ROOT_ALIASES = new Map([
  ["CompletedMultipartUpload", "CompleteMultipartUpload"],
  ["MultipartUpload", "CompleteMultipartUpload"],
  ["BucketLifecycleConfiguration", "LifecycleConfiguration"],
  ["ObjectLockRetention", "Retention"],
  ["ObjectLockLegalHold", "LegalHold"],
]);

export async function readXml(call: Call, rootName: string, checksum?: null): Promise<XmlNode> {
  const root = await readDocument(call.signed.tenantId, payloadOf(call, checksum));
  if ((ROOT_ALIASES.get(root.name) ?? root.name) !== rootName)
    throw new PlimsollError("MalformedXML", `The body must be a <${rootName}>.`);
  return root;
}

/** A request without a length has no body, unless it comes in chunks. */
export async function readOptionalXml(call: Call, rootName: string): Promise<XmlNode | undefined> {
  const { request } = call;
  const length = request.header("x-amz-decoded-content-length") ?? request.header("content-length");
  const isEmpty = length === undefined ? !request.header("transfer-encoding") : Number(length) === 0;
  return isEmpty ? undefined : readXml(call, rootName);
}

export function claimedMd5(header: string | undefined): string | undefined {
  if (header !== undefined && !/^[A-Za-z0-9+/]{22}==$/.test(header)) throw new PlimsollError("InvalidDigest");
  return header;
}

function claimedSha256(payloadHash: string): string | undefined {
  if (payloadHash === UNSIGNED_PAYLOAD) return undefined;
  if (/^[0-9a-f]{64}$/i.test(payloadHash)) return Buffer.from(payloadHash, "hex").toString("base64");
  throw new PlimsollError(
    "InvalidArgument",
    `x-amz-content-sha256 must be a SHA-256 in hex, ${[UNSIGNED_PAYLOAD, ...CHUNKED_FORMS.keys()].join(", ")}.`,
  );
}
