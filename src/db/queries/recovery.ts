// What restores, copies and purges ask of the database.
import { SERVICE_ID } from "../../ledger/plans.ts";
import { RESTORED } from "../../ledger/restore.ts";
import type { Session } from "../database.ts";

/** The jobs that a restore has paused, and that nobody has resumed. */
export const pausedByRestore = async (session: Session): Promise<string[]> =>
  (await session.query("select job from tasks where tenant_id = ? and code = ?", [SERVICE_ID, RESTORED])).map(String);
