// What each of a tenant's folder accounts stored in a month, and its share of the charges for storage.
import { DAY_MS, dayOf } from "../../base/time.ts";
import { type Session, select } from "../../kernel/db/database.ts";
import { daysIn, firstDayOf } from "./calendar.ts";
import { type Line, STORAGE_ITEMS } from "./lines.ts";
import { amountOf, sumOf } from "./money.ts";
import type { Bill } from "./pricing.ts";
import type { FolderDay } from "./rows.ts";
import type { FolderShare } from "./schemas.ts";
import { folderDaysTable } from "./tables.ts";

const ROWS_PER_READ = 1000;
const FOLDERS_ON_STATEMENT = 20;

export type FolderPlace = [bucketId: string, prefix: string];

/** A month up to `nowMs`, or all of it if it has ended by then. */
export interface Period {
  month: number;
  nowMs: number;
}

export interface FolderUsage extends Pick<FolderDay, "bucketId" | "bucketName" | "prefix"> {
  rows: FolderDay[];
  byteSeconds: bigint;
}

/** From `firstDay` up to `endDay`. Each day is rounded down, as a usage row is. */
function byteSecondsOf(rows: FolderDay[], firstDay: number, endDay: number, nowMs: number): bigint {
  let total = 0n;
  for (const row of rows) {
    const held = (fromMs: number, toDay: number) =>
      BigInt(row.levelBytes) * BigInt(Math.max(0, Math.min(nowMs, toDay * DAY_MS) - fromMs));
    if (firstDay <= row.day && row.day < endDay) total += (row.byteMs + held(row.asOfMs, row.day + 1)) / 1000n;
    total += held(Math.max(firstDay, row.day + 1) * DAY_MS, Math.min(endDay, row.endDay ?? endDay)) / 1000n;
  }
  return total;
}

/** For each day of the period that has begun. */
export function dailyByteSeconds({ rows }: FolderUsage, { month, nowMs }: Period): bigint[] {
  const firstDay = firstDayOf(month);
  const length = Math.min(daysIn(month), dayOf(nowMs) + 1 - firstDay);
  return Array.from({ length }, (_, index) => byteSecondsOf(rows, firstDay + index, firstDay + index + 1, nowMs));
}

/** Every folder that stored something in the period, by bucket and then by prefix. */
export async function* everyFolder(
  session: Session,
  tenantId: string,
  { month, nowMs }: Period,
  after: FolderPlace = ["", ""],
): AsyncGenerator<FolderUsage> {
  const [firstDay, endDay] = [firstDayOf(month), firstDayOf(month + 1)];
  // `+ 0` keeps the planner on the primary key.
  const clause = `where tenant_id = ? and (bucket_id, prefix) > (?, ?) and day + 0 < ?
    and (end_day is null or end_day + 0 > ?) order by bucket_id, prefix, day limit ${ROWS_PER_READ}`;
  for (let place = after; ; ) {
    const page = await select(session, folderDaysTable, clause, [tenantId, ...place, endDay, firstDay]);
    const folders: Omit<FolderUsage, "byteSeconds">[] = [];
    for (const row of page) {
      const { bucketId, bucketName, prefix } = row;
      const last = folders.at(-1);
      if (last?.bucketId === bucketId && last.prefix === prefix) last.rows.push(row);
      else folders.push({ bucketId, bucketName, prefix, rows: [row] });
    }
    const isLastPage = page.length < ROWS_PER_READ;
    // A full page may end within a folder, which the next page then reads whole.
    for (const folder of isLastPage ? folders : folders.slice(0, -1)) {
      const byteSeconds = byteSecondsOf(folder.rows, firstDay, endDay, nowMs);
      if (byteSeconds > 0n) yield { ...folder, byteSeconds };
      place = [folder.bucketId, folder.prefix];
    }
    if (isLastPage) return;
  }
}

/** Shares a bill's charges for storage by byte-seconds. What lies in no folder takes the rest. */
export function sharesOf(bill: Bill, month: number): (folder: FolderUsage) => FolderShare {
  const { currency, lines, otherCurrencies } = bill;
  const stored = [bill, ...otherCurrencies]
    .flatMap((part): Line[] => part.lines)
    .reduce((total, { item, usage }) => total + (item === "storage" ? BigInt(usage ?? 0) : 0n), 0n);
  const amounts = lines.flatMap(({ item, amount }) => (STORAGE_ITEMS.includes(item) && amount) || []);
  const charged = currency && amounts.length > 0 && stored > 0n && sumOf(amounts, currency);
  const monthSeconds = BigInt((daysIn(month) * DAY_MS) / 1000);
  return ({ bucketName, prefix, byteSeconds }) => ({
    bucket: bucketName,
    prefix,
    byteSeconds: String(byteSeconds),
    averageBytes: Number(byteSeconds / monthSeconds),
    amount: charged ? amountOf(charged, byteSeconds, stored, currency) : null,
  });
}

/** A closed statement does not store this, so that a purge leaves none of its tenant's folder names behind. */
export async function folderBreakdown(session: Session, bill: Bill, period: Period) {
  const largest: FolderUsage[] = [];
  let count = 0;
  for await (const folder of everyFolder(session, bill.tenantId, period)) {
    count += 1;
    const rank = largest.findLastIndex(({ byteSeconds }) => byteSeconds >= folder.byteSeconds) + 1;
    largest.splice(rank, 0, folder);
    largest.length = Math.min(largest.length, FOLDERS_ON_STATEMENT);
  }
  return { folders: count > 0 ? largest.map(sharesOf(bill, period.month)) : [], moreFolders: count - largest.length };
}
