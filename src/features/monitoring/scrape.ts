import { setImmediate as nextTurn } from "node:timers/promises";
import { plansInForce } from "../../accounts/plans.ts";
import { withOwners } from "../../accounts/queries.ts";
import type { AdminServices } from "../../api/api.ts";
import { sumMetrics } from "../../base/metrics.ts";
import { countFailingTasks } from "../../kernel/db/inspection.ts";
import type { Journal } from "../../kernel/journal/journal.ts";
import { chargedBytes } from "../../ledger/counters.ts";
import { lockedAt } from "../../ledger/lock-summary.ts";
import { bucketLimits, tenantLimits } from "../../ledger/plans.ts";
import type { Bucket, Tenant } from "../../ledger/rows.ts";
import { failingStatements } from "../billing/sending/queries.ts";
import { backlogs } from "../events/queries.ts";
import { feedStatuses } from "../feeds/feed.ts";
import { largestDrifts, lastReconciliation } from "../reconcile/queries.ts";
import { ofScrubs } from "../scrub/metrics.ts";
import { storeMetrics } from "../stores/metrics.ts";
import { counter, type Family, formatFamily, gauge, histogram, labelled, type Sample } from "./family.ts";
import { largestBuckets, largestTenants, sumTenants } from "./queries.ts";

/** What this process has done since it started. */
async function ofProcess({ threadMetrics, db: { committer } }: AdminServices): Promise<Family[]> {
  const threads = await threadMetrics();
  const { s3, admin, refusals } = sumMetrics(threads);
  const { user, system } = process.cpuUsage();
  return [
    counter("plimsoll_http_requests_total", "Requests to the S3 listener, by status.", labelled("code", s3.statuses)),
    histogram(
      "plimsoll_http_request_duration_seconds",
      "How long they took, with their bodies.",
      labelled("operation", s3.seconds),
    ),
    counter(
      "plimsoll_admin_requests_total",
      "Requests to the admin listener, by status.",
      labelled("code", admin.statuses),
    ),
    counter("plimsoll_refusals_total", "Requests that a limit refused.", labelled("limit", refusals)),
    histogram("plimsoll_commit_batch_size", "Commands in each transaction.", [[{}, committer.metrics.batchSizes]]),
    histogram("plimsoll_commit_duration_seconds", "How long each transaction took.", [[{}, committer.metrics.seconds]]),
    counter(
      "plimsoll_thread_busy_seconds_total",
      "How long each thread that serves S3 has been at work. Thread 0 also runs the admin API and the jobs.",
      labelled("thread", new Map(threads.map(({ busySeconds }, index) => [index, busySeconds]))),
    ),
    ...(committer.journal ? ofJournal(committer.journal) : []),
    // Under the names that every Prometheus client gives them.
    counter("process_cpu_seconds_total", "CPU time used.", (user + system) / 1e6),
    gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
    gauge("process_start_time_seconds", "When the process started.", performance.timeOrigin / 1000),
  ];
}

const ofJournal = ({ isDown, pendingBatches }: Journal): Family[] => [
  gauge(
    "plimsoll_journal_up",
    "Whether the store takes the journal. While it does not, changes are refused.",
    Number(!isDown),
  ),
  gauge("plimsoll_journal_pending_batches", "Transactions that the store does not have yet.", pendingBatches),
];

async function ofCache({ cache }: AdminServices): Promise<Family[]> {
  const stats = await cache.stats();
  return [
    gauge("plimsoll_cache_bytes", "Bytes in the cache.", stats.sizeBytes),
    gauge("plimsoll_cache_limit_bytes", "What it may hold, given the room on its disk.", stats.limitBytes),
    counter("plimsoll_cache_hits_total", "Reads that made no request to a remote store.", stats.hits),
    counter("plimsoll_cache_misses_total", "Reads that made one.", stats.misses),
    counter("plimsoll_cache_read_bytes_total", "Bytes read through the cache.", stats.readBytes),
    counter("plimsoll_cache_fetched_bytes_total", "Bytes that it fetched from stores.", stats.fetchedBytes),
    counter("plimsoll_cache_damaged_reads_total", "Reads whose bytes were fetched again.", stats.damagedReads),
  ];
}

type Limited = { account: Bucket | Tenant; maxBytes: number | null; maxObjects: number | null };

function accountGauges(scope: string, accounts: Sample<Limited>[], nowMs: number): Family[] {
  const each = (name: string, help: string, read: (limited: Limited) => number | null) =>
    gauge(
      `plimsoll_${scope}_${name}`,
      help,
      accounts.map(([labels, limited]) => [labels, read(limited)]),
    );
  return [
    each("used_bytes", "Bytes in stored versions.", ({ account }) => account.usedBytes),
    each("charged_bytes", "Bytes that count against the limit, with parts and reservations.", ({ account }) =>
      chargedBytes(account),
    ),
    each("limit_bytes", "The byte limit in force, if there is one.", ({ maxBytes }) => maxBytes),
    each(
      "locked_bytes",
      "Bytes that Object Lock keeps, if it keeps any.",
      ({ account }) => lockedAt(account.lockSummary, nowMs)?.bytes ?? null,
    ),
    each("used_objects", "Stored versions.", ({ account }) => account.usedObjects),
    each("limit_objects", "The object limit in force, if there is one.", ({ maxObjects }) => maxObjects),
  ];
}

async function ofAccounts({ db: { reader }, settings }: AdminServices): Promise<Family[]> {
  const tenants = await largestTenants(reader, settings.metricsMaxAccounts);
  const buckets = await withOwners(reader, await largestBuckets(reader, settings.metricsMaxAccounts));
  const owners = [...tenants, ...buckets.map(({ owner }) => owner)];
  const { planOf, nowMs } = await plansInForce(reader, owners, settings.fallbackPlan);
  const ofBucket = (bucket: (typeof buckets)[number]): Sample<Limited> => [
    { tenant: bucket.owner.name, bucket: bucket.name },
    { account: bucket, ...bucketLimits(bucket, planOf(bucket.owner), nowMs) },
  ];
  const ofTenant = (tenant: (typeof tenants)[number]): Sample<Limited> => {
    const { totalMaxBytes, totalMaxObjects } = tenantLimits(tenant, planOf(tenant), nowMs);
    return [{ tenant: tenant.name }, { account: tenant, maxBytes: totalMaxBytes, maxObjects: totalMaxObjects }];
  };
  return [
    ...accountGauges("bucket", buckets.map(ofBucket), nowMs),
    ...accountGauges("tenant", tenants.map(ofTenant), nowMs),
  ];
}

async function ofService({ db: { reader }, settings }: AdminServices): Promise<Family[]> {
  const [nowMs, totals, failing, worstDrifts, reconciliation, feeds] = await Promise.all([
    reader.nowMs(),
    sumTenants(reader),
    countFailingTasks(reader),
    largestDrifts(reader, Math.max(1, settings.metricsMaxAccounts)),
    lastReconciliation(reader),
    feedStatuses(reader),
  ]);
  // Prometheus keeps the label `job` for the name of the scrape.
  const tasks = (arePaused: boolean) =>
    failing.flatMap(({ job, isPaused, tenants }): Sample[] =>
      isPaused === arePaused ? [[{ task: job }, tenants]] : [],
    );
  return [
    gauge("plimsoll_tenants", "Tenants.", totals.tenants),
    gauge("plimsoll_buckets", "Buckets.", totals.buckets),
    gauge("plimsoll_stored_bytes", "Bytes in all stored versions and unfinished uploads.", totals.storedBytes),
    gauge("plimsoll_garbage_bytes", "Released bytes whose deletion the store has not confirmed.", totals.garbageBytes),
    gauge(
      "plimsoll_unpacked_bytes",
      "Bytes of small objects that wait in the database to be packed.",
      totals.unpackedBytes,
    ),
    gauge("plimsoll_dead_bytes", "Bytes of deleted objects in packs that have yet to be compacted.", totals.deadBytes),
    gauge("plimsoll_paused_jobs", "Tenants for whom a job is paused.", tasks(true)),
    gauge("plimsoll_failing_jobs", "Tenants for whom a job has failed, and will be tried again.", tasks(false)),
    gauge(
      "plimsoll_quota_reconcile_drift_bytes",
      "How far a bucket's counters were from its rows when last checked.",
      worstDrifts.map(({ bucket, driftBytes }) => [{ bucket }, driftBytes]),
    ),
    gauge(
      "plimsoll_last_reconciliation_age_seconds",
      "The time since the store was last compared in full with the ledger.",
      reconciliation?.finishedAtMs ? (nowMs - reconciliation.finishedAtMs) / 1000 : null,
    ),
    gauge(
      "plimsoll_reconciliation_interval_seconds",
      "How often that is due.",
      settings.inventoryReconcileDays * 86_400,
    ),
    gauge(
      "plimsoll_statements_failing",
      "Closed statements that could not be sent.",
      (await failingStatements(reader)).map(({ channel, failing }) => [{ channel }, failing]),
    ),
    gauge(
      "plimsoll_feed_lag_seconds",
      "The age of the oldest row or event that a feed has not had.",
      feeds.map(({ name, lagSeconds }) => [{ feed: name }, lagSeconds]),
    ),
  ];
}

async function ofEvents({ db: { reader }, settings }: AdminServices): Promise<Family[]> {
  const found = await backlogs(reader, undefined, Math.max(1, settings.metricsMaxAccounts));
  const each = (field: "waiting" | "dropped") => found.map((one): Sample => [{ webhook: one.target }, one[field]]);
  return [
    gauge("plimsoll_events_waiting", "Object events that a webhook has yet to take.", each("waiting")),
    counter("plimsoll_events_dropped_total", "Object events that a webhook will never get.", each("dropped")),
  ];
}

/** Every metric, in Prometheus's text format. */
export async function scrape(services: AdminServices): Promise<string> {
  const families = [
    ...(await ofService(services)),
    ...(await ofAccounts(services)),
    ...(await ofEvents(services)),
    ...(await ofScrubs(services)),
    ...(await ofCache(services)),
    ...(await storeMetrics(services)),
    ...(await ofProcess(services)),
  ];
  const texts: string[] = [];
  for (const family of families) {
    // A family may have thousands of series, and this thread also serves uploads.
    await nextTurn();
    texts.push(formatFamily(family));
  }
  return texts.join("");
}
