// The single read path for object bytes.

import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import pMap from "p-map";
import { hasCode } from "../base/errors.ts";
import { type Content, hasParts, isAdopted, isInline, isOneBlob, storeIdOf } from "../ledger/content.ts";
import type { InPack } from "../ledger/rows/packs.ts";
import type { Digests, Part } from "../ledger/rows.ts";
import { matchesSum } from "./block-sums.ts";
import type { CacheableExtent, CacheReader } from "./cache/cache.ts";
import { checkedRead, damaged, drain, wholeOf } from "./checked-read.ts";
import type { Damage } from "./damage.ts";
import type { Findings, StoredObject, StoredVersion } from "./findings.ts";
import { isInStore } from "./location.ts";
import { MissingSums, type StoredExtent } from "./missing-sums.ts";
import type { Originals } from "./originals.ts";
import { resumedRead } from "./resumed.ts";
import { looksLikeMd5 } from "./stores/etags.ts";
import type { Stores } from "./stores/registry.ts";
import { type BlobStore, type ByteRange, blobKey, blobMissing } from "./stores/store.ts";
import { fetchStretches, overlapsOf, type Stretch } from "./stretches.ts";

/** A cached part takes about 500 bytes plus its block sums and tags. */
const PART_ROW_BYTES = 500;
const MAX_CACHED_PART_BYTES = 64 * 2 ** 20;
const PARALLEL_CHECKS = 8;

type Blob = Pick<Part, "blobId" | "sizeBytes">;
export type StoredBytes = Digests & Blob;

/** An extent, and the blobs that hold it. */
type BlobExtent = StoredExtent & Partial<CacheableExtent> & { blobs: Blob[] };

const isCacheable = (extent: BlobExtent): extent is BlobExtent & CacheableExtent => extent.cacheId !== undefined;

const wholeBlobs = (tenantId: string, blobs: Blob[]): Stretch[] =>
  blobs.map(({ blobId, sizeBytes }) => {
    const key = blobKey(tenantId, blobId);
    return { key, startByte: 0, sizeBytes, place: `the blob at ${key}` };
  });

export interface ReadOptions {
  isAtomic?: boolean;
  usesCache?: boolean;
}

export const damageOf = (error: unknown): Damage | undefined =>
  hasCode(error, "BlobDamaged") ? "changed" : hasCode(error, "BlobMissing") ? "missing" : undefined;

export class Outflow {
  readonly #missingSums = new MissingSums();
  readonly #readers = new Map<string, number>();
  readonly #loadingParts = new Map<string, Promise<Part[]>>();
  /** A download in ranges asks for the same parts once for each range. Their bytes never change. */
  readonly #parts = new LRUCache<string, Part[]>({
    maxSize: MAX_CACHED_PART_BYTES,
    sizeCalculation: (parts) =>
      parts.reduce(
        (sum, part) => sum + PART_ROW_BYTES + (part.blockSums?.length ?? 0) + (part.cipherTags?.length ?? 0),
        0,
      ),
  });

  /** Without `findings`, as in an export, nothing is written to the database. */
  constructor(
    private readonly catalog: { parts(tenantId: string, contentId: string): Promise<Part[]> },
    private readonly stores: Stores,
    readonly originals: Originals,
    readonly findings?: Findings,
    private readonly cache?: CacheReader,
  ) {}

  /**
   * A version with all its headers. An adopted version's come from its original, which must not have changed since
   * adoption.
   */
  async described<Described extends Content & Pick<StoredVersion, "headers">>(
    tenantId: string,
    version: Described,
    willRead = true,
  ): Promise<Described> {
    if (!isAdopted(version)) return version;
    const headers = await this.originals.headersOf(tenantId, version.contentId, willRead);
    return { ...version, headers: { ...headers, ...version.headers } };
  }

  /**
   * Keeps content from being garbage-collected until `work` ends, even if it is replaced. Call it as soon as the
   * version is read.
   */
  async holding<Result>(content: Content & InPack, work: () => Promise<Result>): Promise<Result> {
    const contentId = content.packId ?? content.contentId;
    this.#readers.set(contentId, (this.#readers.get(contentId) ?? 0) + 1);
    try {
      return await work();
    } finally {
      const others = (this.#readers.get(contentId) ?? 1) - 1;
      if (others > 0) this.#readers.set(contentId, others);
      else this.#readers.delete(contentId);
    }
  }

  /** Those that this thread is reading. */
  heldAmong(contentIds: string[]): string[] {
    return contentIds.filter((contentId) => this.#readers.has(contentId));
  }

  async partsOf(tenantId: string, { contentId, sizeBytes }: Content): Promise<Part[]> {
    let parts = this.#parts.get(contentId);
    if (!parts) {
      const loading =
        this.#loadingParts.get(contentId) ??
        this.catalog.parts(tenantId, contentId).finally(() => this.#loadingParts.delete(contentId));
      this.#loadingParts.set(contentId, loading);
      parts = await loading;
      if (parts.length === 0 || parts.reduce((sum, part) => sum + part.sizeBytes, 0) !== sizeBytes)
        throw blobMissing(contentId);
      this.#parts.set(contentId, parts);
    }
    return parts;
  }

  /** A version's blobs, in order. It has none unless it is in the store. */
  async blobsOf(tenantId: string, version: StoredVersion): Promise<StoredBytes[]> {
    if (!isInStore(version)) return [];
    return hasParts(version) ? this.partsOf(tenantId, version) : [{ ...version, blobId: version.contentId }];
  }

  /**
   * Yields exactly the stored bytes of the range, each verified first, or throws. A chunk is valid only until the next is
   * requested. `isAtomic` means that the consumer discards a failed read. Only a read that `usesCache` does so: any other
   * learns what the store holds, and displaces nothing.
   */
  async *read(
    object: StoredObject,
    range: ByteRange,
    { isAtomic = false, usesCache = false }: ReadOptions = {},
  ): AsyncGenerator<Uint8Array> {
    if (isInline(object.version)) return yield this.#readInline(object, range);
    if (range.sizeBytes === 0) return;
    try {
      for (const [extent, stretch] of await this.#extentsIn(object, range)) {
        const { blockSums } = extent;
        if (!blockSums) yield* this.#missingSums.read(extent, stretch, isAtomic);
        else if (usesCache && isCacheable(extent) && this.cache?.isOn)
          yield* this.cache.read(extent, blockSums, stretch);
        else yield* checkedRead(extent, blockSums, stretch);
      }
    } catch (error) {
      throw this.#reported(object, error);
    }
  }

  /** The verified bytes of the range, if they are in memory: they came with the version, or the cache has them there. */
  readAtOnce(object: StoredObject, range: ByteRange): Uint8Array | undefined {
    if (isInline(object.version)) return this.#readInline(object, range);
    const { contentId, sizeBytes, blockSums } = object.version;
    return blockSums ? this.cache?.readAtOnce?.(contentId, sizeBytes, blockSums, range) : undefined;
  }

  /** A body in the database is small enough to be checked whole, whatever the range. */
  #readInline(object: StoredObject, range: ByteRange): Uint8Array {
    const { bytes, sizeBytes, contentId, blockSums, etag } = object.version;
    if ((bytes?.length ?? 0) !== sizeBytes) throw this.#reported(object, blobMissing(contentId));
    if (!bytes) return new Uint8Array();
    if (blockSums ? !matchesSum(bytes, blockSums) : looksLikeMd5(etag) && hash("md5", bytes) !== etag)
      throw this.#reported(object, damaged(`the body ${contentId} in the database`, "differs from what was stored"));
    return bytes.subarray(range.startByte, range.startByte + range.sizeBytes);
  }

  /**
   * Reads the store's copies of the whole blobs in a range, and checks them against the sums of their originals.
   * `copyIds` has each copy's id under its original's. Returns those sums, in order.
   */
  async checkCopies(object: StoredObject, range: ByteRange, copyIds: Map<string, string>): Promise<string[]> {
    const store = await this.stores.of(object.version);
    const check = async ([original]: [BlobExtent, ByteRange]) => {
      const blockSums = await this.#missingSums.sumsOf(original);
      const copies = original.blobs.map(({ blobId, sizeBytes }) => ({ blobId: copyIds.get(blobId) ?? "", sizeBytes }));
      const fetch = (stretch: ByteRange) => fetchStretches(store, wholeBlobs(object.bucket.tenantId, copies), stretch);
      await drain(checkedRead({ ...original, fetch }, blockSums, wholeOf(original)));
      return blockSums;
    };
    const begun: Promise<string>[] = [];
    const begin = (extent: [BlobExtent, ByteRange]) => {
      const checking = check(extent);
      begun.push(checking);
      return checking;
    };
    try {
      return await pMap(await this.#extentsIn(object, range), begin, { concurrency: PARALLEL_CHECKS });
    } finally {
      // The content is held only until this returns, so a failure waits for the reads that are under way.
      await Promise.allSettled(begun);
    }
  }

  close(): Promise<void> {
    return this.#missingSums.close();
  }

  /** Each extent that a range overlaps, with the overlapping byte range. */
  async #extentsIn(object: StoredObject, range: ByteRange): Promise<[BlobExtent, ByteRange][]> {
    const { bucket, version } = object;
    if (isAdopted(version)) return [[this.#adoptedExtent(object), range]];
    const store = await this.stores.of(version);
    if (version.packId) return [[this.#packedExtent(store, object, version.packId), range]];
    // The pieces of a form's file have no sums of their own: their version has those of the whole.
    if (isOneBlob(version) || version.blockSums) {
      const extent = this.#blobExtent(store, object, await this.blobsOf(bucket.tenantId, version));
      return range.sizeBytes > 0 ? [[extent, range]] : [];
    }
    const parts = await this.partsOf(bucket.tenantId, version);
    return overlapsOf(parts, range).map(([part, stretch]) => [this.#blobExtent(store, object, [part], part), stretch]);
  }

  /** The extent of a whole version, or of one of its parts. */
  #blobExtent(
    store: BlobStore,
    object: StoredObject,
    blobs: Blob[],
    part?: Part,
    stretches = wholeBlobs(object.bucket.tenantId, blobs),
  ): BlobExtent {
    const id = part?.blobId ?? object.version.contentId;
    const key = blobKey(object.bucket.tenantId, id);
    return {
      place: (stretches.length === 1 && stretches[0]?.place) || `the content ${key}`,
      blobs,
      stretches,
      storeId: storeIdOf(object.version),
      ...(store.folder ? undefined : { cacheId: id }),
      isPooled: store.yieldsPooledBlocks,
      fetch: (range) => fetchStretches(store, stretches, range),
      hasMd5Etag: async () => (await store.givesMd5Etag?.(key)) ?? true,
      ...this.#sumsOf(object, part),
    };
  }

  #packedExtent(store: BlobStore, object: StoredObject, packId: string): BlobExtent {
    const key = blobKey(object.bucket.tenantId, packId);
    const [startByte, sizeBytes] = [object.version.packOffset ?? 0, object.version.sizeBytes];
    const place = `the object at byte ${startByte} of the pack ${key}`;
    return this.#blobExtent(store, object, [], undefined, [{ key, startByte, sizeBytes, place }]);
  }

  /** What a version, or one of its parts, is checked against. */
  #sumsOf(object: StoredObject, part?: Part): Pick<StoredExtent, "sizeBytes" | "etag" | "blockSums" | "saveSums"> {
    const row = part ?? object.version;
    return {
      sizeBytes: row.sizeBytes,
      etag: row.etag,
      blockSums: row.blockSums,
      saveSums: async (blockSums) => {
        // The part's row is cached, so it is updated too.
        row.blockSums = blockSums;
        await this.findings?.saveSums(object, part?.partNumber, blockSums);
      },
    };
  }

  #adoptedExtent(object: StoredObject): BlobExtent {
    const { originals } = this;
    const { tenantId } = object.bucket;
    const { contentId } = object.version;
    const place = `the original of the adopted content ${contentId}`;
    return {
      ...this.#sumsOf(object),
      place,
      blobs: [],
      isPooled: false,
      fetch: (range) => resumedRead((rest) => originals.get(tenantId, contentId, rest), range, place),
      hasMd5Etag: () => originals.hasMd5Etag(tenantId, contentId),
    };
  }

  #reported(object: StoredObject, error: unknown): unknown {
    const damage = damageOf(error);
    if (damage) this.findings?.reportDamage(object, damage);
    return error;
  }
}
