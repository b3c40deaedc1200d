import { runReadTask, type Session } from "../db/database.ts";
import type { Journal } from "./journal.ts";

/**
 * A reader for whoever acts outside the database on what it reads, as by deleting a blob or sending a webhook. It
 * answers only once the journal has all that it has seen, so that no rebuild can take that back.
 */
export function journaled(reader: Session, journal: Pick<Journal, "writeChanges"> | undefined): Session {
  if (!journal) return reader;
  const held = async <Rows>(reading: Promise<Rows>) => {
    const rows = await reading;
    await journal.writeChanges();
    return rows;
  };
  return {
    dialect: reader.dialect,
    ...(reader.immediate && { immediate: journaled(reader.immediate, journal) }),
    query: (sql, params) => held(reader.query(sql, params)),
    runTask: (task, tenantId, input) => held(runReadTask(reader, task, tenantId, input)),
    lookUp: (lookup, keys) => held(reader.lookUp(lookup, keys)),
    nowMs: () => reader.nowMs(),
  };
}
