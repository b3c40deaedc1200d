// Finds out whether PostgreSQL has gone back, and makes it safe if it has. Replicas may do so side by side.
import type { Log } from "../../base/log.ts";
import type { BlobStore } from "../../content/stores/store.ts";
import type { Db } from "../../kernel/connect.ts";
import type { Session } from "../../kernel/db/database.ts";
import { readEpoch, readFact, replaceFact } from "../../kernel/facts.ts";
import { dropLeases } from "../../kernel/jobs/queries.ts";
import type { JobName } from "../../kernel/jobs/rows.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import type { WriterClaim } from "../../kernel/writers.ts";
import { RESERVATION_LEASE_MS } from "../../ledger/unfinished.ts";
import { reapplyRevocations } from "./reapply.ts";
import { newEpoch } from "./rewind.ts";
import { forgetUnfinished, hasAbandonedBlobs, spareAbandoned, spareUnfinished } from "./unfinished.ts";
import type { Watermark } from "./watermarks.ts";
import { closeWriter, identify, listWriters, type Writer, writeOff } from "./writers.ts";

/** How long the other writers have to come back and check their counts. By then a dead one's reservations have lapsed. */
export const ABSENCE_MS = RESERVATION_LEASE_MS + 15_000;

export interface Reviewer {
  /** Its commands carry no claim. */
  db: Db;
  store: BlobStore;
  log: Log;
  /** Every job whose work cannot be undone. */
  jobs: JobName[];
  unsavedRevocations: Iterable<string>;
}

type Standing = Awaited<ReturnType<typeof compare>>;

/** Compares the database with what writers are known to have committed. `counts` must have been read before it. */
export async function compare(reader: Session, counts: WriterClaim[]) {
  const epoch = await readEpoch(reader);
  const identity = await identify(reader);
  const writers = await listWriters(reader);
  const isRewound = (await readFact(reader, "rewoundOn")) === identity.instance;
  const commitsOf = new Map(writers.map(({ writerId, commits }) => [writerId, commits]));
  const lost = counts.filter(({ writerId, commits }) => commits > (commitsOf.get(writerId) ?? 0));
  // One rewind of an instance covers all that it lost of earlier ones, whoever notices.
  const hasGoneBack = lost.some(({ instance }) => !isRewound || instance === identity.instance);
  return { epoch, identity, writers, isRewound, lost, hasGoneBack };
}

/** `watermarks` is undefined if the store did not answer. `own` is what this process remembers. */
export async function review(
  reviewer: Reviewer,
  watermarks: Watermark[] | undefined,
  own: WriterClaim,
): Promise<Standing> {
  const { db, store, unsavedRevocations } = reviewer;
  const standing = await compare(db.reader, [...(watermarks ?? []), own]);
  const { identity, writers, lost } = standing;

  if (standing.hasGoneBack) await pause(reviewer, standing, "detected");
  const rewinding = await readFact(db.reader, "rewinding");
  if (rewinding) {
    await dropLeases(db.committer);
    await forgetUnfinished(db, { isOver: async () => (await readFact(db.reader, "rewinding")) !== rewinding });
    const hold = await readHold(db.reader);
    if (hold) await spareAbandoned(db, hold.firstSinceMs);
  }
  if (rewinding || lost.length > 0) await reapplyRevocations(db, store, unsavedRevocations);
  for (const count of lost) await writeOff(db.reader, identity, count);
  if (rewinding) await db.committer.submit("setFact", SERVICE_ID, { name: "rewinding", value: null, from: rewinding });

  const absent: Writer[] = [];
  // A rewind has forgotten all that they may have committed, unless it is the end of a wait that is not yet over.
  const isCovered = rewinding !== null || (standing.isRewound && !(await readFact(db.reader, "unverified")));
  for (const writer of writers) {
    if (!writer.isOpen || writer.instance === identity.instance || writer.writerId === own.writerId) continue;
    const hasStopped = watermarks?.some(({ writerId, isFinal }) => isFinal && writerId === writer.writerId);
    if (hasStopped || isCovered) await closeWriter(db.reader, writer);
    else absent.push(writer);
  }
  await holdUntilVerified(reviewer, standing, absent, watermarks !== undefined);
  return standing;
}

/** The wait begins anew on each instance. `firstSinceMs` is when it began on the first. */
async function readHold(reader: Session) {
  const text = await readFact(reader, "unverified");
  if (text === null) return undefined;
  const [instance, sinceMs, firstSinceMs = sinceMs] = text.split(" ");
  return { text, instance, sinceMs: Number(sinceMs), firstSinceMs: Number(firstSinceMs) };
}

/** A writer's last commits are known only to itself. So nothing is deleted until each has checked its count. */
async function holdUntilVerified(reviewer: Reviewer, standing: Standing, absent: Writer[], hasReadStore: boolean) {
  const { db, log } = reviewer;
  const { instance } = standing.identity;
  const [hold, nowMs] = await Promise.all([readHold(db.reader), db.reader.nowMs()]);
  const isOverdue = hold?.instance === instance && nowMs >= hold.sinceMs + ABSENCE_MS;
  const firstSinceMs = hold?.firstSinceMs ?? nowMs;

  if (hasReadStore && (absent.length === 0 || isOverdue)) {
    if (absent.length > 0) await giveUpOn(reviewer, standing, absent, firstSinceMs, nowMs);
    if (hold) await db.committer.submit("setFact", SERVICE_ID, { name: "unverified", value: null, from: hold.text });
  } else if (hold?.instance !== instance) {
    await replaceFact(db, "unverified", `${instance} ${nowMs} ${firstSinceMs}`);
    // Ends the turns that are under way.
    await dropLeases(db.committer);
    log.warn(
      { absentReplicas: absent.length, hasReadStore },
      "the database has restarted or been replaced: deletions wait until it is known to have lost nothing",
    );
  }
}

/**
 * These writers died with the database, so nobody can tell whether it has their last commits. What they may have
 * committed is kept either way. The operator is needed only if the database is another one, or if they were storing blobs.
 */
async function giveUpOn(reviewer: Reviewer, standing: Standing, absent: Writer[], sinceMs: number, nowMs: number) {
  const { db, store, unsavedRevocations } = reviewer;
  const isAnother = absent.some(({ lineage }) => lineage !== standing.identity.lineage);
  if (!standing.isRewound && (isAnother || (await hasAbandonedBlobs(db, nowMs))))
    await pause(reviewer, standing, "suspected");
  await spareUnfinished(db, nowMs);
  await spareAbandoned(db, sinceMs);
  await reapplyRevocations(db, store, unsavedRevocations);
  for (const writer of absent) await closeWriter(db.reader, writer);
}

async function pause({ db, log, jobs }: Reviewer, { epoch, identity }: Standing, kind: "detected" | "suspected") {
  const order = { jobs, kind, epoch: newEpoch(), fromEpoch: epoch, instance: identity.instance };
  await db.committer.submit("beginRestore", SERVICE_ID, order, { actor: "restore" });
  log.error(
    `the database ${kind === "detected" ? "has" : "may have"} gone back, and lost acknowledged changes: deletions and closings are paused. Run \`plimsoll reconcile\`, and then \`plimsoll maintenance resume --all\``,
  );
}
