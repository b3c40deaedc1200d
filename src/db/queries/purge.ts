// What a purge looks for, and how it blanks the rows that outlive it.
import type { Garbage, Task } from "../../ledger/rows.ts";
import { type Session, type Statement, scalar, select } from "../database.ts";
import * as tables from "../tables.ts";

/** The store has yet to confirm these. One that is `deleted` only waits to be deleted once more. */
export const unconfirmedGarbage = (
  session: Session,
  tenantId: string,
  afterId: string,
  limit: number,
): Promise<Garbage[]> =>
  select(
    session,
    tables.garbage,
    "where tenant_id = ? and content_id > ? and state <> 'deleted' order by content_id limit ?",
    [tenantId, afterId, limit],
  );

export const failingCollection = async (session: Session, tenantId: string): Promise<Task | undefined> =>
  (await select(session, tables.tasks, "where tenant_id = ? and job in ('garbage', 'stuck-garbage')", [tenantId])).find(
    (task) => task.failures > 0,
  );

/** The columns that hold a tenant's own words, in tables whose rows are numbered. */
const BLANKED = {
  events: "key = ''",
  audit:
    "before = null, after = null, resource = 'tenant/' || (select name from tenants where tenant_id = audit.tenant_id)",
};

export type BlankedTable = keyof typeof BLANKED;

export const BLANKED_TABLES = Object.keys(BLANKED) as BlankedTable[];

export const nextNumberIn = (session: Session, table: BlankedTable, tenantId: string, from: number) =>
  scalar<number>(session, `select number from ${table} where tenant_id = ? and number >= ? order by number limit 1`, [
    tenantId,
    from,
  ]);

export const blankRows = (table: BlankedTable, tenantId: string, from: number, before: number): Statement => ({
  sql: `update ${table} set ${BLANKED[table]} where tenant_id = ? and number >= ? and number < ? returning 1`,
  params: [tenantId, from, before],
});
