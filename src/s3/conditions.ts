// Preconditions and ranges, as RFC 9110 orders them.
import { PlimsollError } from "../base/errors.ts";
import type { ByteRange } from "../content/stores/store.ts";
import type { Conditions } from "../ledger/versions.ts";
import type { StoredVersion } from "../objects/catalog.ts";
import { notImplemented } from "./protections.ts";
import { parseInteger, type S3Request } from "./request.ts";

export const quoted = (etag: string): string => `"${etag}"`;
export const unquoted = (etag: string): string => etag.trim().replace(/^(W\/)?"|"$/g, "");

const lists = (header: string, etag: string) =>
  header
    .split(",")
    .map(unquoted)
    .some((listed) => listed === "*" || listed === etag);

const TIME_OF_DAY = /\d:\d\d:\d\d/;

/** NaN if it is no date. `Date.parse` alone would take "0" for one, and read HTTP's zoneless form in local time. */
const parseDate = (text: string) =>
  TIME_OF_DAY.test(text) ? Date.parse(/:\d\d \d{4}$/.test(text) ? `${text} GMT` : text) : Number.NaN;

/** HTTP dates have whole seconds. An invalid date gives NaN, so its condition is ignored. */
const secondsSince = (date: string | undefined, { modifiedAtMs }: { modifiedAtMs: number }) =>
  date === undefined ? Number.NaN : Math.floor(modifiedAtMs / 1000) - parseDate(date) / 1000;

/** Throws if a precondition fails, and tells whether the client has this version already. A copy's headers have a `prefix`. */
export function isNotModified(request: S3Request, version: StoredVersion, prefix = ""): boolean {
  const ifMatch = request.header(`${prefix}if-match`);
  const fails = ifMatch
    ? !lists(ifMatch, version.etag)
    : secondsSince(request.header(`${prefix}if-unmodified-since`), version) > 0;
  if (fails) throw new PlimsollError("PreconditionFailed");
  const ifNoneMatch = request.header(`${prefix}if-none-match`);
  return ifNoneMatch
    ? lists(ifNoneMatch, version.etag)
    : secondsSince(request.header(`${prefix}if-modified-since`), version) <= 0;
}

/** The ledger decides these, in the transaction that commits the write. */
export function writeConditions(request: S3Request): Conditions | undefined {
  const ifMatch = request.header("if-match");
  const ifNoneMatch = request.header("if-none-match");
  if (ifMatch === undefined && ifNoneMatch === undefined) return undefined;
  // Compared as one ETag, a list would match nothing, and so protect nothing.
  if (ifNoneMatch?.includes(",")) throw notImplemented("a list in a write's If-None-Match", "Send one ETag, or *.");
  return { ifMatch: ifMatch && unquoted(ifMatch), ifNoneMatch: ifNoneMatch && unquoted(ifNoneMatch) };
}

/** A delete's conditions come in headers or in XML. */
export function deleteConditions(etag?: string, size?: string, time?: string): Conditions {
  const ifModifiedAtMs = time === undefined ? undefined : Date.parse(time);
  if (Number.isNaN(ifModifiedAtMs)) throw new PlimsollError("InvalidArgument", `"${time}" is not a time.`);
  return {
    ifMatch: etag && unquoted(etag),
    ifSizeBytes: size === undefined ? undefined : parseInteger("The size", size.trim(), 0, Number.MAX_SAFE_INTEGER),
    ifModifiedAtMs,
  };
}

/** A header that is not one well-formed range is ignored, as it is by S3. */
export function requestedRange(
  request: S3Request,
  version: Pick<StoredVersion, "etag" | "modifiedAtMs" | "sizeBytes">,
): ByteRange | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(request.header("range") ?? "") ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  // A download that resumes must not join the halves of two objects.
  const ifRange = request.header("if-range");
  if (ifRange && ifRange !== quoted(version.etag) && secondsSince(ifRange, version) !== 0) return undefined;

  const { sizeBytes } = version;
  // The last bytes of an empty object are all of it, which no Content-Range can describe.
  if (sizeBytes === 0 && !first && Number(last) > 0) return undefined;
  const startByte = first ? Number(first) : Math.max(0, sizeBytes - Number(last));
  if (startByte >= sizeBytes) {
    throw new PlimsollError("InvalidRange", `The range lies outside the object, which has ${sizeBytes} bytes.`, {
      headers: { "content-range": `bytes */${sizeBytes}` },
      // AWS's Common Runtime downloads by ranges, and knows an empty object by this size.
      elements: { RangeRequested: request.header("range") ?? "", ActualObjectSize: String(sizeBytes) },
    });
  }
  return { startByte, sizeBytes: (first && last ? Math.min(sizeBytes, Number(last) + 1) : sizeBytes) - startByte };
}
