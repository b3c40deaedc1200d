interface Waiter<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Does many callers' work in one go. Items queue while the previous batch runs, so batches grow with
 * the load, and a lone caller waits for no timer. A batch holds only items queued before it began.
 */
export class Batcher<Item, Result> {
  readonly #queue: Waiter<Item, Result>[] = [];
  #draining: Promise<void> | undefined;

  /** `run` answers each item in order. If it throws, every item of that batch fails. */
  constructor(
    private readonly run: (items: Item[]) => Promise<Result[]>,
    private readonly maxItems: number,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ item, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    while (this.#draining) await this.#draining;
  }

  async #drain(): Promise<void> {
    do {
      // Yields to the event loop, so that requests which have already arrived join this batch.
      await new Promise(setImmediate);
      const batch = this.#queue.splice(0, this.maxItems);
      try {
        const results = await this.run(batch.map((waiter) => waiter.item));
        for (const [index, waiter] of batch.entries()) waiter.resolve(results[index] as Result);
      } catch (error) {
        for (const waiter of batch) waiter.reject(error);
      }
    } while (this.#queue.length > 0);
    this.#draining = undefined;
  }
}
