// What the ways of signing a request have in common.
import { timingSafeEqual } from "node:crypto";
import { PlimsollError } from "../base/errors.ts";
import type { SigningKey } from "../base/sigv4.ts";
import type { Caller } from "../identity/keyring.ts";
import type { S3Request } from "./request.ts";

/** What the signatures of a body's chunks must chain from. */
export interface Seed {
  key: SigningKey;
  timestamp: string;
  signature: string;
}

/** Who signed a request, and what they said of its body. */
export interface Signed {
  tenantId: string;
  caller: Caller;
  payloadHash: string;
  seed?: Seed;
}

export const isSameSignature = (expected: string, given: string): boolean =>
  given.length === expected.length && timingSafeEqual(Buffer.from(expected, "latin1"), Buffer.from(given, "latin1"));

/** Presigners move headers into the query. This moves back those that `isHeader` picks. */
export function hoistHeaders({ query, headers }: S3Request, isHeader: (name: string, value: string) => boolean): void {
  for (const [name, value] of query) {
    const header = name.toLowerCase();
    if (!isHeader(header, value)) continue;
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(header) || /[^\t -~\u0080-\uffff]/.test(value)) {
      throw new PlimsollError("InvalidArgument", `The parameter ${name} cannot be a header.`);
    }
    headers[header] ??= Buffer.from(value).toString("latin1");
  }
}

export type FindCaller = (accessKeyId: string) => Promise<Caller | undefined>;
