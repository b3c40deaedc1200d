// The thread that holds the writing connection, so that no sync ever stalls HTTP.
import { Clock } from "../base/clock.ts";
import { answerCalls } from "../base/thread.ts";
import { commitBatch } from "../kernel/batch.ts";
import type { CommitterThreadApi, CommitterThreadData } from "../kernel/connect.ts";
import { openDatabase } from "../kernel/db/open.ts";
import { LockPolicy } from "../kernel/held-locks.ts";
import { loadModels } from "./models.ts";

const models = await loadModels();

async function open({ location, policy, clockMemory }: CommitterThreadData) {
  const clock = new Clock(clockMemory);
  const db =
    location.dialect === "sqlite"
      ? await (await import("../kernel/db/sqlite-writer.ts")).SqliteWriter.open(location.path, clock)
      : await openDatabase(location, "commit", clock);
  return { db, rules: { models, policy, deferring: new LockPolicy() } };
}

/** The thread serves one database at a time. Calls wait for it to open, and fail if it cannot. */
let opened: ReturnType<typeof open>;

const api: CommitterThreadApi = {
  async open(data) {
    opened = open(data);
    await opened.catch(() => {});
  },
  async commit(entries, journal) {
    const { db, rules } = await opened;
    return commitBatch(db, { ...rules, journal }, entries);
  },
  wipe: async () => (await opened).db.wipe?.(),
  close: async () => (await opened.catch(() => undefined))?.db.close(),
};

answerCalls(api);
