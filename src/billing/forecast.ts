// How full accounts are, and when they will be full if they go on growing as they have.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Session } from "../db/database.ts";
import { listBuckets, listTenants, withOwners } from "../db/queries/accounts.ts";
import { growthBytesSince } from "../db/queries/growth.ts";
import { plansInForce } from "../db/queries/plans.ts";
import { chargedBytes } from "../ledger/counters.ts";
import { bucketLimits, tenantLimits } from "../ledger/plans.ts";
import type { Bucket, Tenant } from "../ledger/rows.ts";
import { DAY_MS, dayOf } from "../ledger/time.ts";
import { formatDay } from "./usage.ts";

const GROWTH_DAYS = 7;
const HORIZON_DAYS = 3650;
const FULLEST = 8;
const PAGE_ROWS = 500;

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
  const roomBytes = (maxBytes ?? Infinity) - chargedBytes;
  const daysLeft = roomBytes <= 0 ? 0 : roomBytes / Math.max(0, growthBytesPerDay);
  return {
    tenant: tenant.name,
    bucket: bucket?.name ?? null,
    chargedBytes,
    maxBytes,
    growthBytesPerDay,
    fullOn: daysLeft > HORIZON_DAYS ? null : formatDay(dayOf(nowMs + daysLeft * DAY_MS)),
  };
}

const shareOf = ({ chargedBytes, maxBytes }: Fill) =>
  maxBytes === null || chargedBytes === 0 ? 0 : Math.min(chargedBytes / maxBytes, Number.MAX_VALUE);

async function* pagesOf<Row extends { name: string }>(read: (afterName: string) => Promise<Row[]>) {
  for (let rows = await read(""); rows.length > 0; rows = await read(rows.at(-1)?.name ?? "")) {
    yield rows;
    await yieldTurn();
  }
}

/** Reads every account, a page at a time, so that requests are served in between. */
export async function survey(reader: Session, fallbackPlan: string) {
  const totals = { tenants: 0, buckets: 0, storedBytes: 0, objects: 0 };
  let fullest: Fill[] = [];
  const consider = async (accounts: Pick<Fill, "tenant" | "bucket">[]) => {
    const limited = (await fillsOf(reader, accounts, fallbackPlan)).filter((fill) => shareOf(fill) > 0);
    fullest = [...fullest, ...limited].sort((a, b) => shareOf(b) - shareOf(a)).slice(0, FULLEST);
  };
  for await (const tenants of pagesOf((after) => listTenants(reader, after, PAGE_ROWS))) {
    for (const { buckets, usedBytes, partBytes, usedObjects } of tenants) {
      totals.tenants += 1;
      totals.buckets += buckets;
      totals.storedBytes += usedBytes + partBytes;
      totals.objects += usedObjects;
    }
    await consider(tenants.map((tenant) => ({ tenant })));
  }
  for await (const buckets of pagesOf((after) => listBuckets(reader, {}, after, PAGE_ROWS)))
    await consider(await withTenants(reader, buckets));

  const nowMs = await reader.nowMs();
  return { ...totals, fullest: await Promise.all(fullest.map((fill) => forecast(reader, fill, nowMs))) };
}
