// What a condition can ask about a request. https://docs.aws.amazon.com/AmazonS3/latest/userguide/amazon-s3-policy-keys.html
import { PlimsollError } from "../../base/errors.ts";
import { DAY_MS } from "../../base/time.ts";
import type { Tags } from "../../ledger/rows/configurations.ts";

/** Where a request came from, and when. */
export interface RequestContext {
  address: string | undefined;
  isSecure: boolean;
  nowMs: number;
  referer?: string | undefined;
  userAgent?: string | undefined;
}

/** What a request says besides its target. */
export interface Details {
  versionId?: string | undefined;
  /** These three are of a listing. */
  prefix?: string | undefined;
  delimiter?: string | undefined;
  maxKeys?: string | undefined;
  /** Those of `CONDITION_HEADERS` that the operation acts on. */
  headers?: Partial<Record<string, string>> | undefined;
  /** When `headers` were sent, if that was to begin the multipart upload that it continues. */
  headersAtMs?: number | undefined;
  /** The tags that it sets. */
  tags?: Tags | null | undefined;
  /** The version that it acts on, if that has been looked up and exists. */
  version?: { tags?: Tags | null | undefined; acl?: string | null | undefined } | undefined;
}

/** A request, as a policy sees it. */
export interface Question {
  /** Both are empty if the request is not signed. */
  tenantId: string;
  accessKeyId: string;
  action: string;
  /** The bucket's name, and for an object a slash and its key. */
  path: string;
  context: RequestContext;
  details: Details;
}

export type ValueType = "string" | "number" | "date" | "boolean" | "address";

export interface ConditionKey {
  type: ValueType;
  /** The actions whose requests can have it. By default, all. */
  actions?: RegExp;
  /** Undefined if the request does not have it. */
  read(question: Question): string | string[] | undefined;
}

const SETTING_HEADERS = [
  "x-amz-acl",
  "x-amz-storage-class",
  "x-amz-server-side-encryption",
  "x-amz-server-side-encryption-customer-algorithm",
];
const COPY_HEADERS = ["x-amz-copy-source", "x-amz-metadata-directive"];
/** A lock that is asked for in a document is given to a policy under these names too. */
export const LOCK_HEADERS = {
  mode: "x-amz-object-lock-mode",
  until: "x-amz-object-lock-retain-until-date",
  legalHold: "x-amz-object-lock-legal-hold",
};
/** Headers that describe a new object. A multipart upload keeps them, and its parts are judged by them. */
export const DESCRIBING_HEADERS = [...SETTING_HEADERS, ...Object.values(LOCK_HEADERS)];
export const CONDITION_HEADERS = [...DESCRIBING_HEADERS, ...COPY_HEADERS];

const LISTINGS = /^s3:ListBucket/;
const WRITES = /^s3:PutObject/;
const RETAINS = /^s3:PutObject(Retention)?$/;
const HOLDS = /^s3:PutObject(LegalHold)?$/;
const ON_A_VERSION = /^s3:(GetObject|RestoreObject|(Put|Delete)Object.*(Tagging|Acl|Retention|LegalHold))/;

/** As much as a browser sends. With the limit on wildcards, it bounds the time that a policy takes. */
const MAX_HEADER_CHARACTERS = 4096;

function bounded(name: string, value: string | undefined): string | undefined {
  if (value === undefined || value.length <= MAX_HEADER_CHARACTERS) return value;
  throw new PlimsollError("InvalidArgument", `The bucket's policy reads ${name}, which may have 4,096 characters.`);
}

const header = (name: string): [string, ConditionKey] => [
  `s3:${name}`,
  {
    type: "string",
    actions: name === "x-amz-acl" ? /^s3:Put(Object|BucketAcl)/ : WRITES,
    read: ({ details }) => bounded(name, details.headers?.[name]),
  },
];

const ofListing = (type: ValueType, read: (details: Details) => string | undefined): ConditionKey => ({
  type,
  actions: LISTINGS,
  read: ({ action, details }) => (LISTINGS.test(action) ? bounded("a listing's parameter", read(details)) : undefined),
});

/** Trimmed, as it is when the lock is set. */
const lockHeader = ({ headers }: Details, part: keyof typeof LOCK_HEADERS) =>
  bounded(LOCK_HEADERS[part], headers?.[LOCK_HEADERS[part]])?.trim();

const ofRetention =
  (measure: (untilMs: number, nowMs: number) => number): ConditionKey["read"] =>
  ({ details, context }) => {
    const until = lockHeader(details, "until");
    return until && String(measure(Date.parse(until), details.headersAtMs ?? context.nowMs));
  };

const epochSeconds = ({ context }: Question) => String(Math.floor(context.nowMs / 1000));

export const arnOfKey = (tenantId: string, accessKeyId: string): string =>
  `arn:aws:iam::${tenantId}:user/${accessKeyId}`;

// biome-ignore format: a table
const KEYS: [string, ConditionKey][] = [
  ["aws:SourceIp",              { type: "address", read: ({ context }) => context.address }],
  ["aws:SecureTransport",       { type: "boolean", read: ({ context }) => String(context.isSecure) }],
  ["aws:CurrentTime",           { type: "date",    read: epochSeconds }],
  ["aws:EpochTime",             { type: "date",    read: epochSeconds }],
  ["aws:Referer",               { type: "string",  read: ({ context }) => bounded("Referer", context.referer) }],
  ["aws:UserAgent",             { type: "string",  read: ({ context }) => bounded("User-Agent", context.userAgent) }],
  ["aws:PrincipalAccount",      { type: "string",  read: ({ tenantId }) => tenantId || "anonymous" }],
  ["aws:PrincipalArn",          { type: "string",  read: ({ tenantId, accessKeyId }) => (tenantId ? arnOfKey(tenantId, accessKeyId) : undefined) }],
  ["aws:username",              { type: "string",  read: ({ accessKeyId }) => accessKeyId || undefined }],
  ["aws:userid",                { type: "string",  read: ({ accessKeyId }) => accessKeyId || "anonymous" }],
  ["aws:PrincipalIsAWSService", { type: "boolean", read: ({ tenantId }) => (tenantId ? "false" : undefined) }],
  // A listing without a prefix lists what one with an empty prefix does, so a policy cannot tell them apart.
  ["s3:prefix",                 ofListing("string", ({ prefix }) => prefix ?? "")],
  ["s3:delimiter",              ofListing("string", ({ delimiter }) => delimiter)],
  ["s3:max-keys",               ofListing("number", ({ maxKeys }) => maxKeys)],
  ["s3:VersionId",              { type: "string", actions: /ObjectVersion|Retention|LegalHold/, read: ({ details }) => bounded("versionId", details.versionId) }],
  ["s3:RequestObjectTagKeys",   { type: "string", actions: WRITES, read: ({ details }) => details.tags?.map(([key]) => key) }],
  ["s3:object-lock-mode",                     { type: "string", actions: RETAINS, read: ({ details }) => lockHeader(details, "mode") }],
  ["s3:object-lock-retain-until-date",        { type: "date",   actions: RETAINS, read: ofRetention((untilMs) => untilMs / 1000) }],
  ["s3:object-lock-remaining-retention-days", { type: "number", actions: RETAINS, read: ofRetention((untilMs, nowMs) => Math.ceil((untilMs - nowMs) / DAY_MS)) }],
  ["s3:object-lock-legal-hold",               { type: "string", actions: HOLDS,   read: ({ details }) => lockHeader(details, "legalHold") }],
  ...[...SETTING_HEADERS, ...COPY_HEADERS].map(header),
];

const BY_NAME = new Map(KEYS.map(([name, key]) => [name.toLowerCase(), key]));

const tagIn = (tags: Tags | null | undefined, wanted: string) => tags?.find(([key]) => key === wanted)?.[1];

export const isAboutVersion = (key: ConditionKey): boolean => key.actions === ON_A_VERSION;

/** A name is in any case, except for the key of a tag. */
export function conditionKeyNamed(name: string): ConditionKey | undefined {
  const [, kind, tag = ""] = /^s3:(Existing|Request)ObjectTag\/(.+)$/is.exec(name) ?? [];
  if (!kind) return BY_NAME.get(name.toLowerCase());
  return kind.toLowerCase() === "request"
    ? { type: "string", actions: WRITES, read: ({ details }) => tagIn(details.tags, tag) }
    : { type: "string", actions: ON_A_VERSION, read: ({ details }) => tagIn(details.version?.tags, tag) };
}

export const canHave = (key: ConditionKey, action: string): boolean => key.actions?.test(action) ?? true;
