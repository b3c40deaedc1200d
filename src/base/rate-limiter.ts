import { randomInt } from "node:crypto";
import type { Clock } from "./clock.ts";
import { hashName } from "./name-hash.ts";

const MAX_DEBT_SECONDS = 60;

/** A name's bucket is one of the few of its set. A new name displaces the one there that was used longest ago. */
const SETS = 2 ** 14;
const BUCKETS_PER_SET = 8;
/** A bucket's numbers, by their offsets. The tag is a second hash of its name, and is zero while it is unused. */
const [TAG, TOKENS, AT_MS] = [0, 1, 2];
const BUCKET_LENGTH = 3;
const SET_LENGTH = BUCKETS_PER_SET * BUCKET_LENGTH;
/** The seeds of the two hashes, and a lock for each set. */
const WORDS = SETS + 2;

function newMemory(): SharedArrayBuffer {
  const memory = new SharedArrayBuffer(4 * WORDS + 8 * SETS * SET_LENGTH);
  new Int32Array(memory).set([randomInt(2 ** 31), randomInt(2 ** 31)]);
  return memory;
}

/** A token bucket for each name, which holds one second's worth. Threads that share its memory share its buckets. */
export class RateLimiter {
  readonly #seeds: Int32Array;
  readonly #locks: Int32Array;
  readonly #buckets: Float64Array;

  constructor(
    private readonly clock: Clock,
    readonly memory = newMemory(),
  ) {
    this.#seeds = new Int32Array(memory, 0, 2);
    this.#locks = new Int32Array(memory, 8, SETS);
    this.#buckets = new Float64Array(memory, 4 * WORDS);
  }

  hasToken(name: string, perSecond: number): boolean {
    const isKnown = this.#find(this.#setOf(name), this.#tagOf(name)) !== undefined;
    return !isKnown || this.#spend(name, perSecond, (tokens) => tokens) >= 1;
  }

  take(name: string, perSecond: number): boolean {
    return this.#spend(name, perSecond, (tokens) => (tokens < 1 ? tokens : tokens - 1)) >= 1;
  }

  /**
   * Takes a token for work that is already done, going into debt if there is none. Returns whether one was available.
   */
  charge(name: string, perSecond: number): boolean {
    return this.#spend(name, perSecond, (tokens) => Math.max(tokens - 1, -MAX_DEBT_SECONDS * perSecond)) >= 1;
  }

  /** Refills a bucket, and leaves it with what `remainderOf` gives. Returns what it had in between. */
  #spend(name: string, perSecond: number, remainderOf: (tokens: number) => number): number {
    const [set, tag] = [this.#setOf(name), this.#tagOf(name)];
    while (Atomics.exchange(this.#locks, set, 1) === 1) Atomics.wait(this.#locks, set, 1);
    // Under the lock, or a thread that had waited would set the bucket's time back, and that time would refill it twice.
    const nowMs = this.clock.nowMs();
    const known = this.#find(set, tag);
    const refilled = (at: number) =>
      this.#get(at, TOKENS) + (Math.max(0, nowMs - this.#get(at, AT_MS)) * perSecond) / 1000;
    const tokens = known === undefined ? perSecond : Math.min(perSecond, refilled(known));
    this.#buckets.set([tag, remainderOf(tokens), nowMs], known ?? this.#oldest(set));
    Atomics.store(this.#locks, set, 0);
    Atomics.notify(this.#locks, set, 1);
    return tokens;
  }

  #find(set: number, tag: number): number | undefined {
    for (let at = set * SET_LENGTH; at < (set + 1) * SET_LENGTH; at += BUCKET_LENGTH)
      if (this.#get(at, TAG) === tag) return at;
    return undefined;
  }

  #oldest(set: number): number {
    let oldest = set * SET_LENGTH;
    for (let at = oldest; at < (set + 1) * SET_LENGTH; at += BUCKET_LENGTH)
      if (this.#get(at, AT_MS) < this.#get(oldest, AT_MS)) oldest = at;
    return oldest;
  }

  #setOf(name: string): number {
    return hashName(name, this.#seeds[0]) % SETS;
  }

  #tagOf(name: string): number {
    return hashName(name, this.#seeds[1]) + 1;
  }

  #get(at: number, offset: number): number {
    return this.#buckets[at + offset] ?? 0;
  }
}
