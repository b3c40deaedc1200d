import type { ReactNode } from "react";
import type { List } from "../data.ts";
import { Empty, Loaded } from "./states.tsx";

/**
 * An `end` cell is aligned like a number, and may wrap. An `actions` column shows no heading. On a phone, those
 * and an `amount` stand beside the first cell, and a `wide` one has a line to itself.
 */
export type Column<Row> = [
  heading: string,
  cell: (row: Row) => ReactNode,
  kind?: "number" | "amount" | "end" | "wide" | "actions",
];

interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  keyOf(row: Row, index: number): string;
  empty: ReactNode;
}

export function Table<Row>({ rows, columns, keyOf, empty }: TableProps<Row> & { rows: Row[] }) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  const shown = columns.filter((column) => !!column);
  return (
    <table>
      <thead>
        <tr>
          {shown.map(([heading, , kind]) => (
            <th key={heading} scope="col" className={kind}>
              <span className={kind === "actions" ? "unseen" : undefined}>{heading}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={keyOf(row, index)}>
            {shown.map(([heading, cell, kind]) => (
              <td key={heading} className={kind} data-heading={heading}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function ListTable<Row>({ list: { query, showMore }, ...table }: TableProps<Row> & { list: List<Row> }) {
  return (
    <Loaded query={query}>
      {({ items, hasMore }) => (
        <div className="list" aria-busy={query.isPlaceholderData}>
          <Table rows={items} {...table} />
          {hasMore && (
            <button type="button" className="more" onClick={showMore}>
              Show more
            </button>
          )}
        </div>
      )}
    </Loaded>
  );
}

/** A name, over a line of small print. */
export const Named = ({ note, children }: { note?: ReactNode; children: ReactNode }) => (
  <>
    <span className="name">{children}</span>
    {note && <small>{note}</small>}
  </>
);
