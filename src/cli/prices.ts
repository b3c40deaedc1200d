// The flags that set a plan's prices, and those prices in words.
import { type Command, InvalidArgumentError, Option } from "commander";
import { flagOf } from "../base/settings.ts";
import { formatExactSize, wholeNumber } from "../base/sizes.ts";
import type { Prices } from "../client/index.ts";
import { ANY_CLASS, type AnyRate, type ByteUnit, type Rate, type Tier, UNIT_BYTES } from "../ledger/rows/prices.ts";
import { countLimit, isNoLimit, type Limit, NO_LIMIT, sizeLimit } from "./options.ts";
import { repeatable, withNamed } from "./repeats.ts";

const MIN_BARE_BYTES = 1_000_000;

type Price = Pick<Rate, "price" | "per"> | typeof NO_LIMIT;
type Tiers = Tier[] | typeof NO_LIMIT;
type ByClass<Value> = Record<string, Value>;

export function money(text: string): string {
  const [, whole, fraction = ""] = /^(\d*)(\.\d+)?$/.exec(text.trim()) ?? [];
  if (whole || fraction) return (whole || "0") + fraction;
  throw new InvalidArgumentError("Write an amount like 6 or 0.023: with a point for decimals, and no comma or sign.");
}

/** Parses `5/TB` or `0.005 per 1000`. A price of zero needs no unit. */
const priceParser =
  (example: string, freePer: Rate["per"], readPer: (text: string) => Rate["per"] | undefined) =>
  (text: string): Price => {
    if (isNoLimit(text)) return NO_LIMIT;
    const [, amount = text, unit] = /^(.*?)(?:\/|\bper\b)(.*)$/i.exec(text) ?? [];
    const price = money(amount);
    const per = unit === undefined ? Number(price) === 0 && freePer : readPer(unit.trim());
    if (!per) throw new InvalidArgumentError(`Say what the price is for, like ${example}.`);
    return { price, per };
  };

const bytePrice = priceParser("5/TB. The units are GB, TB, GiB and TiB", "GB", (text) => {
  const unit = text.toLowerCase().replace(/[-/ ]month$/, "");
  return (Object.keys(UNIT_BYTES) as ByteUnit[]).find((known) => known.toLowerCase() === unit);
});

const requestPrice = priceParser("0.005/1000", 1000, (text) =>
  /^\d[\d,_ ]*$/.test(text) ? wholeNumber(text) : undefined,
);

/** Reads `VALUE` or `CLASS=VALUE`, from a flag that may be given once for each class. */
const byClass = <Value>(parse: (text: string) => Value) =>
  repeatable<Record<string, Value>>((text, earlier) => {
    const [, name = ANY_CLASS, value = text] = /^\s*(\w+)\s*=(.*)$/.exec(text) ?? [];
    return withNamed(earlier, [[name.toLowerCase() === ANY_CLASS ? ANY_CLASS : name.toUpperCase(), parse(value)]]);
  });

/** Beside a price per GB, a bare 100 is meant as 100 GB far more often than as 100 bytes. */
function pricedSize(text: string): Limit {
  const bytes = sizeLimit(text);
  if (typeof bytes === "number" && bytes > 0 && bytes < MIN_BARE_BYTES && !/[a-z]/i.test(text))
    throw new InvalidArgumentError(`Give it a unit, such as ${bytes}GB, or ${bytes}B for bytes.`);
  return bytes;
}

/** Parses `50TiB:0.022,500TiB:0.021`. A threshold may have commas of its own. */
const tiersParser =
  (example: string, readThreshold: (text: string) => Limit) =>
  (text: string): Tiers => {
    if (isNoLimit(text)) return NO_LIMIT;
    return text.split(/(?<=:\s*[\d.]+\s*),/).map((tier) => {
      const [, threshold, price = ""] = /^(.+):(.+)$/.exec(tier.trim()) ?? [];
      const above = threshold && readThreshold(threshold.trim());
      if (typeof above === "number") return { above, price: money(price) };
      throw new InvalidArgumentError(`Give each threshold with the price above it, like ${example}.`);
    });
  };

const byteTiers = tiersParser("50TiB:0.022,500TiB:0.021", pricedSize);
const requestTiers = tiersParser("1000000:0.004,10000000:0.003", countLimit);

const moneyOrNone = (text: string) => (isNoLimit(text) ? NO_LIMIT : money(text));

// biome-ignore format: a table
const FLAGS: [name: keyof PriceOptions, value: string, about: string, parse: (text: string) => unknown][] = [
  ["currency",          "code",          'such as EUR; "none" removes all prices',             (text) => text.trim().toUpperCase()],
  ["monthlyFee",        "amount",        "such as 6",                                          moneyOrNone],
  ["storagePrice",      "[class=]price", "for a month, as 5/TB, or as GLACIER=1/TB",           byClass(bytePrice)],
  ["includedStorage",   "[class=]size",  "what may be stored all month at no charge",          byClass(pricedSize)],
  ["storageTiers",      "[class=]tiers", "prices above thresholds: 50TiB:0.022,500TiB:0.021",  byClass(byteTiers)],
  ["minimumStorage",    "[class=]size",  "a smaller monthly average is billed as this",        byClass(pricedSize)],
  ["minimumDays",       "[class=]days",  "a version that goes sooner is billed for the rest",  byClass(countLimit)],
  ["minimumObjectSize", "[class=]size",  "a smaller version is billed as this size",           byClass(sizeLimit)],
  ["retrievalPrice",    "[class=]price", "for bytes read from a class, as GLACIER=0.01/GB",    byClass(bytePrice)],
  ["includedRetrieval", "[class=]size",  "bytes read in a month at no charge",                 byClass(pricedSize)],
  ["retrievalTiers",    "[class=]tiers", "such as GLACIER=10TB:0.005",                         byClass(byteTiers)],
  ["writePrice",        "price",         "such as 0.005/1000",                                 requestPrice],
  ["includedWrites",    "count",         "writes in a month at no charge",                     countLimit],
  ["writeTiers",        "tiers",         "such as 1000000:0.004",                              requestTiers],
  ["readPrice",         "price",         "such as 0.0004/1000, or 0",                          requestPrice],
  ["includedReads",     "count",         "reads in a month at no charge",                      countLimit],
  ["readTiers",         "tiers",         "such as 10000000:0.0003",                            requestTiers],
  ["egressPrice",       "price",         "for bytes sent, as 0.01/GB",                         bytePrice],
  ["includedEgress",    "size",          "bytes sent in a month at no charge",                 pricedSize],
  ["egressTiers",       "tiers",         "such as 10TB:0.008",                                 byteTiers],
  ["egressMultiple",    "number",        "this many times the average stored is sent free",    moneyOrNone],
];

export interface PriceOptions {
  currency?: string;
  monthlyFee?: string;
  storagePrice?: ByClass<Price>;
  includedStorage?: ByClass<Limit>;
  storageTiers?: ByClass<Tiers>;
  minimumStorage?: ByClass<Limit>;
  minimumDays?: ByClass<Limit>;
  minimumObjectSize?: ByClass<Limit>;
  retrievalPrice?: ByClass<Price>;
  includedRetrieval?: ByClass<Limit>;
  retrievalTiers?: ByClass<Tiers>;
  writePrice?: Price;
  includedWrites?: Limit;
  writeTiers?: Tiers;
  readPrice?: Price;
  includedReads?: Limit;
  readTiers?: Tiers;
  egressPrice?: Price;
  includedEgress?: Limit;
  egressTiers?: Tiers;
  egressMultiple?: string;
}

export function withPrices(command: Command): Command {
  for (const [name, value, about, parse] of FLAGS) {
    const option = new Option(`${flagOf(name)} <${value}>`, about).argParser(parse);
    command.addOption(option.helpGroup('Prices, from today on ("none" removes one):'));
  }
  return command.addHelpText(
    "after",
    "\nExample: plimsoll plan set basic --currency EUR --monthly-fee 6 --included-storage 1TB --storage-price 5/TB",
  );
}

export const hasPriceFlags = (options: PriceOptions): boolean => FLAGS.some(([name]) => options[name] !== undefined);

/** What the flags say of a rate's terms. Undefined keeps a term, and `none` or zero removes it. */
type RateOptions = { [Term in keyof AnyRate]?: AnyRate[Term] | typeof NO_LIMIT | undefined };

function rateOf(flag: string, kept: Rate | undefined, price: Price | undefined, terms: RateOptions): Rate | undefined {
  const given = Object.entries(terms).filter(([, value]) => value !== undefined);
  const priced = price === NO_LIMIT ? undefined : (price ?? kept);
  if (!priced) {
    if (given.every(([, value]) => value === NO_LIMIT)) return undefined;
    throw new Error(
      `Say what it costs${terms.included === undefined ? "" : " beyond what is included"}, with ${flag}.`,
    );
  }
  if (kept?.tiers && priced.per !== kept.per && terms.tiers === undefined)
    throw new Error(`Its tiers are priced per ${kept.per}. With ${flag} in another unit, give the tiers again.`);
  const changes = given.map(([term, value]) => [term, value === NO_LIMIT || value === 0 ? undefined : value]);
  const rate: Rate = { ...kept, ...priced, ...Object.fromEntries(changes) };
  return { ...rate, included: rate.included ?? 0 };
}

function storageRateOf(options: PriceOptions, name: string, kept: AnyRate | undefined): Rate | undefined {
  const forClass = (flag: string) => (name === ANY_CLASS ? flag : `${flag} ${name}=…`);
  const retrievalPrice = options.retrievalPrice?.[name];
  const retrieval = rateOf(forClass("--retrieval-price"), kept?.retrieval, retrievalPrice, {
    included: options.includedRetrieval?.[name],
    tiers: options.retrievalTiers?.[name],
  });
  const price = options.storagePrice?.[name];
  return rateOf(forClass("--storage-price"), kept, price, {
    included: options.includedStorage?.[name],
    tiers: options.storageTiers?.[name],
    minimumBytes: options.minimumStorage?.[name],
    minimumDays: options.minimumDays?.[name],
    minimumObjectBytes: options.minimumObjectSize?.[name],
    // A retrieval price that was not named goes with its class's storage price.
    retrieval: (price === NO_LIMIT && !retrievalPrice ? undefined : (retrieval as AnyRate["retrieval"])) ?? NO_LIMIT,
  });
}

/** The prices that the flags name, and the others as they were. The server checks the currency and the classes. */
export function givenPrices(options: PriceOptions, kept: Prices | null): Prices | null {
  if (!hasPriceFlags(options)) return kept;
  const { currency = kept?.currency, monthlyFee = kept?.monthlyFee } = options;
  if (!currency) throw new Error("Say which currency the prices are in, such as --currency EUR.");
  if (isNoLimit(currency)) return null;
  const keptStorage: Partial<ByClass<AnyRate>> = kept?.storage ?? {};
  const named = FLAGS.flatMap(([flag, value]) =>
    value.startsWith("[class=]") ? Object.keys(options[flag] ?? {}) : [],
  );
  const classes = [...new Set([...Object.keys(keptStorage), ...named])];
  return {
    currency,
    monthlyFee: monthlyFee === NO_LIMIT ? undefined : monthlyFee,
    storage: Object.fromEntries(classes.map((name) => [name, storageRateOf(options, name, keptStorage[name])])),
    writes: rateOf("--write-price", kept?.writes, options.writePrice, {
      included: options.includedWrites,
      tiers: options.writeTiers,
    }),
    reads: rateOf("--read-price", kept?.reads, options.readPrice, {
      included: options.includedReads,
      tiers: options.readTiers,
    }),
    bytesOut: rateOf("--egress-price", kept?.bytesOut, options.egressPrice, {
      included: options.includedEgress,
      tiers: options.egressTiers,
      includedPerStoredByte: options.egressMultiple,
    }),
  } as Prices;
}

/** Formats a size in the unit that it was most likely typed in. */
function roundSize(bytes: number): string {
  const unit = Object.entries(UNIT_BYTES).find(([, unitBytes]) => bytes % unitBytes === 0);
  return unit ? `${bytes / unit[1]} ${unit[0]}` : formatExactSize(bytes);
}

function describeRate(name: string, rate: AnyRate | undefined, period = ""): string[] {
  if (!rate) return [];
  const { price, per, included, tiers = [], minimumBytes, minimumDays, minimumObjectBytes } = rate;
  const amount = (count: number) => (typeof per === "string" ? roundSize(count) : count);
  const terms = [
    `${name} ${price}/${per}${period}${included > 0 ? ` past ${amount(included)}` : ""}`,
    ...tiers.map((tier) => `${tier.price} above ${amount(tier.above)}`),
    minimumBytes && `at least ${amount(minimumBytes)}`,
    minimumDays && `at least ${minimumDays} days`,
    minimumObjectBytes && `at least ${amount(minimumObjectBytes)} an object`,
    rate.includedPerStoredByte && `free up to ${rate.includedPerStoredByte} times what is stored`,
    ...describeRate("retrieval", rate.retrieval),
  ];
  return [terms.filter(Boolean).join(", ")];
}

export function describePrices({ currency, monthlyFee, storage = {}, writes, reads, bytesOut }: Prices): string {
  const parts = [
    monthlyFee === undefined ? [] : `${monthlyFee} a month`,
    ...Object.entries(storage).map(([name, rate]) =>
      describeRate(name === ANY_CLASS ? "storage" : name, rate, "-month"),
    ),
    describeRate("writes", writes),
    describeRate("reads", reads),
    describeRate("egress", bytesOut),
  ];
  return `${currency}: ${parts.flat().join("; ") || "no prices"}`;
}
