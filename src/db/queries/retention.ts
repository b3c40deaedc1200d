import { type Session, type Statement, scalar } from "../database.ts";

const ROWS_PER_DELETE = 2000;

/** Each table's key after the tenant, oldest first where that matters, and the column that dates a row. */
const AGEING = {
  audit: { key: "number", dated: "at_ms" },
  events: { key: "number", dated: "at_ms" },
  receipts: { key: "receipt_id", order: "at_ms", dated: "at_ms" },
  usage_days: { key: "day, bucket_id, storage_class", dated: "feed_number is not null and day" },
};

export type AgeingTable = keyof typeof AGEING;

/** Deletes some of the rows dated before `cutoff`, and returns a row for each. It reads no further than it could delete. */
export function deleteOldest(table: AgeingTable, tenantId: string, cutoff: number): Statement {
  const { key, dated, order = key }: { key: string; dated: string; order?: string } = AGEING[table];
  const oldest = `select tenant_id, ${key} from ${table} where tenant_id = ? order by ${order} limit ${ROWS_PER_DELETE}`;
  return {
    sql: `delete from ${table} where (tenant_id, ${key}) in (${oldest}) and ${dated} < ? returning 1`,
    params: [tenantId, cutoff],
  };
}

export const hasRows = async (session: Session, table: AgeingTable, tenantId: string): Promise<boolean> =>
  (await scalar(session, `select 1 from ${table} where tenant_id = ? limit 1`, [tenantId])) !== null;
