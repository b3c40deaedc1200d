// Which folder accounts cover a key. A rule's folder has a row only while it holds something.

import type { Rows } from "../kernel/row-set.ts";
import { emptyAccount, isEmpty } from "./counters.ts";
import { comesAfter, matchOf, prefixOf } from "./prefixes.ts";
import type { Counted, Folder, FolderRule } from "./rows/folders.ts";
import type { Bucket } from "./rows.ts";
import { foldersTable } from "./tables.ts";

type Indexed = Pick<Bucket, "tenantId" | "bucketId" | "folderIndex">;

/** The prefixes of a key that may have an account. */
export function prefixesCovering({ folderIndex }: Indexed, key: string): string[] {
  const prefixes: string[] = [];
  const add = (prefix: string | undefined) =>
    prefix !== undefined && !prefixes.includes(prefix) && prefixes.push(prefix);
  for (const shape of folderIndex?.shapes ?? []) add(prefixOf(key, shape));
  for (const { pattern } of folderIndex?.rules ?? []) add(matchOf(key, pattern));
  return prefixes;
}

/** Rules never overlap, so a folder has at most one. */
export const ruleOf = ({ folderIndex }: Indexed, prefix: string): FolderRule | undefined =>
  folderIndex?.rules.find(({ pattern }) => matchOf(prefix, pattern) === prefix);

export const ruleNamed = ({ folderIndex }: Indexed, pattern: string): FolderRule | undefined =>
  folderIndex?.rules.find((rule) => rule.pattern === pattern);

/** Whether a folder's row is left over from a bucket or a rule that has been deleted. */
export const isVoid = (bucket: Indexed | undefined, { ruleId }: Pick<Folder, "ruleId">): boolean =>
  !bucket || (ruleId !== null && !bucket.folderIndex?.rules.some((rule) => rule.ruleId === ruleId));

export const isCounted = ({ countedThrough }: Counted, key: string): boolean =>
  countedThrough === null || !comesAfter(key, countedThrough);

/** The position from which the history of a key that is not yet counted is. Every position is below zero. */
export const countedFrom = ({ countedVersions }: Folder, key: string): number =>
  countedVersions?.find((one) => one.key === key)?.fromPosition ?? 0;

/** Moves a folder's count on, and forgets the steps within the keys that it passes. */
export function countThrough(folder: Folder, countedThrough: string | null): Folder {
  folder.countedThrough = countedThrough;
  const ahead = folder.countedVersions?.filter(({ key }) => !isCounted(folder, key));
  folder.countedVersions = ahead?.length ? ahead : null;
  return folder;
}

export const emptyFolder = ({ tenantId, bucketId }: Indexed, prefix: string, rule?: FolderRule): Folder => ({
  ...emptyAccount(prefix),
  tenantId,
  bucketId,
  maxBytesPerObject: null,
  maxBytesByKind: null,
  ownerLimits: null,
  warnings: null,
  ruleId: rule?.ruleId ?? null,
  countedThrough: rule ? rule.countedThrough : "",
  countedVersions: null,
});

/** The account of a prefix, given the row that is stored for it, if any. */
export function folderOf(bucket: Indexed, prefix: string, stored: Folder | undefined): Folder | undefined {
  const rule = ruleOf(bucket, prefix);
  if (!stored || isVoid(bucket, stored)) return rule && emptyFolder(bucket, prefix, rule);
  // The rule's count covers this folder too, so the folder is counted at least as far as its rule.
  if (rule && stored.countedThrough !== null && isCounted(rule, stored.countedThrough))
    countThrough(stored, rule.countedThrough);
  return stored;
}

export const findFolder = (rows: Rows, bucket: Indexed, prefix: string): Folder | undefined =>
  folderOf(bucket, prefix, rows(foldersTable).get(bucket.tenantId, bucket.bucketId, prefix));

export const foldersCovering = (rows: Rows, bucket: Indexed, key: string): Folder[] =>
  prefixesCovering(bucket, key).flatMap((prefix) => findFolder(rows, bucket, prefix) ?? []);

/** Whether a rule's folder needs no row. */
export const isIdle = (folder: Folder): boolean =>
  folder.ruleId !== null && folder.boost === null && folder.countedVersions === null && isEmpty(folder);

/**
 * An overwrite empties a folder for a moment. So one that remembers its alerts is dropped only at the end of the batch.
 */
export function saveFolder(rows: Rows, folder: Folder): void {
  if (isIdle(folder) && folder.warnings === null) rows(foldersTable).delete(folder);
  else rows(foldersTable).put(folder);
}
