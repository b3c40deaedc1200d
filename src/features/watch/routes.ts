import { z } from "@hono/zod-openapi";
import { planNamed, plansInForce } from "../../accounts/plans.ts";
import { tenantNamed, withOwners } from "../../accounts/queries.ts";
import { type Api, EVERY_ROLE } from "../../api/api.ts";
import { byName, readPage, text } from "../../api/paging.ts";
import { PageQuery, pageOf } from "../../api/schemas.ts";
import { randomId } from "../../base/ids.ts";
import { storeLocation } from "../../base/settings.ts";
import { rfc3339 } from "../../base/time.ts";
import { parseS3Address } from "../../content/stores/address.ts";
import type { Task } from "../../kernel/jobs/rows.ts";
import { tenantLimits } from "../../ledger/plans.ts";
import { requestsPerMonth } from "./outcome.ts";
import { ownersBy } from "./owners.ts";
import * as queries from "./queries.ts";
import { endMeters, recorderOn, type SavedScan } from "./record.ts";
import type * as rows from "./rows.ts";
import { addressOf, sumFigures } from "./samples.ts";
import { NewWatch, Sample, Watch, WatchChange, WatchEstimate, WatchedTenant } from "./schemas.ts";
import type { SourceAccess } from "./source.ts";

/** Room for 100,000 named prefixes. */
const maxBodyBytes = 16 * 2 ** 20;

const byTenantId = { place: text, placeOf: ({ tenantId }: rows.Sample) => tenantId };
const byTime = {
  place: z.tuple([z.int(), text]),
  placeOf: ({ atMs, watchId }: rows.Sample): [number, string] => [atMs, watchId],
};

function stateOf(task: Task | undefined, nowMs: number): Watch["state"] {
  if (!task || task.dueAtMs === null) return "paused";
  if (task.failures > 0) return "failing";
  return task.dueAtMs <= nowMs ? "sampling" : "waiting";
}

function render(watch: rows.Watch & { task: Task | undefined }, nowMs: number): Watch {
  const {
    name,
    endpoint,
    region,
    accessKeyId,
    prefixes,
    samplesPerDay,
    plan,
    versions,
    uploads,
    inventory,
    last,
    task,
  } = watch;
  return {
    ...{ name, address: addressOf(watch), endpoint, region, accessKeyId, by: watch.pattern, prefixes },
    ...{ samplesPerDay, plan, versions, uploads, inventory, createdAt: rfc3339(watch.createdAtMs) },
    state: stateOf(task, nowMs),
    error: task?.failures ? (watch.error ?? task.code) : null,
    nextAt: task?.dueAtMs ? rfc3339(task.dueAtMs) : null,
    requestsPerMonth: last && requestsPerMonth(watch, last.requests),
    lastSample: last && {
      at: rfc3339(last.takenAtMs),
      requests: last.requests,
      ...sumFigures([last]),
      tenants: last.tenants,
      unowned: last.unowned,
      unnamed: last.unnamed,
    },
  };
}

export function routes(api: Api) {
  const { db, vault, settings, stopping } = api.services;
  const { reader, committer } = db;

  async function rendered(watches: rows.Watch[]): Promise<Watch[]> {
    const nowMs = await reader.nowMs();
    return (await queries.withTasks(reader, watches)).map((watch) => render(watch, nowMs));
  }
  const renderedOne = async (watch: rows.Watch) => (await rendered([watch]))[0] as Watch;

  /** The terms that a body names, as they are stored. */
  async function termsOf({ by, credentials, ...rest }: WatchChange): Promise<Partial<rows.WatchTerms>> {
    if (rest.plan) await planNamed(reader, rest.plan);
    const sealedSecret = credentials && vault.seal(credentials.secretAccessKey, credentials.accessKeyId);
    return {
      ...rest,
      ...(by !== undefined && { pattern: by }),
      ...(credentials !== undefined && { accessKeyId: credentials?.accessKeyId ?? null, sealedSecret }),
    };
  }

  async function planned({ name, address, endpoint, region = "us-east-1", ...change }: NewWatch) {
    const { bucket, prefix } = parseS3Address(address);
    const watch = {
      ...{ name: name ?? bucket, bucket, prefix, endpoint: endpoint?.replace(/\/+$/, "") ?? null, region },
      ...{ pattern: change.prefixes?.length ? null : "{tenant}/", prefixes: [], samplesPerDay: 1, plan: null },
      ...{ versions: true, uploads: true, inventory: null, accessKeyId: null, sealedSecret: null },
      ...(await termsOf(change)),
    };
    ownersBy(watch);
    return { ...watch, sinceMs: 0 };
  }

  const sinceMsOf = async (watch: SourceAccess) =>
    (await import("./overlap.ts")).unmeteredSinceMs(reader, vault, storeLocation(settings), watch);

  async function described(samples: rows.Sample[]) {
    const owned = await withOwners(reader, await queries.withWatchNames(reader, samples));
    const { planOf, nowMs } = await plansInForce(
      reader,
      owned.map(({ owner }) => owner),
      settings.fallbackPlan,
    );
    return owned.map(({ watch, owner, atMs, classes }) => {
      const { totalMaxBytes, totalMaxObjects } = tenantLimits(owner, planOf(owner), nowMs);
      const sample: Sample = { watch, tenant: owner.name, at: rfc3339(atMs), ...sumFigures(classes), classes };
      return { sample, withLimits: { ...sample, alertAtBytes: totalMaxBytes, alertAtObjects: totalMaxObjects } };
    });
  }

  return [
    api.work(
      "POST /watches/estimate",
      {
        summary: "Try a bucket, and say what watching it would find and cost",
        body: NewWatch,
        maxBodyBytes,
        reply: WatchEstimate,
      },
      async ({ body, report, signal }) => {
        const watch = await planned(body);
        await sinceMsOf(watch);
        const { estimateWatch } = await import("./estimate.ts");
        return estimateWatch(reader, watch, vault, { report, signal });
      },
    ),

    api.route(
      "POST /watches",
      { summary: "Meter a bucket from outside", body: NewWatch, maxBodyBytes, reply: Watch, creates: true },
      async ({ body, origin }) => {
        const watch = await planned(body);
        try {
          watch.sinceMs = await sinceMsOf(watch);
        } catch (error) {
          // An idempotent retry overlaps the watch that it created. Asked any earlier, that could be made in between.
          if (!origin.receipt || !(await queries.hasReceipt(reader, origin.receipt))) throw error;
        }
        return renderedOne(await committer.submit("createWatch", randomId(), watch, origin));
      },
    ),

    api.route(
      "GET /watches",
      { summary: "List watches", alsoFor: ["billing"], query: PageQuery, reply: pageOf(Watch) },
      async ({ query }) => {
        const { rows, next } = await readPage(
          query,
          (after, limit) => queries.listWatches(reader, after ?? "", limit),
          byName,
        );
        return { items: await rendered(rows), next };
      },
    ),

    api.route(
      "GET /watches/{watch}",
      { summary: "Read a watch", alsoFor: ["billing"], reply: Watch },
      async ({ params }) => renderedOne(await queries.watchNamed(reader, params.watch)),
    ),

    api.route(
      "PATCH /watches/{watch}",
      { summary: "Change a watch, and take a sample", body: WatchChange, maxBodyBytes, reply: Watch },
      async ({ params, body, origin }) => {
        const [watch, change] = [await queries.watchNamed(reader, params.watch), await termsOf(body)];
        ownersBy({ ...watch, ...change });
        return renderedOne(await committer.submit("updateWatch", watch.watchId, change, origin));
      },
    ),

    api.route(
      "POST /watches/{watch}/sample",
      { summary: "Take a sample now, also of a watch that is paused" },
      async ({ params, origin }) => {
        await committer.submit("requestSample", (await queries.watchNamed(reader, params.watch)).watchId, null, origin);
      },
    ),

    api.route(
      "DELETE /watches/{watch}",
      { summary: "Stop metering a bucket; its usage rows and tenants stay" },
      async ({ params, origin }) => {
        const { watchId } = await queries.watchNamed(reader, params.watch);
        const watch = await committer.submit("removeWatch", watchId, null, origin);
        // End the meters now, as the job may not run before midnight. If a sample is half recorded, the job does it.
        if (((await queries.savedScan(reader, watchId)) as SavedScan | undefined)?.atMs !== undefined) return;
        await endMeters(recorderOn(db, stopping), watch, watch.removedAtMs);
      },
    ),

    api.route(
      "GET /watches/{watch}/tenants",
      {
        summary: "The last sample of each of a watch's tenants",
        alsoFor: ["billing"],
        query: PageQuery,
        reply: pageOf(WatchedTenant),
      },
      async ({ params, query }) => {
        const watch = await queries.watchNamed(reader, params.watch);
        const { rows, next } = await readPage(
          query,
          (after, limit) => queries.lastSamples(reader, watch, after ?? "", limit),
          byTenantId,
        );
        return { items: (await described(rows)).map(({ withLimits }) => withLimits), next };
      },
    ),

    api.route(
      "GET /tenants/{tenant}/watches",
      { summary: "A tenant's last sample in each watch", alsoFor: EVERY_ROLE, reply: pageOf(WatchedTenant) },
      async ({ params }) => {
        const samples = await queries.lastSamplesOf(reader, (await tenantNamed(reader, params.tenant)).tenantId);
        return { items: (await described(samples)).map(({ withLimits }) => withLimits), next: null };
      },
    ),

    api.route(
      "GET /tenants/{tenant}/samples",
      { summary: "A tenant's samples, newest first", alsoFor: EVERY_ROLE, query: PageQuery, reply: pageOf(Sample) },
      async ({ params, query }) => {
        const { tenantId } = await tenantNamed(reader, params.tenant);
        const { rows, next } = await readPage(
          query,
          (before, limit) => queries.listSamples(reader, tenantId, before ?? [Number.MAX_SAFE_INTEGER, ""], limit),
          byTime,
        );
        return { items: (await described(rows)).map(({ sample }) => sample), next };
      },
    ),
  ];
}
