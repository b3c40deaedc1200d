import type { Clock } from "../../base/clock.ts";
import type { Database, DatabaseLocation, Purpose } from "./database.ts";

export const READ_CONNECTIONS = 6;

/** Loads only the driver that is needed. SQLite has one connection, whatever `maxConnections` says. */
export async function openDatabase(
  location: DatabaseLocation,
  purpose: Purpose,
  clock: Clock,
  maxConnections = purpose === "read" ? READ_CONNECTIONS : 1,
): Promise<Database> {
  if (location.dialect === "sqlite") return new (await import("./sqlite.ts")).Sqlite(location.path, purpose, clock);
  return new (await import("./postgres.ts")).Postgres(location.url, purpose, clock, maxConnections);
}
