// Arithmetic on keys, prefixes and patterns.
import type { PrefixShape } from "./rows/folders.ts";

/** Sorts after every key, since a key has at most 1,024 bytes. So `prefix + BEYOND` follows all that begins with `prefix`. */
export const BEYOND = "\u{10FFFF}".repeat(257);

const ANY_NAME = "*";

/** S3 and both databases order keys by their UTF-8 bytes, and JavaScript by UTF-16. */
export const comesAfter = (key: string, other: string): boolean =>
  Buffer.compare(Buffer.from(key), Buffer.from(other)) > 0;

export function shapeOf(prefix: string): PrefixShape {
  const names = prefix.split("/");
  return { slashes: names.length - 1, tailLength: names.at(-1)?.length ?? 0 };
}

/** The beginning of a key that has this shape, if it has one. */
export function prefixOf(key: string, { slashes, tailLength }: PrefixShape): string | undefined {
  let end = 0;
  for (let found = 0; found < slashes; found++) {
    end = key.indexOf("/", end) + 1;
    if (end === 0) return undefined;
  }
  const tail = key.slice(end, end + tailLength);
  return tail.length === tailLength && !tail.includes("/") ? key.slice(0, end + tailLength) : undefined;
}

/** `inbox` becomes `inbox/`. The empty prefix, which is the whole bucket, stays empty. */
export const asFolder = (prefix: string): string => (prefix === "" || prefix.endsWith("/") ? prefix : `${prefix}/`);

export const isPattern = (prefix: string): boolean => prefix.includes(ANY_NAME);

/** The text before a pattern's first star, with which all of its keys begin. For a plain prefix, the prefix. */
export const headOf = (pattern: string): string => pattern.split(ANY_NAME, 1)[0] ?? "";

/** The folder of this key that matches the pattern. */
export function matchOf(key: string, pattern: string): string | undefined {
  let end = 0;
  for (const character of pattern) {
    if (character === ANY_NAME) end = key.indexOf("/", end);
    else end = key.startsWith(character, end) ? end + character.length : -1;
    if (end < 0) return undefined;
  }
  return key.slice(0, end);
}

/** Whether some folder would match both. */
export function overlaps(pattern: string, other: string): boolean {
  const [names, others] = [pattern.split("/"), other.split("/")];
  return (
    names.length === others.length &&
    names.every((name, level) => name === others[level] || name === ANY_NAME || others[level] === ANY_NAME)
  );
}

/** The keys from `from` on that come after `after`, up to and including `through`. */
export interface KeyRange {
  from: string;
  after: string;
  through: string;
}

export const EVERY_KEY: KeyRange = { from: "", after: "", through: BEYOND };

export const isInRange = (key: string, { from, after, through }: KeyRange): boolean =>
  !comesAfter(from, key) && comesAfter(key, after) && !comesAfter(key, through);
