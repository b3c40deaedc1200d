// Gathers days of usage into pools: one for each thing at each rate.

import { ANY_CLASS, type AnyRate } from "../../ledger/rows/prices.ts";
import { type DayUsage, TRAFFIC } from "./day-usage.ts";
import { plain } from "./money.ts";
import type { PriceTerms, Tariff } from "./tariff.ts";

export type PooledItem = "fee" | "storage" | "retrieval" | (typeof TRAFFIC)[number];

/** The days that share a plan and a rate for one item. They pool their usage, what is included, and their tiers. */
export interface Pool {
  item: PooledItem;
  plan: string | null;
  storageClass: string | null;
  currency: string | null;
  rate: AnyRate | undefined;
  days: Set<DayUsage>;
  usage: bigint;
  /** Byte-seconds that a storage rate's minimums add. */
  smallObjects: bigint;
  deletedStorage: bigint;
}

const NO_TERMS: PriceTerms = { plan: null, prices: null };

const isIdle = (usage: DayUsage) => usage.byClass.size === 0 && TRAFFIC.every((item) => usage[item] === 0n);

/** Runs of days on the same terms. */
function periodsOf(days: DayUsage[], tariff: Tariff) {
  const periods: (PriceTerms & { days: DayUsage[] })[] = [];
  for (const usage of days) {
    const terms = tariff(usage.day);
    if (!terms && isIdle(usage)) continue;
    const { plan, prices } = terms ?? NO_TERMS;
    const last = periods.at(-1);
    if (last && last.plan === plan && last.prices === prices) last.days.push(usage);
    else periods.push({ plan, prices, days: [usage] });
  }
  return periods;
}

/** Many tenants are priced by each rate. */
const ids = new WeakMap<AnyRate, string>();

/** The same for two rates that charge alike, however their decimals are spelled. */
function idOf(rate: AnyRate): string {
  const id =
    ids.get(rate) ??
    [
      [plain(rate.price), rate.per, rate.included, rate.tiers?.map(({ above, price }) => `${above}:${plain(price)}`)],
      [rate.minimumBytes, rate.minimumDays, rate.minimumObjectBytes, plain(rate.includedPerStoredByte ?? "0")],
    ].join(" ");
  ids.set(rate, id);
  return id;
}

export function poolsOf(usage: DayUsage[], tariff: Tariff): Pool[] {
  const pools = new Map<string, Pool>();
  for (const { plan, prices, days } of periodsOf(usage, tariff)) {
    const poolOf = (item: PooledItem, rate: AnyRate | undefined, storageClass: string | null = null) => {
      const currency = rate && prices ? prices.currency : null;
      const id = [item, plan, storageClass, currency, rate && idOf(rate)].join(" ");
      const pool = pools.get(id) ?? {
        item,
        plan,
        storageClass,
        currency,
        rate,
        days: new Set(),
        usage: 0n,
        smallObjects: 0n,
        deletedStorage: 0n,
      };
      pools.set(id, pool);
      for (const day of days) pool.days.add(day);
      return pool;
    };
    if (prices?.monthlyFee !== undefined)
      poolOf("fee", { price: prices.monthlyFee, per: 1, included: 0 }).usage += BigInt(days.length);

    // A class gets its included amount, and owes its minimum, for every day at this rate, even if it held nothing.
    const rates = prices?.storage ?? {};
    for (const name of new Set([...Object.keys(rates), ...days.flatMap((day) => [...day.byClass.keys()])])) {
      const pricedAs = !rates[name] && rates[ANY_CLASS] ? ANY_CLASS : name;
      const rate = rates[pricedAs];
      const stored = poolOf("storage", rate, pricedAs);
      const retrieved = rate?.retrieval && poolOf("retrieval", rate.retrieval, pricedAs);
      for (const { byClass } of days) {
        const used = byClass.get(name);
        if (!used) continue;
        stored.usage += used.storage;
        if (rate?.minimumObjectBytes) stored.smallObjects += used.smallObjects;
        if (rate?.minimumDays) stored.deletedStorage += used.deletedStorage;
        if (retrieved) retrieved.usage += used.retrieval;
      }
    }
    for (const item of TRAFFIC) {
      const pool = poolOf(item, prices?.[item]);
      for (const day of days) pool.usage += day[item];
    }
  }
  return [...pools.values()];
}
