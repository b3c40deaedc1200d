// A tenant may delete its buckets, but must not shed the operator's limits by deleting one and making it again.
import type { Loader } from "../kernel/loader.ts";
import type { Txn } from "./command.ts";
import { setFolderLimits } from "./folder-limits.ts";
import { find } from "./lookups.ts";
import { bucketQuotaOf, folderQuotaOf, hasLimits } from "./quotas.ts";
import type { Folder } from "./rows/folders.ts";
import type { Bucket } from "./rows.ts";
import { keptLimitsTable } from "./tables.ts";

export const loadNamedFolders = (loader: Loader, { bucketId }: { bucketId: string }): void =>
  loader.find(find.namedFolders, { tenantId: loader.scopeId, bucketId });

export const loadKeptLimits = (loader: Loader, { name }: { name: string }): void =>
  loader.find(find.keptLimits, { tenantId: loader.scopeId, name });

export function keepLimits(txn: Txn, bucket: Bucket, namedFolders: Folder[]): void {
  const rules = (bucket.folderIndex?.rules ?? []).map(({ pattern, limits }) => ({ prefix: pattern, limits }));
  const named = namedFolders.map((folder) => ({ prefix: folder.name, limits: folderQuotaOf(folder) }));
  const folders = [...rules, ...named].filter(({ limits }) => hasLimits(limits));
  const quota = bucketQuotaOf(bucket);
  if (hasLimits(quota) || folders.length > 0)
    txn.rows(keptLimitsTable).put({ tenantId: bucket.tenantId, name: bucket.name, quota, folders });
}

/** For a bucket that has just been created. */
export function restoreLimits(txn: Txn, bucket: Bucket): void {
  const kept = txn.rows(keptLimitsTable).get(bucket.tenantId, bucket.name);
  if (!kept) return;
  txn.rows(keptLimitsTable).delete(kept);
  Object.assign(bucket, kept.quota);
  for (const { prefix, limits } of kept.folders)
    setFolderLimits(txn, bucket, prefix, { quota: limits, ownerLimits: null }, true);
}
