import { PlimsollError } from "../../base/errors.ts";
import { readClock } from "../clock/believed-time.ts";
import { doubtOf } from "../clock/leap.ts";
import { pointReads, type Session } from "../db/database.ts";
import { readFact } from "../facts.ts";
import { SERVICE_ID } from "../scopes.ts";
import { type JobName, RESTORED } from "./rows.ts";

/** The jobs that a restore has paused, and that nobody has resumed. */
export const pausedByRestore = async (session: Session): Promise<string[]> =>
  (
    await pointReads(session).query("select job from tasks where tenant_id = ? and code = ?", [SERVICE_ID, RESTORED])
  ).map(String);

/** Whether the database has restarted or been replaced, and is not yet known to have lost nothing. */
export const isUnverified = async (session: Session): Promise<boolean> =>
  (await readFact(session, "unverified")) !== null;

/** For an irreversible job. The wait is asked about first, since a pause begins before the wait ends. */
export const isHeldBack = async (session: Session, job: JobName): Promise<boolean> =>
  (await isUnverified(session)) || (await pausedByRestore(session)).includes(job);

/** Guards an irreversible request. Throws while a restore has paused `job` (by default, any job) or the clock is doubted. */
export async function refuseWhilePaused(session: Session, job?: JobName): Promise<void> {
  if (await isUnverified(session)) {
    throw new PlimsollError(
      "DeletionsPaused",
      "The database has restarted or been replaced. Deletions and closings wait until it is known to have lost nothing. Try again in two minutes.",
    );
  }
  const paused = await pausedByRestore(session);
  if (job ? paused.includes(job) : paused.length > 0) throw new PlimsollError("DeletionsPaused");
  if (doubtOf(await readClock(session))) throw new PlimsollError("ClockDoubted");
}
