import { type Command, InvalidArgumentError, Option } from "commander";
import { ADMIN_URL, flagOf, parseSetting, SETTINGS, variableOf, wholeNumber } from "../base/settings.ts";
import { parseSize } from "../base/sizes.ts";
import { PlimsollClient } from "../client/index.ts";
import { type Format, formatOption } from "./output.ts";

export interface RemoteOptions {
  adminUrl: string;
  adminToken?: string;
  format: Format;
}

const serverOption = (name: string, value: string, about: string) =>
  new Option(`${flagOf(name)} ${value}`, about).env(variableOf(name)).helpGroup("Reaching the server:");

/** Adds a command that talks to a running server. */
export const remoteCommand = (parent: Command, signature: string, description: string): Command =>
  parent
    .command(signature)
    .description(description)
    .addOption(formatOption())
    .addOption(serverOption("adminUrl", "<url>", ADMIN_URL.about).default(ADMIN_URL.fallback))
    .addOption(serverOption("adminToken", "<token>", "the admin token"));

export function clientOf({ adminUrl, adminToken }: RemoteOptions): PlimsollClient {
  const url = parseSetting("adminUrl", ADMIN_URL, adminUrl);
  const token = parseSetting("adminToken", SETTINGS.adminToken, adminToken);
  if (!token) {
    throw new Error(
      "Set PLIMSOLL_ADMIN_TOKEN to the token that the first start printed. If it is lost, start the server with a new one in that variable.",
    );
  }
  return new PlimsollClient({ url, token });
}

/** Gives a command every setting of the server, as a flag and as a variable. */
export function withSettings(command: Command): Command {
  for (const [name, { about, fallback }] of Object.entries(SETTINGS)) {
    command.addOption(new Option(`${flagOf(name)} <value>`, about).env(variableOf(name)).default(fallback));
  }
  return command;
}

/** Commander turns a null from a parser into an empty string, so "no limit" travels as a word. */
export const NO_LIMIT = "none";

const limitParser = (parse: (text: string) => number) => (text: string) => {
  try {
    return /^\s*(none|unlimited)\s*$/i.test(text) ? NO_LIMIT : parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message.replace(/\.?$/, ".")} "none" removes the limit.`);
  }
};

export const sizeLimit = limitParser(parseSize);

export const countLimit = limitParser((text) => wholeNumber(text.trim()));

export const scopeOptions = (command: Command): Command =>
  command
    .option("--tenant <name>", "a tenant")
    .addOption(new Option("--bucket <name>", "a bucket").conflicts("tenant"));

export interface ScopeOptions extends RemoteOptions {
  tenant?: string;
  bucket?: string;
}
