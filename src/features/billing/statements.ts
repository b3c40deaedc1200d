// A statement is worked out whenever it is read, until its month closes. From then on it is read as it was stored.
import type { Operator } from "../../access/tokens.ts";
import { runReadTask, type Session } from "../../kernel/db/database.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import { NO_BILLING_DETAILS } from "../../ledger/billing-details.ts";
import type { Calendar } from "./calendar.ts";
import { folderBreakdown } from "./folder-usage.ts";
import { type Line, upgradedLine } from "./lines.ts";
import { type Bill, billOf, readTask as pricing } from "./pricing.ts";
import { findBilling, listPayersAlphabetically, type Payer, type PayerPlace } from "./queries.ts";
import { type HeadingReader, headingsOf } from "./sending/heading.ts";

export const PAYERS_PER_READ = 100;
export const FIRST_PLACE: PayerPlace = ["", ""];

export const placeOf = ({ name, tenantId }: Payer): PayerPlace => [name, tenantId];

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

/** Gives a bill that an earlier release stored the fields that it lacks. */
function upgraded({ billing = NO_BILLING_DETAILS, number = null, ...bill }: Bill): Bill {
  const withLines = <Some extends { lines: Line[] }>(some: Some) => ({ ...some, lines: some.lines.map(upgradedLine) });
  return { ...withLines(bill), otherCurrencies: bill.otherCurrencies.map(withLines), billing, number };
}

/** One for each payer, with lines or without. */
export async function readBills(session: Session, calendar: Calendar, month: number, payers: Payer[]): Promise<Bill[]> {
  const state = calendar.stateOf(month);
  if (state === "closed") {
    const keys = payers.map(({ tenantId }) => ({ tenantId, month }));
    const stored = await session.lookUp(findBilling.statement, keys);
    return payers.map((payer, index) => {
      const body = stored[index]?.[0]?.body as Bill | undefined;
      return body ? upgraded(body) : billOf(payer, []);
    });
  }

  const { nowMs, fallbacks } = calendar;
  const owner = payers.length === 1 ? (payers[0] as Payer).tenantId : SERVICE_ID;
  return runReadTask(session, pricing, owner, { month, isRunning: state === "running", nowMs, fallbacks, payers });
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
  list = listPayersAlphabetically,
): AsyncGenerator<Bill> {
  for (let place: PayerPlace | undefined = after; place; ) {
    const payers = await list(session, place, PAYERS_PER_READ);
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
