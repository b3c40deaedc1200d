// Bytes that did not come in through this gateway have no block sums: those of direct slots and of adopted objects.
// Nor have those that 0.1 stored. They get them from their first whole read, which is checked against their MD5.
import { lend } from "../base/blocks.ts";
import { MAX_UPLOAD_BYTES } from "../ledger/limits.ts";
import { BlockSummer } from "./block-sums.ts";
import { checkedRead, damaged, drain, type Extent, wholeOf } from "./checked-read.ts";
import { HashPool } from "./hash-pool.ts";
import { looksLikeMd5 } from "./stores/etags.ts";
import type { ByteRange } from "./stores/store.ts";

export interface StoredExtent extends Extent {
  etag: string;
  blockSums: string | null | undefined;
  /**
   * Whether an ETag that looks like an MD5 really is one. This costs requests, so it is called only after a mismatch.
   */
  hasMd5Etag(): Promise<boolean>;
  saveSums(blockSums: string): Promise<void>;
}

export class MissingSums {
  readonly #hashPool = new HashPool();
  /** Reads in progress, by `place`. Parallel ranges and retries of a download share one full read. */
  readonly #underWay = new Map<string, Promise<string>>();

  /** Reads the whole extent, if it has no sums yet. */
  async sumsOf(extent: StoredExtent): Promise<string> {
    const { blockSums, place } = extent;
    if (blockSums) return blockSums;
    const summing = this.#underWay.get(place) ?? this.#sum(extent).finally(() => this.#underWay.delete(place));
    this.#underWay.set(place, summing);
    return summing;
  }

  /**
   * Reads an extent that has no block sums. An MD5 verifies only the whole, so the extent is read in full before any
   * byte is yielded. That pass is skipped if the consumer reads everything and `isAtomic`, meaning that it discards a
   * failed read.
   */
  async *read(extent: StoredExtent, range: ByteRange, isAtomic: boolean): AsyncGenerator<Uint8Array> {
    const isWhole = range.sizeBytes === extent.sizeBytes;
    // Only an adopted object can be larger. Its sums would not fit in a row, and no client would wait for a first pass.
    const mayGetSums = extent.sizeBytes <= MAX_UPLOAD_BYTES;
    if (mayGetSums && looksLikeMd5(extent.etag) && !(isWhole && isAtomic))
      yield* checkedRead(extent, await this.sumsOf(extent), range);
    else if (isWhole) yield* mayGetSums ? this.#summing(extent, new BlockSummer()) : this.#readWhole(extent);
    else yield* lent(extent, range);
  }

  close(): Promise<void> {
    return this.#hashPool.close();
  }

  async #sum(extent: StoredExtent): Promise<string> {
    const summer = new BlockSummer();
    await drain(this.#summing(extent, summer));
    return summer.digest();
  }

  /** Passes on the whole extent, and saves its sums before the last chunk goes. */
  async *#summing(extent: StoredExtent, summer: BlockSummer): AsyncGenerator<Uint8Array> {
    let remainingBytes = extent.sizeBytes;
    for await (const chunk of this.#readWhole(extent)) {
      summer.update(chunk);
      remainingBytes -= chunk.length;
      if (remainingBytes === 0) await extent.saveSums(summer.digest());
      yield chunk;
    }
  }

  /** If the ETag looks like an MD5, the last chunk is held back until the whole has matched it. */
  #readWhole(extent: StoredExtent): AsyncIterable<Uint8Array> {
    const { sizeBytes, etag, place } = extent;
    const open = () => lent(extent, wholeOf(extent));
    if (!looksLikeMd5(etag)) return open();
    const payload = { sizeBytes, open, awaitsGoAhead: false, checksumAlgorithm: null, claims: {} };
    return this.#hashPool.hash("", payload, ["MD5"], async ({ MD5 = "" }) => {
      if (Buffer.from(MD5, "base64").toString("hex") !== etag && (await extent.hasMd5Etag()))
        throw damaged(place, "does not have the MD5 that is its ETag");
    });
  }
}

async function* lent(extent: Extent, range: ByteRange): AsyncGenerator<Uint8Array> {
  for await (const chunk of extent.fetch(range)) yield* extent.isPooled ? lend(chunk) : [chunk];
}
