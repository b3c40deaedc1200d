import { availableParallelism } from "node:os";
import { lend } from "../base/blocks.ts";
import { FairLimiter } from "../base/fair-limiter.ts";
import { Thread } from "../base/thread.ts";
import type { HashThreadApi } from "./hash-thread.ts";
import type { HashName, Sums } from "./hasher.ts";

const MAX_THREADS = Math.min(8, availableParallelism());
/** Enough to keep a thread busy. Further blocks wait here, where tenants take turns. */
const BLOCKS_PER_THREAD = 4;

/** Hashes large bodies away from the thread that serves HTTP. Threads start when they are first needed. */
export class HashPool {
  readonly #lanes: { thread: Thread<HashThreadApi>; turns: FairLimiter; streams: number }[] = [];
  #lastStream = 0;

  /**
   * Yields blocks from `takeBlock`, each valid until the next is requested. The last is withheld until `verify` accepts
   * the sums, so a corrupt body is never delivered in full. With a `key`, the blocks come back encrypted.
   */
  async *hash(
    tenantId: string,
    blocks: AsyncIterable<Buffer>,
    names: HashName[],
    verify: (sums: Sums) => void | Promise<void>,
    key?: Uint8Array,
  ): AsyncGenerator<Buffer> {
    const lane = this.#quietestLane();
    const stream = ++this.#lastStream;
    let hashing: Promise<Buffer> | undefined;
    let finishing: Promise<Sums>;
    lane.streams += 1;
    try {
      for await (const { buffer, length } of blocks) {
        const previous = hashing;
        const memory = buffer as ArrayBuffer;
        hashing = lane.turns
          .run(tenantId, length, () => lane.thread.call("update", [stream, names, memory, length, key], [memory]))
          .then((back) => Buffer.from(back, 0, length));
        if (previous) yield* lend(await previous);
      }
    } finally {
      lane.streams -= 1;
      finishing = lane.turns.run(tenantId, 0, () => lane.thread.call("finish", [stream]));
    }
    await verify(await finishing);
    if (hashing) yield* lend(await hashing);
  }

  async close(): Promise<void> {
    // A thread keeps the sums of each stream that has not finished.
    await Promise.all(this.#lanes.map(({ thread, streams }) => (streams > 0 ? thread.stop() : thread.release())));
  }

  #quietestLane() {
    const [quietest] = this.#lanes.toSorted((a, b) => a.streams - b.streams);
    if (quietest && (quietest.streams === 0 || this.#lanes.length === MAX_THREADS)) return quietest;
    const lane = {
      thread: new Thread<HashThreadApi>("content/hash-thread.js"),
      turns: new FairLimiter(BLOCKS_PER_THREAD),
      streams: 0,
    };
    this.#lanes.push(lane);
    return lane;
  }
}
