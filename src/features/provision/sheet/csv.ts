import { parse } from "csv-parse/sync";
import { explain } from "../../../base/errors.ts";
import { MAX_SHEET_ROWS } from "../schemas.ts";
import { findHeader, HEADER_WITHIN_ROWS, noHeaderIn, type Table } from "./table.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const FORMAT = { bom: true, relax_column_count: true, relax_quotes: true, record_delimiter: ["\r\n", "\n", "\r"] };

/** The delimiter is the one that gives the best header. */
export function readCsv(name: string, bytes: Buffer): Table {
  const candidates = DELIMITERS.flatMap((delimiter) => {
    const header = findHeader(
      parse(bytes, { ...FORMAT, delimiter, to: HEADER_WITHIN_ROWS, skip_records_with_error: true }),
    );
    return header ? { delimiter, ...header } : [];
  });
  const [best] = candidates.sort((a, b) => b.known - a.known);
  if (!best) throw new Error(`${noHeaderIn(name)} It must be saved as .xlsx, or as CSV UTF-8.`);
  const { delimiter, headerIndex } = best;
  try {
    const records = parse(bytes, { ...FORMAT, delimiter, to: headerIndex + MAX_SHEET_ROWS + 2 });
    return { name, records, headerIndex, delimiter };
  } catch (error) {
    throw new Error(`${name} is not valid CSV. ${explain(error)}`);
  }
}
