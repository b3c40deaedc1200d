import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { Clock } from "../../src/base/clock.ts";
import { prepare } from "../../src/kernel/connect.ts";
import { MIGRATIONS } from "../../src/migrations/index.ts";
import { memoryFolder } from "./memory-folder.ts";
import { createDatabase, runSql, startPostgres } from "./postgres.ts";
import { lacks, PROGRAMS, type Program, RUNS_EVERYTHING } from "./programs.ts";
import { startRgw } from "./rgw.ts";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string | undefined;
    /** The options of `create database` that copy an empty database with the schema. */
    postgresTemplate: string | undefined;
    /** The path of an empty SQLite database with the schema. */
    sqliteTemplate: string;
    rgwStarterUrl: string;
  }
}

/** Ceph is slow to start, so the first test that needs it starts it for all, by a request to this server. */
async function openRgwStarter() {
  let rgw: ReturnType<typeof startRgw> | undefined;
  const server = createServer((_, response) => {
    rgw ??= startRgw({ store: "memstore" });
    rgw.then(
      (started) => response.end(JSON.stringify(started)),
      (error) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close();
      await (await rgw?.catch(() => undefined))?.stop();
    },
  };
}

/** Hundreds of databases are made on it, and to copy a schema is quicker than to migrate. */
async function startSharedPostgres() {
  // Autovacuum would keep visiting every database, though none lives long enough to need it.
  const server = await startPostgres("autovacuum = off", "full_page_writes = off");
  const url = await createDatabase(server.url);
  await prepare({ dialect: "postgres", url }, new Clock(), MIGRATIONS);
  // From version 15, the default is to copy through the log, which takes twice as long.
  const [{ version } = {}] = await runSql(url, "select current_setting('server_version_num')::int as version");
  const strategy = Number(version) >= 150_000 ? "strategy file_copy" : "";
  return { ...server, template: `template ${url.split("/").at(-1)} ${strategy}` };
}

export default async function setUp(project: TestProject) {
  const missing = (Object.keys(PROGRAMS) as Program[]).filter((program) => lacks(program));
  const skipped = missing.map((program) => `  ${PROGRAMS[program]} (needs ${program})`).join("\n");
  if (skipped && RUNS_EVERYTHING) throw new Error(`These suites cannot run:\n${skipped}`);

  // The workers, and all that they start, inherit it.
  process.env.TMPDIR ??= memoryFolder() ?? tmpdir();
  const templates = await mkdtemp(join(tmpdir(), "plimsoll-template-"));
  const path = join(templates, "empty.db");
  await prepare({ dialect: "sqlite", path }, new Clock(), MIGRATIONS);
  project.provide("sqliteTemplate", path);

  const postgres = lacks("initdb") ? undefined : await startSharedPostgres();
  project.provide("postgresUrl", postgres?.url);
  project.provide("postgresTemplate", postgres?.template);
  const rgwStarter = await openRgwStarter();
  project.provide("rgwStarterUrl", rgwStarter.url);
  return async () => {
    await Promise.all([postgres?.stop(), rgwStarter.stop(), rm(templates, { recursive: true })]);
    if (skipped) console.log(`Skipped, for want of a program that .ci/run installs:\n${skipped}\n`);
    if (!RUNS_EVERYTHING)
      console.log("A few slow tests run only with PLIMSOLL_TEST_EVERYTHING=true, which .ci/run sets.\n");
  };
}
