// The service allowance: work units a month for all tenants together. It is split over fixed partitions,
// and drawn on in blocks, so that tenants seldom write a shared row and seldom the same one.
import type { Txn } from "./command.ts";
import type { Partition } from "./rows.ts";

export const PARTITIONS = 16;
export const PREPAID_UNITS = 16;

/** The shares sum to `cap` exactly. */
export const shareOf = (cap: number, index: number): number =>
  Math.floor(cap / PARTITIONS) + (index < cap % PARTITIONS ? 1 : 0);

export const roomIn = ({ number, month, spentUnits }: Partition, cap: number, nowMonth: number): number =>
  Math.max(0, shareOf(cap, number) - (month < nowMonth ? 0 : spentUnits));

/** A tenant's own partition, and then the others. Its id is random, and so is its own hash. */
export function partitionsOf(tenantId: string): number[] {
  const home = Number.parseInt(tenantId.slice(-4), 16) % PARTITIONS;
  return Array.from({ length: PARTITIONS }, (_, step) => (home + step) % PARTITIONS);
}

/** Takes a block, or one unit of a partition's remainder, from the partitions that this batch has locked. */
export function drawUnits(txn: Txn, cap: number, month: number): number {
  for (const number of partitionsOf(txn.tenant.tenantId)) {
    const partition = txn.books.allowance.get("", number);
    const room = partition ? roomIn(partition, cap, month) : 0;
    if (!partition || room === 0) continue;
    const units = room >= PREPAID_UNITS ? PREPAID_UNITS : 1;
    txn.books.allowance.put({
      number,
      month: Math.max(month, partition.month),
      spentUnits: shareOf(cap, number) - room + units,
    });
    return units;
  }
  return 0;
}
