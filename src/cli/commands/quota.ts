import type { Command } from "commander";
import { flagOf } from "../../base/settings.ts";
import {
  clientOf,
  countLimit,
  NO_LIMIT,
  remoteCommand,
  type ScopeOptions,
  scopeOptions,
  sizeLimit,
} from "../options.ts";
import { printOne } from "../output.ts";

const LIMITS = [
  { name: "maxBytes", scope: "bucket", kind: "size", about: "bytes in a bucket" },
  { name: "maxObjects", scope: "bucket", kind: "count", about: "objects in a bucket" },
  { name: "maxBytesPerObject", scope: "bucket", kind: "size", about: "the size of one object in a bucket" },
  { name: "totalMaxBytes", scope: "tenant", kind: "size", about: "bytes in all of a tenant's buckets" },
  { name: "totalMaxObjects", scope: "tenant", kind: "count", about: "objects in all of a tenant's buckets" },
  { name: "maxBuckets", scope: "tenant", kind: "count", about: "a tenant's buckets" },
] as const;

type LimitOptions = ScopeOptions & Partial<Record<(typeof LIMITS)[number]["name"], number | typeof NO_LIMIT>>;

function quotaOf(options: ScopeOptions) {
  const { tenant, bucket } = options;
  if (bucket !== undefined) return { scope: "bucket", name: bucket, quota: clientOf(options).bucketQuota } as const;
  if (tenant !== undefined) return { scope: "tenant", name: tenant, quota: clientOf(options).tenantQuota } as const;
  throw new Error("Say whose quota, with --tenant or --bucket.");
}

export function addQuota(program: Command): void {
  const parent = program.command("quota").description("the limits of a tenant or a bucket");

  const set = scopeOptions(remoteCommand(parent, "set", "set some limits, and keep the others"));
  for (const { name, kind, about } of LIMITS)
    set.option(`${flagOf(name)} <${kind}>`, `${about}, or "none"`, kind === "size" ? sizeLimit : countLimit);
  set
    .addHelpText(
      "after",
      "\nGB is 10^9 bytes; GiB and G are 2^30.\nExample: plimsoll quota set --bucket photos --max-bytes 10GiB",
    )
    .allowExcessArguments()
    .action(async (options: LimitOptions) => {
      if (set.args.length > 0)
        throw new Error(`"${set.args[0]}" follows no option. Write a size as 10GB, or in quotes as "10 GB".`);
      const { scope, name, quota } = quotaOf(options);
      const given = LIMITS.filter((limit) => options[limit.name] !== undefined);
      const misplaced = given.find((limit) => limit.scope !== scope);
      if (given.length === 0 || misplaced) {
        const flags = LIMITS.filter((limit) => limit.scope === scope).map((limit) => flagOf(limit.name));
        throw new Error(
          `${misplaced ? `${flagOf(misplaced.name)} is for a ${misplaced.scope}. ` : ""}For a ${scope}, give any of ${flags.join(", ")}.`,
        );
      }
      const limits = Object.fromEntries(
        given.map((limit) => [limit.name, options[limit.name] === NO_LIMIT ? null : options[limit.name]]),
      );
      await printOne(options.format, await quota.update(name, limits));
    });

  scopeOptions(remoteCommand(parent, "show", "show the limits")).action(async (options: ScopeOptions) => {
    const { name, quota } = quotaOf(options);
    await printOne(options.format, await quota.get(name));
  });

  scopeOptions(remoteCommand(parent, "remove", "remove all the limits")).action(async (options: ScopeOptions) => {
    const { name, quota } = quotaOf(options);
    await quota.remove(name);
    await printOne(options.format, await quota.get(name));
  });
}
