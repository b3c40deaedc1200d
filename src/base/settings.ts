import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import {
  address,
  bearerToken,
  displayName,
  domainNames,
  headerName,
  mailbox,
  oneOf,
  origin,
  percentage,
  percentages,
  positiveInteger,
  s3Address,
  url,
} from "./setting-values.ts";
import type { Credentials } from "./sigv4.ts";
import { parseSize, wholeNumber } from "./sizes.ts";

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

const roles = (text: string): Role[] => (text === "all" ? [...ROLES] : text.split(",").map(oneOf(...ROLES)));

const days = (text: string): number => (text === "0" ? 0 : positiveInteger(text));

const MAX_THREADS = 64;

/**
 * Leaves a core to the committer where there are more than two, and stops at about what one committer can keep busy.
 * Node 20 counts the host's cores in a container, so the container's memory limit is heeded too.
 */
export function defaultThreads(cores = availableParallelism(), memoryBytes = process.constrainedMemory() || Infinity) {
  // Windows has no descriptors by which to hand a connection to a thread.
  if (process.platform === "win32") return 1;
  const fitting = 1 + Math.floor((memoryBytes / 2 ** 20 - 400) / 200);
  return Math.max(1, Math.min(8, cores > 2 ? cores - 1 : cores, fitting));
}

function threads(text: string): number {
  if (text.toLowerCase() === "auto") return defaultThreads();
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_THREADS) return Number(text);
  throw new RangeError(`"${text}" is neither "auto" nor a whole number from 1 to ${MAX_THREADS}`);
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
  portalListen: optional(address, "address of the tenants' portal, which has none of the operator's routes"),
  portalUrl: optional(origin, "where tenants reach the portal, for the links of invitations"),
  portalName: withDefault("Plimsoll", displayName, "your name, as the portal and its mail show it"),
  portalLogo: optional((text) => resolve(text), "your logo for the portal: a PNG, JPEG, WebP or SVG file"),
  publicUrl: optional(origin, "where clients reach the S3 listener, for the URLs of slots, grants and downloads"),
  domains: withDefault("localhost", domainNames, "domains under which BUCKET.DOMAIN names a bucket, or none"),
  tlsCert: optional(String, "PEM certificate chain; with --tls-key, all listeners speak HTTPS"),
  tlsKey: optional(String, "PEM private key"),
  adminToken: optional(bearerToken, "bearer token of the first operator (default: generated at first start)"),
  secret: optional(
    String,
    "encrypts the keys that are kept; the same on all replicas (default: generated at first start)",
  ),
  oldSecret: optional(String, "the secret before this one, until `plimsoll secret rotate` has finished"),
  encrypt: withDefault("on-request", oneOf("on-request", "always"), "always encrypts every new object"),
  databaseUrl: optional(url("postgres", "postgresql"), "postgres://… (default: embedded SQLite)"),
  store: optional(String, "a folder, or s3://bucket/prefix (default: disk, in the data folder)"),
  storeEndpoint: optional(url("http", "https"), "the store's URL, perhaps with {bucket} in it (default: AWS)"),
  storeRegion: optional(String, "the store's region (default: AWS_REGION, or us-east-1)"),
  storeAccessKeyId: optional(String, "the store's access key (default: the AWS credential chain)"),
  storeSecretAccessKey: optional(String, "the store's secret key"),
  storeTimeoutSeconds: withDefault("30", positiveInteger, "how long the store may be silent before a request fails"),
  cacheBytes: withDefault("1GiB", parseSize, "the cache of remote stores, on the data folder's disk; 0 for none"),
  inlineBytes: withDefault(
    "64KiB",
    (text) => Math.min(64 * 1024, parseSize(text)),
    "largest new object that waits in the database to be packed, up to 64KiB; 0 gives each its own blob",
  ),
  takeOver: optional(positiveInteger, "the generation whose server this one may displace, when a start asks for it"),
  stopSeconds: withDefault("25", positiveInteger, "how long a stop waits for the requests and jobs under way"),
  threads: withDefault("auto", threads, "threads that serve S3; auto goes by the cores, up to 8"),
  workers: withDefault("all", roles, `roles of this process: ${ROLES.join(",")}`),
  fallbackPlan: withDefault("free", String, "the plan of a tenant whose own has expired"),
  serviceAllowance: optional(wholeNumber, "work units a month for all tenants together (default: no limit)"),
  alertThresholds: withDefault("80,95,100", percentages, "percentages of a limit that raise an alert, or none"),
  eventBacklog: withDefault("100000", positiveInteger, "the most object events of a tenant that wait for one webhook"),
  smtpUrl: optional(
    url("smtp", "smtps"),
    "smtp[s]://user:password@host:port, to mail tenants their alerts, statements and links",
  ),
  mailFrom: optional(mailbox, "the sender of that mail"),
  authFailuresPerSecond: withDefault("50", positiveInteger, "failed authentications allowed from one address"),
  clientAddressHeader: optional(headerName, "the header in which your proxy names the client, such as X-Real-IP"),
  clientProtocolHeader: optional(
    headerName,
    "the header in which your proxy says http or https, such as X-Forwarded-Proto",
  ),
  quotaReconcileHours: withDefault("6", positiveInteger, "how often every account is recounted from its rows"),
  driftBytes: withDefault("1MiB", parseSize, "a scheduled recount leaves drift up to this size"),
  driftPercent: withDefault("0.5", percentage, "or up to this percentage of the account's usage, if that is more"),
  inventoryReconcileDays: withDefault("7", positiveInteger, "how often the books are compared with the store"),
  scrubDays: withDefault("30", days, "how often local stores are read through and checked; 0 for never"),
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

/** An empty value counts as unset, since Compose files and systemd units pass unset variables as empty. */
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

/** A link is mailed only with a configured address: the listener's own is seldom the one that tenants can reach. */
export const mailsLinks = ({ smtpUrl, portalUrl }: Settings): boolean => Boolean(smtpUrl && portalUrl);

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
    // Store settings without an `s3://` store are refused, or data meant for a bucket would go to the local disk.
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
