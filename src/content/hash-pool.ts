import { availableParallelism } from "node:os";
import { LARGE_BLOCK_BYTES, lend } from "../base/blocks.ts";
import { FairLimiter } from "../base/fair-limiter.ts";
import { inSlice } from "../base/slices.ts";
import { Thread } from "../base/thread.ts";
import { hasherFor } from "./encryption/hasher.ts";
import type { HashThreadApi } from "./hash-thread.ts";
import type { HashName, Sums } from "./hasher.ts";
import { type Payload, readBlocks } from "./payload.ts";

const CORES = Math.min(8, availableParallelism());
/** Enough to keep a thread busy. Further blocks wait here, where tenants take turns. */
const BLOCKS_PER_THREAD = 4;

/** The hashes of one body. Blocks are hashed in the order of the calls. */
interface Stream {
  update(block: Buffer): Promise<Buffer>;
  finish(): Promise<Sums>;
}

/** Hashes large bodies away from the thread that serves HTTP. Threads start when they are first needed. */
export class HashPool {
  readonly #lanes: { thread: Thread<HashThreadApi>; turns: FairLimiter; streams: number }[] = [];
  #lastStream = 0;

  /** Each serving thread has a pool, and they divide the cores among them. */
  constructor(private readonly servingThreads = 1) {}

  /**
   * Yields the body in blocks, each valid until the next is requested. The last is withheld until `verify` accepts the
   * sums, so a corrupt body is never delivered in full. With a `cipherKey`, the blocks come back encrypted.
   */
  async *hash(
    tenantId: string,
    payload: Payload,
    names: HashName[],
    verify: (sums: Sums) => void | Promise<void>,
  ): AsyncGenerator<Buffer> {
    const key = payload.cipherKey?.bytes;
    // A lone block has nothing to overlap with, and waking another thread would add a third to its cost.
    const isShort = payload.sizeBytes <= LARGE_BLOCK_BYTES;
    const stream = isShort ? streamHere(tenantId, names, key) : this.#streamOnThread(tenantId, names, key);
    let hashing: Promise<Buffer> | undefined;
    let finishing: Promise<Sums>;
    try {
      for await (const block of readBlocks(payload)) {
        const previous = hashing;
        hashing = stream.update(block);
        if (previous) yield* lend(await previous);
      }
    } finally {
      finishing = stream.finish();
    }
    await verify(await finishing);
    if (hashing) yield* lend(await hashing);
  }

  async close(): Promise<void> {
    // A thread keeps the sums of each stream that has not finished.
    await Promise.all(this.#lanes.map(({ thread, streams }) => (streams > 0 ? thread.stop() : thread.release())));
  }

  #streamOnThread(tenantId: string, names: HashName[], key: Uint8Array | undefined): Stream {
    const lane = this.#quietestLane();
    const id = ++this.#lastStream;
    lane.streams += 1;
    return {
      async update({ buffer, length }) {
        const memory = buffer as ArrayBuffer;
        const hash = () => lane.thread.call("update", [id, names, memory, length, key], [memory]);
        return Buffer.from(await lane.turns.run(tenantId, length, hash), 0, length);
      },
      finish: () => lane.turns.run(tenantId, 0, () => lane.thread.call("finish", [id])).finally(() => lane.streams--),
    };
  }

  #quietestLane() {
    const [quietest] = this.#lanes.toSorted((a, b) => a.streams - b.streams);
    if (quietest && (quietest.streams === 0 || this.#lanes.length >= CORES / this.servingThreads)) return quietest;
    const lane = {
      thread: new Thread<HashThreadApi>("content/hash-thread.js"),
      turns: new FairLimiter(BLOCKS_PER_THREAD),
      streams: 0,
    };
    this.#lanes.push(lane);
    return lane;
  }
}

function streamHere(tenantId: string, names: HashName[], key: Uint8Array | undefined): Stream {
  const hasher = hasherFor(names, key);
  let last: Promise<unknown> = Promise.resolve();
  return {
    update(block) {
      last = last.then(() => inSlice(tenantId, () => hasher.update(block)));
      return last.then(() => block);
    },
    finish: () => last.then(() => hasher.finish()),
  };
}
