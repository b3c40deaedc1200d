// Erases what deleted rows have left in the embedded database and its log, while writes go on.
//
// SQLite has no way to do that: VACUUM holds up every write until it has copied the whole database, and secure_delete
// taxes every delete, yet misses older ones and the stale copies that a page keeps of rows that have moved.
import { setImmediate as letOthersRun, setTimeout as wait } from "node:timers/promises";
import type { Reserve } from "./reserve.ts";
import type { Sqlite } from "./sqlite.ts";
import { SqliteFile } from "./sqlite-file.ts";

/** How long a batch of writes may be kept waiting by the pass over the file, and by a checkpoint's wait for readers. */
const SLICE_MS = 2;
const READERS_WAIT_MS = 10;
const RETRY_MS = 100;

/**
 * It shares the committer's thread and connection. A batch awaits no I/O, so one runs only where this awaits a timer or
 * a sync, and never between two statements.
 */
export class SqliteWiper {
  readonly #closing = new AbortController();
  #file: SqliteFile | undefined;
  #lastRun: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly path: string,
    private readonly writer: Sqlite,
    private readonly reserve: Reserve,
    private readonly openReader: () => Sqlite,
  ) {}

  /** Resolves once nothing that was deleted before the call can be read in the files. */
  run(): Promise<void> {
    const run = this.#lastRun.then(() => this.#wipe());
    this.#lastRun = run.catch(() => {});
    return run;
  }

  async stop(): Promise<void> {
    this.#closing.abort();
    await this.#lastRun;
  }

  /** Call it after the writer has closed. */
  closeFile(): void {
    this.#file?.close();
  }

  async #wipe(): Promise<void> {
    const { signal } = this.#closing;
    await letOthersRun(undefined, { signal });
    this.#file ??= new SqliteFile(this.path);
    const [file, writer, reader] = [this.#file, this.writer, this.openReader()];
    try {
      await reader.query("begin");
      // While a reader is at a snapshot that needs none of the log, no checkpoint may write to the main file.
      await this.#checkpoint("truncate", reader);
      const roots = (await reader.query("select rootpage from sqlite_schema where rootpage > 0")).map(Number);
      file.wipeTrunks();
      // From here on, a page that is freed is cleared. The writer's cache has pages as they were before a wipe.
      await writer.script("pragma secure_delete = on; pragma shrink_memory");
      let sliceEndsMs = 0;
      for (const _ of file.wipePages([1, ...roots])) {
        if (performance.now() < sliceEndsMs) continue;
        await letOthersRun(undefined, { signal });
        sliceEndsMs = performance.now() + SLICE_MS;
      }
      await file.sync();

      await this.#checkpoint("full", reader);
      file.wipeLoggedPages();
      await writer.script("pragma shrink_memory");
      await file.sync();
      await this.#checkpoint("truncate", reader);
    } finally {
      await reader.close();
      await writer.script("pragma secure_delete = off");
    }
  }

  /**
   * Brings the main file up to date, as soon as other readers allow. `reader` is at the newest snapshot afterwards,
   * and also between tries, where it keeps SQLite from starting the log again and forgetting what it held.
   */
  async #checkpoint(mode: "full" | "truncate", reader: Sqlite): Promise<void> {
    const { writer, reserve } = this;
    for (;;) {
      await reader.query("commit");
      const isDone = await reserve.spendOn(() => writer.checkpoint(mode, READERS_WAIT_MS));
      await reader.script("begin; select count(*) from sqlite_schema");
      if (isDone) return;
      await wait(RETRY_MS, undefined, { signal: this.#closing.signal });
    }
  }
}
