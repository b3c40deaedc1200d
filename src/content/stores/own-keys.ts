// Plimsoll's own keys in a store. No row owns them, and they are neither strays nor any tenant's.
import { MARK_KEY, PROBE_KEY } from "./store.ts";

export const OWN_FOLDERS = {
  /** The embedded database's backups. */
  backups: "plimsoll-backups/",
  /** The embedded database's segments and snapshots. */
  journal: "plimsoll-journal/",
  /** How far each writer to PostgreSQL has got, by which a database that has gone back is noticed. */
  watermarks: "plimsoll-watermarks/",
  /** All that was ever revoked, for a database that has gone back. */
  revocations: "plimsoll-revocations/",
} as const;

const FOLDERS = Object.values(OWN_FOLDERS);

export const isOwnKey = (key: string): boolean =>
  key === MARK_KEY || key === PROBE_KEY || FOLDERS.some((folder) => key.startsWith(folder));
