import { hashName } from "./name-hash.ts";

const SLOTS = 1024;
const EVERYTHING = SLOTS;

/**
 * Lets one thread make what all threads have cached under a name stale, at once. Names share a fixed number of counters,
 * so another entry is sometimes loaded again for nothing.
 */
export class Invalidations {
  readonly #counts: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(4 * (SLOTS + 1))) {
    this.#counts = new Int32Array(memory);
  }

  /** Call it before loading the value. What it returns tells whether that value is still valid. */
  watch(name: string): () => boolean {
    const slot = hashName(name) % SLOTS;
    const count = () => Atomics.load(this.#counts, slot) + Atomics.load(this.#counts, EVERYTHING);
    const before = count();
    return () => count() === before;
  }

  /** One name or, without one, all. */
  invalidate(name?: string): void {
    Atomics.add(this.#counts, name === undefined ? EVERYTHING : hashName(name) % SLOTS, 1);
  }
}
