// A plan gives its tenants default limits. A limit that is set directly wins, limit by limit.
import { type BucketQuota, bucketQuotaOf, type TenantQuota, tenantQuotaOf } from "./quotas.ts";
import type { Bucket, Plan, Tenant } from "./rows.ts";

/** Owns the rows that belong to no tenant, and is locked like one. */
export const SERVICE_ID = "service";

type Subscriber = Pick<Tenant, "plan" | "planExpiresAtMs">;

/** The plans that may be in force for a tenant, of which the first that exists is. One that never had a plan has none. */
export function planNamesOf({ plan, planExpiresAtMs }: Subscriber, nowMs: number, fallbackPlan: string): string[] {
  if (plan === null) return [];
  return planExpiresAtMs !== null && planExpiresAtMs <= nowMs ? [fallbackPlan] : [plan, fallbackPlan];
}

export const tenantLimits = (tenant: Tenant, plan: Plan | undefined): TenantQuota =>
  withDefaults(tenantQuotaOf(tenant), plan?.tenantQuota);

export function bucketLimits(bucket: Bucket, plan: Plan | undefined): BucketQuota {
  const limits = withDefaults(bucketQuotaOf(bucket), plan?.bucketQuota);
  const byKind = plan?.bucketQuota.maxBytesByKind;
  return byKind ? { ...limits, maxBytesByKind: { ...byKind, ...bucket.maxBytesByKind } } : limits;
}

function withDefaults<Quota extends object>(own: Quota, defaults: Partial<Quota> = {}): Quota {
  for (const name in defaults) own[name] ??= defaults[name] as Quota[typeof name];
  return own;
}

const MAX_EGRESS_BLOCK_BYTES = 64 * 2 ** 20;
const MIN_EGRESS_BLOCKS = 100;

/** How far ahead a process pays for egress. A crash forfeits the block in hand, so it is small beside the allowance. */
export const egressBlockBytes = (allowanceBytes: number): number =>
  Math.min(MAX_EGRESS_BLOCK_BYTES, Math.floor(allowanceBytes / MIN_EGRESS_BLOCKS));
