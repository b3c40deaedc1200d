import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { wrongSecret } from "../../../access/open-vault.ts";
import { findVault, opensAll } from "../../../access/secret.ts";
import { Clock } from "../../../base/clock.ts";
import type { Progress } from "../../../base/progress.ts";
import { databaseLocation, parseSettings, type Settings, storeLocation } from "../../../base/settings.ts";
import { rfc3339 } from "../../../base/time.ts";
import { printOne } from "../../../cli/output.ts";
import { withProgress } from "../../../cli/progress.ts";
import { MARK_KEY, readMark, writeMark } from "../../../content/stores/mark.ts";
import { openStore } from "../../../content/stores/open.ts";
import type { BlobStore } from "../../../content/stores/store.ts";
import type { Job } from "../../../kernel/jobs/job.ts";
import { countOtherConnections } from "../queries.ts";
import { type BackupSource, restore as bringBack, replaceWith, sourceInFile, sourceInStore } from "../restore.ts";
import { type RewindOrder, type Rewound, rewind } from "../rewind.ts";
import { type Summary, summaryOf } from "../summary.ts";
import { type LocalOptions, nameOf, reading, withRemoteBackups } from "./local.ts";
import { agree, describeHoldings, say } from "./plan.ts";
import { hasJournal, withRebuilt } from "./rebuilt.ts";

type RestoreOptions = LocalOptions & { inPlace?: true; withoutSecret?: true };

/** One of the two forms of a restore. */
interface Form {
  summary: Summary;
  takenAt: string;
  opening: (string | false)[];
  carryOut(order: RewindOrder): Promise<Rewound>;
}

export async function restore(name: string | undefined, options: RestoreOptions, allJobs: Job[]): Promise<void> {
  const settings = parseSettings(options);
  const location = databaseLocation(settings);
  if (options.inPlace) {
    if (name !== undefined) throw new Error("--in-place takes no backup: it works on the database as it is.");
    return run(await inPlace(settings), settings, options, allJobs);
  }
  if (location.dialect === "postgres") {
    throw new Error(
      "PLIMSOLL_DATABASE_URL is set. Restore PostgreSQL with its own tools, and start the server, which notices.",
    );
  }
  const from = (source: BackupSource) => run(fromBackup(source, location.path), settings, options, allJobs);
  if (name !== undefined && existsSync(name)) return from(await sourceInFile(resolve(name)));
  if (name === "journal" || (name === undefined && (await prefersJournal(settings, location.path))))
    return fromJournal(settings, location.path, options, allJobs);
  const otherwise =
    name === undefined
      ? "Name the backup's file, or set PLIMSOLL_STORE to the remote store that holds the backups."
      : `There is no file ${resolve(name)}.`;
  await withRemoteBackups(settings, otherwise, async (remote) => from(await sourceInStore(remote, name)));
}

/** With a database still in place, whoever restores wants to go back, which only a backup can do. */
async function prefersJournal(settings: Settings, path: string): Promise<boolean> {
  if (!(await hasJournal(settings))) return false;
  if (!existsSync(path) || storeLocation(settings).kind === "disk") return true;
  return withRemoteBackups(settings, "", async (remote) => (await remote.list()).length === 0);
}

/** A whole journal has lost nothing, and so needs no pause. What comes before damage is restored as a backup is. */
function fromJournal(settings: Settings, path: string, options: RestoreOptions, allJobs: Job[]): Promise<void> {
  return withRebuilt(settings, async (rebuiltPath, damage) => {
    const source = { ...(await sourceInFile(rebuiltPath)), name: "the journal" };
    const form = fromBackup(source, path);
    if (damage) {
      const loss = `${damage.reason} The next start deletes it, and every segment after it.`;
      return run({ ...form, opening: [loss, ...form.opening] }, settings, options, allJobs);
    }
    await requireSecret(source.summary, settings, options);
    if (!(await agree(options, ...form.opening, "The journal is whole, so nothing is lost or paused."))) return;
    const { tenants, objects } = source.summary;
    const { keptAside } = await withProgress((report) => replaceWith(source, path, report, async () => ({})));
    await printOne(options.format, { restoredTo: source.takenAt, tenants, objects, pausedJobs: [], keptAside });
  });
}

const fromBackup = (source: BackupSource, path: string): Form => ({
  ...source,
  opening: [
    `This restores ${source.name}, which names ${describeHoldings(source.summary)}, to ${path}.`,
    existsSync(path) && "The database that is there is kept beside it, under another name.",
    "No other machine may still be serving this store.",
  ],
  carryOut: (order) => bringBack(source, path, order),
});

async function inPlace(settings: Settings): Promise<Form> {
  const location = databaseLocation(settings);
  const summary = await reading(location, async (db) => {
    // A second connection of this process's own is opened only for a second query at once.
    if (location.dialect === "postgres" && (await countOtherConnections(db)) > 0)
      throw new Error(
        `Plimsoll is connected to ${nameOf(location)}. Stop every replica first. The idle sessions of a pooler count too, so give the address of PostgreSQL itself.`,
      );
    return summaryOf(db);
  });
  return {
    summary,
    takenAt: rfc3339(summary.changedAtMs),
    opening: [
      `This makes ${nameOf(location)}, which names ${describeHoldings(summary)}, safe to serve after its restore.`,
    ],
    carryOut: (order) => rewind(location, order),
  };
}

async function run(
  { summary, takenAt, opening, carryOut }: Form,
  settings: Settings,
  options: RestoreOptions,
  allJobs: Job[],
) {
  const { deploymentId } = summary;
  await requireSecret(summary, settings, options);
  const store = await openStore(storeLocation(settings));
  try {
    const isStoreLost = await judgeStore(store, deploymentId, settings);
    const jobs = allJobs.filter((job) => job.irreversible).map((job) => job.name);
    const isAgreed = await agree(
      options,
      ...opening,
      "Nothing in the store is deleted. Unfinished uploads and open slots are forgotten, and event ids and cursors start a new epoch.",
      `These jobs are paused until you resume them: ${jobs.join(", ")}.`,
      `Warning: all that changed after ${takenAt} is undone, and tenants deleted or purged since then are back. Keys, tokens and grants stay revoked, tenants stay suspended or frozen, and sharing that was withdrawn stays so, as far as the store records them.`,
      "Warning: a bucket whose policy has changed since then keeps only the Deny statements of the old one. Retention that was set on stored versions since then is lost. Set both again before you resume deletions.",
      "Warning: lifecycle rules, adoptions and webhooks that were removed since then are back too. Remove them again before you resume deletions.",
      isStoreLost &&
        `Warning: ${store.location} is gone too, and starts empty. Objects over 64 KiB cannot be read until its files are copied back, and what was revoked since the backup works again.`,
    );
    if (!isAgreed) return;
    const orderOf = (report: (progress: Progress) => void) => ({ settings, clock: new Clock(), store, jobs, report });
    const rewound = await withProgress((report) => carryOut(orderOf(report)));
    if (isStoreLost && deploymentId) await writeMark(store, deploymentId);
    await printOne(options.format, {
      restoredTo: takenAt,
      tenants: summary.tenants,
      objects: summary.objects,
      ...rewound,
    });
    say(
      options,
      "Next: start the server. `plimsoll reconcile` lists what differs from the store.",
      "When you have what you need of that, `plimsoll maintenance resume --all` lets deletions carry on.",
    );
  } finally {
    await store.close();
  }
}

async function requireSecret({ secretFingerprints }: Summary, settings: Settings, options: RestoreOptions) {
  const hasSecret = opensAll(await findVault(settings), secretFingerprints);
  if (!hasSecret && !options.withoutSecret)
    throw new Error(
      `${wrongSecret().message} If it is lost, add --without-secret, and rescue the objects with \`plimsoll export\`.`,
    );
}

/** Refuses a store that is not the backup's. Tells whether it is the one in the data folder, and was lost with that. */
async function judgeStore(store: BlobStore, deploymentId: string | null, settings: Settings): Promise<boolean> {
  const mark = await readMark(store);
  if (mark === deploymentId) return false;
  if (mark)
    throw new Error(
      `The store ${store.location} belongs to another deployment than this database. Check PLIMSOLL_STORE.`,
    );
  if (settings.store === undefined && !settings.databaseUrl) return true;
  throw new Error(
    `${store.location} does not hold this deployment's mark, "${MARK_KEY}". Check PLIMSOLL_STORE, or bring the store back first.`,
  );
}
