// What a month would have cost on other prices. It only reads.
import { formatMonth, startOfMonthMs } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import { type Prices, storageRateOf } from "../../ledger/rows/prices.ts";
import { type Calendar, daysIn, firstDayOf, lastDayOf } from "./calendar.ts";
import type { DayUsage } from "./day-usage.ts";
import { type Line, USAGE_ITEMS, usageEntries } from "./lines.ts";
import { differenceOf, sumOf } from "./money.ts";
import { usageByDay } from "./month-usage.ts";
import type { Preview } from "./price-schemas.ts";
import type { Bill } from "./pricing.ts";
import { type Payer, usagePieces } from "./queries.ts";
import { readBills } from "./statements.ts";
import { readTariffs, type Tariff } from "./tariff.ts";

/** The terms that need each version's size or age, with the usage that is metered for them. */
const METERED_TERMS = [
  ["minimumDays", "deletedStorage"],
  ["minimumObjectBytes", "smallObjects"],
] as const;

type Trial = { plan: string; prices: Prices };

const isForUsage = ({ item }: Line) => (USAGE_ITEMS as string[]).includes(item);

/** Takes out of `days` what was metered for other minimums than those of `prices`, and says what then has no answer. */
function dropUnmetered(days: DayUsage[], tariff: Tariff, prices: Prices): Preview["unanswered"] {
  const unanswered: Preview["unanswered"] = [];
  for (const { day, byClass } of days) {
    for (const [storageClass, usage] of byClass) {
      const [tried, metered] = [prices, tariff(day)?.prices].map((some) => storageRateOf(some, storageClass));
      for (const [term, item] of METERED_TERMS) {
        if (!tried?.[term] || tried[term] === metered?.[term]) continue;
        usage[item] = 0n;
        const known = unanswered.find((one) => one.term === term && one.storageClass === storageClass);
        if (known) known.days += 1;
        else unanswered.push({ term, storageClass, days: 1 });
      }
    }
  }
  return unanswered;
}

function previewOf(bill: Bill, days: DayUsage[], tariff: Tariff, month: number, trial: Trial): Preview {
  const { currency } = trial.prices;
  const parts = [bill, ...bill.otherCurrencies];
  const unanswered = dropUnmetered(days, tariff, trial.prices);
  const lines = [
    ...usageEntries(days, (day) => tariff(day) && trial, daysIn(month)).map(([, line]) => line),
    ...(parts.find((part) => part.currency === currency)?.lines.filter((line) => !isForUsage(line)) ?? []),
  ];
  const total = sumOf(
    lines.flatMap(({ amount }) => amount ?? []),
    currency,
  );
  const billed = parts.flatMap(({ currency, total }) => (currency ? { currency, total } : []));
  return {
    tenant: bill.tenant,
    tenantId: bill.tenantId,
    externalId: bill.externalId,
    month: formatMonth(month),
    billed,
    plan: trial.plan,
    currency,
    lines,
    total,
    difference: billed.every((part) => part.currency === currency) ? differenceOf(total, bill.total, currency) : null,
    unpriced: lines.some(({ amount }) => amount === null),
    unanswered,
  };
}

/** One for each payer, as if it had been on the plan on every day of the month on which it existed. */
export async function readPreviews(
  session: Session,
  calendar: Calendar,
  month: number,
  payers: Payer[],
  trial: Trial,
): Promise<Preview[]> {
  const untilMs = calendar.stateOf(month) === "running" ? calendar.nowMs : startOfMonthMs(month + 1);
  const tenantIds = payers.map(({ tenantId }) => tenantId);
  const [bills, tariffs] = await Promise.all([
    readBills(session, calendar, month, payers),
    readTariffs(session, tenantIds, month, calendar.fallbacks, { withRepricings: false }),
  ]);
  const previews: Preview[] = [];
  for (const [index, bill] of bills.entries()) {
    const pieces = await usagePieces(session, bill.tenantId, firstDayOf(month), lastDayOf(month));
    previews.push(previewOf(bill, usageByDay(pieces, month, untilMs), tariffs[index] as Tariff, month, trial));
  }
  return previews;
}
