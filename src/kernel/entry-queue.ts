// Forms the committer's batches. Scopes take turns by cost, and a scope whose lock is not free waits apart.
import { setTimeout } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { FairQueue } from "../base/fair-queue.ts";
import type { Entry, Outcome, Report } from "./batch.ts";
import { BATCH_US, inputCostUs, USUAL_COMMAND_US } from "./cost.ts";

const MAX_WAITING = 100_000;

/** Work that is due for every tenant at once takes its turns as one, or it would outnumber the tenants that write. */
const BACKGROUND = "";
/** Its costs count this many times, so it adds only a fraction of a full batch to what a request waits. */
const BACKGROUND_WEIGHT = 4;

const FIRST_PAUSE_MS = 5;
const MAX_PAUSE_MS = 250;
/** After this long without its lock, a scope's commands fail. */
const MAX_LOCKED_MS = 20_000;

/** `isUnrecorded` says that its batch added nothing to the journal. */
export type Decision = Outcome & { isUnrecorded?: boolean };

interface Waiter {
  entry: Entry;
  /** Whose turn it uses. */
  key: string;
  /** Its cost, as far as its input shows. */
  declaredUs: number;
  /** What it had cost when a batch with it was given up. */
  triedUs: number;
  /** What its key was charged when it was taken. */
  chargedUs: number;
  resolve(decision: Decision): void;
  reject(error: unknown): void;
}

interface Locked {
  waitedMs: number;
  pause?: Promise<void> | undefined;
}

const weightOf = ({ key }: Waiter) => (key === BACKGROUND ? BACKGROUND_WEIGHT : 1);

/** Entries queue while the previous batch commits, so batches grow with the load, and a lone one waits for no timer. */
export class EntryQueue {
  readonly #queue = new FairQueue<Waiter>((waiter) => {
    const excessUs = this.#excessUs.get(waiter.key)?.get(waiter.entry.name) ?? 0;
    waiter.chargedUs = Math.max(waiter.triedUs, waiter.declaredUs + excessUs) * weightOf(waiter);
    return waiter.chargedUs;
  });
  /** By how much each key's recent commands of each name have cost more than their inputs showed. */
  readonly #excessUs = new LRUCache<string, Map<string, number>>({ max: 4096 });
  readonly #locked = new Map<string, Locked>();
  #draining: Promise<void> | undefined;

  /** If `commit` throws, every entry of that batch fails. */
  constructor(
    private readonly commit: (entries: Entry[]) => Promise<Pick<Report, "costsUs"> & { outcomes: Decision[] }>,
    private readonly maxBatch: number,
  ) {}

  /** A scope may have as many entries waiting as there is room left, so it never takes the last room from another. */
  isFullFor(entry: Entry): boolean {
    return this.#queue.sizeOf(keyOf(entry)) >= MAX_WAITING - this.#queue.size;
  }

  add(entry: Entry): Promise<Decision> {
    return new Promise((resolve, reject) => {
      const key = keyOf(entry);
      const declaredUs = USUAL_COMMAND_US + inputCostUs(entry.input);
      this.#queue.push(key, { entry, key, declaredUs, triedUs: 0, chargedUs: 0, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    while (this.#draining || this.#queue.size > 0)
      await (this.#draining ?? Promise.all([...this.#locked.values()].map(({ pause }) => pause)));
  }

  async #drain(): Promise<void> {
    do {
      // Yields to the event loop, so that requests which have already arrived join this batch.
      await new Promise(setImmediate);
      const batch = this.#queue.take(this.maxBatch, BATCH_US);
      if (batch.length === 0) break;
      try {
        const { outcomes, costsUs } = await this.commit(batch.map(({ entry }) => entry));
        this.#charge(batch, costsUs);
        this.#answer(batch, outcomes);
      } catch (error) {
        for (const waiter of batch) waiter.reject(error);
      }
    } while (this.#queue.size > 0);
    this.#draining = undefined;
  }

  /** Charges what was measured in place of the estimates, and learns from it for the next. */
  #charge(batch: Waiter[], costsUs: number[]): void {
    const sums = new Map<string, Map<string, { count: number; excessUs: number; owedUs: number }>>();
    for (const [index, waiter] of batch.entries()) {
      const { key, entry, declaredUs, chargedUs } = waiter;
      const costUs = costsUs[index] ?? 0;
      const ofKey = sums.get(key) ?? new Map();
      const sum = ofKey.get(entry.name) ?? { count: 0, excessUs: 0, owedUs: 0 };
      if (sum.count++ === 0) sums.set(key, ofKey.set(entry.name, sum));
      sum.excessUs += costUs - declaredUs;
      sum.owedUs += costUs * weightOf(waiter) - chargedUs;
      waiter.triedUs = Math.max(waiter.triedUs, costUs);
    }
    for (const [key, ofKey] of sums) {
      const learned = this.#excessUs.get(key) ?? new Map<string, number>();
      for (const [name, { count, excessUs, owedUs }] of ofKey) {
        this.#queue.charge(key, owedUs);
        // It falls by halves, so that cheap commands among costly ones do not hide them.
        const meanUs = Math.floor(Math.max(excessUs / count, (learned.get(name) ?? 0) / 2));
        if (meanUs > 0) learned.set(name, meanUs);
        else learned.delete(name);
      }
      if (learned.size > 0) this.#excessUs.set(key, learned);
      else this.#excessUs.delete(key);
    }
  }

  #answer(batch: Waiter[], outcomes: Decision[]): void {
    const deferred = new Map<string, Waiter[]>();
    const lockedIds = new Set<string>();
    for (const [index, waiter] of batch.entries()) {
      const outcome = outcomes[index] as Decision;
      const { scopeId } = waiter.entry;
      const reason = "failure" in outcome ? outcome.failure.deferredFor : undefined;
      const locked = this.#locked.get(scopeId);
      if (!reason || (reason === "lock" && locked && locked.waitedMs >= MAX_LOCKED_MS)) {
        waiter.resolve(outcome);
        continue;
      }
      if (reason === "lock") {
        // Background work for other scopes goes on.
        waiter.key = scopeId;
        lockedIds.add(scopeId);
      }
      const ofKey = deferred.get(waiter.key) ?? [];
      ofKey.push(waiter);
      deferred.set(waiter.key, ofKey);
    }
    for (const [key, waiters] of deferred) this.#queue.putBack(key, waiters);
    for (const scopeId of lockedIds) this.#pause(scopeId);
    // A scope that had a turn and was not deferred again has had its lock, or has given up.
    if (this.#locked.size > 0)
      for (const { entry } of batch) if (!this.#locked.get(entry.scopeId)?.pause) this.#locked.delete(entry.scopeId);
  }

  #pause(scopeId: string): void {
    const locked = this.#locked.get(scopeId) ?? { waitedMs: 0 };
    if (locked.pause) return;
    const pauseMs = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS + locked.waitedMs);
    this.#locked.set(scopeId, locked);
    this.#queue.pause(scopeId);
    locked.pause = setTimeout(pauseMs).then(() => {
      locked.waitedMs += pauseMs;
      locked.pause = undefined;
      this.#queue.resume(scopeId);
      this.#draining ??= this.#drain();
    });
  }
}

const keyOf = ({ yields, scopeId }: Entry) => (yields ? BACKGROUND : scopeId);
