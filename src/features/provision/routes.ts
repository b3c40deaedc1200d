import pMap from "p-map";
import { listTenants } from "../../accounts/queries.ts";
import { type Api, EVERY_ROLE } from "../../api/api.ts";
import { byName, readPage } from "../../api/paging.ts";
import { setFolderQuota } from "../../api/routes/folders.ts";
import { PageQuery, pageOf } from "../../api/schemas.ts";
import { PlimsollError } from "../../base/errors.ts";
import { rfc3339 } from "../../base/time.ts";
import type { InputOf, Order } from "../../kernel/command.ts";
import type { Origin } from "../../kernel/committer.ts";
import { tenantQuotaOf } from "../../ledger/quotas.ts";
import { everyWatch, planSheet, planWatchedPrefixes, profileOf, type Step } from "./plan.ts";
import { Sheet, SheetOutcome, SheetTenant } from "./schemas.ts";
import { watchedAddresses } from "./watched.ts";

const TENANTS_AT_ONCE = 64;

export function routes(api: Api) {
  const { db, models, settings, gate } = api.services;
  const { reader, committer } = db;
  // What an operator does spends no allowance, and releases nothing.
  const policy = { ...settings, serviceAllowance: undefined, readerGraceMs: 0 };

  function carryOut({ name, scopeId: tenantId, input }: Order, origin: Origin): Promise<unknown> {
    if (name !== "setFolderQuota") return committer.submit(name, tenantId, input as never, origin);
    const { bucketId, prefix, ...change } = input as InputOf<"setFolderQuota">;
    return setFolderQuota(api.services, { tenantId, bucketId }, prefix, change, origin);
  }

  /** Every step has been rehearsed, so only an outage, or another operator, can stop one. */
  async function carryOutAll(steps: Step[], origin: Origin): Promise<void> {
    for (const step of steps) {
      await carryOut(step, origin).catch((cause) => {
        const { code, message } = PlimsollError.from(cause);
        throw new PlimsollError(
          code,
          `Row ${step.row}: ${message} Other rows may have been applied. Run it again to finish.`,
          { cause },
        );
      });
      gate.terms.forget(step.scopeId);
    }
  }

  return [
    api.work(
      "POST /sheet",
      {
        summary: "Create and change tenants, buckets and limits to match some rows",
        body: Sheet,
        maxBodyBytes: 64 * 2 ** 20,
        reply: SheetOutcome,
      },
      async ({ body, origin, report, signal }) => {
        const rows = body.rows.map((row) =>
          row.planExpiresAt ? { ...row, planExpiresAt: rfc3339(Date.parse(row.planExpiresAt)) } : row,
        );
        const plan = await planSheet(reader, { models, policy }, rows, { report, signal });
        const watchOrders = await planWatchedPrefixes(reader, rows, plan);
        const { runs, changes, problems } = plan;
        if (problems.length > 0)
          return { applied: false, problems: problems.sort((a, b) => a.row - b.row), changes: [] };
        if (body.dryRun) return { applied: false, problems, changes };

        let done = 0;
        const run = async (steps: Step[]) => {
          await carryOutAll(steps, origin);
          report({ step: "tenants changed", done: ++done, total: runs.length });
        };
        report({ step: "tenants changed", done, total: runs.length });
        await pMap(runs, run, { concurrency: TENANTS_AT_ONCE, signal });
        for (const order of watchOrders) await carryOut(order, origin);
        return { applied: true, problems, changes };
      },
    ),

    api.route(
      "GET /sheet",
      {
        summary: "List tenants with their own limits and watched prefixes",
        alsoFor: EVERY_ROLE,
        query: PageQuery,
        reply: pageOf(SheetTenant),
      },
      async ({ query }) => {
        const { rows, next } = await readPage(query, (after, limit) => listTenants(reader, after ?? "", limit), byName);
        const watched = watchedAddresses(await everyWatch(reader));
        const items = rows.map((tenant) => ({
          id: tenant.tenantId,
          name: tenant.name,
          createdAt: rfc3339(tenant.createdAtMs),
          ...profileOf(tenant),
          ...tenantQuotaOf(tenant),
          watchedPrefixes: watched.get(tenant.name) ?? [],
        }));
        return { items, next };
      },
    ),
  ];
}
