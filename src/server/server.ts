// Wires the modules into a running gateway.

import { Gate } from "../access/gate.ts";
import { Keyring } from "../access/keyring.ts";
import { openVault } from "../access/open-vault.ts";
import { Revocations } from "../access/revocations.ts";
import { Tokens } from "../access/tokens.ts";
import { releaseAllReservations } from "../accounts/jobs/reservation-expiry.ts";
import { lastChangeMs } from "../accounts/last-change.ts";
import { planNamed } from "../accounts/plans.ts";
import type { Audience } from "../api/access.ts";
import type { AdminServices, CoreServices } from "../api/api.ts";
import { adminListener } from "../api/app.ts";
import { readLogo } from "../api/logo.ts";
import { Clock } from "../base/clock.ts";
import { Invalidations } from "../base/invalidations.ts";
import { createLog } from "../base/log.ts";
import { Metrics, ofThisThread } from "../base/metrics.ts";
import type { Progress } from "../base/progress.ts";
import { type Settings, storeLocation } from "../base/settings.ts";
import { Cache } from "../content/cache/cache.ts";
import { resumingAfterOutage } from "../content/outage.ts";
import { claimStore } from "../content/stores/claim.ts";
import { connector } from "../content/stores/connect.ts";
import { openStore } from "../content/stores/open.ts";
import { ownFolder } from "../content/stores/own-folder.ts";
import { Stores } from "../content/stores/registry.ts";
import { isBucket } from "../content/stores/rows.ts";
import * as features from "../features/index.ts";
import { ClockGuard } from "../kernel/clock/guard.ts";
import { readFact } from "../kernel/facts.ts";
import { loadParts } from "../kernel/feature.ts";
import { dropLeases } from "../kernel/jobs/queries.ts";
import { Scheduler } from "../kernel/jobs/scheduler.ts";
import { retireJournal } from "../kernel/journal/detach.ts";
import { Egress } from "../objects/egress.ts";
import { openObjects } from "../objects/objects.ts";
import { gatewayHandler } from "./gateway.ts";
import { loadJobs } from "./jobs.ts";
import { type Listener, listen } from "./listeners.ts";
import { loadModels } from "./models.ts";
import { openDatabase } from "./open-database.ts";
import { Shutdown } from "./shutdown.ts";
import { ServingThreads } from "./threads/serving-threads.ts";

export type Server = Awaited<ReturnType<typeof startServer>>;

export async function startServer(
  settings: Settings,
  clock = new Clock(),
  report: (progress: Progress) => void = () => {},
) {
  const log = createLog(settings.logLevel, settings.logFormat);
  const metrics = new Metrics();
  const shutdown = new Shutdown(settings.stopSeconds * 1000, log);
  const { stopping, overdue } = shutdown;
  const stop = () => shutdown.run();

  try {
    const startups = (await loadParts(features, "startup")).map(({ startup }) => startup);
    const location = storeLocation(settings);
    const db = await openDatabase({ settings, clock, shutdown, startups, log, report });
    const clockGuard = shutdown.add("the clock's record", await new ClockGuard(db, clock, log).open(lastChangeMs));
    const isFirstStart = (await readFact(db.reader, "secretFingerprint")) === null;
    const store = shutdown.add("the store", await openStore(location));
    // Aborts pending calls to the store, so that their requests and jobs can end.
    overdue.addEventListener("abort", () => void store.close());
    const primary = await claimStore(db, store, settings);
    if (!db.committer.journal) await retireJournal(db, ownFolder(store, "journal"));
    if (store.clock) clockGuard.consult(store.clock);
    if (!db.isAlone) clockGuard.consult({ timeMs: Date.now });
    const vault = await openVault(db, settings);
    const [revocations, jobs] = [new Revocations(db, store, log), await loadJobs()];
    for (const { guard } of startups) {
      const opened = await guard?.({ db, store, log, revocations, jobs });
      if (opened) shutdown.add("the database's guard", opened);
    }
    const [invalidations, connect] = [new Invalidations(), connector(db.reader, vault, settings)];
    const stores = shutdown.add("the other stores", new Stores(db, primary, connect, invalidations));
    overdue.addEventListener("abort", () => void stores.close());
    const keyring = new Keyring(db, vault, clock, invalidations);
    await planNamed(db.reader, settings.fallbackPlan).catch((error) => {
      throw new Error("PLIMSOLL_FALLBACK_PLAN must name a plan that exists", { cause: error });
    });
    if (db.isAlone) {
      const mayStillLand = store.failedWritesMayLand || (await stores.rows()).some(isBucket);
      await Promise.all([releaseAllReservations(db, mayStillLand), dropLeases(db.committer)]);
    }

    const cache = shutdown.add("the cache", new Cache(db, settings, log));
    const egress = shutdown.add("unused egress", new Egress(db.committer));
    const objects = openObjects(db, stores, vault, log, settings, { cache, egress });
    shutdown.add("the last usage counts", objects);
    const threads = shutdown.add("the other threads", new ServingThreads());
    const tokens = new Tokens(db, vault);
    const gate = new Gate(db.reader, settings, clock, invalidations);
    let s3: Listener | undefined;
    const publicUrl = () => settings.publicUrl ?? s3?.url ?? "http://127.0.0.1:9000";
    let portal: Listener | undefined;
    const models = await loadModels();
    const core: CoreServices = {
      db,
      clock,
      models,
      store,
      stores,
      cache,
      objects,
      keyring,
      tokens,
      revocations,
      gate,
      vault,
      settings,
      log,
      metrics,
      threadMetrics: async () => [ofThisThread(metrics), ...(await threads.metrics())],
      stopping,
      publicUrl,
      portalUrl: () => settings.portalUrl ?? portal?.url,
      logo: settings.portalLogo === undefined ? undefined : await readLogo(settings.portalLogo),
    };
    const services = { ...core } as AdminServices;
    for (const { open } of startups) Object.assign(services, await open?.(core));

    const heldAmong = async (ids: string[]) => [...(await threads.heldAmong(ids)), ...objects.outflow.heldAmong(ids)];
    const worker = {
      committer: db.committer,
      services: { ...services, reader: db.reader, outflow: objects.outflow, mover: objects.mover, heldAmong },
      log,
    };
    const ownJobs = jobs.filter((job) => settings.workers.includes(job.role));
    const scheduler = shutdown.add("jobs", new Scheduler(worker, ownJobs, clockGuard));

    const routes = (await loadParts(features, "routes")).map(({ routes }) => routes);
    const resumingJobs = jobs.filter((job) => job.resumesAfterOutage).map((job) => job.name);
    const noteRequest = resumingAfterOutage(db, stores, resumingJobs, clock, log);
    if (settings.workers.includes("gateway")) {
      const handle = await gatewayHandler(core, noteRequest);
      s3 = shutdown.add("S3 requests", await listen(settings, "listen", shutdown, handle, threads.ready));
      await threads.start(core, invalidations, resumingJobs);
    }
    // No request is answered, /readyz included, before the admin token works.
    let openApi = (_isOpen: boolean) => {};
    const apiOpened = new Promise<boolean>((resolve) => {
      openApi = resolve;
    });
    const listenForApi = async (audience: Audience) => {
      const serve = adminListener(services, routes, audience);
      return shutdown.add(
        `${audience} requests`,
        await listen(settings, `${audience}Listen`, shutdown, async (message, response) => {
          if (startups.some(({ wantsStore }) => wantsStore?.(message.url ?? ""))) noteRequest();
          return (await apiOpened) ? serve(message, response) : void response.destroy();
        }),
      );
    };
    stopping.addEventListener("abort", () => openApi(false));
    const admin = await listenForApi("admin");
    if (s3 && settings.portalListen) portal = await listenForApi("portal");
    // This is the last step that can fail, because a generated token is shown only by the start that created it.
    const generatedToken = await tokens.settleFirst(settings.adminToken);
    openApi(true);
    await Promise.all([scheduler.start(), ...startups.map(({ start }) => start?.(services))]);
    return { ...services, s3, admin, portal, generatedToken, isFirstStart, scheduler, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
