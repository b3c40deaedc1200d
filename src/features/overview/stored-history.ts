import { LRUCache } from "lru-cache";
import { dayOf, formatDay, HOUR_MS } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import { closingBytesOn } from "./queries.ts";

/** What everyone stored, day by day. A day takes a row for each bucket to sum, so those that have ended are kept. */
export class StoredHistory {
  /** Entries expire only so that late or deleted usage rows show in the end. */
  readonly #ended = new LRUCache<number, number>({ max: 400, ttl: HOUR_MS });

  constructor(private readonly reader: Session) {}

  async lastDays(count: number): Promise<{ day: string; closingBytes: number }[]> {
    const today = dayOf(await this.reader.nowMs());
    const days = [];
    for (let day = today - count + 1; day <= today; day++) {
      let closingBytes = this.#ended.get(day);
      if (closingBytes === undefined) {
        closingBytes = await closingBytesOn(this.reader, day);
        if (day < today) this.#ended.set(day, closingBytes);
      }
      days.push({ day: formatDay(day), closingBytes });
    }
    return days;
  }
}
