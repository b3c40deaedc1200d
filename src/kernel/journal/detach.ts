// A database that is changed without its journal must not be taken for one that is merely behind it.
import { randomId } from "../../base/ids.ts";
import { Mismatch } from "../../base/mismatch.ts";
import type { Db } from "../connect.ts";
import { readFact, replaceFact } from "../facts.ts";
import { SERVICE_ID } from "../scopes.ts";
import type { StoreFolder } from "../store-folder.ts";
import { isBehind } from "./inspect.ts";
import { OUTBOX_TABLE, POSITION_TABLE, readPosition } from "./outbox.ts";
import { deleteListed } from "./snapshot.ts";
import { listJournal } from "./store.ts";

declare module "../facts.ts" {
  interface Facts {
    detachmentId: string;
  }
}

/** The next start makes this database the truth, unless a snapshot with the same id shows that one already has. */
export async function detachFromJournal(db: Db): Promise<void> {
  await replaceFact(db, "detachmentId", randomId());
  for (const table of [OUTBOX_TABLE, POSITION_TABLE])
    while ((await db.committer.submit("deleteRows", SERVICE_ID, { table, sql: "limit 1000", params: [] })) > 0);
}

/**
 * For a server that keeps no journal, since its database has moved to PostgreSQL or its store into the data folder. A
 * journal that was left behind could be rebuilt from, and no purge would reach it.
 */
export async function retireJournal(db: Db, folder: StoreFolder): Promise<void> {
  const position = await readPosition(db.reader);
  if (!position && (await readFact(db.reader, "detachmentId")) === null) return;
  if (await isBehind(db.reader, position, folder)) {
    throw new Mismatch(
      `The journal in ${folder.location} has changes that this database lacks: another server has used the store since.`,
      "Serve with the embedded database to keep them, or run `plimsoll restore --in-place` to give them up.",
    );
  }
  const doomed = (await listJournal(folder)).all.filter(({ kind }) => kind !== "claim" && kind !== "seal");
  await deleteListed(folder, doomed);
  if (position) await detachFromJournal(db);
}
