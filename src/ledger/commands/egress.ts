// A process pays for egress a block ahead, so that a read needs no write of its own.
import { command, type Txn } from "../command.ts";
import { overBudget, spendingOf } from "../work.ts";

/** A crash forfeits the block in hand, so it is small beside the allowance. */
const MAX_BLOCK_BYTES = 64 * 2 ** 20;
const MIN_BLOCKS = 100;

export const prepayEgress = command(
  () => ({}),
  (txn: Txn, { neededBytes, heldBytes }: { neededBytes: number; heldBytes: number }) => {
    const { tenant } = txn;
    const spending = spendingOf(tenant, tenant.clockMs);
    const allowance = txn.plan?.monthlyEgressBytes ?? Infinity;
    const roomBytes = allowance - spending.egressBytes;
    if (neededBytes > roomBytes) {
      return overBudget(
        tenant,
        spending,
        "monthlyEgressBytes",
        allowance,
        spending.egressBytes - heldBytes,
        neededBytes + heldBytes,
      );
    }
    const bytes = Math.min(roomBytes, neededBytes + Math.min(MAX_BLOCK_BYTES, Math.floor(allowance / MIN_BLOCKS)));
    spending.egressBytes += bytes;
    txn.books.tenants.put(Object.assign(tenant, spending));
    return { month: spending.month, bytes };
  },
);

export const returnEgress = command(
  () => ({}),
  (txn: Txn, { month, bytes }: { month: number; bytes: number }) => {
    const { tenant } = txn;
    if (tenant.month === month)
      txn.books.tenants.put(Object.assign(tenant, { egressBytes: tenant.egressBytes - bytes }));
    return null;
  },
);
