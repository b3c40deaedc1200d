// A move changes where a version's bytes are, and nothing else.
import assert from "node:assert/strict";
import { hasParts, isInline, storeIdOf } from "../../../../src/ledger/content.ts";
import type { Version } from "../../../../src/ledger/rows.ts";
import type { Tally } from "../../dice.ts";
import type { Blobs } from "./blobs.ts";
import { at, type Batch } from "./rows.ts";

/** One of these may share a batch with the move. */
const SETS_LOCK = ["setRetention", "setLegalHold"];

const withoutLocation = (version: Version) => ({
  ...version,
  ...{ layout: null, contentId: null, packId: null, packOffset: null, blockSums: null },
});

/** Call it once `blobs` has seen the batch's rows. */
export function reviewMoves({ before, after, decided }: Batch, blobs: Blobs, tally: Tally): void {
  for (const old of before.versions) {
    const now = after.versions.find(({ bucketId, position }) => bucketId === old.bucketId && position === old.position);
    if (!now || (now.contentId === old.contentId && now.packId === old.packId)) continue;
    const isRelocked = decided.some((order) => SETS_LOCK.includes(order.name) && at(old)(order.input));
    const expected = { ...old, lock: isRelocked ? now.lock : old.lock };
    assert.deepEqual(withoutLocation(now), withoutLocation(expected), "moves: more than a location was changed");
    assert.deepEqual(blobs.contents.get(now.contentId), blobs.contents.get(old.contentId), "moves: bytes were changed");
    if (isInline(old)) tally.add("a body packed");
    else if (storeIdOf(now) === storeIdOf(old)) tally.add("a pack compacted");
    else tally.add(`${hasParts(old) ? "parts" : old.packId ? "a packed object" : "a blob"} moved to another store`);
  }
  for (const { name, input, result } of decided) {
    const swaps = (input as { swaps?: unknown[] }).swaps?.length ?? 0;
    if (name.startsWith("swap") && Number(result) < swaps) tally.add("a move that lost a race");
  }
}
