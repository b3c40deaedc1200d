import type { Command } from "commander";
import { changesIn } from "../../base/changes.ts";
import type { AuditRow } from "../../client/index.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../options.ts";
import { printList } from "../output.ts";

const EVENT = ["at", "actor", "action", "resource"];

export function addAudit(program: Command): void {
  remoteCommand(program, "audit", "every admin write, newest first").action((options: RemoteOptions) => {
    const { format } = options;
    const rows = clientOf(options).audit();
    return format === "table"
      ? printList(format, withChanges(rows), [...EVENT, "change"])
      : printList(format, rows, [...EVENT, "before", "after"]);
  });
}

/** Whole values, before and after, are too wide for a terminal. */
async function* withChanges(rows: AsyncIterable<AuditRow>) {
  for await (const row of rows) {
    const changes = changesIn(row).map(({ name, was, is }) =>
      row.before && row.after ? `${name}: ${was ?? "none"} → ${is ?? "none"}` : `${name}: ${is ?? was}`,
    );
    yield { ...row, change: changes.join(", ") || null };
  }
}
