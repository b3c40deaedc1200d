// The dated history of prices and plans. A day has one entry, so its last change is the one that prices it.

import { dayOf } from "../../base/time.ts";
import { type Context, saveScope } from "../../kernel/command.ts";
import type { Txn } from "../../ledger/command.ts";
import type { Plan } from "../../ledger/rows.ts";
import { assignmentsTable, priceChangesTable } from "./tables.ts";

export function recordPrices(context: Context, plan: string, before: Plan | undefined, after: Plan | undefined): void {
  if (before && after && JSON.stringify(before.prices) === JSON.stringify(after.prices)) return;
  const fromDay = dayOf(context.scope.clockMs);
  context.rows(priceChangesTable).put({ plan, fromDay, prices: after?.prices ?? null, isDeleted: !after });
  // Its time is kept, or after a step back of the clock the next change would be dated before this one.
  saveScope(context);
}

/** A tenant that is deleted keeps its plan to the end of that day, so that its last usage has a price. */
export function recordAssignment({ rows, tenant }: Txn): void {
  const { tenantId, plan, planExpiresAtMs, live, clockMs } = tenant;
  rows(assignmentsTable).put(
    live
      ? { tenantId, fromDay: dayOf(clockMs), plan, planExpiresAtMs, live }
      : { tenantId, fromDay: dayOf(clockMs) + 1, plan: null, planExpiresAtMs: null, live },
  );
}
