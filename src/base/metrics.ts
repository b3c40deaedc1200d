// A thread's counters for /metrics. Counting only adds to a number; labels and text are built at scrape time.
import { performance } from "node:perf_hooks";
import type { PlimsollError } from "./errors.ts";

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];
const BATCH_SIZES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024];

/** These start at zero, since Prometheus's `rate` misses the increase that first creates a series. */
const USUAL_STATUSES = [200, 204, 400, 403, 404, 500, 503];

export class Histogram {
  /** How many values were over the previous bound and at most this one. The last has no bound. */
  readonly counts: Float64Array;
  sum = 0;

  constructor(readonly bounds: number[]) {
    this.counts = new Float64Array(bounds.length + 1);
  }

  observe(value: number): void {
    let index = 0;
    while (index < this.bounds.length && value > (this.bounds[index] as number)) index++;
    (this.counts[index] as number)++;
    this.sum += value;
  }

  merge({ counts, sum }: Pick<Histogram, "counts" | "sum">): void {
    for (const [index, count] of counts.entries()) (this.counts[index] as number) += count;
    this.sum += sum;
  }
}

export class LabelledCounts<Label> extends Map<Label, number> {
  constructor(usual: Label[] = []) {
    super(usual.map((label) => [label, 0]));
  }

  add(label: Label, count = 1): void {
    this.set(label, (this.get(label) ?? 0) + count);
  }
}

/** The requests of one listener. No label comes from a client, so there are few of each. */
export class RequestMetrics {
  readonly statuses = new LabelledCounts(USUAL_STATUSES);
  readonly seconds = new Map<string, Histogram>();

  constructor(private readonly refusals: LabelledCounts<string>) {}

  record(operation: string, status: number, elapsedMs: number, failure: PlimsollError | undefined): void {
    this.statuses.add(status);
    this.#secondsOf(operation).observe(elapsedMs / 1000);
    if (failure?.limit) this.refusals.add(failure.limit);
  }

  /** Adds the counts of another, which may be a structured clone. */
  merge({ statuses, seconds }: RequestMetrics): void {
    for (const [status, count] of statuses) this.statuses.add(status, count);
    for (const [operation, histogram] of seconds) this.#secondsOf(operation).merge(histogram);
  }

  #secondsOf(operation: string): Histogram {
    const seconds = this.seconds.get(operation) ?? new Histogram(SECONDS);
    this.seconds.set(operation, seconds);
    return seconds;
  }
}

export class Metrics {
  readonly refusals = new LabelledCounts<string>();
  readonly s3 = new RequestMetrics(this.refusals);
  readonly admin = new RequestMetrics(this.refusals);
}

export interface ThreadMetrics {
  metrics: Metrics;
  /** How long its event loop has not been waiting. */
  busySeconds: number;
}

export const ofThisThread = (metrics: Metrics): ThreadMetrics => ({
  metrics,
  busySeconds: performance.eventLoopUtilization().active / 1000,
});

/** The counters of a whole process, from those of its threads. */
export function sumMetrics(threads: ThreadMetrics[]): Metrics {
  const sum = new Metrics();
  for (const { refusals, s3, admin } of threads.map(({ metrics }) => metrics)) {
    for (const [limit, count] of refusals) sum.refusals.add(limit, count);
    sum.s3.merge(s3);
    sum.admin.merge(admin);
  }
  return sum;
}

export class CommitMetrics {
  readonly batchSizes = new Histogram(BATCH_SIZES);
  readonly seconds = new Histogram(SECONDS);
}
