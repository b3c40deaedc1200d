// An object goes to another S3 bucket in the parts in which it came, so it has the same ETag there.
import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { explain } from "../base/errors.ts";
import { encodeQuery } from "../base/sigv4.ts";
import { renderElements } from "../base/xml.ts";
import { faultOf, type S3Access, type S3Call, S3Client, unexpectedReply } from "../blobs/s3-client.ts";
import type { ByteRange } from "../blobs/store.ts";
import { MAX_KEY_BYTES, MAX_UPLOAD_BYTES } from "../ledger/limits.ts";
import { type Destination, type Parcel, Unfit } from "./destination.ts";

/** S3's largest object, 5 TiB, then has fewer than its 10,000 parts. */
const PART_BYTES = 2 ** 30;
/** Up to this size a body is sent whole, with its MD5. */
const SMALL_BYTES = 2 ** 20;

/** Lets a second run know an object whose ETag could not be kept. */
const SOURCE_ETAG = "x-amz-meta-plimsoll-etag";

/** The parts of an adopted object are not known. */
const keepsEtag = ({ partSizes, etag }: Parcel) => partSizes !== undefined || !etag.includes("-");

const unquoted = (etag: unknown) => String(etag ?? "").replace(/^W\/|"/g, "");

async function* copied(chunks: ReturnType<Parcel["read"]>): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) yield Buffer.from(chunk);
}

function partSizesOf({ partSizes, sizeBytes }: Parcel): number[] | undefined {
  if (partSizes || sizeBytes <= MAX_UPLOAD_BYTES) return partSizes;
  return Array.from({ length: Math.ceil(sizeBytes / PART_BYTES) }, (_, index) =>
    Math.min(PART_BYTES, sizeBytes - index * PART_BYTES),
  );
}

export class BucketDestination implements Destination {
  readonly hasFolders = false;
  readonly location: string;
  readonly #client: S3Client;
  #wasEmpty = false;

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
    const page = await this.#client.sendForXml({ method: "GET", query }, "ListBucketResult").catch((error) => {
      throw new Error(
        `Cannot list ${this.location}: ${explain(error.cause)}. Check the bucket, its endpoint and its keys.`,
      );
    });
    this.#wasEmpty = page.all("Contents").length === 0 && page.text("IsTruncated") !== "true";
    return this.#wasEmpty;
  }

  async put(path: string, parcel: Parcel): Promise<"written" | "unchanged"> {
    const key = this.prefix + path;
    // Some stores and proxies resolve dots, which could lead out of the prefix or the bucket.
    if (Buffer.byteLength(key) > MAX_KEY_BYTES || /(^|\/)\.\.?(\/|$)/.test(path)) throw new Unfit();
    if (!this.#wasEmpty && (await this.#has(key, parcel))) return "unchanged";
    const partSizes = partSizesOf(parcel);
    const headers = { ...parcel.headers };
    if (!keepsEtag(parcel)) headers[SOURCE_ETAG] = parcel.etag;
    if (this.withTags && parcel.tags) headers["x-amz-tagging"] = encodeQuery(parcel.tags);
    if (partSizes) await this.#sendParts({ key, headers }, parcel, partSizes);
    else await this.#send({ key, headers }, parcel, { startByte: 0, sizeBytes: parcel.sizeBytes });
    return "written";
  }

  async finish(): Promise<void> {}

  close(): Promise<void> {
    return this.#client.close();
  }

  async #has(key: string, parcel: Parcel): Promise<boolean> {
    try {
      const { headers, body } = await this.#client.send({ method: "HEAD", key });
      await body.dump();
      return (
        unquoted(keepsEtag(parcel) ? headers.etag : headers[SOURCE_ETAG]) === parcel.etag &&
        Number(headers["content-length"]) === parcel.sizeBytes &&
        Object.entries(parcel.headers).every(([name, value]) => headers[name] === value)
      );
    } catch (error) {
      if (faultOf(error)?.status === 404) return false;
      throw error;
    }
  }

  /** Returns the ETag that the bucket gave it. */
  async #send(call: Omit<S3Call, "method">, parcel: Parcel, range: ByteRange): Promise<string> {
    const chunks = copied(parcel.read(range));
    const body = range.sizeBytes <= SMALL_BYTES ? await buffer(chunks) : chunks;
    const described: Record<string, string> =
      body instanceof Uint8Array
        ? { "content-md5": hash("md5", body, "base64") }
        : { "content-length": String(range.sizeBytes) };
    const reply = await this.#client.send({ ...call, method: "PUT", headers: { ...call.headers, ...described }, body });
    await reply.body.dump();
    if (!reply.headers.etag) throw unexpectedReply(reply.statusCode, "it has no ETag");
    return String(reply.headers.etag);
  }

  async #sendParts(
    { key, headers }: Pick<S3Call, "key" | "headers">,
    parcel: Parcel,
    partSizes: number[],
  ): Promise<void> {
    const client = this.#client;
    const begun = await client.sendForXml(
      { method: "POST", key, query: [["uploads", ""]], headers },
      "InitiateMultipartUploadResult",
    );
    const upload: [string, string] = ["uploadId", begun.text("UploadId") ?? ""];
    try {
      const Part: { PartNumber: number; ETag: string }[] = [];
      let startByte = 0;
      for (const sizeBytes of partSizes) {
        const PartNumber = Part.length + 1;
        const call: Omit<S3Call, "method"> = { key, query: [["partNumber", String(PartNumber)], upload] };
        Part.push({ PartNumber, ETag: await this.#send(call, parcel, { startByte, sizeBytes }) });
        startByte += sizeBytes;
      }
      const body = Buffer.from(renderElements({ CompleteMultipartUpload: { Part } }));
      const asXml = { "content-type": "application/xml" };
      await client.sendForXml(
        { method: "POST", key, query: [upload], headers: asXml, body },
        "CompleteMultipartUploadResult",
      );
    } catch (error) {
      // Its parts would be billed there. If this fails too, the first error is the one to tell.
      await client.send({ method: "DELETE", key, query: [upload] }).then(
        ({ body }) => body.dump(),
        () => {},
      );
      throw error;
    }
  }
}
