// What the jobs share that walk a bucket by its rules.
import { BEFORE_ALL_VERSIONS, type Stretch } from "../../accounts/scans.ts";
import { nextSlice } from "../../base/slices.ts";
import { BEYOND, comesAfter } from "../../ledger/prefixes.ts";
import type { LifecycleRule, VersionWalk } from "./rules.ts";

export const BATCH = 500;
/** This many tests of a rule against a row take about a millisecond. */
const TESTS_PER_SLICE = 4000;

/** Gives rows that are each to be tested against every rule, and lets other tenants have the thread in between. */
export async function* paced<Row>(tenantId: string, rules: LifecycleRule[], rows: Row[]): AsyncIterable<Row> {
  const rowsPerSlice = Math.ceil(TESTS_PER_SLICE / rules.length);
  for (const [index, row] of rows.entries()) {
    if ((index + 1) % rowsPerSlice === 0) await nextSlice(tenantId);
    yield row;
  }
}

/** `after` is the position of the last version seen at `key`. */
export interface VersionPlace {
  key: string;
  after: number;
  descent: VersionWalk;
}

export const firstVersion = (): VersionPlace => ({
  key: "",
  after: BEFORE_ALL_VERSIONS,
  descent: { key: "", newerAtMs: 0, newerVersions: 0 },
});

/** Where the walk goes on after a page of a stretch. */
export function placeAfter(
  stretch: Stretch<number>,
  rows: { key: string; position: number }[],
  descent: VersionWalk,
): VersionPlace {
  const last = rows[BATCH - 1];
  return { key: last?.key ?? stretch.beforeKey, after: last?.position ?? BEFORE_ALL_VERSIONS, descent };
}

/** The keys that a rule's prefix covers, as bytes, which is how keys are ordered. */
interface Bounds {
  prefix: string;
  start: Buffer;
  end: Buffer;
}

const knownBounds = new WeakMap<LifecycleRule, Bounds>();

function boundsOf(rule: LifecycleRule): Bounds {
  const { prefix = "" } = rule;
  const bounds = knownBounds.get(rule) ?? { prefix, start: Buffer.from(prefix), end: Buffer.from(prefix + BEYOND) };
  knownBounds.set(rule, bounds);
  return bounds;
}

/** The next keys that some rule's prefix covers, so that no others are read. */
export function stretchOf<Tiebreak>(
  rules: LifecycleRule[],
  key: string,
  after: Tiebreak,
  first: Tiebreak,
): Stretch<Tiebreak> | undefined {
  const keyBytes = Buffer.from(key);
  let least: Bounds | undefined;
  for (const bounds of rules.map(boundsOf))
    if (bounds.end.compare(keyBytes) > 0 && (!least || least.start.compare(bounds.start) > 0)) least = bounds;
  if (!least) return undefined;
  const next = least.prefix;
  const start = comesAfter(next, key) ? { key: next, after: first } : { key, after };
  return { ...start, beforeKey: next + BEYOND, limit: BATCH };
}
