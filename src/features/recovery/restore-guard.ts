// Keeps a process from acting on a PostgreSQL database that has gone back, and keeps its watermark in the store.
import { Batcher } from "../../base/batcher.ts";
import { within } from "../../base/deadline.ts";
import { explain, PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { type Entry, failAll, type Report } from "../../kernel/batch.ts";
import type { Commit, CommitQueue, Guard } from "../../kernel/committer.ts";
import { readFact } from "../../kernel/facts.ts";
import { claimHolds, renewClaim, type WriterClaim } from "../../kernel/writers.ts";
import { type Reviewer, review } from "./review.ts";
import { deleteWatermarks, keyOfWatermark, readWatermarks, type Watermark, writeWatermark } from "./watermarks.ts";
import { closeSilentWriters, closeWriter, deleteOldWriter, openWriter, type Writer } from "./writers.ts";

const CHECK_EVERY_MS = 5000;
/** How long writes, a start or a stop wait for the store. */
const PATIENCE_MS = 3000;

/** Callers share a run of `work` that begins after their call. */
function shared(work: () => Promise<void>): () => Promise<void> {
  const batcher = new Batcher<null, null>((calls) => work().then(() => calls), Infinity);
  return async () => void (await batcher.add(null));
}

export class RestoreGuard implements Guard {
  readonly #reviewer: Reviewer;
  /** It is replaced whenever the database is reviewed. */
  #claim: WriterClaim = { writerId: randomId(), commits: 0, instance: "" };
  #joining: Promise<void> | undefined;
  #recorded: Watermark | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    private readonly committer: CommitQueue,
    reviewer: Reviewer,
  ) {
    this.#reviewer = reviewer;
  }

  async open(): Promise<this> {
    await this.#join();
    this.committer.guard = this;
    this.#checkLater();
    return this;
  }

  async commit(entries: Entry[], commit: Commit): Promise<Report> {
    for (let isFirstTry = true; ; isFirstTry = false) {
      await this.#joining?.catch(() => {});
      const claim = this.#claim;
      const report = await commit(entries.map((entry) => ({ ...entry, claim })));
      if (report.isClaimLost && isFirstTry) {
        const failure = await this.#replace(claim).catch((error: Error) => error);
        if (failure) return failAll(entries, "DatabaseUnavailable", failure);
      } else if (claim !== this.#claim && report.hasChanged) {
        // The review did not know of this commit, which may be on a server that has been replaced.
        return failAll(entries, "DatabaseUnavailable", "the database was replaced during the commit");
      } else {
        if (report.hasChanged) claim.commits = report.commits ?? claim.commits;
        return report;
      }
    }
  }

  readonly confirm = shared(async () => {
    const { reader } = this.#reviewer.db;
    for (let claim = this.#claim; !this.#isClosed && !(await claimHolds(reader, claim)); claim = this.#claim)
      await this.#replace(claim);
  });

  readonly record = shared(async () => {
    const [before, now] = [this.#recorded, { ...this.#claim, isFinal: this.#isClosed }];
    if (before && keyOfWatermark(before) === keyOfWatermark(now)) return;
    await writeWatermark(this.#reviewer.store, now);
    this.#recorded = now;
    if (before) await deleteWatermarks(this.#reviewer.store, [before]).catch(() => {});
  });

  /** Runs every few seconds. Neither half waits for the other, since the store or the database may be down. */
  async check(): Promise<void> {
    await Promise.all([this.record(), this.#checkDatabase()]);
  }

  /** Either record shows that this process acknowledged nothing more. */
  async close(): Promise<void> {
    const { db } = this.#reviewer;
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.committer.guard = undefined;
    const closeRow = async () => (await claimHolds(db.reader, this.#claim)) && closeWriter(db.reader, this.#claim);
    await within(PATIENCE_MS, Promise.allSettled([this.record(), closeRow()])).catch(() => {});
  }

  readonly #checkDatabase = shared(async () => {
    const { db, store } = this.#reviewer;
    const claim = this.#claim;
    if ((await renewClaim(db.reader, claim)) === null) return this.#replace(claim);
    await closeSilentWriters(db.reader);
    if (await readFact(db.reader, "unverified")) await review(this.#reviewer, await readWatermarks(store), this.#claim);
  });

  #checkLater(): void {
    this.#timer = setTimeout(() => {
      this.#checkLater();
      this.check().catch((error) => this.#warn(error));
    }, CHECK_EVERY_MS);
  }

  /** Another caller may have replaced the lost claim already, or be at it. */
  async #replace(lost: WriterClaim): Promise<void> {
    await (lost === this.#claim && !this.#isClosed ? this.#join() : this.#joining);
  }

  /** Reviews the database, and makes a new claim on it. */
  #join(): Promise<void> {
    const join = async () => {
      const { db, store } = this.#reviewer;
      this.#claim = { ...this.#claim };
      const watermarks = await within(PATIENCE_MS, readWatermarks(store)).catch((error) => this.#warn(error));
      const { identity, writers } = await review(this.#reviewer, watermarks, this.#claim);
      this.#claim = await openWriter(db.reader, identity, this.#claim);
      if (!watermarks) return;
      const tidying = this.record().then(() => this.#deleteSuperseded(watermarks, writers));
      await within(PATIENCE_MS, tidying).catch((error) => this.#warn(error));
    };
    this.#joining ??= join()
      .catch((cause) => Promise.reject(new PlimsollError("DatabaseUnavailable", undefined, { cause })))
      .finally(() => {
        this.#joining = undefined;
      });
    return this.#joining;
  }

  /** This process's first commit follows all those of writers that had stopped, so its watermark stands for theirs. */
  async #deleteSuperseded(watermarks: Watermark[], writers: Writer[]): Promise<void> {
    const { db, store } = this.#reviewer;
    const stopped = writers.filter(({ isOpen, writerId }) => !isOpen && writerId !== this.#claim.writerId);
    const hasStopped = ({ writerId }: Watermark) => stopped.some((writer) => writer.writerId === writerId);
    await deleteWatermarks(store, watermarks.filter(hasStopped));
    for (const writer of stopped)
      if (!watermarks.some(({ writerId }) => writerId === writer.writerId)) await deleteOldWriter(db.reader, writer);
  }

  #warn(error: unknown): undefined {
    if (!this.#isClosed)
      this.#reviewer.log.warn({ cause: explain(error) }, "the database could not be compared with the store");
  }
}
