import { formatSize } from "../../../base/sizes.ts";
import { clientOf, type RemoteOptions } from "../../../cli/options.ts";
import { plural, printOne } from "../../../cli/output.ts";
import { withProgress } from "../../../cli/progress.ts";
import { agree, type PlanOptions } from "./plan.ts";

export async function purge(name: string, options: RemoteOptions & PlanOptions & { liftLocks?: true }): Promise<void> {
  const { purges } = clientOf(options);
  const plan = await purges.plan(name);
  const isAgreed = await agree(
    options,
    plan.isDeleted
      ? `The tenant "${plan.tenant}" has been deleted. This erases what it left behind.`
      : `This erases the tenant "${plan.tenant}": ${plural(plan.buckets, "bucket")} with ${plural(plan.objects, "object")} of ${formatSize(plan.bytes)}, its keys and all its settings.`,
    ...plan.adopted.map((address) => `It deletes the originals that it adopted in ${address}.`),
    ...plan.watched.map(
      (address) =>
        `It deletes nothing in the watched ${address}. While keys there match a watch's pattern, the tenant is created again.`,
    ),
    plan.locked?.message,
    plan.locked && options.liftLocks && "It lifts governance retention and legal holds.",
    "It cannot be undone. Its usage rows and statements stay, but a statement that is still a draft loses its billing details.",
  );
  if (!isAgreed) return;
  const purged = await withProgress((onProgress) => purges.run(plan, { onProgress, liftLocks: options.liftLocks }));
  await printOne(options.format, purged);
  if (purged.confirmed) return;
  const wayOut =
    plan.adopted.length > 0
      ? " To leave originals that cannot be deleted, run `plimsoll adoption release` on their s3:// address."
      : "";
  throw new Error(
    `The store has not confirmed every deletion (${purged.code}), so the tenant stays, empty and suspended. Mend the cause, run \`plimsoll maintenance resume --all\`, and run this again.${wayOut}`,
  );
}
