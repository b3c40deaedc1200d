import { PlimsollError } from "../base/errors.ts";
import { CommitMetrics } from "../base/metrics.ts";
import type { Entry, Fence, Report } from "./batch.ts";
import type { CommandName, InputOf, Origin, ResultOf } from "./command.ts";
import { EntryQueue } from "./entry-queue.ts";
import type { Journal } from "./journal/journal.ts";
import type { Refusal } from "./refusal.ts";

export type { Origin };

/** How a command is run, beyond who asks for it. */
export interface Manner {
  fence?: Fence;
  /** It is background work for many tenants, which all takes one turn, and keeps no order with its scope's commands. */
  yields?: boolean | undefined;
  /** It is answered at once, even while the store is down, and reaches the journal within this time. */
  journalWithinMs?: number | undefined;
  /** It takes access away, and so takes effect even while the store is down. Its answer still waits for the journal. */
  revokes?: boolean | undefined;
}

/** For work that would be done again if it were lost. It goes to the journal with the next change that cannot wait. */
export const UNHURRIED: Manner = { journalWithinMs: Infinity };
/** For counts of reads, whose loss is in the tenant's favour. */
export const COUNTING_READS: Manner = { journalWithinMs: 30_000 };
/** For a reservation, which its commit carries to the journal anyway. If both are lost, its blob is a stray. */
export const RESERVING: Manner = { journalWithinMs: 1000 };

export type Commit = (entries: Entry[]) => Promise<Report>;

/** Watches over a database that may go back while this process runs. */
export interface Guard {
  /** Commits a batch only to a database that has lost nothing, or has been made safe. */
  commit(entries: Entry[], commit: Commit): Promise<Report>;
  /** Resolves once the database is such a one. A credential is read only after this, or a revoked one could be back. */
  confirm(): Promise<void>;
  /** Records in the store how far this process's commits have got. */
  record(): Promise<void>;
}

/** The one way to write to the database, from any thread. Each call resolves once its batch is durable. */
export interface Committer {
  submit: CommitQueue["submit"];
  readonly journal?: Pick<Journal, "writeChanges"> | undefined;
  readonly guard?: Pick<Guard, "confirm"> | undefined;
}

/** A process's one committer, as its main thread has it. */
export class CommitQueue implements Committer {
  readonly #queue: EntryQueue;
  readonly metrics = new CommitMetrics();
  /** Told the time of the earliest work that a batch scheduled. */
  onScheduled: (dueAtMs: number) => void = () => {};
  guard: Guard | undefined;

  constructor(
    private readonly commit: Commit,
    private readonly maxBatch: number,
    private readonly errorOf: (refusal: Refusal) => Error,
    readonly journal?: Journal,
  ) {
    this.#queue = new EntryQueue(async (entries) => {
      const beganMs = performance.now();
      const committing = this.guard?.commit(entries, commit) ?? commit(entries);
      const { outcomes, costsUs, dueAtMs, recorded } = await (journal?.follow(committing) ?? committing);
      this.metrics.seconds.observe((performance.now() - beganMs) / 1000);
      this.metrics.batchSizes.observe(entries.length);
      this.onScheduled(dueAtMs);
      if (!journal || recorded) return { outcomes, costsUs };
      return { outcomes: outcomes.map((outcome) => ({ ...outcome, isUnrecorded: true })), costsUs };
    }, maxBatch);
  }

  /** Runs a command under its scope's lock. A refusal is thrown as a `PlimsollError`. */
  submit<Name extends CommandName>(name: Name, scopeId: string, input: InputOf<Name>, origin?: Origin & Manner) {
    return this.#commit({ name, scopeId, input, ...origin }) as Promise<ResultOf<Name>>;
  }

  /** A second queue to the same database, for the guard's own commands. */
  unguarded(): CommitQueue {
    return new CommitQueue(this.commit, this.maxBatch, this.errorOf);
  }

  idle(): Promise<void> {
    return this.#queue.idle();
  }

  async #commit(entry: Entry & Manner): Promise<unknown> {
    const { journal } = this;
    const { journalWithinMs, revokes } = entry;
    if (this.#queue.isFullFor(entry))
      throw new PlimsollError("SlowDown", "Too many of your writes are waiting for the database. Try again.");
    if (journal?.isDown && journalWithinMs === undefined && !revokes) await journal.write();
    const outcome = await this.#queue.add(entry);
    if (journalWithinMs !== undefined) journal?.writeWithin(journalWithinMs);
    else if (journal) {
      // A delete may have found nothing only because the key was written through a successor.
      const needsProof = outcome.isUnrecorded && "result" in outcome && !entry.fence;
      // A refusal waits too, since it may tell of a change that is not yet durable.
      const waiting = needsProof ? journal.confirmHeld() : journal.write();
      await waiting.catch(revokes && "result" in outcome ? notYetDurable : undefined);
    }
    if ("result" in outcome) return outcome.result;
    if ("refusal" in outcome) throw this.errorOf(outcome.refusal);
    throw new PlimsollError(outcome.failure.code, undefined, { cause: outcome.failure.cause });
  }
}

function notYetDurable(cause: unknown): never {
  const message =
    "This has taken effect on this server, but the object store has not recorded it yet. Check it when the store is back.";
  throw new PlimsollError("StoreUnavailable", message, { cause });
}

/** Submits a command in a scope that is already chosen. */
export type Submit = <Name extends CommandName>(name: Name, input: InputOf<Name>) => Promise<ResultOf<Name>>;
