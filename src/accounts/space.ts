// What holds the space in a bucket.

import { type Session, scalar, select } from "../kernel/db/database.ts";
import { inRange } from "../ledger/lookups.ts";
import type { KeyRange } from "../ledger/prefixes.ts";
import { BEYOND } from "../ledger/prefixes.ts";
import { slotsTable } from "../ledger/tables.ts";
import type { BucketRef } from "./folders.ts";

const SIZES = {
  objects: ["size_bytes", "1"],
  history: ["size_bytes", "case when is_marker then 0 else 1 end"],
  uploads: ["part_bytes", "0"],
};

export type KeySize = [key: string, bytes: number, objects: number];

const under = (bucket: BucketRef, prefix: string) =>
  inRange(bucket, { from: prefix, after: "", through: prefix + BEYOND });

/** A row for each key in each table, in no order. It is a sum, since one key may have any number of versions. */
export async function sizesIn(session: Session, bucket: BucketRef, range: KeyRange): Promise<KeySize[]> {
  const { sql, params } = inRange(bucket, range);
  const selects = Object.entries(SIZES).map(([table, figures]) => {
    const sums = figures.map((figure) => `cast(sum(${figure}) as bigint)`);
    return `select key, ${sums} from ${table} ${sql} group by key`;
  });
  return (await session.query(
    selects.join(" union all "),
    selects.flatMap(() => params),
  )) as KeySize[];
}

/** The first and the last key under a prefix, in each table that has any. */
export async function outerKeys(session: Session, bucket: BucketRef, prefix: string): Promise<string[]> {
  const { sql, params } = under(bucket, prefix);
  const keys = Object.keys(SIZES).flatMap((table) =>
    ["asc", "desc"].map((order) =>
      scalar<string>(session, `select key from ${table} ${sql} order by key ${order} limit 1`, params),
    ),
  );
  return (await Promise.all(keys)).flatMap((key) => key ?? []);
}

/** The bytes of the slots that are still charged, and the largest of them. */
export async function chargedSlots(session: Session, bucket: BucketRef, prefix: string, limit: number) {
  const { sql, params } = under(bucket, prefix);
  const open = `${sql} and sweep_at_ms is not null`;
  const bytes = await scalar<number>(session, `select cast(sum(declared_bytes) as bigint) from slots ${open}`, params);
  const clause = `${open} order by declared_bytes desc limit ?`;
  const cancellable = await select(session, slotsTable.pick("slotId"), clause, [...params, limit]);
  return { bytes: bytes ?? 0, slotIds: cancellable.map(({ slotId }) => slotId) };
}
