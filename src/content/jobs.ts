import { garbageByDue, stuckGarbage, waitingGarbage } from "../accounts/leftovers.ts";
import { tenantById } from "../accounts/queries.ts";
import type { Job, Turn } from "../kernel/jobs/job.ts";
import { hasParts, isAdopted, storeIdOf } from "../ledger/content.ts";
import { urgentBytes } from "../ledger/garbage.ts";
import type { Garbage } from "../ledger/rows.ts";
import { deleteOriginals } from "./delete-originals.ts";
import { outageCodeOf } from "./outage.ts";
import type { Outflow } from "./outflow.ts";
import type { Stores } from "./stores/registry.ts";
import type { BlobStore } from "./stores/store.ts";
import { blobKey } from "./stores/store.ts";

declare module "../kernel/jobs/job.ts" {
  interface Services {
    store: BlobStore;
    stores: Stores;
    outflow: Outflow;
    /** Those that any thread of this process is reading. */
    heldAmong(contentIds: string[]): Promise<string[]>;
  }
}

const READER_RECHECK_MS = 5000;
/** Each split makes records for a page of parts. */
const SPLITS_PER_TURN = 8;

/** Deletes released blobs, once their readers are done or sooner if their tenant's backlog is filling. */
export const garbage: Job = {
  name: "garbage",
  role: "gateway",
  order: 110,
  resumesAfterOutage: true,
  irreversible: true,
  concurrency: 8,
  async run(turn) {
    const { reader, tenantId, nowMs } = turn;
    const queue = await garbageByDue(reader, tenantId, turn.store.deleteBatch);
    const urgent = await urgentGarbage(turn);
    const due = urgent.length > 0 ? [] : queue.filter((record) => record.dueAtMs <= nowMs);
    // A slot can take over a tentative blob until the ledger has ended its attempt, whatever the clock says.
    const attempts = due.filter((record) => record.state === "tentative");
    if (attempts.length > 0) {
      await Promise.all(attempts.map(({ contentId }) => turn.submit("endAttempt", { contentId, mayStillLand: true })));
      return { cursor: "" };
    }
    const held = new Set(await turn.heldAmong(due.map(({ contentId }) => contentId)));
    const stillRead = due.filter((record) => held.has(record.contentId));
    const doomed = [...urgent, ...due.filter((record) => !held.has(record.contentId))];
    if (doomed.length + stillRead.length === 0) return { nextAtMs: queue[0]?.dueAtMs ?? null };

    const multipart = doomed.filter(hasParts).slice(0, SPLITS_PER_TURN);
    await Promise.all([
      ...stillRead.map((record) => turn.submit("postponeGarbage", { ...record, byMs: READER_RECHECK_MS })),
      ...multipart.map((record) => turn.submit("splitGarbage", record)),
    ]);
    await deleteBlobs(
      turn,
      doomed.filter((record) => !hasParts(record)),
    );
    // Garbage that arrives meanwhile waits for the next turn, so that it is deleted in one batch.
    const hasMore = queue.length === turn.store.deleteBatch || multipart.length + urgent.length > 0;
    return hasMore ? { cursor: "" } : { nextAtMs: nowMs };
  },
};

/** The oldest garbage, as much of it as brings the tenant's backlog down to half its bound. */
async function urgentGarbage({ reader, tenantId, nowMs, store }: Turn): Promise<Garbage[]> {
  const tenant = await tenantById(reader, tenantId);
  let wantedBytes = tenant ? urgentBytes(tenant) : 0;
  const urgent: Garbage[] = [];
  for (const record of wantedBytes > 0 ? await waitingGarbage(reader, tenantId, nowMs, store.deleteBatch) : []) {
    if (wantedBytes > 0) urgent.push(record);
    wantedBytes -= record.sizeBytes;
  }
  return urgent;
}

/** Retries the blobs that the store refused to delete. A pass tries them all, and fails if any remains. */
export const stuckGarbageRetry: Job = {
  name: "stuck-garbage",
  role: "gateway",
  order: 120,
  irreversible: true,
  concurrency: 8,
  async run(turn) {
    const { reader, tenantId, store } = turn;
    const records = await stuckGarbage(reader, tenantId, turn.cursor, store.deleteBatch);
    const [code] = await deleteBlobs(turn, records);
    const last = records[store.deleteBatch - 1];
    if (last) return { cursor: last.contentId };
    return (await stuckGarbage(reader, tenantId, "", 1)).length > 0 ? { failedWith: code } : { nextAtMs: null };
  },
};

/** Returns the store's error codes for the blobs that it refused to delete. */
async function deleteBlobs(turn: Turn, records: Garbage[]): Promise<string[]> {
  if (records.length === 0) return [];
  const keyOf = (record: Garbage) => blobKey(record.tenantId, record.contentId);
  const blobs = records.filter((record) => !isAdopted(record));
  const refused = new Map<string, string>();
  for (const storeId of new Set(blobs.map(storeIdOf))) {
    const keys = blobs.filter((record) => storeIdOf(record) === storeId).map(keyOf);
    for (const [key, code] of await deleteFrom(turn, storeId, keys)) refused.set(key, code);
  }
  for (const [record, code] of await deleteOriginals(turn, records)) refused.set(keyOf(record), code);
  await Promise.all(
    records.map((record) => {
      const code = refused.get(keyOf(record));
      return code ? turn.submit("setGarbageAside", { ...record, code }) : turn.submit("confirmDeletion", record);
    }),
  );
  return [...refused.values()];
}

/** The garbage of a store that has been removed is given up. */
async function deleteFrom(turn: Turn, storeId: string, keys: string[]): Promise<Map<string, string>> {
  if (!(await turn.stores.has(storeId))) return new Map();
  try {
    return await (await turn.stores.open(storeId)).delete(keys);
  } catch (error) {
    const code = await outageCodeOf(turn, error);
    return new Map(keys.map((key) => [key, code]));
  }
}
