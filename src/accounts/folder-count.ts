// Counts what a prefix holds, a range of keys at a time, so that writes go on meanwhile.

import type { Submit } from "../kernel/committer.ts";
import { type Session, scalar } from "../kernel/db/database.ts";
import { addTo, countersOf } from "../ledger/counters.ts";
import { countedFrom, isCounted } from "../ledger/folders.ts";
import { find, IN_BUCKET } from "../ledger/lookups.ts";
import { BEYOND, headOf, matchOf } from "../ledger/prefixes.ts";
import type { Counters } from "../ledger/rows.ts";
import { type BucketRef, type Count, folderAt, nextRange, rangesUnder, sumRange } from "./folders.ts";

/** A step shares its batch with writes, and these rows add a few milliseconds to it. */
const ROWS_PER_STEP = 1000;

/** Takes a count one step further, and answers with the last key counted, or null once it is done. */
export async function countFurther(reader: Session, submit: Submit, count: Count): Promise<string | null> {
  if (count.countedThrough === null) return null;
  const step = await nextStep(reader, count, count.countedThrough, ROWS_PER_STEP);
  if (step.name === "countFolders") return submit(step.name, step.input);
  await submit(step.name, step.input);
  return count.countedThrough;
}

/** The command that counts about `rows` more rows: a range of keys or, if its last key has more, some of that one's. */
export async function nextStep(reader: Session, count: Omit<Count, "countedThrough">, after: string, rows: number) {
  const { tenantId, bucketId, prefix } = count;
  const keyRange = await nextRange(reader, count, headOf(prefix), after, rows);
  const key = keyRange.through;
  const ofRange = (beforePosition: number) =>
    ({ name: "countFolders", input: { bucketId, prefix, keyRange, beforePosition } }) as const;
  const lastOfStep = (beforePosition: number) =>
    scalar<number>(
      reader,
      `select position from history ${IN_BUCKET} and key = ? and position < ? order by position desc limit 1 offset ?`,
      [tenantId, bucketId, key, beforePosition, rows],
    );
  if (key.endsWith(BEYOND) || (await lastOfStep(0)) === null) return ofRange(0);

  const name = matchOf(key, prefix);
  const [bucket] = (await reader.lookUp(find.bucket, [count])).flat();
  const folder = bucket && name !== undefined ? await folderAt(reader, bucket, name) : undefined;
  if (!folder || isCounted(folder, key)) return ofRange(Number.MIN_SAFE_INTEGER);
  const beforePosition = countedFrom(folder, key);
  const fromPosition = await lastOfStep(beforePosition);
  if (fromPosition === null) return ofRange(beforePosition);
  return {
    name: "countVersions",
    input: { bucketId, prefix: folder.name, key, fromPosition, beforePosition },
  } as const;
}

/** For a prefix that has no account. It is no snapshot: each range is summed as it then stands. */
export async function sumPrefix(reader: Session, bucket: BucketRef, prefix: string): Promise<Counters> {
  const total = countersOf({});
  for await (const range of rangesUnder(reader, bucket, prefix, ROWS_PER_STEP))
    addTo(total, await sumRange(reader, bucket, range));
  return total;
}
