// The thread that reads whole tables and listings, so that HTTP never waits for them. It serves one check at a time.
import { setImmediate as takeMessages } from "node:timers/promises";
import { unsealerFor } from "../../access/unsealer.ts";
import { Clock } from "../../base/clock.ts";
import type { Progress } from "../../base/progress.ts";
import { databaseLocation, type Settings, storeLocation } from "../../base/settings.ts";
import { answerCalls } from "../../base/thread.ts";
import { connector } from "../../content/stores/connect.ts";
import { openStore } from "../../content/stores/open.ts";
import { Stores } from "../../content/stores/registry.ts";
import { openDatabase } from "../../kernel/db/open.ts";
import { recount } from "./counting.ts";
import { StorePlaces } from "./places.ts";
import { lostBlobs, strayBlobs } from "./recheck.ts";
import { replay } from "./replay.ts";
import { Spool } from "./spool.ts";
import { survey } from "./survey.ts";

export interface CheckThreadData {
  settings: Settings;
  clockMemory: SharedArrayBuffer;
  primaryId: string;
}

const CHECKS = { survey, recount, lostBlobs, strayBlobs, replay };
export type Checks = typeof CHECKS;

let stop = new AbortController();
let progress: Progress | undefined;
let pieces: AsyncGenerator<unknown> | undefined;

function report(latest: Progress): void {
  progress = latest;
}

async function step(latest?: Progress): Promise<void> {
  if (latest) report(latest);
  await takeMessages();
  stop.signal.throwIfAborted();
}

async function* run(
  { settings, clockMemory, primaryId }: CheckThreadData,
  name: keyof Checks,
  input: never,
): AsyncGenerator<unknown> {
  const store = await openStore(storeLocation(settings));
  const db = await openDatabase(databaseLocation(settings), "read", new Clock(clockMemory));
  const connect = connector(db, await unsealerFor(db, settings), settings);
  const stores = new Stores({ reader: db, isAlone: true }, { storeId: primaryId, store }, connect);
  // This also ends a request that a store is keeping waiting.
  stop.signal.addEventListener("abort", () => Promise.all([store.close(), stores.close()]));
  const spool = new Spool();
  try {
    const places = await StorePlaces.of(db, stores);
    yield* CHECKS[name]({ db, places, spool, settings, signal: stop.signal, report, step }, input);
  } finally {
    spool.close();
    await db.close();
  }
}

const api = {
  begin(data: CheckThreadData, name: keyof Checks, input: unknown) {
    [stop, progress] = [new AbortController(), undefined];
    pieces = run(data, name, input as never);
  },
  next: () => pieces?.next(),
  progress: () => progress,
  async end() {
    stop.abort();
    await pieces?.return(undefined);
  },
};
export type CheckThreadApi = typeof api;

answerCalls(api);
