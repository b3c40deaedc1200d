import type { Clock } from "../../base/clock.ts";
import { PlimsollError } from "../../base/errors.ts";
import { Thread } from "../../base/thread.ts";
import type { ReadTask } from "./database.ts";
import type { ReaderThreadApi } from "./reader-thread.ts";
import type { Value } from "./table.ts";

type ReaderThread = Thread<ReaderThreadApi>;

/** A busy thread would otherwise grow to 48 MiB of new objects, though a page of rows needs only a few. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 24 };

/** Threads that read the embedded database, one read each. One starts whenever a read finds all of them busy. */
export class ReaderThreads {
  readonly #all: ReaderThread[] = [];
  readonly #idle: ReaderThread[] = [];
  #started: Promise<void> | undefined;
  #isClosed = false;

  constructor(
    private readonly path: string,
    private readonly clock: Clock,
  ) {}

  /** Resolves once the first thread has loaded. */
  start(): Promise<void> {
    this.#started ??= this.#onIdleThread((thread) => thread.call("ping", []));
    return this.#started;
  }

  async query(sql: string, params: Value[]): Promise<Value[][]> {
    const rows = await this.#onIdleThread((thread) => thread.call("query", [sql, params]));
    // A message turns each Buffer into a plain Uint8Array.
    for (const row of rows)
      for (let index = 0; index < row.length; index++) {
        const value = row[index];
        if (value instanceof Uint8Array) row[index] = Buffer.from(value.buffer, value.byteOffset, value.length);
      }
    return rows;
  }

  runTask<Input, Output>({ module }: ReadTask<Input, Output>, input: Input): Promise<Output> {
    return this.#onIdleThread((thread) => thread.call("runTask", [module, input])) as Promise<Output>;
  }

  /** Waits for the reads that have begun, and refuses any other. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#all.splice(0).map((thread) => thread.call("close", []).finally(() => thread.release())));
  }

  async #onIdleThread<Result>(work: (thread: ReaderThread) => Promise<Result>): Promise<Result> {
    if (this.#isClosed) throw new PlimsollError("DatabaseUnavailable", undefined, { cause: "it has been closed" });
    const thread = this.#idle.pop() ?? this.#addThread();
    try {
      return await work(thread);
    } finally {
      this.#idle.push(thread);
    }
  }

  #addThread(): ReaderThread {
    const thread: ReaderThread = new Thread("kernel/db/reader-thread.js", undefined, { resourceLimits: HEAP_LIMITS });
    void thread.call("open", [this.path, this.clock.memory]);
    this.#all.push(thread);
    return thread;
  }
}
