// Writes .xlsx workbooks with the parts, shared strings and styles that Excel's have.
import { zipSync } from "fflate";
import { renderElements } from "../../../src/base/xml.ts";

/** `format` is a number format's code, or the id of one that is built in. `xml` is all after a cell's address. */
export type TestCell = string | number | boolean | null | { value: number; format: string | number } | { xml: string };

const MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/** A sheet whose name begins with a point is hidden. */
export function workbookParts(sheets: Record<string, TestCell[][]>, properties = ""): Record<string, string> {
  const [strings, formats]: [string[], (string | number)[]] = [[], [0]];
  function cellOf(cell: TestCell): string {
    if (cell === null) return ' s="0"/>';
    if (typeof cell === "string") return ` t="s"><v>${strings.push(cell) - 1}</v></c>`;
    if (typeof cell !== "object") return `${typeof cell === "boolean" ? ' t="b"' : ""}><v>${Number(cell)}</v></c>`;
    return "xml" in cell ? `${cell.xml}</c>` : ` s="${formats.push(cell.format) - 1}"><v>${cell.value}</v></c>`;
  }
  const rowOf = (cells: TestCell[], index: number) =>
    `<row r="${index + 1}">${cells.map((cell, at) => `<c r="${String.fromCharCode(65 + at)}${index + 1}"${cellOf(cell)}`).join("")}</row>`;
  const names = Object.keys(sheets);
  const worksheets = Object.values(sheets).map((rows, at) => [
    `xl/worksheets/sheet${at}.xml`,
    `<worksheet ${MAIN}><sheetData>${rows.map(rowOf).join("")}</sheetData></worksheet>`,
  ]);
  const listed = names.map(
    (name, at) =>
      `<sheet name="${name}" sheetId="${at + 1}"${name[0] === "." ? ' state="hidden"' : ""} r:id="rId${at}"/>`,
  );
  const relations = names.map(
    (_, at) => `<Relationship Id="rId${at}" Type="${RELATIONS}/worksheet" Target="worksheets/sheet${at}.xml"/>`,
  );
  const codes = formats.map((code, at) =>
    typeof code === "string" ? `<numFmt numFmtId="${164 + at}" formatCode="${code.replaceAll('"', "&quot;")}"/>` : "",
  );
  const styles = formats.map((code, at) => `<xf numFmtId="${typeof code === "string" ? 164 + at : code}" xfId="0"/>`);
  return {
    "xl/workbook.xml": `<workbook ${MAIN} xmlns:r="${RELATIONS}"><workbookPr ${properties}/><sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${relations.join("")}</Relationships>`,
    "xl/sharedStrings.xml": `<sst ${MAIN}>${renderElements({ si: strings.map((t) => ({ t })) })}</sst>`,
    "xl/styles.xml": `<styleSheet ${MAIN}><numFmts>${codes.join("")}</numFmts><cellStyleXfs><xf numFmtId="0"/></cellStyleXfs><cellXfs>${styles.join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(worksheets),
  };
}

export const zipOf = (parts: Record<string, string>): Buffer =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, Buffer.from(xml)]))));

export const workbookOf = (...given: Parameters<typeof workbookParts>): Buffer => zipOf(workbookParts(...given));
