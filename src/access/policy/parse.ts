// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_policies_grammar.html
import { PlimsollError } from "../../base/errors.ts";
import { POLICY_ACTIONS } from "../actions.ts";
import { canHave } from "./condition-keys.ts";
import { parseConditions } from "./conditions.ts";
import { malformed, membersOf, readJson, valuesOf } from "./document.ts";
import { Pattern } from "./pattern.ts";
import { type NamedPrincipal, nameOf, Policy, type Statement } from "./policy.ts";
import { hasVariable, longestFilling } from "./variables.ts";

const VERSIONS: unknown[] = ["2012-10-17", "2008-10-17", undefined];
const PAIRED = ["Principal", "Action", "Resource"].flatMap((name) => [name, `Not${name}`]);
const ELEMENTS = ["Sid", "Effect", ...PAIRED, "Condition"];
const S3_ARN = "arn:aws:s3:::";
const PRINCIPAL = /^(?:([0-9a-f]{16})|arn:aws:iam::([0-9a-f]{16}):(?:root|user\/([^*?\p{Cc}]+)))$/u;
/** This many comparisons for each character of a key or a header is the most that a policy can cost. */
const MAX_SEARCHED_CHARACTERS = 1024;

/** Throws `MalformedPolicy` for anything that would not be enforced as it is written. */
export function parsePolicy(text: string, bucketName: string): Policy {
  const { Version, Statement } = membersOf(readJson(text), "A policy", ["Version", "Id", "Statement"]);
  if (!VERSIONS.includes(Version)) throw malformed('Version must be "2012-10-17".');
  const listed = Array.isArray(Statement) ? Statement : [Statement];
  if (Statement === undefined || listed.length === 0)
    throw malformed("A policy needs a Statement. To have none, delete the policy.");

  let searchedCharacters = 0;
  function patternOf(text: string): Pattern {
    searchedCharacters += new Pattern(longestFilling(text)).searchedCharacters;
    if (searchedCharacters <= MAX_SEARCHED_CHARACTERS) return new Pattern(text);
    throw malformed(`With "${text}", the policy has over 1,024 characters between two * of a pattern. Use fewer.`);
  }
  return new Policy(
    listed.map((element, index) => {
      const label = { number: index + 1, sid: typeof element?.Sid === "string" ? element.Sid : undefined };
      try {
        // Under the older version, AWS reads a variable as plain text.
        if (Version !== "2012-10-17" && hasVariable(JSON.stringify({ ...element, Sid: undefined })))
          throw malformed('A policy variable needs "Version": "2012-10-17".');
        return { ...label, ...parseStatement(element, bucketName, patternOf) };
      } catch (error) {
        throw error instanceof PlimsollError ? malformed(`${nameOf(label)}: ${error.message}`) : error;
      }
    }),
  );
}

function parseStatement(
  element: unknown,
  bucketName: string,
  patternOf: (text: string) => Pattern,
): Omit<Statement, "number" | "sid"> {
  const members = membersOf(element, "A statement", ELEMENTS);
  const effect = members.Effect;
  if (effect !== "Allow" && effect !== "Deny") throw malformed('Effect must be "Allow" or "Deny".');
  const [principal, excludesPrincipals] = oneOf(members, "Principal");
  if (excludesPrincipals && effect === "Allow") throw malformed('NotPrincipal goes only with "Deny".');
  const names = principalNamesOf(principal);
  const [action, excludesActions] = oneOf(members, "Action");
  const actionNames = valuesOf(action, "Action");
  const named = new Set(actionNames.flatMap(actionsMatching));
  const [resource, excludesResources] = oneOf(members, "Resource");
  const statement: Omit<Statement, "number" | "sid"> = {
    effect,
    isForEveryone: names.includes("*"),
    principals: names.filter((name) => name !== "*").map(principalNamed),
    excludesPrincipals,
    actions: excludesActions ? new Set([...POLICY_ACTIONS.keys()].filter((name) => !named.has(name))) : named,
    spelledOut: excludesActions ? [] : actionNames.filter((name) => !/[*?]/.test(name)).flatMap(actionsMatching),
    resources: valuesOf(resource, "Resource").map((arn) => patternOf(pathOf(arn, bucketName))),
    excludesResources,
    conditions: "Condition" in members ? parseConditions(members.Condition, patternOf) : [],
  };

  for (const { name, key } of statement.conditions) {
    if (![...statement.actions].some((action) => canHave(key, action)))
      throw malformed(`The condition key ${name} applies to none of its actions.`);
  }
  if (effect === "Deny") refuseIdleDenial(statement, bucketName);
  return statement;
}

/** The element of that name or its negation, and whether it is the negation. */
function oneOf(members: Record<string, unknown>, name: string): [value: unknown, isNegated: boolean] {
  const isNegated = `Not${name}` in members;
  if (isNegated === name in members) throw malformed(`It needs either ${name} or Not${name}.`);
  return [members[isNegated ? `Not${name}` : name], isNegated];
}

function principalNamesOf(element: unknown): string[] {
  if (element === "*") return [element];
  const kinds = Object.entries(membersOf(element, "Principal", ["AWS", "CanonicalUser"]));
  if (kinds.length === 0) throw malformed("Principal names nobody.");
  return kinds.flatMap(([kind, names]) => valuesOf(names, kind));
}

function principalNamed(name: string): NamedPrincipal {
  const [, bareId, tenantId = bareId, accessKeyId] = PRINCIPAL.exec(name) ?? [];
  if (tenantId) return { tenantId, accessKeyId };
  throw malformed(
    `The principal "${name}" must be *, arn:aws:iam::TENANT_ID:root or arn:aws:iam::TENANT_ID:user/ACCESS_KEY_ID. A tenant's id has 16 hex digits, and is the owner in its ListBuckets.`,
  );
}

function actionsMatching(text: string): string[] {
  const pattern = new Pattern(text.toLowerCase());
  const actions = [...POLICY_ACTIONS.keys()].filter((action) => pattern.matches(action.toLowerCase()));
  if (actions.length === 0) throw malformed(`Plimsoll has no action "${text}". Remove it.`);
  return actions;
}

const literalHeadOf = (pattern: string) => pattern.split(/[*?]/, 1)[0] ?? "";

function pathOf(arn: string, bucketName: string): string {
  if (arn === "*") return arn;
  const path = arn.startsWith(S3_ARN) ? arn.slice(S3_ARN.length) : "";
  const head = literalHeadOf(path);
  if (head === bucketName || head.startsWith(`${bucketName}/`) || (head !== path && bucketName.startsWith(head)))
    return path;
  throw malformed(`The resource "${arn}" must be ${S3_ARN}${bucketName}, or keys in it, as ${S3_ARN}${bucketName}/*.`);
}

/** An Allow that can never apply is soon noticed. A Deny that cannot would leave its author feeling safe. */
function refuseIdleDenial(
  { spelledOut, resources, excludesResources, conditions }: Omit<Statement, "number" | "sid">,
  bucketName: string,
): void {
  for (const action of spelledOut) {
    const idle = conditions.find(({ key }) => !canHave(key, action));
    if (idle) throw malformed(`${action} never has the condition key ${idle.name}. Give it a statement of its own.`);
    const isOnObjects = POLICY_ACTIONS.get(action)?.covers === "key";
    const isCovered = resources.some((path) => (isOnObjects ? path.text !== bucketName : path.matches(bucketName)));
    if (!isCovered && !excludesResources)
      throw malformed(`${action} needs a resource such as ${S3_ARN}${bucketName}${isOnObjects ? "/*" : ""}.`);
  }
}
