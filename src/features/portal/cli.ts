import { Readable } from "node:stream";
import type { Command } from "commander";
import { type ConfirmOptions, confirm, yesOption } from "../../cli/confirm.ts";
import type { CommandSet } from "../../cli/groups.ts";
import { clientOf, moment, type RemoteOptions, remoteCommand } from "../../cli/options.ts";
import { plural, printList, printOne } from "../../cli/output.ts";
import { resumably, withProgress } from "../../cli/progress.ts";
import type { WorkOptions } from "../../client/index.ts";
import { type SheetOptions, withSheetOptions } from "../provision/sheet/options.ts";

interface TermsOptions extends RemoteOptions {
  mail?: true;
  expiresAt?: string;
}

const withTerms = (command: Command) =>
  command
    .option("--mail", "mail the link, and do not print it")
    .option("--expires-at <time>", "as 2027-03-01, or from now as 14d (default: 7d)", moment);

function termsOf({ mail, expiresAt }: TermsOptions) {
  const expiresInSeconds =
    expiresAt === undefined ? undefined : Math.floor((Date.parse(expiresAt) - Date.now()) / 1000);
  if (expiresInSeconds !== undefined && expiresInSeconds < 1) throw new Error("--expires-at must be in the future.");
  return { mail, expiresInSeconds };
}

async function inviteSheet(
  path: string,
  options: TermsOptions & ConfirmOptions & SheetOptions & { again?: true },
): Promise<void> {
  const client = clientOf(options);
  const sheet = await (await import("../provision/sheet/read.ts")).readSheet(path, options);
  const rows = sheet.rows.map(({ row, name, email }) => ({ row, name, email: email ?? undefined }));
  if (rows.length === 0) throw new Error(`${path} has a header and no rows. Add a row for each tenant.`);
  const order = { rows, ...termsOf(options), again: options.again };
  async function send(dryRun: boolean, work: WorkOptions) {
    const { problems, items } = await client.invitations.createMany({ ...order, dryRun }, work);
    if (problems.length > 0) throw sheet.refusal(problems);
    return items;
  }

  const plan = await withProgress((onProgress) => send(true, { onProgress }));
  const planned = plan.filter(({ outcome }) => outcome === "planned").length;
  // Standard output is to hold one list: the links if they are made, and else the plan.
  const showsPlan = planned === 0 || !options.yes;
  if (showsPlan && (planned === 0 || options.format === "table" || !process.stdin.isTTY))
    await printList(options.format, Readable.from(plan), ["tenant", "email", "outcome"]);
  if (planned === 0) return console.error(`Nobody to invite: all in ${path} are owners, or have been invited.`);
  if (!(await confirm(options, `${options.mail ? "Mail" : "Make"} ${plural(planned, "invitation")}?`))) return;

  const advice = options.mail ? undefined : "The links were not shown, so run it again with --again to replace them.";
  const items = await resumably((work) => send(false, work), advice);
  await printList(options.format, Readable.from(items), ["tenant", "email", "outcome", "url", "expiresAt", "reason"]);
  const failed = items.filter(({ outcome }) => outcome === "failed").length;
  if (failed > 0) throw new Error(`${plural(failed, "invitation")} failed. Run this again to try only those.`);
}

function addOwner(program: Command): void {
  const owner = program.command("owner").description("the people who run a tenant in the portal");

  withTerms(remoteCommand(owner, "invite <tenant>", "make a link that works once, and makes its holder an owner"))
    .option("--email <address>", "where the owner can have login links sent (default with --mail: the tenant's)")
    .action(async (tenant: string, options: TermsOptions & { email?: string }) => {
      const invitation = await clientOf(options).invitations.create(tenant, {
        email: options.email,
        ...termsOf(options),
      });
      await printOne(options.format, invitation, ["id", "tenant", "email", "expiresAt", "url"]);
      if (options.mail) console.error(`Mailed the link to ${invitation.email}.`);
    });
  withSheetOptions(
    withTerms(
      remoteCommand(owner, "invite-all <file>", "invite the tenants of a spreadsheet that have not been invited"),
    ),
  )
    .option("--again", "also replace the invitations that are still open")
    .addOption(yesOption())
    .addHelpText("after", '\nIt reads the columns "name" and "email", so the file of `plimsoll apply` will do.')
    .action(inviteSheet);
  remoteCommand(owner, "list <tenant>", "list a tenant's owners").action((tenant: string, options: RemoteOptions) =>
    printList(options.format, clientOf(options).owners.list(tenant), ["id", "name", "email", "createdAt"]),
  );
  remoteCommand(owner, "revoke <tenant> <id>", "end an owner's token, logins and login links; its keys stay").action(
    async (tenant: string, id: string, options: RemoteOptions) => {
      await clientOf(options).owners.revoke(tenant, id);
      await printOne(options.format, { revoked: id });
    },
  );
}

function addInvitation(program: Command): void {
  const invitation = program.command("invitation").description("the links of `owner invite` that are not yet used");

  remoteCommand(invitation, "list <tenant>", "list a tenant's invitations").action(
    (tenant: string, options: RemoteOptions) =>
      printList(options.format, clientOf(options).invitations.list(tenant), ["id", "email", "expiresAt", "expired"]),
  );
  remoteCommand(invitation, "revoke <tenant> <id>", "revoke an invitation").action(
    async (tenant: string, id: string, options: RemoteOptions) => {
      await clientOf(options).invitations.revoke(tenant, id);
      await printOne(options.format, { revoked: id });
    },
  );
}

export const commands: CommandSet = { access: [addOwner, addInvitation] };
