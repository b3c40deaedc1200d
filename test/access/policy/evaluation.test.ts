// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is a policy variable
import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../../../src/access/authorize.ts";
import { parsePolicy } from "../../../src/access/policy/parse.ts";
import { Pattern } from "../../../src/access/policy/pattern.ts";
import { isLike, modelAnswer } from "./model.ts";

const SEED = 18;
const [OWNER, GUEST, OTHER] = ["a", "b", "c"].map((digit) => digit.repeat(16)) as [string, string, string];
const ARN = "arn:aws:s3:::files";

const oneOf = fc.constantFrom;
const textOf = (letters: string, maxLength: number) => fc.string({ unit: oneOf(...letters), maxLength });
const some = <Item>(item: fc.Arbitrary<Item>) => fc.oneof(item, fc.array(item, { minLength: 1, maxLength: 3 }));
const maybe = <Item>(item: fc.Arbitrary<Item>) => fc.option(item, { nil: undefined, freq: 3 });
const word = textOf("aA/", 3);
const pattern = textOf("aA/**?", 4);

const TIMES = ["2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00", "2030-06-01", "2030-01-01T00:00:01.000Z"];
const ADDRESSES = ["10.0.0.1", "10.0.1.129", "192.0.2.7", "2001:db8::1", "2001:db9:1::"];
const RANGES = [...ADDRESSES, "10.0.0.0/8", "10.0.1.128/25", "10.0.0.77/24", "0.0.0.0/0", "2001:db8::/32", "::/0"];
const STRING_OPERATORS = ["", "Not"].flatMap((not) =>
  ["Equals", "EqualsIgnoreCase", "Like"].map((name) => `String${not}${name}`),
);
const STRING_KEYS = [
  "aws:Referer",
  "AWS:REFERER",
  "s3:prefix",
  "s3:x-amz-acl",
  "s3:ExistingObjectTag/a",
  "s3:RequestObjectTag/a",
  "s3:RequestObjectTagKeys",
];

const conditionOf = (operators: string[], keys: string[], operand: fc.Arbitrary<unknown>) =>
  fc
    .tuple(
      oneOf("", "", "ForAllValues:", "ForAnyValue:"),
      oneOf(...operators),
      oneOf("", "", "IfExists"),
      oneOf(...keys),
      some(operand),
    )
    .map(([before, operator, after, key, operands]) => ({ [before + operator + after]: { [key]: operands } }));

const condition = fc.oneof(
  { weight: 4, arbitrary: conditionOf(STRING_OPERATORS, STRING_KEYS, pattern) },
  conditionOf(["IpAddress", "NotIpAddress"], ["aws:SourceIp"], oneOf(...RANGES)),
  conditionOf(["Bool"], ["aws:SecureTransport"], oneOf<unknown>(true, "false")),
  conditionOf(["DateLessThan", "DateGreaterThanEquals"], ["aws:CurrentTime"], oneOf(...TIMES)),
  conditionOf(
    ["NumericNotEquals", "NumericLessThanEquals", "NumericGreaterThan"],
    ["s3:max-keys"],
    oneOf<unknown>(2, "10"),
  ),
  fc.tuple(oneOf(...STRING_KEYS), fc.boolean()).map(([key, isNull]) => ({ Null: { [key]: isNull } })),
);

const NAMES = [OWNER, GUEST].flatMap((id) => [id, `arn:aws:iam::${id}:root`, `arn:aws:iam::${id}:user/ONE`]);
const ACTIONS = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:ListBucket", "s3:GetBucketTagging"] as const;
const isNegated = oneOf(false, false, false, true);

const statement = fc
  .record({
    Effect: oneOf("Allow", "Allow", "Deny"),
    principal: fc.oneof(fc.constant("*"), fc.record({ AWS: some(oneOf("*", ...NAMES)) })),
    action: some(oneOf(...ACTIONS, "*", "s3:*", "S3:GET*", "s3:*Object", "s3:???Object", "s3:List*")),
    resource: some(
      fc.oneof(
        oneOf("*", ARN, `${ARN}*`, `${ARN}/*`),
        pattern.map((keys) => `${ARN}/${keys}`),
      ),
    ),
    negated: fc.tuple(isNegated, isNegated, isNegated),
    conditions: fc.array(condition, { maxLength: 2 }),
  })
  .map(({ Effect, principal, action, resource, negated, conditions }) => ({
    Effect,
    [negated[0] && Effect === "Deny" ? "NotPrincipal" : "Principal"]: principal,
    [negated[1] ? "NotAction" : "Action"]: action,
    [negated[2] ? "NotResource" : "Resource"]: resource,
    Condition: Object.assign({}, ...conditions),
  }))
  .filter((Statement) => refusalOf({ Statement }) === undefined);

const tags = maybe(fc.uniqueArray(fc.tuple(oneOf("a", "A", "/"), word), { selector: ([key]) => key, minLength: 1 }));

const request = fc.record({
  tenantId: oneOf("", OWNER, GUEST, GUEST, OTHER),
  accessKeyId: oneOf("ONE", "TWO"),
  action: oneOf(...ACTIONS),
  path: word,
  address: oneOf(...ADDRESSES),
  isSecure: fc.boolean(),
  time: oneOf(...TIMES),
  referer: maybe(word),
  acl: maybe(word),
  maxKeys: maybe(oneOf("2", "9", "10", "11")),
  stored: tags,
  sent: tags,
  mayPublish: fc.boolean(),
});

function refusalOf(policy: object | string): string | undefined {
  try {
    parsePolicy(typeof policy === "string" ? policy : JSON.stringify(policy), "files");
    return undefined;
  } catch (error: any) {
    expect(error.code).toBe("MalformedPolicy");
    return error.message;
  }
}

test("a pattern matches what a backtracking matcher does", () => {
  const property = fc.property(textOf("aab**?", 9), textOf("aab*", 9), (text, subject) => {
    expect(new Pattern(text).matches(subject)).toBe(isLike(text, subject));
  });
  fc.assert(property, { seed: SEED, numRuns: 3000 });
});

test("a pattern on which backtracking would never end is answered", () => {
  expect(new Pattern(`${"*a?".repeat(200)}*b*`).matches("a".repeat(1024))).toBe(false);
});

test("requests are decided as the naive model decides them, and by the same statement", () => {
  const seen = { allowedBy: 0, deniedBy: 0, deniedByDefault: 0 };
  const property = fc.property(
    fc.array(statement, { minLength: 1, maxLength: 4 }),
    fc.array(request, { minLength: 12, maxLength: 12 }),
    (Statement, requests) => {
      const policy = parsePolicy(JSON.stringify({ Statement }), "files");
      for (const { tenantId, accessKeyId, action, path, time, stored, sent, mayPublish, ...given } of requests) {
        const [isOnObject, isListing] = [action.endsWith("Object"), action === "s3:ListBucket"];
        const only = (applies: boolean, value: string | string[] | undefined) =>
          applies && value !== undefined ? [value].flat() : undefined;
        const values = {
          "aws:referer": only(true, given.referer),
          "aws:sourceip": [given.address],
          "aws:securetransport": [String(given.isSecure)],
          "aws:currenttime": [time],
          "s3:prefix": only(isListing, path),
          "s3:max-keys": only(isListing, given.maxKeys),
          "s3:x-amz-acl": only(action === "s3:PutObject", given.acl),
          "s3:existingobjecttag/a": only(action === "s3:GetObject", new Map(stored).get("a")),
          "s3:requestobjecttag/a": only(action === "s3:PutObject", new Map(sent).get("a")),
          "s3:requestobjecttagkeys": only(
            action === "s3:PutObject",
            sent?.map(([key]) => key),
          ),
        };
        const asked = { tenantId, accessKeyId, action, arn: isOnObject ? `${ARN}/${path}` : ARN, values };
        const expected = modelAnswer(Statement, asked, OWNER, mayPublish);

        const sharing = { policy, policyText: "", acl: undefined, block: undefined, disablesAcls: false, mayPublish };
        const rules = { sharing, context: { ...given, nowMs: Date.parse(time) } };
        const resource = {
          bucketName: "files",
          bucket: { tenantId: OWNER, isPublic: false, revisions: { policy: "1" }, rules },
          key: isOnObject ? path : undefined,
          prefix: path,
          maxKeys: given.maxKeys,
          headers: { "x-amz-acl": given.acl },
          tags: sent,
        };
        const answer = (version: object | undefined, scope: object | null = null) =>
          decide({ tenantId, caller: { scope, credentials: { accessKeyId } } }, action, { ...resource, version });
        const { isAllowed, statement } = answer({ tags: stored });
        expect({ isAllowed, number: statement?.number ?? 0 }).toEqual(expected);
        // The server looks a version up only where it is told that the answer may turn on it.
        if (!answer(undefined).turnsOnVersion) expect(answer(undefined).isAllowed).toBe(isAllowed);
        expect(answer({ tags: stored }, { buckets: ["other"] }).isAllowed).toBe(false);
        if (statement) seen[isAllowed ? "allowedBy" : "deniedBy"] += 1;
        else if (!isAllowed) seen.deniedByDefault += 1;
      }
    },
  );
  fc.assert(property, { seed: SEED, numRuns: 400 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(200);
});

const DENY = { Sid: "Mine", Effect: "Deny", Principal: "*", Action: "s3:GetObject", Resource: `${ARN}/*` };
const when = (operator: string, key: string, value: unknown) => ({ Condition: { [operator]: { [key]: value } } });

test.for([
  [{ Conditions: {} }, 'the element "Conditions"'],
  [{ Effect: "deny" }, "Effect must be"],
  [{ Principal: { Service: "logging.s3.amazonaws.com" } }, 'the element "Service"'],
  [{ Principal: { AWS: "arn:aws:iam::acme:root" } }, '"arn:aws:iam::acme:root" must be'],
  [{ Principal: { AWS: `arn:aws:iam::${OWNER}:user/*` } }, 'user/*" must be'],
  [{ Principal: undefined }, "either Principal or NotPrincipal"],
  [{ Effect: "Allow", Principal: undefined, NotPrincipal: "*" }, "NotPrincipal goes only with"],
  [{ Action: "s3:GetObjects" }, 'no action "s3:GetObjects"'],
  [{ Action: [] }, "Action must be a value"],
  [{ Resource: `${ARN}2/*` }, 'files2/*" must be'],
  [{ Resource: ARN }, `s3:GetObject needs a resource such as ${ARN}/*`],
  [{ Resource: `${ARN}/\${aws:Referer}/*` }, "does not fill in ${aws:Referer}"],
  [{ Resource: `${ARN}/*${"${aws:userid}".repeat(9)}*` }, "over 1,024 characters between two *"],
  [when("StringEquals", "aws:Referer", "${aws:username"), "does not fill in ${aws:username."],
  [when("Null", "s3:object-lock-mode", true), "applies to none of its actions"],
  [when("StringEquals", "aws:SourceVpc", "vpc-1"), 'the condition key "aws:SourceVpc"'],
  [when("BinaryEquals", "aws:Referer", "YQ=="), 'the condition operator "BinaryEquals"'],
  [when("StringEquals", "aws:SourceIp", "10.0.0.0/8"), "StringEquals cannot compare aws:SourceIp"],
  [when("IpAddress", "aws:SourceIp", "10.0.0.0/33"), '"10.0.0.0/33" must be an address'],
  [when("DateLessThan", "aws:CurrentTime", "2030-02-30T00:00:00Z"), "must be a time"],
  [when("DateLessThan", "aws:CurrentTime", "2030-02-03T00:00:00"), "with its zone"],
  [when("Bool", "aws:SecureTransport", "no"), '"no" must be true or false'],
  [when("StringLike", "s3:prefix", "a/*"), "s3:prefix applies to none of its actions"],
  [
    { Action: ["s3:GetObject", "s3:DeleteObject"], ...when("Null", "s3:ExistingObjectTag/a", false) },
    "s3:DeleteObject never has",
  ],
  [when("StringLike", "aws:Referer", `*${"a".repeat(1025)}*`), "over 1,024 characters between two *"],
] as const)("a statement with %j is refused by name", ([change, words]) => {
  const message = refusalOf({ Version: "2012-10-17", Statement: [DENY, { ...DENY, ...change }] });
  expect(message).toMatch(/^Statement 2 \("Mine"\): /);
  expect(message).toContain(words);
});

test("a document that would lose some of what it says is refused", () => {
  const text = JSON.stringify({ Statement: { ...DENY, ...when("Bool", "aws:SecureTransport", false) } });
  expect(refusalOf(text)).toBeUndefined();
  expect(refusalOf(text.replace('"Bool"', '"Bool": {}, "B\\u006fol"'))).toContain("twice");
  expect(refusalOf(text.slice(1))).toContain("is not JSON");
  expect(refusalOf(text.padEnd(20 * 1024 + 1))).toContain("20 KiB");
  expect(refusalOf({ Version: "2030-01-01", Statement: DENY })).toContain("Version");
  expect(refusalOf({ Statement: { ...DENY, Resource: `${ARN}/\${aws:userid}` } })).toContain('needs "Version"');
  expect(refusalOf({ Statement: [] })).toContain("needs a Statement");
});

test("a variable does not make a statement for everyone count as narrow", () => {
  const Statement = {
    ...DENY,
    Effect: "Allow",
    ...when("StringEquals", "aws:PrincipalAccount", "${aws:PrincipalAccount}"),
  };
  expect(parsePolicy(JSON.stringify({ Version: "2012-10-17", Statement }), "files").isPublic).toBe(true);
});
