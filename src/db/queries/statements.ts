import { SERVICE_ID } from "../../ledger/plans.ts";
import type { Tenant } from "../../ledger/rows.ts";
import { type Session, type Statement, scalar, select } from "../database.ts";
import { find } from "../load.ts";
import * as tables from "../tables.ts";

export const findBilling = {
  assignments: tables.assignments.by(["tenantId"], "order by from_day"),
  priceChanges: tables.priceChanges.by(["plan"], "order by from_day"),
  credits: find.credits,
  repricings: tables.repricings.by(["tenantId", "month"], "order by number"),
  statement: tables.statements.by(["tenantId", "month"]),
};

export const billingMonths = (session: Session) => select(session, tables.billingMonths, "order by month");

export const firstTenantCreatedAtMs = (session: Session): Promise<number | null> =>
  scalar(session, "select min(created_at_ms) from tenants where tenant_id <> ?", [SERVICE_ID]);

/** Of two closers that race, the first writes. They would write the same. */
export const storeStatement = (tenantId: string, month: number, body: object): Statement => ({
  sql: `${tables.statements.upsertSql("values (?, ?, ?)")} on conflict do nothing`,
  params: [tenantId, month, JSON.stringify(body)],
});

export type Payer = Pick<Tenant, "tenantId" | "name" | "externalId" | "createdAtMs">;
export type PayerPlace = [name: string, tenantId: string];

const payers = tables.tenants.pick("tenantId", "name", "externalId", "createdAtMs");

/** Tenants by name, with the deleted ones. */
export async function listPayers(session: Session, after: PayerPlace, limit: number): Promise<Payer[]> {
  const order = "order by name, tenant_id limit ?";
  const branch = (which: string) =>
    `select * from (select ${payers.list} from tenants where ${which} and name >= ? and (name, tenant_id) > (?, ?) ${order}) as branch`;
  const params = [after[0], ...after, limit];
  const sql = `${branch("live")} union all ${branch(`not live and tenant_id <> '${SERVICE_ID}'`)} ${order}`;
  return (await session.query(sql, [...params, ...params, limit])).map(payers.decode);
}

export const countPayers = async (session: Session): Promise<number> =>
  (await scalar<number>(session, "select count(*) from tenants where tenant_id <> ?", [SERVICE_ID])) ?? 0;

/** The sum of a tenant's ended rows of one day and class, or one of its meters. */
export interface UsageSum {
  day: number;
  storageClass: string;
  byteMs: bigint;
  writeRequests: bigint;
  readRequests: bigint;
  bytesOut: bigint;
  /** A meter goes on at this level from `asOfMs`. It is zero for ended rows. */
  levelBytes: bigint;
  asOfMs: number;
}

// SQLite adds only 64-bit integers, so the digits of byte_ms are summed in two halves, without the last three.
const DIGITS = "cast(byte_ms as text)";
const PADDED = `'000000000000' || ${DIGITS}`;
const HIGH = `sum(cast(substr(${PADDED}, 1, length(${DIGITS})) as bigint))`;
const LOW = `sum(cast(substr(${PADDED}, length(${DIGITS}) + 1, 9) as bigint))`;
const TRAFFIC = ["write_requests", "read_requests", "bytes_out"];

const asText = (terms: string[]) => terms.map((term) => `cast(${term} as text)`).join(", ");

/** One statement, so that a day which ends meanwhile is seen exactly once. */
const SUM_USAGE = `
  select day, storage_class, ${asText([HIGH, `${LOW} * 1000`, ...TRAFFIC.map((column) => `sum(${column})`)])}, 0, 0
    from usage_days where tenant_id = ? and day >= ? and day <= ? group by day, storage_class
  union all
  select day, storage_class, '0', ${asText(["byte_ms", ...TRAFFIC])}, level_bytes, as_of_ms
    from meters where tenant_id = ? and day <= ?`;

export async function sumUsage(
  session: Session,
  tenantId: string,
  firstDay: number,
  lastDay: number,
): Promise<UsageSum[]> {
  const rows = await session.query(SUM_USAGE, [tenantId, firstDay, lastDay, tenantId, lastDay]);
  return rows.map(([day, storageClass, high, low, writeRequests, readRequests, bytesOut, levelBytes, asOfMs]) => ({
    day: day as number,
    storageClass: storageClass as string,
    byteMs: BigInt(high as string) * 10n ** 12n + BigInt(low as string),
    writeRequests: BigInt(writeRequests as string),
    readRequests: BigInt(readRequests as string),
    bytesOut: BigInt(bytesOut as string),
    levelBytes: BigInt(levelBytes as number),
    asOfMs: asOfMs as number,
  }));
}
