// What commands ask for. A bucket's row tells which tables hold nothing of it, so most writes need few statements.

import { OPERATOR_ROWS, type Table } from "../kernel/db/table.ts";
import type { Loader } from "../kernel/loader.ts";
import { creditedKeys, hasTooManyCredited } from "./credit.ts";
import { prefixesCovering } from "./folders.ts";
import { find, inRange, NEWEST_VERSIONS } from "./lookups.ts";
import { isInRange, type KeyRange } from "./prefixes.ts";
import type { Bucket, KeyRef, Versioning } from "./rows.ts";
import { bucketsTable, historyTable, reservationsTable, uploadsTable } from "./tables.ts";
import { loadingKeyChange } from "./topics.ts";
import { positionOf } from "./versions.ts";

const ALL_RESERVATIONS = reservationsTable.by(["tenantId", "bucketId"]).atMost(OPERATOR_ROWS);
const ALL_UPLOADS = uploadsTable.by(["tenantId", "bucketId"]).atMost(OPERATOR_ROWS);

type BucketId = { bucketId: string };

/** The bucket and its meters. */
export function loadBucket(loader: Loader, { bucketId }: BucketId): void {
  const key = { tenantId: loader.scopeId, bucketId };
  loader.find(find.bucket, key);
  loader.find(find.meters, key);
}

/** Loads a bucket, and then runs `step` with it. One that does not exist has nothing unfinished, so nothing to load. */
export function withBucket(loader: Loader, ref: BucketId, step: (bucket: Bucket) => void): void {
  loadBucket(loader, ref);
  loader.next(() => {
    const bucket = loader.rows(bucketsTable).get(loader.scopeId, ref.bucketId);
    if (bucket) return step(bucket);
    loader.rows(reservationsTable).noteLoaded("all", loader.scopeId, ref.bucketId);
    loader.rows(uploadsTable).noteLoaded("all", loader.scopeId, ref.bucketId);
  });
}

/** The key's newest and null versions, its reservations, uploads and open slots, and the folders that cover it. */
export function loadKey(loader: Loader, { bucketId, key }: KeyRef): void {
  const { rows, scopeId: tenantId } = loader;
  const ref = { tenantId, bucketId, key };
  loader.find(find.object, ref);
  withBucket(loader, ref, (bucket) => {
    if (bucket.reservations > 0) loader.find(find.reservationsAtKey, ref);
    else rows(reservationsTable).noteLoaded("all", tenantId, bucketId);
    if (bucket.openUploads > 0) loader.find(find.uploadsAtKey, ref);
    else rows(uploadsTable).noteLoaded("all", tenantId, bucketId);
    if (bucket.versioning !== "Unversioned") loader.find(find.nullVersion, ref);
    else rows(historyTable).noteLoaded("all", tenantId, bucketId);
    if (bucket.openSlots > 0) loader.find(find.slotsAtKey, ref);
    loadingKeyChange.publish(loader, bucket);
    if (bucket.folderIndex) loadFolders(loader, bucketId, prefixesCovering(bucket, key));
  });
}

/** The same, with one version that may be deleted, and those that could then take its place. */
export function loadVersion(loader: Loader, ref: KeyRef & { versionId?: string | undefined }): void {
  const { bucketId, key, versionId } = ref;
  loadKey(loader, ref);
  if (versionId === undefined) return;
  const deletions = `deletions of ${bucketId}/${key}`;
  loader.batch.count(deletions, 1);
  withBucket(loader, ref, ({ tenantId, versioning }) => {
    if (versioning === "Unversioned") return;
    const position = positionOf(versionId);
    if (position !== undefined) loader.find(find.version, { tenantId, bucketId, key, position });
    // Each deletion uncovers at most one version, and replacing the null version one more.
    const count = loader.batch.count(deletions);
    const newest = NEWEST_VERSIONS[Math.ceil(Math.log2(count + 2))];
    if (!newest) throw new RangeError(`One batch cannot delete ${count} versions of a key.`);
    loader.find(newest, { tenantId, bucketId, key });
  });
}

export function loadFolders(loader: Loader, bucketId: string, prefixes: string[]): void {
  for (const name of prefixes) loader.find(find.folder, { tenantId: loader.scopeId, bucketId, name });
}

function loadFoldersOver(loader: Loader, bucket: Bucket, rows: KeyRef[]): void {
  if (bucket.folderIndex)
    for (const { key } of rows) loadFolders(loader, bucket.bucketId, prefixesCovering(bucket, key));
}

/** The reservations, uploads and open slots of a range of keys, and the folders that cover them. */
export function loadUnfinished(loader: Loader, bucket: Bucket, keyRange: KeyRange): void {
  const { tenantId, bucketId } = bucket;
  const { rows } = loader;
  const tables = [reservationsTable, uploadsTable] as Table<KeyRef>[];
  for (const table of tables) loadRange(loader, bucket, table, keyRange);
  loader.next(() => {
    for (const { key } of tables.flatMap((table) => rows(table).someUnder(tenantId, bucketId)))
      if (isInRange(key, keyRange)) for (const table of tables) rows(table).noteLoaded("all", tenantId, bucketId, key);
    for (const { isSlot, contentId } of rows(reservationsTable).someUnder(tenantId, bucketId))
      if (isSlot) loader.find(find.slot, { tenantId, slotId: contentId });
  });
}

/** The rows of one table in a range of keys, and the folders that cover them. */
export function loadRange(loader: Loader, bucket: Bucket, table: Table<KeyRef>, keyRange: KeyRange, end?: "<"): void {
  const { tenantId, bucketId } = bucket;
  loader.select(table, inRange(bucket, keyRange, end));
  loader.rows(table).noteLoaded("some", tenantId, bucketId);
  loader.next(() => loadFoldersOver(loader, bucket, loader.rows(table).someUnder(tenantId, bucketId)));
}

/**
 * What a change to this versioning needs: the writes that were granted credit, and all that bears on it at their keys.
 * Only a restore, which must not be refused, asks for `all` of them.
 */
export function loadCredited(loader: Loader, ref: BucketId & { versioning: Versioning }, extent?: "all"): void {
  withBucket(loader, ref, (bucket) => {
    const { tenantId, bucketId } = bucket;
    if (bucket.versioning === ref.versioning) return;
    loader.find(find.creditedReservations, bucket);
    loader.find(find.creditedUploads, bucket);
    if (extent === "all") {
      loader.find(ALL_RESERVATIONS, bucket);
      loader.find(ALL_UPLOADS, bucket);
    }
    loader.next(() => {
      if (extent !== "all" && hasTooManyCredited(loader.rows, bucket)) return;
      for (const key of creditedKeys(loader.rows, bucket)) {
        for (const lookup of [find.object, find.nullVersion]) loader.find(lookup, { tenantId, bucketId, key });
        loader.find(find.reservationsAtKey, { tenantId, bucketId, key });
        loader.rows(uploadsTable).noteLoaded("some", tenantId, bucketId, key);
        loadFolders(loader, bucketId, prefixesCovering(bucket, key));
      }
    });
  });
}

/** One part of some content or, without a number, all of them. */
export function loadParts(loader: Loader, contentId: string, partNumber?: number): void {
  const tenantId = loader.scopeId;
  if (partNumber === undefined) loader.find(find.parts, { tenantId, contentId });
  else loader.find(find.part, { tenantId, contentId, partNumber });
}

export const loadGarbage = (loader: Loader, { contentId }: { contentId: string }): void =>
  loader.find(find.garbage, { tenantId: loader.scopeId, contentId });

export const workOf = (tenantId: string): string => `work of ${tenantId}`;

/** Enough of the service allowance for one work unit. */
export function loadWork({ batch, scopeId }: Loader): void {
  if (batch.policy.serviceAllowance !== undefined) batch.count(workOf(scopeId), 1);
}
