// Reads one cell as people and spreadsheets write it. What could mean two things is refused.
import { parseSize } from "../../../base/sizes.ts";

/** What the file says of how a cell is to be read. */
export interface CellFormat {
  /** Unless commas separate the cells, or this is a workbook's number, a point may be a thousands separator. */
  pointMayGroup: boolean;
  /** From a heading such as `Quota (GB)`. */
  unit: string | undefined;
}

export type CellReader = (text: string, manner: CellFormat) => unknown;

const isNone = (text: string) => /^(none|unlimited|no limit|never|∞)$/i.test(text);

export const orNone =
  (read: CellReader): CellReader =>
  (text, manner) =>
    isNone(text) ? null : read(text, manner);

/** Stands for a formula whose result was not saved, as in a workbook that a program wrote. */
export const UNCALCULATED = "#UNCALCULATED!";

/** A formula's error is no value, and no empty cell either. */
export function refuseError(text: string): void {
  if (text === UNCALCULATED)
    throw new RangeError("This formula has no saved result. Open the file in a spreadsheet program, and save it.");
  if (/^#(N\/A|NAME\?|(REF|VALUE|NUM|NULL|SPILL|CALC|ERROR|DIV\/0)!)$/.test(text))
    throw new RangeError(`The formula here gives ${text} in place of a value. Mend it, or empty the cell.`);
}

export function refuseRounded(text: string): string {
  if (!/^\d[.,]\d+E\+\d+$/.test(text)) return text;
  throw new RangeError(`"${text}" was rounded by a spreadsheet. Type it again, in a cell that is formatted as text.`);
}

/**
 * Digits with at most a decimal point. `1,500` could mean 1.5 or 1500, so it is refused unless the number must be
 * whole.
 */
function plainNumber(text: string, isWhole: boolean, { pointMayGroup }: CellFormat): string {
  if (/^\d*\.?\d+$/.test(text) && !(pointMayGroup || isWhole)) return text;
  if (/^\d+$/.test(text)) return text;
  const [, whole, mark, fraction] = /^([1-9]\d{0,2}([\s'’_.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/.exec(text) ?? [];
  if (whole === undefined) {
    if (/^\d*[.,]\d+$/.test(text)) return text.replace(",", ".");
    throw new RangeError(`"${text}" is not a number.`);
  }
  const digits = whole.replace(/\D/g, "");
  const couldBeDecimal = fraction === undefined && digits.length === whole.length - 1 && (mark === "," || mark === ".");
  const isSurelyGrouped = isWhole && (mark === "," || pointMayGroup);
  if (couldBeDecimal && !isSurelyGrouped)
    throw new RangeError(
      `"${text}" could be ${digits} or ${Number(digits) / 1000}. Write it without a mark for thousands, or with fewer decimals.`,
    );
  return fraction === undefined ? digits : `${digits}.${fraction}`;
}

export const size: CellReader = (text, manner) => {
  const [, number, ownUnit] = /^([\d.,](?:[\d\s'’_.,]*\d)?)\s*([a-z]*)$/i.exec(refuseRounded(text)) ?? [];
  if (number === undefined)
    throw new RangeError(`"${text}" is not a size. Write it like 500MB, 10GiB or 1.5T, or "none".`);
  const unit = ownUnit || manner.unit || "";
  return parseSize(`${plainNumber(number, /^(b|bytes?)?$/i.test(unit), manner)} ${unit}`.trim());
};

export const count: CellReader = (text, manner) => {
  const number = Number(plainNumber(refuseRounded(text), true, manner));
  if (!Number.isSafeInteger(number)) throw new RangeError(`"${text}" is not a whole number.`);
  return number;
};

/** Spreadsheets translate TRUE and FALSE as they save. */
export const yesOrNo: CellReader = (text) => {
  if (/^(true|t|yes|y|1|wahr|vrai|verdadero|vero|waar)$/i.test(text)) return true;
  if (/^(false|f|no|n|0|falsch|faux|falso|onwaar)$/i.test(text)) return false;
  throw new RangeError(`"${text}" is neither true nor false.`);
};

/** A prefix may hold a space or a comma, so a list is split only where the next `s3://` begins. */
export const addresses: CellReader = (text) => {
  if (isNone(text)) return [];
  const parts = /^s3:\/\//i.test(text) ? text.split(/(?<=[\s,;|])(?=s3:\/\/)/i) : text.split(/[\n,;|]|(?<=\/) /);
  const tidied = parts.map((part, index) =>
    (index < parts.length - 1 ? part.trimEnd().replace(/[,;|]$/, "") : part).trim(),
  );
  return tidied.filter(Boolean).map((address) => address.replace(/^S3:/, "s3:"));
};

/** Exact, and with a unit, since a spreadsheet rounds a long number as it saves it. */
export function writeSize(bytes: number): string {
  const units = [..."PTGMK"].flatMap((letter, index) => [
    { name: `${letter}iB`, bytes: 1024 ** (5 - index) },
    { name: `${letter}B`, bytes: 1000 ** (5 - index) },
  ]);
  const unit = units.find((unit) => bytes > 0 && bytes % unit.bytes === 0) ?? { name: "B", bytes: 1 };
  return `${bytes / unit.bytes} ${unit.name}`;
}
