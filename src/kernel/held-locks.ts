// On PostgreSQL another replica may hold a lock for as long as it is frozen.
import type { Transaction } from "./db/database.ts";
import type { Batch } from "./decide.ts";

/** Longer than a healthy replica's batch. Those who wait get a lock in turn, which those who poll for it do not. */
const WAIT_MS = 50;
/** PostgreSQL takes 0 to mean for ever. */
const NO_WAIT_MS = 1;
/** So at most a twentieth of the committer's time goes to waits that fail. */
const SKIP_FOR_MS = 1000;

/** Batches wait briefly for locks. Once a wait has failed, they skip what is locked for a while. */
export class LockPolicy {
  #timedOutAtMs = -Infinity;

  next(): { skipsLocked: boolean; waitMs: number } {
    const skipsLocked = performance.now() < this.#timedOutAtMs + SKIP_FOR_MS;
    return { skipsLocked, waitMs: skipsLocked ? NO_WAIT_MS : WAIT_MS };
  }

  noteFailedWait(): void {
    this.#timedOutAtMs = performance.now();
  }
}

/** Locks those of a batch's scopes that are free, and returns the ids of the others. */
export async function lockFreeScopes({ scopeIds }: Batch, transaction: Transaction): Promise<Set<string>> {
  const ofKinds = [...scopeIds].map(async ([{ table }, ids]) => {
    const keys = ids.map((tenantId) => ({ tenantId }));
    const find = (lock: string) => transaction.lookUp(table.pick("tenantId").by(["tenantId"], lock), keys);
    const [existing, taken] = await Promise.all([find(""), find(transaction.dialect.forUpdateIfFree)]);
    return ids.filter((_, index) => existing[index]?.length && !taken[index]?.length);
  });
  return new Set((await Promise.all(ofKinds)).flat());
}
