// Lifecycle rules to and from XML. An element that is not understood is refused: to skip a condition would delete more than was meant.
// https://docs.aws.amazon.com/AmazonS3/latest/API/API_LifecycleRule.html

import { PlimsollError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { mapInSlices } from "../base/slices.ts";
import { DAY_MS, rfc3339 } from "../base/time.ts";
import type { XmlFields, XmlNode } from "../base/xml.ts";
import { MAX_DAYS, MAX_ID_CHARACTERS, MAX_KEPT_VERSIONS, MAX_RULES, TARGETS } from "../features/lifecycle/checks.ts";
import type { LifecycleRule } from "../features/lifecycle/rules.ts";
import { MAX_KEY_BYTES } from "../ledger/limits.ts";
import { isStorageClass, type StorageClass } from "../ledger/storage-classes.ts";
import { parseInteger } from "./request.ts";
import { tagsIn } from "./tags.ts";

const CONDITIONS = ["Prefix", "Tag", "ObjectSizeGreaterThan", "ObjectSizeLessThan"];
const TRANSITIONS = ["Transition", "NoncurrentVersionTransition"];
const ACTIONS = ["Expiration", "NoncurrentVersionExpiration", "AbortIncompleteMultipartUpload", ...TRANSITIONS];
/** These elements accept any text, so no other check would notice a child element in them. */
const TEXTS = ["Prefix", "Key", "Value"];
const REPEATABLE = ["Rule", "Tag", ...TRANSITIONS];

const malformed = (message: string) => new PlimsollError("MalformedXML", message);
const invalid = (message: string) => new PlimsollError("InvalidArgument", message);

function holdingOnly(node: XmlNode, names: string[]): XmlNode {
  const seen = new Set<string>();
  for (const name of node.childNames) {
    if (!names.includes(name)) throw malformed(`<${node.name}> has no <${name}>. It takes ${names.join(", ")}.`);
    if (seen.has(name) && !REPEATABLE.includes(name)) throw malformed(`<${node.name}> takes only one <${name}>.`);
    seen.add(name);
  }
  const nested = node.all(...TEXTS).find(({ childNames }) => childNames.length > 0);
  if (nested) throw malformed(`<${nested.name}> takes text, and no <${nested.childNames[0]}>.`);
  if (seen.size === 0 && node.content.trim())
    throw malformed(`<${node.name}> holds text, where it takes ${names.join(", ")}.`);
  return node;
}

function child(parent: XmlNode, name: string, names: string[]): XmlNode | undefined {
  const [node] = parent.all(name);
  return node && holdingOnly(node, names);
}

function integerIn(node: XmlNode, name: string, min: number, max: number): number | undefined {
  const text = node.text(name);
  return text === undefined ? undefined : parseInteger(name, text.trim(), min, max);
}

const daysIn = (node: XmlNode, name: string, min = 1) =>
  parseInteger(name, node.requiredText(name).trim(), min, MAX_DAYS);

function dateIn(node: XmlNode): number | undefined {
  const text = node.text("Date")?.trim();
  if (text === undefined) return undefined;
  const day = /^(\d{4}-\d\d-\d\d)(T00:00:00(\.0+)?(Z|\+00:00))?$/.exec(text)?.[1] ?? "";
  const dateMs = Date.parse(day);
  // JavaScript reads 30 February as a day in March.
  if (dateMs % DAY_MS === 0 && rfc3339(dateMs).startsWith(day)) return dateMs;
  throw invalid(`Date must be a midnight UTC, such as 2027-03-01T00:00:00Z, not "${text}".`);
}

function conditionsOf(rule: XmlNode) {
  const filter = child(rule, "Filter", [...CONDITIONS, "And"]);
  if (rule.all("Filter", "Prefix").length !== 1)
    throw malformed("Each <Rule> needs either a <Filter> or a <Prefix>. An empty <Filter> means every object.");
  if (filter && filter.childNames.length > 1)
    throw malformed("A <Filter> takes one condition. Put several in an <And>.");
  const node = (filter && child(filter, "And", CONDITIONS)) ?? filter ?? rule;
  if (node.name === "And" && node.childNames.length === 0)
    throw malformed("An <And> needs a condition. To mean every object, leave the <Filter> empty.");
  for (const tag of node.all("Tag")) holdingOnly(tag, ["Key", "Value"]);
  const prefix = node.text("Prefix");
  if (Buffer.byteLength(prefix ?? "") > MAX_KEY_BYTES) throw invalid(`A Prefix has at most ${MAX_KEY_BYTES} bytes.`);
  const aboveBytes = integerIn(node, "ObjectSizeGreaterThan", 0, Number.MAX_SAFE_INTEGER);
  const belowBytes = integerIn(node, "ObjectSizeLessThan", 1, Number.MAX_SAFE_INTEGER);
  // Terraform waits until it reads back exactly the rules that it sent, so tags keep their order.
  const sentKeys = node.all("Tag").map((tag) => tag.text("Key"));
  return {
    form: node.name as LifecycleRule["form"],
    prefix,
    tags: tagsIn(node, "object")?.sort(([a], [b]) => sentKeys.indexOf(a) - sentKeys.indexOf(b)),
    aboveBytes,
    belowBytes,
  };
}

function currentOf(rule: XmlNode): LifecycleRule["current"] {
  const node = child(rule, "Expiration", ["Days", "Date", "ExpiredObjectDeleteMarker"]);
  if (!node) return undefined;
  const flag = node.text("ExpiredObjectDeleteMarker")?.trim();
  if (flag !== undefined && flag !== "true" && flag !== "false")
    throw malformed("ExpiredObjectDeleteMarker is true or false.");
  const current = {
    days: integerIn(node, "Days", 1, MAX_DAYS),
    dateMs: dateIn(node),
    loneMarkers: flag ? flag === "true" : undefined,
  };
  if (node.childNames.length === 0 || node.childNames.length - Number(flag === "false") > 1)
    throw malformed("<Expiration> takes one of Days, Date and ExpiredObjectDeleteMarker.");
  return current;
}

function transitionOf(node: XmlNode) {
  const timing = { days: integerIn(node, "Days", 0, MAX_DAYS), dateMs: dateIn(node) };
  if (node.all("Days", "Date").length !== 1) throw malformed("<Transition> takes one of Days and Date.");
  return timing;
}

const noncurrentTransitionOf = (node: XmlNode) => ({
  days: daysIn(node, "NoncurrentDays", 0),
  keptVersions: integerIn(node, "NewerNoncurrentVersions", 1, MAX_KEPT_VERSIONS),
});

function targetIn(node: XmlNode): StorageClass {
  const name = node.requiredText("StorageClass").trim();
  if (isStorageClass(name) && TARGETS.some((target) => target === name)) return name;
  throw invalid(`A transition goes to one of ${TARGETS.join(", ")}, not to "${name}".`);
}

function transitionsIn<Timing>(rule: XmlNode, name: string, timings: string[], timingOf: (node: XmlNode) => Timing) {
  const transitions = rule
    .all(name)
    .map((node) => ({ ...timingOf(holdingOnly(node, [...timings, "StorageClass"])), storageClass: targetIn(node) }));
  return transitions.length > 0 ? transitions : undefined;
}

function ruleOf(node: XmlNode): LifecycleRule {
  holdingOnly(node, ["ID", "Status", "Filter", "Prefix", ...ACTIONS]);
  const id = node.text("ID") || randomId();
  if (id.length > MAX_ID_CHARACTERS) throw invalid(`A rule's ID has at most ${MAX_ID_CHARACTERS} characters.`);
  const status = node.requiredText("Status").trim();
  if (status !== "Enabled" && status !== "Disabled") throw malformed("<Status> must be Enabled or Disabled.");
  const noncurrent = child(node, "NoncurrentVersionExpiration", ["NoncurrentDays", "NewerNoncurrentVersions"]);
  const abort = child(node, "AbortIncompleteMultipartUpload", ["DaysAfterInitiation"]);
  return {
    id,
    isEnabled: status === "Enabled",
    ...conditionsOf(node),
    current: currentOf(node),
    noncurrent: noncurrent && {
      days: daysIn(noncurrent, "NoncurrentDays"),
      keptVersions: integerIn(noncurrent, "NewerNoncurrentVersions", 1, MAX_KEPT_VERSIONS),
    },
    uploadDays: abort && daysIn(abort, "DaysAfterInitiation"),
    transitions: transitionsIn(node, "Transition", ["Days", "Date"], transitionOf),
    noncurrentTransitions: transitionsIn(
      node,
      "NoncurrentVersionTransition",
      ["NoncurrentDays", "NewerNoncurrentVersions"],
      noncurrentTransitionOf,
    ),
  };
}

/** `saveRules` checks what they mean. */
export async function rulesIn(tenantId: string, document: XmlNode): Promise<LifecycleRule[]> {
  const listed = holdingOnly(document, ["Rule"]).all("Rule");
  if (listed.length === 0 || listed.length > MAX_RULES) throw malformed(`List from 1 to ${MAX_RULES} <Rule> elements.`);
  return mapInSlices(tenantId, listed, ruleOf);
}

export function ruleFields(rule: LifecycleRule): XmlFields {
  const { form, current, noncurrent, uploadDays } = rule;
  const conditions = {
    Prefix: rule.prefix,
    Tag: rule.tags?.map(([Key, Value]) => ({ Key, Value })),
    ObjectSizeGreaterThan: rule.aboveBytes,
    ObjectSizeLessThan: rule.belowBytes,
  };
  return {
    ID: rule.id,
    ...(form === "Rule" ? conditions : { Filter: form === "And" ? { And: conditions } : conditions }),
    Status: rule.isEnabled ? "Enabled" : "Disabled",
    Expiration: current && {
      Days: current.days,
      Date: current.dateMs === undefined ? undefined : rfc3339(current.dateMs),
      ExpiredObjectDeleteMarker: current.loneMarkers,
    },
    NoncurrentVersionExpiration: noncurrent && {
      NoncurrentDays: noncurrent.days,
      NewerNoncurrentVersions: noncurrent.keptVersions,
    },
    Transition: rule.transitions?.map(({ days, dateMs, storageClass }) => ({
      Days: days,
      Date: dateMs === undefined ? undefined : rfc3339(dateMs),
      StorageClass: storageClass,
    })),
    NoncurrentVersionTransition: rule.noncurrentTransitions?.map(({ days, keptVersions, storageClass }) => ({
      NoncurrentDays: days,
      NewerNoncurrentVersions: keptVersions,
      StorageClass: storageClass,
    })),
    AbortIncompleteMultipartUpload: uploadDays === undefined ? undefined : { DaysAfterInitiation: uploadDays },
  };
}
