// The committer's connection to SQLite, which can still delete when the disk is full.
import type { Clock } from "../../base/clock.ts";
import { hasCode } from "../../base/errors.ts";
import type { Transaction } from "./database.ts";
import { Reserve, STEP_BYTES, sizeOfFile } from "./reserve.ts";
import { LOG_PAGES, Sqlite } from "./sqlite.ts";
import { measurePages, SqliteShrinker } from "./sqlite-shrinker.ts";
import { SqliteWiper } from "./sqlite-wiper.ts";

/** What is kept for deletes. Each adds an event and an audit row, so a larger database keeps more. */
const MIN_SPARE_BYTES = 2 * 2 ** 20;
const MAX_SPARE_BYTES = 32 * 2 ** 20;
const SPARE_SHARE = 1 / 32;

/**
 * Work for every tenant changes pages all over the file, each once. A long log saves nothing then, and all writes wait
 * while it is copied.
 */
const SCATTERED_LOG_PAGES = 256;

/**
 * SQLite starts its log again only at a moment when no reader is in it, and a flood of reads leaves no such moment. So
 * past this length, writes wait a little for the reads under way. One that outlasts the wait, such as a backup, is
 * waited for again only after a while.
 */
const OVERGROWN_LOG_PAGES = LOG_PAGES + 1024;
const READERS_WAIT_MS = 30;
const WAIT_AGAIN_AFTER_MS = 1000;

export class SqliteWriter extends Sqlite {
  readonly #reserve: Reserve;
  readonly #wiper: SqliteWiper;
  readonly #shrinker: SqliteShrinker;
  /** No page may move during a wipe. */
  #wipes = 0;
  /** How much may be written before the files are measured again. */
  #allowedBytes = 0;
  #logPages = LOG_PAGES;
  #mayWaitFromMs = 0;

  static async open(path: string, clock: Clock): Promise<SqliteWriter> {
    const writer = await new Reserve(path).spendOn(async () => new SqliteWriter(path, clock));
    await writer.#shrinker.prepare();
    return writer;
  }

  private constructor(
    private readonly path: string,
    clock: Clock,
  ) {
    super(path, "commit", clock);
    this.#reserve = new Reserve(path);
    this.#wiper = new SqliteWiper(path, this, this.#reserve, () => new Sqlite(path, "read", clock));
    const isBusy = () => this.#wipes > 0 || this.inTransaction;
    this.#shrinker = new SqliteShrinker(path, this, isBusy, () => this.#replenishReserve());
  }

  /** The reserve must cover all by which the main file has yet to grow, or the log could never be emptied and used again. */
  async hasRoomFor(bytes: number): Promise<boolean> {
    this.#allowedBytes -= bytes;
    if (this.#allowedBytes > 0) return true;
    const { totalBytes, unwrittenBytes, unusedBytes } = await this.#measure();
    const spareBytes = Math.min(MAX_SPARE_BYTES, MIN_SPARE_BYTES + totalBytes * SPARE_SHARE);
    const wantedBytes = spareBytes + unwrittenBytes + bytes;
    this.#reserve.growTo(wantedBytes);
    // Until the file shrinks, the room that deleted rows leave is inside it.
    const hasRoom = this.#reserve.sizeBytes + unusedBytes >= wantedBytes;
    this.#allowedBytes = hasRoom ? STEP_BYTES : 0;
    return hasRoom;
  }

  async expectScatteredWrites(areScattered: boolean): Promise<void> {
    const logPages = areScattered ? SCATTERED_LOG_PAGES : LOG_PAGES;
    if (logPages !== this.#logPages) await this.script(`pragma wal_autocheckpoint = ${logPages}`);
    this.#logPages = logPages;
  }

  /** Runs `work` again for as long as room can be made for it. */
  override async transaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    this.#shrinker.noteWrite();
    try {
      await this.#restartOvergrownLog();
      return await super.transaction(work);
    } catch (error) {
      if (!hasCode(error, "DiskFull")) throw error;
      await this.#emptyLog();
      return this.#reserve.spendOn(() => {
        this.#allowedBytes = 0;
        return super.transaction(work);
      });
    }
  }

  async wipe(): Promise<void> {
    this.#wipes += 1;
    await this.#wiper.run().finally(() => this.#wipes--);
    await this.#replenishReserve();
  }

  override async close(): Promise<void> {
    await Promise.all([this.#shrinker.stop(), this.#wiper.stop()]);
    // SQLite would leave a log that it has no room to fold in, and the main file is no database without it.
    await this.#reserve.spendOn(() => this.query("pragma wal_checkpoint(passive)")).catch(() => {});
    await super.close();
    this.#wiper.closeFile();
    // The next start needs the room that the log had, even if the disk has filled meanwhile.
    this.#reserve.growTo(MIN_SPARE_BYTES);
  }

  /** The log has given up its blocks, and the next delete needs them even if the disk fills meanwhile. */
  async #replenishReserve(): Promise<void> {
    this.#allowedBytes = 0;
    await this.hasRoomFor(0);
  }

  async #restartOvergrownLog(): Promise<void> {
    if (this.#wipes > 0 || performance.now() < this.#mayWaitFromMs) return;
    const [[, logPages] = []] = await this.query("pragma wal_checkpoint(noop)");
    if (Number(logPages) > OVERGROWN_LOG_PAGES && !(await this.checkpoint("restart", READERS_WAIT_MS)))
      this.#mayWaitFromMs = performance.now() + WAIT_AGAIN_AFTER_MS;
  }

  /** The log keeps its blocks, and is written again from its start. */
  async #emptyLog(): Promise<void> {
    this.#reserve.giveUp((await this.#measure()).unwrittenBytes);
    await this.#reserve.spendOn(() => this.query("pragma wal_checkpoint(restart)"));
  }

  async #measure() {
    const { totalBytes, freeBytes } = await measurePages(this);
    const fileBytes = sizeOfFile(this.path);
    return {
      totalBytes,
      unwrittenBytes: Math.max(0, totalBytes - fileBytes),
      unusedBytes: freeBytes + Math.max(0, fileBytes - totalBytes),
    };
  }
}
