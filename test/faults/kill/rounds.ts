// The steps of a round: load, a kill, a start, and a look at the books.
import { setTimeout as wait } from "node:timers/promises";
import { expect } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { databaseLocation, parseSettings } from "../../../src/base/settings.ts";
import type { Credentials } from "../../../src/base/sigv4.ts";
import { select } from "../../../src/kernel/db/database.ts";
import { openDatabase } from "../../../src/kernel/db/open.ts";
import { bucketsTable } from "../../../src/ledger/tables.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import type { GivenSettings } from "../../support/deployment.ts";
import { KiB, spawnGateway } from "../../support/gateway.ts";
import { Dice, Tally } from "../dice.ts";
import { expectEventsOf, expectEventsWithin, expectExactByteTime } from "../events.ts";
import { BUCKETS, Load, NoReply, Promises } from "./load.ts";
import { beginMoves, restock } from "./moves.ts";

export const ROUNDS = Number(process.env.PLIMSOLL_TEST_RUNS ?? 3);
const WRITERS = 8;
/** The checks read a deployment's whole history, so this bounds their cost. It is enough for several snapshots. */
const ROUNDS_PER_DEPLOYMENT = 25;
/** What a reconciliation would find stays to be found. */
const ROUNDS_PER_CHECK = 5;

/** Of the bucket "tight", and of each of its two folders. The writers want more than all of them. */
const BUCKET_LIMITS = { maxBytes: 600 * KiB, maxObjects: 14 };
const FOLDER_LIMITS = { maxBytes: 350 * KiB, maxObjects: 8 };

type Spawned = Awaited<ReturnType<typeof spawnGateway>>;

/**
 * Counts replies and not seconds, so that a slow machine tests as much as a fast one. Then it has objects moved.
 * The writers go on for `delayMs` after a move has begun, or every kill would come just as a batch had ended.
 */
async function killUnderLoad(gateway: Spawned, load: Load, replies: number, delayMs: number) {
  let remaining = replies;
  const killing = new Promise<void>((resolve) => {
    load.onReply = () => void (--remaining === 0 && resolve());
  })
    .then(() => beginMoves(gateway))
    .then(() => wait(delayMs))
    .finally(() => gateway.signal("SIGKILL"));
  const writers = Array.from({ length: WRITERS }, (_, writer) =>
    load.write(writer).catch((error) => {
      if (!(error instanceof NoReply && gateway.child.killed)) throw error;
    }),
  );
  await Promise.all([...writers, killing]);
}

/** Replicas wait for a dead one's leases to run out, which no round lasts long enough for. */
async function endLeases({ databaseUrl }: GivenSettings) {
  if (!databaseUrl) return;
  const db = await openDatabase({ dialect: "postgres", url: databaseUrl }, "commit", new Clock());
  await db.query("delete from leases").finally(() => db.close());
}

interface Scenario {
  deploy(): Promise<GivenSettings>;
  afterKill?(given: GivenSettings): Promise<void>;
  /** Compares the books with the store. */
  check(gateway: Spawned): Promise<void>;
}

export async function playRounds({ deploy, afterKill, check }: Scenario): Promise<void> {
  const [dice, tally] = [new Dice(process.env.PLIMSOLL_TEST_SEED ?? 1), new Tally()];
  for (let played = 0; played < ROUNDS; ) {
    const given = { ...(await deploy()), threads: "2" };
    const rounds = await new Rounds(given, dice, tally).open();
    do {
      await rounds.play(async () => void (await Promise.all([endLeases(given), afterKill?.(given)])));
      if (++played % ROUNDS_PER_CHECK === 0 || played === ROUNDS) await check(rounds.gateway);
    } while (played < ROUNDS && played % ROUNDS_PER_DEPLOYMENT > 0);
    await rounds.close();
    if (process.env.PLIMSOLL_TEST_RUNS) console.log(`${played} of ${ROUNDS} rounds`, tally.counts);
  }
}

/** A deployment that is killed again and again. */
class Rounds {
  gateway!: Spawned;
  #load!: Load;
  #credentials!: Credentials;
  #round = 0;
  readonly #promises = new Promises();

  constructor(
    private readonly given: GivenSettings,
    private readonly dice: Dice,
    private readonly tally: Tally,
  ) {}

  async open(): Promise<this> {
    this.gateway = await spawnGateway(this.given);
    const { admin } = this.gateway;
    await admin.tenants.create({ name: "acme" });
    for (const bucket of BUCKETS) await admin.buckets.create("acme", bucket);
    await admin.bucketQuota.replace("tight", BUCKET_LIMITS);
    await admin.folders.replace("tight", "users/*/", FOLDER_LIMITS);
    this.#credentials = await admin.keys.create("acme");
    this.#connect();
    const versioning = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    expect((await this.#load.send("PUT /versioned?versioning", {}, versioning)).status).toBe(200);
    return this;
  }

  /** `meanwhile` runs between the kill and the next start. */
  async play(meanwhile: () => Promise<void>): Promise<void> {
    const { dice } = this;
    await restock(this.#load, ++this.#round);
    await killUnderLoad(this.gateway, this.#load, this.#round === 1 ? 200 : 10 + dice.roll(60), 1 + dice.roll(20));
    await Promise.all([this.#load.close(), meanwhile()]);
    this.gateway = await spawnGateway(this.given);
    this.#connect();

    await this.#load.readBack();
    await this.#expectSoundBooks();
  }

  async close(): Promise<void> {
    await Promise.all([this.#load.close(), this.gateway.signal("SIGKILL")]);
    const kinds = ["put", "delete", "copy", "part", "multipart", "slot"];
    expect(this.tally.lacking(["refusals", ...kinds.map((kind) => `acknowledged: ${kind}`)])).toEqual([]);
  }

  #connect(): void {
    this.#load = new Load(this.gateway, this.#credentials, this.#promises, this.dice, this.tally);
  }

  /** The connection does not outlast this, so that each start on SQLite has the log to recover. */
  async #expectSoundBooks(): Promise<void> {
    const db = await openDatabase(databaseLocation(parseSettings(this.given)), "read", new Clock());
    try {
      await db.snapshot(async (session) => {
        await expectCountersToMatchRows(session);
        const [{ bucketId }] = await select(session, bucketsTable, "where name = 'tight'");
        for (const prefix of ["", "users/0/", "users/1/"])
          await expectEventsWithin(session, bucketId, prefix, prefix ? FOLDER_LIMITS : BUCKET_LIMITS);
        await expectEventsOf(session, this.#promises.levelChanges.splice(0));
        await expectExactByteTime(session);
      });
    } finally {
      await db.close();
    }
  }
}
