// The backups in a remote store.
import { randomId } from "../../base/ids.ts";
import type { Progress } from "../../base/progress.ts";
import { DAY_MS, HOUR_MS, rfc3339 } from "../../base/time.ts";
import { type Blame, fetchPieces, manifestKey, type Pieces, readManifest, sendPieces } from "../../kernel/db/pieces.ts";
import type { StoreFolder } from "../../kernel/store-folder.ts";
import type { Summary } from "./summary.ts";

/** A backup has the names of tenants that may since have been purged, so none stays in the store for good. */
const KEPT_DAYS = 30;

/** A name is a number, a time and a random part. Those that 0.2.0 made have no number. */
const KEY = /^((?:(\d{6,})-)?(\d{4}-\d\d-\d\dT)(\d\d)(\d\d)(\d\d\.\d{3}Z)-[0-9a-f]{4})\.(json|\d{6}\.gz)$/;

type About = Summary & { takenAt: string };

/** As 0.2.0 wrote it. */
type AboutWithOneSecret = Omit<About, "secretFingerprints"> & { secretFingerprint: string | null };

export interface RemoteBackup {
  name: string;
  /** Backups are ordered by this, since a clock can be wrong. It is zero for one that has none. */
  number: number;
  takenAtMs: number;
  storedBytes: number;
  keys: string[];
}

const isWhole = ({ name, keys }: RemoteBackup) => keys.includes(manifestKey(name));

const blameOn =
  (name: string): Blame =>
  (key, how) =>
    new Error(
      `The backup ${name} is damaged: ${key} ${how === "is missing" ? how : "is not as it was written"}. Choose another from \`plimsoll backup --list\`.`,
    );

/** Backups that share a number go by their dates. Of those, one that is dated in the future cannot be the newest. */
function newestFirst(backups: RemoteBackup[], nowMs: number): RemoteBackup[] {
  const isMisdated = ({ takenAtMs }: RemoteBackup) => Number(takenAtMs > nowMs + HOUR_MS);
  return backups.toSorted((a, b) => b.number - a.number || isMisdated(a) - isMisdated(b) || b.takenAtMs - a.takenAtMs);
}

export class RemoteBackups {
  constructor(private readonly folder: StoreFolder) {}

  get location(): string {
    return this.folder.location;
  }

  /** The whole backups, newest first. */
  async list(nowMs = Date.now()): Promise<RemoteBackup[]> {
    return newestFirst((await this.#all()).filter(isWhole), nowMs);
  }

  /** Ask before the database is copied, so that a backup which is slow to arrive does not pass a later one. */
  async nextName(takenAtMs: number): Promise<string> {
    const number = Math.max(0, ...(await this.#all()).map((backup) => backup.number)) + 1;
    return `${String(number).padStart(6, "0")}-${rfc3339(takenAtMs).replaceAll(":", "")}-${randomId().slice(-4)}`;
  }

  async manifestOf(name: string): Promise<About & Pieces> {
    const manifest = await readManifest<About | AboutWithOneSecret>(this.folder, name, blameOn(name));
    if ("secretFingerprints" in manifest) return manifest;
    const { secretFingerprint, ...rest } = manifest;
    return { ...rest, secretFingerprints: secretFingerprint === null ? [] : [secretFingerprint] };
  }

  async put(name: string, path: string, about: About, report: (progress: Progress) => void): Promise<void> {
    const finish = await sendPieces(this.folder, name, path, report);
    await finish(about);
  }

  /** `path` must not exist. */
  fetch(name: string, path: string, report: (progress: Progress) => void): Promise<void> {
    return fetchPieces(this.folder, name, path, report, blameOn(name));
  }

  /** Deletes the backups that are old, and those that were never finished. */
  async prune(nowMs: number): Promise<void> {
    const doomed = (await this.#all()).filter(
      (backup) => Math.abs(nowMs - backup.takenAtMs) >= (isWhole(backup) ? KEPT_DAYS : 1) * DAY_MS,
    );
    // Manifests first, so that no backup that lacks a piece is ever listed.
    await this.folder.delete(doomed.map(({ name }) => manifestKey(name)));
    await this.folder.delete(doomed.flatMap(({ keys }) => keys));
  }

  /** Anything else that lies there is not Plimsoll's, and is left alone. */
  async #all(): Promise<RemoteBackup[]> {
    const backups = new Map<string, RemoteBackup>();
    for await (const { key, sizeBytes } of this.folder.list()) {
      const [, name, number = 0, day, hours, minutes, seconds] = KEY.exec(key) ?? [];
      if (!name) continue;
      const takenAtMs = Date.parse(`${day}${hours}:${minutes}:${seconds}`);
      const backup = backups.get(name) ?? { name, number: Number(number), takenAtMs, storedBytes: 0, keys: [] };
      backups.set(name, backup);
      backup.storedBytes += sizeBytes;
      backup.keys.push(key);
    }
    return [...backups.values()];
  }
}
