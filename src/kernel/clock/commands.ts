// The clock's record belongs to the service, so these commands lock that.

import { MAX_STEP_MS } from "../../base/clock.ts";
import { rfc3339 } from "../../base/time.ts";
import { audit } from "../audit/record.ts";
import type { Context } from "../command.ts";
import { plainCommand } from "../command.ts";
import { tasksTable } from "../jobs/rows.ts";
import { schedule } from "../jobs/tasks.ts";
import type { Loader } from "../loader.ts";
import { clockDoubted, DOUBT_MS, doubtOf } from "./leap.ts";
import type { RecordedLeap } from "./rows.ts";
import { clockTable, recordByScope } from "./rows.ts";

const loadRecord = (loader: Loader) => loader.find(recordByScope, { tenantId: loader.scopeId });

const timesOf = ({ nowMs }: Context, leapMs: number) => ({
  believedTime: rfc3339(nowMs),
  clockTime: rfc3339(nowMs + leapMs),
});

function save({ rows, scope, nowMs }: Context, leap: RecordedLeap | null): void {
  rows(clockTable).put({ tenantId: scope.tenantId, seenAtMs: nowMs, leap });
}

function accept(context: Context, doubt: RecordedLeap): void {
  const leap = { ...doubt, acceptedAtMs: context.nowMs };
  save(context, leap);
  const { believedTime, clockTime } = timesOf(context, leap.leapMs);
  audit(context, "AcceptClock", "clock", { time: believedTime }, { time: clockTime });
  if (leap.leapMs < 0) return;
  const cursor = JSON.stringify([leap, ""]);
  context.rows(tasksTable).put({ ...schedule(context, "redate", context.nowMs), cursor, rescheduledAtMs: null });
}

/** Brings the record in line with what this batch saw, and returns the leap that is then doubted. */
function observe(context: Context): RecordedLeap | undefined {
  const { rows, scope, doubt: seen, nowMs } = context;
  const record = rows(clockTable).get(scope.tenantId);
  // Accepted by an earlier command of this batch, which still goes by the doubted time.
  if (record?.leap?.acceptedAtMs === nowMs) return undefined;
  const recorded = doubtOf(record);
  if (!seen) return void save(context, recorded ? null : (record?.leap ?? null));

  // A clock that was trusted well after the recorded leap has leapt anew, even if by the same amount.
  const ongoing = recorded && seen.sinceMs <= recorded.leaptAtMs + MAX_STEP_MS ? recorded : undefined;
  const isKnown = ongoing && Math.abs(seen.leapMs - ongoing.leapMs) <= MAX_STEP_MS;
  const doubt = isKnown
    ? ongoing
    : { sinceMs: (ongoing ?? seen).sinceMs, leapMs: seen.leapMs, leaptAtMs: nowMs, acceptedAtMs: null };
  save(context, doubt);
  if (!isKnown) clockDoubted.publish(context, timesOf(context, doubt.leapMs));
  return doubt;
}

/** Records that a process is running, and any leap that it doubts. One that has lasted long enough is accepted. */
export const observeClock = plainCommand([loadRecord], (context: Context, _: null) => {
  const doubt = observe(context);
  if (doubt && context.nowMs - doubt.leaptAtMs >= DOUBT_MS) accept(context, doubt);
  return null;
});

/** Does nothing more than `observeClock` unless a leap is doubted. */
export const acceptClock = plainCommand([loadRecord], (context: Context, _: null) => {
  const doubt = observe(context);
  if (doubt) accept(context, doubt);
  return null;
});
