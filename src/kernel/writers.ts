// On PostgreSQL each process counts its commits in a row of its own, and remembers the count. A database whose row
// has fewer has gone back.
import { pointReads, type Session, scalar } from "./db/database.ts";

/** What a process knows of the database. A batch that carries a claim does nothing unless it still holds. */
export interface WriterClaim {
  writerId: string;
  /** The count after its last acknowledged change. */
  commits: number;
  instance: string;
}

/** Names the running database. It changes with a restart, a failover, and a restore into a server that kept running. */
export const INSTANCE_SQL =
  "left(md5(extract(epoch from pg_postmaster_start_time()) || pg_relation_filepath('writers')), 16)";

/** Not the clock that Plimsoll believes: it only tells how long a writer has been silent. */
export const HOST_MS_SQL = "floor(extract(epoch from clock_timestamp()) * 1000)";

/** A writer that lives renews its row every few seconds. */
export const SILENT_MS = 30_000;

/** The processes that are running on a PostgreSQL database, and those that were killed a moment ago. */
export async function liveWriterIds(session: Session): Promise<string[]> {
  const sql = `select writer_id from writers where is_open and seen_at_ms >= ${HOST_MS_SQL} - ${SILENT_MS}`;
  return (await pointReads(session).query(sql)).map(([writerId]) => String(writerId));
}

/** No claim holds while a database that has gone back is being made safe. */
const HOLDS = `writer_id = ? and commits >= ? and instance = ? and instance = ${INSTANCE_SQL} and is_open
  and not exists (select 1 from deployment where name = 'rewinding')`;

const paramsOf = ({ writerId, commits, instance }: WriterClaim) => [writerId, commits, instance];

export const claimHolds = async (session: Session, claim: WriterClaim): Promise<boolean> =>
  (await scalar(pointReads(session), `select 1 from writers where ${HOLDS}`, paramsOf(claim))) !== null;

/** Shows that the writer lives, and counts a commit. Returns the new count, or null if the claim no longer holds. */
export const renewClaim = (session: Session, claim: WriterClaim): Promise<number | null> =>
  scalar(
    pointReads(session),
    `update writers set commits = commits + 1, seen_at_ms = ${HOST_MS_SQL} where ${HOLDS} returning commits`,
    paramsOf(claim),
  );
