// Bringing a backup back as the embedded database.

import { existsSync } from "node:fs";
import { mkdir, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { unsavedRevocations } from "../../access/revocations.ts";
import { explain } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import type { Progress } from "../../base/progress.ts";
import { rfc3339 } from "../../base/time.ts";
import { copyDatabase, findDamage } from "../../kernel/db/copy.ts";
import { moveDatabase, withDatabaseFile, withDraft } from "../../kernel/db/files.ts";
import { lockExclusively } from "../../kernel/db/sqlite.ts";
import { readFact } from "../../kernel/facts.ts";
import type { RemoteBackups } from "./remote-backups.ts";
import { type RewindOrder, rewind } from "./rewind.ts";
import { type Summary, summaryOf } from "./summary.ts";

const MAX_UNSAVED = 100_000;

/** A backup that has been found, and not yet fetched. */
export interface BackupSource {
  name: string;
  takenAt: string;
  summary: Summary;
  fetch(path: string, report: (progress: Progress) => void): Promise<void>;
}

/** Any copy of a database will do, though `plimsoll backup` did not make it. */
export async function sourceInFile(path: string): Promise<BackupSource> {
  if ((await stat(path)).isDirectory()) throw new Error(`${path} is a folder. Name the backup's file.`);
  const { summary, takenAt } = await withDatabaseFile(path, "read", async (db) => ({
    summary: await summaryOf(db),
    takenAt: await readFact(db, "backupOf"),
  })).catch((error) => {
    throw new Error(`${path} is not a whole backup of Plimsoll's database: ${explain(error)}.`);
  });
  return {
    name: path,
    takenAt: takenAt ?? rfc3339(summary.changedAtMs),
    summary,
    async fetch(draftPath, report) {
      const damage = await findDamage(path).catch(explain);
      if (damage) throw new Error(`The backup ${path} is damaged: ${damage}. Choose another.`);
      await copyDatabase(path, draftPath, report);
    },
  };
}

/** The backup of this name or, without one, the newest. */
export async function sourceInStore(remote: RemoteBackups, wanted: string | undefined): Promise<BackupSource> {
  const found = (await remote.list()).find(({ name }) => wanted === undefined || name === wanted);
  if (!found) {
    throw new Error(
      wanted === undefined
        ? `There is no backup in ${remote.location}. Check PLIMSOLL_STORE, or name a backup's file.`
        : `"${wanted}" is neither a file nor a backup in ${remote.location}. \`plimsoll backup --list\` shows those.`,
    );
  }
  const { name } = found;
  const summary = await remote.manifestOf(name);
  return { name, takenAt: summary.takenAt, summary, fetch: (path, report) => remote.fetch(name, path, report) };
}

/** What was revoked while the store was down, if the database that is being replaced can still tell. */
const unsavedIn = async (path: string): Promise<string[]> =>
  existsSync(path) ? withDatabaseFile(path, "read", (db) => unsavedRevocations(db, MAX_UNSAVED)).catch(() => []) : [];

/** The backup takes the database's place only once it is whole and safe. */
export function restore(source: BackupSource, databasePath: string, order: RewindOrder) {
  return replaceWith(source, databasePath, order.report, async (path) =>
    rewind({ dialect: "sqlite", path }, { ...order, unsavedRevocations: await unsavedIn(databasePath) }),
  );
}

/** `amend` works on the fetched file, before that takes the database's place. A database that was there is kept. */
export async function replaceWith<Amended extends { epoch?: string }>(
  source: BackupSource,
  databasePath: string,
  report: (progress: Progress) => void,
  amend: (draftPath: string) => Promise<Amended>,
) {
  await mkdir(dirname(databasePath), { recursive: true, mode: 0o700 });
  const unlock = lockExclusively(databasePath, `A server is using ${databasePath}. Stop it first.`);
  const draftPath = `${databasePath}.restoring`;
  return withDraft(draftPath, async () => {
    await source.fetch(draftPath, report);
    const amended = await amend(draftPath);

    const asidePath = `${databasePath}.before-${amended.epoch ?? randomId().slice(0, 8)}`;
    // Also a log whose database is gone, which would otherwise be played into the new one.
    await moveDatabase(databasePath, asidePath);
    await moveDatabase(draftPath, databasePath);
    return { ...amended, keptAside: existsSync(asidePath) ? asidePath : null };
  }).finally(unlock);
}
