// A thread that runs the embedded database's long reads. It holds no snapshot between two statements.
import { Transferred } from "../../base/channel.ts";
import { Clock } from "../../base/clock.ts";
import { answerCalls } from "../../base/thread.ts";
import type { ReadTask } from "./database.ts";
import { Sqlite } from "./sqlite.ts";
import type { Value } from "./table.ts";

/** Any commit empties the cache, and a scan seldom returns to a page. */
const CACHE_KIB = 4096;

let connect: () => Sqlite;
let db: Sqlite | undefined;
let lastTask: Promise<unknown> = Promise.resolve();

/** A connection that cannot be opened fails one read, and the next tries again. */
async function connection(): Promise<Sqlite> {
  if (db) return db;
  db = connect();
  await db.script(`pragma cache_size = -${CACHE_KIB}`);
  return db;
}

async function runTask(module: string, input: unknown): Promise<unknown> {
  const { readTask }: { readTask: ReadTask<unknown, unknown> } = await import(`#dist/${module}`);
  const result = await readTask.run(await connection(), input, true);
  return result instanceof ArrayBuffer ? new Transferred(result, result) : result;
}

const api = {
  open(path: string, clockMemory: SharedArrayBuffer): void {
    connect = () => new Sqlite(path, "read", new Clock(clockMemory));
  },
  ping: (): void => {},
  query: async (sql: string, params: Value[]) => (await connection()).query(sql, params),
  runTask(module: string, input: unknown) {
    lastTask = runTask(module, input);
    return lastTask;
  },
  async close() {
    await lastTask.catch(() => {});
    // The task's answer goes first, since none is heard after this one.
    await new Promise(setImmediate);
    await db?.close();
    db = undefined;
  },
};
export type ReaderThreadApi = typeof api;

answerCalls(api);
