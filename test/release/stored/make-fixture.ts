// `npm run fixture` makes the two fixtures of this build's schema version.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { S3 } from "@aws-sdk/client-s3";
import { Clock } from "../../../src/base/clock.ts";
import { parseSettings } from "../../../src/base/settings.ts";
import { PlimsollClient } from "../../../src/client/index.ts";
import { backUpToStore } from "../../../src/features/recovery/backup.ts";
import { SCHEMA_VERSION } from "../../../src/migrations/index.ts";
import { type Server, startServer } from "../../../src/server/server.ts";
import { FILLINGS } from "./fillings.ts";
import { ADMIN_TOKEN, type Layout, settingsIn, surveyAdmin, surveyS3, withBackups } from "./survey.ts";

const credentials = { accessKeyId: "FIXTUREKEY", secretAccessKey: "secret-of-the-fixture" };

/** Advice, and the state of a process or a machine, are not stored data. */
const NOT_STORED = /\/(explain|cache|clock|stores|openapi\.json)$/;

async function makeFixture(name: string, layout: Layout, archived: string[]): Promise<void> {
  const fixture = fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
  if (existsSync(`${fixture}.json`))
    throw new Error(`${fixture}.json exists. A released schema's fixture never changes.`);

  const root = await mkdtemp(join(tmpdir(), "plimsoll-fixture-"));
  const given = { ...settingsIn(root, layout), adminToken: ADMIN_TOKEN };
  const clock = new Clock().pin(Date.parse("2027-01-29T09:00:00Z"));

  async function serving<Result>(work: (server: Server, s3: S3) => Promise<Result>): Promise<Result> {
    const server = await startServer(parseSettings(given), clock);
    const s3 = new S3({ endpoint: server.s3!.url, region: "us-east-1", credentials: { ...credentials } });
    return work(server, s3).finally(server.stop);
  }

  const names: Record<string, string> = {};
  const handles: Record<string, string> = {};
  await serving(async (server, s3) => {
    const admin = new PlimsollClient({ url: server.admin.url, token: ADMIN_TOKEN });
    const pass = async (ms: number) => {
      await server.objects.reads.flush();
      clock.pin(clock.nowMs() + ms);
      await server.scheduler.runDue();
    };
    const coldStore = layout.coldStore && join(root, layout.coldStore);
    for (const fill of FILLINGS) await fill({ admin, s3, credentials, coldStore, pass, names, handles });
  });
  if (layout.store) {
    const order = { databasePath: join(given.dataDir, "plimsoll.db"), nowMs: clock.nowMs(), report() {} };
    await withBackups(given, (backups) => backUpToStore(order, backups));
  }
  // A reserve is random filler, which the server makes again.
  execFileSync("tar", ["--numeric-owner", "--exclude=*.reserve", "-czf", `${fixture}.tar.gz`, "-C", root, ...archived]);

  // Only now, since reading counts as usage.
  const told = await serving(async ({ admin }, s3) => {
    const { paths }: any = await (await fetch(`${admin.url}/admin/v1/openapi.json`)).json();
    const readable = Object.keys(paths)
      .filter((path) => paths[path].get && !NOT_STORED.test(path))
      .map((path) => path.replace("/admin/v1", "").replace(/\{(\w+)\}/g, (whole, name) => names[name] ?? whole))
      .filter((path) => !path.includes("{"));
    return { admin: await surveyAdmin(admin.url, readable), s3: await surveyS3(s3) };
  });
  const record = { nowMs: clock.nowMs(), layout, credentials, names, handles, ...told };
  await writeFile(`${fixture}.json`, `${JSON.stringify(record, null, 2)}\n`);
  execFileSync("npx", ["--no", "biome", "format", "--write", `${fixture}.json`]);
  await rm(root, { recursive: true });
  console.log(`Made ${fixture}.tar.gz and .json.`);
}

await makeFixture(`schema-${SCHEMA_VERSION}`, { dataDir: "data", coldStore: "cold" }, ["data", "cold"]);
await makeFixture(`journal-${SCHEMA_VERSION}`, { dataDir: "data", store: "store" }, ["store"]);
