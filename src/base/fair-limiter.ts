import { FairQueue } from "./fair-queue.ts";

interface Waiter {
  key: string;
  cost: number;
  start(): void;
}

/** Bounds how many calls are under way, in all and for each key. Keys whose calls wait take turns by cost. */
export class FairLimiter {
  readonly #queue = new FairQueue<Waiter>(({ cost }) => cost);
  readonly #runningOf = new Map<string, number>();
  #running = 0;

  constructor(
    private readonly maxRunning: number,
    private readonly maxRunningPerKey = maxRunning,
  ) {}

  /** A key's calls begin in the order in which they were made. */
  async run<Result>(key: string, cost: number, call: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((start) => {
      this.#queue.push(key, { key, cost, start });
      this.#startWaiters();
    });
    try {
      return await call();
    } finally {
      this.#count(key, -1);
      this.#startWaiters();
    }
  }

  #startWaiters(): void {
    while (this.#running < this.maxRunning) {
      const [waiter] = this.#queue.take();
      if (!waiter) return;
      this.#count(waiter.key, 1);
      waiter.start();
    }
  }

  #count(key: string, added: number): void {
    const running = (this.#runningOf.get(key) ?? 0) + added;
    this.#running += added;
    if (running > 0) this.#runningOf.set(key, running);
    else this.#runningOf.delete(key);
    if (running < this.maxRunningPerKey) this.#queue.resume(key);
    else this.#queue.pause(key);
  }
}
