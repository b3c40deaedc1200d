import { pointReads, type Session, select } from "../kernel/db/database.ts";
import type { Token } from "./rows.ts";
import { tokensTable } from "./tables.ts";

export type { Token };

export const tokenByHash = async (session: Session, sha256: string): Promise<Token | undefined> =>
  (await select(pointReads(session), tokensTable, "where sha256 = ?", [sha256]))[0];

export const listTokens = (session: Session, afterId: string, limit: number): Promise<Token[]> =>
  select(session, tokensTable, "where token_id > ? order by token_id limit ?", [afterId, limit]);
