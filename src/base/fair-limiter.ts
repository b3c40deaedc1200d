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
  run<Result>(key: string, cost: number, call: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const start = () => void this.#runNow(key, call).then(resolve, reject);
      this.#queue.push(key, { key, cost, start });
      this.startWaiters();
    });
  }

  /** Corrects the cost that a key's call was given, once the true one is known. */
  protected charge(key: string, cost: number): void {
    this.#queue.charge(key, cost);
  }

  /** A further limit. Whoever makes it false must call `startWaiters` if it turns true before a call ends. */
  protected mayStart(): boolean {
    return true;
  }

  protected startWaiters(): void {
    while (this.#queue.size > 0 && this.#running < this.maxRunning && this.mayStart()) {
      const [waiter] = this.#queue.take();
      if (!waiter) return;
      waiter.start();
    }
  }

  async #runNow<Result>(key: string, call: () => Promise<Result>): Promise<Result> {
    this.#count(key, 1);
    try {
      return await call();
    } finally {
      this.#count(key, -1);
      this.startWaiters();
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
