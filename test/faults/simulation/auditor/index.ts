// Sees the rows before and after every batch, and holds them to the rules. The page on testing numbers them.
import assert from "node:assert/strict";
import type { Entry, Outcome } from "../../../../src/kernel/batch.ts";
import type { Session } from "../../../../src/kernel/db/database.ts";
import { expectCountersToMatch } from "../../../support/books.ts";
import type { Tally } from "../../dice.ts";
import type { Blobs } from "./blobs.ts";
import { reviewLeases, reviewRowCounts, reviewSlots } from "./leases.ts";
import { reviewLocks } from "./locks.ts";
import { Mirror } from "./mirror.ts";
import { reviewMoves } from "./moves.ts";
import { expectExpiriesAnnounced, reviewPlans } from "./plans.ts";
import { Quotas } from "./quotas.ts";
import { type Decided, type Rows, readRows } from "./rows.ts";
import { Statements } from "./statements.ts";
import { Usage } from "./usage.ts";
import { Versions } from "./versions.ts";

/** A check of the rows alone would say what it said before, unless one of its tables has changed. */
const BLOB_OWNERS = ["objects", "history", "bodies", "packs", "reservations", "uploads", "parts", "garbage"];
const OF_JOBS = ["tasks", "leases", "scopes", "clock"];

function decidedOf(entry: Entry, outcome: Outcome): Decided[] {
  if ("failure" in outcome) {
    assert.equal(outcome.failure.code, "DatabaseUnavailable", `a command failed: ${outcome.failure.cause}`);
    return [];
  }
  const { name, input } = entry;
  const [verdict, result] = "refusal" in outcome ? [outcome.refusal.code] : ["ok", outcome.result];
  return [{ name, input: (input ?? {}) as Decided["input"], fence: entry.fence, verdict: verdict as string, result }];
}

const describe = ({ name, input, verdict }: Decided) =>
  ["  ", name, input.key, input.contentId ?? input.uploadId ?? input.slotId, verdict].filter(Boolean).join(" ");

export class Auditor {
  rows!: Rows;
  latestMs = 0;
  readonly #mirror: Mirror;
  readonly #quotas: Quotas;
  readonly #versions: Versions;
  readonly #usage = new Usage();
  readonly #statements: Statements;

  constructor(
    private readonly db: Session,
    private readonly blobs: Blobs,
    private readonly tally: Tally,
  ) {
    this.#mirror = new Mirror(db);
    this.#quotas = new Quotas(tally);
    this.#versions = new Versions(tally);
    this.#statements = new Statements(this.#usage, tally);
  }

  async open(): Promise<void> {
    await this.#mirror.open();
    this.rows = await readRows(this.#mirror);
  }

  async review(entries: Entry[], outcomes: Outcome[], nowMs: number, note: (line: string) => void): Promise<void> {
    const decided = entries.flatMap((entry, index) => decidedOf(entry, outcomes[index]));
    for (const order of decided) {
      note(describe(order));
      this.tally.add(order.verdict === "ok" ? order.name : order.verdict);
    }
    const before = this.rows;
    await this.#mirror.refresh();
    this.rows = await readRows(this.#mirror);
    const changed = [...this.#mirror.changed];
    this.latestMs = Math.max(this.latestMs, nowMs);
    const batch = { before, after: this.rows, decided, nowMs, latestMs: this.latestMs };

    reviewLeases(batch);
    this.#quotas.review(batch);
    reviewPlans(batch);
    reviewLocks(batch, this.tally);
    this.#versions.review(batch);
    if (changed.some((table) => BLOB_OWNERS.includes(table))) this.blobs.review(this.rows);
    reviewMoves(batch, this.blobs, this.tally);
    reviewSlots(batch, this.tally);
    reviewRowCounts(this.rows);
    await this.#usage.review(this.db, batch);
    this.#statements.review(batch);
    if (changed.some((table) => !OF_JOBS.includes(table))) await expectCountersToMatch(this.#mirror.rowsOf);
  }

  expectCommitted(contentId: string): void {
    assert.ok(this.#versions.committed.has(contentId), `rule 9: ${contentId} was acknowledged before its commit`);
  }

  expectNoWriteInFlight(): void {
    const isClear = this.rows.reservations.every(({ isSlot }) => isSlot);
    assert.ok(isClear, "rule 8: a lone process kept its predecessor's reservations");
  }

  /** For when the faults have ended, and the workers have had their time. */
  expectAllInOrder(nowMs: number): void {
    const { reservations, uploads, garbage, tasks, buckets, folders, packs } = this.rows;
    const counts = [...buckets.flatMap(({ folderIndex }) => folderIndex?.rules ?? []), ...folders];
    const leftOver = [
      ...reservations,
      ...uploads,
      ...garbage,
      ...packs.filter(({ liveBytes, sizeBytes }) => liveBytes < sizeBytes),
      ...tasks.filter(({ failures }) => failures > 0),
      ...counts.filter(({ countedThrough }) => countedThrough !== null),
      ...folders.filter((folder) => !buckets.some(({ bucketId }) => bucketId === folder.bucketId)),
    ];
    assert.equal(leftOver.length, 0, `the workers left work undone: ${JSON.stringify(leftOver)}`);
    this.#versions.expectNoneDue(this.rows, nowMs);
    this.#usage.expectAllFinal(nowMs);
    expectExpiriesAnnounced(this.rows, nowMs);
    this.#statements.expectAllClosed(this.rows);
  }
}
