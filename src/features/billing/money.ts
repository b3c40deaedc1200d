// Exact decimals. Sums and products lose nothing, so the only rounding is in `quotient`.
import Big from "big.js";

/** ISO 4217's minor units, where they are not 2. Those of `Intl` are for display, and vary with Node's version. */
const CURRENCIES_BY_DECIMALS: [number, string][] = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
];

export const decimalsOf = (currency: string): number =>
  CURRENCIES_BY_DECIMALS.find(([, codes]) => codes.includes(currency))?.[0] ?? 2;

const powersOfTen: bigint[] = [];

/** Pricing asks for the same few over and over. */
function tenTo(power: number): bigint {
  powersOfTen[power] ??= 10n ** BigInt(power);
  return powersOfTen[power];
}

/** A decimal that is not negative, as a fraction. */
export function fractionOf(decimal: string): [numerator: bigint, denominator: bigint] {
  const [whole, fraction = ""] = decimal.split(".");
  return [BigInt(whole + fraction), tenTo(fraction.length)];
}

/** Rounds half up, and writes all the decimals. */
function quotient(dividend: bigint, divisor: bigint, decimals: number): string {
  const scaled = (2n * dividend * tenTo(decimals) + divisor) / (2n * divisor);
  const digits = String(scaled).padStart(decimals + 1, "0");
  return decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`;
}

/** `price` × `numerator` ÷ `denominator`, rounded half up to the currency's minor unit. */
export function amountOf(price: string, numerator: bigint, denominator: bigint, currency: string): string {
  const decimals = decimalsOf(currency);
  const [priceNumerator, priceDenominator] = fractionOf(price);
  return quotient(priceNumerator * numerator, priceDenominator * denominator, decimals);
}

export const quantityOf = (numerator: bigint, denominator: bigint): string =>
  quotient(numerator, denominator, 9).replace(/\.?0*$/, "");

/** With commas between thousands. `toLocaleString` would be much of the time that closing a month takes. */
export const grouped = (decimal: string): string =>
  decimal.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const sumOf = (amounts: string[], currency: string): string =>
  amounts.reduce((sum, amount) => sum.plus(amount), Big(0)).toFixed(decimalsOf(currency));

export const differenceOf = (amount: string, less: string, currency: string): string =>
  Big(amount).minus(less).toFixed(decimalsOf(currency));

/** One spelling for each value, so that "5.0" and "5" are one price. */
export const plain = (decimal: string): string => Big(decimal).toFixed();
