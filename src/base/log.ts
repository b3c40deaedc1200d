import { createRequire } from "node:module";
import {
  type DestinationStream,
  destination,
  type LevelWithSilent,
  type Logger,
  pino,
  stdTimeFunctions,
  symbols,
} from "pino";

export type Log = Logger;

/** Replaces control characters, so that a tenant's text cannot inject terminal escapes or forge log lines. */
const withoutControls = (name: string, value: unknown) =>
  typeof value === "string" ? value.replace(name === "stack" ? /(?!\n {4}at )\p{Cc}/gu : /\p{Cc}/gu, "\uFFFD") : value;

function forPeople(output: DestinationStream): DestinationStream {
  // Loaded here, so that a server which writes JSON does not wait for it.
  const { prettyFactory }: typeof import("pino-pretty") = createRequire(import.meta.url)("pino-pretty");
  const colorize = process.stderr.isTTY && process.stderr.hasColors();
  const pretty = prettyFactory({ colorize: Boolean(colorize), singleLine: true, translateTime: "UTC:HH:MM:ss.l" });
  return { write: (line) => output.write(pretty(JSON.parse(line, withoutControls))) };
}

/**
 * Drops log lines when the disk is full. By default the write error would crash the process or keep it from exiting.
 */
function standardError(): DestinationStream {
  const open = () => {
    const stream = destination(2).on("error", () => {
      if (output !== stream) return;
      stream.destroy();
      output = open();
    });
    return stream;
  };
  let output: ReturnType<typeof destination> = open();
  return { write: (line) => void output.write(line) };
}

/** Writes to standard error. Standard output is kept for what a person is meant to read. */
export function createLog(level: LevelWithSilent, format: "auto" | "json" | "text" = "auto"): Log {
  const isText = format === "auto" ? process.stderr.isTTY : format === "text";
  return logTo(level, isText ? forPeople(standardError()) : standardError());
}

/** Writes a line of JSON for each entry. */
export const logTo = (level: LevelWithSilent, output: DestinationStream): Log =>
  pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    output,
  );

/** Passes on a line from the log of another thread, so that the lines of several never mix. */
export const writeLine = (log: Log, line: string): void => Reflect.get(log, symbols.streamSym).write(line);
