import { LRUCache } from "lru-cache";
import { MINUTE_MS, rfc3339 } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import type { Calendar } from "./calendar.ts";
import { sumOf } from "./money.ts";
import type { CurrencyBill } from "./pricing.ts";
import { listPayers } from "./queries.ts";
import { everyBill, FIRST_PLACE } from "./statements.ts";

/** A sum of more statements than this is kept for a minute. */
const CHEAP_STATEMENTS = 200;

type Total = Omit<CurrencyBill, "lines">;

async function addUp(session: Session, calendar: Calendar, month: number) {
  const totals = new Map<string, Total>();
  let [statements, unpricedStatements] = [0, 0];
  // A sum needs no particular order, and this one has an index.
  for await (const statement of everyBill(session, calendar, month, FIRST_PLACE, listPayers)) {
    statements += 1;
    if (statement.unpriced) unpricedStatements += 1;
    for (const { currency, total, projectedTotal } of [statement, ...statement.otherCurrencies]) {
      if (currency === null) continue;
      const sum = totals.get(currency);
      totals.set(currency, {
        currency,
        total: sumOf([total, sum?.total ?? "0"], currency),
        projectedTotal: projectedTotal && sumOf([projectedTotal, sum?.projectedTotal ?? "0"], currency),
      });
    }
  }
  return {
    ...calendar.standingOf(month),
    totals: [...totals.values()].sort((a, b) => a.currency.localeCompare(b.currency)),
    statements,
    unpricedStatements,
    asOf: rfc3339(calendar.nowMs),
  };
}

type Revenue = Awaited<ReturnType<typeof addUp>>;

/** The sum of each month's statements. */
export class Revenues {
  readonly #recent = new LRUCache<string, Promise<Revenue>>({ max: 32, ttl: MINUTE_MS });

  constructor(private readonly session: Session) {}

  async of(calendar: Calendar, month: number): Promise<Revenue> {
    const id = `${month} ${calendar.stateOf(month)}`;
    const summing = this.#recent.get(id) ?? addUp(this.session, calendar, month);
    if (!this.#recent.has(id)) this.#recent.set(id, summing);
    let isKept = false;
    try {
      const revenue = await summing;
      isKept = revenue.statements > CHEAP_STATEMENTS;
      return revenue;
    } finally {
      if (!isKept) this.#recent.delete(id);
    }
  }

  /** For when this process has changed what a statement says. */
  forget(): void {
    this.#recent.clear();
  }
}
