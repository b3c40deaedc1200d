import { destination, type LevelWithSilent, type Logger, pino, stdTimeFunctions } from "pino";

export type Log = Logger;

/** JSON lines on standard error. Standard output is kept for what a person is meant to read. */
export const createLog = (level: LevelWithSilent): Log =>
  pino(
    { level, base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    destination(2),
  );
