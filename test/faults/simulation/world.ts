// What outlives every process: the database, the blobs and the time.
import assert from "node:assert/strict";
import { vi } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { PlimsollError } from "../../../src/base/errors.ts";
import { MINUTE_MS } from "../../../src/base/time.ts";
import { storesTable } from "../../../src/content/stores/rows.ts";
import { commitBatch, type Entry, type Outcome, type Report } from "../../../src/kernel/batch.ts";
import type { Database } from "../../../src/kernel/db/database.ts";
import { migrate } from "../../../src/kernel/db/migrate.ts";
import { Sqlite } from "../../../src/kernel/db/sqlite.ts";
import { MIGRATIONS } from "../../../src/migrations/index.ts";
import { loadModels } from "../../../src/server/models.ts";
import { Dice, type Tally } from "../dice.ts";
import { Blobs } from "./auditor/blobs.ts";
import { Auditor } from "./auditor/index.ts";
import { FALLBACK_PLAN } from "./auditor/plans.ts";
import { Switchboard } from "./switchboard.ts";

const models = await loadModels();

/** Near the end of a day, and of a month, which every run closes. */
export const START_MS = Date.parse("2027-01-29T23:50:00Z");

/** Only moves put anything there. */
export const SECOND_STORE_ID = "second";

export const unavailable = () => new PlimsollError("DatabaseUnavailable", undefined, { cause: "simulated" });

export class World {
  readonly clock = new Clock().pin(START_MS);
  readonly db = new Sqlite(":memory:", "migrate", this.clock);
  readonly dice: Dice;
  readonly board: Switchboard;
  readonly blobs = new Blobs(() => this.elapsedMs);
  readonly auditor: Auditor;
  readonly terms;
  /** The sum of the clock's moves forward. */
  elapsedMs = 0;
  isStormy = false;

  constructor(
    seed: number,
    readonly tally: Tally,
  ) {
    const dice = new Dice(seed);
    this.dice = dice;
    // These go round with the seed, so that a few runs have them all.
    const replicas = 1 + (seed % 3);
    this.terms = {
      replicas,
      readerGraceMs: replicas === 1 ? 0 : 15 * MINUTE_MS,
      store: (["local", "presigning", "presigning", "remote"] as const)[seed % 4],
      maxBatch: dice.pick([1, 4, 64]),
      faultOneIn: dice.pick([12, 30, 100]),
      // Days pass quickly in such a run, and they excuse a write that lands late.
      jumpsByDays: seed % 5 < 3,
    };
    this.board = new Switchboard(dice);
    this.auditor = new Auditor(this.db, this.blobs, tally);
    vi.setSystemTime(START_MS);
  }

  async open(): Promise<void> {
    await migrate(this.db, MIGRATIONS);
    const second = {
      storeId: SECOND_STORE_ID,
      name: "second",
      location: "memory",
      classes: [],
      createdAtMs: START_MS,
      changedAtMs: START_MS,
    };
    await this.db.transaction((transaction) => transaction.upsert(storesTable, [second as never]));
    await this.auditor.open();
  }

  /** Whether this fault happens now. */
  strikes(fault: string, oneIn = this.terms.faultOneIn): boolean {
    if (!this.isStormy || !this.dice.oneIn(oneIn)) return false;
    this.board.note(`FAULT: ${fault}`);
    this.tally.add(fault);
    return true;
  }

  /** Timers do not notice a jump of the time of day. */
  jump(ms: number): void {
    // A leap that lasted an hour would rightly be believed, which the auditor does not model.
    const endsLeap = ms < 0 || ms >= MINUTE_MS;
    if (endsLeap) this.clock.setError(0);
    this.clock.pin(this.clock.nowMs() + ms);
    // The clock must see this jump before the next leap can hide it: real uptime never runs backwards, and two equal leaps
    // with no reading between them are one that has lasted.
    if (endsLeap) this.clock.believe(this.clock.nowMs());
    this.elapsedMs += Math.max(0, ms);
    vi.setSystemTime(this.clock.nowMs());
  }

  pass(ms: number): void {
    vi.advanceTimersByTime(ms);
    this.jump(ms);
  }

  landLate(storeId: string, key: string, bytes: Buffer): void {
    this.tally.add("a write that landed late");
    this.blobs.write(storeId, key, bytes);
  }

  /** The real batch, on a database that may fail it. The auditor learns what happened, though the caller may not. */
  async commit(entries: Entry[]): Promise<Report> {
    const { db } = this;
    const isAway = this.strikes("a database that is away");
    let rollsBack = !isAway && this.strikes("a transaction rolled back");
    const losesReply = !isAway && !rollsBack && this.strikes("a lost reply to a commit");
    // A batch that fails is split, so several transactions may lose their replies.
    const unheard: Outcome[] = [];
    const transaction: Database["transaction"] = async (work) => {
      if (isAway) throw unavailable();
      const result = await db.transaction(async (open) => {
        const done = await work(open);
        if (!rollsBack) return done;
        rollsBack = false;
        throw new Error("simulated deadlock");
      });
      if (!losesReply) return result;
      unheard.push(...(result as Report).outcomes);
      throw unavailable();
    };

    const policy = {
      readerGraceMs: this.terms.readerGraceMs,
      fallbackPlan: FALLBACK_PLAN,
      serviceAllowance: undefined,
      alertThresholds: [80, 100],
      isDriftFree: true,
    };
    const nowMs = await db.nowMs();
    assert.ok(Math.abs(nowMs - this.clock.nowMs()) <= 1, "rule 12: a leap of the clock was believed");
    const report = await commitBatch({ dialect: db.dialect, transaction } as Database, { models, policy }, entries);
    const isUnanswered = (outcome: Outcome) => "failure" in outcome && outcome.failure.code === "DatabaseUnavailable";
    const outcomes = report.outcomes.map((outcome) => (isUnanswered(outcome) && unheard.shift()) || outcome);
    await this.auditor.review(entries, outcomes, nowMs, this.board.note).catch(this.board.fail);
    return report;
  }
}
