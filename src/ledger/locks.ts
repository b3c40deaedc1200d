// Object Lock: which versions may not be removed, and which locks may be set.
import { DAY_MS, rfc3339 } from "../base/time.ts";
import { Refusal } from "../kernel/refusal.ts";
import type { Txn } from "./command.ts";
import { summaryWith } from "./lock-summary.ts";
import type { DefaultRetention, Lock, LockRetention } from "./rows/locks.ts";
import type { Bucket, Version } from "./rows.ts";
import { bucketsTable, tenantsTable } from "./tables.ts";

/** The most that a doubted leap of the clock may add to a lock. */
const MAX_DOUBTED_MS = DAY_MS;

const BYPASS_ADVICE = "A key with the action bypass-governance may send x-amz-bypass-governance-retention: true.";

type Moment = Pick<Txn, "nowMs" | "doubt">;

/** The time by which locks lapse. It stands still while the clock is doubted, at the earlier of the two times. */
export const lockTimeMs = ({ nowMs, doubt }: Moment): number =>
  doubt ? Math.min(doubt.sinceMs, nowMs + doubt.leapMs) : nowMs;

/** The time from which a new lock is measured. While the clock is doubted, it is the later of the two. */
const lockStartMs = ({ nowMs, doubt }: Txn): number =>
  nowMs + Math.min(MAX_DOUBTED_MS, Math.max(0, doubt?.leapMs ?? 0));

const retentionInForce = (txn: Moment, { lock }: Version): LockRetention | undefined =>
  lock?.retention && lock.retention.untilMs > lockTimeMs(txn) ? lock.retention : undefined;

function refuseRetained({ mode, untilMs }: LockRetention): Refusal {
  const advice = mode === "GOVERNANCE" ? BYPASS_ADVICE : "Until then nobody can remove it, or shorten the lock.";
  return Refusal.saying("AccessDenied", `This version is locked in ${mode} mode until ${rfc3339(untilMs)}. ${advice}`);
}

/** The one check of every removal. */
export function checkRemoval(txn: Moment, version: Version): Refusal | undefined {
  if (!version.lock) return undefined;
  if (version.lock.isHeld)
    return Refusal.saying("AccessDenied", "This version is under a legal hold. Turn that off with PutObjectLegalHold.");
  const retention = retentionInForce(txn, version);
  return retention && refuseRetained(retention);
}

/** What a caller may lift of a lock. Nobody may lift compliance retention. */
export type Bypass = "governance" | "governance and holds";

/** The lock that still binds a caller who may lift some of it. */
export function lockAfter({ lock }: Version, bypass: Bypass | undefined): Lock | null {
  if (!lock || !bypass) return lock ?? null;
  return {
    retention: lock.retention?.mode === "COMPLIANCE" ? lock.retention : undefined,
    isHeld: bypass === "governance" && lock.isHeld,
  };
}

/** Anyone who may set retention may extend it. Any other change is refused until it has lapsed. */
export function checkRetentionChange(txn: Txn, version: Version, next: LockRetention | undefined): Refusal | undefined {
  const retention = retentionInForce(txn, version);
  if (!retention || (next?.mode === retention.mode && next.untilMs >= retention.untilMs)) return undefined;
  return refuseRetained(retention);
}

export const lacksObjectLock = (): Refusal => Refusal.saying("InvalidRequest", MISSING_OBJECT_LOCK);

export const MISSING_OBJECT_LOCK = "Bucket is missing Object Lock Configuration";

const maxComplianceDays = ({ plan }: Txn): number => plan?.maxLockDays ?? Infinity;

function checkLength(txn: Txn, { mode, untilMs }: LockRetention, subject: string): Refusal | undefined {
  const maxDays = maxComplianceDays(txn);
  if (mode !== "COMPLIANCE" || untilMs <= lockStartMs(txn) + maxDays * DAY_MS) return undefined;
  return Refusal.saying(
    "InvalidRetentionPeriod",
    `${subject} is longer than the tenant's plan allows in COMPLIANCE mode, where the longest lock is ${maxDays} days. Shorten it, use GOVERNANCE mode, or ask for a higher limit.`,
  );
}

export const checkRetention = (txn: Txn, retention: LockRetention): Refusal | undefined =>
  retention.untilMs > txn.nowMs
    ? checkLength(txn, retention, "This retention")
    : Refusal.saying("InvalidArgument", "The retain-until date must be in the future.");

/** As in S3, a year has 365 days. */
const daysOf = ({ days = 0, years = 0 }: DefaultRetention): number => days + 365 * years;

export const checkDefaultRetention = (txn: Txn, rule: DefaultRetention): Refusal | undefined =>
  checkLength(
    txn,
    { mode: rule.mode, untilMs: lockStartMs(txn) + daysOf(rule) * DAY_MS },
    "The bucket's default retention",
  );

/** Whether a write may begin with the lock that it asks for or, failing that, with its bucket's default. */
export function checkNewLock(txn: Txn, bucket: Bucket, asked: Lock | null | undefined): Refusal | undefined {
  if (!bucket.objectLock) return asked ? lacksObjectLock() : undefined;
  if (asked?.retention) return checkRetention(txn, asked.retention);
  const rule = bucket.objectLock.defaultRetention;
  return rule ? (checkLockStart(txn, bucket, asked) ?? checkDefaultRetention(txn, rule)) : undefined;
}

/** After a long leap, a default would lapse far too soon by one of the two times, and bind far too long by the other. */
export function checkLockStart({ doubt }: Txn, bucket: Bucket, asked: Lock | null | undefined): Refusal | undefined {
  const getsDefault = bucket.objectLock?.defaultRetention && !asked?.retention;
  return getsDefault && doubt && doubt.leapMs > MAX_DOUBTED_MS ? new Refusal("ClockDoubted") : undefined;
}

/** The lock of a version that is stored now. The default may have changed since the write was admitted. */
export function lockOfNew(txn: Txn, bucket: Bucket, asked: Lock | null | undefined): Lock | null {
  const rule = bucket.objectLock?.defaultRetention;
  if (!rule || asked?.retention) return asked ?? null;
  const days = Math.min(daysOf(rule), rule.mode === "COMPLIANCE" ? maxComplianceDays(txn) : Infinity);
  return { ...asked, retention: { mode: rule.mode, untilMs: lockStartMs(txn) + days * DAY_MS } };
}

/** Adds a version's lock to the summaries of its owners or, with a `sign` of -1, takes it out. */
export function countLock(txn: Txn, bucket: Bucket, version: Version, sign: 1 | -1): void {
  if (!version.lock) return;
  for (const account of [txn.tenant, bucket])
    account.lockSummary = summaryWith(account.lockSummary, version, sign, lockTimeMs(txn));
  txn.rows(tenantsTable).put(txn.tenant);
  txn.rows(bucketsTable).put(bucket);
}

/** The caller stores the version, or removes it. */
export function replaceLock(txn: Txn, bucket: Bucket, version: Version, lock: Lock | null): void {
  countLock(txn, bucket, version, -1);
  version.lock = lock;
  countLock(txn, bucket, version, 1);
}
