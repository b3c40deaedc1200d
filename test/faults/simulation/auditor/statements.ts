// Closed statements, worked out again from what the auditor saw happen. It reads neither the billing feature's history
// of prices nor its sums of usage, and uses none of its code.
import assert from "node:assert/strict";
import { DAY_MS, dayOf, formatMonth, monthOf, startOfMonthMs } from "../../../../src/base/time.ts";
import type { Bill } from "../../../../src/features/billing/pricing.ts";
import type { OneOff, Repricing } from "../../../../src/features/billing/rows.ts";
import { SERVICE_ID } from "../../../../src/kernel/scopes.ts";
import type { Prices, Rate } from "../../../../src/ledger/rows/prices.ts";
import type { Plan, Tenant } from "../../../../src/ledger/rows.ts";
import type { Tally } from "../../dice.ts";
import { FALLBACK_PLAN, isExpired } from "./plans.ts";
import type { Batch, Rows } from "./rows.ts";
import type { Usage } from "./usage.ts";

const DRAFT_MS = 5 * DAY_MS;
const DAY_SECONDS = 86_400n;
const STORED = ["storage", "smallObjects", "deletedStorage"] as const;
const TRAFFIC = { writes: "writeRequests", reads: "readRequests", bytesOut: "bytesOut" } as const;

interface Terms {
  plan: string | null;
  prices: Prices | null;
}

/** `cents` is null for usage that has no price. */
interface Charge {
  what: string;
  cents: bigint | null;
}

const sum = (values: bigint[]) => values.reduce((total, value) => total + value, 0n);
const centsOf = (amount: string) => BigInt(amount.replace(".", ""));
const sorted = (charges: Charge[]) => charges.map(({ what, cents }) => `${what}: ${cents} cents`).sort();
const stateOf = (rows: Rows, month: number) => rows.months.find((row) => row.month === month)?.state ?? "open";

/** A value as it stood at the end of each day. */
class History<Value> {
  readonly #byDay = new Map<number, Value>();

  note = (atMs: number, value: Value) => void this.#byDay.set(dayOf(atMs), value);
  on = (day: number) => [...this.#byDay].findLast(([fromDay]) => fromDay <= day)?.[1];
}

/** `unitSeconds` is a quantity times how long it was held. A count is held all month. Prices here are whole euros. */
function centsFor({ price, per, included }: Rate, unitSeconds: bigint, days: bigint, monthDays: bigint): bigint {
  const billable = unitSeconds - BigInt(included) * days * DAY_SECONDS;
  const divisor = BigInt(per === "GB" ? 1e9 : per) * monthDays * DAY_SECONDS;
  // Half a cent is rounded up.
  return billable > 0n ? (200n * BigInt(price) * billable + divisor) / (2n * divisor) : 0n;
}

export class Statements {
  readonly #plans = new History<Plan[]>();
  readonly #tenants = new Map<string, History<Tenant>>();
  readonly #credits: OneOff[] = [];
  readonly #repricings: Repricing[] = [];
  /** The clock went back into a month after its closing began, so these tenants may have added to it since. */
  readonly #backdated = new Set<string>();

  constructor(
    private readonly usage: Usage,
    private readonly tally: Tally,
  ) {}

  review(batch: Batch): void {
    const { before, after, nowMs } = batch;
    this.#plans.note(after.scopes.find(({ tenantId }) => tenantId === SERVICE_ID)?.clockMs ?? 0, after.plans);
    for (const tenant of after.tenants) {
      const history = this.#tenants.get(tenant.tenantId) ?? new History();
      this.#tenants.set(tenant.tenantId, history);
      history.note(tenant.clockMs, tenant);
      const month = monthOf(Math.max(nowMs, tenant.clockMs));
      if (stateOf(after, month) !== "open") this.#backdated.add(`${tenant.tenantId} ${month}`);
    }
    this.#reviewOrders(batch);
    for (const stored of before.statements) {
      const kept = after.statements.find((row) => row.tenantId === stored.tenantId && row.month === stored.month);
      assert.deepEqual(kept, stored, "statements: a stored statement changed");
    }
    for (const { month, state } of after.months)
      if (state === "closed" && stateOf(before, month) !== "closed") this.#expectExact(after, month);
  }

  /** Every day's usage is final by now, and must still be what was billed. */
  expectAllClosed(rows: Rows): void {
    const firstMonth = monthOf(rows.tenants[0].createdAtMs);
    assert.equal(stateOf(rows, firstMonth), "closed", "statements: the first month was never closed");
    for (const { month, state } of rows.months) if (state === "closed") this.#expectExact(rows, month);
  }

  #reviewOrders({ before, decided, latestMs }: Batch): void {
    const fixed = new Set(before.months.filter(({ state }) => state !== "open").map(({ month }) => month));
    for (const { name, input, verdict, fence } of decided) {
      const adjustment = input as unknown as OneOff & Repricing;
      const { month } = adjustment;
      if (name === "addOneOff" || name === "reprice") {
        const expected = fixed.has(month) ? "MonthClosed" : "ok";
        assert.equal(verdict, expected, `statements: ${name} was answered ${verdict}, and not ${expected}`);
        if (verdict === "ok") (name === "addOneOff" ? this.#credits : this.#repricings).push(adjustment);
      } else if (name === "beginClosing" && verdict === "ok" && !fixed.has(month)) {
        const earliestMs = startOfMonthMs(month + 1) + (fence ? DRAFT_MS : 0);
        assert.ok(latestMs >= earliestMs, `statements: ${formatMonth(month)} was closed early`);
        fixed.add(month);
        this.tally.add(`a month closed by ${fence ? "its job" : "the operator"}`);
      }
    }
  }

  #expectExact(rows: Rows, month: number): void {
    for (const { tenantId } of rows.tenants) {
      if (this.#backdated.has(`${tenantId} ${month}`)) continue;
      const bill = rows.statements.find((row) => row.tenantId === tenantId && row.month === month)?.body as Bill;
      const billed = (bill?.lines ?? []).map(({ item, plan, days, usage, amount }) => ({
        what: item === "credit" ? item : `${item} on ${plan} for ${days} days, ${usage}`,
        cents: amount === null ? null : centsOf(amount),
      }));
      const due = this.#charges(rows, tenantId, month);
      const [found, expected] = [billed, due].map((charges) => sorted(charges).join("; "));
      assert.ok(found === expected, `statements: ${tenantId} was billed [${found}], and owes [${expected}]`);
      const totalCents = sum(due.map(({ cents }) => cents ?? 0n));
      assert.equal(centsOf(bill?.total ?? "0"), totalCents, "statements: a total is not the sum of its lines");
    }
  }

  #charges(rows: Rows, tenantId: string, month: number): Charge[] {
    const [firstDay, endDay] = [month, month + 1].map((one) => dayOf(startOfMonthMs(one)));
    const daysByTerms = new Map<string, number[]>();
    for (let day = firstDay; day < endDay; day++) {
      const terms = JSON.stringify(this.#termsOn(tenantId, day));
      if (terms) daysByTerms.set(terms, [...(daysByTerms.get(terms) ?? []), day]);
    }
    if (daysByTerms.size > 1) this.tally.add("a statement at several prices");

    const monthDays = BigInt(endDay - firstDay);
    const usageRows = [...rows.usageDays, ...rows.meters].filter((row) => row.tenantId === tenantId);
    const charges = [...daysByTerms].flatMap(([terms, days]) => {
      const { plan, prices }: Terms = JSON.parse(terms);
      const charge = (item: string, usage: bigint | null, rate: Rate | undefined, unitSeconds: bigint): Charge[] => {
        const cents = rate ? centsFor(rate, unitSeconds, BigInt(days.length), monthDays) : null;
        return usage === 0n ? [] : [{ what: `${item} on ${plan} for ${days.length} days, ${usage}`, cents }];
      };
      const stored = days.map((day) => this.usage.byteSeconds(tenantId, day));
      // Every storage rate here has both minimums. Each item gets what is left of the included amount.
      const rate = prices?.storage?.default;
      const included = BigInt(rate?.included ?? 0) * BigInt(days.length) * DAY_SECONDS;
      let used = 0n;
      const storage = STORED.slice(0, rate ? undefined : 1).flatMap((item) => {
        const [byteSeconds, spent] = [sum(stored.map((usage) => usage[item])), used < included ? used : included];
        used += byteSeconds;
        return charge(item, byteSeconds, rate, byteSeconds + spent);
      });
      const fee = prices && { price: prices.monthlyFee!, per: 1, included: 0 };
      return [
        ...(fee ? charge("fee", null, fee, BigInt(days.length) * DAY_SECONDS) : []),
        ...storage,
        ...Object.entries(TRAFFIC).flatMap(([item, field]) => {
          const count = sum(usageRows.filter(({ day }) => days.includes(day)).map((row) => BigInt(row[field])));
          return charge(item, count, prices?.[item as keyof typeof TRAFFIC], count * monthDays * DAY_SECONDS);
        }),
      ];
    });
    const credits = this.#credits.filter((credit) => credit.tenantId === tenantId && credit.month === month);
    return [...charges, ...credits.map(({ amount }) => ({ what: "credit", cents: -centsOf(amount) }))];
  }

  /** Undefined before the tenant existed. */
  #termsOn(tenantId: string, day: number): Terms | undefined {
    const tenant = this.#tenants.get(tenantId)?.on(day);
    if (!tenant) return undefined;
    const repricings = this.#repricings.filter(({ firstDay, lastDay }) => firstDay <= day && day <= lastDay);
    const own = repricings.findLast((repricing) => repricing.tenantId === tenantId);
    if (own) return { plan: own.plan, prices: own.prices };
    if (tenant.plan === null) return { plan: null, prices: null };

    const named = (name: string | null) => this.#plans.on(day)?.find((plan) => plan.name === name);
    const kept = isExpired(tenant, (day + 1) * DAY_MS - 1) ? undefined : named(tenant.plan);
    const { name, prices } = kept ?? named(FALLBACK_PLAN)!;
    if (name !== tenant.plan) this.tally.add("a day billed on the fallback plan");
    const forAll = repricings.findLast((repricing) => repricing.tenantId === SERVICE_ID && repricing.plan === name);
    return { plan: name, prices: forAll?.prices ?? prices };
  }
}
