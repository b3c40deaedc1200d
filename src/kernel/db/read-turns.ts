// Tenants take turns at the few threads or connections on which reads may scan.
import { FairQueue } from "../../base/fair-queue.ts";

/** What a read is charged until its time is known. */
const ESTIMATED_MS = 0.1;
/** A read that has run for this long makes way for another. */
const LONG_MS = 25;

/** How many reads may run at once. */
export interface ReadLimits {
  /** Of those that have not yet proved long. */
  short: number;
  total: number;
  perOwner: number;
}

interface Read {
  owner: string;
  beganMs: number;
  start(): void;
}

/** The owner whose reads have taken the least time goes next. */
export class ReadTurns {
  readonly #waiting = new FairQueue<Read>(() => ESTIMATED_MS);
  readonly #running = new Set<Read>();
  #nextLook: NodeJS.Timeout | undefined;

  constructor(private readonly limits: ReadLimits) {}

  run<Result>(owner: string, work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const start = () =>
        void work()
          .finally(() => this.#end(read))
          .then(resolve, reject);
      const read: Read = { owner, beganMs: 0, start };
      this.#waiting.push(owner, read);
      this.#startNext();
    });
  }

  #startNext(): void {
    const { short, total, perOwner } = this.limits;
    while (this.#waiting.size > 0 && this.#running.size < total) {
      const [nowMs, running] = [performance.now(), [...this.#running]];
      if (running.filter(({ beganMs }) => nowMs - beganMs < LONG_MS).length >= short) return void this.#lookAgain();
      const [read] = this.#waiting.take();
      if (!read) return;
      read.beganMs = nowMs;
      this.#running.add(read);
      if (running.filter(({ owner }) => owner === read.owner).length + 1 >= perOwner) this.#waiting.pause(read.owner);
      read.start();
    }
  }

  #lookAgain(): void {
    this.#nextLook ??= setTimeout(() => {
      this.#nextLook = undefined;
      this.#startNext();
    }, LONG_MS / 2).unref();
  }

  #end(read: Read): void {
    this.#running.delete(read);
    this.#waiting.charge(read.owner, performance.now() - read.beganMs - ESTIMATED_MS);
    this.#waiting.resume(read.owner);
    this.#startNext();
  }
}
