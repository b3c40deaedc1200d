import { Refusal } from "../kernel/refusal.ts";
import type { Txn } from "./command.ts";
import { addTo, chargedBytes, chargedObjects, countersOf } from "./counters.ts";
import { countedFrom, foldersCovering, isCounted, ruleOf, saveFolder } from "./folders.ts";
import { holdings } from "./holdings.ts";
import { assertCounters } from "./invariants.ts";
import { lockedAt } from "./lock-summary.ts";
import { lockTimeMs } from "./locks.ts";
import { USAGE_OVERHEAD_BYTES } from "./overhead.ts";
import type { LimitName, Overrun } from "./overruns.ts";
import { boostOf, bucketLimits, folderLimits, tenantLimits } from "./plans.ts";
import type { FolderQuota } from "./quotas.ts";
import { limitsByName } from "./quotas.ts";
import type { Folder } from "./rows/folders.ts";
import type { Bucket, Counters, Kind, Tenant, Version } from "./rows.ts";
import { bucketsTable, metersTable, tenantsTable } from "./tables.ts";

export const findBucket = (txn: Txn, bucketId: string): Bucket | undefined =>
  txn.rows(bucketsTable).get(txn.tenant.tenantId, bucketId);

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
  for (const folder of foldersCovering(txn.rows, bucket, key)) {
    if (!isCounted(folder, key)) continue;
    postTo(txn, folder, change);
    saveFolder(txn.rows, folder);
  }
}

/** Called as a version enters or leaves its key's history, for the folders that have counted only part of that key. */
export function postToPartlyCounted(txn: Txn, bucket: Bucket, version: Version, change: "added" | "removed"): void {
  if (!bucket.folderIndex) return;
  for (const folder of foldersCovering(txn.rows, bucket, version.key)) {
    if (version.position < countedFrom(folder, version.key)) continue;
    postTo(txn, folder, holdings.history[change](version));
    saveFolder(txn.rows, folder);
  }
}

/** Posts garbage and overhead, which folders do not count, to the tenant and the bucket, if there is one. */
export function postToOwners(txn: Txn, bucket: Bucket | undefined, change: Partial<Counters>): void {
  postTo(txn, txn.tenant, change);
  txn.rows(tenantsTable).put(txn.tenant);
  if (!bucket) return;
  postTo(txn, bucket, change);
  txn.rows(bucketsTable).put(bucket);
}

function postTo(txn: Txn, account: Counters, change: Partial<Counters>): void {
  addTo(account, change);
  assertCounters(txn, account, change);
}

/** What a write would add. Limits never refuse a write that adds nothing. */
export interface Demand {
  bytes: number;
  objects: number;
  /** The size and type of the whole object, for the limits on a single object. */
  object?: { sizeBytes: number; kind: Kind };
  /** Bytes now charged that this check leaves out, such as those that the write would release. */
  freedBytes?: number;
  /** What its rows would add to `overheadBytes`. */
  overheadBytes?: number;
  /** The class in which it would store bytes. */
  storageClass?: string | undefined;
}

/** Checks every account that covers the key or, without one, the bucket and its tenant. */
export function checkRoom(txn: Txn, bucket: Bucket, key: string | undefined, demand: Demand): Refusal | undefined {
  const { tenant, plan, nowMs } = txn;
  const { object, bytes, objects, freedBytes = 0, overheadBytes = 0, storageClass } = demand;
  const check = (
    account: Tenant | Bucket | Folder,
    limit: LimitName,
    value: number | null | undefined,
    held: number,
    asked: number,
  ) =>
    asked > 0 && held + asked > (value ?? Infinity) ? overQuota(txn, account, limit, value ?? 0, asked) : undefined;
  const checkWithin = (account: Bucket | Folder, limits: FolderQuota) =>
    (object && check(account, "maxBytesPerObject", limits.maxBytesPerObject, 0, object.sizeBytes)) ??
    (object &&
      check(account, `maxBytesByKind.${object.kind}`, limits.maxBytesByKind?.[object.kind], 0, object.sizeBytes)) ??
    check(account, "maxBytes", limits.maxBytes, chargedBytes(account) - freedBytes, bytes) ??
    check(account, "maxObjects", limits.maxObjects, chargedObjects(account), objects);

  for (const folder of bucket.folderIndex && key !== undefined ? foldersCovering(txn.rows, bucket, key) : []) {
    const refusal = checkWithin(folder, folderLimits(folder, bucket, nowMs));
    if (refusal) return refusal;
  }
  const limits = bucketLimits(bucket, plan, nowMs);
  const { totalMaxBytes, totalMaxObjects, maxOverheadBytes } = tenantLimits(tenant, plan, nowMs);
  const opensUsage =
    storageClass !== undefined &&
    !txn.rows(metersTable).get(bucket.tenantId, bucket.bucketId, storageClass)?.levelBytes;
  return (
    checkWithin(bucket, limits) ??
    check(tenant, "totalMaxBytes", totalMaxBytes, chargedBytes(tenant) - freedBytes, bytes) ??
    check(tenant, "totalMaxObjects", totalMaxObjects, chargedObjects(tenant), objects) ??
    checkOverhead(txn, bucket, limits.maxOverheadBytes, overheadBytes) ??
    checkOverhead(txn, tenant, maxOverheadBytes, overheadBytes + (opensUsage ? USAGE_OVERHEAD_BYTES : 0))
  );
}

const checkOverhead = (txn: Txn, account: Tenant | Bucket, limit: number | null, askedBytes: number) =>
  limit !== null && askedBytes > 0 && account.overheadBytes + askedBytes > limit
    ? overQuota(txn, account, "maxOverheadBytes", limit, askedBytes)
    : undefined;

/** For the rows of a bucket itself, which only its tenant is charged. */
export const checkTenantOverhead = (txn: Txn, askedBytes: number): Refusal | undefined =>
  checkOverhead(txn, txn.tenant, tenantLimits(txn.tenant, txn.plan, txn.nowMs).maxOverheadBytes, askedBytes);

export function overQuota(
  txn: Txn,
  account: Tenant | Bucket | Folder,
  limit: LimitName,
  limitValue: number,
  asked: number,
): Refusal {
  const held = "buckets" in account ? { ...countersOf(account), buckets: account.buckets } : countersOf(account);
  const bucketId = "bucketId" in account ? account.bucketId : undefined;
  const prefix = "ruleId" in account ? account.name : undefined;
  const locked = "lockSummary" in account ? lockedAt(account.lockSummary, lockTimeMs(txn)) : null;
  const { scope, name } = titleOf(txn, account);
  const overrun: Overrun = { scope, name, bucketId, prefix, limit, limitValue, asked, held, locked };
  if (ownerLimitOf(txn, account, limit) === limitValue) overrun.isOwners = true;
  return new Refusal("QuotaExceeded", overrun);
}

/** What a limit would be if only the owner's counted. */
function ownerLimitOf(txn: Txn, account: Tenant | Bucket | Folder, limit: LimitName): number | undefined {
  const bucket = "ruleId" in account ? findBucket(txn, account.bucketId) : undefined;
  const sets = [account.ownerLimits, bucket && ruleOf(bucket, account.name)?.ownerLimits];
  const found = sets.flatMap((limits) => limitsByName(limits ?? {})).find(([name]) => name === limit);
  const boost = limit === "maxBytes" || limit === "totalMaxBytes" ? boostOf(account, txn.nowMs) : null;
  return found && found[1] + (boost?.bytes ?? 0);
}

/** The account's name as errors show it. A folder's is its bucket's name and its prefix. */
export function titleOf(txn: Txn, account: Tenant | Bucket | Folder) {
  const { name } = account;
  if ("ruleId" in account)
    return { scope: "folder", name: `${findBucket(txn, account.bucketId)?.name}/${name}` } as const;
  return { scope: "bucketId" in account ? "bucket" : "tenant", name } as const;
}
