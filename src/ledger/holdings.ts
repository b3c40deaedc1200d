// What each kind of row adds to the accounts that cover its key. The ledger posts it as rows come and go, and folders
// are counted from it, in memory and in SQL. Overhead and garbage are not here, since folders do not count them.
import type { Counters, Reservation, Upload, Version } from "./rows.ts";

/** One number of a row, as code and as SQL. */
interface Term<Row> {
  of(row: Row): number;
  sql: string;
}

type CounterTerms<Row> = { [Counter in keyof Counters]?: Term<Row> };

export class Holding<Row> {
  readonly #terms: [keyof Counters, Term<Row>][];

  constructor(readonly terms: CounterTerms<Row>) {
    this.#terms = Object.entries(terms) as [keyof Counters, Term<Row>][];
  }

  /** The change to an account that gains this row. */
  added(row: Row): Partial<Counters> {
    return this.#times(row, 1);
  }

  removed(row: Row): Partial<Counters> {
    return this.#times(row, -1);
  }

  /** What a row adds to one counter, as an SQL expression. */
  sql(counter: keyof Counters): string {
    return this.terms[counter]?.sql ?? "0";
  }

  #times(row: Row, sign: 1 | -1): Partial<Counters> {
    const change: Partial<Counters> = {};
    for (const [counter, term] of this.#terms) change[counter] = sign * term.of(row);
    return change;
  }
}

const sizeBytes: Term<{ sizeBytes: number }> = { of: (row) => row.sizeBytes, sql: "size_bytes" };
const creditBytes: Term<{ creditBytes: number }> = { of: (row) => row.creditBytes, sql: "credit_bytes" };

/** What a version adds once a newer one covers it, beyond what it added before. */
export const noncurrentShare = new Holding<Version>({ noncurrentBytes: sizeBytes });

/** By the name of the rows' table. */
export const holdings = {
  objects: new Holding<Version>({ usedBytes: sizeBytes, usedObjects: { of: () => 1, sql: "1" } }),
  history: new Holding<Version>({
    usedBytes: sizeBytes,
    usedObjects: { of: (row) => (row.isMarker ? 0 : 1), sql: "case when is_marker then 0 else 1 end" },
    ...noncurrentShare.terms,
  }),
  uploads: new Holding<Upload>({ partBytes: { of: (row) => row.partBytes, sql: "part_bytes" }, creditBytes }),
  reservations: new Holding<Reservation>({
    reservedBytes: sizeBytes,
    reservedObjects: { of: (row) => row.objects, sql: "objects" },
    creditBytes,
  }),
};
