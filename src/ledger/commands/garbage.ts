import { DAY_MS } from "../../base/time.ts";
import { noteSetAside } from "../../kernel/jobs/tasks.ts";
import type { Loader } from "../../kernel/loader.ts";
import { findBucket, postToOwners } from "../accounts.ts";
import { command, type Txn } from "../command.ts";
import { blobOf, findTentative, heldBytes, queueGarbage } from "../garbage.ts";
import { loadBucket, loadGarbage } from "../loads.ts";
import { find } from "../lookups.ts";
import type { Garbage } from "../rows.ts";
import { garbageTable, partsTable } from "../tables.ts";

/** A garbage record as the collector saw it. */
type Seen = Pick<Garbage, "bucketId" | "contentId" | "state" | "deleteTwice">;

/** A record that has changed since it was seen has had a late write, and waits for another deletion. */
const ifUnchanged =
  <Input>(decide: (txn: Txn, garbage: Garbage, input: Input) => void) =>
  (txn: Txn, input: Input & Seen) => {
    const garbage = txn.rows(garbageTable).get(txn.tenant.tenantId, input.contentId);
    if (garbage?.state === input.state && garbage.deleteTwice === input.deleteTwice) decide(txn, garbage, input);
    return null;
  };

/**
 * Gives the first parts of released multipart content their own records, and its own record keeps the rest. Doing it
 * here keeps a delete's cost constant.
 */
export const splitGarbage = command(
  [
    loadBucket,
    loadGarbage,
    (loader: Loader, { contentId }: Seen) => loader.find(find.firstParts, { tenantId: loader.scopeId, contentId }),
  ],
  ifUnchanged((txn, garbage, _: Seen) => {
    const parts = txn.rows(partsTable);
    let splitBytes = 0;
    for (const part of parts.matching(find.firstParts, garbage)) {
      parts.delete(part);
      splitBytes += part.sizeBytes;
      if (garbage.state !== "spared") queueGarbage(txn, { ...garbage, ...blobOf(part, garbage) });
    }
    const hasMore = parts.isCutShort(find.firstParts, garbage);
    if (hasMore) txn.rows(garbageTable).put({ ...garbage, sizeBytes: garbage.sizeBytes - splitBytes });
    else txn.rows(garbageTable).delete(garbage);
    if (garbage.state === "spared")
      postToOwners(txn, findBucket(txn, garbage.bucketId), {
        garbageBytes: -(hasMore ? splitBytes : garbage.sizeBytes),
      });
  }),
);

/** Does nothing if tentative content has been taken over. Otherwise it never can be, and may be deleted. */
export const endAttempt = command(
  [loadGarbage],
  (txn: Txn, { contentId, mayStillLand }: { contentId: string; mayStillLand: boolean }) => {
    const garbage = findTentative(txn, contentId);
    if (garbage) queueGarbage(txn, { ...garbage, state: "waiting", deleteTwice: mayStillLand, dueAtMs: txn.nowMs });
    return null;
  },
);

/** Postpones the deletion of content that is still being read. */
export const postponeGarbage = command(
  [loadBucket, loadGarbage],
  ifUnchanged((txn, garbage, { byMs }: Seen & { byMs: number }) =>
    queueGarbage(txn, { ...garbage, dueAtMs: txn.nowMs + byMs }),
  ),
);

/** The store has confirmed a deletion. */
export const confirmDeletion = command(
  [loadBucket, loadGarbage],
  ifUnchanged((txn, garbage, _: Seen) => {
    const { tenant } = txn;
    postToOwners(txn, findBucket(txn, garbage.bucketId), { garbageBytes: -garbage.sizeBytes });
    if (tenant.garbageBytes + tenant.deadBytes === 0) tenant.peakBytes = heldBytes(tenant);
    if (!garbage.deleteTwice || garbage.state === "deleted") return txn.rows(garbageTable).delete(garbage);
    queueGarbage(txn, { ...garbage, state: "deleted", sizeBytes: 0, dueAtMs: txn.nowMs + DAY_MS });
  }),
);

/** Moves a blob that the store refused to delete to a separate queue, so that its retries delay no other deletion. */
export const setGarbageAside = command(
  [loadBucket, loadGarbage],
  ifUnchanged((txn, garbage, { code }: Seen & { code: string }) => {
    noteSetAside(txn, "stuck-garbage", code, garbage.state === "stuck");
    txn.rows(garbageTable).put({ ...garbage, state: "stuck" });
  }),
);
