// The one way that bytes go out.

import { hash } from "node:crypto";
import type { Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import pMap from "p-map";
import { lend } from "../base/blocks.ts";
import { PlimsollError } from "../base/errors.ts";
import { type BlobStore, type ByteRange, blobKey, blobMissing, storeError } from "../blobs/store.ts";
import type { Catalog, StoredVersion } from "../db/queries/catalog.ts";
import type { Content, Digests, Part } from "../ledger/rows.ts";
import { checkedBySums, damaged, matchesSum, widened } from "./block-sums.ts";
import { HashPool } from "./hash-pool.ts";
import type { Originals } from "./originals.ts";
import { readBlocks } from "./payload.ts";

const MAX_CACHED_PARTS = 50_000;
/** The sums of so many bytes count as one more part in the cache. */
const BYTES_PER_CACHED_PART = 2 ** 27;
const PARALLEL_CHECKS = 8;
const MD5 = /^[0-9a-f]{32}$/;

export type StoredBytes = Digests & Pick<Part, "blobId" | "sizeBytes">;

/** A stretch of one blob. */
export interface Segment extends ByteRange {
  blob: StoredBytes;
}

export class Outflow {
  readonly #hashPool = new HashPool();
  readonly #readers = new Map<string, number>();
  /** A download in ranges asks for the same parts once for each range. They never change. */
  readonly #parts = new LRUCache<string, Part[]>({
    maxSize: MAX_CACHED_PARTS,
    sizeCalculation: (parts) =>
      parts.reduce((sum, part) => sum + 1 + Math.floor(part.sizeBytes / BYTES_PER_CACHED_PART), 0),
  });

  constructor(
    private readonly catalog: Catalog,
    private readonly store: BlobStore,
    readonly originals: Originals,
  ) {}

  /** A version with all its headers. Those of an adopted one are its original's, which must be as it was adopted. */
  async described<Described extends Pick<StoredVersion, "layout" | "contentId" | "headers">>(
    tenantId: string,
    version: Described,
    willRead = true,
  ): Promise<Described> {
    if (version.layout !== "foreign") return version;
    const headers = await this.originals.headersOf(tenantId, version.contentId, willRead);
    return { ...version, headers: { ...headers, ...version.headers } };
  }

  /** Keeps content from being collected, though it be replaced, until `work` ends. Call it as soon as the version is read. */
  async holding<Result>({ contentId }: Content, work: () => Promise<Result>): Promise<Result> {
    this.#readers.set(contentId, (this.#readers.get(contentId) ?? 0) + 1);
    try {
      return await work();
    } finally {
      const others = (this.#readers.get(contentId) ?? 1) - 1;
      if (others > 0) this.#readers.set(contentId, others);
      else this.#readers.delete(contentId);
    }
  }

  isHeld(contentId: string): boolean {
    return this.#readers.has(contentId);
  }

  async partsOf(tenantId: string, { contentId, sizeBytes }: Content): Promise<Part[]> {
    let parts = this.#parts.get(contentId);
    if (!parts) {
      parts = await this.catalog.parts(tenantId, contentId);
      if (parts.length === 0 || parts.reduce((sum, part) => sum + part.sizeBytes, 0) !== sizeBytes)
        throw blobMissing(contentId);
      this.#parts.set(contentId, parts);
    }
    return parts;
  }

  /** Where in the store a range of a version lies. */
  async segmentsOf(tenantId: string, version: StoredVersion, range: ByteRange): Promise<Segment[]> {
    const { layout, contentId: blobId, sizeBytes, etag, checksum, blockSums } = version;
    const blobs =
      layout === "parts" ? await this.partsOf(tenantId, version) : [{ blobId, sizeBytes, etag, checksum, blockSums }];
    const segments: Segment[] = [];
    let offset = 0;
    for (const blob of blobs) {
      const startByte = Math.max(0, range.startByte - offset);
      const endByte = Math.min(blob.sizeBytes, range.startByte + range.sizeBytes - offset);
      if (endByte > startByte) segments.push({ blob, startByte, sizeBytes: endByte - startByte });
      offset += blob.sizeBytes;
    }
    return segments;
  }

  /** Exactly the bytes of the range, or an error: what was damaged or cut short is never passed off as whole. Each chunk is only on loan. */
  async *read(tenantId: string, version: StoredVersion, range: ByteRange): AsyncGenerator<Uint8Array> {
    const { layout, contentId, blockSums, sizeBytes } = version;
    if (layout === "inline") return yield inlineBytes(version, range);
    if (range.sizeBytes === 0) return;
    if (layout === "foreign")
      return yield* exactly(range.sizeBytes, await this.originals.get(tenantId, contentId, range), contentId);

    if (layout === "parts" && blockSums) {
      // The pieces of a form's file have no sums of their own.
      const fetched = widened(range, sizeBytes);
      const chunks = this.#fetch(tenantId, await this.segmentsOf(tenantId, version, fetched));
      const place = `the content ${blobKey(tenantId, contentId)}`;
      return yield* this.#trimmed(
        checkedBySums(chunks, fetched.startByte, { blockSums, sizeBytes }, place),
        fetched,
        range,
      );
    }
    for (const segment of await this.segmentsOf(tenantId, version, range)) yield* this.#readSegment(tenantId, segment);
  }

  /** Throws if a blob is not fit to be copied. To read all of a remote one would cost what a copy by the store saves. */
  async checkBlob(tenantId: string, blob: StoredBytes): Promise<void> {
    if (blob.sizeBytes === 0) return;
    if (this.store.isLocal) await drain(this.#readSegment(tenantId, { blob, startByte: 0, sizeBytes: blob.sizeBytes }));
    else await drain(this.#fetch(tenantId, [{ blob, startByte: blob.sizeBytes - 1, sizeBytes: 1 }]));
  }

  /** The same, for all the blobs of a version. */
  async checkParts(tenantId: string, version: StoredVersion): Promise<void> {
    if (this.store.isLocal) return drain(this.read(tenantId, version, { startByte: 0, sizeBytes: version.sizeBytes }));
    const parts = await this.partsOf(tenantId, version);
    await pMap(parts, (part) => this.checkBlob(tenantId, part), { concurrency: PARALLEL_CHECKS });
  }

  close(): Promise<void> {
    return this.#hashPool.close();
  }

  #readSegment(tenantId: string, segment: Segment): AsyncIterable<Uint8Array> {
    const { blob } = segment;
    const { blockSums, sizeBytes } = blob;
    const key = blobKey(tenantId, blob.blobId);
    const fetched = blockSums ? { blob, ...widened(segment, sizeBytes) } : segment;
    const chunks = this.#fetch(tenantId, [fetched]);
    if (blockSums) {
      const checked = checkedBySums(chunks, fetched.startByte, { blockSums, sizeBytes }, `the blob at ${key}`);
      return this.#trimmed(checked, fetched, segment);
    }
    const lent = this.#trimmed(chunks, fetched, segment);
    return segment.sizeBytes === sizeBytes && MD5.test(blob.etag) ? this.#checkedByMd5(lent, blob, key) : lent;
  }

  /** For a blob that has no sums. Its last block is held back until the whole has matched. */
  #checkedByMd5(chunks: AsyncIterable<Uint8Array>, { etag, sizeBytes }: StoredBytes, key: string) {
    const blocks = readBlocks({
      sizeBytes,
      open: () => chunks,
      awaitsGoAhead: false,
      checksumAlgorithm: null,
      claims: {},
    });
    return this.#hashPool.hash(blocks, ["MD5"], async (sums) => {
      if (Buffer.from(sums.MD5 ?? "", "base64").toString("hex") === etag) return;
      // A direct slot's ETag is the store's own, and may only look like an MD5.
      if ((await this.store.givesMd5Etag?.(key)) ?? true)
        throw damaged(`the blob at ${key}`, "does not have the MD5 that is its ETag");
    });
  }

  /** These chunks are the caller's to keep. */
  async *#fetch(tenantId: string, segments: Segment[]): AsyncGenerator<Uint8Array> {
    for (const segment of segments) {
      const key = blobKey(tenantId, segment.blob.blobId);
      yield* exactly(segment.sizeBytes, await this.store.get(key, segment), key);
    }
  }

  /** Lends out those of the fetched bytes that were wanted. The last wait until all that was fetched has passed its checks. */
  async *#trimmed(
    chunks: AsyncIterable<Uint8Array>,
    fetched: ByteRange,
    wanted: ByteRange,
  ): AsyncGenerator<Uint8Array> {
    let from = wanted.startByte - fetched.startByte;
    const fetchesMore = fetched.sizeBytes > from + wanted.sizeBytes;
    let last: Uint8Array | undefined;
    for await (const chunk of chunks) {
      const piece = chunk.subarray(Math.max(0, from), Math.max(0, from + wanted.sizeBytes));
      from -= chunk.length;
      if (piece.length === 0) continue;
      if (fetchesMore && from + wanted.sizeBytes <= 0) last = piece;
      else yield* this.store.isLocal ? lend(piece) : [piece];
    }
    if (last) yield* this.store.isLocal ? lend(last) : [last];
  }
}

/** A body is small enough to be checked whole, whatever the range. */
export function inlineBytes(version: StoredVersion, range: ByteRange): Uint8Array {
  const { bytes, sizeBytes, contentId, blockSums, etag } = version;
  if ((bytes?.length ?? 0) !== sizeBytes) throw blobMissing(contentId);
  if (!bytes) return new Uint8Array();
  if (blockSums ? !matchesSum(bytes, blockSums) : MD5.test(etag) && hash("md5", bytes) !== etag)
    throw damaged(`the body ${contentId} in the database`, "differs from what was stored");
  return bytes.subarray(range.startByte, range.startByte + range.sizeBytes);
}

async function drain(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const _ of chunks);
}

async function* exactly(sizeBytes: number, stream: Readable, key: string): AsyncGenerator<Uint8Array> {
  let remaining = sizeBytes;
  try {
    for await (const chunk of stream) {
      remaining -= chunk.length;
      if (remaining < 0) break;
      yield chunk;
    }
  } catch (error) {
    throw storeError(error);
  }
  if (remaining !== 0)
    throw new PlimsollError("BlobMissing", undefined, { cause: `the blob at ${key} has the wrong size` });
}
