// The orders of one batch, from the choice of their rows to their results.
import type { Doubt } from "./clock/rows.ts";
import type { Command, Context, Order, Origin, Policy } from "./command.ts";
import { type Charged, COST_US, inputCostUs } from "./cost.ts";
import type { Session } from "./db/database.ts";
import { tasksTable } from "./jobs/rows.ts";
import { Loader, Loading } from "./loader.ts";
import type { Models } from "./model.ts";
import { receiptById, receiptsTable } from "./receipts.ts";
import { Refusal } from "./refusal.ts";
import { newRows } from "./row-set.ts";
import { plainScopes, type ScopeKind } from "./scopes.ts";

/** A scope has one task for each job, and there are fewer jobs than this. */
const MAX_JOBS = 100;

export const tasksOfScope = tasksTable.by(["tenantId"]).atMost(MAX_JOBS);

export class Batch {
  readonly rows;
  readonly rowSets;
  readonly loading: Loading;
  /** The ids of its scopes of each kind, sorted. */
  readonly scopeIds = new Map<ScopeKind, string[]>();
  nowMs = 0;
  doubt: Doubt | undefined;
  /** What each order has cost so far. */
  readonly #charged = new Map<Order, Charged>();
  readonly #changes: Charged = { costUs: 0 };

  constructor(
    private readonly models: Models,
    readonly policy: Policy,
    private readonly orders: Order[],
  ) {
    ({ rows: this.rows, all: this.rowSets } = newRows(this.#changes));
    this.loading = new Loading(this.rows, policy, models.hooks);
    for (const kind of models.scopeKinds) {
      const own = orders.filter((order) => (this.commandOf(order).scopeKind ?? kind) === kind);
      this.scopeIds.set(kind, [...new Set(own.map(({ scopeId }) => scopeId))].sort());
    }
  }

  commandOf({ name }: Order): Command<unknown> {
    return this.models.commands[name] as Command<unknown>;
  }

  /**
   * `lock` is the SQL that locks a row. Scopes come first, and every replica takes them in the same order, so none
   * waits for another that waits for it.
   */
  async load(session: Session, lock: string): Promise<void> {
    const { loading } = this;
    const loaders = [...this.scopeIds].flatMap(([kind, ids]) => {
      const byId = kind.table.by(["tenantId"], lock);
      return ids.map((tenantId) => {
        const loader = new Loader(loading, tenantId);
        loader.find(byId, { tenantId });
        return { kind, loader };
      });
    });
    for (const { kind, loader } of loaders) {
      loader.find(tasksOfScope, { tenantId: loader.scopeId });
      kind.load?.(loader);
    }
    for (const order of this.orders) {
      const loader = new Loader(loading, order.scopeId);
      this.#charged.set(order, loader);
      for (const load of this.commandOf(order).loads) load(loader, order.input);
      if (order.receipt) loader.find(receiptById, order.receipt);
    }
    await loading.run(session);
    if (loading.hasGivenUp) return;
    for (const kind of this.scopeIds.keys()) kind.loadLast?.(loading);
    await loading.run(session);
  }

  /** Returns the order's result, or a `Refusal`. */
  decide(order: Order): unknown {
    const { scopeId, receipt } = order;
    const [earlier] = receipt ? this.rows(receiptsTable).matching(receiptById, receipt) : [];
    if (earlier)
      return earlier.fingerprint === receipt?.fingerprint ? earlier.result : new Refusal("IdempotencyKeyReused");

    const command = this.commandOf(order);
    const kind = command.scopeKind ?? this.models.scopeKinds.find(({ table }) => this.rows(table).get(scopeId));
    const beforeUs = this.#changes.costUs;
    const result = command.decide(this.contextOf(kind ?? plainScopes, scopeId, order), order.input);
    (this.#charged.get(order) as Charged).costUs += this.#changes.costUs - beforeUs;
    if (receipt && !(result instanceof Refusal))
      this.rows(receiptsTable).put({ ...receipt, tenantId: scopeId, result, atMs: this.nowMs });
    return result;
  }

  /** What each order has cost, with an equal share of the rows that no one order asked for. */
  get costsUs(): number[] {
    const { orders } = this;
    const ownUs = orders.map((order) => this.#charged.get(order)?.costUs ?? 0);
    const sharedUs = ownUs.reduce((rest, own) => rest - own, this.loading.costUs + this.#changes.costUs);
    const baseUs = COST_US.command + sharedUs / orders.length;
    return orders.map(({ input }, index) => baseUs + inputCostUs(input) + (ownUs[index] as number));
  }

  /** It brings the scope's time up to `nowMs`. */
  contextOf(scopeKind: ScopeKind, scopeId: string, origin: Origin = {}, nowMs = this.nowMs): Context {
    const { rows, policy, doubt } = this;
    const scope = rows(scopeKind.table).get(scopeId) ?? scopeKind.blank(scopeId);
    scope.clockMs = Math.max(scope.clockMs, nowMs);
    const { actor, isTenant } = origin;
    const isOperator = actor !== undefined && !isTenant;
    return { rows, policy, hooks: this.models.hooks, scope, scopeKind, nowMs, doubt, actor, isOperator };
  }
}
