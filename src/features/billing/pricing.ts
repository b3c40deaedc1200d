// Works out the bills of an open month. On SQLite that happens on a reader thread.
import { startOfMonthMs } from "../../base/time.ts";
import type { ReadTask, Session } from "../../kernel/db/database.ts";
import { type BillingDetails, NO_BILLING_DETAILS } from "../../ledger/billing-details.ts";
import { daysIn, firstDayOf, lastDayOf } from "./calendar.ts";
import { type Entry, type Line, oneOffEntry, usageEntries } from "./lines.ts";
import { sumOf } from "./money.ts";
import { projectedUsage, usageByDay } from "./month-usage.ts";
import { findBilling, type Payer, usagePieces } from "./queries.ts";
import type { Assignment } from "./rows.ts";
import { readTariffs, type Tariff } from "./tariff.ts";

/** What is owed in one currency. */
export interface CurrencyBill<Currency = string> {
  currency: Currency;
  lines: Line[];
  total: string;
  projectedTotal: string | null;
}

/** All of a statement that closing fixes. */
export interface Bill extends CurrencyBill<string | null> {
  tenant: string;
  tenantId: string;
  externalId: string | null;
  billing: BillingDetails;
  /** Given as it is stored. */
  number: string | null;
  unpriced: boolean;
  otherCurrencies: CurrencyBill[];
}

const totalOf = (entries: Entry[], currency: string) =>
  sumOf(
    entries.flatMap(([its, { amount }]) => (its === currency && amount) || []),
    currency,
  );

/** Its currency is the last in which the tenant was charged. Lines with no price go with that one. */
export function billOf({ name, tenantId, externalId, billing }: Payer, entries: Entry[], projected?: Entry[]): Bill {
  const endOf = ([, line]: Entry) => (line.days === 0 ? "" : line.end);
  const latestFirst = entries.toSorted((a, b) => endOf(b).localeCompare(endOf(a)));
  const currencies = [...new Set([...latestFirst, ...(projected ?? [])].flatMap(([currency]) => currency ?? []))];
  const [main, ...otherCurrencies] = currencies.map((currency) => ({
    currency,
    lines: entries.flatMap(([its, line]) => ((its ?? currencies[0]) === currency ? line : [])),
    total: totalOf(entries, currency),
    projectedTotal: projected ? totalOf(projected, currency) : null,
  }));
  return {
    tenant: name,
    tenantId,
    externalId,
    billing: billing ?? NO_BILLING_DETAILS,
    number: null,
    ...(main ?? { currency: null, lines: entries.map(([, line]) => line), total: "0", projectedTotal: null }),
    unpriced: entries.some(([currency]) => currency === null),
    otherCurrencies,
  };
}

interface PricingOrder {
  month: number;
  isRunning: boolean;
  nowMs: number;
  fallbacks: Assignment[];
  payers: Payer[];
}

async function price(session: Session, { month, isRunning, nowMs, fallbacks, payers }: PricingOrder): Promise<Bill[]> {
  // A month that is closing has ended, even if the clock was read just before that or has since been set back.
  const untilMs = isRunning ? nowMs : startOfMonthMs(month + 1);
  const tenantIds = payers.map(({ tenantId }) => tenantId);
  const [tariffs, oneOffs] = await Promise.all([
    readTariffs(session, tenantIds, month, fallbacks),
    session.lookUp(
      findBilling.oneOffs,
      tenantIds.map((tenantId) => ({ tenantId, month })),
    ),
  ]);
  const bills: Bill[] = [];
  for (const [index, payer] of payers.entries()) {
    const pieces = await usagePieces(session, payer.tenantId, firstDayOf(month), lastDayOf(month));
    const entriesOf = (usage: ReturnType<typeof usageByDay>) => [
      ...usageEntries(usage, tariffs[index] as Tariff, daysIn(month)),
      ...(oneOffs[index] ?? []).map(oneOffEntry),
    ];
    const projected = isRunning ? projectedUsage(pieces, month, payer.createdAtMs, nowMs) : undefined;
    bills.push(billOf(payer, entriesOf(usageByDay(pieces, month, untilMs)), projected && entriesOf(projected)));
  }
  return bills;
}

export const readTask: ReadTask<PricingOrder, Bill[]> = { module: "features/billing/pricing.js", run: price };
