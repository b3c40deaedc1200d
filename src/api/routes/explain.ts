import { folderAt } from "../../accounts/folders.ts";
import { fullestFolders } from "../../accounts/fullest-folders.ts";
import { largestFolders } from "../../accounts/largest-folders.ts";
import { plansInForce } from "../../accounts/plans.ts";
import { bucketNamed, bucketPages, tenantNamed } from "../../accounts/queries.ts";
import { chargedSlots } from "../../accounts/space.ts";
import { PlimsollError } from "../../base/errors.ts";
import { chargedBytes, chargedObjects, shareOfLimit } from "../../ledger/counters.ts";
import { prefixesCovering } from "../../ledger/folders.ts";
import { bucketLimits, folderLimits, tenantLimits } from "../../ledger/plans.ts";
import type { FolderQuota } from "../../ledger/quotas.ts";
import type { Folder } from "../../ledger/rows/folders.ts";
import type { Bucket, Counters, Tenant } from "../../ledger/rows.ts";
import { sampledMeters } from "../../ledger/sampled.ts";
import { spendingOf } from "../../ledger/work.ts";
import { type Api, EVERY_ROLE } from "../api.ts";
import { cancelSlots, remedies } from "../remedies.ts";
import { ExplainQuery, Explanation, LargestFolders } from "../schemas/explain.ts";
import { renderLocked } from "../schemas/locked.ts";
import { ownedBucket } from "./buckets.ts";
import { prefixFigures } from "./folders.ts";

const [BUCKETS_SHOWN, LIMITS_SHOWN, SLOTS_SHOWN] = [10, 20, 10];

type Gauge = Explanation["limits"][number];

type Reading = [limitValue: number | null | undefined, used: number];

const gaugesOf = (title: Pick<Gauge, "scope" | "bucket" | "prefix">, readings: Record<string, Reading> = {}): Gauge[] =>
  Object.entries(readings).flatMap(([limit, [limitValue, used]]) =>
    typeof limitValue === "number" ? { ...title, limit, limitValue, used } : [],
  );

const accountGauges = (bucket: Bucket, account: Bucket | Folder, limits: FolderQuota) =>
  gaugesOf(
    account === bucket
      ? { scope: "bucket", bucket: bucket.name, prefix: null }
      : { scope: "folder", bucket: bucket.name, prefix: account.name },
    { maxBytes: [limits.maxBytes, chargedBytes(account)], maxObjects: [limits.maxObjects, chargedObjects(account)] },
  );

/** Every byte limit implies an overhead limit, which is shown only once it is half used. */
const overheadOf = ({ overheadBytes }: Counters, { maxOverheadBytes }: Pick<Bucket, "maxOverheadBytes">) =>
  2 * overheadBytes >= (maxOverheadBytes ?? Infinity)
    ? { maxOverheadBytes: [maxOverheadBytes, overheadBytes] satisfies Reading }
    : undefined;

/** It refuses no write, so it too is shown only once it is half used. */
const egressOf = (usedBytes: number, limit: number | null) =>
  shareOfLimit(usedBytes, limit) >= 0.5 ? { monthlyEgressBytes: [limit, usedBytes] satisfies Reading } : undefined;

const fullness = ({ used, limitValue }: Gauge) => shareOfLimit(used, limitValue);
const fullest = (gauges: Gauge[]) => gauges.sort((a, b) => fullness(b) - fullness(a)).slice(0, LIMITS_SHOWN);

/** rclone would read any other prefix as a folder or file name, and so delete the wrong objects. */
function checkFolder(prefix: string | undefined): string {
  if (prefix === undefined || prefix.endsWith("/")) return prefix ?? "";
  throw new PlimsollError("InvalidArgument", `prefix: name a folder, with its slash, as in ${prefix}/.`);
}

export function explainRoutes(api: Api) {
  const { db, settings, publicUrl } = api.services;
  const { reader } = db;

  /** The fullest of the folders in and around a prefix. */
  async function folderGauges(bucket: Bucket, prefix: string, nowMs: number): Promise<Gauge[]> {
    if (!bucket.folderIndex) return [];
    const read = (folder: Folder | undefined) =>
      folder ? accountGauges(bucket, folder, folderLimits(folder, bucket, nowMs)) : [];
    const around = await Promise.all(prefixesCovering(bucket, prefix).map((name) => folderAt(reader, bucket, name)));
    const fills = await fullestFolders(reader, bucket, { prefix, limit: LIMITS_SHOWN }, nowMs);
    const within = fills.map(({ folder }) => folder).filter(({ name }) => name !== prefix);
    return [...around, ...within].flatMap(read);
  }

  async function holdingsOf(bucket: Bucket, prefix: string, held: Counters): Promise<Explanation["holdings"]> {
    const remedy = remedies(publicUrl(), bucket.name, prefix);
    const slots = await chargedSlots(reader, bucket, prefix, SLOTS_SHOWN);
    const keepsVersions = bucket.versioning !== "Unversioned";
    // biome-ignore format: a table
    const rows = [
      ["current objects",    held.usedBytes - held.noncurrentBytes, remedy.deleteObjects(),     keepsVersions ? "What is deleted stays as an old version." : "It asks about each."],
      ["old versions",       held.noncurrentBytes,                  remedy.deleteOldVersions,   "A lifecycle rule can expire them by age."],
      ["unfinished uploads", held.partBytes,                        remedy.abortUploads,        "It spares those begun in the last hour."],
      ["pending slots",      slots.bytes,                           cancelSlots(slots.slotIds), "Each is freed when it expires."],
      ["uploads in flight",  held.reservedBytes - slots.bytes,      null,                       "One that breaks off is freed within about a minute."],
    ] as const;
    return rows.flatMap(([holder, bytes, command, note]) =>
      bytes > 0 ? { bucket: bucket.name, holder, bytes, command, note } : [],
    );
  }

  async function explain(
    tenant: Tenant,
    pages: AsyncIterable<Bucket[]> | Bucket[][],
    prefix: string,
    account: Counters,
  ): Promise<Explanation> {
    const { nowMs, planOf } = await plansInForce(reader, [tenant], settings.fallbackPlan);
    const plan = planOf(tenant);
    const own = tenantLimits(tenant, plan, nowMs);
    let limits = gaugesOf(
      { scope: "tenant", bucket: null, prefix: null },
      {
        totalMaxBytes: [own.totalMaxBytes, chargedBytes(tenant)],
        totalMaxObjects: [own.totalMaxObjects, chargedObjects(tenant)],
        monthlyWorkUnits: [plan?.monthlyWorkUnits, spendingOf(tenant, nowMs).workUnits],
        ...egressOf(spendingOf(tenant, nowMs).egressBytes, plan?.monthlyEgressBytes ?? null),
        ...overheadOf(tenant, own),
      },
    );
    let largest: Bucket[] = [];
    for await (const page of pages) {
      for (const bucket of page) {
        const quota = bucketLimits(bucket, plan, nowMs);
        limits.push(
          ...accountGauges(bucket, bucket, quota),
          ...gaugesOf({ scope: "bucket", bucket: bucket.name, prefix: null }, overheadOf(bucket, quota)),
          ...(await folderGauges(bucket, prefix, nowMs)),
        );
      }
      limits = fullest(limits);
      largest = [...largest, ...page].sort((a, b) => chargedBytes(b) - chargedBytes(a)).slice(0, BUCKETS_SHOWN);
    }
    const holdings: Explanation["holdings"] = [];
    for (const bucket of largest) holdings.push(...(await holdingsOf(bucket, prefix, prefix ? account : bucket)));
    const watched = (await reader.lookUp(sampledMeters, [tenant])).flat();
    return {
      tenant: tenant.name,
      suspended: tenant.suspended,
      frozen: tenant.frozen,
      chargedBytes: chargedBytes(account),
      watchedBytes: watched.reduce((sum, { levelBytes }) => sum + levelBytes, 0),
      limits,
      holdings: holdings.sort((a, b) => b.bytes - a.bytes),
      locks: largest.flatMap((bucket) => {
        const locked = renderLocked(bucket, nowMs);
        return locked ? { bucket: bucket.name, ...locked } : [];
      }),
    };
  }

  const spec = { alsoFor: EVERY_ROLE, reply: Explanation };

  return [
    api.route(
      "GET /tenants/{tenant}/explain",
      { summary: "What holds a tenant's space, and what frees it", ...spec },
      async ({ params }) => {
        const tenant = await tenantNamed(reader, params.tenant);
        return explain(tenant, bucketPages(reader, tenant), "", tenant);
      },
    ),

    api.route(
      "GET /buckets/{bucket}/explain",
      { summary: "What holds a bucket's or a folder's space, and what frees it", query: ExplainQuery, ...spec },
      async ({ params, query }) => {
        const [bucket, prefix] = [await ownedBucket(reader, params.bucket), checkFolder(query.prefix)];
        return explain(bucket.owner, [[bucket]], prefix, prefix ? await prefixFigures(reader, bucket, prefix) : bucket);
      },
    ),

    api.work(
      "POST /buckets/{bucket}/largest-folders",
      {
        summary: "Find a bucket's ten largest folders",
        alsoFor: ["app", "owner"],
        body: ExplainQuery,
        reply: LargestFolders,
      },
      async ({ params, body, report, signal }) => {
        const bucket = await bucketNamed(reader, params.bucket);
        const found = await largestFolders(reader, bucket, checkFolder(body.prefix), { report, signal });
        const commandOf = (prefix: string, direct: boolean) =>
          remedies(publicUrl(), bucket.name, prefix).deleteObjects(direct);
        return { folders: found.map((folder) => ({ ...folder, command: commandOf(folder.prefix, folder.direct) })) };
      },
    ),
  ];
}
