// When lifecycle rules expire things, or move them to a colder class. https://docs.aws.amazon.com/AmazonS3/latest/userguide/intro-lifecycle-rules.html

import { DAY_MS, dayOf } from "../../base/time.ts";
import type { Tags } from "../../ledger/rows/configurations.ts";
import type { Version } from "../../ledger/rows.ts";
import type { Standing } from "../../ledger/standing.ts";
import { isArchiveClass, STORAGE_CLASSES, type StorageClass } from "../../ledger/storage-classes.ts";

declare module "../../ledger/rows.ts" {
  interface Documents {
    lifecycle: LifecycleRule[];
  }
}

export interface LifecycleRule {
  id: string;
  isEnabled: boolean;
  /** Where the document put the conditions, so that it reads back the same. */
  form: "Rule" | "Filter" | "And";
  prefix?: string | undefined;
  tags?: Tags | undefined;
  aboveBytes?: number | undefined;
  belowBytes?: number | undefined;
  current?: { days?: number | undefined; dateMs?: number | undefined; loneMarkers?: boolean | undefined } | undefined;
  noncurrent?: { days: number; keptVersions?: number | undefined } | undefined;
  uploadDays?: number | undefined;
  transitions?: { storageClass: StorageClass; days?: number | undefined; dateMs?: number | undefined }[] | undefined;
  noncurrentTransitions?: { storageClass: StorageClass; days: number; keptVersions?: number | undefined }[] | undefined;
  /** Which transitions spare small objects, if the rule has no condition on size. By default none does. */
  minimumSize?: (typeof MINIMUM_SIZES)[number] | undefined;
}

export const MINIMUM_SIZES = ["all_storage_classes_128K", "varies_by_storage_class"] as const;
const MINIMUM_BYTES = 128 * 1024;

/** The classes that a rule moves objects to. */
export const targetsOf = ({ transitions = [], noncurrentTransitions = [] }: LifecycleRule): StorageClass[] =>
  [...transitions, ...noncurrentTransitions].map(({ storageClass }) => storageClass);

export type Subject = Pick<Version, "key" | "sizeBytes" | "tags" | "modifiedAtMs">;

export interface Expiry {
  atMs: number;
  ruleId: string;
}

/** `startsWith` compares a character at a time, and this compares memory. */
const hasPrefix = (key: string, prefix: string) => key.slice(0, prefix.length) === prefix;

function covers(rule: LifecycleRule, { key, sizeBytes, tags }: Subject): boolean {
  return (
    rule.isEnabled &&
    hasPrefix(key, rule.prefix ?? "") &&
    sizeBytes > (rule.aboveBytes ?? -1) &&
    sizeBytes < (rule.belowBytes ?? Infinity) &&
    (rule.tags ?? []).every(([name, value]) => tags?.some((tag) => tag[0] === name && tag[1] === value))
  );
}

/** S3 rounds an expiry up to the next midnight UTC. */
const afterDays = (sinceMs: number, days: number | undefined) =>
  days === undefined ? undefined : (dayOf(sinceMs) + days + 1) * DAY_MS;

function earliest(rules: LifecycleRule[], subject: Subject, timeOf: (rule: LifecycleRule) => number | undefined) {
  let expiry: Expiry | undefined;
  for (const rule of rules) {
    const atMs = timeOf(rule);
    if (atMs !== undefined && atMs < (expiry?.atMs ?? Infinity) && covers(rule, subject))
      expiry = { atMs, ruleId: rule.id };
  }
  return expiry;
}

export const currentExpiry = (rules: LifecycleRule[], object: Subject): Expiry | undefined =>
  earliest(rules, object, ({ current }) => current?.dateMs ?? afterDays(object.modifiedAtMs, current?.days));

/** `sinceMs` is when the next version was made, and `newerVersions` counts the noncurrent ones above it. */
const noncurrentExpiry = (rules: LifecycleRule[], version: Subject, sinceMs: number, newerVersions: number) =>
  earliest(rules, version, ({ noncurrent }) =>
    newerVersions >= (noncurrent?.keptVersions ?? 0) ? afterDays(sinceMs, noncurrent?.days) : undefined,
  );

/** The expiry of a delete marker with no older version. A rule that expires objects by age removes these too. */
const loneMarkerExpiry = (rules: LifecycleRule[], marker: Subject): Expiry | undefined =>
  earliest(rules, marker, ({ current }) => (current?.loneMarkers ? 0 : afterDays(marker.modifiedAtMs, current?.days)));

export const uploadExpiry = (rules: LifecycleRule[], { key, createdAtMs }: { key: string; createdAtMs: number }) =>
  earliest(rules, { key, sizeBytes: 0, tags: null, modifiedAtMs: createdAtMs }, ({ uploadDays }) =>
    afterDays(createdAtMs, uploadDays),
  );

export type Listed = Subject & Pick<Version, "isMarker"> & { isLatest: boolean };

/** The state of a walk through one key's versions, newest first. */
export interface VersionWalk {
  key: string;
  newerAtMs: number;
  /** Delete markers are left out, so that they do not push out the versions that a rule is to keep. */
  newerVersions: number;
}

/** Advances `descent` past a row, and returns it as it stood for that row. */
function stepOver(descent: VersionWalk, { key, isLatest, isMarker, modifiedAtMs }: Listed, nowMs: number): VersionWalk {
  const above = isLatest || key !== descent.key ? { key, newerAtMs: nowMs, newerVersions: 0 } : { ...descent };
  const newerVersions = above.newerVersions + Number(!isLatest && !isMarker);
  Object.assign(descent, { key, newerAtMs: modifiedAtMs, newerVersions });
  return above;
}

/**
 * Finds the due versions among rows in listing order, and advances `descent`. Delete markers come last, since they are
 * removed only when no version remains under them.
 */
export async function dueAmong<Row extends Listed>(
  rules: LifecycleRule[],
  rows: AsyncIterable<Row>,
  descent: VersionWalk,
  nowMs: number,
) {
  const due: { row: Row; standing: Standing }[] = [];
  const markers = new Map<string, Row>();
  const isDue = (expiry: Expiry | undefined) => (expiry?.atMs ?? Infinity) <= nowMs;
  for await (const row of rows) {
    const { key, isLatest, isMarker } = row;
    const newer = stepOver(descent, row, nowMs);
    if (isLatest && isMarker) {
      if (isDue(loneMarkerExpiry(rules, row))) markers.set(key, row);
    } else if (isLatest) {
      if (isDue(currentExpiry(rules, row))) due.push({ row, standing: "current" });
    } else if (isDue(noncurrentExpiry(rules, row, newer.newerAtMs, newer.newerVersions)))
      due.push({ row, standing: "noncurrent" });
    else markers.delete(key);
  }
  for (const row of markers.values()) due.push({ row, standing: "lone marker" });
  return due;
}

const coldnessOf = (storageClass: string) => (STORAGE_CLASSES as readonly string[]).indexOf(storageClass);

function isSpared({ minimumSize, aboveBytes, belowBytes }: LifecycleRule, sizeBytes: number, target: StorageClass) {
  if (!minimumSize || (aboveBytes ?? belowBytes) !== undefined || sizeBytes >= MINIMUM_BYTES) return false;
  return minimumSize === "all_storage_classes_128K" || !isArchiveClass(target);
}

function dueTargets(rule: LifecycleRule, row: Listed, above: VersionWalk, nowMs: number): StorageClass[] {
  const isDue = (atMs = Infinity) => atMs <= nowMs;
  const due = row.isLatest
    ? rule.transitions?.filter(({ dateMs, days }) => isDue(dateMs ?? afterDays(row.modifiedAtMs, days)))
    : rule.noncurrentTransitions?.filter(
        ({ days, keptVersions = 0 }) => above.newerVersions >= keptVersions && isDue(afterDays(above.newerAtMs, days)),
      );
  return (due ?? []).map(({ storageClass }) => storageClass).filter((target) => !isSpared(rule, row.sizeBytes, target));
}

/**
 * Finds the versions that are due to move among rows in listing order, each with the coldest of the `offered` classes
 * that it is due for, and advances `descent`. A version never moves to a warmer class, nor when it is due to expire.
 */
export async function transitionsAmong<Row extends Listed & Pick<Version, "storageClass">>(
  rules: LifecycleRule[],
  rows: AsyncIterable<Row>,
  descent: VersionWalk,
  nowMs: number,
  offered: Set<StorageClass>,
): Promise<(Row & { target: StorageClass })[]> {
  const moving: (Row & { target: StorageClass })[] = [];
  for await (const row of rows) {
    const above = stepOver(descent, row, nowMs);
    if (row.isMarker) continue;
    const expiry = row.isLatest
      ? currentExpiry(rules, row)
      : noncurrentExpiry(rules, row, above.newerAtMs, above.newerVersions);
    if (expiry && expiry.atMs <= nowMs) continue;
    const due = rules.flatMap((rule) => (covers(rule, row) ? dueTargets(rule, row, above, nowMs) : []));
    const target = STORAGE_CLASSES.findLast((name) => offered.has(name) && due.includes(name));
    if (target && coldnessOf(target) > coldnessOf(row.storageClass)) moving.push({ ...row, target });
  }
  return moving;
}
