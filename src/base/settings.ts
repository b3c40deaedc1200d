import { join, resolve } from "node:path";
import type { Credentials } from "./sigv4.ts";
import { parseSize, wholeNumber } from "./sizes.ts";

export { wholeNumber };

export const ROLES = [
  "gateway",
  "usage-rollup",
  "quota-reconcile",
  "inventory-reconcile",
  "watch",
  "delivery",
  "backup",
] as const;
export type Role = (typeof ROLES)[number];

export interface Address {
  host: string;
  port: number;
}

export type StoreLocation =
  | { kind: "disk"; folder: string }
  | {
      kind: "s3";
      bucket: string;
      prefix: string;
      endpoint: string | undefined;
      region: string;
      credentials: Credentials | undefined;
      timeoutMs: number;
    };

function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[(.+)\]|([^:/]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new RangeError(`"${text}" is not HOST:PORT, such as 0.0.0.0:9000`);
  return { host: bracketed ?? (plain || "127.0.0.1"), port: Number(port) };
}

function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new RangeError(`"${text}" is not a whole number from 1 to 999999`);
  return Number(text);
}

function percentage(text: string): number {
  const [, number] = /^(\d{0,2}\.\d+|\d{1,2}|100) *%?$/.exec(text) ?? [];
  if (!number) throw new RangeError(`"${text}" is not a percentage from 0 to 100, such as 0.5`);
  return Number(number);
}

function s3Address(text: string): string {
  if (!/^s3:\/\/[^/]/i.test(text)) throw new RangeError("it must be s3://bucket/folder");
  return text;
}

const oneOf =
  <Choice extends string>(...choices: Choice[]) =>
  (text: string): Choice => {
    const choice = choices.find((known) => known === text.trim().toLowerCase());
    if (!choice) throw new RangeError(`"${text}" is none of ${choices.join(", ")}`);
    return choice;
  };

const roles = (text: string): Role[] => (text === "all" ? [...ROLES] : text.split(",").map(oneOf(...ROLES)));

function percentages(text: string): number[] {
  if (text.toLowerCase() === "none") return [];
  const words = text.split(/[\s,%]+/).filter(Boolean);
  if (words.length === 0 || !words.every((word) => /^([1-9]\d?|100)$/.test(word)))
    throw new RangeError(`"${text}" is neither "none" nor whole percentages from 1 to 100, such as 80,95,100`);
  return words.map(Number).sort((a, b) => a - b);
}

function mailbox(text: string): string {
  if (!/^([^<>\p{Cc}]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+)$/u.test(text))
    throw new RangeError(`"${text}" is not an address, such as Storage <storage@example.com>`);
  return text;
}

/** The text is not repeated in the error: a URL may hold a password. */
const url =
  (...protocols: string[]) =>
  (text: string): string => {
    if (!URL.canParse(text) || !protocols.includes(new URL(text).protocol.slice(0, -1))) {
      throw new RangeError(
        `it must be a URL that begins with ${protocols.map((protocol) => `${protocol}://`).join(" or ")}`,
      );
    }
    return text.replace(/\/$/, "");
  };

/** A signature covers the path, so a proxy cannot take a prefix off it. */
function origin(text: string): string {
  const { origin, href } = new URL(url("http", "https")(text));
  if (href !== `${origin}/`)
    throw new RangeError("it must have only a host and a port, such as https://s3.example.com");
  return origin;
}

function domainNames(text: string): string[] {
  if (text === "none") return [];
  return text
    .toLowerCase()
    .split(/\s*,\s*/)
    .map((name) => {
      if (!/^([\w-]+\.)*[a-z][\w-]*$/.test(name))
        throw new RangeError(`"${name}" is not a domain, such as s3.example.com, with no scheme, port or *`);
      return name;
    });
}

/** What an Authorization header can carry. */
function bearerToken(text: string): string {
  if (!/^[!-~]+$/.test(text)) throw new RangeError("it must be ASCII, without spaces");
  return text;
}

function headerName(text: string): string {
  if (!/^[\w-]+$/.test(text)) throw new RangeError(`"${text}" is not a header's name, such as X-Real-IP`);
  return text.toLowerCase();
}

interface Setting<Value> {
  about: string;
  fallback: string | undefined;
  parse(text: string): Value;
}

const withDefault = <Value>(fallback: string, parse: (text: string) => Value, about: string): Setting<Value> => ({
  about,
  fallback,
  parse,
});
const optional = <Value>(parse: (text: string) => Value, about: string): Setting<Value | undefined> => ({
  about,
  fallback: undefined,
  parse,
});

/** Each is both a flag and a variable: `dataDir` is `--data-dir` and `PLIMSOLL_DATA_DIR`. */
export const SETTINGS = {
  dataDir: withDefault(
    "./plimsoll-data",
    (text) => resolve(text),
    "folder of the embedded database, disk store and generated secret",
  ),
  listen: withDefault("127.0.0.1:9000", address, "address of the S3 listener"),
  adminListen: withDefault("127.0.0.1:9001", address, "address of the admin API and health checks"),
  publicUrl: optional(origin, "where clients reach the S3 listener, for the URLs of slots, grants and downloads"),
  domains: withDefault("localhost", domainNames, "domains under which BUCKET.DOMAIN names a bucket, or none"),
  tlsCert: optional(String, "PEM certificate chain; with --tls-key, both listeners speak HTTPS"),
  tlsKey: optional(String, "PEM private key"),
  adminToken: optional(bearerToken, "bearer token of the first operator (default: generated at first start)"),
  secret: optional(String, "encrypts S3 secrets; the same on all replicas (default: generated at first start)"),
  databaseUrl: optional(url("postgres", "postgresql"), "postgres://… (default: embedded SQLite)"),
  store: optional(String, "a folder, or s3://bucket/prefix (default: disk, in the data folder)"),
  storeEndpoint: optional(url("http", "https"), "the store's URL (default: AWS)"),
  storeRegion: optional(String, "the store's region (default: AWS_REGION, or us-east-1)"),
  storeAccessKeyId: optional(String, "the store's access key (default: the AWS credential chain)"),
  storeSecretAccessKey: optional(String, "the store's secret key"),
  storeTimeoutSeconds: withDefault("30", positiveInteger, "how long the store may be silent before a request fails"),
  workers: withDefault("all", roles, `roles of this process: ${ROLES.join(",")}`),
  fallbackPlan: withDefault("free", String, "the plan of a tenant whose own has expired"),
  serviceAllowance: optional(wholeNumber, "work units a month for all tenants together (default: no limit)"),
  alertThresholds: withDefault("80,95,100", percentages, "percentages of a limit that raise an alert, or none"),
  smtpUrl: optional(url("smtp", "smtps"), "smtp[s]://user:password@host:port, to mail tenants their threshold alerts"),
  mailFrom: optional(mailbox, "the sender of that mail"),
  authFailuresPerSecond: withDefault("50", positiveInteger, "failed authentications allowed from one address"),
  clientAddressHeader: optional(headerName, "the header in which your proxy names the client, such as X-Real-IP"),
  quotaReconcileHours: withDefault("6", positiveInteger, "how often every account is recounted from its rows"),
  driftBytes: withDefault("1MiB", parseSize, "a scheduled recount leaves drift up to this size"),
  driftPercent: withDefault("0.5", percentage, "or up to this percentage of the account's usage, if that is more"),
  inventoryReconcileDays: withDefault("7", positiveInteger, "how often the books are compared with the store"),
  storeInventory: optional(
    s3Address,
    "s3://bucket/folder of the store's S3 Inventory, which that reads in place of a listing",
  ),
  reconcileMaxPages: withDefault(
    "100000",
    positiveInteger,
    "a reconciliation gives up after this many pages of its listing",
  ),
  reportRetentionDays: withDefault("90", positiveInteger, "how long the reports of reconciliation are kept"),
  auditRetentionDays: withDefault("30", positiveInteger, "how long audit rows are kept"),
  eventRetentionDays: withDefault("35", positiveInteger, "how long events are kept"),
  usageRetentionMonths: withDefault("25", positiveInteger, "how long usage rows are kept"),
  maxBatch: withDefault(
    "1024",
    (text) => Math.min(8192, positiveInteger(text)),
    "most commands in one transaction, up to 8192",
  ),
  metricsMaxAccounts: withDefault("1000", wholeNumber, "how many buckets, and as many tenants, /metrics names"),
  logFormat: withDefault("auto", oneOf("auto", "json", "text"), "auto is text on a terminal, and JSON lines elsewhere"),
  logLevel: withDefault("info", oneOf("debug", "info", "warn", "error", "silent"), "debug also logs every request"),
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { [Name in SettingName]: ReturnType<(typeof SETTINGS)[Name]["parse"]> };

export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
export const variableOf = (name: string): string => `PLIMSOLL_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;

export const ADMIN_URL = withDefault("http://127.0.0.1:9001", url("http", "https"), "the server's admin listener");

/** An empty value counts as none, as a compose file or a unit passes on an unset variable. */
export function parseSetting<Value>(name: string, { fallback, parse }: Setting<Value>, given?: string): Value {
  const text = given?.trim() || fallback;
  try {
    return (text === undefined ? undefined : parse(text)) as Value;
  } catch (error) {
    throw new RangeError(`${variableOf(name)} (${flagOf(name)}): ${(error as Error).message}.`);
  }
}

/** Variables that look like settings and are not. A mistyped PLIMSOLL_DATABASE_URL would quietly mean SQLite. */
export function unknownVariables(env: NodeJS.ProcessEnv): string[] {
  const known = [...Object.keys(SETTINGS), "adminUrl", "feedSecret", "importSecret"].map(variableOf);
  return Object.keys(env).filter((name) => /^PLIMSOLL_(?!TEST_)/.test(name) && !known.includes(name));
}

export function parseSettings(given: Partial<Record<SettingName, string | undefined>>): Settings {
  const entries = Object.entries<Setting<unknown>>(SETTINGS).map(([name, setting]) => [
    name,
    parseSetting(name, setting, given[name as SettingName]),
  ]);
  const settings: Settings = Object.fromEntries(entries);
  for (const [one, other] of [
    ["tlsCert", "tlsKey"],
    ["smtpUrl", "mailFrom"],
    ["storeAccessKeyId", "storeSecretAccessKey"],
  ] as const) {
    if (!settings[one] !== !settings[other])
      throw new RangeError(`Set both ${variableOf(one)} and ${variableOf(other)}, or neither.`);
  }
  return settings;
}

export function storeLocation(settings: Settings, env = process.env): StoreLocation {
  const {
    store = join(settings.dataDir, "blobs"),
    storeAccessKeyId: accessKeyId,
    storeSecretAccessKey: secretAccessKey,
  } = settings;
  const [, bucket, path = ""] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/i.exec(store) ?? [];
  if (bucket === undefined) {
    if (/^\w+:\//.test(store))
      throw new RangeError(
        `PLIMSOLL_STORE must be a folder or s3://bucket/prefix. A store's URL goes in PLIMSOLL_STORE_ENDPOINT.`,
      );
    // Data meant for a bucket must not land on the local disk for want of a prefix.
    if (settings.storeEndpoint || accessKeyId)
      throw new RangeError("A store's endpoint or keys are set, but PLIMSOLL_STORE is not s3://bucket/prefix.");
    return { kind: "disk", folder: resolve(store) };
  }
  return {
    kind: "s3",
    bucket,
    prefix: path && `${path}/`,
    endpoint: settings.storeEndpoint ?? (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined),
    region: settings.storeRegion ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1"),
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined,
    timeoutMs: settings.storeTimeoutSeconds * 1000,
  };
}

export const databaseLocation = ({ databaseUrl, dataDir }: Settings) =>
  databaseUrl
    ? ({ dialect: "postgres", url: databaseUrl } as const)
    : ({ dialect: "sqlite", path: join(dataDir, "plimsoll.db") } as const);
