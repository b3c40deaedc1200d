import { PlimsollError } from "../../base/errors.ts";
import { type Session, select } from "../../kernel/db/database.ts";
import { namesOf } from "../../kernel/db/table.ts";
import type { Selection } from "../../kernel/selection.ts";
import { type Finding, type Report, reportFindingsTable, reportLinesTable, reportsTable } from "./tables.ts";

const ROWS_PER_DELETE = 2000;
const FINDINGS_PER_PAGE = 1000;
const FINISHED = "finished_at_ms is not null";

/** Newest first. */
export const listReports = (session: Session, beforeId: string | undefined, limit: number): Promise<Report[]> =>
  select(session, reportsTable, `where report_id < ? and ${FINISHED} order by report_id desc limit ?`, [
    beforeId ?? "~",
    limit,
  ]);

export async function reportById(session: Session, reportId: string): Promise<Report> {
  const [report] = await select(session, reportsTable, `where report_id = ? and ${FINISHED}`, [reportId]);
  if (!report) throw new PlimsollError("NoSuchReport");
  return report;
}

/** The newest report that covers every tenant and is complete. */
export async function lastReconciliation(session: Session): Promise<Report | undefined> {
  const clause = `where report_id < ? and ${FINISHED} and tenant is null order by report_id desc limit 1`;
  for (let beforeId = "~"; ; ) {
    const [report] = await select(session, reportsTable, clause, [beforeId]);
    if (!report?.summary.failure) return report;
    beforeId = report.reportId;
  }
}

export const linesOf = (session: Session, reportId: string, afterTenant: string, limit: number, verdict = "") =>
  select(
    session,
    reportLinesTable,
    "where report_id = ? and tenant > ? and ? in ('', verdict) order by tenant limit ?",
    [reportId, afterTenant, verdict, limit],
  );

export const lineOf = async (session: Session, reportId: string, tenant: string) =>
  (await select(session, reportLinesTable, "where report_id = ? and tenant = ?", [reportId, tenant]))[0];

export const linesWithStrays = (session: Session, reportId: string) =>
  select(session, reportLinesTable, "where report_id = ? and stray_count > 0 order by tenant", [reportId]);

export type FindingPlace = [tenant: string, number: number];

export function findingsOf(
  session: Session,
  reportId: string,
  { tenant, kind = "" }: { tenant?: string | undefined; kind?: string | undefined },
  [afterTenant, afterNumber]: FindingPlace,
  limit: number,
): Promise<Finding[]> {
  const stretch = tenant === undefined ? "(tenant, number) > (?, ?)" : "tenant = ? and number > ?";
  const clause = `where report_id = ? and ${stretch} and ? in ('', kind) order by tenant, number limit ?`;
  return select(session, reportFindingsTable, clause, [reportId, tenant ?? afterTenant, afterNumber, kind, limit]);
}

/** All of a tenant's findings, or those of one kind, a page at a time. */
export async function* findingsIn(
  session: Session,
  reportId: string,
  { tenant }: Pick<Finding, "tenant">,
  kind?: Finding["kind"],
): AsyncIterable<Finding[]> {
  for (let after = 0; ; ) {
    const page = await findingsOf(session, reportId, { tenant, kind }, [tenant, after], FINDINGS_PER_PAGE);
    if (page.length === 0) return;
    yield page;
    after = page.at(-1)?.number ?? 0;
  }
}

export const oldestReport = async (session: Session): Promise<Report | undefined> =>
  (await select(session, reportsTable, "where report_id > '' order by report_id limit 1"))[0];

/** A report's rows, in the order in which to delete them. Each selection is repeated until it finds none. */
export const rowsOfReport = (reportId: string): Selection[] =>
  [reportFindingsTable, reportLinesTable, reportsTable].map(({ table, primaryKey }) => ({
    table,
    sql: `where report_id = ? order by ${namesOf(primaryKey)} limit ${ROWS_PER_DELETE}`,
    params: [reportId],
  }));

/** By how many bytes each bucket's counters stood above its rows at its last recount. Any other bucket's is zero. */
export async function largestDrifts(
  session: Session,
  limit: number,
): Promise<{ bucket: string; driftBytes: number }[]> {
  const rows = await session.query(
    `select * from (
       select (select name from buckets where (buckets.tenant_id, buckets.bucket_id) = (recounts.tenant_id, recounts.bucket_id)) as name,
              drift_bytes from recounts) as found
     where name is not null order by abs(drift_bytes) desc, name limit ?`,
    [limit],
  );
  return rows.map(([bucket, bytes]) => ({ bucket: String(bucket), driftBytes: Number(bytes) }));
}
