// Reads the sheet of tenants in an .xlsx workbook.
import { crc32 } from "@node-rs/crc32";
import { strFromU8, type UnzipFileInfo, unzipSync, zipSync } from "fflate";
import readXlsx from "read-excel-file/node";
import { explain } from "../../../base/errors.ts";
import { printable } from "../../../cli/printable.ts";
import { type Cell, findHeader, noHeaderIn, type Table } from "./table.ts";
import { asShown, cellsSpannedBy, hiddenSheetsOf, numberFormatsOf } from "./workbook-xml.ts";

const MAX_UNZIPPED_BYTES = 128 * 2 ** 20;
const MAX_FILES = 10_000;
const MAX_CELLS = 10_000_000;
const WORKBOOK = "xl/workbook.xml";

class TooLarge extends Error {}

/** Without `wanted`, the one visible sheet that has a header. */
export async function readWorkbook(name: string, bytes: Buffer, wanted: string | undefined): Promise<Table> {
  const sheets = await readSheets(bytes).catch((error) => {
    if (error instanceof TooLarge) throw new Error(`${name} ${error.message}. Save only the tenants, as CSV UTF-8.`);
    const cause = printable(explain(error).slice(0, 200));
    throw new Error(`${name} cannot be read as an .xlsx workbook: ${cause}. Save it again as .xlsx, or as CSV UTF-8.`);
  });
  const listed = (some: typeof sheets) => printable(some.map(({ title }) => `"${title}"`).join(", "));
  const chosen = sheets.filter(({ title, isHidden }) =>
    wanted === undefined ? !isHidden : title.toLowerCase() === wanted.toLowerCase(),
  );
  if (wanted !== undefined && chosen.length === 0)
    throw new Error(`${name} has no sheet "${wanted}". It has ${listed(sheets)}.`);
  const tables = chosen.flatMap((sheet) => {
    const header = findHeader(sheet.records);
    return header ? { ...sheet, ...header } : [];
  });
  const [table] = tables;
  if (!table) throw new Error(`${noHeaderIn(name)} The sheets that were read: ${listed(chosen)}.`);
  if (tables.length > 1)
    throw new Error(`${name} has tenants on the sheets ${listed(tables)}. Choose one with --sheet.`);
  return { ...table, name: sheets.length > 1 ? `The sheet ${listed(tables)} of ${name}` : name };
}

/** read-excel-file bounds nothing, so it is given an archive that has been unzipped and checked here. */
async function readSheets(bytes: Buffer) {
  const files = unzipBounded(bytes);
  const textAt = (path: string) => strFromU8(files[path] ?? new Uint8Array());
  if (!files[WORKBOOK]) throw new Error("it is another kind of zip file, such as .ods, .numbers or .xlsb");
  const formats = numberFormatsOf(textAt("xl/styles.xml"));
  // LibreOffice writes "true", and the library takes only "1".
  const workbook = textAt(WORKBOOK).replace(/\bdate1904="true"/, 'date1904="1"');
  let cells = 0;
  for (const path of Object.keys(files)) {
    const xml = textAt(path);
    if (!xml.includes("sheetData")) continue;
    const shown = asShown(xml, formats);
    cells += cellsSpannedBy(shown);
    if (cells > MAX_CELLS) throw new TooLarge("spreads over more than 10 million cells");
    files[path] = Buffer.from(shown);
  }
  const archive = Buffer.from(zipSync({ ...files, [WORKBOOK]: Buffer.from(workbook) }, { level: 0 }));
  const hidden = hiddenSheetsOf(workbook);
  return (await readXlsx(archive, { parseNumber: (number) => ({ number }) })).map(({ sheet, data }, index) => ({
    title: sheet,
    isHidden: hidden[index] ?? false,
    // A sheet that is one chart has no data.
    records: (data ?? []).map((row) => row.map(cellOf)),
  }));
}

/** fflate inflates each file into a buffer of its declared size, and no further. */
function unzipBounded(bytes: Buffer) {
  let [files, totalBytes] = [0, 0];
  function filter({ name, size, originalSize }: UnzipFileInfo): boolean {
    if (++files > MAX_FILES) throw new TooLarge("holds over 10,000 files");
    if (!/^xl\/(?!pivotCache\/|calcChain).*\.(xml|rels)$/.test(name)) return false;
    totalBytes += Math.max(size, originalSize);
    if (totalBytes > MAX_UNZIPPED_BYTES) throw new TooLarge("is over 128 MiB once it is unzipped");
    return true;
  }
  const unzipped = unzipSync(bytes, { filter });
  // fflate neither checks nor gives a file's CRC. The archive's index, at its end, has each.
  for (const [path, content] of Object.entries(unzipped)) {
    const sum = Buffer.alloc(4);
    sum.writeUInt32LE(crc32(content));
    if (bytes.lastIndexOf(sum) < 0) throw new Error(`its part ${path} is damaged`);
  }
  return unzipped;
}

function cellOf(value: unknown): Cell {
  if (!(value instanceof Date)) return typeof value === "boolean" ? String(value) : ((value ?? "") as Cell);
  // A time is stored as a fraction of a day, which is seldom exact.
  return Number.isNaN(value.getTime()) ? "#NUM!" : new Date(Math.round(value.getTime() / 1000) * 1000);
}
