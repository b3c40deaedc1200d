// An RGW user's keys and limits, in Plimsoll's terms.
import type { BucketQuota, NewAccessKey, TenantQuota } from "../../client/index.ts";
import type { RgwBucket, RgwQuota, RgwUser } from "./admin-api.ts";

type Action = NonNullable<NewAccessKey["actions"]>[number];
export type BucketLimits = Pick<BucketQuota, "maxBytes" | "maxObjects">;

export interface ImportedKey {
  accessKeyId: string;
  secretAccessKey: string;
  /** Undefined allows all. */
  actions: Action[] | undefined;
}

const ACTIONS: Action[] = ["read", "write", "delete"];
const SUBUSER_ACTIONS: Record<string, Action[]> = {
  read: ["read"],
  write: ["write", "delete"],
  "read-write": ACTIONS,
  "full-control": ACTIONS,
};

/** Each may do no more than it could. One that could do nothing is left out. */
export function keysOf({ uid, keys, subusers, op_mask }: RgwUser): ImportedKey[] {
  return keys.flatMap(({ user, access_key, secret_key, active }) => {
    const permissions = subusers.find(({ id }) => id === user)?.permissions ?? "";
    const actions = (user === uid ? ACTIONS : (SUBUSER_ACTIONS[permissions] ?? [])).filter(
      (action) => op_mask === "*" || op_mask.includes(action),
    );
    if (!active || actions.length === 0) return [];
    const isFull = actions.length === ACTIONS.length;
    return { accessKeyId: access_key, secretAccessKey: secret_key, actions: isFull ? undefined : actions };
  });
}

function limitsOf({ enabled, max_size, max_objects }: RgwQuota): BucketLimits {
  const limit = (value: number) => (enabled && value >= 0 ? Math.min(value, Number.MAX_SAFE_INTEGER) : null);
  return { maxBytes: limit(max_size), maxObjects: limit(max_objects) };
}

export function tenantLimitsOf({ user_quota, max_buckets }: RgwUser): TenantQuota {
  const { maxBytes, maxObjects } = limitsOf(user_quota);
  return {
    totalMaxBytes: maxBytes,
    totalMaxObjects: maxObjects,
    maxBuckets: max_buckets === 0 ? null : Math.max(0, max_buckets),
  };
}

/** In RGW a bucket's own quota replaces its user's default whole, where a plan would fill in what that leaves open. */
export function bucketLimitsOf(user: RgwUser, bucket: RgwBucket): BucketLimits {
  const byDefault = limitsOf(user.bucket_quota);
  if (!bucket.bucket_quota.enabled) return byDefault;
  const own = limitsOf(bucket.bucket_quota);
  const limit = (name: keyof BucketLimits) => own[name] ?? (byDefault[name] === null ? null : Number.MAX_SAFE_INTEGER);
  return { maxBytes: limit("maxBytes"), maxObjects: limit("maxObjects") };
}

export const PLAN_PREFIX = "rgw-";

/** A plan carries the user's default to the buckets that it makes later. */
export function planOf(user: RgwUser): { name: string; bucketQuota: BucketLimits } | undefined {
  const bucketQuota = limitsOf(user.bucket_quota);
  const { maxBytes, maxObjects } = bucketQuota;
  if (maxBytes === null && maxObjects === null) return undefined;
  return { name: `${PLAN_PREFIX}${maxBytes ?? "any"}-bytes-${maxObjects ?? "any"}-objects`, bucketQuota };
}
