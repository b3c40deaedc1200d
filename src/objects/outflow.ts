// The one way that bytes go out.

import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { LRUCache } from "lru-cache";
import { lend } from "../base/blocks.ts";
import { PlimsollError } from "../base/errors.ts";
import { type BlobStore, type ByteRange, blobKey, blobMissing, storeError } from "../blobs/store.ts";
import type { Catalog, StoredVersion } from "../db/queries/catalog.ts";
import type { Content, Part } from "../ledger/rows.ts";
import type { Originals } from "./originals.ts";

const MAX_CACHED_PARTS = 50_000;

/** A stretch of one blob. */
export interface Segment extends ByteRange {
  blob: Pick<Part, "blobId" | "sizeBytes" | "etag" | "checksum">;
}

export class Outflow {
  readonly #readers = new Map<string, number>();
  /** A download in ranges asks for the same parts once for each range. They never change. */
  readonly #parts = new LRUCache<string, Part[]>({
    maxSize: MAX_CACHED_PARTS,
    sizeCalculation: (parts) => parts.length,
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
    const { layout, contentId: blobId, sizeBytes, etag, checksum } = version;
    const blobs = layout === "parts" ? await this.partsOf(tenantId, version) : [{ blobId, sizeBytes, etag, checksum }];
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

  /** Exactly the bytes of the range, or an error: a blob that was cut short is never passed off as whole. Each chunk is only on loan. */
  async *read(tenantId: string, version: StoredVersion, range: ByteRange): AsyncGenerator<Uint8Array> {
    if (version.layout === "inline") return yield inlineBytes(version, range);
    if (version.layout === "foreign") {
      const { contentId } = version;
      if (range.sizeBytes > 0)
        yield* exactly(range.sizeBytes, await this.originals.get(tenantId, contentId, range), contentId);
      return;
    }
    for (const segment of await this.segmentsOf(tenantId, version, range)) {
      const key = blobKey(tenantId, segment.blob.blobId);
      const chunks = exactly(segment.sizeBytes, await this.store.get(key, segment), key);
      if (!this.store.isLocal) yield* chunks;
      else for await (const block of chunks) yield* lend(block);
    }
  }

  /** Throws unless a blob has its last byte. */
  async checkWhole(key: string, sizeBytes: number): Promise<void> {
    if (sizeBytes > 0)
      await buffer(exactly(1, await this.store.get(key, { startByte: sizeBytes - 1, sizeBytes: 1 }), key));
  }
}

export function inlineBytes({ bytes, sizeBytes, contentId }: StoredVersion, range: ByteRange): Uint8Array {
  if ((bytes?.length ?? 0) !== sizeBytes) throw blobMissing(contentId);
  return bytes?.subarray(range.startByte, range.startByte + range.sizeBytes) ?? new Uint8Array();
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
