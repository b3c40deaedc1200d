import { PlimsollError } from "../../base/errors.ts";
import { toggleMask } from "../../content/encryption/key.ts";
import { readPlain, readPlainAtOnce } from "../../content/encryption/plain-read.ts";
import { KEPT_HEADERS } from "../../content/kept-headers.ts";
import { isMultipart } from "../../content/location.ts";
import { wireValueOf } from "../../content/metadata.ts";
import type { ByteRange } from "../../content/stores/store.ts";
import type { Digests } from "../../ledger/rows.ts";
import type { BucketRef, StoredVersion } from "../../objects/catalog.ts";
import { type Call, type Headers, readingObject } from "../call.ts";
import { checksumHeader, objectChecksumHeaders } from "../checksums.ts";
import { isNotModified, quoted, requestedRange } from "../conditions.ts";
import { VARY } from "../cors.ts";
import { encryptionHeaders, keyForRead } from "../encryption.ts";
import { lockHeaders } from "../locks.ts";
import { asHeaderValue, parseInteger, type S3Request } from "../request.ts";
import { confine } from "../sandbox.ts";
import { findObject, shownVersionId } from "../versions.ts";
import { expirationHeaders } from "./lifecycle.ts";
import { MAX_PARTS } from "./multipart.ts";
import { restoreHeader } from "./restore.ts";

const OVERRIDE = "response-";

/** HeadObject too. https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObject.html */
export const getObject = readingObject(async (call, bucket, terms) => {
  const { request, responder } = call;
  const { outflow, reads, egress } = call.objects;
  const wantsBody = request.method === "GET";
  const { key } = request;
  const versionId = request.param("versionId");
  const version = await findObject(call, bucket, key, versionId, wantsBody);
  const cipherKey = await keyForRead(call, bucket, version);
  const count = (requests: number, bytes: number) => reads.count(bucket, version.storageClass, requests, bytes);
  const headers = headersOf(call, bucket, version);
  if (cipherKey) Object.assign(headers, encryptionHeaders(call, version));
  if (version.lock) Object.assign(headers, lockHeaders(call, bucket, version.lock));
  // The content is held through each step that may wait for a slice, since an overwrite could have it collected.
  if (bucket.revisions?.lifecycle && versionId === undefined && call.signed.tenantId === bucket.tenantId)
    Object.assign(headers, await outflow.holding(version, () => expirationHeaders(call, bucket, { ...version, key })));
  if (isNotModified(request, version)) {
    count(1, 0);
    return { status: 304, headers };
  }

  const { partial, digests, partsCount } =
    request.param("partNumber") === undefined
      ? rangeOf(request, version)
      : await outflow.holding(version, () => partOf(call, bucket, version));
  const range = partial ?? { startByte: 0, sizeBytes: version.sizeBytes };
  headers["content-length"] = range.sizeBytes;
  headers["x-amz-mp-parts-count"] = partsCount;
  if (partial)
    headers["content-range"] = `bytes ${range.startByte}-${range.startByte + range.sizeBytes - 1}/${version.sizeBytes}`;
  if (digests?.checksum && request.header("x-amz-checksum-mode")?.toUpperCase() === "ENABLED")
    Object.assign(headers, objectChecksumHeaders(version.checksum), checksumHeader(toggleMask(cipherKey, digests)));
  const status = partial ? 206 : 200;
  const object = { bucket, key, version, cipherKey };

  const body = wantsBody ? readPlainAtOnce(outflow, object, range) : undefined;
  if (!wantsBody || body) {
    if (body) await egress.pay(terms, body.length);
    count(1, body?.length ?? 0);
    return { status, headers, body };
  }
  await outflow.holding(version, async () => {
    const payment = await egress.pay(terms, range.sizeBytes);
    let sentBytes = 0;
    const onSent = (sizeBytes: number) => {
      count(sentBytes === 0 ? 1 : 0, sizeBytes);
      sentBytes += sizeBytes;
    };
    const open = (skippedBytes: number) => {
      const rest = { startByte: range.startByte + skippedBytes, sizeBytes: range.sizeBytes - skippedBytes };
      return readPlain(outflow, object, rest, { usesCache: true });
    };
    await responder
      .stream({ status, headers }, open, onSent)
      .finally(() => payment && sentBytes < range.sizeBytes && egress.refund(payment, range.sizeBytes - sentBytes));
  });
  return undefined;
});

/** The requested bytes of an object, and their digests if they have their own, whose checksum SDKs verify. */
interface Portion {
  partial: ByteRange | undefined;
  digests: Digests | null;
  partsCount?: number;
}

function rangeOf(request: S3Request, version: StoredVersion): Portion {
  const partial = requestedRange(request, version);
  return { partial, digests: partial ? null : version };
}

/** Parts are counted from 1, whatever numbers they were uploaded under. Any other object is its own first part. */
async function partOf({ request, objects }: Call, bucket: BucketRef, version: StoredVersion): Promise<Portion> {
  if (request.header("range")) throw new PlimsollError("InvalidRequest", "Ask for a Range or a partNumber, not both.");
  const index = parseInteger("partNumber", request.param("partNumber") ?? "", 1, MAX_PARTS) - 1;
  const parts = isMultipart(version) ? await objects.outflow.partsOf(bucket.tenantId, version) : [version];
  const part = parts[index];
  if (!part) throw new PlimsollError("InvalidPart", `The object's last part is number ${parts.length}.`);
  const startByte = parts.slice(0, index).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  // No Content-Range can describe an empty part.
  if (part.sizeBytes === 0 && startByte > 0) throw new PlimsollError("InvalidRange", "That part is empty.");
  return {
    partial: part.sizeBytes > 0 ? { startByte, sizeBytes: part.sizeBytes } : undefined,
    digests: version.checksum && part,
    partsCount: isMultipart(version) ? parts.length : undefined,
  };
}

function headersOf({ request, signed, clock }: Call, bucket: BucketRef, version: StoredVersion): Headers {
  const headers: Headers = {
    etag: quoted(version.etag),
    "last-modified": new Date(version.modifiedAtMs).toUTCString(),
    "accept-ranges": "bytes",
    "content-type": "binary/octet-stream",
    "x-amz-version-id": shownVersionId(bucket, version),
    "x-amz-storage-class": version.storageClass === "STANDARD" ? undefined : version.storageClass,
    "x-amz-restore": restoreHeader(version.storageClass, clock.nowMs()),
    "x-amz-tagging-count": signed.tenantId === bucket.tenantId ? version.tags?.length : undefined,
    vary: bucket.revisions?.cors && VARY,
  };
  for (const name in version.headers) headers[name] = wireValueOf(name, version.headers[name] ?? "");
  for (const [param, value] of request.query) {
    const name = param.slice(OVERRIDE.length);
    if (value && param.startsWith(OVERRIDE) && KEPT_HEADERS.has(name)) headers[name] = asHeaderValue(param, value);
  }
  // A browser sends no Authorization header to what it opens as a page.
  if (!request.headers.authorization) confine(headers);
  return headers;
}
