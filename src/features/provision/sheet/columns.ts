import type { Column } from "../row.ts";
import { addresses, type CellReader, count, orNone, refuseRounded, size, yesOrNo } from "./cells.ts";
import { time } from "./dates.ts";

const asWritten: CellReader = (text) => text;
const lowerCase: CellReader = (text) => text.toLowerCase();

/** Each column, how its cells are read, and its other headings. */
// biome-ignore format: a table
const COLUMNS: [Column, CellReader, ...string[]][] = [
  ["name",              refuseRounded,     "tenant", "tenant name"],
  ["externalId",        refuseRounded],
  ["email",             orNone(asWritten), "email address"],
  ["billingName",       orNone(asWritten), "legal name"],
  ["billingAddress",    orNone(asWritten), "postal address"],
  ["billingTaxId",      orNone(refuseRounded), "tax id", "vat id", "vat number"],
  ["plan",              orNone(lowerCase)],
  ["planExpiresAt",     orNone(time),      "plan expires"],
  ["suspended",         yesOrNo],
  ["frozen",            yesOrNo],
  ["mayPublish",        yesOrNo],
  ["totalMaxBytes",     orNone(size),      "quota", "limit", "allowance"],
  ["totalMaxObjects",   orNone(count)],
  ["maxBuckets",        orNone(count)],
  ["watchedPrefixes",   addresses,         "watched prefix"],
  ["bucket",            lowerCase],
  ["prefix",            asWritten,         "folder"],
  ["maxBytes",          orNone(size)],
  ["maxObjects",        orNone(count)],
  ["maxBytesPerObject", orNone(size)],
];

export const COLUMN_NAMES = COLUMNS.map(([name]) => name);

/** What `tenant list` prints and nothing can set, and what people keep for themselves. */
export const ALWAYS_IGNORED = ["id", "createdAt", "note", "notes", "comment", "comments", "remarks"];

/** Headings match whatever their case, spaces and punctuation. */
export const folded = (heading: string): string => heading.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

const BY_HEADING = new Map(
  COLUMNS.flatMap(([name, read, ...others]) =>
    [name, ...others].map((heading) => [folded(heading), { name, read }] as const),
  ),
);

/** A size's heading may end in the unit of its bare numbers, as `Quota (GB)` does. */
export function columnHeaded(heading: string) {
  const [, stem = "", unit] = /^(.*)[\s_([]([kmgtp]i?b|bytes)[)\]]?$/is.exec(heading.slice(0, 100)) ?? [];
  const [whole, sized] = [BY_HEADING.get(folded(heading)), BY_HEADING.get(folded(stem))];
  if (whole) return { ...whole, unit: undefined };
  return sized?.name.includes("Bytes") ? { ...sized, unit } : undefined;
}
