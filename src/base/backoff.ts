import timers from "node:timers/promises";

export interface Backoff {
  tries: number;
  /** The longest wait before the second try. It doubles with each, and at least half of it is waited. */
  firstWaitMs: number;
}

/** For work that a client waits for, and will retry itself. */
export const BRIEF: Backoff = { tries: 3, firstWaitMs: 100 };
/** For work that would otherwise have to begin again. It waits for 33 to 65 seconds in all. */
export const PATIENT: Backoff = { tries: 10, firstWaitMs: 200 };

/** As in the AWS SDKs. */
const MAX_WAIT_MS = 20_000;

/** Tries `work` again while its error `mayPass`. Once `signal` is aborted, the last error is thrown. */
export async function retrying<Result>(
  work: () => Promise<Result>,
  mayPass: (error: unknown) => boolean,
  { tries, firstWaitMs }: Backoff,
  signal?: AbortSignal,
): Promise<Result> {
  for (let tried = 1; ; tried++) {
    try {
      return await work();
    } catch (error) {
      if (tried === tries || !mayPass(error)) throw error;
      const waitMs = (Math.min(MAX_WAIT_MS, firstWaitMs * 2 ** (tried - 1)) * (1 + Math.random())) / 2;
      await timers.setTimeout(waitMs, undefined, { signal }).catch(() => Promise.reject(error));
    }
  }
}
