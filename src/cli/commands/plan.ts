import type { Command } from "commander";
import { AdminError, type Plan } from "../../client/index.ts";
import { columnsOf, givenFlags, givenLimits, type LimitOptions, type Scope, withLimits } from "../limits.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../options.ts";
import { printList, printOne } from "../output.ts";

const SCOPES: Scope[] = ["plan", "tenant", "bucket"];
const MAIN = ["name", ...columnsOf("plan"), "tenantQuota.totalMaxBytes"];
const COLUMNS = [
  "name",
  ...columnsOf("plan"),
  ...columnsOf("tenant").map((column) => `tenantQuota.${column}`),
  ...columnsOf("bucket").map((column) => `bucketQuota.${column}`),
];

const emptyIfNew = (error: unknown): Partial<Plan> => {
  if (error instanceof AdminError && error.code === "NoSuchPlan") return {};
  throw error;
};

export function addPlan(program: Command): void {
  const plan = program.command("plan").description("default limits and monthly budgets, shared by tenants");

  remoteCommand(plan, "list", "list plans").action((options: RemoteOptions) =>
    printList(options.format, clientOf(options).plans.list(), COLUMNS, MAIN),
  );
  remoteCommand(plan, "show <name>", "show all of a plan's terms").action(
    async (name: string, options: RemoteOptions) =>
      printOne(options.format, await clientOf(options).plans.get(name), COLUMNS),
  );
  withLimits(
    remoteCommand(plan, "set <name>", "create a plan, or set some of its terms and keep the others"),
    SCOPES,
    "plimsoll plan set team --monthly-work-units 50,000 --total-max-bytes 1TB",
  ).action(async (name: string, options: RemoteOptions & LimitOptions) => {
    if (SCOPES.every((scope) => givenFlags(options, scope).length === 0))
      throw new Error("Say what to set, such as --monthly-work-units or --total-max-bytes. --help lists every term.");
    const { plans } = clientOf(options);
    const { name: _, ...kept } = await plans.get(name).catch(emptyIfNew);
    const terms = {
      ...kept,
      ...givenLimits(options, "plan"),
      tenantQuota: { ...kept.tenantQuota, ...givenLimits(options, "tenant") },
      bucketQuota: { ...kept.bucketQuota, ...givenLimits(options, "bucket", kept.bucketQuota?.maxBytesByKind) },
    };
    await printOne(options.format, await plans.put(name, terms), COLUMNS);
  });
  remoteCommand(plan, "delete <name>", "delete a plan that no tenant is on").action(
    async (name: string, options: RemoteOptions) => {
      await clientOf(options).plans.delete(name);
      await printOne(options.format, { deleted: name });
    },
  );
}
