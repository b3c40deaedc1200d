// The table of the processes that write to PostgreSQL. It is changed by single statements and not by commands, since
// every batch begins by locking its own writer's row, and runs only if that row is in order.
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { DAY_MS } from "../../base/time.ts";
import { pointReads, type Session, scalar } from "../../kernel/db/database.ts";
import { HOST_MS_SQL, INSTANCE_SQL, SILENT_MS, type WriterClaim } from "../../kernel/writers.ts";

export interface Writer extends WriterClaim {
  lineage: string;
  /** False once the database is known to have all of its commits. */
  isOpen: boolean;
}

export interface Identity {
  instance: string;
  /** Unlike the instance, it outlasts a restart. A promotion, a recovery to a point in time and a dump change it. */
  lineage: string;
}

const hasChanged = () =>
  new PlimsollError("DatabaseUnavailable", undefined, { cause: "it is a standby, or has just been replaced" });

export async function identify(session: Session): Promise<Identity> {
  const [[instance, path, isStandby] = []] = await pointReads(session).query(
    `select ${INSTANCE_SQL}, pg_relation_filepath('writers'), pg_is_in_recovery()`,
  );
  if (isStandby) throw hasChanged();
  // The name of a log file begins with the timeline. Some hosted services withhold these functions, and then every
  // restart may be a failover.
  const timeline = await scalar(
    pointReads(session),
    "select system_identifier || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8) from pg_control_system()",
  ).catch((error) => (hasCode(error, "DatabaseUnavailable") ? Promise.reject(error) : instance));
  return { instance: String(instance), lineage: `${timeline}/${path}` };
}

export async function listWriters(session: Session): Promise<Writer[]> {
  const rows = await pointReads(session).query("select writer_id, commits, instance, lineage, is_open from writers");
  return (rows as [string, number, string, string, boolean][]).map(
    ([writerId, commits, instance, lineage, isOpen]) => ({ writerId, commits, instance, lineage, isOpen }),
  );
}

/** Gives a writer's row more than `commits`. It fails unless the database is still the one that was reviewed. */
async function advance(session: Session, reviewed: Identity, writer: WriterClaim, isOpen: boolean, alsoSet = "") {
  const commits = await scalar<number>(
    pointReads(session),
    `insert into writers (writer_id, commits, instance, lineage, is_open, seen_at_ms)
     select ?, ?::bigint + 1, ?, ?, ${isOpen}, ${HOST_MS_SQL} where ${INSTANCE_SQL} = ?
     on conflict (writer_id) do update set commits = greatest(writers.commits + 1, excluded.commits) ${alsoSet}
     returning commits`,
    [writer.writerId, writer.commits, writer.instance, reviewed.lineage, reviewed.instance],
  );
  if (commits === null) throw hasChanged();
  return commits;
}

/** Opens this process's own row, and returns its claim. */
export async function openWriter(
  session: Session,
  reviewed: Identity,
  last: Omit<WriterClaim, "instance">,
): Promise<WriterClaim> {
  const claim = { writerId: last.writerId, commits: last.commits, instance: reviewed.instance };
  const alsoSet = ["instance", "lineage", "is_open", "seen_at_ms"].map((name) => `, ${name} = excluded.${name}`);
  return { ...claim, commits: await advance(session, reviewed, claim, true, alsoSet.join("")) };
}

/** The loss of a writer's commits has been dealt with, and must not be found a second time. */
export async function writeOff(session: Session, reviewed: Identity, lost: WriterClaim): Promise<void> {
  await advance(session, reviewed, lost, false);
}

/** Does nothing to a writer that has moved on to another instance. */
export async function closeWriter(session: Session, { writerId, instance }: WriterClaim): Promise<void> {
  await pointReads(session).query("update writers set is_open = false where writer_id = ? and instance = ?", [
    writerId,
    instance,
  ]);
}

/** A database that has run on since a writer died has all of that writer's commits. */
export async function closeSilentWriters(session: Session): Promise<void> {
  await pointReads(session).query(
    `update writers set is_open = false
     where is_open and instance = ${INSTANCE_SQL} and seen_at_ms < ${HOST_MS_SQL} - ${SILENT_MS}`,
  );
}

/** A row goes long after its watermarks, which another replica may have just listed. */
export async function deleteOldWriter(session: Session, { writerId }: Writer): Promise<void> {
  await session.query(
    `delete from writers where writer_id = ? and not is_open and seen_at_ms < ${HOST_MS_SQL} - ${DAY_MS}`,
    [writerId],
  );
}
