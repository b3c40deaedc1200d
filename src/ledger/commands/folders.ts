import type { Load } from "../../kernel/command.ts";
import type { Table } from "../../kernel/db/table.ts";
import { Refusal } from "../../kernel/refusal.ts";
import type { Rows } from "../../kernel/row-set.ts";
import { findBucket, inBucket } from "../accounts.ts";
import { command, type Txn } from "../command.ts";
import { addTo } from "../counters.ts";
import { checkNewFolder, isLimited, setFolderLimits } from "../folder-limits.ts";
import {
  countedFrom,
  countThrough,
  findFolder,
  isCounted,
  isVoid,
  prefixesCovering,
  ruleNamed,
  saveFolder,
} from "../folders.ts";
import { holdings } from "../holdings.ts";
import { loadBucket, loadFolders, loadRange, loadWork, withBucket } from "../loads.ts";
import { IN_BUCKET } from "../lookups.ts";
import { auditLimits, changeLimits, directFolderLimits } from "../owner-limits.ts";
import { operatorFolderLimits } from "../plans.ts";
import { BEYOND, comesAfter, headOf, isPattern, type KeyRange, matchOf } from "../prefixes.ts";
import type { FolderQuota, QuotaChange } from "../quotas.ts";
import type { Folder } from "../rows/folders.ts";
import type { Bucket, Counters, KeyRef } from "../rows.ts";
import { bucketsTable, foldersTable, historyTable, objectsTable, reservationsTable, uploadsTable } from "../tables.ts";
import { spendWork } from "../work.ts";

/** `prefix` may be a rule's pattern. */
type FolderRef = { bucketId: string; prefix: string };

const loadFolder: Load<FolderRef> = (loader, { bucketId, prefix }) => loadFolders(loader, bucketId, [prefix]);

/** The folder that was given limits under this exact name. A star always means a pattern, never a folder named `*`. */
const namedBy = (txn: Txn, bucket: Bucket, prefix: string) =>
  isPattern(prefix) ? undefined : findFolder(txn.rows, bucket, prefix);

/** Sets the limits of one folder, or of a rule. */
export const setFolderQuota = command(
  [loadBucket, loadFolder, loadWork],
  inBucket((txn, bucket, change: FolderRef & QuotaChange<FolderQuota>) => {
    const { prefix } = change;
    const before = directFolderLimits(ruleNamed(bucket, prefix) ?? namedBy(txn, bucket, prefix));
    const after = changeLimits(before, change, operatorFolderLimits(bucket, prefix, before.quota));
    if (after instanceof Refusal) return after;
    if (isLimited(after) && !isLimited(before)) {
      // Counting a new folder reads all of it, so a tenant pays for that as for any other work.
      const isOwners = change.setBy === "owner" && !txn.isOperator;
      const refusal = checkNewFolder(bucket, prefix, isOwners) ?? (isOwners && spendWork(txn));
      if (refusal) return refusal;
    }
    setFolderLimits(txn, bucket, prefix, after);
    const limits = auditLimits(txn, "Folder", `bucket/${bucket.name}/${prefix}`, change, before, after);
    const count = ruleNamed(bucket, prefix) ?? namedBy(txn, bucket, prefix);
    return { limits, countedThrough: count?.countedThrough ?? null };
  }),
);

/** What each loaded row of a bucket adds to the accounts that cover it. Only a row of history has a position. */
function* loadedHoldings(rows: Rows, { tenantId, bucketId }: Bucket): Iterable<[KeyRef, Partial<Counters>, number?]> {
  for (const row of rows(objectsTable).someUnder(tenantId, bucketId)) yield [row, holdings.objects.added(row)];
  for (const row of rows(historyTable).someUnder(tenantId, bucketId))
    yield [row, holdings.history.added(row), row.position];
  for (const row of rows(uploadsTable).someUnder(tenantId, bucketId)) yield [row, holdings.uploads.added(row)];
  for (const row of rows(reservationsTable).someUnder(tenantId, bucketId))
    yield [row, holdings.reservations.added(row)];
}

/** Of the last key's history, it takes only what lies below `beforePosition`. `countVersions` has counted the rest. */
type CountStep = FolderRef & { keyRange: KeyRange; beforePosition?: number | undefined };

const loadStep: Load<CountStep> = (loader, { bucketId, keyRange, beforePosition = 0 }) =>
  withBucket(loader, { bucketId }, (bucket) => {
    const { through } = keyRange;
    for (const table of [objectsTable, uploadsTable, reservationsTable] as Table<KeyRef>[])
      loadRange(loader, bucket, table, keyRange);
    const history = historyTable as Table<KeyRef>;
    loadRange(loader, bucket, history, keyRange, "<");
    loader.select(history, {
      sql: `${IN_BUCKET} and key = ? and position < ?`,
      params: [bucket.tenantId, bucketId, through, beforePosition],
    });
    loadFolders(loader, bucketId, prefixesCovering(bucket, through));
  });

/** Counts one more range of keys for a folder or a rule, and returns how far the count has got. */
export const countFolders = command(
  [loadFolder, loadStep],
  (txn: Txn, { bucketId, prefix, keyRange: { after, through }, beforePosition = 0 }: CountStep) => {
    const { rows } = txn;
    const bucket = findBucket(txn, bucketId);
    const rule = bucket && ruleNamed(bucket, prefix);
    const named = bucket && namedBy(txn, bucket, prefix);
    const count = rule ?? named;
    // Its rule's count may have taken it further than its row says.
    if (named) saveFolder(rows, named);
    // Another process has counted this range meanwhile, or the limit was removed.
    if (!bucket || count?.countedThrough !== after) return count?.countedThrough ?? null;
    const lastName = matchOf(through, prefix);
    const last = lastName === undefined ? undefined : findFolder(rows, bucket, lastName);
    // Its count has begun again since the caller looked.
    if (last && !isCounted(last, through) && countedFrom(last, through) > beforePosition) return after;

    const reached = through === headOf(prefix) + BEYOND ? null : through;
    const found = new Map<string, Folder>(named && [[prefix, named]]);
    if (last?.countedVersions && !isCounted(last, through)) found.set(last.name, last);
    for (const [row, held, position = -Infinity] of loadedHoldings(rows, bucket)) {
      const name = comesAfter(row.key, through) ? undefined : matchOf(row.key, prefix);
      // Other orders of the batch may have loaded keys that were counted earlier.
      if (name === undefined || !comesAfter(row.key, after)) continue;
      const folder = found.get(name) ?? findFolder(rows, bucket, name);
      if (!folder || isCounted(folder, row.key)) continue;
      if (position < countedFrom(folder, row.key)) addTo(folder, held);
      found.set(name, folder);
    }
    for (const folder of found.values()) saveFolder(rows, countThrough(folder, reached));
    if (rule) {
      rule.countedThrough = reached;
      rows(bucketsTable).put(bucket);
    }
    return reached;
  },
);

/** The history of one key of a folder, from one position up to another. */
type VersionStep = FolderRef & { key: string; fromPosition: number; beforePosition: number };

const loadVersionStep: Load<VersionStep> = (loader, { bucketId, key, fromPosition, beforePosition }) => {
  const sql = `${IN_BUCKET} and key = ? and position >= ? and position < ?`;
  loader.select(historyTable, { sql, params: [loader.scopeId, bucketId, key, fromPosition, beforePosition] });
  loader.rows(historyTable).noteLoaded("some", loader.scopeId, bucketId, key);
};

/** Counts some versions of a key that has too many for one step. Does nothing unless they are the next to count. */
export const countVersions = command(
  [loadBucket, loadFolder, loadVersionStep],
  (txn: Txn, { bucketId, prefix, key, fromPosition, beforePosition }: VersionStep) => {
    const bucket = findBucket(txn, bucketId);
    const folder = bucket && findFolder(txn.rows, bucket, prefix);
    if (!folder || isCounted(folder, key) || countedFrom(folder, key) !== beforePosition) return null;
    for (const version of txn.rows(historyTable).someUnder(bucket.tenantId, bucketId, key))
      if (fromPosition <= version.position && version.position < beforePosition)
        addTo(folder, holdings.history.added(version));
    const others = folder.countedVersions?.filter((one) => one.key !== key) ?? [];
    saveFolder(txn.rows, Object.assign(folder, { countedVersions: [...others, { key, fromPosition }] }));
    return null;
  },
);

export const dropVoidFolders = command(
  [loadBucket, (loader, { bucketId, prefixes }) => loadFolders(loader, bucketId, prefixes)],
  (txn: Txn, { bucketId, prefixes }: { bucketId: string; prefixes: string[] }) => {
    for (const prefix of prefixes) {
      const folder = txn.rows(foldersTable).get(txn.tenant.tenantId, bucketId, prefix);
      if (folder && isVoid(findBucket(txn, bucketId), folder)) txn.rows(foldersTable).delete(folder);
    }
    return null;
  },
);
