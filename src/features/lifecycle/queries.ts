import { LRUCache } from "lru-cache";
import type { Session } from "../../kernel/db/database.ts";
import type { LifecycleRule } from "./rules.ts";

/** The rules that each tenant's jobs read last. A walk takes many turns, and its rules may be megabytes long. */
const recent = new LRUCache<string, { bucketId: string; revisions: string; rules: LifecycleRule[] }>({
  max: 64,
  maxSize: 16 * 2 ** 20,
});

/** The first of a tenant's buckets with lifecycle rules, from an id on. One statement, so that the revision is that of the rules. */
export async function nextLifecycle(session: Session, tenantId: string, fromBucketId: string) {
  const known = recent.get(tenantId);
  const [row] = await session.query(
    `select bucket_id, case when bucket_id = ? and revisions = ? then null else document end, revisions
     from configurations join buckets using (tenant_id, bucket_id)
     where tenant_id = ? and bucket_id >= ? and kind = 'lifecycle' order by bucket_id limit 1`,
    [known?.bucketId ?? "", known?.revisions ?? "", tenantId, fromBucketId],
  );
  if (!row) return undefined;
  const [bucketId, document, revisions] = row as [string, string | null, string];
  const rules: LifecycleRule[] = document === null ? known?.rules : JSON.parse(document);
  if (document !== null) recent.set(tenantId, { bucketId, revisions, rules }, { size: document.length });
  return { tenantId, bucketId, rules, revision: JSON.parse(revisions).lifecycle as string };
}
