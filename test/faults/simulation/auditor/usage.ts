// Time and usage: byte-time is the exact integral of what the rows held, and a final row never changes.
import assert from "node:assert/strict";
import { DAY_MS } from "../../../../src/base/time.ts";
import { type Session, select } from "../../../../src/kernel/db/database.ts";
import type { Meter, UsageDay } from "../../../../src/ledger/rows.ts";
import { eventsTable } from "../../../../src/ledger/tables.ts";
import { type Batch, bytesOf, partsOf, type Rows } from "./rows.ts";

const idOf = ({ bucketId, day }: Pick<Meter, "bucketId" | "day">) => `${bucketId} on day ${day}`;

function billedBytes(rows: Rows, bucketId: string): number {
  const isIn = (row: { bucketId: string }) => row.bucketId === bucketId;
  const parts = rows.uploads.filter(isIn).flatMap(({ uploadId }) => partsOf(rows, uploadId));
  return bytesOf([...rows.versions.filter(isIn), ...parts]);
}

const paddingOf = (rows: Rows, bucketId: string): number =>
  rows.versions.reduce((total, row) => total + (row.bucketId === bucketId ? (row.paddingBytes ?? 0) : 0), 0);

type Level = "bytes" | "paddingBytes";

/** The simulation uses one storage class, so a bucket has one meter. */
export class Usage {
  /** Each bucket's levels as its rows showed them, oldest first. */
  readonly #levels = new Map<string, Record<Level | "atMs", number>[]>();
  readonly #tenantOfBucket = new Map<string, string>();
  readonly #final = new Map<string, UsageDay>();
  readonly #replayed = new Map<string, number>();
  /** By bucket and day, as the events say. */
  readonly #deletedByteMs = new Map<string, bigint>();
  readonly #lastEvent = new Map<string, number>();

  async review(db: Session, { before, after, nowMs }: Batch): Promise<void> {
    for (const { tenantId, clockMs, lastEventNumber, lastFeedNumber } of after.tenants) {
      const earlierMs = before.tenants.find((row) => row.tenantId === tenantId)?.clockMs ?? 0;
      assert.ok(clockMs >= earlierMs, "usage: a tenant's time ran backwards");
      await this.#replay(db, tenantId, lastEventNumber);
      const final = after.usageDays.filter((row) => row.tenantId === tenantId && row.feedNumber !== null);
      const numbers = final.map((row) => row.feedNumber!).sort((a, b) => a - b);
      assert.ok(
        numbers.length === lastFeedNumber && numbers.every((number, index) => number === index + 1),
        "usage: feed numbers have a gap",
      );

      const buckets = [...before.buckets, ...after.buckets].filter((row) => row.tenantId === tenantId);
      for (const bucketId of new Set(buckets.map((row) => row.bucketId))) {
        const bytes = billedBytes(after, bucketId);
        assert.equal(this.#replayed.get(bucketId) ?? 0, bytes, "usage: the events do not add up to the rows");
        const levels = this.#levels.get(bucketId) ?? [];
        const paddingBytes = paddingOf(after, bucketId);
        if (bytes !== levels.at(-1)?.bytes || paddingBytes !== levels.at(-1)?.paddingBytes)
          levels.push({ atMs: Math.max(earlierMs, nowMs), bytes, paddingBytes });
        this.#levels.set(bucketId, levels);
        this.#tenantOfBucket.set(bucketId, tenantId);
      }
    }
    for (const meter of after.meters) this.#expectExact(meter, meter.asOfMs);
    for (const row of after.usageDays) {
      const final = this.#final.get(idOf(row));
      if (final === row) continue;
      if (final) assert.deepEqual(row, final, "usage: a final row changed");
      else this.#expectExact(row, (row.day + 1) * DAY_MS);
      if (row.feedNumber !== null) this.#final.set(idOf(row), row);
    }
  }

  /** What a tenant is billed for storage on a day, by item. Each bucket's figures are rounded down. */
  byteSeconds(tenantId: string, day: number) {
    const total = { storage: 0n, smallObjects: 0n, deletedStorage: 0n };
    for (const [bucketId, owner] of this.#tenantOfBucket) {
      if (owner !== tenantId) continue;
      total.storage += this.#integral(bucketId, day * DAY_MS, (day + 1) * DAY_MS) / 1000n;
      total.smallObjects += this.#integral(bucketId, day * DAY_MS, (day + 1) * DAY_MS, "paddingBytes") / 1000n;
      total.deletedStorage += (this.#deletedByteMs.get(idOf({ bucketId, day })) ?? 0n) / 1000n;
    }
    return total;
  }

  /** Every day that has ended with bytes in it has a final row. */
  expectAllFinal(nowMs: number): void {
    for (const [bucketId, [first]] of this.#levels) {
      for (let day = Math.floor(first.atMs / DAY_MS); (day + 1) * DAY_MS <= nowMs; day++) {
        const isEmpty = this.#integral(bucketId, day * DAY_MS, (day + 1) * DAY_MS) === 0n;
        assert.ok(isEmpty || this.#final.has(idOf({ bucketId, day })), `usage: ${idOf({ bucketId, day })} has no row`);
      }
    }
  }

  async #replay(db: Session, tenantId: string, lastEventNumber: number): Promise<void> {
    const seen = this.#lastEvent.get(tenantId) ?? 0;
    const events = await select(db, eventsTable, "where tenant_id = ? and number > ?", [tenantId, seen]);
    assert.equal(seen + events.length, lastEventNumber, "usage: event numbers have a gap");
    for (const { bucketId, atMs, bytesDelta, deletedByteMs } of events) {
      this.#replayed.set(bucketId, (this.#replayed.get(bucketId) ?? 0) + bytesDelta);
      const id = idOf({ bucketId, day: Math.floor(atMs / DAY_MS) });
      this.#deletedByteMs.set(id, (this.#deletedByteMs.get(id) ?? 0n) + (deletedByteMs ?? 0n));
    }
    this.#lastEvent.set(tenantId, lastEventNumber);
  }

  #expectExact(row: Meter, toMs: number): void {
    const expected = this.#integral(row.bucketId, row.day * DAY_MS, toMs);
    assert.equal(row.byteMs, expected, `usage: ${idOf(row)} has ${row.byteMs} byte-ms, and held ${expected}`);
    const paddingByteMs = this.#integral(row.bucketId, row.day * DAY_MS, toMs, "paddingBytes");
    assert.equal(row.paddingByteMs, paddingByteMs, `usage: ${idOf(row)} has other padding than its versions`);
    const deletedByteMs = this.#deletedByteMs.get(idOf(row)) ?? 0n;
    assert.equal(row.deletedByteMs, deletedByteMs, `usage: ${idOf(row)} has other deleted storage than its events`);
  }

  #integral(bucketId: string, fromMs: number, toMs: number, level: Level = "bytes"): bigint {
    const levels = this.#levels.get(bucketId) ?? [];
    const area = levels.reduce((total, { atMs, [level]: bytes }, index) => {
      const heldMs = Math.min(toMs, levels[index + 1]?.atMs ?? toMs) - Math.max(fromMs, atMs);
      return total + bytes * Math.max(0, heldMs);
    }, 0);
    return BigInt(area);
  }
}
