// A tenant's usage in one month, day by day. Its figures are exactly the sums of the tenant's usage rows.
import type { UsageSum } from "../db/queries/statements.ts";
import { DAY_MS, dayOf, startOfMonthMs } from "../ledger/time.ts";
import { firstDayOf } from "./calendar.ts";

export const TRAFFIC = ["writes", "reads", "bytesOut"] as const;

export interface DayUsage extends Record<(typeof TRAFFIC)[number], bigint> {
  day: number;
  /** By storage class. */
  byteSeconds: Map<string, bigint>;
}

/** Every day of the month that has begun by `untilMs`. Until then, what is stored stays as it is. */
export function usageByDay(sums: UsageSum[], month: number, untilMs: number): DayUsage[] {
  const firstDay = firstDayOf(month);
  const length = Math.min(dayOf(untilMs) + 1, firstDayOf(month + 1)) - firstDay;
  const days = Array.from({ length }, (_, index): DayUsage => {
    return { day: firstDay + index, byteSeconds: new Map(), writes: 0n, reads: 0n, bytesOut: 0n };
  });
  for (const sum of sums) {
    const { storageClass, levelBytes } = sum;
    const lastDay = levelBytes > 0n ? firstDay + length - 1 : sum.day;
    for (let day = Math.max(firstDay, sum.day); day <= lastDay; day++) {
      const usage = days[day - firstDay];
      if (!usage) break;
      const heldMs = Math.min(untilMs, (day + 1) * DAY_MS) - Math.max(sum.asOfMs, day * DAY_MS);
      const byteMs = levelBytes * BigInt(Math.max(0, heldMs)) + (day === sum.day ? sum.byteMs : 0n);
      usage.byteSeconds.set(storageClass, (usage.byteSeconds.get(storageClass) ?? 0n) + byteMs / 1000n);
      if (day !== sum.day) continue;
      usage.writes += sum.writeRequests;
      usage.reads += sum.readRequests;
      usage.bytesOut += sum.bytesOut;
    }
  }
  return days;
}

/** The whole month, if what is stored stays as it is and traffic keeps its average since `sinceMs`. */
export function projectedUsage(sums: UsageSum[], month: number, sinceMs: number, nowMs: number): DayUsage[] {
  const days = usageByDay(sums, month, startOfMonthMs(month + 1));
  // An average over less than a day would multiply a first burst by thousands.
  const elapsedMs = BigInt(Math.max(DAY_MS, nowMs - Math.max(sinceMs, startOfMonthMs(month))));
  for (const item of TRAFFIC) {
    const soFar = days.reduce((total, usage) => total + usage[item], 0n);
    const moreBy = (day: number) => (soFar * BigInt(Math.max(0, day * DAY_MS - nowMs))) / elapsedMs;
    for (const usage of days) usage[item] += moreBy(usage.day + 1) - moreBy(usage.day);
  }
  return days;
}
