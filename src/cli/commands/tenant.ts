import type { Command } from "commander";
import type { TenantChange } from "../../client/index.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../options.ts";
import { printList, printOne } from "../output.ts";

type ProfileOptions = RemoteOptions & { externalId?: string; email?: string };

const withProfile = (command: Command) =>
  command
    .option("--external-id <id>", 'its id in your billing system; "" for none')
    .option("--email <address>", 'its contact; "" for none');

const profileOf = ({ externalId, email }: ProfileOptions): TenantChange => ({
  externalId: externalId === "" ? null : externalId,
  email: email === "" ? null : email,
});

export function addTenant(program: Command): void {
  const tenant = program.command("tenant").description("the customers who own buckets");

  withProfile(remoteCommand(tenant, "create <name>", "create a tenant")).action(
    async (name: string, options: ProfileOptions) =>
      printOne(options.format, await clientOf(options).tenants.create({ name, ...profileOf(options) })),
  );
  remoteCommand(tenant, "list", "list tenants").action((options: RemoteOptions) =>
    printList(options.format, clientOf(options).tenants.list(), ["name", "id", "externalId", "email", "createdAt"]),
  );
  remoteCommand(tenant, "show <name>", "show a tenant").action(async (name: string, options: RemoteOptions) =>
    printOne(options.format, await clientOf(options).tenants.get(name)),
  );
  withProfile(remoteCommand(tenant, "update <name>", "change a tenant")).action(
    async (name: string, options: ProfileOptions) => {
      if (options.externalId === undefined && options.email === undefined)
        throw new Error("Say what to change, with --external-id or --email.");
      await printOne(options.format, await clientOf(options).tenants.update(name, profileOf(options)));
    },
  );
  remoteCommand(tenant, "delete <name>", "delete a tenant that has no buckets; its usage rows stay").action(
    async (name: string, options: RemoteOptions) => {
      await clientOf(options).tenants.delete(name);
      await printOne(options.format, { deleted: name });
    },
  );
}
