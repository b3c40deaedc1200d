/**
 * The time of day. A pinned clock stands at the moment it was last set to, in every thread that
 * shares its memory: that is how simulations drive a real server through midnights and downtime.
 */
export class Clock {
  readonly #pinnedMs: Float64Array;

  constructor(readonly memory = new SharedArrayBuffer(8)) {
    this.#pinnedMs = new Float64Array(memory);
  }

  get pinnedMs(): number | undefined {
    return this.#pinnedMs[0] || undefined;
  }

  nowMs(): number {
    return this.pinnedMs ?? Date.now();
  }

  pin(atMs: number): this {
    this.#pinnedMs[0] = atMs;
    return this;
  }

  /** Lets it follow the real time again. */
  release(): void {
    this.#pinnedMs[0] = 0;
  }
}

export const rfc3339 = (atMs: number): string => new Date(atMs).toISOString();
