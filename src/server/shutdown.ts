// Closes a server's parts in order, and in bounded time whatever its clients, its store or its database do.
import { setMaxListeners } from "node:events";
import type { Log } from "../base/log.ts";

/** How long each part may still take to close once the deadline has passed. */
const GRACE_MS = 5000;

interface Closable {
  close(): Promise<void>;
}

export class Shutdown {
  readonly #closers: (() => Promise<void>)[] = [];
  readonly #stopping = new AbortController();
  readonly #overdue = new AbortController();
  #deadlineMs = Infinity;
  /** Aborts when the stop begins: no new work should start. */
  readonly stopping: AbortSignal = this.#stopping.signal;
  /** Aborts at the deadline: work that is still under way is cut off. */
  readonly overdue: AbortSignal = this.#overdue.signal;

  constructor(
    private readonly waitMs: number,
    private readonly log: Log,
  ) {
    // Each long request listens, and Node would warn of a leak at the eleventh.
    setMaxListeners(0, this.stopping);
  }

  /** A part that does not close in time is abandoned, which is as safe as a crash. */
  add<Part extends Closable>(name: string, part: Part): Part {
    this.#closers.push(async () => {
      let timer: NodeJS.Timeout | undefined;
      const givenUp = new Promise<void>((resolve) => {
        const giveUp = () => resolve(this.log.warn(`gave up waiting for ${name}`));
        timer = setTimeout(giveUp, Math.max(0, this.#deadlineMs - performance.now()) + GRACE_MS);
      });
      await Promise.race([part.close(), givenUp]).finally(() => clearTimeout(timer));
    });
    return part;
  }

  /** Closes the parts, last added first. */
  async run(): Promise<void> {
    this.#deadlineMs = performance.now() + this.waitMs;
    const deadline = setTimeout(() => this.#overdue.abort(), this.waitMs);
    this.#stopping.abort();
    try {
      for (const close of this.#closers.splice(0).reverse()) await close();
    } finally {
      clearTimeout(deadline);
    }
  }
}
