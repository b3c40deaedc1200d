/** A claim on one of the few large shares of memory. Whoever has none makes do with a small share, and never waits. */
export interface Seat {
  /** Takes a seat if it has none and one is free, and tells whether it now has one. */
  tryToSit(): boolean;
  leave(): void;
}

/** Returns the way to make a claim on one of `count` seats. */
export function seats(count: number): () => Seat {
  let free = count;
  return () => {
    let isSeated = false;
    return {
      tryToSit() {
        if (isSeated || free === 0) return isSeated;
        free -= 1;
        isSeated = true;
        return true;
      },
      leave() {
        if (isSeated) free += 1;
        isSeated = false;
      },
    };
  };
}
