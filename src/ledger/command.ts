// The commands that lock a tenant.
import type { Command, Context, Load } from "../kernel/command.ts";
import type { Loader } from "../kernel/loader.ts";
import { Refusal } from "../kernel/refusal.ts";
import { blankScope, type ScopeKind } from "../kernel/scopes.ts";
import { Topic } from "../kernel/topics.ts";
import { emptyAccount } from "./counters.ts";
import type { Overrun, Overspend } from "./overruns.ts";
import { loadPacksOfVersions } from "./pack-loads.ts";
import { planInForce } from "./plans.ts";
import { priceUnitOf } from "./rows/prices.ts";
import type { Plan, Tenant } from "./rows.ts";
import { plansTable, tenantsTable } from "./tables.ts";

declare module "../kernel/command.ts" {
  interface Policy {
    /** How long released content is kept for readers that this process cannot see. */
    readerGraceMs: number;
    /** The plan of a tenant whose own has expired. */
    fallbackPlan: string;
    /** Work units a month for all tenants together. */
    serviceAllowance?: number | undefined;
  }
}

export interface Txn extends Context {
  tenant: Tenant;
  /** The tenant's plan that is now in force. */
  plan: Plan | undefined;
}

export const limitRefused = new Topic<Txn, Overrun | Overspend>();

export function noteRefusal(txn: Txn, details: Overrun | Overspend): void {
  details.priceUnit = priceUnitOf(txn.plan?.prices);
  limitRefused.publish(txn, details);
}

export const planByName = plansTable.by(["name"]);

/** A tenant's plan is always loaded with the fallback. */
export function loadPlan(loader: Loader, { plan }: { plan?: string | null | undefined }): void {
  for (const name of plan ? [plan, loader.batch.policy.fallbackPlan] : []) loader.find(planByName, { name });
}

export const tenantScopes: ScopeKind<Tenant> = {
  table: tenantsTable,
  load: (loader) => loader.next(() => loadPlan(loader, loader.rows(tenantsTable).get(loader.scopeId) ?? {})),
  loadLast: loadPacksOfVersions,
  blank: (tenantId) => ({
    ...blankScope(tenantId),
    ...emptyAccount(""),
    live: false,
    externalId: null,
    email: null,
    billing: null,
    keyId: null,
    plan: null,
    planExpiresAtMs: null,
    isExpiryAnnounced: false,
    nextSelfBoostAtMs: null,
    suspended: false,
    frozen: false,
    mayPublish: false,
    restrictedAtMs: null,
    createdAtMs: 0,
    maxBuckets: null,
    ownerLimits: null,
    maxOverheadBytes: null,
    buckets: 0,
    peakBytes: 0,
    unpackedBytes: 0,
    deadBytes: 0,
    month: 0,
    workUnits: 0,
    prepaidUnits: 0,
    egressBytes: 0,
    lastEventNumber: 0,
    lastFeedNumber: 0,
    lockSummary: null,
    subscriptions: null,
    warnings: null,
  }),
};

/** `context` must be of a tenant's scope. */
export function txnOf(context: Context): Txn {
  const { rows, nowMs, policy } = context;
  const tenant = context.scope as Tenant;
  const plan = planInForce(tenant, nowMs, policy.fallbackPlan, (name) => rows(plansTable).get(name));
  return Object.assign(context, { tenant, plan });
}

export function command<Input = never, Result = unknown>(
  loads: Load<NoInfer<Input>>[],
  decide: (txn: Txn, input: Input) => Result,
) {
  return {
    scopeKind: tenantScopes as ScopeKind,
    loads,
    decide(context, input) {
      const txn = txnOf(context);
      const result = decide(txn, input);
      if (result instanceof Refusal && result.details) noteRefusal(txn, result.details as Overrun | Overspend);
      return result;
    },
  } as Command<Input, Exclude<Result, Refusal>>;
}

/** Makes the `decide` of a command that is refused unless its tenant exists. */
export const ifLive =
  <Input, Result>(decide: (txn: Txn, input: Input) => Result) =>
  (txn: Txn, input: Input) =>
    txn.tenant.live ? decide(txn, input) : new Refusal("NoSuchTenant");
