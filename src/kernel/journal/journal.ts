// The journal of a running server: which batches must reach the store and when, and the watch for a successor.
import { Batcher } from "../../base/batcher.ts";
import { explain, PlimsollError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Report } from "../batch.ts";
import type { Session } from "../db/database.ts";
import { Reserve } from "../db/reserve.ts";
import type { StoreFolder } from "../store-folder.ts";
import { DisplacementNote, type JournalClaim, readClaim } from "./claim.ts";
import { segmentKey } from "./listing.ts";
import type { Position, Recorded } from "./outbox.ts";
import { type Place, placeAfter, SEAL } from "./segment.ts";
import { settle } from "./store.ts";
import type { Takeover, TakeoverOrder } from "./takeover.ts";
import { JournalWriter } from "./writer.ts";

/** How often a server looks for a successor's claim. Until it sees one it may still answer reads. */
const LOOK_EVERY_MS = 2000;
/** Records that nobody waits for are sent once there are this many bytes of them. */
const MAX_UNSENT_BYTES = 4 * 2 ** 20;
/** Room that a disk store keeps for the journal, without which nothing could be deleted to make more. */
const RESERVE_BYTES = 8 * 2 ** 20;

/** What a batch needs to know of the journal. */
export interface JournalState {
  confirmed: Position;
  hasRoom: boolean;
}

export class Journal {
  readonly folder: StoreFolder;
  readonly databasePath: string;
  private readonly log: Log;
  /** Resolves, with the reason, when another server has taken over. By then nothing more is acknowledged. */
  readonly displaced: Promise<Error>;
  /** Told the size of each segment that the store has taken. */
  onSegment: (sizeBytes: number) => void = () => {};
  /** The last batch that a caller has waited for. */
  awaitedBatch = 0;
  readonly #writer: JournalWriter;
  readonly #reserve: Reserve | undefined;
  readonly #looks = setInterval(() => void this.lookForSuccessor(), LOOK_EVERY_MS).unref();
  readonly #claimChecks = new Batcher<null, JournalClaim | undefined>(async (callers) => {
    const claim = await readClaim(this.folder, this.#writer.confirmed.generation + 1);
    return callers.map(() => claim);
  }, Infinity);
  #lastBatch: number;
  /** The last batch that changed more than an idle server does. */
  #changedBatch: number;
  #committing: Promise<unknown> | undefined;
  #unsentBytes = 0;
  #deadline: { atMs: number; timer: NodeJS.Timeout } | undefined;
  #hasRoom = false;
  #isLooking = false;
  #hasEnded = false;
  #onDisplaced: (reason: Error) => void = () => {};

  constructor(
    { folder, databasePath, log }: Pick<TakeoverOrder, "folder" | "databasePath" | "log">,
    reader: Session,
    { position, lastBatch }: Pick<Takeover, "position" | "lastBatch">,
  ) {
    this.folder = folder;
    this.databasePath = databasePath;
    this.log = log;
    this.displaced = new Promise((resolve) => {
      this.#onDisplaced = resolve;
    });
    this.#reserve = folder.path ? new Reserve(`${folder.path}/space`) : undefined;
    this.#lastBatch = lastBatch;
    this.#changedBatch = lastBatch;
    const sink = { write: this.#writeSegment.bind(this), onOutage: this.#logOutage.bind(this) };
    this.#writer = new JournalWriter(reader, sink, position);
    this.#writer.send(lastBatch);
  }

  get isDown(): boolean {
    return this.#writer.isDown;
  }

  get state(): JournalState {
    if (!this.#hasRoom) {
      this.#reserve?.growTo(RESERVE_BYTES);
      this.#hasRoom = (this.#reserve?.sizeBytes ?? RESERVE_BYTES) >= RESERVE_BYTES;
    }
    return { confirmed: this.#writer.confirmed, hasRoom: this.#hasRoom };
  }

  /** How many batches the store has yet to confirm. */
  get pendingBatches(): number {
    return this.#lastBatch - this.#writer.confirmed.batch;
  }

  /** Told of each batch as it begins. Its report comes when the batch has been noted. */
  follow(committing: Promise<Report>): Promise<Report> {
    const noted = committing.then((report) => {
      if (report.recorded) this.#noteBatch(report.recorded, report.hasChanged ?? false);
      return report;
    });
    this.#committing = noted.catch(() => {});
    return noted;
  }

  #noteBatch({ batch, sizeBytes }: Recorded, hasChanged: boolean): void {
    this.#unsentBytes = sizeBytes + (this.#writer.sentBatch < this.#lastBatch ? this.#unsentBytes : 0);
    this.#lastBatch = batch;
    if (hasChanged) this.#changedBatch = batch;
    if (this.#unsentBytes >= MAX_UNSENT_BYTES) this.#writer.send(batch);
  }

  /** Resolves once the store has every batch so far, or those through `batch`. */
  write(batch = this.#lastBatch): Promise<void> {
    this.awaitedBatch = Math.max(this.awaitedBatch, batch);
    return this.#writer.write(batch);
  }

  /** Like `write`, but costs nothing where only leases, tasks and the clock have changed. */
  async writeChanges(): Promise<void> {
    // A reader sees a batch before its report arrives from the committer's thread.
    await this.#committing;
    return this.write(this.#changedBatch);
  }

  writeWithin(ms: number): void {
    const atMs = performance.now() + ms;
    if (atMs >= (this.#deadline?.atMs ?? Infinity) || this.#hasEnded) return;
    clearTimeout(this.#deadline?.timer);
    const timer = setTimeout(() => {
      this.#deadline = undefined;
      this.#writer.send(this.#changedBatch);
    }, ms).unref();
    this.#deadline = { atMs, timer };
  }

  /** Rejects if another server had taken over before the call. It stands in for a segment where nothing has changed. */
  async confirmHeld(): Promise<void> {
    if (await this.#claimChecks.add(null)) await this.#giveWay();
    await this.write();
  }

  /** Never rejects: a store that cannot be asked cannot have been claimed through this path either. */
  async lookForSuccessor(): Promise<void> {
    if (this.#isLooking) return;
    this.#isLooking = true;
    const claim = await this.#successor();
    this.#isLooking = false;
    if (claim) await this.#giveWay();
  }

  /** Sends what is left and seals the generation, which tells the next server that this one has stopped. */
  async close(): Promise<void> {
    try {
      if (this.#hasEnded) return;
      await this.write();
      this.#end(new PlimsollError("StoreUnavailable", "The server has stopped."));
      await this.#settle(placeAfter(this.#writer.confirmed), SEAL);
    } catch (error) {
      this.log.warn({ cause: explain(error) }, "the journal was not closed: the next start goes on with it");
      this.#end(PlimsollError.from(error));
    }
  }

  async #writeSegment(place: Place, bytes: Buffer): Promise<void> {
    const held = await this.#settle(place, bytes);
    if (held.equals(bytes)) return this.onSegment(bytes.length);
    if (held.equals(SEAL)) return this.#giveWay();
    // Only this server writes segments of its generation, so the store has damaged an earlier try.
    await this.folder.delete([segmentKey(place)]);
    throw new Error(`${segmentKey(place)} differs from what was written`);
  }

  #settle(place: Place, bytes: Buffer): Promise<Buffer> {
    let tries = 0;
    const attempt = () => {
      this.#hasRoom &&= ++tries === 1;
      return settle(this.folder, segmentKey(place), bytes);
    };
    return this.#reserve ? this.#reserve.spendOn(attempt) : attempt();
  }

  #successor() {
    return this.#claimChecks.add(null).catch(() => undefined);
  }

  async #giveWay(): Promise<void> {
    if (this.#hasEnded) return;
    this.#end(new PlimsollError("StoreUnavailable", "Another server has taken over from this one. Try again."));
    this.#onDisplaced(await new DisplacementNote(this.folder, this.databasePath).write(await this.#successor()));
  }

  #end(reason: Error): void {
    this.#hasEnded = true;
    clearInterval(this.#looks);
    clearTimeout(this.#deadline?.timer);
    this.#writer.stop(reason);
  }

  #logOutage(cause?: unknown): void {
    if (cause === undefined) this.log.info("the store takes the journal again, and so changes are accepted");
    else this.log.error({ cause: explain(cause) }, "the store is not taking the journal, so changes are refused");
  }
}
