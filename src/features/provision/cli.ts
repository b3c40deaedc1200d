import { Readable } from "node:stream";
import type { Command } from "commander";
import { formatExactSize } from "../../base/sizes.ts";
import { type ConfirmOptions, confirm, yesOption } from "../../cli/confirm.ts";
import type { CommandSet } from "../../cli/groups.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../../cli/options.ts";
import { plural, printList } from "../../cli/output.ts";
import { resumably, withProgress } from "../../cli/progress.ts";
import type { SheetOutcome, WorkOptions } from "../../client/index.ts";
import { addImport } from "./rgw/cli.ts";
import { type SheetOptions, withSheetOptions } from "./sheet/options.ts";

type Change = SheetOutcome["changes"][number];

/** For people: sizes as they were understood. */
function described(change: Change) {
  const show = (value: Change["to"]) =>
    typeof value === "number" && /bytes/i.test(change.field) ? formatExactSize(value) : value;
  const isNew = change.field === "tenant" || change.field === "bucket";
  return { ...change, from: show(change.from), to: isNew ? "(created)" : (show(change.to) ?? "(removed)") };
}

function addApply(program: Command): void {
  withSheetOptions(
    remoteCommand(program, "apply <file>", "create and update tenants, buckets and limits from .xlsx or CSV"),
  )
    .addOption(yesOption())
    .addHelpText(
      "after",
      `
An empty cell leaves a value as it is, and "none" removes it. Example:
  name,email,plan,totalMaxBytes,bucket,prefix,maxBytes
  acme,it@acme.example,pro,1.5 TB,,,
  acme,,,,acme-home,users/*/,10 GiB`,
    )
    .action(async (path: string, options: RemoteOptions & ConfirmOptions & SheetOptions) => {
      const client = clientOf(options);
      const sheet = await (await import("./sheet/read.ts")).readSheet(path, options);
      async function send(how: WorkOptions & { dryRun?: true }): Promise<Change[]> {
        const { problems, changes } = await client.sheet.apply(sheet.rows, how);
        if (problems.length > 0) throw sheet.refusal(problems);
        return changes;
      }

      const changes = await withProgress((onProgress) => send({ dryRun: true, onProgress }));
      const shown = options.format === "table" ? changes.map(described) : changes;
      if (changes.length > 0 || options.format !== "table")
        await printList(options.format, Readable.from(shown), ["tenant", "bucket", "prefix", "field", "from", "to"]);
      if (changes.length === 0) return console.error(`Nothing to change: all is as ${path} has it.`);
      if (await confirm(options, `Make ${plural(changes.length, "change")}?`))
        console.error(`Made ${plural((await resumably(send)).length, "change")}.`);
    });
}

export const commands: CommandSet = { access: [addApply], migration: [addImport] };
