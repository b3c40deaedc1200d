import { type Database, scalar } from "./database.ts";
import { ledger } from "./migrations/001-ledger.ts";
import { slotsAndPlans } from "./migrations/002-slots-and-plans.ts";

/** Migration N is at index N − 1. A released one is never edited. */
const MIGRATIONS = [ledger, slotsAndPlans];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** Brings the schema up to date in one transaction. Replicas that start together take turns. */
export function migrate(db: Database): Promise<void> {
  return db.transaction(async (transaction) => {
    await transaction.script(
      `${db.dialect.lockSchema} create table if not exists migrations (version integer primary key)`,
    );
    const applied = (await scalar<number>(transaction, "select max(version) from migrations")) ?? 0;
    if (applied > SCHEMA_VERSION) {
      throw new Error(
        `The database has schema version ${applied}, and this Plimsoll knows only ${SCHEMA_VERSION}. Upgrade Plimsoll.`,
      );
    }
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index >= applied)
        await transaction.script(`${migration(db.dialect)} insert into migrations values (${index + 1})`);
    }
  });
}
