// A statement is worked out whenever it is read, until its month closes. From then on it is read as it was stored.
import type { Operator } from "../../access/tokens.ts";
import { startOfMonthMs } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import { type BillingDetails, NO_BILLING_DETAILS } from "../../ledger/billing-details.ts";
import { type Calendar, daysIn, firstDayOf, lastDayOf } from "./calendar.ts";
import { folderBreakdown } from "./folder-usage.ts";
import { type Entry, type Line, oneOffEntry, upgradedLine, usageEntries } from "./lines.ts";
import { sumOf } from "./money.ts";
import { projectedUsage, usageByDay } from "./month-usage.ts";
import { findBilling, listPayersAlphabetically, type Payer, type PayerPlace, usagePieces } from "./queries.ts";
import { type HeadingReader, headingsOf } from "./sending/heading.ts";
import { readTariffs, type Tariff } from "./tariff.ts";

export const PAYERS_PER_READ = 100;
export const FIRST_PLACE: PayerPlace = ["", ""];

export const placeOf = ({ name, tenantId }: Payer): PayerPlace => [name, tenantId];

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

export type Statement = Awaited<ReturnType<typeof statementOf>>;

async function statementOf(session: Session, calendar: Calendar, month: number, bill: Bill, headingOf: HeadingReader) {
  const { tenant, tenantId, externalId, ...rest } = bill;
  const breakdown = await folderBreakdown(session, bill, { month, nowMs: calendar.nowMs });
  return { tenant, tenantId, externalId, ...(await headingOf(bill)), ...rest, ...breakdown };
}

/** The reasons quote the operator's Stripe account and mail server, which are not a tenant's to see. */
export function shownTo({ tenantId }: Operator, statement: Statement): Statement {
  if (tenantId === null) return statement;
  const { stripe, mail } = statement;
  return { ...statement, stripe: stripe && { ...stripe, reason: null }, mail: mail && { ...mail, reason: null } };
}

const totalOf = (entries: Entry[], currency: string) =>
  sumOf(
    entries.flatMap(([its, { amount }]) => (its === currency && amount) || []),
    currency,
  );

/** Its currency is the last in which the tenant was charged. Lines with no price go with that one. */
function billOf({ name, tenantId, externalId, billing }: Payer, entries: Entry[], projected?: Entry[]): Bill {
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

/** Gives a bill that an earlier release stored the fields that it lacks. */
function upgraded({ billing = NO_BILLING_DETAILS, number = null, ...bill }: Bill): Bill {
  const withLines = <Some extends { lines: Line[] }>(some: Some) => ({ ...some, lines: some.lines.map(upgradedLine) });
  return { ...withLines(bill), otherCurrencies: bill.otherCurrencies.map(withLines), billing, number };
}

/** One for each payer, with lines or without. */
export async function readBills(session: Session, calendar: Calendar, month: number, payers: Payer[]): Promise<Bill[]> {
  const keys = payers.map(({ tenantId }) => ({ tenantId, month }));
  const state = calendar.stateOf(month);
  if (state === "closed") {
    const stored = await session.lookUp(findBilling.statement, keys);
    return payers.map((payer, index) => {
      const body = stored[index]?.[0]?.body as Bill | undefined;
      return body ? upgraded(body) : billOf(payer, []);
    });
  }

  const { nowMs, fallbacks } = calendar;
  // A month that is closing has ended, even if the clock was read just before that or has since been set back.
  const untilMs = state === "running" ? nowMs : startOfMonthMs(month + 1);
  const tenantIds = payers.map(({ tenantId }) => tenantId);
  const [tariffs, oneOffs] = await Promise.all([
    readTariffs(session, tenantIds, month, fallbacks),
    session.lookUp(findBilling.oneOffs, keys),
  ]);
  const bills: Bill[] = [];
  for (const [index, payer] of payers.entries()) {
    const pieces = await usagePieces(session, payer.tenantId, firstDayOf(month), lastDayOf(month));
    const entriesOf = (usage: ReturnType<typeof usageByDay>) => [
      ...usageEntries(usage, tariffs[index] as Tariff, daysIn(month)),
      ...(oneOffs[index] ?? []).map(oneOffEntry),
    ];
    const projected = state === "running" ? projectedUsage(pieces, month, payer.createdAtMs, nowMs) : undefined;
    bills.push(billOf(payer, entriesOf(usageByDay(pieces, month, untilMs)), projected && entriesOf(projected)));
  }
  return bills;
}

export async function readStatement(
  session: Session,
  calendar: Calendar,
  month: number,
  payer: Payer,
): Promise<Statement> {
  const [bill] = await readBills(session, calendar, month, [payer]);
  return statementOf(session, calendar, month, bill as Bill, await headingsOf(session, calendar, month));
}

export const hasLines = (bill: Bill): boolean => bill.lines.length > 0;

/** The bill of every tenant that has anything on it, by name. */
export async function* everyBill(
  session: Session,
  calendar: Calendar,
  month: number,
  after = FIRST_PLACE,
): AsyncGenerator<Bill> {
  for (let place: PayerPlace | undefined = after; place; ) {
    const payers = await listPayersAlphabetically(session, place, PAYERS_PER_READ);
    yield* (await readBills(session, calendar, month, payers)).filter(hasLines);
    const last = payers[PAYERS_PER_READ - 1];
    place = last && placeOf(last);
  }
}

export async function* everyStatement(
  session: Session,
  calendar: Calendar,
  month: number,
  after?: PayerPlace,
): AsyncGenerator<Statement> {
  const headingOf = await headingsOf(session, calendar, month);
  for await (const bill of everyBill(session, calendar, month, after))
    yield statementOf(session, calendar, month, bill, headingOf);
}
