import type { Clock } from "../../base/clock.ts";
import type { Watcher } from "../../base/progress.ts";
import type { Settings } from "../../base/settings.ts";
import { Thread } from "../../base/thread.ts";
import type { Outflow } from "../../content/outflow.ts";
import type { Stores } from "../../content/stores/registry.ts";
import type { Db } from "../../kernel/connect.ts";
import type { Checks, CheckThreadApi, CheckThreadData } from "./check-thread.ts";

const PROGRESS_EVERY_MS = 200;

type PieceOf<Name extends keyof Checks> = ReturnType<Checks[Name]> extends AsyncIterable<infer Piece> ? Piece : never;

/** Runs long reads, each on a thread of its own, whose memory goes soon after it ends. Whoever asks does the writing. */
export class CheckRunner {
  constructor(
    readonly db: Db,
    readonly stores: Stores,
    readonly outflow: Outflow,
    readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async *run<Name extends keyof Checks>(
    name: Name,
    input: Parameters<Checks[Name]>[1],
    { report, signal }: Watcher,
  ): AsyncIterable<PieceOf<Name>> {
    signal.throwIfAborted();
    const data: CheckThreadData = {
      settings: this.settings,
      clockMemory: this.clock.memory,
      primaryId: this.stores.primaryId,
    };
    const thread = new Thread<CheckThreadApi>("features/reconcile/check-thread.js");
    const end = () => thread.call("end", []);
    const asking = setInterval(async () => {
      const progress = await thread.call("progress", []);
      if (progress) report(progress);
    }, PROGRESS_EVERY_MS);
    const abort = () => void end().catch(() => {});
    signal.addEventListener("abort", abort);
    let isDone = false;
    try {
      await thread.call("begin", [data, name, input]);
      for (;;) {
        const piece = await thread.call("next", []);
        signal.throwIfAborted();
        isDone = piece?.done === true;
        if (!piece || isDone) return;
        yield piece.value as PieceOf<Name>;
      }
    } finally {
      clearInterval(asking);
      signal.removeEventListener("abort", abort);
      // A check that broke off may have left something open.
      await end().finally(() => (isDone ? thread.release() : thread.stop()));
    }
  }
}
