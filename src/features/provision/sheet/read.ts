// Reads a spreadsheet of tenants, saved as .xlsx or as CSV. Every problem names its cell.

import { createReadStream } from "node:fs";
import { explain } from "../../../base/errors.ts";
import { printable } from "../../../cli/printable.ts";
import type * as sheet from "../row.ts";
import { MAX_SHEET_ROWS, SheetRow } from "../schemas.ts";
import { refuseError } from "./cells.ts";
import { ALWAYS_IGNORED, COLUMN_NAMES, columnHeaded, folded } from "./columns.ts";
import { readCsv } from "./csv.ts";
import type { SheetOptions } from "./options.ts";
import { type Table, textOf } from "./table.ts";

const MAX_BYTES = 32 * 2 ** 20;
const PROBLEMS_SHOWN = 20;
const ZIP_SIGNATURE = "504b0304";
/** Of Microsoft's compound files. */
const XLS_SIGNATURE = "d0cf11e0";

export interface SheetFile {
  rows: sheet.SheetRow[];
  /** The error for problems that are found later, with each named by its cell. */
  refusal(problems: sheet.SheetProblem[]): Error;
}

const lettersOf = (index: number): string =>
  (index >= 26 ? lettersOf(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));

/** `-` is standard input. */
export async function readSheet(path: string, options: SheetOptions = {}): Promise<SheetFile> {
  return parseSheet(path, await readBounded(path), options);
}

/** The kind of file is told by its first bytes, since standard input has no name. */
async function tableOf(path: string, bytes: Buffer, sheet: string | undefined): Promise<Table> {
  const signature = bytes.toString("hex", 0, 4);
  if (signature === ZIP_SIGNATURE) return (await import("./workbook.ts")).readWorkbook(path, bytes, sheet);
  if (signature === XLS_SIGNATURE)
    throw new Error(
      `${path} is an old .xls workbook, or has a password. Save it as .xlsx without one, or as CSV UTF-8.`,
    );
  if (sheet !== undefined) throw new Error(`${path} is not a workbook, so it has no sheets. Leave out --sheet.`);
  return readCsv(path, bytes);
}

export async function parseSheet(path: string, bytes: Buffer, options: SheetOptions = {}): Promise<SheetFile> {
  const { name, records, headerIndex: index, delimiter } = await tableOf(path, bytes, options.sheet);
  if (records.length > index + MAX_SHEET_ROWS + 1) throw new Error(`${name} has over 100,000 rows. Split it.`);
  const headings = (records[index] ?? []).map(textOf);
  const columns = headings.map(columnHeaded);
  const body = records
    .map((record, at) => ({ row: at + 1, record, cells: record.map(textOf) }))
    .filter(({ row, cells }) => row > index + 1 && holdsData(cells, headings));

  const problems: [row: number, at: number, message: string][] = [];
  const failure = (all: typeof problems) => {
    const lines = all.slice(0, PROBLEMS_SHOWN).map(([row, at, message]) => {
      const heading = row > index + 1 && headings[at] ? ` (${headings[at]})` : "";
      return printable(`  cell ${lettersOf(at)}${row}${heading}: ${message}`);
    });
    const more = all.length > PROBLEMS_SHOWN ? [`  and ${all.length - PROBLEMS_SHOWN} more`] : [];
    return new Error([`${name} cannot be used, and nothing was changed:`, ...lines, ...more].join("\n"));
  };
  const placeOf = (name: PropertyKey | undefined) =>
    Math.max(
      0,
      columns.findIndex((column) => column?.name === name),
    );

  const passedOver = new Set([...ALWAYS_IGNORED, ...(options.ignoreColumn ?? [])].map(folded));
  for (const [at, heading] of headings.entries()) {
    if (heading && passedOver.has(folded(heading))) columns[at] = undefined;
    else if (columns[at] && placeOf(columns[at].name) < at)
      problems.push([
        index + 1,
        at,
        `"${heading}" means the same as column ${lettersOf(placeOf(columns[at].name))}. Keep one.`,
      ]);
    else if (heading && !columns[at])
      problems.push([
        index + 1,
        at,
        `"${heading}" is no column. Pass it over with --ignore-column, or rename it to one of ${COLUMN_NAMES.join(", ")}.`,
      ]);
  }
  if (problems.length > 0) throw failure(problems);

  // Some programs end every row with a delimiter. But a single longer row has a cell that an unquoted delimiter split.
  const width = body.reduce((least, { cells }) => Math.min(least, cells.length), body.length > 1 ? Infinity : 0);
  const rows = body.flatMap(({ row, record, cells }, place) => {
    const stray = cells.findIndex(
      (cell, at) => !headings[at] && (cell || (delimiter === "," && at >= Math.max(width, headings.length))),
    );
    if (stray >= 0) {
      const advice = delimiter
        ? `A value with a "${delimiter}" in it must be in quotes.`
        : 'Give it one, such as "notes".';
      problems.push([row, stray, `This column has no heading. ${advice}`]);
      return [];
    }
    const found = problems.length;
    const given: Record<string, unknown> = { row };
    for (const [at, column] of columns.entries()) {
      const text = cells[at];
      if (!column || !text) continue;
      try {
        if (text.includes("\uFFFD")) throw new RangeError("This is not UTF-8. Save the file as CSV UTF-8.");
        refuseError(text);
        if (record[at] instanceof Date && column.name !== "planExpiresAt")
          throw new RangeError(
            "The spreadsheet has made this a date. Type it again, in a cell that is formatted as text.",
          );
        const pointMayGroup = delimiter !== "," && typeof record[at] === "string";
        given[column.name] = column.read(text, { pointMayGroup, unit: column.unit });
      } catch (error) {
        problems.push([row, at, explain(error)]);
      }
    }
    if (!cells[placeOf("name")]) problems.push([row, placeOf("name"), "Every row must name its tenant."]);
    if (place === body.length - 1 && /^(grand )?(totals?|sum)$/i.test(String(given.name)))
      problems.push([
        row,
        placeOf("name"),
        "This looks like a row of totals. Remove it or, if it is a tenant, move it up.",
      ]);
    if (problems.length > found) return [];

    const { data, error } = SheetRow.safeParse(given);
    for (const { path, message } of error?.issues ?? [])
      problems.push([row, placeOf(path[0]), `"${cells[placeOf(path[0])]}": ${message}.`]);
    return data ?? [];
  });
  if (problems.length > 0) throw failure(problems);
  return {
    rows,
    refusal: (later) => failure(later.map(({ row, column, message }) => [row, placeOf(column), message])),
  };
}

/** False for an empty row, a comment, and a repeat of the header. */
function holdsData(cells: string[], headings: string[]): boolean {
  const isHeader = headings.length > 1 && headings.every((heading, at) => heading === (cells[at] ?? ""));
  return cells.some(Boolean) && !cells[0]?.startsWith("# ") && !isHeader;
}

async function readBounded(path: string): Promise<Buffer> {
  const blocks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const block of path === "-" ? process.stdin : createReadStream(path)) {
    sizeBytes += block.length;
    if (sizeBytes > MAX_BYTES) throw new Error(`${path} is over 32 MiB. Split it.`);
    blocks.push(block);
  }
  return Buffer.concat(blocks);
}
