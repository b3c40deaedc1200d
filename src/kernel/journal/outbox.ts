// The database's side of the journal. A batch keeps its record in its own transaction, until the store has it too. So
// the database is always the journal up to its position, plus the records in its outbox.
import { pointReads, type Session, type Sql, scalar } from "../db/database.ts";
import { type Changes, encodeRecord } from "./record.ts";
import type { Place } from "./segment.ts";

export const POSITION_TABLE = "journal_position";
export const OUTBOX_TABLE = "journal_outbox";

/** A segment, and the last batch that the journal has through it. */
export interface Position extends Place {
  batch: number;
}

export interface Recorded {
  batch: number;
  sizeBytes: number;
}

const LAST_BATCH = `coalesce((select max(batch) from ${OUTBOX_TABLE}), (select batch from ${POSITION_TABLE}), 0)`;
/** Bounds the look ahead that finds how many records fit a segment. */
const MAX_RECORDS = 50_000;

export const lastBatchOf = async (session: Session): Promise<number> =>
  Number(await scalar(pointReads(session), `select ${LAST_BATCH}`));

export async function readPosition(session: Session): Promise<Position | undefined> {
  const [row] = await pointReads(session).query(`select generation, segment, batch from ${POSITION_TABLE}`);
  return row && { generation: Number(row[0]), segment: Number(row[1]), batch: Number(row[2]) };
}

/** Notes that the store has confirmed the journal through a position. */
export const advanceTo = ({ generation, segment, batch }: Position): Sql[] => [
  {
    sql: `insert into ${POSITION_TABLE} values (1, ?, ?, ?) on conflict do update
      set generation = excluded.generation, segment = excluded.segment, batch = excluded.batch
      where (generation, segment) <> (excluded.generation, excluded.segment)`,
    params: [generation, segment, batch],
  },
  { sql: `delete from ${OUTBOX_TABLE} where batch <= ?`, params: [batch] },
];

export async function advance(transaction: Session, position: Position): Promise<void> {
  for (const { sql, params } of advanceTo(position)) await transaction.query(sql, params);
}

export async function addRecord(transaction: Session, tables: Changes[]): Promise<Recorded> {
  const record = encodeRecord(tables);
  const batch = (await lastBatchOf(transaction)) + 1;
  await transaction.query(`insert into ${OUTBOX_TABLE} values (?, ?)`, [batch, record]);
  return { batch, sizeBytes: record.length };
}

/** The records that follow a batch: as many as fit in `maxBytes`, and at least one. */
export async function recordsAfter(session: Session, batch: number, maxBytes: number): Promise<Buffer[]> {
  const first = (column: string, limit: number) =>
    pointReads(session).query(`select ${column} from ${OUTBOX_TABLE} where batch > ? order by batch limit ?`, [
      batch,
      limit,
    ]);
  let totalBytes = 0;
  const fitting = (await first("length(record)", MAX_RECORDS)).filter(([sizeBytes]) => {
    totalBytes += Number(sizeBytes);
    return totalBytes <= maxBytes;
  });
  return (await first("record", Math.max(1, fitting.length))).flat() as Buffer[];
}
