import type { Txn } from "./command.ts";
import { bucketLimits, tenantLimits } from "./plans.ts";
import { type LimitName, Refusal } from "./refusal.ts";
import type { Account, Bucket, Counters, Kind, Tenant } from "./rows.ts";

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

const chargedObjects = (account: Counters) => account.usedObjects + account.reservedObjects;

export const availableBytes = (account: Counters, maxBytes: number | null): number | null =>
  maxBytes === null ? null : Math.max(0, maxBytes - chargedBytes(account));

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
  /** The whole object, for the caps on one. */
  object?: { sizeBytes: number; kind: Kind };
  /** Bytes now charged that the write would release, or that stand aside for it. */
  freedBytes?: number;
}

export function checkRoom(txn: Txn, bucket: Bucket, demand: Demand): Refusal | undefined {
  const { tenant, plan } = txn;
  const limits = bucketLimits(bucket, plan);
  const { totalMaxBytes, totalMaxObjects } = tenantLimits(tenant, plan);
  const { object, bytes, objects, freedBytes = 0 } = demand;
  const check = (
    account: Tenant | Bucket,
    limit: LimitName,
    value: number | null | undefined,
    held: number,
    asked: number,
  ) => (asked > 0 && held + asked > (value ?? Infinity) ? overQuota(account, limit, value ?? 0, asked) : undefined);
  return (
    (object && check(bucket, "maxBytesPerObject", limits.maxBytesPerObject, 0, object.sizeBytes)) ??
    (object &&
      check(bucket, `maxBytesByKind.${object.kind}`, limits.maxBytesByKind?.[object.kind], 0, object.sizeBytes)) ??
    check(bucket, "maxBytes", limits.maxBytes, chargedBytes(bucket) - freedBytes, bytes) ??
    check(bucket, "maxObjects", limits.maxObjects, chargedObjects(bucket), objects) ??
    check(tenant, "totalMaxBytes", totalMaxBytes, chargedBytes(tenant) - freedBytes, bytes) ??
    check(tenant, "totalMaxObjects", totalMaxObjects, chargedObjects(tenant), objects)
  );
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
