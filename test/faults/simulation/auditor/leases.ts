// Rule 8, and the other things that end: workers' leases, and slots.
import assert from "node:assert/strict";
import type { Tally } from "../../dice.ts";
import type { Batch, Rows } from "./rows.ts";

export function reviewLeases({ before, after, decided, nowMs }: Batch): void {
  // A batch that is rolled back runs again in halves, so a later order may see what an earlier one did to its lease.
  const changedJobs = new Set<unknown>();
  for (const { name, input, fence, verdict, result } of decided) {
    if ((name === "takeLease" || name === "renewLease") && result) changedJobs.add((input as { job?: string }).job);
    const isHeld = before.leases.some((lease) => lease.holder === fence?.holder && lease.expiresAtMs > nowMs);
    if (fence && !changedJobs.has(fence.job))
      assert.equal(verdict !== "LeaseLost", isHeld, `leases: a worker's ${name} was answered ${verdict}`);
    if (!["commitObject", "commitPart", "renewReservation"].includes(name) || verdict !== "ok") continue;
    const reservation = before.reservations.find(({ contentId }) => contentId === input.contentId);
    assert.ok(reservation && reservation.expiresAtMs > nowMs, `rule 8: ${name} succeeded on an expired reservation`);
  }
  if (decided.some(({ name }) => name !== "expireReservation")) return;
  for (const { contentId, expiresAtMs } of before.reservations) {
    const isKept = after.reservations.some((row) => row.contentId === contentId);
    assert.ok(isKept || expiresAtMs <= nowMs, `rule 8: the reservation ${contentId} was expired while it lived`);
  }
}

export function reviewSlots({ before, after, latestMs }: Batch, tally: Tally): void {
  for (const slot of after.slots) {
    const { slotId, state, reason, contentId } = slot;
    const earlier = before.slots.find((row) => row.slotId === slotId);
    if (earlier && earlier.state !== "pending") {
      const isSame = state === earlier.state && reason === earlier.reason && contentId === earlier.contentId;
      assert.ok(isSame, `slots: ${slotId} was settled twice`);
    } else if (state !== "pending") tally.add(`a slot ${reason ?? state}`);
    assert.ok(reason !== "expired" || slot.expiresAtMs <= latestMs, `slots: ${slotId} lapsed early`);

    const reservation = after.reservations.find((row) => row.contentId === slotId);
    const isCharged = state === "pending" || slot.sweepAtMs !== null;
    assert.equal(reservation?.sizeBytes, isCharged ? slot.declaredBytes : undefined, `slots: ${slotId} is mischarged`);
    const made = after.versions.find((version) => version.contentId === contentId);
    assert.ok(!made || made.sizeBytes === slot.declaredBytes, `slots: ${slotId} stored another size than it charged`);
  }
}

/** A bucket's counts of its rows decide which of them the ledger loads. */
export function reviewRowCounts(rows: Rows): void {
  for (const { bucketId, reservations, openUploads, openSlots, deleteMarkers } of rows.buckets) {
    const count = (all: { bucketId: string }[]) => all.filter((row) => row.bucketId === bucketId).length;
    assert.deepEqual(
      [reservations, openUploads, openSlots, deleteMarkers],
      [
        count(rows.reservations),
        count(rows.uploads),
        count(rows.slots.filter(({ sweepAtMs }) => sweepAtMs !== null)),
        count(rows.versions.filter(({ isMarker }) => isMarker)),
      ],
      "counters: a bucket miscounts its rows",
    );
  }
}
