import type { AuditEntry } from "../../ledger/rows.ts";
import { type Session, select } from "../database.ts";
import * as tables from "../tables.ts";

export type AuditPlace = [atMs: number, tenantId: string, number: number];

/** Newest first. */
export function listAudit(session: Session, before: AuditPlace | undefined, limit: number): Promise<AuditEntry[]> {
  const clause =
    "where at_ms > 0 and (at_ms, tenant_id, number) < (?, ?, ?) order by at_ms desc, tenant_id desc, number desc limit ?";
  return select(session, tables.audit, clause, [...(before ?? [Number.MAX_SAFE_INTEGER, "", 0]), limit]);
}
