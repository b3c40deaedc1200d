/** The right to use one of a few large buffers. A caller that gets none uses a small one, and never waits. */
export interface Permit {
  /** Acquires the permit if one is free, and tells whether it is now held. */
  tryAcquire(): boolean;
  release(): void;
}

/** Returns a maker of permits, of which at most `count` are held at once by the threads that share `held`. */
export function semaphore(count: number, held: Int32Array = new Int32Array(1)): () => Permit {
  return () => {
    let isHeld = false;
    return {
      tryAcquire() {
        if (isHeld) return true;
        isHeld = Atomics.add(held, 0, 1) < count;
        if (!isHeld) Atomics.sub(held, 0, 1);
        return isHeld;
      },
      release() {
        if (isHeld) Atomics.sub(held, 0, 1);
        isHeld = false;
      },
    };
  };
}
