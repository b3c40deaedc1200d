// What read-excel-file leaves out. It reads an error such as #REF! as an empty cell, and a cell that shows "500 GB" or
// "50%" as the bare 500 or 0.5. Each would set a wrong limit, so such cells are rewritten before it sees them.
// The format is ECMA-376, part 1, sections 18.3 and 18.8.
import Big from "big.js";
import { UNCALCULATED } from "./cells.ts";

const BUILT_IN_FORMATS: Record<string, string> = { 9: "0%", 10: "0.00%" };
const MAX_FORMAT_LENGTH = 500;
/** A spreadsheet keeps this many digits of a number. */
const DIGITS = 15;

const SOUND_TAG = /^<[\w:]+(?:\s+[\w:]+=(?:"[^"=]*"|'[^'=]*'))*\s*\/?>$/;

const tagsNamed = (xml: string, name: string) =>
  xml.matchAll(new RegExp(String.raw`<(?:[^\s<>:]*:)?(?:${name})(?=[\s/>])[^<>]*>?`, "g"));

const attribute = (name: string) => {
  const pattern = new RegExp(String.raw`\s${name}\s*=\s*(?:"([^"]*)"|'([^']*)')`);
  return (tag: string) => {
    const [, double, single] = pattern.exec(tag) ?? [];
    return double ?? single;
  };
};
const [addressOf, styleOf, typeOf, stateOf] = [attribute("r"), attribute("s"), attribute("t"), attribute("state")];
const [formatIdOf, formatCodeOf] = [attribute("numFmtId"), attribute("formatCode")];

/** In the workbook's order. */
export const hiddenSheetsOf = (workbook: string): boolean[] =>
  [...tagsNamed(workbook, "sheet")].map(([tag]) => /hidden/i.test(stateOf(tag) ?? ""));

type NumberFormat = (value: Big) => string;

/** By style, the formats that change what a number means. */
export function numberFormatsOf(styles: string): (NumberFormat | undefined)[] {
  const codes = new Map(Object.entries(BUILT_IN_FORMATS));
  const [before = "", ofCells = ""] = styles.split(/<\/?(?:\w+:)?cellXfs\b/);
  for (const [tag] of tagsNamed(before, "numFmt")) codes.set(formatIdOf(tag) ?? "", formatCodeOf(tag) ?? "");
  return [...tagsNamed(ofCells, "xf")].map(([tag]) => formatOf(codes.get(formatIdOf(tag) ?? "") ?? ""));
}

function formatOf(code: string): NumberFormat | undefined {
  let literal = "";
  const digits = code
    .slice(0, MAX_FORMAT_LENGTH)
    .replace(/&quot;|&#34;/g, '"')
    .replace(/"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|;.*/g, (_, quoted, escaped) => {
      literal += quoted ?? escaped ?? "";
      return "";
    })
    .replace(/general/i, "#")
    .trim();
  if (digits.includes("%")) return (value) => `${value.times(100).toFixed()}%`;
  const [, number, commas = "", letters = ""] = /^([#0?,.]*[#0?])(,*)\s*([a-z]*)$/i.exec(digits) ?? [];
  if (number === undefined) return undefined;
  const unit = (letters + literal).trim();
  // Each comma after the digits divides by 1,000.
  if (/^[kmgtp]i?[bo]$/i.test(unit) || (!commas && /^([kmgtp%]|b|bytes)$/i.test(unit)))
    return (value) => `${value.times(`1e-${3 * commas.length}`).toFixed()} ${unit}`;
  return /^00+$/.test(number) && !unit ? (value) => value.toFixed().padStart(number.length, "0") : undefined;
}

/** A sheet whose errors are text, and whose numbers are written out with their units. */
export function asShown(sheet: string, formats: (NumberFormat | undefined)[]): string {
  // No cell lies inside another, so a missing end tag costs only the way to the next cell.
  const cells = /(<((?:\w+:)?)c\s[^<>]*(?<!\/)>)((?:[^<]|<(?!\/?\2c[\s>]))*)<\/\2c>/g;
  return sheet.replace(cells, (cell, tag: string, space: string, content: string) => {
    const type = typeOf(tag) ?? "n";
    const value = /<(?:\w+:)?v(?:\s[^<>]*)?>([^<]*)/.exec(content)?.[1];
    const holding = (text: string, attributes = "") =>
      `<${space}c r="${addressOf(tag)}"${attributes}><${space}v>${text}</${space}v></${space}c>`;
    if (type === "e") return holding(value || "#VALUE!", ' t="str"');
    if (/<(?:\w+:)?f[\s/>]/.test(content) && (type === "str" ? value === undefined : !value))
      return holding(UNCALCULATED, ' t="str"');
    if (type !== "n" || !value) return cell;

    const number = Number(value);
    if (!Number.isFinite(number)) return holding("#NUM!", ' t="str"');
    if (Math.abs(number) >= 10 ** DIGITS) return holding(number.toExponential(DIGITS - 1).toUpperCase());
    const exact = new Big(number.toPrecision(DIGITS));
    const style = Number(styleOf(tag) ?? 0);
    const format = formats[style];
    // The style stays, since it may make the number a date.
    return format ? holding(format(exact)) : holding(exact.toFixed(), style ? ` s="${style}"` : "");
  });
}

/** The library fills the whole rectangle from A1 to the last row and the last column that hold a value. */
export function cellsSpannedBy(sheet: string): number {
  let [rows, columns, rowCount, lastRow] = [0, 1, 0, 0];
  for (const [tag] of tagsNamed(sheet, "row|c")) {
    // The library forgives broken XML, and might find another address in it than is found here.
    if (!SOUND_TAG.test(tag) || (tag.match(/[\s:]r=/g)?.length ?? 0) > 1 || tag.includes(":r="))
      throw new Error(`${tag.slice(0, 80)} is not well-formed`);
    const address = addressOf(tag);
    const [, letters, row] = /^([A-Z]{0,3})(\d{1,7})$/.exec(address ?? "0") ?? [];
    if (letters === undefined) throw new Error(`"${address}" is not the address of a cell`);
    lastRow = Math.max(lastRow, Number(row));
    if (!letters) rowCount += 1;
    if (!letters || tag.endsWith("/>")) continue;
    rows = Math.max(rows, Number(row), rowCount, lastRow);
    columns = Math.max(
      columns,
      [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
    );
  }
  return Math.max(rows * columns, lastRow);
}
