// Wires the modules into a running gateway.
import { mkdir } from "node:fs/promises";
import { adminListener } from "../admin/app.ts";
import { Clock } from "../base/clock.ts";
import { createLog } from "../base/log.ts";
import { databaseLocation, type Settings, storeLocation } from "../base/settings.ts";
import { openStore } from "../blobs/open.ts";
import { connect } from "../db/connect.ts";
import { dropLeases } from "../db/queries/tasks.ts";
import { AdminToken } from "../identity/admin-token.ts";
import { Keyring } from "../identity/keyring.ts";
import { openObjects } from "../objects/objects.ts";
import { s3Listener } from "../s3/listener.ts";
import { releaseAllReservations } from "../workers/jobs/reservation-expiry.ts";
import { JOBS } from "../workers/jobs.ts";
import { Scheduler } from "../workers/scheduler.ts";
import { listen } from "./listeners.ts";
import { claimStore, openVault } from "./ownership.ts";

export type Server = Awaited<ReturnType<typeof startServer>>;

export async function startServer(settings: Settings, clock = new Clock()) {
  const log = createLog(settings.logLevel);
  const closers: (() => Promise<void>)[] = [];
  const opened = <Part extends { close(): Promise<void> }>(part: Part) => {
    closers.push(() => part.close());
    return part;
  };
  /** Finishes the requests under way, then closes everything, last opened first. */
  const stop = async () => {
    for (const close of closers.splice(0).reverse()) await close();
  };

  try {
    const location = storeLocation(settings);
    if (!settings.databaseUrl) await mkdir(settings.dataDir, { recursive: true, mode: 0o700 });
    const db = opened(await connect(databaseLocation(settings), clock, settings.maxBatch));
    const store = opened(await openStore(location));
    await claimStore(db, store, settings);
    const keyring = new Keyring(db, await openVault(db, settings));
    if (db.isAlone) await Promise.all([releaseAllReservations(db, !store.isLocal), dropLeases(db.committer)]);

    const objects = opened(openObjects(db, store, log));
    const services = { reader: db.reader, store, outflow: objects.outflow, settings };
    const jobs = JOBS.filter((job) => settings.workers.includes(job.role));
    const scheduler = opened(new Scheduler({ committer: db.committer, services, log }, jobs));

    const adminToken = new AdminToken(db);
    const admin = opened(await listen(settings, "adminListen", adminListener(db, keyring, adminToken, log)));
    const isGateway = settings.workers.includes("gateway");
    const s3 = isGateway
      ? opened(await listen(settings, "listen", s3Listener(objects, keyring, settings.publicUrl, log)))
      : undefined;
    // Last of what can fail, because a generated token is shown only by the start that made it.
    const generatedToken = await adminToken.settle(settings.adminToken);
    await scheduler.start();
    return { s3, admin, generatedToken, db, store, keyring, objects, scheduler, log, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
