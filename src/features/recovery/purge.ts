// Erases a tenant. Its objects go through the ledger like any others, so its bill ends at the right moment.

import { once } from "node:events";
import { setTimeout as wait } from "node:timers/promises";
import { tenantKeysTable } from "../../access/tables.ts";
import { deleteEmptyBucket } from "../../accounts/delete-bucket.ts";
import { listBuckets, tenantById } from "../../accounts/queries.ts";
import { BEFORE_ALL_VERSIONS, scanVersions } from "../../accounts/scans.ts";
import { hasCode } from "../../base/errors.ts";
import type { Watcher } from "../../base/progress.ts";
import { databaseLocation, type Settings } from "../../base/settings.ts";
import { rfc3339 } from "../../base/time.ts";
import type { Cache } from "../../content/cache/cache.ts";
import { folderOfTenant } from "../../content/location.ts";
import type { Stores } from "../../content/stores/registry.ts";
import { type BlobStore, patiently } from "../../content/stores/store.ts";
import type { Origin } from "../../kernel/committer.ts";
import type { Connection } from "../../kernel/connect.ts";
import { describeTables } from "../../kernel/db/schema.ts";
import { refuseWhilePaused } from "../../kernel/jobs/pauses.ts";
import type { Task } from "../../kernel/jobs/rows.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import type { Bypass } from "../../ledger/locks.ts";
import { BEYOND } from "../../ledger/prefixes.ts";
import type { Bucket, Garbage, Tenant } from "../../ledger/rows.ts";
import { checkMark } from "../reconcile/places.ts";
import { eraseFromCopies, removeDrafts } from "./copies.ts";
import {
  BLANKED_TABLES,
  blankRows,
  blankTokenAudit,
  clearCursors,
  failingCollection,
  indirectRows,
  liveWatches,
  nextNumberIn,
  someRowsOf,
  unconfirmedGarbage,
} from "./purge-queries.ts";
import { wipeAfter } from "./wipe.ts";

/** Other tenants' writes share a transaction with each batch. */
const BATCH = 500;
const LOOK_EVERY_MS = 100;

/** Of every other table that has a `tenant_id`, the tenant's rows are deleted. */
export const KEPT_TABLES = [
  // What it is billed from.
  "tenants",
  "meters",
  "usage_days",
  "usage_sums",
  "assignments",
  "credits",
  "repricings",
  "statements",
  "sendings",
  // Its sums in past reconciliations, which have no keys.
  "report_lines",
  // These are blanked, and go when they are old.
  ...BLANKED_TABLES,
  // Work that is still to be done: its last day's usage, its feeds, and deleting again where a write may yet land.
  "tasks",
  "marks",
  "garbage",
];

interface Services {
  db: Connection;
  stores: Stores;
  cache: Cache;
  settings: Settings;
}

/** Why the store has not confirmed every deletion, and when it is asked again. */
type Delay = Pick<Task, "code" | "dueAtMs">;

export class Purge {
  private readonly db: Connection;
  #deletedObjects = 0;
  #deletedBytes = 0;

  constructor(
    private readonly services: Services,
    private readonly tenant: Tenant,
    private readonly origin: Origin,
    private readonly watcher: Watcher,
    private readonly bypass?: Bypass,
  ) {
    this.db = services.db;
  }

  /**
   * The tenant keeps its name until the store has confirmed, so a second run cannot find another tenant of that name.
   */
  async run() {
    const { reader, committer } = this.db;
    const { tenantId, live } = this.tenant;
    await refuseWhilePaused(reader);
    await committer.submit("checkPurge", tenantId, { bypass: this.bypass });
    await this.#eraseIndirectRows();
    await committer.submit("beginPurge", tenantId, { bypass: this.bypass }, this.origin);
    if (live) await this.#leaveWatches();
    await this.#deleteBuckets();
    await this.#destroyKey();
    const holdup = (await this.#awaitStore()) ?? (await this.#deleteStrays());
    if (!holdup) {
      await this.#eraseRows();
      await this.#eraseFromFiles();
    }
    return {
      confirmed: !holdup,
      deletedObjects: this.#deletedObjects,
      deletedBytes: this.#deletedBytes,
      unconfirmedBytes: await this.#garbageBytes(),
      code: holdup?.code ?? null,
      retryAt: holdup?.dueAtMs ? rfc3339(holdup.dueAtMs) : null,
    };
  }

  async #eraseIndirectRows(): Promise<void> {
    const { committer } = this.db;
    const { tenantId } = this.tenant;
    for (const rows of indirectRows(tenantId)) {
      const some = { ...rows, sql: `${rows.sql} limit ${BATCH}` };
      while ((await committer.submit("deleteRows", SERVICE_ID, some)) > 0);
    }
    const audit = blankTokenAudit(tenantId);
    while ((await committer.submit("updateRows", SERVICE_ID, { ...audit, sql: `${audit.sql} limit ${BATCH}` })) > 0);
  }

  /** A watch that still named the tenant would create it again. */
  async #leaveWatches(): Promise<void> {
    const { reader, committer } = this.db;
    for (const { watchId, pattern, prefixes: before } of await liveWatches(reader)) {
      const prefixes = before.filter(({ tenant }) => tenant !== this.tenant.name);
      if (prefixes.length === before.length) continue;
      if (prefixes.length > 0 || pattern !== null) await committer.submit("updateWatch", watchId, { prefixes });
      else await committer.submit("removeWatch", watchId, null, this.origin);
    }
  }

  async #deleteBuckets(): Promise<void> {
    const { reader } = this.db;
    const { tenantId } = this.tenant;
    for (;;) {
      const buckets = await listBuckets(reader, { tenantId }, "", BATCH);
      if (buckets.length === 0) return;
      for (const bucket of buckets) {
        await this.#empty(bucket);
        // An upload that was admitted earlier may have committed after its key was passed. The next round finds it.
        await deleteEmptyBucket(this.db, bucket).catch(
          (error) => hasCode(error, "BucketNotEmpty") || Promise.reject(error),
        );
      }
    }
  }

  async #empty(bucket: Bucket): Promise<void> {
    const { reader, committer } = this.db;
    const { tenantId, bucketId } = bucket;
    for (let key = ""; ; ) {
      this.watcher.signal.throwIfAborted();
      const stretch = { key, after: BEFORE_ALL_VERSIONS, beforeKey: BEYOND, limit: BATCH };
      const versions = await scanVersions(reader, bucket, stretch);
      await Promise.all(
        versions.map(({ key, versionId }) =>
          committer.submit("deleteObject", tenantId, {
            bucketId,
            key,
            versionId,
            markerId: "",
            bypass: this.bypass,
            isPurge: true,
          }),
        ),
      );
      for (const version of versions) {
        this.#deletedObjects += version.isMarker ? 0 : 1;
        this.#deletedBytes += version.sizeBytes;
        key = version.key;
      }
      this.watcher.report({ step: "objects deleted", done: this.#deletedObjects, total: this.tenant.usedObjects });
      if (versions.length < BATCH) return;
    }
  }

  /** No version is left that a lock could protect. Whatever encrypted bytes a store still holds become unreadable. */
  async #destroyKey(): Promise<void> {
    const { db } = this;
    const { tenantId } = this.tenant;
    const count = await db.committer.submit("deleteRows", tenantId, someRowsOf(tenantKeysTable.table, tenantId, 1));
    // A wipe overwrites nothing in PostgreSQL.
    if (count === 0 || !db.isAlone) return;
    this.watcher.report({ step: "wiping the tenant's key from the database and its journal", done: 0 });
    // If the journal's store refuses, the purge goes on, and is not confirmed before its last wipe has succeeded.
    await untilAborted(this.watcher.signal, () => wipeAfter(db, async () => {})).catch(
      (error) => hasCode(error, "StoreUnavailable") || hasCode(error, "DiskFull") || Promise.reject(error),
    );
  }

  /** The garbage job does the deleting, in whichever process holds it. */
  async #awaitStore(): Promise<Delay | undefined> {
    const { reader } = this.db;
    const { tenantId } = this.tenant;
    const total = await this.#garbageBytes();
    await this.#hastenGarbage();
    while ((await unconfirmedGarbage(reader, tenantId, "", 1)).length > 0) {
      const failing = await failingCollection(reader, tenantId);
      if (failing) return failing;
      const done = Math.max(0, total - (await this.#garbageBytes()));
      this.watcher.report({ step: "bytes confirmed deleted by the store", done, total });
      await wait(LOOK_EVERY_MS, undefined, { signal: this.watcher.signal });
    }
    return undefined;
  }

  /** Nothing waits for readers, nor for a slot's URL: that expires before its blob is deleted again, a day later. */
  async #hastenGarbage(): Promise<void> {
    const { reader, committer } = this.db;
    const { tenantId } = this.tenant;
    const nowMs = await reader.nowMs();
    const hasten = (record: Garbage) =>
      record.dueAtMs > nowMs && committer.submit("postponeGarbage", tenantId, { ...record, byMs: 0 });
    for (let afterId: string | undefined = ""; afterId !== undefined; ) {
      this.watcher.signal.throwIfAborted();
      const records: Garbage[] = await unconfirmedGarbage(reader, tenantId, afterId, BATCH);
      await Promise.all(records.map(hasten));
      afterId = records[BATCH - 1]?.contentId;
    }
  }

  /** What is left under the tenant's prefix has no row, as do blobs that were written after a backup that was restored. */
  async #deleteStrays(): Promise<Delay | undefined> {
    const { stores } = this.services;
    let holdup: Delay | undefined;
    for (const storeId of await stores.ids())
      holdup = (await this.#deleteStraysIn(await stores.open(storeId))) ?? holdup;
    return holdup;
  }

  async #deleteStraysIn(store: BlobStore): Promise<Delay | undefined> {
    // In the folder under an unmounted disk, there would seem to be none.
    await checkMark(this.db.reader, store);
    let [done, code]: [number, string | undefined] = [0, undefined];
    for await (const page of store.list(folderOfTenant(this.tenant.tenantId))) {
      for (const keys = page.map(({ key }) => key); keys.length > 0; ) {
        this.watcher.signal.throwIfAborted();
        const some = keys.splice(0, store.deleteBatch);
        const [refusal] = (await patiently(() => store.delete(some), this.watcher.signal)).values();
        code ??= refusal;
        done += some.length;
        this.watcher.report({ step: "strays deleted", done });
      }
    }
    return code === undefined ? undefined : { code, dueAtMs: null };
  }

  async #eraseRows(): Promise<void> {
    const { reader, committer } = this.db;
    const { tenantId } = this.tenant;
    let done = 0;
    const advance = (rows: number) => {
      this.watcher.signal.throwIfAborted();
      done += rows;
      this.watcher.report({ step: "rows erased", done });
      return rows;
    };
    for (const table of await describeTables(reader, databaseLocation(this.services.settings).dialect)) {
      if (!("tenant_id" in table.columns) || KEPT_TABLES.includes(table.name)) continue;
      while (advance(await committer.submit("deleteRows", tenantId, someRowsOf(table.name, tenantId, BATCH))) > 0);
    }
    for (const table of BLANKED_TABLES) {
      for (let from = await nextNumberIn(reader, table, tenantId, 0); from !== null; ) {
        advance(await committer.submit("updateRows", tenantId, blankRows(table, this.tenant, from, from + BATCH)));
        from = await nextNumberIn(reader, table, tenantId, from + BATCH);
      }
    }
    await committer.submit("updateRows", tenantId, clearCursors(tenantId));
  }

  /** The tenant is deleted before the wipe, since its own row holds its email address. */
  async #eraseFromFiles(): Promise<void> {
    const { db, cache, settings } = this.services;
    const { tenantId, live } = this.tenant;
    const step = async (step: string, work: () => Promise<unknown>) => {
      this.watcher.report({ step, done: 0 });
      await untilAborted(this.watcher.signal, work);
    };
    await step("clearing caches", () => cache.clearEverywhere(this.watcher.signal));
    await step("erasing old copies of the database", () => eraseFromCopies(settings.dataDir, tenantId, !db.isAlone));
    await step("wiping the database's unused space and its journal", () =>
      wipeAfter(db, async () => live && db.committer.submit("deleteTenant", tenantId, null)),
    );
    await removeDrafts(settings.dataDir);
  }

  async #garbageBytes(): Promise<number> {
    return (await tenantById(this.db.reader, this.tenant.tenantId))?.garbageBytes ?? 0;
  }
}

/** For work that cannot be stopped: it carries on, but its caller waits no longer. */
async function untilAborted(signal: AbortSignal, work: () => Promise<unknown>): Promise<void> {
  signal.throwIfAborted();
  await Promise.race([work(), once(signal, "abort").then(() => signal.throwIfAborted())]);
}
