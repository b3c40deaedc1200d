import { hash } from "node:crypto";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { encodePath, type Presigning } from "../../base/sigv4.ts";
import { Deleter } from "./deleter.ts";
import { etagOf, isKmsEncrypted } from "./etags.ts";
import { GCS_RESPONSE_HEADERS, IF_NO_GENERATION } from "./gcs.ts";
import { decoderOf, listObjects, sizeOf } from "./list-page.ts";
import { faultOf, isNotImplemented, isRefusal, type S3Access, S3Client, unexpectedReply } from "./s3-client.ts";
import {
  type BlobStore,
  type ByteRange,
  blobMissing,
  MARK_KEY,
  PROBE_KEY,
  rangeHeader,
  type StoredBlob,
} from "./store.ts";
import type { StoreClock } from "./store-clock.ts";
import { lacksChecksum, readBack, sendPut, type Upload } from "./verified-put.ts";

/** Some stores say nothing until a copy of up to 5 GiB is done. */
const COPY_TIMEOUT_MS = 15 * 60_000;

/** Any S3-compatible bucket. It uses only what they all have: no multipart uploads, and no unasked x-amz-checksum. */
export class S3Store implements BlobStore {
  readonly failedWritesMayLand = true;
  readonly yieldsPooledBlocks = false;
  readonly location: string;
  readonly client: S3Client;
  readonly #deleter: Deleter;
  #refusesConditions = false;
  #checksumProbe: Promise<void> | undefined;

  /** `prefix` is empty, or ends with a slash. */
  constructor(
    access: S3Access,
    readonly prefix: string,
  ) {
    this.location = `s3://${access.bucket}/${prefix}`;
    this.client = new S3Client(access);
    this.#deleter = new Deleter(this.client);
  }

  get clock(): StoreClock {
    return this.client.clock;
  }

  get deleteBatch(): number {
    return this.#deleter.batchKeys;
  }

  async put(key: string, body: Upload["body"], sizeBytes: number, md5?: () => string): Promise<void> {
    // A stream cannot be sent again after a refusal.
    if (this.client.hasShownVersions && !(body instanceof Uint8Array)) await this.needsChecksums();
    return this.#put(key, { body, sizeBytes, md5 });
  }

  async putIfAbsent(key: string, body: Uint8Array): Promise<boolean> {
    if (this.client.isGcs === undefined) await this.stat(key);
    const { isGcs = false } = this.client;
    const condition = isGcs ? IF_NO_GENERATION : { "if-none-match": "*" };
    const headers = this.#refusesConditions ? undefined : condition;
    try {
      await this.#put(key, { body, sizeBytes: body.length, headers, isSignedForGcs: isGcs });
      return true;
    } catch (error) {
      const status = faultOf(error)?.status;
      if (status === 412 || status === 409) return false;
      if (!headers || !isNotImplemented(error)) throw error;
      // Backblaze B2 has no conditional writes, and says so.
      await this.put(key, body, body.length);
      this.#refusesConditions = true;
      return true;
    }
  }

  /** Only Object Lock makes a store insist, and only a bucket with versions can have it. */
  async needsChecksums(): Promise<boolean> {
    if (this.client.hasShownVersions) {
      this.#checksumProbe ??= this.#probeChecksums();
      await this.#checksumProbe;
    }
    return this.client.needsChecksums;
  }

  async get(key: string, range?: ByteRange): Promise<Readable> {
    const headers = range && rangeHeader(range);
    const reply = await this.client.send({ method: "GET", key: this.prefix + key, headers }).catch(missingAs(key));
    // A store may answer 200 to a range that covers the whole blob.
    const isWhole = range?.startByte === 0 && Number(reply.headers["content-length"]) === range.sizeBytes;
    if (!range || reply.statusCode === 206 || isWhole) return reply.body;
    reply.body.destroy();
    throw unexpectedReply(reply.statusCode, "it is not the range that was asked for");
  }

  async copy(fromKey: string, toKey: string): Promise<void> {
    const headers = { "x-amz-copy-source": encodePath(`/${this.client.access.bucket}/${this.prefix}${fromKey}`) };
    await this.client
      .sendForXml({ method: "PUT", key: this.prefix + toKey, headers, timeoutMs: COPY_TIMEOUT_MS }, "CopyObjectResult")
      .catch(missingAs(fromKey));
  }

  async delete(keys: string[]): Promise<Map<string, string>> {
    const refused = await this.#deleter.delete(keys.map((key) => this.prefix + key));
    return new Map([...refused].map(([key, code]) => [this.#withoutPrefix(key), code]));
  }

  /** Unlike `listPage`, it does not count on the order of keys. */
  async *list(folder = ""): AsyncIterable<StoredBlob[]> {
    const tokens = new Set<string>();
    for (let token: string | undefined; ; ) {
      const page = await listObjects(this.client, { prefix: this.prefix + folder, "continuation-token": token });
      const decode = decoderOf(page);
      yield page.all("Contents").map((entry) => ({
        key: this.#withoutPrefix(decode(entry.required("Key"))),
        sizeBytes: sizeOf(entry),
      }));

      // A short or empty page is not necessarily the last.
      if (page.text("IsTruncated") !== "true") return;
      token = page.text("NextContinuationToken");
      if (!token || tokens.has(token)) throw unexpectedReply(200, "a page of a listing has no new continuation token");
      tokens.add(token);
    }
  }

  async sizeOf(key: string): Promise<number | undefined> {
    return (await this.stat(key))?.sizeBytes;
  }

  presign(key: string, request: Omit<Presigning, "origin" | "path">, atMs?: number): Promise<string> {
    return this.client.presign(this.prefix + key, request, atMs);
  }

  canRespondWith(header: string): boolean {
    return !this.client.isGcs || GCS_RESPONSE_HEADERS.has(header);
  }

  presignedLifeMs(wantedMs: number): Promise<number> {
    return this.client.presignedLifeMs(wantedMs);
  }

  async stat(key: string): Promise<{ sizeBytes: number; etag: string } | undefined> {
    try {
      const { headers, body } = await this.client.send({ method: "HEAD", key: this.prefix + key });
      await body.dump();
      const [etag, sizeBytes] = [etagOf(headers), Number(headers["content-length"])];
      if (!etag || !Number.isInteger(sizeBytes)) throw unexpectedReply(200, "a HEAD has no ETag or length");
      return { sizeBytes, etag };
    } catch (error) {
      if (faultOf(error)?.status === 404) return undefined;
      throw error;
    }
  }

  /** An ETag is not an MD5 under SSE-KMS, or on a store with its own scheme, which the mark's ETag reveals. */
  async givesMd5Etag(key: string): Promise<boolean> {
    const { headers, body } = await this.client.send({ method: "HEAD", key: this.prefix + key }).catch(missingAs(key));
    await body.dump();
    if (isKmsEncrypted(headers)) return false;
    return hash("md5", await buffer(await this.get(MARK_KEY))) === (await this.stat(MARK_KEY))?.etag;
  }

  close(): Promise<void> {
    return this.client.close();
  }

  async #put(key: string, upload: Upload): Promise<void> {
    const sent = await sendPut(this.client, { ...upload, key: this.prefix + key });
    if (!sent.isConfirmed) await readBack(this.client, this.prefix + key, sent);
  }

  #withoutPrefix(key: string): string {
    if (!key.startsWith(this.prefix)) throw unexpectedReply(200, `it names a key outside ${this.location}`);
    return key.slice(this.prefix.length);
  }

  /** The lock's configuration would not tell: it needs a right of its own, and not every store with a lock insists. */
  async #probeChecksums(): Promise<void> {
    try {
      await this.client.sendForBytes({ method: "PUT", key: this.prefix + PROBE_KEY, body: Buffer.from("\n") });
    } catch (error) {
      this.client.needsChecksums ||= lacksChecksum(error);
      if (!isRefusal(error)) this.#checksumProbe = undefined;
      return;
    }
    await this.delete([PROBE_KEY]).catch(() => {});
  }
}

/** A range lies past the end of a blob that has been cut short. */
const missingAs = (key: string) => (error: unknown) =>
  Promise.reject(["NoSuchKey", "InvalidRange"].includes(faultOf(error)?.code ?? "") ? blobMissing(key) : error);
