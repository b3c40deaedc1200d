import type { Transaction } from "../kernel/db/database.ts";
import { select } from "../kernel/db/database.ts";
import type { Batch } from "../kernel/decide.ts";
import { capToSplit, PREPAID_UNITS, partitionsOf, roomIn } from "../ledger/allowance.ts";
import { tenantScopes } from "../ledger/command.ts";
import { workOf } from "../ledger/loads.ts";
import { allowanceTable, tenantsTable } from "../ledger/tables.ts";
import { spendingOf } from "../ledger/work.ts";

/**
 * Locks and loads enough partitions of the service allowance for all that a batch might prepay. Most
 * batches need none. A spent partition is never locked, so it slows nobody for the rest of the month.
 */
export async function lockAllowance(batch: Batch, session: Transaction): Promise<void> {
  const { rows, nowMs, loading } = batch;
  const cap = batch.policy.serviceAllowance;
  if (cap === undefined) return;
  const short = (batch.scopeIds.get(tenantScopes) ?? []).flatMap((tenantId) => {
    const tenant = rows(tenantsTable).get(tenantId);
    if (!tenant) return [];
    const { month, prepaidUnits } = spendingOf(tenant, Math.max(tenant.clockMs, nowMs));
    const lackedUnits = loading.count(workOf(tenantId)) - prepaidUnits;
    return lackedUnits > 0 ? [{ tenantId, month, lackedUnits }] : [];
  });
  rows(allowanceTable).noteLoaded("some");
  if (short.length === 0 || cap === 0) return;
  const lockedPartition = (number: number) =>
    rows(allowanceTable)
      .someUnder()
      .find((one) => one.number === number);

  // Each tenant's last attempt may draw a whole block.
  const neededUnits = short.reduce((sum, { lackedUnits }) => sum + lackedUnits - 1 + PREPAID_UNITS, 0);
  const glimpsed = await select(session, allowanceTable, "order by number");
  /** Those that another replica has locked. They are waited for only if the others have too little room. */
  const busy = new Set<number>();
  // A second pass is needed only if a partition was busy, or was used up between the unlocked read and the lock.
  for (;;) {
    const wanted = new Set<number>();
    for (const { tenantId, month } of short) {
      const split = capToSplit(glimpsed, cap, month);
      let foundUnits = 0;
      for (const number of partitionsOf(tenantId).sort((a, b) => Number(busy.has(a)) - Number(busy.has(b)))) {
        const locked = lockedPartition(number);
        const partition = locked ?? glimpsed[number];
        const room = partition && foundUnits < neededUnits ? roomIn(partition, split, month) : 0;
        if (room > 0 && !locked) wanted.add(number);
        foundUnits += room;
      }
      // After the cap has been lowered, the ledger needs every partition to work out the shares.
      if (split < cap && foundUnits > 0)
        for (const { number } of glimpsed) if (!lockedPartition(number)) wanted.add(number);
    }
    if (wanted.size === 0) return;
    const numbers = [...wanted].sort((a, b) => a - b);
    const { forUpdate, forUpdateIfFree } = session.dialect;
    const lookup = allowanceTable.by(["number"], numbers.some((one) => busy.has(one)) ? forUpdate : forUpdateIfFree);
    rows(allowanceTable).load(
      (
        await session.lookUp(
          lookup,
          numbers.map((number) => ({ number })),
        )
      ).flat(),
    );
    for (const number of numbers) {
      if (lockedPartition(number)) busy.delete(number);
      else busy.add(number);
    }
  }
}
