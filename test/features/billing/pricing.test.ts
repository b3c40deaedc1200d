import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { amountOf } from "../../../src/features/billing/money.ts";
import { SERVICE_ID } from "../../../src/kernel/scopes.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect, type Gateway, GiB, startGateway } from "../../support/gateway.ts";
import { usageOf } from "../../support/usage.ts";
import { BASIC, chargesOf, openPriced, TB } from "./support.ts";

async function expectSums(admin: Gateway["admin"], ...months: string[]) {
  for (const month of months) {
    const rows = (await usageOf({ admin })).filter((row) => row.day.startsWith(month));
    const sum = (field: string, storageClass?: string) =>
      String(
        rows
          .filter((row) => row.storageClass === (storageClass ?? row.storageClass))
          .reduce((total, row) => total + BigInt(row[field]), 0n),
      );
    const { lines } = await admin.statements.get("acme", month);
    expect(Object.fromEntries(lines.map((line) => [line.storageClass ?? line.item, line.usage]))).toEqual({
      STANDARD: sum("byteSeconds", "STANDARD"),
      GLACIER: sum("byteSeconds", "GLACIER"),
      writes: sum("writeRequests"),
      reads: sum("readRequests"),
      bytesOut: sum("bytesOut"),
    });
  }
}

describeEachDatabase("a statement", (dialect) => {
  test("gives AWS's example its 52,900 GiB-months", async () => {
    const prices = { currency: "USD", storage: { STANDARD: { price: "0.023", per: "GiB" } } };
    const { store, goTo, statement } = await openPriced(dialect, "2027-03-01T00:00Z", prices);
    await store.put("a", 100 * GiB);
    await goTo("2027-03-16T00:00Z");
    await store.put("b", 100 * 1024 * GiB - 100 * GiB);
    await goTo("2027-04-02T00:00Z");

    const { lines, ...rest } = await statement("2027-03");

    const usage = String(42_259_901_212_262_400n * 3600n);
    expect(lines).toMatchObject([
      { item: "storage", usage, quantity: "52900", unit: "GiB-month", amount: "1216.70" },
      { item: "writes", usage: "2", unitPrice: null, amount: null },
    ]);
    expect(rest).toMatchObject({ currency: "USD", total: "1216.70", unpriced: true, state: "draft", final: false });
  });

  test("has exactly the sums of the usage rows, whether or not the days have been closed", async () => {
    const shop = await openPriced(dialect, "2027-01-29T08:00Z", { currency: "EUR" }, { workers: "gateway" });
    const moves = fc.array(fc.record({ afterMs: fc.nat(4e7), sizeBytes: fc.nat(999), cold: fc.boolean() }), {
      minLength: 16,
    });
    await shop.store.put("large", 1234 * TB + 1);
    for (const [index, { afterMs, sizeBytes, cold }] of fc.sample(moves, { seed: 6, numRuns: 1 })[0]!.entries()) {
      await shop.pass(afterMs + 1e7);
      const Bucket = index % 3 ? "one" : "two";
      await shop.put(`${index % 4}`, sizeBytes, { Bucket, StorageClass: cold ? "GLACIER" : "STANDARD" });
      await (await shop.s3.getObject({ Bucket, Key: `${index % 4}` })).Body!.transformToByteArray();
      await shop.server.objects.reads.flush();
    }
    await shop.pass(2e8 + 1);

    await expectSums(shop.admin, "2027-01", "2027-02");
    await shop.stop();
    const rolledUp = await startGateway({ ...shop.given, workers: "usage-rollup" }, shop.clock);
    await rolledUp.pass(0);
    expect((await usageOf(rolledUp))[0]?.final).toBe(true);
    await expectSums(rolledUp.admin, "2027-01", "2027-02");
  });

  test("prices each day by what was in force when it ended", async () => {
    const { admin, price, store, goTo, statement, statements } = await openPriced(dialect, "2027-04-01T00:00Z");
    await price("big", { ...BASIC, monthlyFee: "30", storage: { default: { price: "3", per: "TB" } } });
    await store.put("a", 3 * TB);
    await goTo("2027-04-11T09:00Z");
    await price("basic", { ...BASIC, monthlyFee: "900" });
    await goTo("2027-04-11T23:59:59.999Z");
    await price("basic", { ...BASIC, monthlyFee: "9" });
    await goTo("2027-04-16T00:00Z");
    await admin.tenants.update("acme", { plan: "big", planExpiresAt: "2027-04-26T00:00:00Z" });
    await goTo("2027-05-02T00:00Z");
    await price("big", null);

    const april = await statement("2027-04");

    expect(chargesOf(april)).toEqual([
      "fee basic 10 2.00",
      "fee basic 5 1.50",
      "fee big 10 10.00",
      "storage basic 15 5.00",
      "storage big 10 3.00",
      "storage free 5 null",
    ]);
    expect(april.total).toBe("21.50");
    const prices = await collect(statements.priceHistory("basic"));
    expect(prices.map(({ from, prices }) => `${from} ${prices?.monthlyFee}`)).toEqual(["2027-04-01 6", "2027-04-11 9"]);
    expect(await collect(statements.planHistory("acme"))).toEqual([
      { from: "2027-04-01", plan: "basic", planExpiresAt: null },
      { from: "2027-04-16", plan: "big", planExpiresAt: "2027-04-26T00:00:00.000Z" },
    ]);
  });
});

describe("prices", () => {
  test("prorate the fee and what is included, from a tenant's first day to the day of its deletion", async () => {
    const { admin, store, goTo, statement } = await openPriced("sqlite", "2028-02-10T00:00Z");
    await store.put("a", 2 * TB);
    await goTo("2028-02-19T12:00Z");
    await store.remove("a");
    for (const bucket of ["one", "two"]) await admin.buckets.delete(bucket);
    await admin.tenants.delete("acme");
    await goTo("2028-03-03T00:00Z");

    // 10 of 29 days; 19 TB-days stored, of which 10 are included.
    expect(chargesOf(await statement("2028-02"))).toEqual(["fee basic 10 2.07", "storage basic 10 1.55"]);
    expect((await statement("2028-03")).lines).toEqual([]);
  });

  test("pool the classes that have no price of their own, and charge traffic past what is included", async () => {
    const perByte = (price: string, included = 0) => ({ price: `${price}000000000`, per: "GB", included });
    const prices = {
      currency: "JPY",
      storage: { default: perByte("1", 100), GLACIER: perByte("2") },
      writes: { price: "15", per: 2, included: 2 },
      reads: { price: "7", per: 1 },
      bytesOut: perByte("3", 50),
    };
    const { put, s3, server, goTo, statement } = await openPriced("sqlite", "2027-06-01T00:00Z", prices);
    await put("a", 80);
    await put("b", 70, { StorageClass: "STANDARD_IA" });
    await put("c", 10, { StorageClass: "GLACIER" });
    await (await s3.getObject({ Bucket: "one", Key: "a" })).Body!.transformToByteArray();
    await server.objects.reads.flush();
    await goTo("2027-07-01T00:00Z");

    const { lines, total } = await statement("2027-06");

    expect(lines.map((line) => `${line.description}: ${line.amount}`)).toEqual([
      "Storage: 50",
      "Storage, GLACIER: 20",
      "Writes: 8",
      "Reads: 7",
      "Data sent: 90",
    ]);
    expect(total).toBe("175");
  });

  test("give a running month its figure so far, and a projection", async () => {
    const prices = { ...BASIC, writes: { price: "1", per: 1 } };
    const { store, goTo, statement, statements } = await openPriced("sqlite", "2027-04-01T00:00Z", prices);
    await store.put("a", TB);
    await goTo("2027-04-06T00:00Z");
    await store.put("b", 3 * TB);
    await goTo("2027-04-11T00:00Z");

    // So far: 11 days of the fee, 25 - 11 TB-days and 2 writes. In all: 30 days, 105 - 30 TB-days and 6 writes.
    const figures = { currency: "EUR", total: "6.53", projectedTotal: "24.50" };
    expect(await statement("2027-04")).toMatchObject({ ...figures, state: "running", final: false });
    expect(await statements.revenue()).toMatchObject({ month: "2027-04", totals: [figures], statements: 1 });
  });

  test("in two currencies are never added together", async () => {
    const { price, goTo, statement, statements } = await openPriced("sqlite", "2027-04-01T00:00Z");
    await goTo("2027-04-11T00:00Z");
    await price("basic", { currency: "KWD", monthlyFee: "1" });
    await goTo("2027-05-01T00:00Z");

    const [kwd, eur] = [
      { currency: "KWD", total: "0.667" },
      { currency: "EUR", total: "2.00" },
    ];
    expect(await statement("2027-04")).toMatchObject({ ...kwd, lines: [{ days: 20 }], otherCurrencies: [eur] });
    expect((await statements.revenue("2027-04")).totals).toMatchObject([eur, kwd]);
  });

  test("of the fallback plan are those of the plan that was the fallback on the day", async () => {
    const shop = await openPriced("sqlite", "2027-04-01T00:00Z");
    await shop.price("free", { currency: "EUR", monthlyFee: "3" });
    await shop.price("plus", { currency: "EUR", monthlyFee: "30" });
    await shop.admin.tenants.update("acme", { planExpiresAt: "2027-04-01T00:00:01Z" });
    await shop.goTo("2027-04-21T00:00Z");
    await shop.stop();
    const { admin } = await startGateway({ ...shop.given, fallbackPlan: "plus" }, shop.clock);

    expect(chargesOf(await admin.statements.get("acme", "2027-04"))).toEqual(["fee free 20 2.00", "fee plus 1 1.00"]);
  });

  test("that cannot be meant are refused by name", async () => {
    const { price } = await openPriced("sqlite", "2027-04-01T00:00Z");
    const rate = { price: "1", per: "GB" };
    for (const [prices, complaint] of [
      [{ currency: "EURO" }, "ISO 4217"],
      [{ currency: "EUR", monthlyFee: 6.1 }, "monthlyFee: Write money as a string"],
      [{ currency: "EUR", monthlyFee: "6,50" }, "with a point"],
      [{ currency: "EUR", monthlyFee: "-1" }, "monthlyFee"],
      [{ currency: "EUR", storage: { STANDRD: rate } }, "STANDRD"],
      [{ currency: "EUR", bytesOut: { ...rate, per: "MB" } }, "bytesOut: per"],
      [{ currency: "EUR", reads: { price: "1", per: 0 } }, "reads: per"],
      [{ currency: "EUR", egress: rate }, "egress"],
    ] as const)
      await expect(price("basic", prices)).rejects.toThrow(complaint);
  });
});

test("sampled bytes are billed with served ones, across the expiry of a plan and a late rollup", async () => {
  const shop = await openPriced("sqlite", "2027-04-01T00:00Z");
  const { admin, goTo, clock } = shop;
  await shop.price("free", { currency: "EUR", storage: { default: { price: "10", per: "TB" } }, writes: BASIC.writes });
  const { id } = await admin.tenants.update("acme", { planExpiresAt: "2027-04-21T12:00:00Z" });
  await shop.store.put("a", 2 * TB);
  let previousAtMs = null;
  for (const [time, bytes] of [
    ["2027-04-11T06:00Z", 3 * TB],
    ["2027-04-11T18:00Z", TB],
  ] as const) {
    await goTo(time);
    await shop.server.db.committer.submit("recordSample", id, {
      bucket: { bucketId: `watch-1-${id}`, name: "s3://outside" },
      classes: [{ storageClass: "STANDARD", bytes, objects: 1, noncurrentBytes: 0, partBytes: 0 }],
      ...{ atMs: clock.nowMs(), previousAtMs, sinceMs: 0 },
    });
    previousAtMs = clock.nowMs();
  }
  await goTo("2027-05-07T00:00Z");

  // In TB-days, basic has 40 served and 2 + 9 sampled, less 20 included; the fallback has 20 and 10.
  const statement = await shop.statement("2027-04");
  expect(chargesOf(statement)).toEqual(["fee basic 20 4.00", "storage basic 20 5.17", "storage free 10 10.00"]);
  expect(statement).toMatchObject({ state: "closed", total: "19.17" });
});

test("an amount is the exact product, rounded half up once", () => {
  expect(amountOf("1.005", 1n, 1n, "EUR")).toBe("1.01");
  expect(amountOf("0.005", 10n ** 30n - 1n, 10n ** 30n, "EUR")).toBe("0.00");
  const large = fc.bigInt(1n, 10n ** 28n);
  fc.assert(
    fc.property(fc.bigInt(0n, 10n ** 12n - 1n), large, large, (picos, used, unit) => {
      const cents = (2n * picos * used + unit * 10n ** 10n) / (2n * unit * 10n ** 10n);
      const amount = amountOf(`0.${String(picos).padStart(12, "0")}`, used, unit, "USD");
      expect(BigInt(amount.replace(".", ""))).toBe(cents);
    }),
    { seed: 6 },
  );
});

test("a change of prices after a step back of the clock is not dated before the one that it follows", async () => {
  const { admin, server, clock } = await startGateway("sqlite", new Clock().pin(Date.parse("2027-03-02T00:05Z")));
  const plan = await admin.plans.put("model", {});
  await server.db.committer.submit("putPlan", SERVICE_ID, { ...plan, name: "basic" });
  clock.pin(Date.parse("2027-03-03T00:05Z"));
  await server.db.committer.submit("putPlan", SERVICE_ID, { ...plan, name: "basic", prices: BASIC });

  clock.pin(Date.parse("2027-03-02T23:55Z"));
  await admin.plans.put("basic", { prices: null });

  const history = await server.db.reader.query(
    "select prices from price_changes where plan = 'basic' order by from_day",
  );
  expect(history).toEqual([[null], [null]]);
});
