import type { Txn } from "./command.ts";
import { addTo, chargedBytes, chargedObjects, countersOf } from "./counters.ts";
import { foldersCovering, isCounted, saveFolder } from "./folders.ts";
import { bucketLimits, folderLimits, tenantLimits } from "./plans.ts";
import type { BucketQuota } from "./quotas.ts";
import { type LimitName, Refusal } from "./refusal.ts";
import type { Folder } from "./rows/folders.ts";
import type { Bucket, Counters, Kind, Tenant } from "./rows.ts";

export const findBucket = (txn: Txn, bucketId: string): Bucket | undefined =>
  txn.books.buckets.get(txn.tenant.tenantId, bucketId);

/** Makes the `decide` of a command that is refused unless its bucket exists. */
export const inBucket =
  <Input, Result>(decide: (txn: Txn, bucket: Bucket, input: Input) => Result) =>
  (txn: Txn, input: Input & { bucketId: string }): Result | Refusal => {
    const bucket = findBucket(txn, input.bucketId);
    return bucket ? decide(txn, bucket, input) : new Refusal("NoSuchBucket");
  };

/** Adds a change at a key to every account that covers it. */
export function post(txn: Txn, bucket: Bucket, key: string, change: Partial<Counters>): void {
  postToOwners(txn, bucket, change);
  if (!bucket.folderIndex) return;
  for (const folder of foldersCovering(txn.books, bucket, key)) {
    if (!isCounted(folder, key)) continue;
    addTo(folder, change);
    saveFolder(txn.books, folder);
  }
}

/** For a change that has no key, such as garbage. That can outlive its bucket, and then only the tenant has it. */
export function postToOwners({ tenant, books }: Txn, bucket: Bucket | undefined, change: Partial<Counters>): void {
  addTo(tenant, change);
  books.tenants.put(tenant);
  if (!bucket) return;
  addTo(bucket, change);
  books.buckets.put(bucket);
}

/** What a write would add. Limits never refuse a write that adds nothing. */
export interface Demand {
  bytes: number;
  objects: number;
  /** The whole object, for the caps on one. */
  object?: { sizeBytes: number; kind: Kind };
  /** Bytes now charged that the write would release, or that stand aside for it. */
  freedBytes?: number;
}

/** Checks every account that covers the key or, without one, the bucket and its tenant. */
export function checkRoom(txn: Txn, bucket: Bucket, key: string | undefined, demand: Demand): Refusal | undefined {
  const { tenant, plan, nowMs } = txn;
  const { object, bytes, objects, freedBytes = 0 } = demand;
  const check = (
    account: Tenant | Bucket | Folder,
    limit: LimitName,
    value: number | null | undefined,
    held: number,
    asked: number,
  ) =>
    asked > 0 && held + asked > (value ?? Infinity) ? overQuota(txn, account, limit, value ?? 0, asked) : undefined;
  const checkWithin = (account: Bucket | Folder, limits: BucketQuota) =>
    (object && check(account, "maxBytesPerObject", limits.maxBytesPerObject, 0, object.sizeBytes)) ??
    (object &&
      check(account, `maxBytesByKind.${object.kind}`, limits.maxBytesByKind?.[object.kind], 0, object.sizeBytes)) ??
    check(account, "maxBytes", limits.maxBytes, chargedBytes(account) - freedBytes, bytes) ??
    check(account, "maxObjects", limits.maxObjects, chargedObjects(account), objects);

  for (const folder of bucket.folderIndex && key !== undefined ? foldersCovering(txn.books, bucket, key) : []) {
    const refusal = checkWithin(folder, folderLimits(folder, bucket, nowMs));
    if (refusal) return refusal;
  }
  const { totalMaxBytes, totalMaxObjects } = tenantLimits(tenant, plan, nowMs);
  return (
    checkWithin(bucket, bucketLimits(bucket, plan, nowMs)) ??
    check(tenant, "totalMaxBytes", totalMaxBytes, chargedBytes(tenant) - freedBytes, bytes) ??
    check(tenant, "totalMaxObjects", totalMaxObjects, chargedObjects(tenant), objects)
  );
}

export function overQuota(
  txn: Txn,
  account: Tenant | Bucket | Folder,
  limit: LimitName,
  limitValue: number,
  asked: number,
): Refusal {
  const held = "buckets" in account ? { ...countersOf(account), buckets: account.buckets } : countersOf(account);
  return new Refusal("QuotaExceeded", { ...titleOf(txn, account), limit, limitValue, asked, held });
}

/** A folder goes by its bucket's name and its prefix. */
export function titleOf(txn: Txn, account: Tenant | Bucket | Folder) {
  const { name } = account;
  if ("ruleId" in account)
    return { scope: "folder", name: `${findBucket(txn, account.bucketId)?.name}/${name}` } as const;
  return { scope: "bucketId" in account ? "bucket" : "tenant", name } as const;
}
