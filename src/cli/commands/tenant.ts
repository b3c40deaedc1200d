import type { Command } from "commander";
import type { Tenant, TenantChange } from "../../client/index.ts";
import { yesOption } from "../confirm.ts";
import { clientOf, moment, nullIfEmpty, type RemoteOptions, remoteCommand, withLineBreaks } from "../options.ts";
import { type Format, printList, printOne } from "../output.ts";

type ProfileOptions = RemoteOptions &
  Pick<TenantChange, "mayPublish"> &
  Partial<Record<"externalId" | "email" | "plan" | "planExpiresAt" | `billing${"Name" | "Address" | "TaxId"}`, string>>;

const COLUMNS = ["name", "id", "externalId", "email", "createdAt", "plan", "planExpiresAt", "suspended"];

const withProfile = (command: Command) =>
  command
    .option("--external-id <id>", 'its id in your billing system; "" for none')
    .option("--email <address>", 'its contact; "" for none')
    .option("--billing-name <name>", 'its legal name, for its statements; "" for none')
    .option("--billing-address <address>", 'its postal address, with \\n between lines; "" for none', withLineBreaks)
    .option("--billing-tax-id <id>", 'its VAT or other tax number; "" for none')
    .option("--may-publish", "let its bucket policies and ACLs grant access to everyone")
    .option("--no-may-publish", "end all the public access that they grant")
    .option("--plan <name>", 'its plan, which ends an expiry that has passed; "" for none')
    .option(
      "--plan-expires-at <time>",
      'when it goes to the fallback plan, as 2027-03-01 or 30d; "" for never',
      (text) => text && moment(text),
    );

function billingOf({ billingName, billingAddress, billingTaxId }: ProfileOptions): TenantChange["billing"] {
  if ((billingName ?? billingAddress ?? billingTaxId) === undefined) return undefined;
  return { name: nullIfEmpty(billingName), address: nullIfEmpty(billingAddress), taxId: nullIfEmpty(billingTaxId) };
}

const profileOf = ({ externalId, email, plan, planExpiresAt, ...options }: ProfileOptions): TenantChange => ({
  externalId: nullIfEmpty(externalId),
  email: nullIfEmpty(email),
  billing: billingOf(options),
  plan: nullIfEmpty(plan),
  mayPublish: options.mayPublish,
  planExpiresAt: nullIfEmpty(planExpiresAt),
});

function printTenant(format: Format, tenant: Tenant): Promise<void> {
  const { billing, ...rest } = tenant;
  return printOne(format, tenant, [...Object.keys(rest), ...Object.keys(billing).map((field) => `billing.${field}`)]);
}

export function addTenant(program: Command): void {
  const tenant = program.command("tenant").description("the customers who own buckets");

  withProfile(remoteCommand(tenant, "create <name>", "create a tenant")).action(
    async (name: string, options: ProfileOptions) =>
      printTenant(options.format, await clientOf(options).tenants.create({ name, ...profileOf(options) })),
  );
  remoteCommand(tenant, "list", "list tenants; as CSV, in a form that `plimsoll apply` takes back").action(
    async (options: RemoteOptions) =>
      options.format === "csv"
        ? (await import("../../features/provision/sheet/write.ts")).printSheet(clientOf(options), COLUMNS)
        : printList(options.format, clientOf(options).tenants.list(), [
            ...COLUMNS,
            "frozen",
            "planInForce",
            "mayPublish",
          ]),
  );
  remoteCommand(tenant, "show <name>", "show a tenant").action(async (name: string, options: RemoteOptions) =>
    printTenant(options.format, await clientOf(options).tenants.get(name)),
  );
  remoteCommand(tenant, "plans <name>", "show a tenant's plan from each day on which it changed").action(
    (name: string, options: RemoteOptions) =>
      printList(options.format, clientOf(options).statements.planHistory(name), ["from", "plan", "planExpiresAt"]),
  );
  withProfile(remoteCommand(tenant, "update <name>", "change a tenant")).action(
    async (name: string, options: ProfileOptions) => {
      if (Object.values(profileOf(options)).every((value) => value === undefined))
        throw new Error(
          "Say what to change, with --external-id, --email, --billing-name, --billing-address, --billing-tax-id, --plan, --plan-expires-at or --may-publish.",
        );
      await printTenant(options.format, await clientOf(options).tenants.update(name, profileOf(options)));
    },
  );
  for (const [verb, change, about] of [
    ["suspend", { suspended: true }, "refuse a tenant's writes; it can still read and delete"],
    ["resume", { suspended: false }, "let a suspended tenant write again"],
    ["freeze", { frozen: true }, "refuse a tenant's reads, deletes and public links too; it loses nothing"],
    ["unfreeze", { frozen: false }, "give a frozen tenant its files back"],
  ] as const) {
    remoteCommand(tenant, `${verb} <name>`, about).action(async (name: string, options: RemoteOptions) =>
      printTenant(options.format, await clientOf(options).tenants.update(name, change)),
    );
  }
  remoteCommand(tenant, "delete <name>", "delete a tenant that has no buckets; its usage rows stay")
    .option("--purge", "erase its buckets and objects too, and wait until the store has confirmed that")
    .option("--lift-locks", "with --purge, erase versions under governance retention and legal holds too")
    .addOption(yesOption())
    .action(async (name: string, options: RemoteOptions & { purge?: true }) => {
      if (options.purge) return (await import("../../features/recovery/cli/purge.ts")).purge(name, options);
      await clientOf(options).tenants.delete(name);
      await printOne(options.format, { deleted: name });
    });
}
