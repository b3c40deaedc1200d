// Reading the JSON of a policy strictly, so that nothing that its author wrote is passed over.
import { explain, PlimsollError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";

const MAX_POLICY_BYTES = 20 * 1024;

export const malformed = (message: string): PlimsollError => new PlimsollError("MalformedPolicy", message);

export function checkPolicySize(sizeBytes: number): void {
  if (sizeBytes > MAX_POLICY_BYTES) throw malformed("A policy may have at most 20 KiB.");
}

/** Windows saves text with a byte order mark, and PowerShell saves it in UTF-16. */
export function policyTextOf(bytes: Uint8Array): string {
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw malformed("The policy is not valid text. Save it as UTF-8.");
  }
}

export function readJson(text: string): unknown {
  const bytes = Buffer.from(text);
  checkPolicySize(bytes.length);
  let value: unknown;
  try {
    value = parseJson(bytes);
  } catch (error) {
    throw malformed(`The policy ${explain(error)}`);
  }
  refuseRepeatedNames(text);
  return value;
}

/** `JSON.parse` keeps only the last of two members with one name, such as two `StringLike`. */
function refuseRepeatedNames(json: string): void {
  const open: Set<string>[] = [];
  for (const [token, quoted, colon] of json.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|[{}]/g)) {
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (quoted && colon) {
      const name: string = JSON.parse(quoted);
      if (open.at(-1)?.has(name)) throw malformed(`The policy has ${quoted} twice in one object. Merge the two.`);
      open.at(-1)?.add(name);
    }
  }
}

export function membersOf(value: unknown, what: string, known?: string[]): Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw malformed(`${what} must be a JSON object.`);
  const unknown = known && Object.keys(value).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw malformed(`Plimsoll does not enforce the element "${unknown}". ${what} takes ${known?.join(", ")}.`);
  return value as Record<string, unknown>;
}

/** One value or a list of them, as text. */
export function valuesOf(value: unknown, what: string): string[] {
  const values = Array.isArray(value) ? value : [value];
  if (values.length === 0 || values.some((item) => typeof item === "object" || item === undefined))
    throw malformed(`${what} must be a value, or a list of one or more.`);
  return values.map(String);
}
