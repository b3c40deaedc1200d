import type { Command } from "commander";
import { clientOf, type RemoteOptions, remoteCommand } from "../options.ts";
import { printOne } from "../output.ts";

export function addBudget(program: Command): void {
  remoteCommand(program, "budget", "a tenant's work units and egress this month")
    .requiredOption("--tenant <name>", "whose budget")
    .action(async (options: RemoteOptions & { tenant: string }) =>
      printOne(options.format, await clientOf(options).tenants.budget(options.tenant)),
    );
}
