// The usage of every folder account, for a tenant that charges it on to its own users.
import { z } from "@hono/zod-openapi";
import { stringify } from "csv-stringify/sync";
import type { Operator } from "../../access/tokens.ts";
import { type Api, EVERY_ROLE } from "../../api/api.ts";
import { readPage, text } from "../../api/paging.ts";
import { PageQuery, pageOf } from "../../api/schemas.ts";
import { CSV_OPTIONS } from "../../base/csv.ts";
import { formatDay } from "../../base/time.ts";
import { firstDayOf, type MonthNamed } from "./calendar.ts";
import { dailyByteSeconds, everyFolder, type FolderPlace, type FolderUsage, sharesOf } from "./folder-usage.ts";
import { payerIn } from "./payer.ts";
import { FolderMonth } from "./price-schemas.ts";
import type { Bill } from "./pricing.ts";
import { readBills } from "./statements.ts";

const COLUMNS = ["month", "tenant", "bucket", "prefix", "byteSeconds", "averageBytes", "amount", "currency"];
const DAILY_COLUMNS = ["day", "tenant", "bucket", "prefix", "byteSeconds"];
const ROWS_PER_CHUNK = 500;

async function* csvOf(
  columns: string[],
  folders: AsyncIterable<FolderUsage>,
  rowsOf: (folder: FolderUsage) => object[],
): AsyncIterable<string> {
  const rows: object[] = [];
  const drain = () => stringify(rows.splice(0), { ...CSV_OPTIONS, columns });
  yield stringify([columns]);
  for await (const folder of folders) if (rows.push(...rowsOf(folder)) >= ROWS_PER_CHUNK) yield drain();
  yield drain();
}

export function folderRoutes(api: Api, monthNamed: MonthNamed) {
  const { reader } = api.services.db;

  async function open(params: { tenant: string; month: string }, operator: Operator) {
    const { month, calendar } = await monthNamed(params.month);
    const payer = await payerIn(reader, operator, params.tenant, month);
    const [bill] = (await readBills(reader, calendar, month, [payer])) as [Bill];
    const period = { month, nowMs: calendar.nowMs };
    return {
      bill,
      period,
      shareOf: sharesOf(bill, month),
      folders: (after?: FolderPlace) => everyFolder(reader, payer.tenantId, period, after),
    };
  }

  return [
    api.route(
      "GET /tenants/{tenant}/statements/{month}/folders",
      {
        summary: "What each of a tenant's folder accounts stored, day by day",
        query: PageQuery,
        reply: pageOf(FolderMonth),
        alsoFor: EVERY_ROLE,
      },
      async ({ params, query, operator }) => {
        const { period, shareOf, folders } = await open(params, operator);
        const read = async (after: FolderPlace | undefined, limit: number) => {
          const found: FolderUsage[] = [];
          for await (const folder of folders(after)) if (found.push(folder) === limit) break;
          return found;
        };
        const { rows, next } = await readPage(query, read, {
          place: z.tuple([text, text]),
          placeOf: (row): FolderPlace => [row.bucketId, row.prefix],
        });
        const items = rows.map((row) => ({
          ...shareOf(row),
          dailyByteSeconds: dailyByteSeconds(row, period).map(String),
        }));
        return { items, next };
      },
    ),

    api.download(
      "GET /tenants/{tenant}/statements/{month}/folders/csv",
      { summary: "A tenant's folder accounts as CSV, with their shares", type: "text/csv", alsoFor: EVERY_ROLE },
      async ({ params, operator }) => {
        const { bill, shareOf, folders } = await open(params, operator);
        const chunks = csvOf(COLUMNS, folders(), (folder) => {
          const share = shareOf(folder);
          return [{ month: params.month, tenant: bill.tenant, ...share, currency: share.amount && bill.currency }];
        });
        return { filename: `folders-${params.month}-${params.tenant}.csv`, chunks };
      },
    ),

    api.download(
      "GET /tenants/{tenant}/statements/{month}/folders/daily-csv",
      { summary: "A tenant's folder accounts as CSV, a row for each day", type: "text/csv", alsoFor: EVERY_ROLE },
      async ({ params, operator }) => {
        const { bill, period, folders } = await open(params, operator);
        const chunks = csvOf(DAILY_COLUMNS, folders(), (folder) => {
          const { bucketName: bucket, prefix } = folder;
          return dailyByteSeconds(folder, period).flatMap((byteSeconds, index) => {
            const day = formatDay(firstDayOf(period.month) + index);
            return byteSeconds > 0n ? { day, tenant: bill.tenant, bucket, prefix, byteSeconds } : [];
          });
        });
        return { filename: `folder-days-${params.month}-${params.tenant}.csv`, chunks };
      },
    ),
  ];
}
