// Shares this thread among tenants. In each round of the event loop a tenant gets one slice of time, and the rest of its
// work waits for later rounds. So a round takes no longer when a tenant has more requests under way.
import { hashName } from "./name-hash.ts";
import { sharedWords } from "./shared-words.ts";

const SLICE_MS = 2;
/** After a step this long its tenant rests, if others are using the server. */
const LONG_STEP_MS = 5;
/** For each millisecond past its slice. A write needs its own thread and the main one, so both must mostly be free. */
const REST_PER_MS = 3;
const MAX_REST_MS = 200;
/** The server counts as shared for this long after two tenants have used it. */
const SHARED_MS = 1000;
const [LAST_TENANT, TENANT_CHANGES] = [0, 1];

interface Slice {
  endsAtMs: number;
  waiting: (() => void)[];
  isResting: boolean;
}

/** The tenants that have run in this round, or that wait. */
const slices = new Map<string, Slice>();
let isRoundDue = false;
/** All threads note their tenants here, since the main one works for the others, and they all compete for cores. */
const usage = sharedWords("tenants at work", 2);
let lastChange = { count: 0, seenAtMs: -Infinity };

/** False once the tenant has used its slice of this round. */
export const hasTime = (tenantId: string): boolean => performance.now() < sliceOf(tenantId).endsAtMs;

/** Resolves in a later slice of the tenant's, in the order of asking. What the caller does next counts against it. */
export const nextSlice = (tenantId: string): Promise<void> =>
  new Promise((resolve) => sliceOf(tenantId).waiting.push(resolve));

/** Runs a step that may take a millisecond or more: at once if the tenant has time, and otherwise in its turn. */
export async function inSlice<Result>(tenantId: string, step: () => Result): Promise<Awaited<Result>> {
  if (!hasTime(tenantId)) return await nextSlice(tenantId).then(step);
  const beganMs = performance.now();
  let result: Result;
  try {
    result = step();
  } finally {
    restAfterStep(tenantId, performance.now() - beganMs);
  }
  return await result;
}

/** As `items.map`, over as many slices as it takes. */
export async function mapInSlices<Item, Result>(
  tenantId: string,
  items: readonly Item[],
  map: (item: Item) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    if (!hasTime(tenantId)) await nextSlice(tenantId);
    results.push(map(item));
  }
  return results;
}

function sliceOf(tenantId: string): Slice {
  let slice = slices.get(tenantId);
  if (slice) return slice;
  noteTenant(tenantId);
  slice = { endsAtMs: performance.now() + SLICE_MS, waiting: [], isResting: false };
  slices.set(tenantId, slice);
  scheduleRound();
  return slice;
}

function noteTenant(tenantId: string): void {
  const hash = hashName(tenantId) | 1;
  const lastHash = Atomics.exchange(usage, LAST_TENANT, hash);
  if (lastHash !== hash && lastHash !== 0) Atomics.add(usage, TENANT_CHANGES, 1);
}

function isShared(tenantId: string): boolean {
  noteTenant(tenantId);
  const [count, nowMs] = [Atomics.load(usage, TENANT_CHANGES), performance.now()];
  if (count !== lastChange.count) lastChange = { count, seenAtMs: nowMs };
  return nowMs - lastChange.seenAtMs <= SHARED_MS;
}

function scheduleRound(): void {
  if (!isRoundDue) setImmediate(() => void runRound());
  isRoundDue = true;
}

async function runRound(): Promise<void> {
  isRoundDue = false;
  for (const [tenantId, slice] of [...slices]) {
    if (slice.isResting) continue;
    if (slice.waiting.length === 0) {
      slices.delete(tenantId);
      continue;
    }
    scheduleRound();
    let beganMs = performance.now();
    for (slice.endsAtMs = beganMs + SLICE_MS; beganMs < slice.endsAtMs && slice.waiting.length > 0; ) {
      slice.waiting.shift()?.();
      await microtasksDone();
      restAfterStep(tenantId, performance.now() - beganMs);
      beganMs = performance.now();
    }
  }
}

/** A tick that is asked for from a microtask runs only when no microtask is left. */
const microtasksDone = () => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/** A step cannot be interrupted. Another tenant's request takes several rounds, and would meet a long one in each. */
export function restAfterStep(tenantId: string, tookMs: number): void {
  if (tookMs < LONG_STEP_MS) return;
  const slice = sliceOf(tenantId);
  if (slice.isResting || !isShared(tenantId)) return;
  slice.isResting = true;
  slice.endsAtMs = 0;
  const wake = () => {
    slice.isResting = false;
    scheduleRound();
  };
  setTimeout(wake, Math.min(MAX_REST_MS, REST_PER_MS * (tookMs - SLICE_MS)));
}
