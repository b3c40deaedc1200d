// One batch is one transaction: lock, load, decide, store.

import { type ErrorCode, explain, hasCode } from "../base/errors.ts";
import { clockTable } from "./clock/rows.ts";
import type { Order, Policy } from "./command.ts";
import { USUAL_COMMAND_US } from "./cost.ts";
import { type Database, LockTimeout, type Transaction } from "./db/database.ts";
import { Batch } from "./decide.ts";
import { type LockPolicy, lockFreeScopes } from "./held-locks.ts";
import type { JobName } from "./jobs/rows.ts";
import { leasesTable, tasksTable } from "./jobs/rows.ts";
import type { JournalState } from "./journal/journal.ts";
import { addRecord, advance, type Recorded } from "./journal/outbox.ts";
import type { Changes } from "./journal/record.ts";
import type { Models } from "./model.ts";
import { Refusal } from "./refusal.ts";
import { STORE_FULL } from "./store-folder.ts";
import { renewClaim, type WriterClaim } from "./writers.ts";

/** Names a job's lease. A command that carries it is refused once the lease has lapsed. */
export interface Fence {
  job: JobName;
  holder: string;
}

export type Entry = Order & { fence?: Fence | undefined; yields?: boolean | undefined; claim?: WriterClaim };

/** Why an entry was not run, and should join a later batch: a lock was not free, or its batch cost too much. */
type Deferral = "lock" | "cost";

export type Outcome =
  { result: unknown } | { refusal: Refusal } | { failure: { code: ErrorCode; cause: string; deferredFor?: Deferral } };

export interface Report {
  outcomes: Outcome[];
  /** What each entry cost the committer. */
  costsUs: number[];
  /** The earliest work that the batch scheduled. */
  dueAtMs: number;
  /** Whether it changed more than the tables that an idle server writes too. */
  hasChanged?: boolean | undefined;
  /** Its writer's count of commits, if its entries carried a claim. */
  commits?: number | undefined;
  /** Nothing was done, because that claim no longer holds. */
  isClaimLost?: true;
  /** What it added to the journal's outbox. */
  recorded?: Recorded | undefined;
}

/** An entry can lose a deadlock, and then the race for a name, before it sees the winner. */
const TRIES_ALONE = 3;

/** About what one entry's rows take. */
const ROWS_BYTES = 1024;
/** An idle server writes these too. */
const BOOKKEEPING: object[] = [tasksTable, leasesTable, clockTable];

/** What decides a batch. */
export interface Rules {
  models: Models;
  policy: Policy;
  /** As of the batch's start, if the database has a journal. */
  journal?: JournalState | undefined;
  /** For a caller that runs deferred entries again. Without it none is deferred, whatever it costs or waits for. */
  deferring?: LockPolicy | undefined;
}

/** Never throws. An entry that breaks its transaction fails alone. */
export async function commitBatch(db: Database, rules: Rules, entries: Entry[], tries = 1): Promise<Report> {
  const { skipsLocked, waitMs } = rules.deferring?.next() ?? {};
  try {
    return await db.transaction(
      (transaction) => (skipsLocked ? runUnlocked : runBatch)(db, transaction, rules, entries),
      waitMs,
    );
  } catch (error) {
    if (error instanceof LockTimeout) {
      if (skipsLocked) return commitAroundLock(db, rules, entries);
      rules.deferring?.noteFailedWait();
      return commitBatch(db, rules, entries, tries);
    }
    if (hasCode(error, "DatabaseUnavailable")) return failAll(entries, "DatabaseUnavailable", (error as Error).cause);
    // The batch was rolled back. Another replica may have taken a name first, or one command may have made a later one
    // need rows that were not loaded. Running the commands again, in smaller batches, mends both.
    if (entries.length > 1) return commitHalves(db, rules, entries);
    if (hasCode(error, "DiskFull")) return failAll(entries, "DiskFull", (error as Error).cause);
    if (tries < TRIES_ALONE) return commitBatch(db, rules, entries, tries + 1);
    return failAll(entries, "InternalError", error);
  }
}

/** Finds the entry at fault in few transactions, and keeps the order of each scope. */
async function commitHalves(db: Database, rules: Rules, entries: Entry[]): Promise<Report> {
  const middle = Math.floor(entries.length / 2);
  const first = await commitBatch(db, rules, entries.slice(0, middle));
  const deferrals = new Map(
    first.outcomes.flatMap((outcome, index) => {
      const reason = "failure" in outcome && outcome.failure.deferredFor;
      return reason ? [[entries[index]?.scopeId, reason] as const] : [];
    }),
  );
  const second = await withDeferred(
    entries.slice(middle),
    ({ scopeId }) => deferrals.get(scopeId),
    (rest) => commitBatch(db, rules, rest),
  );
  return {
    outcomes: [...first.outcomes, ...second.outcomes],
    costsUs: [...first.costsUs, ...second.costsUs],
    dueAtMs: Math.min(first.dueAtMs, second.dueAtMs),
    hasChanged: first.hasChanged || second.hasChanged,
    commits: second.commits ?? first.commits,
    recorded: second.recorded ?? first.recorded,
  };
}

/**
 * For a lock that is no scope's, such as that of a name in a unique index. Background work is deferred first and as a
 * whole, since all that closes a day needs the same counter.
 */
function commitAroundLock(db: Database, rules: Rules, entries: Entry[]): Promise<Report> {
  const isOneScope = entries.every(({ scopeId }) => scopeId === entries[0]?.scopeId);
  if (!isOneScope && !entries.some(({ yields }) => yields)) return commitHalves(db, rules, entries);
  return withDeferred(
    entries,
    ({ yields }) => (isOneScope || yields ? "lock" : undefined),
    (rest) => commitBatch(db, rules, rest),
  );
}

/** Runs the entries that have no reason to be deferred, and reports on all. */
async function withDeferred(
  entries: Entry[],
  reasonOf: (entry: Entry) => Deferral | undefined,
  run: (rest: Entry[]) => Promise<Report>,
): Promise<Report> {
  const rest = entries.filter((entry) => !reasonOf(entry));
  const report = rest.length > 0 ? await run(rest) : { outcomes: [], costsUs: [], dueAtMs: Infinity };
  const all: Report = { ...report, outcomes: [], costsUs: [] };
  let next = 0;
  for (const reason of entries.map(reasonOf)) {
    all.costsUs.push(reason ? 0 : (report.costsUs[next] as number));
    all.outcomes.push(reason ? deferral(reason) : (report.outcomes[next++] as Outcome));
  }
  return all;
}

/** The cause is told only if the caller gives up, which it does only on a lock. */
const deferral = (deferredFor: Deferral): Outcome => ({
  failure: { code: "DatabaseUnavailable", cause: "another transaction holds a lock that this needs", deferredFor },
});

export function failAll(entries: Entry[], code: ErrorCode, error: unknown): Report {
  const outcome = { failure: { code, cause: explain(error) } };
  return { outcomes: entries.map(() => outcome), costsUs: entries.map(() => USUAL_COMMAND_US), dueAtMs: Infinity };
}

/** Runs the entries whose scopes no other transaction has locked. */
async function runUnlocked(db: Database, transaction: Transaction, rules: Rules, entries: Entry[]): Promise<Report> {
  const lockedIds = await lockFreeScopes(new Batch(rules.models, rules.policy, entries), transaction);
  return withDeferred(
    entries,
    ({ scopeId }) => (lockedIds.has(scopeId) ? "lock" : undefined),
    (rest) => runBatch(db, transaction, rules, rest),
  );
}

async function runBatch(db: Database, transaction: Transaction, rules: Rules, entries: Entry[]): Promise<Report> {
  const { models, policy, journal } = rules;
  const batch = new Batch(models, policy, entries);
  batch.loading.isLimited = rules.deferring !== undefined && entries.length > 1;
  // The holder is matched too, so a process that has lost a lease locks no row that its successor needs.
  const fences = [...new Map(entries.flatMap(({ fence }) => (fence ? [[fence.holder, fence]] : []))).values()];
  const claim = entries[0]?.claim;
  const [commits, , , leases] = await Promise.all([
    claim && renewClaim(transaction, claim),
    batch.load(transaction, db.dialect.forUpdate),
    transaction.nowMs().then((nowMs) => Object.assign(batch, { nowMs, doubt: transaction.clock.doubt })),
    fences.length > 0 ? transaction.lookUp(leasesTable.by(["job", "holder"], db.dialect.forShare), fences) : [],
  ]);
  if (commits === null)
    return { ...failAll(entries, "DatabaseUnavailable", "the database has been replaced"), isClaimLost: true };
  if (batch.loading.hasGivenUp)
    return { outcomes: entries.map(() => deferral("cost")), costsUs: batch.costsUs, dueAtMs: Infinity };
  batch.loading.isLimited = false;
  for (const step of models.beforeDeciding) await step(batch, transaction);

  const holds = ({ job, holder }: Fence) =>
    leases.flat().some((lease) => lease.job === job && lease.holder === holder && lease.expiresAtMs > batch.nowMs);
  // The outbox holds every row a second time.
  const wantedBytes = entries.reduce((sum, entry) => sum + ROWS_BYTES + bodyBytes(entry), 0) * (journal ? 2 : 1);
  const hasRoom = (await db.hasRoomFor?.(wantedBytes)) ?? true;
  const results = entries.map((entry) => {
    if (entry.fence && !holds(entry.fence)) return new Refusal("LeaseLost");
    const needsRoom = batch.commandOf(entry).addsData || bodyBytes(entry) > 0;
    if (needsRoom && !hasRoom) return new Refusal("DiskFull");
    if (needsRoom && journal?.hasRoom === false) return Refusal.saying("DiskFull", STORE_FULL);
    return batch.decide(entry);
  });
  for (const step of models.beforeStoring) await step(batch, transaction);

  await db.expectScatteredWrites?.(entries.some(({ yields }) => yields));
  const changes = changesOf(batch);
  await store(transaction, changes);
  return {
    hasChanged: changes.some(({ table }) => !BOOKKEEPING.includes(table)),
    commits,
    recorded: journal && (await record(transaction, changes, journal)),
    outcomes: results.map((result) => (result instanceof Refusal ? { refusal: result } : { result })),
    costsUs: batch.costsUs,
    dueAtMs: [...batch.rows(tasksTable).changed].reduce(
      (earliest, task) => Math.min(earliest, task.dueAtMs ?? Infinity),
      Infinity,
    ),
  };
}

const bodyBytes = (entry: object): number => (entry as { input?: { bytes?: Uint8Array } }).input?.bytes?.length ?? 0;

/** Tables go in one order on every replica, since a row can wait for another's unique index. */
const changesOf = ({ rowSets }: Batch): Changes[] =>
  [...rowSets.values()]
    .map(({ table, deleted, changed }) => ({ table, deleted, changed }))
    .filter(({ deleted, changed }) => deleted.length + changed.size > 0)
    .sort((a, b) => (a.table.table < b.table.table ? -1 : 1));

async function store(transaction: Transaction, changes: Changes[]): Promise<void> {
  const statements: Promise<void>[] = [];
  for (const { table, deleted, changed } of changes) {
    if (deleted.length > 0) statements.push(transaction.remove(table, deleted));
    if (changed.size > 0) statements.push(transaction.upsert(table, [...changed]));
  }
  await Promise.all(statements);
}

/** Leases are left out, since a server with a journal is alone, and drops them all as it starts. */
async function record(transaction: Transaction, changes: Changes[], { confirmed }: JournalState) {
  await advance(transaction, confirmed);
  const lasting = changes.filter(({ table }) => table.table !== leasesTable.table);
  return lasting.length > 0 ? addRecord(transaction, lasting) : undefined;
}
