// One life of a server with a journal, wired as `connect` and `startServer` wire one.
import assert from "node:assert/strict";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { releaseAllReservations } from "../../../src/accounts/jobs/reservation-expiry.ts";
import { lastChangeMs } from "../../../src/accounts/last-change.ts";
import { refusalError } from "../../../src/accounts/refusal-error.ts";
import { hasCode } from "../../../src/base/errors.ts";
import { randomId } from "../../../src/base/ids.ts";
import { createLog } from "../../../src/base/log.ts";
import { commitBatch, type Entry } from "../../../src/kernel/batch.ts";
import { CommitQueue } from "../../../src/kernel/committer.ts";
import { type Db, prepare } from "../../../src/kernel/connect.ts";
import { type Session, scalar } from "../../../src/kernel/db/database.ts";
import { schemaVersion } from "../../../src/kernel/db/inspection.ts";
import { refuseNewerSchema } from "../../../src/kernel/db/migrate.ts";
import { Sqlite } from "../../../src/kernel/db/sqlite.ts";
import { replaceFact } from "../../../src/kernel/facts.ts";
import { dropLeases } from "../../../src/kernel/jobs/queries.ts";
import { Compactor } from "../../../src/kernel/journal/compactor.ts";
import { Journal } from "../../../src/kernel/journal/journal.ts";
import { listJournal } from "../../../src/kernel/journal/store.ts";
import { takeOver } from "../../../src/kernel/journal/takeover.ts";
import { MIGRATIONS } from "../../../src/migrations/index.ts";
import { loadModels } from "../../../src/server/models.ts";
import { md5 } from "../simulation/auditor/blobs.ts";
import { wire } from "../simulation/replica.ts";
import type { Caller } from "../simulation/switchboard.ts";
import { BUCKET, KEYS, LIMITS, type Write } from "./auditor.ts";
import { folderFor } from "./folder.ts";
import type { World } from "./world.ts";

const log = createLog("silent", "json");
const rules = {
  models: await loadModels(),
  policy: { readerGraceMs: 0, fallbackPlan: undefined, alertThresholds: [], isDriftFree: true },
};

/** What a crash, or a snapshot of the disk, would leave of a data folder. */
export function copyOf(world: World, dataDir: string | undefined): string {
  const copy = world.newPath();
  if (dataDir) cpSync(dataDir, copy, { recursive: true, filter: (path) => !/(-shm|\.lock)$/.test(path) });
  else mkdirSync(copy);
  return copy;
}

export class Server implements Caller {
  isDead = false;
  stalledUntil = 0;
  isReady = false;
  generation = 0;
  readonly writes = new Set<Write>();
  db!: Sqlite;
  journal!: Journal;
  compactor!: Compactor;
  #gateway!: ReturnType<typeof wire>;

  constructor(
    private readonly world: World,
    readonly dataDir: string,
  ) {}

  async start(): Promise<void> {
    const { world } = this;
    const { board, clock, auditor } = world;
    const databasePath = join(this.dataDir, "plimsoll.db");
    const migrations = [...MIGRATIONS, ...Array(world.upgrades).fill(() => "")];
    const order = {
      ...{ databasePath, clock, log, lastChangeMs, report: () => {} },
      folder: folderFor(world, this),
      // The operator always gives the word.
      takeOver: (await listJournal(folderFor(world))).lastGeneration,
      checkOwner: async (db?: Session) => db && refuseNewerSchema(await schemaVersion(db, "sqlite"), migrations.length),
      checkSettings: async () => {},
      checkReadiness: async () => {},
    };
    const migrate = () => prepare({ dialect: "sqlite", path: databasePath }, clock, migrations);
    const takeover = await takeOver(order, migrations.length, migrate);
    this.generation = takeover.position.generation;
    auditor.generation = Math.max(auditor.generation, this.generation);

    this.db = new Sqlite(databasePath, "migrate", clock);
    const read = <Result>(effect: () => Promise<Result>) => board.call(this, "read", "read", effect);
    const reader: Session = {
      query: (sql, params) => read(() => this.db.query(sql, params)),
      lookUp: (lookup, keys) => read(() => this.db.lookUp(lookup, keys)),
      nowMs: () => read(() => this.db.nowMs()),
    };
    this.journal = new Journal(order, reader, takeover);
    const commit = (entries: Entry[]) => {
      const { state: journal } = this.journal;
      const label = `commit ${entries.map(({ name }) => name)} in generation ${this.generation}`;
      return board.call(this, "local write", label, () => commitBatch(this.db, { ...rules, journal }, entries));
    };
    const db = { reader, committer: new CommitQueue(commit, world.terms.maxBatch, refusalError, this.journal) };
    this.compactor = new Compactor(db, this.journal, takeover);
    this.#gateway = wire(world, this, db);
    void this.journal.displaced.then(() => {
      world.record("a writer displaced");
      this.crash();
    });

    await Promise.all([this.#furnish(db), releaseAllReservations(db, true), dropLeases(db.committer)]);
    this.isReady = true;
    await this.#gateway.scheduler.start();
  }

  /** A PUT or a DELETE. Rejects unless it was acknowledged. */
  async write(): Promise<void> {
    const { world } = this;
    const { dice, board, auditor } = world;
    const bytes = dice.oneIn(4) ? undefined : dice.bytes(dice.pick([6, 8, 10]));
    const key = dice.pick(KEYS);
    const write = { key, etag: bytes && md5(bytes), beganStep: board.step, endedStep: Infinity, isAcknowledged: false };
    const wasDisplaced = auditor.generation > this.generation;
    auditor.writes.add(write);
    this.writes.add(write);
    try {
      await (bytes ? this.#put(key, bytes) : this.#delete(key));
      assert.ok(!wasDisplaced, `fencing: generation ${this.generation} acknowledged a write after it was displaced`);
      write.isAcknowledged = true;
      world.record("a write acknowledged");
      world.isAuditDue ||= auditor.generation > this.generation || dice.oneIn(6);
    } catch (error) {
      if (hasCode(error, "QuotaExceeded")) auditor.writes.delete(write);
      throw error;
    } finally {
      write.endedStep = board.step;
      this.writes.delete(write);
    }
  }

  async stop(): Promise<void> {
    this.isReady = false;
    await this.journal.close();
    this.crash();
  }

  /** Nothing that it calls from now on is heard, so closing it only stops its timers. */
  crash(): void {
    this.world.board.crash(this);
    for (const write of this.writes) write.endedStep = this.world.board.step;
    this.writes.clear();
    void this.#gateway?.scheduler.close();
    void this.#gateway?.objects.close();
  }

  /** Each of these steps may have been made by an earlier start. */
  async #furnish(db: Db): Promise<void> {
    const { tenantId, bucketId, name } = BUCKET;
    const lacks = async (rows: string) => (await scalar(this.db, `select count(*) from ${rows}`)) === 0;
    if (!(await lacks("buckets where max_bytes is not null"))) return;
    await replaceFact(db, "store", "memory");
    if (await lacks("tenants")) await db.committer.submit("createTenant", tenantId, { name: "acme" });
    if (await lacks("buckets")) await db.committer.submit("createBucket", tenantId, { bucketId, name });
    await db.committer.submit("setBucketQuota", tenantId, { bucketId, verb: "Put", limits: LIMITS });
  }

  async #put(key: string, bytes: Buffer): Promise<void> {
    const { intake, stores } = this.#gateway.objects;
    async function* open() {
      yield bytes;
    }
    const payload = { sizeBytes: bytes.length, awaitsGoAhead: false, open, checksumAlgorithm: null, claims: {} };
    // A part gets a blob at any size.
    const kind = this.world.dice.pick(["object", "part", "part"] as const);
    const source = await intake.sourceOf(BUCKET.tenantId, payload, "put", kind, await stores.placeFor("STANDARD"));
    await intake.storeObject({ bucket: BUCKET, key, storageClass: "STANDARD", headers: {} }, source);
  }

  async #delete(key: string): Promise<void> {
    const { tenantId, bucketId } = BUCKET;
    await this.#gateway.objects.committer.submit("deleteObject", tenantId, { bucketId, key, markerId: randomId() });
  }
}
