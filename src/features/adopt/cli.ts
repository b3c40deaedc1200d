import { type Command, Option } from "commander";
import { formatSize } from "../../base/sizes.ts";
import { type ConfirmOptions, confirm, yesOption } from "../../cli/confirm.ts";
import { foreignAccess, withForeignAccess } from "../../cli/foreign.ts";
import type { CommandSet } from "../../cli/groups.ts";
import { clientOf, type RemoteOptions, remoteCommand } from "../../cli/options.ts";
import { printList, printOne } from "../../cli/output.ts";
import { resumably, withProgress } from "../../cli/progress.ts";
import type { AdoptionPlan, PlimsollClient } from "../../client/index.ts";
import type { AdoptOptions } from "./options.ts";
import { DELETION_WARNING, describeAmount, describeTerms, printTally } from "./output.ts";

const COLUMNS = ["bucket", "tenant", "source", "endpoint", "accessKeyId", "createdAt", "caughtUpAt"];

function addAdopt(program: Command): void {
  withForeignAccess(
    remoteCommand(
      program,
      "adopt <source>",
      "make the objects under s3://bucket/prefix a bucket's own, where they lie",
    ),
  )
    .option("--bucket <name>", "the bucket that gets them; with --by, a name such as '{tenant}-files'")
    .option("--tenant <name>", "its owner; with this, both are created if need be")
    .addOption(
      new Option("--by <pattern>", "give each tenant's folder a bucket, by a pattern such as '{tenant}/'").conflicts(
        "tenant",
      ),
    )
    .option("--no-tags", "leave the objects' tags behind, which saves a request for each")
    .option("--keep-prefix", "keep the source's prefix in the keys")
    .option("--over-limits", "adopt all, though that passes a limit")
    .addOption(yesOption())
    .addHelpText("after", `\nRun it again to catch up with the source.\n${DELETION_WARNING}`)
    .action(adopt);

  const adoption = program.command("adoption").description("buckets whose objects lie in another bucket");
  remoteCommand(adoption, "list", "list adoptions").action((options: RemoteOptions) =>
    printList(options.format, clientOf(options).adoptions.list(), COLUMNS),
  );
  remoteCommand(adoption, "history <tenant>", "what an import will not bring back under a tenant's name").action(
    async (tenant: string, options: RemoteOptions) =>
      printOne(options.format, await clientOf(options).adoptions.history(tenant)),
  );
  remoteCommand(adoption, "release <bucket>", "undo an adoption, and leave the originals as they are")
    .addOption(yesOption())
    .addHelpText("after", "\nName a bucket that has been deleted by its source, as s3://bucket/prefix.")
    .action(release);
}

async function adopt(address: string, options: AdoptOptions): Promise<void> {
  const admin = clientOf(options);
  const { bucket, tenant, by, keepPrefix, overLimits, tags, format } = options;
  const { path: _, timeoutMs: __, ...source } = foreignAccess(address, options);
  if (by !== undefined) return (await import("./by-pattern.ts")).adoptByPattern(admin, source, by, options);
  if (bucket === undefined) throw new Error("Name the bucket that gets them with --bucket, or give --by '{tenant}/'.");
  const request = { bucket, tenant, source, keepPrefix, tags };
  // Without a terminal to confirm at, counting first would only list the source twice.
  const plan = await withProgress((onProgress) =>
    admin.adoptions.plan({ ...request, count: !options.yes }, { onProgress }),
  );

  const from = `s3://${source.bucket}/${source.prefix}`;
  const lines = [
    `${plan.catchesUp ? "Catch up with" : "Adopt"} ${from} at ${source.endpoint ?? "AWS"}, without copying.`,
    plan.createsTenant && `Create the tenant "${plan.tenant}".`,
    plan.createsBucket && `Create the bucket "${bucket}".`,
    `${from}KEY becomes ${bucket}/${keepPrefix ? source.prefix : ""}KEY, billed to "${plan.tenant}" from its adoption.`,
    describeTerms([plan], source),
  ];
  console.error(lines.filter(Boolean).join("\n"));
  if (plan.tally) await printTally(format, plan.tally);
  if (!overLimits) await checkRoom(admin, bucket, plan);
  if (!(await confirm(options, "Adopt them?"))) return;

  const tally = await resumably((work) => admin.adoptions.adopt({ ...request, overLimits }, work));
  await printTally(format, tally);
  console.error(`Adopted ${describeAmount(tally.new)}. Run this again to catch up with later changes in the source.`);
}

/** The server checks every limit as it adopts. Checking first avoids most runs that it would stop half way. */
async function checkRoom(admin: PlimsollClient, bucket: string, plan: AdoptionPlan): Promise<void> {
  if (!plan.tally || plan.createsTenant) return;
  const neededBytes = plan.tally.new.bytes - plan.tally.missing.bytes;
  const accounts = {
    [`tenant "${plan.tenant}"`]: await admin.stats.tenant(plan.tenant),
    ...(!plan.createsBucket && { [`bucket "${bucket}"`]: await admin.stats.bucket(bucket) }),
  };
  for (const [name, { availableBytes }] of Object.entries(accounts)) {
    if (availableBytes === null || neededBytes <= availableBytes) continue;
    throw new Error(
      `This needs ${formatSize(neededBytes)}, and the ${name} has room for ${formatSize(availableBytes)}. Raise its limit, or add --over-limits.`,
    );
  }
}

async function release(bucket: string, options: RemoteOptions & ConfirmOptions): Promise<void> {
  const { adoptions } = clientOf(options);
  const plan = await withProgress((onProgress) => adoptions.release(bucket, { dryRun: true, onProgress }));
  const amount = describeAmount(plan.released);
  const act = bucket.startsWith("s3://") ? `Give up deleting ${amount}` : `Take ${amount} out of "${bucket}"`;
  console.error(`${act}. The originals stay in ${plan.source}.`);
  if (!(await confirm(options, "Release them?"))) return;
  const { source, released } = await withProgress((onProgress) => adoptions.release(bucket, { onProgress }));
  await printOne(options.format, { bucket, source, ...released });
}

export const commands: CommandSet = { migration: [addAdopt] };
