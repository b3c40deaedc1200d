// A database and a data folder, which outlive the servers that a test starts on them.
import { existsSync } from "node:fs";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, inject, onTestFinished, TestRunner } from "vitest";
import { databaseLocation, ROLES, type SettingName, type Settings } from "../../src/base/settings.ts";
import { keepsJournal } from "../../src/content/stores/journal-folder.ts";
import { createDatabase, runSql } from "./postgres.ts";

export const ADMIN_TOKEN = "token-for-tests";

export type Dialect = "sqlite" | "postgres";
export type GivenSettings = Partial<Record<SettingName, string | undefined>>;

/** Declares a suite once for each database. */
export function describeEachDatabase(name: string, suite: (dialect: Dialect) => void): void {
  describe(`${name}, on SQLite`, () => suite("sqlite"));
  describe.skipIf(!inject("postgresUrl"))(`${name}, on PostgreSQL`, () => suite("postgres"));
}

/** A folder that is deleted when the test ends. */
export async function temporaryFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-test-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Skips the test if PostgreSQL is not installed. */
const postgresUrl = (): string => inject("postgresUrl") ?? TestRunner.getCurrentTest()!.context.skip();

/** A database that is dropped when the test ends. */
async function temporaryDatabase(options = ""): Promise<string> {
  const url = await createDatabase(postgresUrl(), options);
  onTestFinished(
    async () => void (await runSql(inject("postgresUrl")!, `drop database if exists ${url.split("/").at(-1)} (force)`)),
  );
  return url;
}

const migratedDatabase = () => temporaryDatabase(inject("postgresTemplate"));

/** The data folders whose SQLite database may start as a copy of the template. */
const unusedFolders = new Set<string | undefined>();

/** Saves a deployment's first server the migrations. One with a journal must find its folder as it would in real life. */
export async function copySchema(settings: Settings): Promise<void> {
  const location = databaseLocation(settings);
  if (!unusedFolders.delete(settings.dataDir) || location.dialect !== "sqlite" || keepsJournal(settings)) return;
  if (existsSync(settings.dataDir) && !existsSync(location.path))
    await copyFile(inject("sqliteTemplate"), location.path);
}

/** As a first start finds it: without even a schema. */
export async function blankDeployment(dialect: Dialect, overrides: GivenSettings = {}): Promise<GivenSettings> {
  const databaseUrl = dialect === "postgres" ? await temporaryDatabase() : undefined;
  const given = await newDeployment(dialect, { databaseUrl, ...overrides });
  unusedFolders.delete(given.dataDir);
  return given;
}

/** The settings of a new deployment, on free loopback ports. */
export async function newDeployment(dialect: Dialect, overrides: GivenSettings = {}): Promise<GivenSettings> {
  const dataDir = await temporaryFolder();
  unusedFolders.add(dataDir);
  return {
    dataDir,
    databaseUrl: dialect === "postgres" ? (overrides.databaseUrl ?? (await migratedDatabase())) : undefined,
    listen: "127.0.0.1:0",
    adminListen: "127.0.0.1:0",
    adminToken: ADMIN_TOKEN,
    secret: "secret-for-tests",
    // A test that moves the clock would wait for reconciliation, and one that watches a store would see backups.
    workers: ROLES.filter((role) => !role.endsWith("-reconcile") && role !== "backup").join(),
    threads: process.env.PLIMSOLL_TEST_THREADS ?? "1",
    logLevel: process.env.PLIMSOLL_LOG_LEVEL ?? "silent",
    ...overrides,
  };
}
