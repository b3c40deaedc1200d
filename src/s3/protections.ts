import { PlimsollError } from "../base/errors.ts";
import type { XmlNode } from "../base/xml.ts";
import type { HasHeaders } from "./request.ts";

/** Headers that request an unsupported feature, each with the values that are harmless. */
const UNSUPPORTED: [header: RegExp, feature: string, harmless?: RegExp][] = [
  [/^x-amz-server-side-encryption$/, "SSE-KMS", /^(?!aws:kms)/],
  [/^x-amz-server-side-encryption-(?!customer-(algorithm|key|key-md5)$|bucket-key-enabled$)/, "SSE-KMS"],
  [/^x-amz-bucket-namespace$/, "an account's own namespace of buckets", /^global$/],
  [
    /^x-amz-object-lock-(?!(mode|retain-until-date|legal-hold)$)/,
    "locks other than retention and legal holds",
    /^off$/,
  ],
  [/^x-amz-mfa$/, "MFA delete"],
  [/^x-amz-write-offset-bytes$/, "appending to objects"],
  [/^x-amz-if-match-initiated-time$/, "conditions on an abort"],
];
const ANY_UNSUPPORTED = new RegExp(UNSUPPORTED.map(([header]) => header.source).join("|"));

/** Empty metadata is kept. To drop an empty source or condition would write or delete what the client did not mean to. */
const MEANS_SOMETHING_EMPTY = /^x-amz-(meta-|if-match-|copy-source($|-range|-if-match))/;

export const notImplemented = (feature: string, detail = ""): PlimsollError =>
  new PlimsollError("NotImplemented", `Plimsoll does not implement ${feature}.${detail && ` ${detail}`}`);

/**
 * Drops the `x-amz-*` headers that are empty, which SDKs send for options that are not set. Refuses those that ask for
 * what Plimsoll lacks, since a silent 200 would leave a client believing in a protection that it does not have.
 */
export function screenHeaders(request: HasHeaders): void {
  const { headers } = request;
  for (const name in headers) {
    if (headers[name] === "" && name.startsWith("x-amz-") && !MEANS_SOMETHING_EMPTY.test(name)) {
      delete headers[name];
      continue;
    }
    if (!ANY_UNSUPPORTED.test(name)) continue;
    for (const [header, feature, harmless] of UNSUPPORTED) {
      if (header.test(name) && !harmless?.test(request.header(name)?.toLowerCase() ?? "")) {
        throw notImplemented(feature, `Send the request without ${name}.`);
      }
    }
  }
}

/** The same for the elements of a document. */
export function refuseElements(parent: XmlNode | undefined, names: string[], feature: string): void {
  const [found] = parent?.all(...names) ?? [];
  if (found) throw notImplemented(feature, `Send the request without <${found.name}>.`);
}
