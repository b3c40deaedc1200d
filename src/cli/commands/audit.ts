import type { Command } from "commander";
import { clientOf, type RemoteOptions, remoteCommand } from "../options.ts";
import { printList } from "../output.ts";

export function addAudit(program: Command): void {
  remoteCommand(program, "audit", "every admin write, newest first").action((options: RemoteOptions) =>
    printList(options.format, clientOf(options).audit(), ["at", "actor", "action", "resource", "before", "after"]),
  );
}
