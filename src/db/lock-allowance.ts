import { PREPAID_UNITS, partitionsOf, roomIn } from "../ledger/allowance.ts";
import type { Books } from "../ledger/books.ts";
import { needsOf, type Order } from "../ledger/ledger.ts";
import { spendingOf } from "../ledger/work.ts";
import { type Dialect, type Session, select } from "./database.ts";
import * as tables from "./tables.ts";

/**
 * Locks and loads enough partitions of the service allowance for all that a batch might prepay. Most
 * batches need none. A spent partition is never locked, so it slows nobody for the rest of the month.
 */
export async function lockAllowance(
  session: Session,
  dialect: Dialect,
  books: Books,
  orders: Order[],
  cap: number,
  nowMs: number,
): Promise<void> {
  const attempts = new Map<string, number>();
  for (const order of orders)
    if (needsOf(order).work) attempts.set(order.tenantId, (attempts.get(order.tenantId) ?? 0) + 1);
  const short = books.tenants.all().flatMap((tenant) => {
    const { month, prepaidUnits } = spendingOf(tenant, Math.max(tenant.clockMs, nowMs));
    const blocks = Math.ceil(((attempts.get(tenant.tenantId) ?? 0) - prepaidUnits) / PREPAID_UNITS);
    return blocks > 0 ? [{ tenantId: tenant.tenantId, month, blocks }] : [];
  });
  if (short.length === 0) return;

  const neededUnits = PREPAID_UNITS * short.reduce((sum, { blocks }) => sum + blocks, 0);
  const glimpsed = await select(session, tables.allowance, "order by number");
  // A second pass is needed only if another replica has drained a partition between the glimpse and the lock.
  for (;;) {
    const wanted = new Set<number>();
    for (const { tenantId, month } of short) {
      let foundUnits = 0;
      for (const number of partitionsOf(tenantId)) {
        const locked = books.allowance.get("", number);
        const partition = locked ?? glimpsed[number];
        const room = partition && foundUnits < neededUnits ? roomIn(partition, cap, month) : 0;
        if (room > 0 && !locked) wanted.add(number);
        foundUnits += room;
      }
    }
    if (wanted.size === 0) return;
    const keys = [...wanted].sort((a, b) => a - b).map((number) => ({ number }));
    books.allowance.load((await session.lookUp(tables.allowance.by(["number"], dialect.forUpdate), keys)).flat());
  }
}
