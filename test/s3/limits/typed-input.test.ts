// What operators type and save: each input is understood, or refused in words. A slip of the parser's own is neither.
import { Command, CommanderError } from "commander";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Prices } from "../../../src/api/schemas/prices.ts";
import { describePrices, givenPrices, withPrices } from "../../../src/cli/prices.ts";
import { time } from "../../../src/features/provision/sheet/dates.ts";
import { parseSheet } from "../../../src/features/provision/sheet/read.ts";
import { workbookParts, zipOf } from "../../features/provision/workbooks.ts";
import { CONTROLS, check, damageTo, PRINTABLE, WHOLE } from "./mutations.ts";

const TOKENS = [...PRINTABLE, ...CONTROLS, ".", "none"];

const PRICE_FLAGS = Object.entries({
  currency: "EUR",
  "monthly-fee": "6.50",
  "storage-price": "GLACIER=1/TB-month",
  "storage-tiers": "GLACIER=50TiB:0.022,500TiB:0.021",
  "included-storage": "GLACIER=1.5TB",
  "minimum-days": "GLACIER=90",
  "minimum-object-size": "GLACIER=128KiB",
  "retrieval-price": "GLACIER=0.01 per GB",
  "write-price": "0.005/1,000",
  "write-tiers": "1000000:0.004",
  "egress-price": ".01/GiB",
  "egress-multiple": "3",
});

test("a damaged price is refused in words, or has only amounts that were typed", async () => {
  function read(flags: string[][]) {
    const command = withPrices(new Command())
      .exitOverride()
      .configureOutput({ writeErr() {} });
    command.parse(
      flags.map(([flag, value]) => `--${flag}=${value}`),
      { from: "user" },
    );
    return givenPrices(command.opts(), null);
  }
  expect(Prices.parse(read(PRICE_FLAGS))).toMatchObject({ bytesOut: { price: "0.01", per: "GiB" } });

  await check(
    fc.asyncProperty(
      fc.noBias(fc.nat(PRICE_FLAGS.length - 1)),
      damageTo([WHOLE, /[\d.]+/g], TOKENS),
      async (at, damage) => {
        const flags = PRICE_FLAGS.map(([flag, value], index) => [flag, index === at ? damage(value) : value]);
        const given = await Promise.resolve(flags)
          .then(read)
          .catch((error: Error) => error);
        if (given instanceof Error)
          return void expect([Error, RangeError, CommanderError], given.message).toContain(given.constructor);
        const { data } = Prices.safeParse(given);
        if (!data) return;
        expect(describePrices(data)).not.toMatch(/NaN|undefined|Infinity|\[object/);
        const typed = flags
          .flatMap(([, value]) => value!.match(/[\d.]+/g) ?? [])
          .map((amount) => amount.replace(/^\./, "0."));
        for (const [, amount] of JSON.stringify(data).matchAll(/"(?:price|monthlyFee)":"([^"]*)"/g))
          expect(typed).toContain(amount);
      },
    ),
    3,
  );
});

test("a date is read as it was written in any style, and a damaged one is a date or is refused", async () => {
  const styles: ((date: Date) => string)[] = [
    (date) => date.toISOString(),
    (date) => date.toUTCString(),
    ...["en-GB", "en-US", "de", "fr", "es", "it", "nl"].flatMap((language) =>
      (["long", "short"] as const).map(
        (month) =>
          new Intl.DateTimeFormat(language, { day: "numeric", month, year: "numeric", timeZone: "UTC" }).format,
      ),
    ),
  ];
  const days = fc.integer({ min: 0, max: 40_000 }).map((day) => new Date(day * 86_400_000));
  await check(
    fc.asyncProperty(
      fc.noBias(days),
      fc.noBias(fc.nat(styles.length - 1)),
      damageTo([WHOLE], TOKENS),
      async (date, style, damage) => {
        const text = styles[style]!(date);
        expect(time(text), text).toBe(date.toISOString());
        const read = await Promise.resolve(damage(text))
          .then(time)
          .catch((error) => `${error.name}: ${error.message}`);
        expect(read).toMatch(/^\d{4}-\d\d-\d\dT[\d:.]+Z$|^RangeError: ".*" is not a date/s);
      },
    ),
    5,
  );
});

test("a damaged workbook is read, or refused with the file's name and what to do", async () => {
  const parts = workbookParts({
    Tenants: [
      ["Name", "Quota", "Plan expires", "Frozen", "External ID"],
      ["acme", { value: 500, format: '0\\ "GB"' }, { value: 46_461, format: 14 }, true, { xml: "><f>1+1</f><v>2</v>" }],
      ["bolt", "1,5 TB", "15 Mar 2027", null, { xml: ' t="inlineStr"><is><t>b</t></is>' }],
    ],
    Notes: [["Ask first"]],
  });
  const whole = zipOf(parts);
  const { rows } = await parseSheet("t.xlsx", whole);
  expect(rows).toHaveLength(2);

  const markup = [...TOKENS, "<c>", "</c>", "<row>", "<v/>", "&#0;", "ZZZ", "1048576", "1e308", "<!--"];
  const inXml = fc
    .tuple(
      fc.constantFrom(...Object.keys(parts), "xl/worksheets/sheet0.xml"),
      damageTo([WHOLE, /(?<==")[^"]*/g, /(?<=>)[^<]+/g], markup),
    )
    .map(([path, damage]) => ({ bytes: zipOf({ ...parts, [path]: damage(parts[path]!) }), isInZip: false }));
  const inZip = damageTo([WHOLE, /./gs], TOKENS).map((damage) => ({
    bytes: Buffer.from(damage(whole.toString("latin1")), "latin1"),
    isInZip: true,
  }));
  await check(
    fc.asyncProperty(fc.noBias(fc.oneof(inXml, inXml, inZip)), async ({ bytes, isInZip }) => {
      const outcome = await parseSheet("t.xlsx", bytes).catch((error: Error) => error);
      if (outcome instanceof Error) expect(outcome.message).toMatch(/^(The sheet .* of )?t\.xlsx .{20,}/s);
      else if (isInZip) expect(outcome.rows).toEqual(rows);
    }),
    2,
  );
});
