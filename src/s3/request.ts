import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { PlimsollError } from "../base/errors.ts";
import type { Pairs } from "../base/sigv4.ts";
import { MAX_KEY_BYTES } from "../ledger/limits.ts";

/** A request, or a form whose fields stand for headers. */
export interface HasHeaders {
  readonly headers: IncomingHttpHeaders;
  header(name: string): string | undefined;
}

/** A request, with its target taken apart and decoded. */
export class S3Request implements HasHeaders {
  readonly method: string;
  /** The path as it was sent. */
  readonly encodedPath: string;
  readonly path: string;
  readonly query: Pairs;
  /** Empty for a request about the service as a whole. */
  readonly bucketName: string;
  /** Empty for a request about a bucket. */
  readonly key: string;
  readonly headers: IncomingHttpHeaders;

  /** `hostedBucket` is the bucket that the host's name gives, if it gives one. */
  constructor(
    readonly message: IncomingMessage,
    readonly hostedBucket?: string,
  ) {
    // Not `new URL`, which would fold the `..` and `//` that keys may hold.
    const [path, query] = splitOnce(message.url ?? "/", "?");
    this.encodedPath = path.startsWith("/") ? path : withoutOrigin(path);
    this.method = message.method ?? "GET";
    this.headers = message.headers;
    this.path = decode(this.encodedPath);
    this.query = parseQuery(query);
    const named = this.path.slice(1);
    [this.bucketName, this.key] = hostedBucket ? [hostedBucket, named] : splitOnce(named, "/");
    checkKey(this.key);
  }

  header(name: string): string | undefined {
    return this.headers[name] as string | undefined;
  }

  param(name: string): string | undefined {
    return this.query.find((pair) => pair[0] === name)?.[1];
  }

  /** An empty one counts as absent. */
  integerParam(name: string, min: number, max: number): number | undefined {
    const text = this.param(name);
    return text ? parseInteger(name, text, min, max) : undefined;
  }

  integerHeader(name: string): number | undefined {
    const text = this.header(name);
    return text === undefined ? undefined : parseInteger(name, text, 0, Number.MAX_SAFE_INTEGER);
  }
}

export function splitOnce(text: string, separator: string): [string, string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + separator.length)];
}

/** A client that takes the server for a proxy sends the whole URL. */
function withoutOrigin(url: string): string {
  const origin = /^https?:\/\/[^/]+/i.exec(url)?.[0];
  if (!origin) throw new PlimsollError("InvalidURI");
  return url.slice(origin.length) || "/";
}

/** S3 reads `+` as a space everywhere: in a path and a copy's source, as in a query. */
export function decode(text: string): string {
  const encoded = text.includes("+") ? text.replaceAll("+", " ") : text;
  if (!encoded.includes("%")) return encoded;
  try {
    // Neither XML nor PostgreSQL can hold a NUL.
    if (!encoded.includes("%00")) return decodeURIComponent(encoded);
  } catch {}
  throw new PlimsollError("InvalidURI");
}

export function parseQuery(query: string): Pairs {
  if (!query) return [];
  const pairs = query
    .split("&")
    .filter(Boolean)
    .map((pair) => splitOnce(pair, "="));
  return pairs.map(([name, value]) => [decode(name), decode(value)]);
}

export const isHeaderName = (name: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(name);

/** Text from a query or a form, as Node would have read it from a header: a character for each byte. */
export function asHeaderValue(name: string, text: string): string {
  if (!isHeaderName(name)) throw new PlimsollError("InvalidArgument", `"${name}" cannot be the name of a header.`);
  if (/[^\t -~\u0080-\uffff]/.test(text))
    throw new PlimsollError("InvalidArgument", `${name} may not hold control characters.`);
  return Buffer.from(text).toString("latin1");
}

export function checkKey(key: string): void {
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) throw new PlimsollError("KeyTooLongError");
}

export function parseInteger(name: string, text: string, min: number, max: number): number {
  const value = Number(text);
  if (/^\d+$/.test(text) && value >= min && value <= max) return value;
  throw new PlimsollError("InvalidArgument", `${name} must be a whole number from ${min} to ${max}, not "${text}".`);
}
