import { pointReads, type Session, select } from "../kernel/db/database.ts";
import type { Selection } from "../kernel/selection.ts";
import type { Login } from "./rows.ts";
import { loginsTable } from "./tables.ts";

export const findLogin = async (session: Session, loginId: string): Promise<Login | undefined> =>
  (await select(pointReads(session), loginsTable, "where login_id = ?", [loginId]))[0];

/** Any beyond the limit are left to the next login. `> 0` is the condition of their index. */
export const expiredLogins = (nowMs: number): Selection => ({
  table: loginsTable.table,
  sql: "where expires_at_ms > 0 and expires_at_ms <= ? limit 1000",
  params: [nowMs],
});
