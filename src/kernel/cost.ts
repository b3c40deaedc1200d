// What commands cost the committer, in microseconds. It is counted from their rows and not timed, since the commands of
// a batch share its statements, and a simulation must form the same batches every time.

/** What one batch may cost, and so about how long a command waits for the batch before its own. */
export const BATCH_US = 10_000;

export const COST_US = { command: 15, keyAsked: 2, rowLoaded: 5, rowChanged: 8 };
/** A small PUT. */
export const USUAL_COMMAND_US = 50;

const BYTES_PER_US = 256;
const LISTED_ITEM_US = 2;
/** Fewer rows than this cost little, however long they are. */
const MIN_MEASURED_ROWS = 8;

export interface Tally {
  costUs: number;
}

/** The part of a command's cost that shows before it runs: the bytes and the lists in its input. */
export function inputCostUs(input: unknown): number {
  let costUs = 0;
  for (const field in input as object) {
    const value = (input as Record<string, unknown>)[field];
    if (typeof value !== "object") continue;
    if (Array.isArray(value)) costUs += value.length * LISTED_ITEM_US;
    else if (value instanceof Uint8Array) costUs += value.length / BYTES_PER_US;
  }
  return costUs;
}

/** The row in the middle stands for the length of all. */
export function loadCostUs(rows: unknown[]): number {
  const sample = rows.length >= MIN_MEASURED_ROWS ? rows[rows.length >> 1] : undefined;
  return rows.length * (COST_US.rowLoaded + lengthOf(sample) / BYTES_PER_US);
}

function lengthOf(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, part) => sum + lengthOf(part), 0);
}
