// A process has one cache, on its main thread. The other threads read through it a block at a time, so that an object is
// fetched and kept once, whichever threads serve it.
import { blockPermit, lend, takeBlock } from "../../base/blocks.ts";
import { type Channel, Transferred } from "../../base/channel.ts";
import type { Stores } from "../stores/registry.ts";
import type { ByteRange } from "../stores/store.ts";
import { fetchStretches } from "../stretches.ts";
import type { Cache, CacheableExtent, CacheReader } from "./cache.ts";

type Opening = Omit<CacheableExtent, "fetch" | "isPooled"> & { blockSums: string; range: ByteRange };

interface OpenRead {
  chunks: AsyncIterator<Uint8Array>;
  /** What the last block had no room for. */
  rest?: Uint8Array | undefined;
}

/** The main thread's end, for one other thread. */
export function cacheRelay(cache: Cache, stores: Stores) {
  const reads = new Map<number, OpenRead>();

  async function* open({ blockSums, range, ...extent }: Opening): AsyncGenerator<Uint8Array> {
    const atOnce = cache.readAtOnce(extent.cacheId, extent.sizeBytes, blockSums, range);
    if (atOnce) return yield atOnce;
    const store = await stores.open(extent.storeId);
    const fetch = (wanted: ByteRange) => fetchStretches(store, extent.stretches, wanted);
    yield* cache.read({ ...extent, isPooled: false, fetch }, blockSums, range);
  }

  return {
    /** Copies the next bytes of a read into `memory`. The first call of a read brings its `opening`. */
    async readCached(readId: number, opening: Opening | undefined, memory: ArrayBuffer) {
      if (opening) reads.set(readId, { chunks: open(opening) });
      const read = reads.get(readId) as OpenRead;
      const chunk: Uint8Array = read.rest ?? (await read.chunks.next()).value;
      const sizeBytes = Math.min(chunk.length, memory.byteLength);
      new Uint8Array(memory).set(chunk.subarray(0, sizeBytes));
      read.rest = sizeBytes < chunk.length ? chunk.subarray(sizeBytes) : undefined;
      return new Transferred({ memory, sizeBytes }, memory);
    },
    async endCachedRead(readId: number, isWhole: boolean): Promise<void> {
      const chunks = reads.get(readId)?.chunks;
      reads.delete(readId);
      // Reading to the end lets the store's connection be used again.
      await (isWhole ? chunks?.next() : chunks?.return?.());
    },
  };
}

/** Another thread's end. */
export class RelayedCache implements CacheReader {
  #lastReadId = 0;

  constructor(
    private readonly main: Pick<Channel<ReturnType<typeof cacheRelay>>, "call">,
    readonly isOn: boolean,
  ) {}

  async *read(extent: CacheableExtent, blockSums: string, range: ByteRange): AsyncGenerator<Uint8Array> {
    const { cacheId, storeId, stretches, place, sizeBytes } = extent;
    let opening: Opening | undefined = { cacheId, storeId, stretches, place, sizeBytes, blockSums, range };
    const [readId, permit] = [++this.#lastReadId, blockPermit()];
    let remainingBytes = range.sizeBytes;
    try {
      for (; remainingBytes > 0; opening = undefined) {
        const memory = takeBlock(permit, remainingBytes).buffer as ArrayBuffer;
        const filled = await this.main.call("readCached", [readId, opening, memory], [memory]);
        remainingBytes -= filled.sizeBytes;
        yield* lend(Buffer.from(filled.memory, 0, filled.sizeBytes));
      }
    } finally {
      permit.release();
      this.main.call("endCachedRead", [readId, remainingBytes === 0]).catch(() => {});
    }
  }
}
