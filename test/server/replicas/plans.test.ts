// Statements are planned once, perhaps while every table is empty, and must stay right when the tables are large.

import { hash } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { findAccessKey } from "../../../src/access/key-queries.ts";
import { accessKeyById, accessKeysOfTenant } from "../../../src/access/keys.ts";
import { tokenByHash } from "../../../src/access/token-queries.ts";
import * as leftovers from "../../../src/accounts/leftovers.ts";
import { rangeOf } from "../../../src/accounts/pages.ts";
import * as accounts from "../../../src/accounts/queries.ts";
import { CORE_TABLES, oldestDate, overdueRows } from "../../../src/accounts/retention.ts";
import * as scans from "../../../src/accounts/scans.ts";
import * as usage from "../../../src/accounts/usage-queries.ts";
import { Clock } from "../../../src/base/clock.ts";
import { databaseLocation, parseSettings } from "../../../src/base/settings.ts";
import { scanOriginals } from "../../../src/content/adopted/queries.ts";
import { adoptionLookups } from "../../../src/content/adopted/tables.ts";
import * as moves from "../../../src/content/moves/queries.ts";
import * as alerts from "../../../src/features/alerts/queries.ts";
import { ALERTS } from "../../../src/features/alerts/sinks.ts";
import { deliveriesTable } from "../../../src/features/alerts/tables.ts";
import * as statements from "../../../src/features/billing/queries.ts";
import * as sending from "../../../src/features/billing/sending/queries.ts";
import * as feeds from "../../../src/features/feeds/queries.ts";
import * as features from "../../../src/features/index.ts";
import * as holdings from "../../../src/features/reconcile/holdings.ts";
import * as reports from "../../../src/features/reconcile/queries.ts";
import { recountOfAccount } from "../../../src/features/reconcile/tables.ts";
import * as slots from "../../../src/features/uploads/queries.ts";
import { grantById } from "../../../src/features/uploads/tables.ts";
import * as watches from "../../../src/features/watch/queries.ts";
import { watchByName } from "../../../src/features/watch/tables.ts";
import { listAudit } from "../../../src/kernel/audit/queries.ts";
import type { Database, Session, Transaction } from "../../../src/kernel/db/database.ts";
import { migrate } from "../../../src/kernel/db/migrate.ts";
import { openDatabase } from "../../../src/kernel/db/open.ts";
import { tasksOfScope } from "../../../src/kernel/decide.ts";
import { loadParts } from "../../../src/kernel/feature.ts";
import * as tasks from "../../../src/kernel/jobs/queries.ts";
import { tasksTable } from "../../../src/kernel/jobs/rows.ts";
import { receiptById } from "../../../src/kernel/receipts.ts";
import { find, NEWEST_VERSIONS } from "../../../src/ledger/lookups.ts";
import { sampledMeters } from "../../../src/ledger/sampled.ts";
import {
  bodiesTable,
  bucketsTable,
  garbageTable,
  historyTable,
  metersTable,
  objectsTable,
  partsTable,
  reservationsTable,
  tenantsTable,
  uploadsTable,
} from "../../../src/ledger/tables.ts";
import { MIGRATIONS } from "../../../src/migrations/index.ts";
import { Catalog } from "../../../src/objects/catalog.ts";
import { type Dialect, describeEachDatabase, newDeployment } from "../../support/deployment.ts";

type Query = (session: Session & Transaction) => Promise<unknown>;

const bucket = { tenantId: "t", bucketId: "b", name: "n", versioning: "Enabled" } as const;
const stretch = (after) => ({ key: "a", after, beforeKey: "z", limit: 10 });
const skip = { prefix: "a", delimiter: "/", fromKey: "a", limit: 10 };
const lookUp =
  (lookup): Query =>
  (session) =>
    session.lookUp(lookup, []);
const retentions = await loadParts(features, "retention");
const ageingTables = [...CORE_TABLES, ...retentions.flatMap(({ retention }) => retention.tables ?? [])];
const ageing = (table) => ageingTables.find(({ name }) => name === table)!;
const purge = (table): Query => {
  const { sql, params } = overdueRows(ageing(table), "t", 0);
  return (session) => session.query(`select * from ${table} ${sql}`, params);
};
const remove =
  (table): Query =>
  (session) =>
    session.remove(table, []);
const ofBucket = { bucketName: "n" };
const place: usage.UsagePlace = [0, "", "", ""];

/** Each query, after the indexes that it must use and no others. A table's name stands for its primary key. */
const QUERIES: [indexes: string, query: Query][] = [
  ["tenants", lookUp(tenantsTable.by(["tenantId"]))],
  ["tenants", (db) => accounts.tenantById(db, "t")],
  ["tenants_by_name", lookUp(find.tenantByName)],
  ["tenants_by_name", (db) => accounts.listTenants(db, "", 1)],
  ["tenants_by_name tenants_deleted", (db) => accounts.lastTenantNamed(db, "n")],
  ["access_keys", lookUp(accessKeysOfTenant)],
  ["access_keys_by_id", lookUp(accessKeyById)],
  ["access_keys_by_id", (db) => findAccessKey(db, "n")],
  ["buckets", lookUp(find.bucket)],
  ["buckets", remove(bucketsTable)],
  ["buckets_by_name", lookUp(find.bucketByName)],
  ["buckets_by_name", (db) => accounts.bucketNamed(db, "n")],
  ["buckets_by_name", (db) => accounts.listBuckets(db, {}, "", 1)],
  ["buckets_by_tenant", (db) => accounts.listBuckets(db, bucket, "", 1)],
  ["objects", lookUp(find.object)],
  ["objects", remove(objectsTable)],
  ["objects", (db) => scans.scanObjects(db, bucket, stretch(true))],
  ["objects", (db) => scans.skipObjects(db, bucket, skip)],
  ["history objects", (db) => scans.skipVersions(db, bucket, skip)],
  ["history objects", (db) => scans.skipVersions(db, bucket, skip, true)],
  ["uploads", (db) => scans.skipUploads(db, bucket, skip)],
  ["adoptions", lookUp(adoptionLookups.adoption)],
  ["originals", lookUp(adoptionLookups.originalsAtKey)],
  ["originals", lookUp(adoptionLookups.originalOfVersion)],
  ["originals", (db) => scanOriginals(db, bucket)[Symbol.asyncIterator]().next()],
  ["originals_by_content", lookUp(adoptionLookups.originalOfContent)],
  ["history", lookUp(adoptionLookups.historyAtKey)],
  ["bodies", remove(bodiesTable)],
  [
    "history_unpacked objects_unpacked",
    (db) => moves.unpackedVersions(db, { tenantId: "t", storageClass: "c" }, "", 2048),
  ],
  ["history_by_pack objects_by_pack", (db) => moves.versionsInPack(db, { tenantId: "t", contentId: "p" })],
  ["history objects", (db) => moves.versionAt(db, { ...bucket, key: "k", position: 0 })],
  ["packs", lookUp(find.pack)],
  ["packs_by_compaction", (db) => moves.packsByCompaction(db, "t", 1)],
  ["bodies history objects", (db) => new Catalog(db).version(bucket, "k", undefined, true)],
  ["history", lookUp(find.version)],
  ["history", lookUp(NEWEST_VERSIONS[2])],
  ["history", remove(historyTable)],
  ["history objects", (db) => new Catalog(db).version(bucket, "k", "v", false)],
  ["history objects", (db) => scans.scanVersions(db, bucket, stretch(0))],
  ["history_null_versions", lookUp(find.nullVersion)],
  ["history_null_versions objects", (db) => new Catalog(db).version(bucket, "k", "null", false)],
  ["reservations", lookUp(find.reservationsAtKey)],
  ["reservations_credited", lookUp(find.creditedReservations)],
  ["reservations", remove(reservationsTable)],
  ["reservations_by_expiry", (db) => leftovers.reservationsByExpiry(db, "t", 1)],
  ["slots", lookUp(find.slot)],
  ["slots", purge("slots")],
  ["slots_open_by_key", lookUp(find.slotsAtKey)],
  ["parts", lookUp(find.firstParts)],
  ["parts", lookUp(find.emptyParts)],
  ["slots_by_sweep", (db) => slots.slotsBySweep(db, "t", 1)],
  ["slots_stuck", (db) => slots.stuckSlots(db, "t", "", 1)],
  ["grants", lookUp(grantById)],
  ["grants", purge("grants")],
  ["watches_by_name", lookUp(watchByName)],
  ["meters", lookUp(sampledMeters)],
  ["meters_by_bucket", (db) => watches.meteredTenantIds(db, { bucket: "n", prefix: "" })],
  ["samples", (db) => watches.listSamples(db, "t", [0, ""], 1)],
  ["samples", purge("samples")],
  ["samples_by_watch", (db) => watches.lastSamples(db, { watchId: "w" }, "", 1)],
  ["tokens_by_hash", (db) => tokenByHash(db, "h")],
  ["uploads", lookUp(find.uploadsAtKey)],
  ["uploads_credited", lookUp(find.creditedUploads)],
  ["uploads", remove(uploadsTable)],
  ["uploads", (db) => new Catalog(db).upload(bucket, "k", "u")],
  ["uploads", (db) => scans.scanUploads(db, bucket, stretch(""))],
  ["uploads_by_idleness", (db) => leftovers.uploadsByIdleness(db, "t", 1)],
  ["parts", lookUp(find.part)],
  ["parts", lookUp(find.parts)],
  ["parts", remove(partsTable)],
  ["parts", (db) => new Catalog(db).parts("t", "c")],
  ["garbage", lookUp(find.garbage)],
  ["garbage", remove(garbageTable)],
  ["garbage_by_due", (db) => leftovers.garbageByDue(db, "t", 1)],
  ["garbage_by_due", (db) => leftovers.waitingGarbage(db, "t", 1)],
  ["garbage_stuck", (db) => leftovers.stuckGarbage(db, "t", "", 1)],
  ["meters", lookUp(find.meters)],
  ["meters", remove(metersTable)],
  ["meters", (db) => usage.meteredBucketIds(db, "t", "", 1)],
  ["meters", (db) => usage.metersOpenOn(db, bucket, place, 1)],
  ["meters_by_bucket", (db) => usage.earliestMeterDay(db, ofBucket)],
  ["usage_days", (db) => usage.endedDays(db, bucket, place, 0, 1)],
  ["usage_days", (db) => oldestDate(db, ageing("usage_days"), "t")],
  ["usage_days", purge("usage_days")],
  ["usage_days_by_day", (db) => usage.endedDays(db, "everyone", place, 0, 1)],
  ["usage_days_by_bucket", (db) => usage.endedDays(db, ofBucket, place, 0, 1)],
  ["usage_days_open", lookUp(find.openDays)],
  ["usage_sums", purge("usage_sums")],
  ["meters usage_days_open usage_sums", (db) => statements.usagePieces(db, "t", 0, 1)],
  ["tenants_by_name tenants_deleted", (db) => statements.listPayers(db, ["", ""], 1)],
  ["assignments", lookUp(statements.findBilling.assignments)],
  ["price_changes", lookUp(statements.findBilling.priceChanges)],
  ["credits", lookUp(statements.findBilling.oneOffs)],
  ["repricings", lookUp(statements.findBilling.repricings)],
  ["statements", lookUp(statements.findBilling.statement)],
  ["sendings_by_state", (db) => sending.pendingByDue(db, "mail", 1)],
  ["sendings_by_state", (db) => sending.backlogOf(db, "mail", 0)],
  ["usage_days_feed", (db) => feeds.finalDaysAfter(db, 0, 1)],
  ["usage_days", (db) => feeds.firstDayPast(db, "t", 0, 0)],
  ["recounts", lookUp(recountOfAccount)],
  ["objects", (db) => holdings.objectsIn(db, rangeOf("t")).next()],
  ["history", (db) => holdings.historyIn(db, rangeOf("t")).next()],
  ["uploads", (db) => holdings.uploadsIn(db, rangeOf("t")).next()],
  ["reservations", (db) => holdings.reservationsIn(db, rangeOf("t")).next()],
  ["garbage", (db) => holdings.garbageIn(db, rangeOf("t")).next()],
  ["bodies", (db) => holdings.bodiesIn(db, rangeOf("t")).next()],
  ["history objects", (db) => holdings.isStillHeld(db, "t", { bucketId: "b", key: "k", position: 0 })],
  ["report_lines", (db) => reports.linesOf(db, "r", "", 1)],
  ["report_findings", (db) => reports.findingsOf(db, "r", {}, ["", 0], 1)],
  ["report_findings", (db) => reports.findingsOf(db, "r", { tenant: "t" }, ["", 0], 1)],
  ["events", purge("events")],
  ["event_keys events", (db) => feeds.eventsAfter(db, "t", 0, 1)],
  ["marks tenants", (db) => feeds.tenantsBehind(db, ALERTS, "", 1)],
  ["events marks tenants", (db) => feeds.eventBacklog(db, ALERTS)],
  ["alerts", purge("alerts")],
  ["alerts", (db) => alerts.alertsAfter(db, "t", 0, 1)],
  ["alerts_by_type", (db) => alerts.listAlerts(db, { tenantId: undefined, types: ["a"] }, undefined, 1)],
  ["alerts_by_tenant", (db) => alerts.listAlerts(db, { tenantId: "t", types: ["a"] }, undefined, 1)],
  ["deliveries", remove(deliveriesTable)],
  ["deliveries", (db) => alerts.oldestUndelivered(db, "t")],
  ["deliveries_by_due", (db) => alerts.deliveriesByDue(db, "t", 1)],
  ["deliveries_by_target", (db) => alerts.deliveriesTo(db, "w", ["", 0], 1)],
  ["attempts", purge("attempts")],
  ["attempts_by_time", (db) => alerts.listAttempts(db, undefined, undefined, 1)],
  ["attempts_by_target", (db) => alerts.listAttempts(db, "w", undefined, 1)],
  ["audit", purge("audit")],
  ["audit_by_time", (db) => listAudit(db, { tenantId: "t", actor: "a", fromMs: 0 }, [1, "", 0], 1)],
  ["receipts", purge("receipts")],
  ["receipts_by_id", lookUp(receiptById)],
  ["tasks", lookUp(tasksOfScope)],
  ["tasks", remove(tasksTable)],
  ["tasks_by_due", (db) => tasks.earliestDueMs(db, "garbage")],
  ["tasks_by_due", (db) => tasks.dueTenantIds(db, "garbage", 0, 1)],
  ["tasks_failing", (db) => tasks.failingTasks(db, ["", ""], 1)],
];

/** The indexes in a plan, in the words of either database. Reading a whole table counts as one named "all". */
function indexesIn(plan: string): string {
  const uses = [
    /Scan (?:Backward )?using (\w+?)(?:_pkey)? on .*\n *Index Cond/g,
    /SEARCH (?!newer|next)(\w+) USING PRIMARY KEY \(/g,
    /SEARCH \w+ USING (?:COVERING )?INDEX (?:sqlite_autoindex_)?(\w+?)(?:_1)? \(/g,
  ].flatMap((pattern) => [...plan.matchAll(pattern)].map(([, name]) => name));
  if (/Seq Scan|Join Filter|SCAN (?!found|branch|oldest|last|\w+_walk)/.test(plan)) uses.push("all");
  return [...new Set(uses)].sort().join(" ");
}

/** Runs a query, and returns the plans of the statements that it sent. */
const PLANNERS: Record<Dialect, (db: Database, query: Query) => Promise<string[]>> = {
  postgres: (db, query) =>
    db.transaction(async (transaction) => {
      const sent: [string, unknown[]][] = [];
      const send = transaction.query.bind(transaction);
      transaction.query = (sql, params = []) => {
        sent.push([sql, params]);
        return send(sql, params);
      };
      await query(transaction).catch((error) => expect(error.status, error.stack).toBe(404));
      transaction.query = send;
      const plan: string[] = [];
      for (const [sql, params] of sent) {
        const values = params.length > 0 ? `(${params.map(() => "null")})` : "";
        plan.push(...(await send(`explain (costs off) execute "${hash("sha1", sql)}" ${values}`)).map(String));
      }
      return plan;
    }),
  async sqlite(db, query) {
    const plan: string[] = [];
    const explain = async (sql, params) => {
      plan.push(...(await db.query(`explain query plan ${sql}`, params)).map((row) => String(row[3])));
      return [];
    };
    const byKey = (from, key, tail = "") =>
      explain(
        `${from} where ${key.map(({ name }) => `${name} = ?`).join(" and ")} ${tail}`,
        key.map(() => null),
      );
    await query({
      dialect: db.dialect,
      query: explain,
      lookUp: ({ view, key, tail }) => byKey(`select ${view.list} from ${view.table}`, key, tail),
      remove: ({ table, primaryKey }) => byKey(`delete from ${table}`, primaryKey),
    }).catch((error) => expect(error.status, error.stack).toBe(404));
    return plan;
  },
};

describeEachDatabase("query plans", (dialect) => {
  // A table that has never been vacuumed is taken to be small; one that has is known to be empty.
  test.for(["new", "vacuumed"])("each query uses the index meant for it on %s tables", async (state) => {
    const location = databaseLocation(parseSettings(await newDeployment(dialect)));
    const db = await openDatabase(location, "migrate", new Clock());
    onTestFinished(() => db.close());
    await migrate(db, MIGRATIONS);
    if (state === "vacuumed") for (const sql of ["delete from tenants", "vacuum", "analyze"]) await db.query(sql);

    for (const [indexes, query] of QUERIES) {
      const plan = (await PLANNERS[dialect](db, query)).join("\n");
      expect.soft(indexesIn(plan), plan).toBe(indexes);
    }

    // A seek by the key alone would read through all of its versions or uploads.
    const seeks = /\(key,\w+\)>\(\?,\?\)|Index Cond: .*ROW\(key, [\w"]+\) > ROW/;
    const planOf = async (query: Query) => (await PLANNERS[dialect](db, query)).join("\n");
    expect(await planOf((session) => scans.scanUploads(session, bucket, stretch("")))).toMatch(seeks);
    expect(await planOf((session) => scans.skipUploads(session, bucket, skip))).toMatch(seeks);
    const versions = await planOf((session) => scans.skipVersions(session, bucket, skip));
    expect(versions).toMatch(seeks);
    if (dialect === "sqlite") expect(versions).toMatch(/SEARCH next .*key=\? AND position=\?\)/);
  });
});

test("SQLite searches between the places that a page names, and not from the bound of a partial index", async () => {
  const db = await openDatabase(databaseLocation(parseSettings(await newDeployment("sqlite"))), "migrate", new Clock());
  onTestFinished(() => db.close());
  await migrate(db, MIGRATIONS);

  for (const [index, query] of QUERIES.filter(([name]) => name === "usage_days_by_day" || name === "audit_by_time")) {
    for (const step of await PLANNERS.sqlite(db, query)) expect(step, index).not.toMatch(/\b(day|at_ms)>\?/);
  }
});
