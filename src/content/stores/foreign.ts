// Objects in a bucket that others can write to. Each read and deletion is conditional on the object being unchanged.
import type { Readable } from "node:stream";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import type { XmlNode } from "../../base/xml.ts";
import { etagOf, type ReplyHeaders } from "./etags.ts";
import { isImpliedMarker, versionQuery } from "./gcs.ts";
import { faultOf, type S3Call, S3Client, unexpectedReply } from "./s3-client.ts";
import { type ByteRange, rangeHeader } from "./store.ts";
import { getAsStored } from "./stored-bytes.ts";

/** A listing's time has milliseconds, which a header drops or rounds. */
const HEADER_PRECISION_MS = 1000;

export interface ForeignObject {
  key: string;
  /** Undefined in a bucket that has never had versioning. */
  versionId: string | undefined;
  isMarker: boolean;
  etag: string;
  sizeBytes: number;
  modifiedAtMs: number;
}

const statusOf = (error: unknown) => faultOf(error)?.status;
const changed = () => new PlimsollError("OriginalChanged");

const callOn = (method: S3Call["method"], { key, versionId }: ForeignObject, headers?: S3Call["headers"]): S3Call => ({
  method,
  key,
  query: versionQuery(versionId),
  headers,
});

const hasEtag = (headers: ReplyHeaders, { etag }: ForeignObject) => etagOf(headers) === etag;

/** A 405 means that a delete marker has replaced the object. */
function asChange(error: unknown): never {
  const status = statusOf(error);
  if (status === 404 || status === 405) throw new PlimsollError("OriginalMissing");
  throw status === 412 || status === 416 ? changed() : error;
}

function unlessMissing(error: unknown): void {
  if (!hasCode(error, "OriginalMissing")) throw error;
}

export class ForeignBucket extends S3Client {
  async head(object: ForeignObject): Promise<ReplyHeaders> {
    const { headers, body } = await getAsStored(this, callOn("HEAD", object), object.sizeBytes).catch(asChange);
    await body.dump();
    if (!headers.etag) throw unexpectedReply(200, "a HEAD has no ETag");
    if (!hasEtag(headers, object) || Number(headers["content-length"]) !== object.sizeBytes) throw changed();
    return headers;
  }

  /** The range is not empty. The ETag of the reply is checked too, for a store that ignores If-Match. */
  async get(object: ForeignObject, range: ByteRange): Promise<Readable> {
    const isWhole = range.sizeBytes === object.sizeBytes;
    const { statusCode, headers, body } = await getAsStored(
      this,
      callOn("GET", object, { "if-match": `"${object.etag}"`, ...(!isWhole && rangeHeader(range)) }),
      range.sizeBytes,
    ).catch(asChange);
    if (hasEtag(headers, object) && (isWhole || statusCode === 206)) return body;
    body.destroy();
    throw hasEtag(headers, object) ? unexpectedReply(statusCode, "it is not the range that was asked for") : changed();
  }

  /** What is not there counts as deleted. */
  async delete(object: ForeignObject): Promise<void> {
    if (isImpliedMarker(object.versionId)) return;
    const remove = async (conditions?: S3Call["headers"]) =>
      void (await (await this.send(callOn("DELETE", object, conditions))).body.dump());
    try {
      const canChange = object.versionId === undefined || object.versionId === "null";
      if (!canChange) return await remove().catch(asChange);
      if (object.isMarker) {
        // A HEAD of a delete marker looks like that of a missing object, and gives no ETag for a conditional delete.
        await this.head(object).catch(unlessMissing);
        return await remove().catch(asChange);
      }
      await remove(await this.#unchangedSince(object))
        // Some stores have no conditional deletion, and say so. The HEAD is then the only check.
        .catch((error) => (statusOf(error) === 501 ? remove() : Promise.reject(error)))
        .catch(asChange);
    } catch (error) {
      unlessMissing(error);
    }
  }

  /** A setting of the bucket, or undefined where the store has no such thing. */
  setting(name: string, root: string): Promise<XmlNode | undefined> {
    return this.sendForXml({ method: "GET", query: [[name, ""]] }, root).catch((error) =>
      statusOf(error) === 501 ? undefined : Promise.reject(error),
    );
  }

  /** Checks the object, and returns the conditions that hold until it is next written. */
  async #unchangedSince(object: ForeignObject): Promise<Record<string, string>> {
    const headers = await this.head(object);
    const modifiedAtMs = Date.parse(String(headers["last-modified"]));
    // An object that was rewritten with the same bytes has the same ETag, but is a new object.
    if (!(Math.abs(modifiedAtMs - object.modifiedAtMs) < HEADER_PRECISION_MS)) throw changed();
    // Ceph RGW 16 ignores If-Match on a DELETE, and honours this header of its own.
    const forCeph = { "x-amz-delete-if-unmodified-since": new Date(modifiedAtMs).toISOString().replace("T", " ") };
    return { "if-match": `"${object.etag}"`, ...("x-rgw-object-type" in headers && forCeph) };
  }
}
