import { allOf, containing } from "../db/conditions.ts";
import { type Session, select } from "../db/database.ts";
import { SERVICE_ID } from "../scopes.ts";
import type { AuditEntry } from "./rows.ts";
import { auditTable } from "./rows.ts";

export type AuditPlace = [atMs: number, tenantId: string, number: number];

/** Other reads take their turns between statements, so none may look through more rows than this. */
export const STRETCH_ROWS = 2000;

export interface AuditSearch {
  tenantId?: string | undefined;
  /** With `tenantId`: the service's own rows about that tenant count too, such as its credits. */
  alsoAbout?: { resource: string; fromMs: number } | undefined;
  actor?: string | undefined;
  action?: string | undefined;
  resource?: string | undefined;
  fromMs: number;
}

const PLACE = "(at_ms, tenant_id, number)";
const NEWEST_FIRST = "order by at_ms desc, tenant_id desc, number desc";

/** Newest first. */
export async function listAudit(
  session: Session,
  { tenantId, alsoAbout, actor, action, resource, fromMs }: AuditSearch,
  before: AuditPlace,
  limit: number,
): Promise<AuditEntry[]> {
  const [filter, filterParams] = allOf(
    ["at_ms > 0"],
    // The `||` keeps the planner off the primary key, where a tenant's rows would all be read for each stretch.
    tenantId === undefined
      ? undefined
      : alsoAbout
        ? [
            "(tenant_id || '' = ? or (tenant_id || '' = ? and resource = ? and at_ms + 0 >= ?))",
            tenantId,
            SERVICE_ID,
            alsoAbout.resource,
            alsoAbout.fromMs,
          ]
        : ["tenant_id || '' = ?", tenantId],
    containing(actor, "actor"),
    containing(action, "action"),
    containing(resource, "resource"),
  );
  const oldest: AuditPlace = [fromMs, "", 0];
  // It comes first in each clause, or SQLite would take `at_ms > 0` for the end of its search.
  const within = `${PLACE} < (?, ?, ?) and ${PLACE} >= (?, ?, ?)`;
  const found: AuditEntry[] = [];
  for (let from: AuditPlace | undefined = before; from && found.length < limit; ) {
    const [to] = (await session.query(
      `select at_ms, tenant_id, number from audit where ${within} and at_ms > 0 ${NEWEST_FIRST} limit 1 offset ${STRETCH_ROWS - 1}`,
      [...from, ...oldest],
    )) as AuditPlace[];
    const params = [...from, ...(to ?? oldest), ...filterParams, limit - found.length];
    found.push(...(await select(session, auditTable, `where ${within} and ${filter} ${NEWEST_FIRST} limit ?`, params)));
    from = to;
  }
  return found;
}
