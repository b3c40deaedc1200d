import type { Command } from "commander";
import { columnsOf, flagsOf, givenFlags, givenLimits, type LimitOptions, withLimits } from "../limits.ts";
import { clientOf, remoteCommand, type ScopeOptions, scopeOptions } from "../options.ts";
import { fieldOf, printOne } from "../output.ts";

function quotaOf(options: ScopeOptions) {
  const { tenant, bucket } = options;
  if (bucket !== undefined) return { scope: "bucket", name: bucket, quota: clientOf(options).bucketQuota } as const;
  if (tenant !== undefined) return { scope: "tenant", name: tenant, quota: clientOf(options).tenantQuota } as const;
  throw new Error("Say whose quota, with --tenant or --bucket.");
}

/** Always the limits in force: removing a limit uncovers the plan's, and "no limit" would be untrue. */
async function show(options: ScopeOptions): Promise<void> {
  const { scope, name, quota } = quotaOf(options);
  const limits = await quota.effective(name);
  const { plan, fromPlan } = limits;
  const sourceOf = (column: string) => {
    if (fromPlan.includes(column)) return `from the plan ${plan}`;
    return typeof fieldOf(limits, column) === "number" ? "set directly" : "";
  };
  const columns = options.format === "csv" ? [...columnsOf(scope), "plan", "fromPlan"] : columnsOf(scope);
  await printOne(options.format, limits, columns, plan === null ? undefined : sourceOf);
}

export function addQuota(program: Command): void {
  const parent = program.command("quota").description("the limits of a tenant or a bucket");

  withLimits(
    scopeOptions(remoteCommand(parent, "set", "set some limits, and keep the others")),
    ["bucket", "tenant"],
    "plimsoll quota set --bucket photos --max-bytes 10GiB",
  ).action(async (options: ScopeOptions & LimitOptions) => {
    const { scope, name, quota } = quotaOf(options);
    const otherScope = scope === "bucket" ? "tenant" : "bucket";
    const [misplaced] = givenFlags(options, otherScope);
    const advice = `For a ${scope}, give any of ${flagsOf(scope).join(", ")}.`;
    if (misplaced) throw new Error(`${misplaced} is for a ${otherScope}. ${advice}`);
    if (givenFlags(options, scope).length === 0) throw new Error(advice);

    const keptKinds = scope === "bucket" && options.maxBytesByKind ? (await quota.get(name)).maxBytesByKind : null;
    await quota.update(name, givenLimits(options, scope, keptKinds));
    await show(options);
  });

  scopeOptions(remoteCommand(parent, "show", "show the limits in force, and which are the plan's")).action(show);

  scopeOptions(remoteCommand(parent, "remove", "remove all the limits that were set directly")).action(
    async (options: ScopeOptions) => {
      const { name, quota } = quotaOf(options);
      await quota.remove(name);
      await show(options);
    },
  );
}
