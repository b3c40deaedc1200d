// How full accounts are, and when they will be full if they go on growing as they have.
import { type FolderFill, fullestFolders } from "../../accounts/fullest-folders.ts";
import { listPlans, plansInForce } from "../../accounts/plans.ts";
import { withOwners } from "../../accounts/queries.ts";
import { bucketsWithFolders, perhapsFuller } from "../../accounts/search.ts";
import { DAY_MS, dayOf, formatDay } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import type { Table } from "../../kernel/db/table.ts";
import { chargedBytes } from "../../ledger/counters.ts";
import { boostOf, bucketLimits, tenantLimits } from "../../ledger/plans.ts";
import type { Bucket, Tenant } from "../../ledger/rows.ts";
import { bucketsTable, tenantsTable } from "../../ledger/tables.ts";
import { growthBytesSince } from "./queries.ts";
import type { FolderSummary } from "./schemas.ts";

const GROWTH_DAYS = 7;
const HORIZON_DAYS = 3650;
const FULLEST = 8;
export const PAGE_ROWS = 200;

/** A tenant or, with `bucket`, one of its buckets, against the byte limit in force. */
export interface Fill {
  tenant: Tenant;
  bucket?: Bucket;
  plan: string | null;
  chargedBytes: number;
  maxBytes: number | null;
}

export async function fillsOf<Given extends Pick<Fill, "tenant" | "bucket">>(
  reader: Session,
  accounts: Given[],
  fallbackPlan: string,
): Promise<(Given & Fill)[]> {
  const tenants = accounts.map(({ tenant }) => tenant);
  const { planOf, nowMs } = await plansInForce(reader, tenants, fallbackPlan);
  return accounts.map((account) => {
    const { tenant, bucket } = account;
    const plan = planOf(tenant);
    const maxBytes = bucket
      ? bucketLimits(bucket, plan, nowMs).maxBytes
      : tenantLimits(tenant, plan, nowMs).totalMaxBytes;
    return { ...account, plan: plan?.name ?? null, chargedBytes: chargedBytes(bucket ?? tenant), maxBytes };
  });
}

export const withTenants = async (reader: Session, buckets: Bucket[]) =>
  (await withOwners(reader, buckets)).map((bucket) => ({ tenant: bucket.owner, bucket }));

export async function forecast(reader: Session, { tenant, bucket, chargedBytes, maxBytes }: Fill, nowMs: number) {
  const account = bucket ?? tenant;
  const firstDay = dayOf(nowMs) - GROWTH_DAYS;
  // At least a day, or a new account's first minute would be taken for its pace.
  const elapsedDays = Math.max(1, (nowMs - Math.max(firstDay * DAY_MS, account.createdAtMs)) / DAY_MS);
  const growthBytesPerDay = Math.round((await growthBytesSince(reader, account, firstDay)) / elapsedDays);
  const daysToFill = (roomBytes: number) => (roomBytes <= 0 ? 0 : roomBytes / Math.max(0, growthBytesPerDay));
  const roomBytes = (maxBytes ?? Infinity) - chargedBytes;
  const boost = boostOf(account, nowMs);
  // A boost's room goes when it ends.
  const daysUnboosted = boost
    ? Math.max((boost.endsAtMs - nowMs) / DAY_MS, daysToFill(roomBytes - boost.bytes))
    : Infinity;
  const daysLeft = Math.min(daysToFill(roomBytes), daysUnboosted);
  return {
    tenant: tenant.name,
    bucket: bucket?.name ?? null,
    chargedBytes,
    maxBytes,
    growthBytesPerDay,
    fullOn: daysLeft > HORIZON_DAYS ? null : formatDay(dayOf(nowMs + daysLeft * DAY_MS)),
  };
}

const shareOf = ({ chargedBytes, maxBytes }: Fill) => (maxBytes === null ? 0 : chargedBytes / Math.max(1, maxBytes));

/** The query skips accounts that cannot be fuller than those found so far. The ledger's rules rank the rest. */
export async function fullestAccounts(reader: Session, fallbackPlan: string) {
  const plans = await listPlans(reader, "", Number.MAX_SAFE_INTEGER);
  let fullest: Fill[] = [];

  async function consider<Row extends Tenant | Bucket>(
    table: Table<Row>,
    planLimits: (number | null | undefined)[],
    accountsOf: (rows: Row[]) => Promise<Pick<Fill, "tenant" | "bucket">[]>,
  ) {
    const [leastPlanBytes = null] = planLimits.filter((bytes) => typeof bytes === "number").sort((a, b) => a - b);
    for (let afterName: string | undefined = ""; afterName !== undefined; ) {
      const last = fullest[FULLEST - 1];
      const bound = { share: last ? shareOf(last) : 0, leastPlanBytes };
      const rows: Row[] = await perhapsFuller(reader, table, bound, afterName, PAGE_ROWS);
      const fills = await fillsOf(reader, await accountsOf(rows), fallbackPlan);
      fullest = [...fullest, ...fills.filter(shareOf)].sort((a, b) => shareOf(b) - shareOf(a)).slice(0, FULLEST);
      afterName = rows[PAGE_ROWS - 1]?.name;
    }
  }
  await consider(
    tenantsTable,
    plans.map((plan) => plan.tenantQuota.totalMaxBytes),
    async (rows) => rows.map((tenant) => ({ tenant })),
  );
  await consider(
    bucketsTable,
    plans.map((plan) => plan.bucketQuota.maxBytes),
    (rows) => withTenants(reader, rows),
  );

  const nowMs = await reader.nowMs();
  return Promise.all(fullest.map((fill) => forecast(reader, fill, nowMs)));
}

/** The folders of all buckets that are nearest their byte limits. */
export async function fullestFoldersOfAll(reader: Session): Promise<FolderSummary[]> {
  const nowMs = await reader.nowMs();
  let fullest: (FolderFill & { bucket: Bucket; tenantId: string })[] = [];
  for (let afterName: string | undefined = ""; afterName !== undefined; ) {
    const buckets = await bucketsWithFolders(reader, afterName, PAGE_ROWS);
    for (const bucket of buckets) {
      const fills = await fullestFolders(reader, bucket, { limit: FULLEST, bytesOnly: true }, nowMs);
      const limited = fills.flatMap((fill) => (fill.share > 0 ? { ...fill, bucket, tenantId: bucket.tenantId } : []));
      fullest = [...fullest, ...limited].sort((a, b) => b.share - a.share).slice(0, FULLEST);
    }
    afterName = buckets[PAGE_ROWS - 1]?.name;
  }
  return (await withOwners(reader, fullest)).map(({ owner, bucket, folder, limits }) => ({
    tenant: owner.name,
    bucket: bucket.name,
    prefix: folder.name,
    chargedBytes: chargedBytes(folder),
    maxBytes: limits.maxBytes,
  }));
}
