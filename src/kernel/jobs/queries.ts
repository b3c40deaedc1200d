import type { Committer } from "../committer.ts";
import { UNHURRIED } from "../committer.ts";
import { pointReads, type Session, scalar, select } from "../db/database.ts";
import { SERVICE_ID } from "../scopes.ts";
import type { JobName, Task } from "./rows.ts";
import { leasesTable, tasksTable } from "./rows.ts";

export const earliestDueMs = (session: Session, job: JobName): Promise<number | null> =>
  scalar(
    pointReads(session),
    "select due_at_ms from tasks where job = ? and due_at_ms is not null order by due_at_ms limit 1",
    [job],
  );

export async function dueTenantIds(session: Session, job: JobName, nowMs: number, limit: number): Promise<string[]> {
  const sql = "select tenant_id from tasks where job = ? and due_at_ms <= ? order by due_at_ms limit ?";
  return (await pointReads(session).query(sql, [job, nowMs, limit])).map(String);
}

/** The tasks that are waiting after a failure, or paused. */
export const failingTasks = (
  session: Session,
  after: [tenantId: string, job: string],
  limit: number,
): Promise<Task[]> =>
  select(session, tasksTable, "where failures > 0 and (tenant_id, job) > (?, ?) order by tenant_id, job limit ?", [
    ...after,
    limit,
  ]);

export const listLeases = (session: Session) => select(pointReads(session), leasesTable, "order by job");

/** One holder's leases or, without one, all of them. */
export async function dropLeases(committer: Committer, holder?: string): Promise<void> {
  const clause = holder ? { sql: "where holder = ?", params: [holder] } : { sql: "", params: [] };
  await committer.submit("deleteRows", SERVICE_ID, { table: leasesTable.table, ...clause }, UNHURRIED);
}

export const serviceTask = async (session: Session, job: JobName): Promise<Task | undefined> =>
  (await select(pointReads(session), tasksTable, "where tenant_id = ? and job = ?", [SERVICE_ID, job]))[0];
