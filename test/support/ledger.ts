// The ledger on a real database, with no server around it.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { commitBatch, type Entry, type Outcome } from "../../src/kernel/batch.ts";
import type { DatabaseLocation } from "../../src/kernel/db/database.ts";
import { migrate } from "../../src/kernel/db/migrate.ts";
import { openDatabase } from "../../src/kernel/db/open.ts";
import { MIGRATIONS } from "../../src/migrations/index.ts";
import { loadModels } from "../../src/server/models.ts";
import { type Dialect, newDeployment } from "./deployment.ts";

export async function openLedger(dialect: Dialect) {
  const { dataDir, databaseUrl } = await newDeployment(dialect);
  const location: DatabaseLocation =
    dialect === "sqlite" ? { dialect, path: join(dataDir!, "ledger.db") } : { dialect, url: databaseUrl! };
  const clock = new Clock();
  const db = await openDatabase(location, "migrate", clock);
  onTestFinished(() => db.close());
  await migrate(db, MIGRATIONS);
  const policy = { readerGraceMs: 0, fallbackPlan: "free", alertThresholds: [], isDriftFree: true };
  const rules = { models: await loadModels(), policy };
  const commit = async (entries: Entry[]) => (await commitBatch(db, rules, entries)).outcomes;
  return { db, clock, commit, rules, databaseUrl };
}

/** "ok", the limit that refused, or the code of any other refusal or failure. */
export function verdictOf(outcome: Outcome): string {
  if ("refusal" in outcome) return outcome.refusal.details?.limit ?? outcome.refusal.code;
  return "failure" in outcome ? outcome.failure.code : "ok";
}
