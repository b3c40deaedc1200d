// An object goes to another S3 bucket in the parts in which it came, so it has the same ETag there. R2 takes only
// parts of one size, so there an object of uneven parts is divided anew.

import { buffer } from "node:stream/consumers";
import { PATIENT } from "../../base/backoff.ts";
import { explain } from "../../base/errors.ts";
import { encodeQuery } from "../../base/sigv4.ts";
import { renderElements } from "../../base/xml.ts";
import { decodeMetadata, wireValueOf } from "../../content/metadata.ts";
import { etagOf } from "../../content/stores/etags.ts";
import { adviceOn, faultOf, type S3Access, type S3Call, S3Client } from "../../content/stores/s3-client.ts";
import type { ByteRange } from "../../content/stores/store.ts";
import { getAsStored } from "../../content/stores/stored-bytes.ts";
import { lacksChecksum, readBack, type Sent, sendPut } from "../../content/stores/verified-put.ts";
import { MAX_KEY_BYTES, MAX_UPLOAD_BYTES } from "../../ledger/limits.ts";
import { type Destination, type ExportedObject, UnusablePath } from "./destination.ts";

/** S3's largest object, 5 TiB, then has fewer than its 10,000 parts. */
const PART_BYTES = 2 ** 30;
/** Up to this size a body is sent whole, with its MD5. */
const SMALL_BYTES = 2 ** 20;

/** Lets a second run know an object whose ETag could not be kept. */
const SOURCE_ETAG = "x-amz-meta-plimsoll-etag";

/** A range of an object, as it was sent in one request. */
type Piece = Sent & { range: ByteRange };

/** R2 takes a little less than S3's 5 GiB in one PUT. */
const MAX_PUT_BYTES = MAX_UPLOAD_BYTES - 8 * 2 ** 20;

/** All parts but the last are of one size, and the last is no larger. */
const areEven = (partSizes: number[]) =>
  partSizes.every((size, at) => size === partSizes[0] || (at === partSizes.length - 1 && size < (partSizes[0] ?? 0)));

async function* copied(chunks: ReturnType<ExportedObject["read"]>): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) yield Buffer.from(chunk);
}

function evenParts(sizeBytes: number): number[] | undefined {
  if (sizeBytes <= MAX_PUT_BYTES) return undefined;
  return Array.from({ length: Math.ceil(sizeBytes / PART_BYTES) }, (_, index) =>
    Math.min(PART_BYTES, sizeBytes - index * PART_BYTES),
  );
}

export class BucketDestination implements Destination {
  readonly hasFolders = false;
  readonly location: string;
  readonly #client: S3Client;
  #wasEmpty = false;
  #needsEvenParts = false;

  /** `prefix` is empty, or ends with a slash. */
  constructor(
    access: S3Access,
    private readonly prefix: string,
    private readonly withTags: boolean,
  ) {
    this.location = `s3://${access.bucket}/${prefix}`;
    this.#client = new S3Client(access);
  }

  async isEmpty(): Promise<boolean> {
    const query = Object.entries({ "list-type": "2", "encoding-type": "url", "max-keys": "1", prefix: this.prefix });
    const page = await this.#client
      .sendForXml({ method: "GET", query, backoff: PATIENT }, "ListBucketResult")
      .catch((error) => {
        throw new Error(
          `Cannot list ${this.location}: ${explain(error.cause)}. ${adviceOn(error, "Check the bucket, its endpoint and its keys.")}`,
        );
      });
    this.#wasEmpty = page.all("Contents").length === 0 && page.text("IsTruncated") !== "true";
    return this.#wasEmpty;
  }

  async put(path: string, parcel: ExportedObject): Promise<"written" | "unchanged"> {
    const key = this.prefix + path;
    // Some stores and proxies resolve dots, which could lead out of the prefix or the bucket.
    if (Buffer.byteLength(key) > MAX_KEY_BYTES || /(^|\/)\.\.?(\/|$)/.test(path)) throw new UnusablePath();
    if (!this.#wasEmpty && (await this.#has(key, parcel))) return "unchanged";
    await this.#write(key, parcel);
    return "written";
  }

  async finish(): Promise<void> {}

  close(): Promise<void> {
    return this.#client.close();
  }

  /** Writes it again in another way, if the refusal shows that this store needs that. */
  async #write(key: string, parcel: ExportedObject): Promise<void> {
    const { needsChecksums } = this.#client;
    // The parts of an adopted object are not known.
    const isUneven = parcel.partSizes !== undefined && !areEven(parcel.partSizes);
    const ownParts = isUneven && this.#needsEvenParts ? undefined : parcel.partSizes;
    const partSizes = ownParts ?? evenParts(parcel.sizeBytes);
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(parcel.headers)) headers[name] = wireValueOf(name, value);
    if (!ownParts && (partSizes || parcel.etag.includes("-"))) headers[SOURCE_ETAG] = parcel.etag;
    if (this.withTags && parcel.tags) headers["x-amz-tagging"] = encodeQuery(parcel.tags);
    try {
      const pieces = partSizes
        ? await this.#sendParts({ key, headers }, parcel, partSizes)
        : [await this.#send({ key, headers }, parcel, { startByte: 0, sizeBytes: parcel.sizeBytes })];
      await this.#confirm(key, pieces);
    } catch (error) {
      if (ownParts && isUneven && faultOf(error)?.code === "InvalidPart") this.#needsEvenParts = true;
      else if (needsChecksums || !lacksChecksum(error)) throw error;
      await this.#write(key, parcel);
    }
  }

  async #has(key: string, parcel: ExportedObject): Promise<boolean> {
    try {
      const { headers, body } = await getAsStored(this.#client, { method: "HEAD", key }, parcel.sizeBytes);
      await body.dump();
      return (
        [etagOf(headers), headers[SOURCE_ETAG]].includes(parcel.etag) &&
        Number(headers["content-length"]) === parcel.sizeBytes &&
        Object.entries(parcel.headers).every(
          ([name, value]) => name in headers && decodeMetadata(String(headers[name])) === decodeMetadata(value),
        )
      );
    } catch (error) {
      if (faultOf(error)?.status === 404) return false;
      throw error;
    }
  }

  async #send(
    call: Pick<S3Call, "key" | "query" | "headers">,
    parcel: ExportedObject,
    range: ByteRange,
  ): Promise<Piece> {
    const chunks = copied(parcel.read(range));
    const body = range.sizeBytes <= SMALL_BYTES ? await buffer(chunks) : chunks;
    return { ...(await sendPut(this.#client, { ...call, body, sizeBytes: range.sizeBytes })), range };
  }

  /** Reads back what no ETag vouched for. An object that fails is removed, lest a second run take it for sound. */
  async #confirm(key: string, pieces: Piece[]): Promise<void> {
    try {
      for (const piece of pieces)
        if (!piece.isConfirmed && piece.range.sizeBytes > 0) await readBack(this.#client, key, piece, piece.range);
    } catch (error) {
      await this.#discard({ key });
      throw error;
    }
  }

  /** Cleans up after an error. If this fails too, the first error is the one to tell. */
  async #discard(call: Pick<S3Call, "key" | "query">): Promise<void> {
    await this.#client.send({ ...call, method: "DELETE" }).then(
      ({ body }) => body.dump(),
      () => {},
    );
  }

  async #sendParts(
    { key, headers }: Pick<S3Call, "key" | "headers">,
    parcel: ExportedObject,
    partSizes: number[],
  ): Promise<Piece[]> {
    const client = this.#client;
    const begun = await client.sendForXml(
      { method: "POST", key, query: [["uploads", ""]], headers },
      "InitiateMultipartUploadResult",
    );
    const upload: [string, string] = ["uploadId", begun.text("UploadId") ?? ""];
    try {
      const pieces: Piece[] = [];
      let startByte = 0;
      for (const sizeBytes of partSizes) {
        const call: Omit<S3Call, "method"> = { key, query: [["partNumber", String(pieces.length + 1)], upload] };
        pieces.push(await this.#send(call, parcel, { startByte, sizeBytes }));
        startByte += sizeBytes;
      }
      const Part = pieces.map(({ etag }, index) => ({ PartNumber: index + 1, ETag: `"${etag}"` }));
      const body = Buffer.from(renderElements({ CompleteMultipartUpload: { Part } }));
      const asXml = { "content-type": "application/xml" };
      await client.sendForXml(
        { method: "POST", key, query: [upload], headers: asXml, body },
        "CompleteMultipartUploadResult",
      );
      return pieces;
    } catch (error) {
      // Its parts would be billed there.
      await this.#discard({ key, query: [upload] });
      throw error;
    }
  }
}
