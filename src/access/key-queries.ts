import { pointReads, type Session, select } from "../kernel/db/database.ts";
import type { AccessKey } from "./rows.ts";
import { accessKeysTable } from "./tables.ts";

export const findAccessKey = async (session: Session, accessKeyId: string): Promise<AccessKey | undefined> =>
  (await select(pointReads(session), accessKeysTable, "where access_key_id = ?", [accessKeyId]))[0];

export const listAccessKeys = (
  session: Session,
  tenantId: string,
  afterId: string,
  limit: number,
): Promise<AccessKey[]> =>
  select(session, accessKeysTable, "where tenant_id = ? and access_key_id > ? order by access_key_id limit ?", [
    tenantId,
    afterId,
    limit,
  ]);
