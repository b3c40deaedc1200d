import type { Job } from "../job.ts";

/** Each watch has one task, so its scans never overlap. */
export const watch: Job = {
  name: "watch",
  role: "watch",
  concurrency: 8,
  run: async (turn) => (await import("./watch-turn.ts")).takeWatchTurn(turn),
};
