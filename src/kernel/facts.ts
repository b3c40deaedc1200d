// Facts about the deployment as a whole, by name.
import type { Db } from "./connect.ts";
import { pointReads, type Session, type Sql, scalar } from "./db/database.ts";
import { factsTable } from "./fact-rows.ts";
import { SERVICE_ID } from "./scopes.ts";

/** The names of the facts. Whoever keeps another adds it by declaration merging. */
export interface Facts {
  id: string;
  epoch: string;
  store: string;
  secretFingerprint: string;
  adminTokenHash: string;
  demo: string;
  /** When the database was last made safe after it had gone back. */
  rewoundAtMs: string;
  /** The instance of PostgreSQL on which that was. */
  rewoundOn: string;
  /** It is being made safe by servers that found that it had gone back. */
  rewinding: string;
  /** An instance of PostgreSQL that is not yet known to have lost nothing, and since when. */
  unverified: string;
}

type Fact = keyof Facts;

export const readFact = (session: Session, name: Fact): Promise<string | null> =>
  scalar<string>(pointReads(session), "select value from deployment where name = ?", [name]);

/** Prefixes ids and cursors that are made from counters. It changes when the database is set back, since numbers then repeat. */
export const readEpoch = async (session: Session): Promise<string> => (await readFact(session, "epoch")) ?? "0";

/** Records a value unless one is there, and returns the one that is kept. Of replicas that race, one wins. */
export async function settleFact({ committer }: Db, name: Fact, value: string): Promise<string> {
  return (await committer.submit("setFact", SERVICE_ID, { name, value, from: null })) ?? value;
}

/** A value of null removes the fact. */
export async function replaceFact({ committer }: Db, name: Fact, value: string | null): Promise<void> {
  await committer.submit("setFact", SERVICE_ID, { name, value });
}

/** This and `clearFact` are for a database that no server is using, and that has no committer. */
export const writeFact = (name: Fact, value: string): Sql => ({
  sql: factsTable.upsertSql("values (?, ?)"),
  params: [name, value],
});

export const clearFact = (name: Fact): Sql => ({ sql: "delete from deployment where name = ?", params: [name] });
