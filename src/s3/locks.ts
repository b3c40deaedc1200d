// Locks as requests and replies carry them.
import { authorize } from "../access/authorize.ts";
import { LOCK_HEADERS } from "../access/policy/condition-keys.ts";
import { PlimsollError } from "../base/errors.ts";
import { rfc3339 } from "../base/time.ts";
import type { Bypass } from "../ledger/locks.ts";
import { LOCK_MODES, type Lock, type LockMode, type LockRetention } from "../ledger/rows/locks.ts";
import type { Description } from "../ledger/rows.ts";
import type { BucketRef } from "../objects/catalog.ts";
import { isAllowedOn } from "./authorization.ts";
import type { Call, Headers } from "./call.ts";
import type { HasHeaders } from "./request.ts";

const { mode: MODE, until: UNTIL, legalHold: LEGAL_HOLD } = LOCK_HEADERS;

/** S3 has one code for a bad header, and another for a bad element. */
type Code = "InvalidArgument" | "MalformedXML";

export function parseMode(text: string | undefined, code: Code): LockMode {
  const mode = LOCK_MODES.find((known) => known === text?.trim());
  if (!mode) throw new PlimsollError(code, "A lock's mode must be GOVERNANCE or COMPLIANCE.");
  return mode;
}

/** Undefined if neither is given. */
export function parseRetention(
  mode: string | undefined,
  until: string | undefined,
  code: Code,
): LockRetention | undefined {
  if (mode === undefined && until === undefined) return undefined;
  const [text = "", day] = /^(\d{4}-\d\d-\d\d)T[\d:.]{8,}(Z|[+-]\d\d:?\d\d)$/.exec(until?.trim() ?? "") ?? [];
  const untilMs = Date.parse(text);
  // Date.parse reads February 30 as a day in March.
  if (Number.isNaN(untilMs) || rfc3339(Date.parse(`${day}T00:00:00Z`)).slice(0, 10) !== day)
    throw new PlimsollError(code, "A lock's mode needs a retain-until date, such as 2030-01-01T00:00:00Z.");
  return { mode: parseMode(mode, code), untilMs };
}

export function parseLegalHold(text: string, code: Code): boolean {
  const status = text.trim();
  if (status !== "ON" && status !== "OFF") throw new PlimsollError(code, "A legal hold's status must be ON or OFF.");
  return status === "ON";
}

export const legalHoldStatus = (isHeld: boolean): string => (isHeld ? "ON" : "OFF");

/** The lock that a write asks for. A legal hold that is off asks for nothing. */
export function lockInHeaders(request: HasHeaders): Lock | null {
  const retention = parseRetention(request.header(MODE), request.header(UNTIL), "InvalidArgument");
  const status = request.header(LEGAL_HOLD);
  if (status !== undefined && parseLegalHold(status, "InvalidArgument")) return { retention, isHeld: true };
  return retention ? { retention } : null;
}

export const headersOfLock = ({ retention, isHeld }: Lock): Record<string, string> => ({
  ...(retention && { [MODE]: retention.mode, [UNTIL]: rfc3339(retention.untilMs) }),
  ...(isHeld !== undefined && { [LEGAL_HOLD]: legalHoldStatus(isHeld) }),
});

/** A write that sets a lock needs what setting it afterwards would need. */
export function authorizeLock({ signed }: Call, bucket: BucketRef, key: string, { lock }: Description): void {
  if (!lock) return;
  const resource = { bucketName: bucket.name, bucket, key, headers: headersOfLock(lock) };
  if (lock.retention) authorize(signed, "s3:PutObjectRetention", resource);
  if (lock.isHeld) authorize(signed, "s3:PutObjectLegalHold", resource);
}

/** A read shows as much of a lock as its sender could ask for. */
export function lockHeaders(call: Call, bucket: BucketRef, { retention, isHeld }: Lock): Headers {
  const { key } = call.request;
  const showsRetention = retention && isAllowedOn(call, "s3:GetObjectRetention", bucket, key);
  const showsHold = isHeld !== undefined && isAllowedOn(call, "s3:GetObjectLegalHold", bucket, key);
  return headersOfLock({ ...(showsRetention && { retention }), ...(showsHold && { isHeld }) });
}

/** Tools send the header with every delete. So from a key that may not bypass it is ignored, and only a lock refuses. */
export function bypassOf(call: Call, bucket: BucketRef, key: string): Bypass | undefined {
  const isAsked = call.request.header("x-amz-bypass-governance-retention")?.toLowerCase() === "true";
  return isAsked && isAllowedOn(call, "s3:BypassGovernanceRetention", bucket, key) ? "governance" : undefined;
}
