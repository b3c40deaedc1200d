import { hasCode, PlimsollError } from "../base/errors.ts";
import { pointReads, type Session, select } from "../kernel/db/database.ts";
import type { Bucket, Tenant } from "../ledger/rows.ts";
import { bucketsTable, tenantsTable } from "../ledger/tables.ts";

const BUCKETS_PER_PAGE = 250;

export async function tenantNamed(session: Session, name: string): Promise<Tenant> {
  const [tenant] = await select(pointReads(session), tenantsTable, "where live and name = ?", [name]);
  if (!tenant) throw new PlimsollError("NoSuchTenant", `There is no tenant "${name}".`);
  return tenant;
}

export async function bucketNamed(session: Session, name: string): Promise<Bucket> {
  const [bucket] = await select(pointReads(session), bucketsTable, "where name = ?", [name]);
  if (!bucket) throw new PlimsollError("NoSuchBucket", `There is no bucket "${name}".`);
  return bucket;
}

export const tenantsById = tenantsTable.by(["tenantId"]);

/** A deleted tenant is found too. */
export const tenantById = async (session: Session, tenantId: string): Promise<Tenant | undefined> =>
  (await select(pointReads(session), tenantsTable, "where tenant_id = ?", [tenantId]))[0];

export const listTenants = (session: Session, afterName: string, limit: number): Promise<Tenant[]> =>
  select(session, tenantsTable, "where live and name > ? order by name limit ?", [afterName, limit]);

/** One tenant's buckets or, without `tenantId`, everyone's. */
export function listBuckets(
  session: Session,
  { tenantId, prefix = "" }: { tenantId?: string | undefined; prefix?: string | undefined },
  afterName: string,
  limit: number,
): Promise<Bucket[]> {
  const [owner, params] = tenantId === undefined ? ["", []] : ["tenant_id = ? and", [tenantId]];
  const clause = `where ${owner} name > ? and name >= ? and name < ? order by name limit ?`;
  return select(session, bucketsTable, clause, [...params, afterName, prefix, `${prefix}~`, limit]);
}

/** All of a tenant's buckets by name, in pages that take little time and memory. The last may be empty. */
export async function* bucketPages(
  session: Session,
  filter: { tenantId: string; prefix?: string | undefined },
  afterName = "",
): AsyncIterable<Bucket[]> {
  for (let after: string | undefined = afterName; after !== undefined; ) {
    const page = await listBuckets(session, filter, after, BUCKETS_PER_PAGE);
    after = page[BUCKETS_PER_PAGE - 1]?.name;
    yield page;
  }
}

/** The live tenant of that name or, failing that, the last that had it. */
export async function lastTenantNamed(session: Session, name: string): Promise<Tenant> {
  return tenantNamed(session, name).catch(
    async (error) => (await lastDeletedTenant(session, name)) ?? Promise.reject(error),
  );
}

export async function lastDeletedTenant(
  session: Session,
  name: string,
  createdBeforeMs = Number.MAX_SAFE_INTEGER,
): Promise<Tenant | undefined> {
  const clause = "where not live and name = ? and created_at_ms < ? order by created_at_ms desc limit 1";
  return (await select(pointReads(session), tenantsTable, clause, [name, createdBeforeMs]))[0];
}

export async function withOwners<Row extends { tenantId: string }>(
  session: Session,
  rows: Row[],
): Promise<(Row & { owner: Tenant })[]> {
  const distinct = [...new Map(rows.map((row) => [row.tenantId, row])).values()];
  const owners = new Map((await session.lookUp(tenantsById, distinct)).flat().map((owner) => [owner.tenantId, owner]));
  // A tenant's row is never deleted.
  return rows.map((row) => ({ ...row, owner: owners.get(row.tenantId) as Tenant }));
}

/** The last tenant of that name or, failing that, the one with that id. */
export const tenantByNameOrId = (session: Session, nameOrId: string): Promise<Tenant> =>
  lastTenantNamed(session, nameOrId).catch(async (error) => {
    const mayBeId = hasCode(error, "NoSuchTenant");
    return (mayBeId && (await tenantById(session, nameOrId))) || Promise.reject(error);
  });
