// The store's list of all that was ever revoked. Each entry is a key, so one request lists a thousand.
import pMap from "p-map";
import { within } from "../base/deadline.ts";
import { explain } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { OWN_FOLDERS } from "../content/stores/own-keys.ts";
import type { BlobStore } from "../content/stores/store.ts";
import { UNHURRIED } from "../kernel/committer.ts";
import type { Connection, Db } from "../kernel/connect.ts";
import { pointReads, type Session } from "../kernel/db/database.ts";
import type { Job } from "../kernel/jobs/job.ts";
import { SERVICE_ID } from "../kernel/scopes.ts";
import { entryOf } from "./revocation-rules.ts";

const FOLDER = OWN_FOLDERS.revocations;
const BATCH = 256;
const PARALLEL_PUTS = 16;
/** How long the answer to a revocation waits for the store. */
const PATIENCE_MS = 2000;

declare module "../kernel/jobs/job.ts" {
  interface Services {
    revocations: Revocations;
  }
}

/** For reading a credential, which a database that has gone back has again until it has been made safe. */
export async function confirmedReader({ reader, committer }: Db): Promise<Session> {
  await committer.guard?.confirm();
  return reader;
}

/** The names of those that the store does not have yet. */
export const unsavedRevocations = async (session: Session, limit: number): Promise<string[]> =>
  (await pointReads(session).query("select name from revocations order by name limit ?", [limit])).map(String);

/** The names of those that it has, a page at a time. */
export async function* savedRevocations(store: BlobStore): AsyncIterable<string[]> {
  for await (const page of store.list(FOLDER)) yield page.map(({ key }) => key.slice(FOLDER.length));
}

export class Revocations {
  /** Requests that revoke at once each find all of the names. They share one write of each. */
  readonly #puts = new Map<string, Promise<unknown>>();
  /** If the database goes back while the store is down, this is the only copy. */
  readonly unsaved = new Set<string>();

  constructor(
    private readonly db: Connection,
    private readonly store: BlobStore,
    private readonly log: Log,
  ) {}

  /** Called before a revocation is acknowledged. It is in force already, so a store that is down is left to the job. */
  async keep(): Promise<void> {
    await within(PATIENCE_MS, Promise.all([this.db.committer.guard?.record(), this.save()])).catch((error) =>
      this.log.warn({ cause: explain(error) }, "a revocation is in force, and goes to the store once that answers"),
    );
  }

  /** Copies a batch to the store, and tells whether there may be more. */
  async save(): Promise<boolean> {
    const names = await unsavedRevocations(this.db.reader, BATCH);
    if (names.length === 0) return false;
    for (const name of names) this.unsaved.add(name);
    try {
      await pMap(names, (name) => this.#put(name), { concurrency: PARALLEL_PUTS });
      for (const name of names) this.unsaved.delete(name);
      await this.db.committer.submit("confirmRevocations", SERVICE_ID, { names }, UNHURRIED);
    } finally {
      for (const name of names) this.#puts.delete(name);
    }
    return names.length === BATCH;
  }

  #put(name: string): Promise<unknown> {
    const put = this.#puts.get(name) ?? this.store.putIfAbsent(FOLDER + entryOf(name), Buffer.from("\n"));
    this.#puts.set(name, put);
    return put;
  }
}

/** Saves the revocations that their own requests could not. */
export const revocationsJob: Job = {
  name: "revocations",
  role: "gateway",
  order: 125,
  resumesAfterOutage: true,
  concurrency: 1,
  run: async ({ revocations }) => ((await revocations.save()) ? { cursor: "" } : { nextAtMs: null }),
};
