import type { Command } from "commander";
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

/** A value's fields as text, with `a.b` for a field of a field. */
const fieldsOf = (value: unknown, path = ""): [string, string][] => {
  if (value === null || value === undefined) return [];
  if (typeof value !== "object" || Array.isArray(value)) return [[path, String(value)]];
  return Object.entries(value).flatMap(([name, field]) => fieldsOf(field, path ? `${path}.${name}` : name));
};

/** Whole values, before and after, are too wide for a terminal. */
async function* withChanges(rows: AsyncIterable<AuditRow>) {
  for await (const row of rows) {
    const [before, after] = [new Map(fieldsOf(row.before)), new Map(fieldsOf(row.after))];
    const changes = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
      const [was, is] = [before.get(name), after.get(name)];
      if (was === is) return [];
      return row.before && row.after ? `${name}: ${was ?? "none"} → ${is ?? "none"}` : `${name}: ${is ?? was}`;
    });
    yield { ...row, change: changes.join(", ") || null };
  }
}
