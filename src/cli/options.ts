import { setFlagsFromString } from "node:v8";
import { type Command, InvalidArgumentError, Option } from "commander";
import { ADMIN_URL, flagOf, parseSetting, SETTINGS, variableOf } from "../base/settings.ts";
import { parseSize, wholeNumber } from "../base/sizes.ts";
import { type CreateOptions, PlimsollClient } from "../client/index.ts";
import { isStorageClass, STORAGE_CLASSES, type StorageClass } from "../ledger/storage-classes.ts";
import { type Format, formatOption } from "./output.ts";
import { repeatable } from "./repeats.ts";

export interface RemoteOptions extends CreateOptions {
  adminUrl: string;
  adminToken?: string;
  format: Format;
}

const serverOption = (name: string, value: string, about: string) =>
  new Option(`${flagOf(name)} ${value}`, about).env(variableOf(name)).helpGroup("Reaching the server:");

/** Adds a command that talks to a running server. */
export const remoteCommand = (parent: Command, signature: string, description: string, isDefault = false): Command =>
  parent
    .command(signature, { isDefault })
    .description(description)
    .addOption(formatOption())
    .addOption(serverOption("adminUrl", "<url>", ADMIN_URL.about).default(ADMIN_URL.fallback))
    .addOption(serverOption("adminToken", "<token>", "the admin token"));

/** For a command that would create a duplicate if repeated. Its options can then be passed as `CreateOptions`. */
export const idempotencyOption = (): Option =>
  new Option("--idempotency-key <text>", "a repeat with the same text creates nothing, and prints the first answer");

/** `fetch` parses HTTP in WebAssembly. Optimizing that takes a third of a command's processor time, and delays its exit. */
function skipWasmOptimization(): void {
  // This loads `fetch` first, since after a change of flags Node cannot use its cached code.
  void Response;
  for (const flag of ["--no-wasm-tier-up", "--no-wasm-dynamic-tiering"]) setFlagsFromString(flag);
}

export function clientOf({ adminUrl, adminToken }: RemoteOptions): PlimsollClient {
  const url = parseSetting("adminUrl", ADMIN_URL, adminUrl);
  const token = parseSetting("adminToken", SETTINGS.adminToken, adminToken);
  if (!token) {
    throw new Error(
      "Set PLIMSOLL_ADMIN_TOKEN to the token that the first start printed. If it is lost, start the server with a new one in that variable.",
    );
  }
  skipWasmOptimization();
  return new PlimsollClient({ url, token });
}

/** Gives a command every setting of the server, as a flag and as a variable. */
export function withSettings(command: Command): Command {
  for (const [name, { about, fallback }] of Object.entries(SETTINGS)) {
    command.addOption(new Option(`${flagOf(name)} <value>`, about).env(variableOf(name)).default(fallback));
  }
  return command;
}

/** Commander turns a null from a parser into an empty string, so "no limit" is represented by this word. */
export const NO_LIMIT = "none";

export type Limit = number | typeof NO_LIMIT;

export const isNoLimit = (text: string): boolean => /^\s*(none|unlimited)\s*$/i.test(text);

export const nullIfNone = <Value>(value: Value | typeof NO_LIMIT): Value | null => (value === NO_LIMIT ? null : value);

const limitParser =
  (parse: (text: string) => number) =>
  (text: string): Limit => {
    try {
      return isNoLimit(text) ? NO_LIMIT : parse(text);
    } catch (error) {
      throw new InvalidArgumentError(`${(error as Error).message.replace(/\.?$/, ".")} "none" removes the limit.`);
    }
  };

export const sizeLimit = limitParser(parseSize);

export const countLimit = limitParser((text) => wholeNumber(text.trim()));

/** Refuses extra arguments: in `--max-bytes 10 GB`, the unit is a separate argument and would be ignored. */
export const refusingStrayWords = (command: Command): Command =>
  command.allowExcessArguments().hook("preAction", () => {
    const stray = command.args[command.registeredArguments.length];
    if (stray !== undefined)
      throw new Error(`"${stray}" follows no option. Write a size as 10GB, or in quotes as "10 GB".`);
  });

/** For an option that may be given several times. */
export const repeated = repeatable<string[]>((text, earlier = []) => [...earlier, text]);

/** For a repeatable option whose value may also be a comma-separated list. */
export const commaList = repeatable<string[]>((text, earlier = []) => [
  ...earlier,
  ...text.split(",").map((word) => word.trim()),
]);

export const choiceList = (choices: readonly string[]) =>
  repeatable<string[]>((text, earlier) => {
    const words = commaList(text.toLowerCase(), earlier);
    const unknown = words.find((word) => !choices.includes(word));
    if (unknown !== undefined) throw new InvalidArgumentError(`"${unknown}" is none of ${choices.join(", ")}.`);
    return [...new Set(words)];
  });

/** Storage classes, in any case. `emptyWord` alone stands for an empty list. */
export const classList = (emptyWord: string) =>
  repeatable<StorageClass[]>((text, earlier = []) => {
    if (text.trim().toLowerCase() === emptyWord) return earlier;
    const classes = commaList(text.toUpperCase()).map((word) => {
      if (isStorageClass(word)) return word;
      throw new InvalidArgumentError(`"${word}" is none of ${STORAGE_CLASSES.join(", ")}, and not "${emptyWord}".`);
    });
    return [...new Set([...earlier, ...classes])];
  });

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A day means its start in UTC, and a span counts from now. The server checks the calendar. */
function parseMoment(text: string, sign: 1 | -1): string {
  const [, count, unit = ""] = /^(\d{1,5})([mhd])$/.exec(text) ?? [];
  if (count) return new Date(Date.now() + sign * Number(count) * (UNIT_MS[unit] ?? 0)).toISOString();
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return `${text}T00:00:00Z`;
  if (/^\d{4}-\d\d-\d\dT[\d:.]{8,}(Z|[+-]\d\d:\d\d)$/.test(text)) return text;
  throw new InvalidArgumentError(
    `Write a time as 2027-03-01, 2027-03-01T12:00:00Z, or ${sign > 0 ? "from" : "before"} now as 30m, 12h or 7d.`,
  );
}

export const moment = (text: string): string => parseMoment(text, 1);

export const pastMoment = (text: string): string => parseMoment(text, -1);

export const scopeOptions = (command: Command): Command =>
  command
    .option("--tenant <name>", "a tenant")
    .addOption(new Option("--bucket <name>", "a bucket").conflicts("tenant"));

export interface ScopeOptions extends RemoteOptions {
  tenant?: string;
  bucket?: string;
}

/** As `scopeOptions`, with a folder too. */
export const accountOptions = (command: Command): Command =>
  scopeOptions(command)
    .option("--prefix <prefix>", "with --bucket, a folder such as projects/x/, or every one at a level as 'users/*/'")
    .hook("preAction", () => {
      const { bucket, prefix } = command.opts<AccountOptions>();
      if (prefix !== undefined && bucket === undefined) throw new Error("--prefix needs --bucket.");
    });

export interface AccountOptions extends ScopeOptions {
  prefix?: string;
}

/** An empty value removes a field. */
export const nullIfEmpty = (text: string | undefined) => (text === "" ? null : text);

/** Few shells make a line break easy to type, so `\n` stands for one. */
export const withLineBreaks = (text: string): string => text.replaceAll("\\n", "\n");
