// Shares this thread among tenants. In each round of the event loop a tenant gets one slice of time, and the rest of its
// work waits for later rounds. So a round takes no longer when a tenant has more requests under way.

const SLICE_MS = 2;
/** After a step this long its tenant waits as long again, if others are using the thread. */
const LONG_STEP_MS = 5;
const MAX_REST_MS = 100;
/** The thread counts as shared for this long after two tenants have used it. */
const SHARED_MS = 1000;

interface Slice {
  endsAtMs: number;
  waiting: (() => void)[];
  isResting: boolean;
}

/** The tenants that have run in this round, or that wait. */
const slices = new Map<string, Slice>();
let isRoundDue = false;
let lastTenantId: string | undefined;
let sharedAtMs = -Infinity;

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
    restAfterLongStep(sliceOf(tenantId), beganMs);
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
  const nowMs = performance.now();
  if (slices.size > 0 || tenantId !== (lastTenantId ?? tenantId)) sharedAtMs = nowMs;
  lastTenantId = tenantId;
  slice = { endsAtMs: nowMs + SLICE_MS, waiting: [], isResting: false };
  slices.set(tenantId, slice);
  scheduleRound();
  return slice;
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
      restAfterLongStep(slice, beganMs);
      beganMs = performance.now();
    }
  }
}

/** A tick that is asked for from a microtask runs only when no microtask is left. */
const microtasksDone = () => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/** A step cannot be interrupted. Another tenant's request takes several rounds, and would meet one in each. */
function restAfterLongStep(slice: Slice, beganMs: number): void {
  const nowMs = performance.now();
  if (nowMs - beganMs < LONG_STEP_MS || nowMs - sharedAtMs > SHARED_MS || slice.isResting) return;
  slice.isResting = true;
  slice.endsAtMs = 0;
  const wake = () => {
    slice.isResting = false;
    scheduleRound();
  };
  setTimeout(wake, Math.min(MAX_REST_MS, nowMs - beganMs));
}
