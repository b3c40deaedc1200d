import { explain } from "../base/errors.ts";
import { dropLeases, dueTenantIds, earliestDueMs, takeLease } from "../db/queries/tasks.ts";
import type { Job } from "./job.ts";
import { takeTurn, type Worker } from "./turn.ts";

const LEASE_MS = 30_000;
const RENEW_EVERY_MS = 10_000;
/** Work that trickles in is gathered for this long. */
const MIN_SLEEP_MS = 250;
const SLEEP_AFTER_ERROR_MS = 2000;

/**
 * Runs the jobs whose leases this process holds. It sleeps until the earliest task is due; work that
 * another replica schedules sooner than that is noticed when the leases are next renewed.
 */
export class Scheduler {
  readonly #running = new Map<Job, Promise<void>>();
  #held: Job[] = [];
  #renewedAtMs = -Infinity;
  /** The database's time less `performance.now()`, as of the last wake. */
  #clockOffsetMs = 0;
  #alarm: { atMs: number; timer: NodeJS.Timeout } | undefined;
  #waking: Promise<unknown> = Promise.resolve();
  #isStopped = false;

  constructor(
    private readonly worker: Worker,
    private readonly jobs: Job[],
  ) {}

  async start(): Promise<void> {
    this.worker.committer.onScheduled = (dueAtMs) => this.#wakeIn(dueAtMs - this.#clockOffsetMs - performance.now());
    await this.#wake();
  }

  /** Does all that is due, and resolves when nothing is. For those who move the clock themselves. */
  async runDue(): Promise<void> {
    do await Promise.all(this.#running.values());
    while (await this.#wake());
  }

  async close(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#alarm?.timer);
    await this.#waking;
    await Promise.all(this.#running.values());
    // Another replica can then take over at once. Should this fail, the leases lapse.
    await dropLeases(this.worker.committer, this.worker.holder).catch(() => {});
  }

  #wakeIn(delayMs: number): void {
    const sleepMs = Math.min(RENEW_EVERY_MS, Math.max(MIN_SLEEP_MS, delayMs));
    const atMs = performance.now() + sleepMs;
    if (this.#isStopped || (this.#alarm && this.#alarm.atMs <= atMs)) return;
    clearTimeout(this.#alarm?.timer);
    const timer = setTimeout(() => {
      this.#alarm = undefined;
      void this.#wake();
    }, sleepMs);
    this.#alarm = { atMs, timer };
  }

  /** Tells whether any job is at work. */
  #wake(): Promise<boolean> {
    const waking = this.#waking
      .then(() => this.#startDueJobs())
      .catch((error) => {
        this.#recover(error);
        return false;
      });
    this.#waking = waking;
    return waking;
  }

  async #startDueJobs(): Promise<boolean> {
    const { committer, holder, services } = this.worker;
    const nowMs = await services.reader.nowMs();
    this.#clockOffsetMs = nowMs - performance.now();
    if (Math.abs(nowMs - this.#renewedAtMs) >= RENEW_EVERY_MS) {
      const taken = await Promise.all(
        this.jobs.map((job) => takeLease(committer, job.name, holder, nowMs, nowMs + LEASE_MS)),
      );
      this.#held = this.jobs.filter((_, index) => taken[index]);
      this.#renewedAtMs = nowMs;
    }
    this.#wakeIn(this.#renewedAtMs + RENEW_EVERY_MS - nowMs);

    let isBusy = false;
    for (const job of this.#held) {
      const dueAtMs = this.#running.has(job) ? nowMs : ((await earliestDueMs(services.reader, job.name)) ?? Infinity);
      if (dueAtMs > nowMs) this.#wakeIn(dueAtMs - nowMs);
      else if (!this.#isStopped) {
        isBusy = true;
        if (!this.#running.has(job))
          this.#running.set(
            job,
            this.#run(job).finally(() => this.#running.delete(job)),
          );
      }
    }
    return isBusy;
  }

  /** A task that has had its turn goes to the back of the queue, so no tenant holds up the rest. */
  async #run(job: Job): Promise<void> {
    const { reader } = this.worker.services;
    try {
      for (let hasMore = true; hasMore && !this.#isStopped; ) {
        const tenantIds = await dueTenantIds(reader, job.name, await reader.nowMs(), job.concurrency);
        const turns = tenantIds.map((tenantId) => takeTurn(this.worker, job, tenantId));
        await Promise.allSettled(turns);
        hasMore = (await Promise.all(turns)).includes(true) || tenantIds.length === job.concurrency;
      }
      this.#wakeIn(0);
    } catch (error) {
      this.#recover(error);
    }
  }

  #recover(error: unknown): void {
    this.worker.log.warn({ cause: explain(error) }, "maintenance was interrupted, and will carry on");
    this.#renewedAtMs = -Infinity;
    this.#wakeIn(SLEEP_AFTER_ERROR_MS);
  }
}
