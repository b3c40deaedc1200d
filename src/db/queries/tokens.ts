import type { Token } from "../../ledger/rows.ts";
import { type Session, select } from "../database.ts";
import * as tables from "../tables.ts";

export { SERVICE_ID } from "../../ledger/plans.ts";
export type { Token };

export const tokenByHash = async (session: Session, sha256: string): Promise<Token | undefined> =>
  (await select(session, tables.tokens, "where sha256 = ?", [sha256]))[0];

export const listTokens = (session: Session, afterId: string, limit: number): Promise<Token[]> =>
  select(session, tables.tokens, "where token_id > ? order by token_id limit ?", [afterId, limit]);
