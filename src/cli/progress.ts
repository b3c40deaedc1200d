// Shows how long work goes, on standard error, so that what is printed for programs stays clean.

import { explain } from "../base/errors.ts";
import type { Progress } from "../base/progress.ts";
import { printable } from "./printable.ts";

/** How often progress is shown. Work that ends within the first interval shows nothing. */
const ON_TERMINAL_EVERY_MS = 250;
const IN_LOG_EVERY_MS = 5000;

function describe({ step, done, total }: Progress): string {
  const count = (value: number) => value.toLocaleString("en-US");
  const figures = total ? `${count(done)} of ${count(total)} (${Math.floor((100 * done) / total)}%)` : count(done);
  return `${printable(step)}: ${figures}`;
}

/**
 * Runs `work`, which may report at any rate. A terminal gets one line that is redrawn; other outputs get a line at
 * intervals.
 */
export async function withProgress<Result>(
  work: (onProgress: (progress: Progress) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  const everyMs = stderr.isTTY ? ON_TERMINAL_EVERY_MS : IN_LOG_EVERY_MS;
  const redraw = (line: string) => stderr.write(`\r\x1b[K${line.slice(0, (stderr.columns || 80) - 1)}`);
  let shownAtMs = performance.now();
  try {
    return await work((progress) => {
      if (performance.now() - shownAtMs < everyMs) return;
      shownAtMs = performance.now();
      if (stderr.isTTY) redraw(describe(progress));
      else stderr.write(`${describe(progress)}\n`);
    });
  } finally {
    if (stderr.isTTY) redraw("");
  }
}

/**
 * As `withProgress`, for work on the server that a second run finishes. If it is cut off once it has begun, by a signal
 * too, the error says how far it got.
 */
export async function resumably<Result>(
  work: (options: { onProgress(progress: Progress): void; signal: AbortSignal }) => Promise<Result>,
  advice = "What was done stays. Run the same command again to finish.",
): Promise<Result> {
  const stop = new AbortController();
  const abort = () => stop.abort();
  let last: Progress | undefined;
  process.once("SIGINT", abort).once("SIGTERM", abort);
  try {
    return await withProgress((show) =>
      work({
        signal: stop.signal,
        onProgress(progress) {
          last = progress;
          show(progress);
        },
      }),
    );
  } catch (error) {
    const { code, status } = error as { code?: unknown; status?: unknown };
    const isCutOff = stop.signal.aborted || (last && (code === "Interrupted" || status === 503));
    if (!isCutOff) throw error;
    const why = stop.signal.aborted ? "Stopped." : explain(error).replace(/ Run it again[^.]*\.$/, "");
    throw new Error(`${why} ${last ? `It got at least as far as ${describe(last)}. ` : ""}${advice}`);
  } finally {
    process.off("SIGINT", abort).off("SIGTERM", abort);
  }
}

/** For work that reports no progress of its own. */
export const withHeartbeat = <Result>(step: string, work: Promise<Result>): Promise<Result> =>
  withProgress((onProgress) => {
    let done = 0;
    const timer = setInterval(() => onProgress({ step: `${step}; seconds so far`, done: ++done }), 1000);
    return work.finally(() => clearInterval(timer));
  });
