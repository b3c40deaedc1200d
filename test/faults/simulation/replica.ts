// A gateway without its listeners and threads, wired as `startServer` wires one.

import { releaseAllReservations } from "../../../src/accounts/jobs/reservation-expiry.ts";
import { refusalError } from "../../../src/accounts/refusal-error.ts";
import { createLog } from "../../../src/base/log.ts";
import { parseSettings } from "../../../src/base/settings.ts";
import { Stores } from "../../../src/content/stores/registry.ts";
import type { StoreRow } from "../../../src/content/stores/rows.ts";
import { Slots } from "../../../src/features/uploads/slots.ts";
import { ClockGuard } from "../../../src/kernel/clock/guard.ts";
import { CommitQueue } from "../../../src/kernel/committer.ts";
import type { Db } from "../../../src/kernel/connect.ts";
import type { Session } from "../../../src/kernel/db/database.ts";
import type { Services } from "../../../src/kernel/jobs/job.ts";
import { dropLeases } from "../../../src/kernel/jobs/queries.ts";
import { Scheduler } from "../../../src/kernel/jobs/scheduler.ts";
import { FIRST_STORE_ID, MAX_SMALL_BYTES } from "../../../src/ledger/content.ts";
import { type Objects, openObjects } from "../../../src/objects/objects.ts";
import { loadJobs } from "../../../src/server/jobs.ts";
import { type StoreWorld, storeFor } from "./store.ts";
import type { Caller } from "./switchboard.ts";
import { unavailable, type World } from "./world.ts";

/** Those that need nothing but the database and the store. */
const SIMULATED_JOBS = (await loadJobs()).filter(({ name }) =>
  /expiry|lifecycle|folder|slot|garbage|compaction|rollup|retention|statements/.test(name),
);

const log = createLog("silent", "json");
const settings = parseSettings({});

/** The object paths and the jobs, on a process's database. */
export function wire(world: StoreWorld & Pick<World, "clock">, caller: Caller, db: Db) {
  const { reader, committer } = db;
  const store = storeFor(world, caller, FIRST_STORE_ID);
  const connect = async ({ storeId }: StoreRow) => storeFor(world, caller, storeId);
  const stores = new Stores({ reader, isAlone: true }, { storeId: FIRST_STORE_ID, store }, connect);
  const objects = openObjects(db, stores, undefined as never, log, { inlineBytes: MAX_SMALL_BYTES }, {});
  const { outflow, intake, mover } = objects;
  const slots = new Slots(committer, stores, intake);
  const stopping = new AbortController().signal;
  const services = {
    reader,
    store,
    stores,
    outflow,
    heldAmong: async (contentIds) => outflow.heldAmong(contentIds),
    mover,
    slots,
    settings,
    log,
    stopping,
  } as Services;
  const clockGuard = new ClockGuard(db, world.clock, log);
  const scheduler = new Scheduler({ committer, services, log }, SIMULATED_JOBS, clockGuard);
  return { objects, slots, scheduler };
}

export class Replica implements Caller {
  isDead = false;
  stalledUntil = 0;
  isReady = false;
  readonly reader: Session;
  declare readonly objects: Objects;
  declare readonly slots: Slots;
  declare readonly scheduler: Scheduler;

  constructor(private readonly world: World) {
    const { board, db, terms } = world;
    const read = <Result>(effect: () => Promise<Result>) =>
      board.call(this, "read", "read", () =>
        world.strikes("a failed read of the database", 10 * terms.faultOneIn)
          ? Promise.reject(unavailable())
          : effect(),
      );
    this.reader = {
      query: (sql, params) => read(() => db.query(sql, params)),
      lookUp: (lookup, keys) => read(() => db.lookUp(lookup, keys)),
      nowMs: () => read(() => db.nowMs()),
    };
    const kind = terms.replicas === 1 ? "local write" : "remote write";
    const committer = new CommitQueue(
      (entries) => board.call(this, kind, "commit", () => world.commit(entries)),
      terms.maxBatch,
      refusalError,
    );
    Object.assign(this, wire(world, this, { reader: this.reader, committer }));
  }

  async start(): Promise<void> {
    const { committer } = this.objects;
    const { replicas, store } = this.world.terms;
    if (replicas === 1) {
      await Promise.all([
        releaseAllReservations({ reader: this.reader, committer }, store !== "local"),
        dropLeases(committer),
      ]);
      this.world.auditor.expectNoWriteInFlight();
    }
    this.isReady = true;
    await this.scheduler.start();
  }

  /** Nothing that it calls from now on is heard, so closing it only stops its timers. */
  crash(): void {
    this.world.board.crash(this);
    void this.scheduler.close();
    void this.objects.close();
  }
}
