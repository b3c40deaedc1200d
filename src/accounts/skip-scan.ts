// One statement that walks a table in key order and jumps over each folder, so that it reads only the rows that it returns.
import type { Dialect, Sql } from "../kernel/db/database.ts";
import { BEYOND } from "../ledger/prefixes.ts";
import type { BucketRef } from "./folders.ts";

/** The keys under `prefix`, from `fromKey` on. Of those that share a folder, which `delimiter` ends, only the first row. */
export interface Skip {
  prefix: string;
  delimiter: string;
  fromKey: string;
  limit: number;
}

export interface Walk {
  table: string;
  /** They include `key` and the tiebreak. */
  columns: string[];
  /** The column that orders the rows of one key, if a key may have several. */
  tiebreak?: string;
  /** Passes over all but the first row of each key. */
  isOnePerKey?: boolean;
}

/** Both databases count a text's code points. */
const lengthOf = (text: string) => [...text].length;

/** Defines `TABLE_walk`, to follow `with recursive`. */
export function skipScan(
  { indexOf, hasLateral }: Dialect,
  { tenantId, bucketId }: BucketRef,
  { table, columns, tiebreak, isOnePerKey }: Walk,
  { prefix, delimiter, fromKey, limit }: Skip,
): Sql {
  const order = tiebreak ? ["key", tiebreak] : ["key"];
  const first = (list: string[], from: string) =>
    `select ${list} from ${table} where tenant_id = ? and bucket_id = ? and key < ? and ${from} order by ${order} limit 1`;
  const inRange = [tenantId, bucketId, prefix + BEYOND];

  const delimiterAt = `${indexOf}(substr(last.key, cast(? as integer)), cast(? as text))`;
  const pastLast = `case when ${delimiterAt} = 0 then last.key
    else substr(last.key, 1, ${delimiterAt} + cast(? as integer)) || cast(? as text) end`;
  const finding = [lengthOf(prefix) + 1, delimiter];
  const jumping = [...finding, ...finding, lengthOf(prefix) + lengthOf(delimiter) - 1, BEYOND];
  // SQLite seeks by the second of two values only if that has no affinity, which `coalesce` takes away.
  const onward =
    tiebreak && !isOnePerKey ? `(${order}) > (${pastLast}, coalesce(last.${tiebreak}, null))` : `key > ${pastLast}`;

  const ofNext = (list: string[]) => list.map((name) => `next.${name}`);
  const joined = hasLateral
    ? `lateral (${first(columns, onward)}) as next`
    : `${table} as next on (${ofNext(order)}) = (${first(order, onward)}) and next.tenant_id = ? and next.bucket_id = ?`;
  return {
    sql: `${table}_walk as (
      select * from (${first([...columns, "1 as step"], "key >= ?")}) as found
      union all
      select ${ofNext(columns)}, last.step + 1 from ${table}_walk as last cross join ${joined} where last.step < ?)`,
    params: [...inRange, fromKey, ...inRange, ...jumping, ...(hasLateral ? [] : [tenantId, bucketId]), limit],
  };
}
