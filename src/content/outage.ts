// Keeps a store's outage from the work of other stores, and ends the pauses that it caused.
import type { Clock } from "../base/clock.ts";
import { explain, hasCode } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { MINUTE_MS } from "../base/time.ts";
import type { Db } from "../kernel/connect.ts";
import type { Turn } from "../kernel/jobs/job.ts";
import { failingTasks } from "../kernel/jobs/queries.ts";
import { awaitsStore } from "../kernel/jobs/tasks.ts";
import { MARK_KEY, readMark } from "./stores/mark.ts";
import type { Stores } from "./stores/registry.ts";
import { storeError } from "./stores/store.ts";

const PAGE = 500;

/** The code of work that was set aside because its store failed. */
const STORE_DOWN = "StoreDown";

/** Fails unless the store answers, and holds a mark. */
export async function checkStore(stores: Stores, storeId: string): Promise<void> {
  const store = await stores.open(storeId);
  if (!(await readMark(store))) throw storeError(`${store.location} does not hold its mark, "${MARK_KEY}"`);
}

/**
 * If the only store fails, this throws, and the whole job backs off. With several it returns a code, under which the
 * job sets that store's work aside and goes on with the rest.
 */
export async function outageCodeOf({ stores, log, stopping }: Turn, error: unknown): Promise<string> {
  if (!hasCode(error, "StoreUnavailable") || stopping.aborted || (await stores.ids()).length === 1) throw error;
  log.warn({ cause: explain(error) }, "a store failed, so its work is set aside");
  return STORE_DOWN;
}

/**
 * Returns what to call on each request, so that an idle server asks nothing. At most once a minute, that looks for
 * pauses that an outage caused and, if any, tries the stores. `jobNames` are those of the jobs that resume.
 */
export function resumingAfterOutage(db: Db, stores: Stores, jobNames: string[], clock: Clock, log: Log): () => void {
  const hasComeBack = comebackProbe(stores);
  let lookedAtMs = -Infinity;
  return () => {
    const nowMs = clock.nowMs();
    if (Math.abs(nowMs - lookedAtMs) < MINUTE_MS) return;
    lookedAtMs = nowMs;
    resumeAll(db, jobNames, hasComeBack).then(
      (resumed) => resumed > 0 && log.info({ resumed }, "the store answers again, so paused maintenance goes on"),
      (error) => log.debug({ cause: explain(error) }, "maintenance stays paused"),
    );
  };
}

/**
 * Returns a probe that tells whether all stores answer, or one does that failed the probe before. It asks the stores
 * themselves, since a tenant with a full backlog is refused before its request could reach one.
 */
function comebackProbe(stores: Stores): () => Promise<boolean> {
  let downIds: string[] = [];
  return async () => {
    const storeIds = await stores.ids();
    const checks = await Promise.allSettled(storeIds.map((storeId) => checkStore(stores, storeId)));
    const wereDown = downIds;
    downIds = storeIds.filter((_, index) => checks[index]?.status === "rejected");
    return downIds.length === 0 || wereDown.some((storeId) => !downIds.includes(storeId));
  };
}

async function resumeAll({ reader, committer }: Db, jobNames: string[], hasComeBack: () => Promise<boolean>) {
  const nowMs = await reader.nowMs();
  let resumed = 0;
  for (let after: [string, string] | undefined = ["", ""]; after; ) {
    const page = await failingTasks(reader, after, PAGE);
    const paused = page.filter(
      (task) => (jobNames.includes(task.job) || task.code === STORE_DOWN) && awaitsStore(task, nowMs),
    );
    if (resumed === 0 && paused.length > 0 && !(await hasComeBack())) return 0;
    await Promise.all(
      paused.map(({ tenantId, job }) => committer.submit("retryTask", tenantId, { job }, { yields: true })),
    );
    resumed += paused.length;
    const last = page[PAGE - 1];
    after = last && [last.tenantId, last.job];
  }
  return resumed;
}
