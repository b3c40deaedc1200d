// Tenants take turns at the few threads or connections on which reads may scan.
import { FairLimiter } from "../../base/fair-limiter.ts";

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

/** The owner whose reads have taken the least time goes next. */
export class ReadTurns extends FairLimiter {
  readonly #reads = new Set<{ beganMs: number }>();
  #nextLook: NodeJS.Timeout | undefined;

  constructor(private readonly limits: ReadLimits) {
    super(limits.total, limits.perOwner);
  }

  read<Result>(owner: string, work: () => Promise<Result>): Promise<Result> {
    return this.run(owner, ESTIMATED_MS, () => {
      const read = { beganMs: performance.now() };
      this.#reads.add(read);
      return work().finally(() => {
        this.#reads.delete(read);
        this.charge(owner, performance.now() - read.beganMs - ESTIMATED_MS);
      });
    });
  }

  protected override mayStart(): boolean {
    const nowMs = performance.now();
    if ([...this.#reads].filter(({ beganMs }) => nowMs - beganMs < LONG_MS).length < this.limits.short) return true;
    this.#nextLook ??= setTimeout(() => {
      this.#nextLook = undefined;
      this.startWaiters();
    }, LONG_MS / 2).unref();
    return false;
  }
}
