// What a bucket's rules must satisfy, whether they come as XML or as JSON.
import { PlimsollError } from "../../base/errors.ts";
import { STORAGE_CLASSES } from "../../ledger/storage-classes.ts";
import type { LifecycleRule } from "./rules.ts";

export const MAX_RULES = 1000;
export const MAX_ID_CHARACTERS = 255;
export const MAX_KEPT_VERSIONS = 100;
/** Some 2,700 years, which keeps the date of an expiry to four digits. */
export const MAX_DAYS = 1_000_000;
export const TARGETS = STORAGE_CLASSES.filter((name) => name !== "STANDARD" && name !== "REDUCED_REDUNDANCY");

const invalid = (message: string) => new PlimsollError("InvalidArgument", message);

function repeatedIn(names: string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.size === seen.add(name).size);
}

function checkRule(rule: LifecycleRule): void {
  const { id, current, noncurrent, uploadDays, transitions, noncurrentTransitions, aboveBytes, belowBytes } = rule;
  if ((aboveBytes ?? 0) >= (belowBytes ?? Infinity))
    throw invalid(`No size fits the rule "${id}". Its lower bound must be below its upper bound.`);
  for (const moves of [transitions, noncurrentTransitions])
    if (repeatedIn((moves ?? []).map(({ storageClass }) => storageClass)))
      throw invalid(`The rule "${id}" may have only one transition to each storage class.`);
  if (!(current ?? noncurrent ?? uploadDays ?? transitions ?? noncurrentTransitions))
    throw new PlimsollError(
      "InvalidRequest",
      `The rule "${id}" has no action. Have it expire objects or old versions, move them, or abort uploads.`,
    );
  if ((uploadDays || current?.loneMarkers) && (rule.tags ?? aboveBytes ?? belowBytes) !== undefined)
    throw new PlimsollError(
      "InvalidRequest",
      `Uploads and delete markers are chosen by prefix alone. Give them a rule apart from "${id}".`,
    );
}

export function checkRules(rules: LifecycleRule[]): void {
  for (const rule of rules) checkRule(rule);
  const repeated = repeatedIn(rules.map(({ id }) => id));
  if (repeated) throw invalid(`Two rules have the ID "${repeated}".`);
}
