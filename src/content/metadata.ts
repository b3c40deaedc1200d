// User metadata that is not ASCII travels as RFC 2047's encoded words, and is stored as its bytes, a character for each.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/UsingMetadata.html#UserMetadata
import { isUtf8 } from "node:buffer";
import { METADATA } from "./kept-headers.ts";

const NOT_ASCII = /[^\t -~]/;
const WORD = /^=\?(utf-8|iso-8859-1|us-ascii)\?(?:b\?([a-z\d+/]*={0,2})|q\?((?:[!-<>@-~]|=[\da-f]{2})*))\?=$/i;
/** As a bare header, such a value would be refused, trimmed, or decoded a second time. */
const UNFIT_BARE = /[^ -~\x80-\xff]|^ | $|=\?/;

/** A value that is not all encoded words, or whose text could not be stored bare, stays as it was sent. */
export function decodeMetadata(value: string): string {
  if (!value.startsWith("=?")) return value;
  let decoded = "";
  for (const word of value.split(/[ \t]+/)) {
    const [, charset, base64, quoted = ""] = WORD.exec(word) ?? [];
    if (!charset) return value;
    const bytes = base64 === undefined ? unquote(quoted) : Buffer.from(base64, "base64").toString("latin1");
    decoded += charset.toLowerCase() === "iso-8859-1" ? Buffer.from(bytes).toString("latin1") : bytes;
  }
  return UNFIT_BARE.test(decoded) || !isUtf8(Buffer.from(decoded, "latin1")) ? value : decoded;
}

const unquote = (text: string) =>
  text.replace(/_|=(..)/g, (_, hex?: string) => (hex ? String.fromCharCode(Number.parseInt(hex, 16)) : " "));

const quote = (byte: string) => (byte === " " ? "_" : `=${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`);

/** Bytes that are not UTF-8 are read as Latin-1. The shorter encoding keeps the reply's headers within a proxy's buffer. */
export function encodeMetadata(value: string): string {
  if (!NOT_ASCII.test(value)) return value;
  const stored = Buffer.from(value, "latin1");
  const bytes = isUtf8(stored) ? stored : Buffer.from(value);
  const quoted = bytes.toString("latin1").replace(/[^!-~]|[=?_]/g, quote);
  const base64 = bytes.toString("base64");
  return quoted.length <= base64.length ? `=?UTF-8?Q?${quoted}?=` : `=?UTF-8?B?${base64}?=`;
}

/** A stored header's value, as it is sent. */
export const wireValueOf = (name: string, value: string): string =>
  name.startsWith(METADATA) ? encodeMetadata(value) : value;
