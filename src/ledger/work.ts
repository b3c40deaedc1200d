// Work budgets. One unit is one admitted attempt to change something, and is never refunded.

import { monthOf } from "../base/time.ts";
import { Refusal } from "../kernel/refusal.ts";
import { drawUnits } from "./allowance.ts";
import type { Txn } from "./command.ts";
import type { Overspend } from "./overruns.ts";
import type { Tenant } from "./rows.ts";
import { tenantsTable } from "./tables.ts";

export type Spending = Pick<Tenant, "month" | "workUnits" | "prepaidUnits" | "egressBytes">;

/** What a tenant has spent in the month of `atMs`. What it had prepaid in an earlier one is forfeited. */
export function spendingOf({ month, workUnits, prepaidUnits, egressBytes }: Spending, atMs: number): Spending {
  const nowMonth = monthOf(atMs);
  return month < nowMonth
    ? { month: nowMonth, workUnits: 0, prepaidUnits: 0, egressBytes: 0 }
    : { month, workUnits, prepaidUnits, egressBytes };
}

function overspend({ name }: Tenant, month: number, budget: Overspend["budget"], limitValue: number, spent: number) {
  return new Refusal("QuotaExceeded", { budget, name, month, limitValue, spent, asked: 1 } satisfies Overspend);
}

/** The reasons for which `spendWork` would refuse that are the tenant's own. */
export function checkWork({ tenant, plan }: Txn): Refusal | undefined {
  if (tenant.frozen) return new Refusal("TenantFrozen");
  if (tenant.suspended) return new Refusal("TenantSuspended");
  const { month, workUnits } = spendingOf(tenant, tenant.clockMs);
  const budget = plan?.monthlyWorkUnits ?? Infinity;
  return workUnits >= budget ? overspend(tenant, month, "monthlyWorkUnits", budget, workUnits) : undefined;
}

/** The last check of a write, since passing it is the write's first effect. */
export function spendWork(txn: Txn): Refusal | undefined {
  const { tenant } = txn;
  const { serviceAllowance } = txn.policy;
  const refusal = checkWork(txn);
  if (refusal) return refusal;
  const spending = spendingOf(tenant, tenant.clockMs);
  if (serviceAllowance !== undefined) {
    spending.prepaidUnits ||= drawUnits(txn, serviceAllowance, spending.month);
    if (spending.prepaidUnits === 0 || serviceAllowance === 0) {
      return overspend(tenant, spending.month, "serviceAllowance", serviceAllowance, serviceAllowance);
    }
    spending.prepaidUnits -= 1;
  }
  spending.workUnits += 1;
  txn.rows(tenantsTable).put(Object.assign(tenant, spending));
  return undefined;
}
