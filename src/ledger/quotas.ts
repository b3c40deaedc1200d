// Limits under their public names. Null is no limit.
import type { Bucket, Tenant } from "./rows.ts";

export type BucketQuota = Pick<Bucket, "maxBytes" | "maxObjects" | "maxBytesPerObject" | "maxBytesByKind">;
export type TenantQuota = Record<"totalMaxBytes" | "totalMaxObjects" | "maxBuckets", number | null>;

export const bucketQuotaOf = ({
  maxBytes,
  maxObjects,
  maxBytesPerObject,
  maxBytesByKind,
}: BucketQuota): BucketQuota => ({
  maxBytes,
  maxObjects,
  maxBytesPerObject,
  maxBytesByKind,
});

export const NO_LIMITS: BucketQuota = {
  maxBytes: null,
  maxObjects: null,
  maxBytesPerObject: null,
  maxBytesByKind: null,
};

export const tenantQuotaOf = (tenant: Tenant): TenantQuota => ({
  totalMaxBytes: tenant.maxBytes,
  totalMaxObjects: tenant.maxObjects,
  maxBuckets: tenant.maxBuckets,
});

/** Only a patch keeps the limits that it does not name. */
export interface QuotaChange<Quota> {
  verb: "Put" | "Patch" | "Delete";
  limits: Partial<Quota>;
}

export function applyQuota<Quota extends object>(before: Quota, { verb, limits }: QuotaChange<Quota>): Quota {
  const kept = verb === "Patch" ? before : Object.fromEntries(Object.keys(before).map((name) => [name, null]));
  return { ...kept, ...limits } as Quota;
}
