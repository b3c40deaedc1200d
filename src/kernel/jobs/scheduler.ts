import { explain } from "../../base/errors.ts";
import type { ClockGuard } from "../clock/guard.ts";
import { UNHURRIED } from "../committer.ts";
import { SERVICE_ID } from "../scopes.ts";
import type { Job } from "./job.ts";
import { Leases } from "./leases.ts";
import { isHeldBack } from "./pauses.ts";
import { dueTenantIds, earliestDueMs } from "./queries.ts";
import type { JobName } from "./rows.ts";
import { takeTurn, type Worker } from "./turn.ts";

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
  /** Has a running job look for due tenants now, and not only when one of its turns ends. */
  readonly #nudges = new Map<Job, () => void>();
  readonly #leases: Leases;
  #holders = new Map<JobName, string>();
  #renewedAtMs = -Infinity;
  /** The database's time less `performance.now()`, as of the last wake. */
  #clockOffsetMs = 0;
  #alarm: { atMs: number; timer: NodeJS.Timeout } | undefined;
  #waking: Promise<unknown> = Promise.resolve();
  #isStopped = false;
  #trustsDates = false;

  constructor(
    private readonly worker: Worker,
    private readonly jobs: Job[],
    private readonly clockGuard: ClockGuard,
  ) {
    this.#leases = new Leases({ reader: worker.services.reader, committer: worker.committer });
  }

  async start(): Promise<void> {
    this.worker.committer.onScheduled = (dueAtMs) => this.#wakeIn(dueAtMs - this.#clockOffsetMs - performance.now());
    await Promise.all(this.jobs.map((job) => this.#scheduleIfPeriodic(job)));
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
    await this.#leases.release();
  }

  async #scheduleIfPeriodic({ name, everyMs }: Job): Promise<void> {
    const { committer, services } = this.worker;
    if (everyMs)
      await committer.submit("scheduleTask", SERVICE_ID, { job: name, inMs: everyMs(services.settings) }, UNHURRIED);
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
    const { reader } = this.worker.services;
    this.#trustsDates = await this.clockGuard.check();
    const nowMs = await reader.nowMs();
    this.#clockOffsetMs = nowMs - performance.now();
    if (Math.abs(nowMs - this.#renewedAtMs) >= RENEW_EVERY_MS) {
      this.#holders = await this.#leases.hold(
        this.jobs.map((job) => job.name),
        nowMs,
      );
      this.#renewedAtMs = nowMs;
    }
    this.#wakeIn(this.#renewedAtMs + RENEW_EVERY_MS - nowMs);

    let isBusy = false;
    for (const job of this.jobs) {
      const holder = this.#holders.get(job.name);
      if (this.#running.has(job)) {
        isBusy = true;
        this.#nudges.get(job)?.();
      } else if (holder) {
        const dueAtMs = (await earliestDueMs(reader, job.name)) ?? Infinity;
        if (dueAtMs > nowMs) this.#wakeIn(dueAtMs - nowMs);
        else if (this.#mayRun(job) && !(job.irreversible && (await isHeldBack(reader, job.name)))) {
          isBusy = true;
          const run = this.#run(job, holder).finally(() => this.#running.delete(job));
          this.#running.set(job, run);
        }
      }
    }
    return isBusy;
  }

  #mayRun(job: Job): boolean {
    if (this.worker.committer.journal?.isDown && (job.irreversible || !job.repeatable)) return false;
    return !this.#isStopped && (this.#trustsDates || !job.goesByDate);
  }

  /**
   * Keeps up to `concurrency` turns under way. A task that has had its turn goes to the back of the queue, and a slow
   * turn takes only its own place, so no tenant holds up the rest.
   */
  async #run(job: Job, holder: string): Promise<void> {
    const { reader } = this.worker.services;
    const turns = new Map<string, Promise<unknown>>();
    const errors: unknown[] = [];
    const fail = (error: unknown) => errors.push(error);
    let mayBeDue = true;
    let notify = () => {};
    const look = () => {
      mayBeDue = true;
      notify();
    };
    const begin = (tenantId: string) =>
      takeTurn(this.worker, job, holder, tenantId)
        .then((hasMore) => hasMore && look(), fail)
        .finally(() => {
          turns.delete(tenantId);
          notify();
        });
    const beginDue = async () => {
      // A turn may end during the read, which then shows its task as it was.
      const busyIds = new Set(turns.keys());
      mayBeDue = false;
      const dueIds = await dueTenantIds(reader, job.name, await reader.nowMs(), job.concurrency);
      mayBeDue ||= dueIds.length === job.concurrency;
      for (const tenantId of dueIds)
        if (!busyIds.has(tenantId) && turns.size < job.concurrency) turns.set(tenantId, begin(tenantId));
    };

    this.#nudges.set(job, look);
    for (;;) {
      if (mayBeDue && turns.size < job.concurrency && errors.length === 0 && this.#mayRun(job))
        await beginDue().catch(fail);
      else if (turns.size > 0)
        await new Promise<void>((resolve) => {
          // Turns end together, with their batch, and one read then replaces them all.
          notify = () => void setImmediate(resolve);
        });
      else break;
    }
    this.#nudges.delete(job);
    if (errors.length > 0) this.#recover(errors[0]);
    else this.#wakeIn(0);
  }

  #recover(error: unknown): void {
    this.worker.log.warn({ cause: explain(error) }, "maintenance was interrupted, and will carry on");
    this.#renewedAtMs = -Infinity;
    this.#wakeIn(SLEEP_AFTER_ERROR_MS);
  }
}
