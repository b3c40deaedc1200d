import { Calendar } from "../../billing/calendar.ts";
import { closeSome } from "../../billing/closing.ts";
import { FIRST_PLACE } from "../../billing/statements.ts";
import type { PayerPlace } from "../../db/queries/statements.ts";
import type { Job } from "../job.ts";

type Cursor = [month: number, after: PayerPlace];

/** Closes each draft whose days are up, and ends a closing that was interrupted. Its one task is the service's. */
export const statements: Job = {
  name: "statements",
  role: "usage-rollup",
  irreversible: true,
  concurrency: 1,
  async run(turn) {
    const calendar = await Calendar.read(turn.reader);
    const unclosed = calendar.unclosedMonths();
    const isDue = (month: number) => calendar.stateOf(month) === "closing" || calendar.closesAtMs(month) <= turn.nowMs;
    const [month, after]: Cursor | [undefined, PayerPlace] = turn.cursor
      ? JSON.parse(turn.cursor)
      : [unclosed.find(isDue), FIRST_PLACE];
    if (month === undefined) return { nextAtMs: calendar.closesAtMs(unclosed[0] ?? calendar.thisMonth + 1) };
    const next = await closeSome(turn, month, after);
    return { cursor: next ? JSON.stringify([month, next] satisfies Cursor) : "" };
  },
};
