import type { JobName, Task } from "../../ledger/rows.ts";
import type { Committer } from "../committer.ts";
import { type Session, scalar, select } from "../database.ts";
import * as tables from "../tables.ts";

export const earliestDueMs = (session: Session, job: JobName): Promise<number | null> =>
  scalar(session, "select min(due_at_ms) from tasks where job = ?", [job]);

export async function dueTenantIds(session: Session, job: JobName, nowMs: number, limit: number): Promise<string[]> {
  const sql = "select tenant_id from tasks where job = ? and due_at_ms <= ? order by due_at_ms limit ?";
  return (await session.query(sql, [job, nowMs, limit])).map(String);
}

/** The tasks that are waiting after a failure, or paused. */
export const failingTasks = (
  session: Session,
  after: [tenantId: string, job: string],
  limit: number,
): Promise<Task[]> =>
  select(session, tables.tasks, "where failures > 0 and (tenant_id, job) > (?, ?) order by tenant_id, job limit ?", [
    ...after,
    limit,
  ]);

export const listLeases = (session: Session) => select(session, tables.leases, "order by job");

/** Takes the lease if it is free or lapsed, and renews it if it is already the holder's. Tells whether it now is. */
export async function takeLease(
  committer: Committer,
  job: JobName,
  holder: string,
  nowMs: number,
  expiresAtMs: number,
): Promise<boolean> {
  // Not one upsert, which would lock the row of a lease that it cannot take, and hold up its holder.
  const taken = await Promise.all([
    committer.execute({
      sql: "update leases set holder = ?, expires_at_ms = ? where job = ? and (holder = ? or expires_at_ms <= ?) returning job",
      params: [holder, expiresAtMs, job, holder, nowMs],
    }),
    committer.execute({
      sql: "insert into leases (job, holder, expires_at_ms) values (?, ?, ?) on conflict (job) do nothing returning job",
      params: [job, holder, expiresAtMs],
    }),
  ]);
  return taken.flat().length > 0;
}

/** One holder's leases or, without one, all of them. */
export async function dropLeases(committer: Committer, holder?: string): Promise<void> {
  await committer.execute(
    holder
      ? { sql: "delete from leases where holder = ?", params: [holder] }
      : { sql: "delete from leases", params: [] },
  );
}
