import { OPERATOR_ROWS } from "../../kernel/db/table.ts";
import type { Loader } from "../../kernel/loader.ts";
import type { Txn } from "../../ledger/command.ts";
import type { UsageDay } from "../../ledger/rows.ts";
import { usageSumsTable } from "./tables.ts";

const sumsOfDay = usageSumsTable.by(["tenantId", "day"]).atMost(OPERATOR_ROWS);

const roundedDown = (byteMs: bigint) => byteMs - (byteMs % 1000n);

export function loadSums(loader: Loader, days: number[]): void {
  for (const day of days) loader.find(sumsOfDay, { tenantId: loader.scopeId, day });
  loader.rows(usageSumsTable).noteLoaded("some", loader.scopeId);
}

/** If the day's sum is not loaded, this adds a second row for the day. Statements add the two up. */
export function addToSum({ rows }: Txn, row: UsageDay & { feedNumber: number }): void {
  const { tenantId, day, storageClass, feedNumber } = row;
  const sum = rows(usageSumsTable)
    .someUnder(tenantId)
    .find((one) => one.day === day && one.storageClass === storageClass);
  rows(usageSumsTable).put({
    tenantId,
    day,
    storageClass,
    feedNumber: sum?.feedNumber ?? feedNumber,
    byteMs: (sum?.byteMs ?? 0n) + roundedDown(row.byteMs),
    paddingByteMs: (sum?.paddingByteMs ?? 0n) + roundedDown(row.paddingByteMs),
    deletedByteMs: (sum?.deletedByteMs ?? 0n) + roundedDown(row.deletedByteMs),
    writeRequests: (sum?.writeRequests ?? 0) + row.writeRequests,
    readRequests: (sum?.readRequests ?? 0) + row.readRequests,
    bytesOut: (sum?.bytesOut ?? 0) + row.bytesOut,
    bytesCopied: (sum?.bytesCopied ?? 0) + row.bytesCopied,
  });
}
