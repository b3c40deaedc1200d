// What the readers of CSV and of workbooks both give.
import { columnHeaded } from "./columns.ts";

export const HEADER_WITHIN_ROWS = 30;

/** A workbook knows which of its cells are numbers and dates. A number's text has a decimal point, and may have a unit. */
export type Cell = string | Date | { number: string };

export interface Table {
  /** The file and, in a workbook, the sheet. */
  name: string;
  records: Cell[][];
  headerIndex: number;
  /** A workbook has none. */
  delimiter?: string;
}

export function textOf(cell: Cell = ""): string {
  if (cell instanceof Date) return cell.toISOString().replace("T00:00:00.000Z", "");
  // An export puts an apostrophe before a cell to keep it from being run as a formula.
  return typeof cell === "string" ? cell.trim().replace(/^'(?=[=+\-@＝＋－＠])/, "") : cell.number;
}

/** The row with the most known headings, the tenant's name among them. */
export function findHeader(records: Cell[][]): { headerIndex: number; known: number } | undefined {
  const candidates = records.slice(0, HEADER_WITHIN_ROWS).flatMap((record, headerIndex) => {
    const known = record.flatMap((heading) => columnHeaded(textOf(heading))?.name ?? []);
    return known.includes("name") ? { headerIndex, known: known.length } : [];
  });
  return candidates.sort((a, b) => b.known - a.known)[0];
}

export const noHeaderIn = (name: string): string =>
  `${name} has no header with a column "name" or "tenant" in its first ${HEADER_WITHIN_ROWS} rows.`;
