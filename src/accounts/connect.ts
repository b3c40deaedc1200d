import type { Clock } from "../base/clock.ts";
import type { Settings } from "../base/settings.ts";
import { MINUTE_MS } from "../base/time.ts";
import type { Policy } from "../kernel/command.ts";
import { type Connection, connect } from "../kernel/connect.ts";
import type { DatabaseLocation } from "../kernel/db/database.ts";
import type { TakeoverOrder } from "../kernel/journal/takeover.ts";
import { MIGRATIONS } from "../migrations/index.ts";
import { refusalError } from "./refusal-error.ts";

const REPLICA_READER_GRACE_MS = 15 * MINUTE_MS;

export const policyOf = (settings: Settings, isAlone: boolean): Policy => ({
  ...settings,
  readerGraceMs: isAlone ? 0 : REPLICA_READER_GRACE_MS,
});

/** Migrates the database, and connects to it. */
export const connectLedger = (
  location: DatabaseLocation,
  clock: Clock,
  settings: Settings,
  takeover?: TakeoverOrder,
): Promise<Connection> =>
  connect(location, clock, {
    migrations: MIGRATIONS,
    maxBatch: settings.maxBatch,
    servingThreads: settings.threads,
    policy: policyOf(settings, location.dialect === "sqlite"),
    errorOf: refusalError,
    takeover,
  });
