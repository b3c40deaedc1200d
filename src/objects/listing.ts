// One page of a listing, whether of objects, versions or uploads.
import type { Stretch } from "../accounts/scans.ts";
import type { Skip } from "../accounts/skip-scan.ts";
import { BEYOND, comesAfter } from "../ledger/prefixes.ts";

/** All but one of a folder's rows are scanned in vain, so with a delimiter the scans begin short. */
const FIRST_SCAN_ROWS = 8;
const SCAN_GROWTH = 16;

export interface Listing<Row, Tiebreak> {
  scan(stretch: Stretch<Tiebreak>): Promise<Row[]>;
  /** Costs more for each row than a scan, and nothing for the rest of a folder. */
  skip(skip: Skip): Promise<Row[]>;
  /** `first` sorts before every row of a key, and `tiebreakOf` orders the rows of one key. */
  first: Tiebreak;
  tiebreakOf(row: Row): Tiebreak;
}

export interface PageRequest<Tiebreak> {
  prefix: string;
  delimiter: string;
  /** The page begins after this place. */
  marker: { key: string; after: Tiebreak } | undefined;
  maxEntries: number;
}

export interface Page<Row> {
  rows: Row[];
  commonPrefixes: string[];
  /** The last entry, if more follow it. */
  next: { key: string; row?: Row } | undefined;
}

/** Scans until a scan ends inside a folder, and skips from there: a few statements, whatever the bucket holds. */
export async function listPage<Row extends { key: string }, Tiebreak>(
  { scan, skip, first, tiebreakOf }: Listing<Row, Tiebreak>,
  { prefix, delimiter, marker, maxEntries }: PageRequest<Tiebreak>,
): Promise<Page<Row>> {
  const folderOf = (key: string) => {
    const at = delimiter && key.startsWith(prefix) ? key.indexOf(delimiter, prefix.length) : -1;
    return at < 0 ? undefined : key.slice(0, at + delimiter.length);
  };
  const page: Page<Row> = { rows: [], commonPrefixes: [], next: undefined };
  let last: Page<Row>["next"];
  let room = maxEntries;
  /** Tells whether there was room for them all. */
  const add = (rows: Row[]) =>
    rows.every((row) => {
      const folder = folderOf(row.key);
      if (folder !== undefined && folder === last?.key) return true;
      if (room-- === 0) page.next = last;
      else if (folder === undefined) page.rows.push(row);
      else page.commonPrefixes.push(folder);
      last = folder === undefined ? { key: row.key, row } : { key: folder };
      return room >= 0;
    });

  if (maxEntries === 0) return page;
  const startsAtMarker = marker && !comesAfter(prefix, marker.key);
  let place = startsAtMarker ? marker : { key: prefix, after: first };
  for (let most = delimiter ? FIRST_SCAN_ROWS : Infinity; folderOf(place.key) === undefined; most *= SCAN_GROWTH) {
    const limit = Math.min(most, room + 1);
    const rows = await scan({ ...place, beforeKey: prefix + BEYOND, limit });
    const final = rows[limit - 1];
    if (!add(rows) || !final) return page;
    place = { key: final.key, after: tiebreakOf(final) };
  }
  add(await skip({ prefix, delimiter, fromKey: folderOf(place.key) + BEYOND, limit: room + 1 }));
  return page;
}
