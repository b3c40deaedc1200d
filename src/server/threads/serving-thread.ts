// A thread that serves S3 beside the main one. It reads the database and reaches the stores itself.
import { Socket } from "node:net";
import { Gate } from "../../access/gate.ts";
import { Keyring } from "../../access/keyring.ts";
import { readVault } from "../../access/secret.ts";
import { Clock } from "../../base/clock.ts";
import { Invalidations } from "../../base/invalidations.ts";
import { logTo } from "../../base/log.ts";
import { Metrics, ofThisThread } from "../../base/metrics.ts";
import { databaseLocation, type Settings, storeLocation } from "../../base/settings.ts";
import { answerCalls } from "../../base/thread.ts";
import { RelayedCache } from "../../content/cache/relay.ts";
import type { DamageReports } from "../../content/findings.ts";
import { resumingAfterOutage } from "../../content/outage.ts";
import { connector } from "../../content/stores/connect.ts";
import { readMark } from "../../content/stores/mark.ts";
import { openStore } from "../../content/stores/open.ts";
import { Stores } from "../../content/stores/registry.ts";
import type { Committer } from "../../kernel/committer.ts";
import { openReader } from "../../kernel/db/reader.ts";
import type { EgressPayer } from "../../objects/egress.ts";
import { openObjects } from "../../objects/objects.ts";
import { gatewayHandler } from "../gateway.ts";
import { allowsHalfOpen, openHttp } from "../http.ts";
import { Shutdown } from "../shutdown.ts";
import type { MainApi } from "./main-api.ts";

export interface ServingOrder {
  settings: Settings;
  resumingJobs: string[];
  publicUrl: string;
  primaryId: string;
  hasJournal: boolean;
  hasGuard: boolean;
  /** What the threads of a process share without messages. */
  memory: { clock: SharedArrayBuffer; invalidations: SharedArrayBuffer; gate: Gate["memory"] };
}

const committerOf = ({ hasJournal, hasGuard }: ServingOrder): Committer => ({
  submit: ((...command) => main.call("submit", command)) as Committer["submit"],
  journal: hasJournal ? { writeChanges: () => main.call("writeChanges", []) } : undefined,
  guard: hasGuard ? { confirm: () => main.call("confirmDatabase", []) } : undefined,
});

const egress: EgressPayer = {
  pay: async ({ tenantId, monthlyEgressBytes }, bytes) =>
    monthlyEgressBytes === null ? undefined : main.call("payEgress", [tenantId, bytes]),
  refund: (payment, unsentBytes) => void main.call("refundEgress", [payment, unsentBytes]),
};

const damageReports: Pick<DamageReports, "add"> = { add: (...report) => void main.call("reportDamage", report) };

const metrics = new Metrics();
let shutdown: Shutdown | undefined;
let running: Awaited<ReturnType<typeof open>> | undefined;

async function open(order: ServingOrder) {
  const { settings, memory } = order;
  const [clock, invalidations] = [new Clock(memory.clock), new Invalidations(memory.invalidations)];
  const log = logTo(settings.logLevel, { write: (line) => void main.call("writeLog", [line]) });
  shutdown = new Shutdown(settings.stopSeconds * 1000, log);
  const location = databaseLocation(settings);
  const reader = shutdown.add("the database", await openReader(location, clock, settings.threads));
  const db = { reader, committer: committerOf(order), isAlone: location.dialect === "sqlite" };
  const vault = await readVault(reader, settings);
  const store = shutdown.add("the store", await openStore(storeLocation(settings)));
  // A store's first reply shows its clock, its addressing style and its versioning, which uploads and URLs depend on.
  await readMark(store).catch(() => {});
  const primary = { storeId: order.primaryId, store };
  const connect = connector(reader, vault, settings);
  const stores = shutdown.add("the other stores", new Stores(db, primary, connect, invalidations));
  shutdown.overdue.addEventListener("abort", () => void Promise.all([store.close(), stores.close()]));
  const cache = new RelayedCache(main, settings.cacheBytes > 0);
  const objects = openObjects(db, stores, vault, log, settings, { cache, egress, damageReports });
  shutdown.add("the last usage counts", objects);

  const handle = await gatewayHandler(
    {
      ...{ db, clock, stores, objects, vault, settings, log, metrics },
      keyring: new Keyring(db, vault, clock, invalidations),
      gate: new Gate(reader, settings, clock, invalidations, memory.gate),
      revocations: { keep: () => main.call("keepRevocations", []) },
      publicUrl: () => order.publicUrl,
    },
    resumingAfterOutage(db, stores, order.resumingJobs, clock, log),
  );
  const http = shutdown.add("S3 requests", await openHttp(settings, "listen", shutdown, handle));
  return { http, outflow: objects.outflow, allowHalfOpen: allowsHalfOpen(settings) };
}

const api = {
  async start(order: ServingOrder): Promise<void> {
    running = await open(order);
  },
  /** Returns false, and leaves the descriptor open, if the system no longer takes it for a connection. */
  serve(fd: number): boolean {
    let socket: Socket;
    try {
      socket = new Socket({ fd, allowHalfOpen: running?.allowHalfOpen });
    } catch {
      return false;
    }
    running?.http.serve(socket);
    return true;
  },
  reloadCertificate: async () => running?.http.reloadCertificate(),
  heldAmong: (contentIds: string[]) => running?.outflow.heldAmong(contentIds) ?? [],
  metrics: () => ofThisThread(metrics),
  stop: async () => shutdown?.run(),
};
export type ServingApi = typeof api;

const main = answerCalls<MainApi>(api, { gathers: true });
