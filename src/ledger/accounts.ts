import type { Txn } from "./command.ts";
import { type LimitName, Refusal } from "./refusal.ts";
import type { Account, Bucket, Counters, Tenant } from "./rows.ts";

export const countersOf = (account: Partial<Counters>): Counters => ({
  usedBytes: account.usedBytes ?? 0,
  usedObjects: account.usedObjects ?? 0,
  noncurrentBytes: account.noncurrentBytes ?? 0,
  partBytes: account.partBytes ?? 0,
  reservedBytes: account.reservedBytes ?? 0,
  reservedObjects: account.reservedObjects ?? 0,
  creditBytes: account.creditBytes ?? 0,
  garbageBytes: account.garbageBytes ?? 0,
});

export const emptyAccount = (name: string): Account => ({ ...countersOf({}), name, maxBytes: null, maxObjects: null });

/** What a byte limit tests. */
export const chargedBytes = (account: Counters): number =>
  account.usedBytes + account.partBytes + account.reservedBytes - account.creditBytes;

export const availableBytes = (account: Account): number | null =>
  account.maxBytes === null ? null : Math.max(0, account.maxBytes - chargedBytes(account));

export const findBucket = (txn: Txn, bucketId: string): Bucket | undefined =>
  txn.books.buckets.get(txn.tenant.tenantId, bucketId);

/** Makes the `decide` of a command that is refused unless its bucket exists. */
export const inBucket =
  <Input, Result>(decide: (txn: Txn, bucket: Bucket, input: Input) => Result) =>
  (txn: Txn, input: Input & { bucketId: string }): Result | Refusal => {
    const bucket = findBucket(txn, input.bucketId);
    return bucket ? decide(txn, bucket, input) : new Refusal("NoSuchBucket");
  };

/** Adds a change to every account that covers it. Garbage can outlive its bucket, and then only the tenant does. */
export function post(txn: Txn, bucket: Bucket | undefined, change: Partial<Counters>): void {
  const { tenant, books } = txn;
  for (const name in change) {
    const counter = name as keyof Counters;
    const delta = change[counter] ?? 0;
    tenant[counter] += delta;
    if (bucket) bucket[counter] += delta;
  }
  books.tenants.put(tenant);
  if (bucket) books.buckets.put(bucket);
}

/** What a write would add. Limits never refuse a write that adds nothing. */
export interface Demand {
  bytes: number;
  objects: number;
  /** The size of the whole object, for the per-object cap. */
  objectBytes?: number;
  /** Bytes now charged that the write would release, or that stand aside for it. */
  freedBytes?: number;
}

export function checkRoom(txn: Txn, bucket: Bucket, demand: Demand): Refusal | undefined {
  const { objectBytes = 0 } = demand;
  if (bucket.maxBytesPerObject !== null && objectBytes > bucket.maxBytesPerObject) {
    return overQuota(bucket, "maxBytesPerObject", bucket.maxBytesPerObject, objectBytes);
  }
  return (
    checkAccount(bucket, demand, "maxBytes", "maxObjects") ??
    checkAccount(txn.tenant, demand, "totalMaxBytes", "totalMaxObjects")
  );
}

function checkAccount(account: Tenant | Bucket, demand: Demand, byteLimit: LimitName, objectLimit: LimitName) {
  const { maxBytes, maxObjects } = account;
  const { bytes, objects, freedBytes = 0 } = demand;
  if (bytes > 0 && maxBytes !== null && chargedBytes(account) - freedBytes + bytes > maxBytes) {
    return overQuota(account, byteLimit, maxBytes, bytes);
  }
  if (objects > 0 && maxObjects !== null && account.usedObjects + account.reservedObjects + objects > maxObjects) {
    return overQuota(account, objectLimit, maxObjects, objects);
  }
  return undefined;
}

export function overQuota(account: Tenant | Bucket, limit: LimitName, limitValue: number, asked: number): Refusal {
  const isBucket = "bucketId" in account;
  const held = isBucket ? countersOf(account) : { ...countersOf(account), buckets: account.buckets };
  return new Refusal("QuotaExceeded", {
    scope: isBucket ? "bucket" : "tenant",
    name: account.name,
    limit,
    limitValue,
    asked,
    held,
  });
}
