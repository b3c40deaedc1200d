// The prices at which each of a tenant's days is billed.

import { DAY_MS } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import { planNamesOf } from "../../ledger/plans.ts";
import type { Prices } from "../../ledger/rows/prices.ts";
import { findBilling } from "./queries.ts";
import type { Assignment, Repricing } from "./rows.ts";

export interface PriceTerms {
  plan: string | null;
  prices: Prices | null;
}

/** The terms in force as a day ended, or undefined if the tenant did not exist on that day. */
export type Tariff = (day: number) => PriceTerms | undefined;

const asOf = <Change extends { fromDay: number }>(history: Change[] | undefined, day: number) =>
  history?.findLast(({ fromDay }) => fromDay <= day);

const covers = ({ firstDay, lastDay }: Repricing, day: number) => firstDay <= day && day <= lastDay;

/** One for each tenant, good for the days of `month`. Without repricings, it gives the terms that usage was metered by. */
export async function readTariffs(
  session: Session,
  tenantIds: string[],
  month: number,
  fallbacks: Assignment[],
  { withRepricings = true } = {},
): Promise<Tariff[]> {
  const keys = tenantIds.map((tenantId) => ({ tenantId, month }));
  const [assignments, [forAll = [], ...repricings]] = await Promise.all([
    session.lookUp(findBilling.assignments, keys),
    withRepricings ? session.lookUp(findBilling.repricings, [{ tenantId: SERVICE_ID, month }, ...keys]) : [],
  ]);
  const plans = [...new Set([...fallbacks, ...assignments.flat()].flatMap(({ plan }) => plan ?? []))];
  const changes = await session.lookUp(
    findBilling.priceChanges,
    plans.map((plan) => ({ plan })),
  );
  const histories = new Map(plans.map((plan, index) => [plan, changes[index]]));

  return tenantIds.map((_, index) => (day) => {
    const assignment = asOf(assignments[index], day);
    if (!assignment?.live) return undefined;
    const own = repricings[index]?.findLast((repricing) => covers(repricing, day));
    if (own) return own;

    const fallback = (asOf(fallbacks, day) ?? fallbacks[0])?.plan ?? "";
    const lastMs = (day + 1) * DAY_MS - 1;
    const plan = planNamesOf(assignment, lastMs, fallback).find((name) => !asOf(histories.get(name), day)?.isDeleted);
    if (plan === undefined) return { plan: null, prices: null };
    const repriced = forAll.findLast((repricing) => repricing.plan === plan && covers(repricing, day));
    return repriced ?? { plan, prices: asOf(histories.get(plan), day)?.prices ?? null };
  });
}
