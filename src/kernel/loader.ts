// Reads the rows that a batch needs in a few rounds, each with one statement for each way of finding them.
import type { Policy } from "./command.ts";
import { BATCH_US, type Charged, COST_US, loadCostUs } from "./cost.ts";
import { type Session, type Sql, select } from "./db/database.ts";
import type { Lookup, Table } from "./db/table.ts";
import type { Rows } from "./row-set.ts";
import type { Publisher } from "./topics.ts";

/** What the orders that share a batch may load. Their estimates were wrong if they need more. */
const MAX_SHARED_US = 2 * BATCH_US;
const MAX_SHARED_ROWS = MAX_SHARED_US / COST_US.rowLoaded;

const MAX_SELECTED_ROWS = 10_000;

/** What the orders of one batch have asked for. */
export class Loading {
  keys = new Map<Lookup<unknown, unknown>, { keys: unknown[]; askers: Charged[] }>();
  queries: [Table<unknown>, Sql, Charged][] = [];
  steps: (() => void)[] = [];
  /** Whether to give up once more is loaded than a batch's orders may share. */
  isLimited = false;
  costUs = 0;
  readonly #counts = new Map<string, number>();

  constructor(
    readonly rows: Rows,
    readonly policy: Policy,
    readonly hooks: Publisher["hooks"],
  ) {}

  /** Adds to a count that the orders of a batch share, and returns it. */
  count(name: string, added = 0): number {
    const count = (this.#counts.get(name) ?? 0) + added;
    if (added !== 0) this.#counts.set(name, count);
    return count;
  }

  /** If so, some rows are missing, and nothing may be decided. */
  get hasGivenUp(): boolean {
    return this.isLimited && this.costUs >= MAX_SHARED_US;
  }

  /** The first round's statements are sent before this first yields, so they follow any that locked. */
  async run(session: Session): Promise<void> {
    const { rows } = this;
    while (this.keys.size + this.queries.length + this.steps.length > 0) {
      const { keys, queries, steps } = this;
      [this.keys, this.queries, this.steps] = [new Map(), [], []];
      await Promise.all([
        ...[...keys].map(async ([lookup, { keys, askers }]) => {
          const found = await session.lookUp(lookup, keys, this.isLimited ? MAX_SHARED_ROWS : undefined);
          const rowSet = rows(tableOf(lookup));
          for (const [index, some] of found.entries()) {
            checkBound(rowSet.table, some, lookup.maxRows);
            this.#charge(askers[index] as Charged, some);
            rowSet.load(some);
            if (some.length > 1 && some.length === lookup.maxRows) rowSet.noteCutShort(lookup, keys[index]);
          }
        }),
        ...queries.map(async ([table, clause, asker]) => {
          const found = await select(session, table, clause.sql, clause.params);
          checkBound(table, found, MAX_SELECTED_ROWS);
          this.#charge(asker, found);
          rows(table).loadSelected(clause, found);
        }),
      ]);
      if (this.hasGivenUp) return;
      for (const step of steps) step();
    }
  }

  #charge(asker: Charged, found: unknown[]): void {
    const costUs = COST_US.keyAsked + loadCostUs(found);
    asker.costUs += costUs;
    this.costUs += costUs;
  }
}

/** A load without a bound would let one tenant's rows hold up every other tenant. */
function checkBound({ table }: Table<unknown>, found: unknown[], maxRows: number): void {
  if (found.length > maxRows)
    throw new Error(`A command loaded ${found.length} rows of ${table} at once, where it may load ${maxRows}.`);
}

const tableOf = <Row, Key>(lookup: Lookup<Row, Key>) => lookup.view as Table<Row>;

/** How one order asks for rows. */
export class Loader implements Publisher, Charged {
  /** Of the rows that it was the first to ask for. */
  costUs = 0;

  constructor(
    readonly batch: Loading,
    readonly scopeId: string,
  ) {}

  get hooks() {
    return this.batch.hooks;
  }

  /** The rows of earlier rounds. */
  get rows(): Rows {
    return this.batch.rows;
  }

  /** `lookup` must select whole rows, and be unique or state its bound. */
  find<Row, Key>(lookup: Lookup<Row, Key>, key: NoInfer<Key>): void {
    if (!this.rows(tableOf(lookup)).noteLookup(lookup, key)) return;
    const { keys } = this.batch;
    const asked = keys.get(lookup as Lookup<unknown, unknown>) ?? { keys: [], askers: [] };
    if (asked.keys.length === 0) keys.set(lookup as Lookup<unknown, unknown>, asked);
    asked.keys.push(key);
    asked.askers.push(this);
  }

  /** For rows that no lookup can find. `clause` is all that follows the table's name, and must bound them. */
  select<Row>(table: Table<Row>, clause: Sql): void {
    this.batch.queries.push([table as Table<unknown>, clause, this]);
  }

  /** Runs `step` once this round's rows are there. It can ask for more. */
  next(step: () => void): void {
    this.batch.steps.push(step);
  }
}
