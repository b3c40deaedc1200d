import { mkdir, readdir, readFile, rename } from "node:fs/promises";
import { join } from "node:path";
import BetterSqlite from "better-sqlite3";
import pg from "pg";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../src/base/time.ts";
import { judgeSpace } from "../../../src/cli/doctor/disk.ts";
import { blobsIn } from "../../support/books.ts";
import { blankDeployment, describeEachDatabase, newDeployment, temporaryFolder } from "../../support/deployment.ts";
import { GiB, MiB, startGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/net.ts";
import { startPostgres } from "../../support/postgres.ts";
import { startBacking } from "./backing.ts";
import { diagnose, runDoctor } from "./doctor-cli.ts";
import { answer, errorXml, onMethod, when } from "./proxy.ts";

const saying = (pattern: RegExp) => expect.stringMatching(pattern);
const NO_CORS = { "store CORS": saying(/^warning/) };

/** The environment of a process whose clock is out. */
const clockOutBy = (ms: number) => ({
  NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(`const { now } = Date; Date.now = () => now() + ${ms};`)}`,
});

const ALL_ROLES = { workers: undefined };

describeEachDatabase("doctor", (dialect) => {
  test("passes before a first start, and makes nothing", async () => {
    const parent = await temporaryFolder();
    const { exitCode, troubles } = await diagnose(await blankDeployment(dialect, { dataDir: join(parent, "a", "b") }));

    expect([exitCode, troubles]).toEqual([0, {}]);
    expect(await readdir(parent)).toEqual([]);
  });

  test("passes beside a running server, and warns once it has stopped", async () => {
    const { given, stop } = await startGateway(await newDeployment(dialect, ALL_ROLES));

    const { exitCode, checks, troubles } = await diagnose(given);
    expect([exitCode, troubles]).toEqual([0, {}]);
    expect(checks).toEqual(expect.arrayContaining(["secret", "jobs", "maintenance", "store delete", "store disk"]));
    const left = await readdir(join(given.dataDir!, "blobs"));
    expect(left.filter((name) => name !== "plimsoll-watermarks")).toEqual(["plimsoll-deployment"]);

    await stop();
    expect(await diagnose(given)).toMatchObject({
      exitCode: 0,
      troubles: { jobs: saying(/^warning.*plimsoll serve/) },
    });
    await startGateway(given);
  });

  test("finds a job without a process, a wrong secret and an unmounted disk at once", async () => {
    const { given } = await startGateway(await newDeployment(dialect, { workers: "gateway" }));
    const blobs = join(given.dataDir!, "blobs");
    await rename(blobs, `${blobs}.away`);
    await mkdir(blobs);

    const { exitCode, checks, troubles } = await diagnose({ ...given, secret: "another" });

    expect(exitCode).toBe(1);
    expect(troubles).toEqual({
      jobs: saying(/^failure: No process runs .*usage-rollup.* Add \S*usage-rollup\S* to the --workers/),
      secret: saying(/^failure.*Set PLIMSOLL_SECRET/),
      "store owner": saying(/^failure.*disk is mounted/),
    });
    expect(checks).not.toContain("store write");
  });

  test("warns of maintenance that is waiting, and fails once it has paused", async () => {
    const { settings, proxy } = await startBacking();
    const clock = new Clock().pin(Date.now() - DAY_MS);
    const { given, tenant, pass } = await startGateway(await newDeployment(dialect, settings), clock);
    const { s3 } = await tenant("acme", "one");
    await s3.putObject({ Bucket: "one", Key: "k", Body: "hello" });
    proxy.fault = onMethod("POST", answer(503, errorXml("SlowDown")));
    await s3.deleteObject({ Bucket: "one", Key: "k" });

    await pass(HOUR_MS);
    expect((await diagnose(given)).troubles.maintenance).toMatch(/^warning.*garbage is waiting for 1 tenant.*SlowDown/);
    for (let hours = 0; hours < 8; hours++) await pass(HOUR_MS);
    expect((await diagnose(given)).troubles.maintenance).toMatch(/^failure.*garbage is paused.*resume --all/);
  });
});

describe("doctor on an S3 store", () => {
  test("tries each operation, and leaves nothing", async () => {
    const { settings, direct } = await startBacking();
    const { exitCode, checks, troubles } = await diagnose(await newDeployment("sqlite", settings));

    expect([exitCode, troubles]).toEqual([0, NO_CORS]);
    expect(
      checks
        .filter((check) => check.startsWith("store"))
        .join()
        .replaceAll("store ", ""),
    ).toBe(
      "owner,write,read,list,presign,delete,address,checksums,copy,pages,direct upload,encoding,uploads,parts,lock,versions,takeover,CORS,clock",
    );
    expect(await blobsIn(direct)).toEqual([]);
  });

  const denied = answer(403, errorXml("AccessDenied"));
  test.for([
    ["store owner", when(({ url }) => url!.endsWith("plimsoll-deployment"), denied), /s3:ListBucket on the bucket/],
    ["store write", onMethod("PUT", denied), /s3:PutObject/],
    ["store read", when(({ headers }) => headers.range, answer(206, "other bytes")), /not those that were written/],
    ["store list", when(({ url }) => url!.includes("list-type"), answer(200, "<ListBucketResult/>")), /leaves out/],
    ["store presign", when(({ url }) => url!.includes("X-Amz-Signature"), denied), /presigned URL got 403/],
    ["store delete", onMethod("POST", denied), /s3:DeleteObject/],
    ["store delete", onMethod("POST", answer(200, "<DeleteResult/>")), /can still be read/],
  ] as const)("fails %s alone, %#", async ([check, fault, advice]) => {
    const { settings, proxy } = await startBacking();
    proxy.fault = fault;
    const { exitCode, troubles } = await diagnose(await newDeployment("sqlite", settings));
    expect([exitCode, troubles]).toEqual([1, { ...NO_CORS, [check]: saying(advice) }]);
  });

  test("says which setting is wrong", async () => {
    const given = await newDeployment("sqlite", (await startBacking()).settings);
    const owner = async (changes: object) => (await diagnose({ ...given, ...changes })).troubles["store owner"];

    expect(await owner({ store: "s3://absent" })).toMatch(/NoSuchBucket.*Create the bucket/);
    expect(await owner({ storeSecretAccessKey: "wrong" })).toMatch(/Check .*PLIMSOLL_STORE_SECRET_ACCESS_KEY/);
    expect(await owner({ storeEndpoint: `http://127.0.0.1:${await freePort()}` })).toMatch(
      /ECONNREFUSED.*PLIMSOLL_STORE_ENDPOINT/,
    );
  });

  test("writes nothing to another deployment's store", async () => {
    const { settings, proxy } = await startBacking();
    await startGateway(await newDeployment("sqlite", settings));
    proxy.requests.length = 0;

    const stranger = await startGateway("sqlite");

    expect((await diagnose({ ...stranger.given, ...settings })).troubles["store owner"]).toMatch("another deployment");
    expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(["GET", "OPTIONS"]));

    // An empty data folder cannot tell whose store it is.
    proxy.journal.requests.length = 0;
    const { checks } = await diagnose(await newDeployment("sqlite", settings));
    expect(checks).toContain("journal");
    expect([...proxy.requests, ...proxy.journal.requests].filter(({ method }) => method === "PUT")).toEqual([]);
  });

  test("blames the clock when it is far out", async () => {
    const given = await newDeployment("sqlite", (await startBacking()).settings);
    expect((await diagnose(given, [], clockOutBy(HOUR_MS))).troubles).toMatchObject({
      "store clock": saying(/^failure.* 3\d{3} s ahead of the store's/),
    });
  });
});

describe.skipIf(!inject("postgresUrl"))("doctor on PostgreSQL", () => {
  test("warns of a clock that is a little out", async () => {
    const { exitCode, troubles } = await diagnose(await blankDeployment("postgres"), [], clockOutBy(-5 * MINUTE_MS));
    expect([exitCode, troubles]).toEqual([0, { "database clock": saying(/^warning.* s behind the database's/) }]);
  });

  test("fails a server that does not sync", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const client = new pg.Client(postgres.url);
    await client.connect();
    await client.query("alter system set fsync = off").finally(() => client.end());
    await postgres.crash();
    await postgres.start();

    const { troubles } = await diagnose(await newDeployment("postgres", { databaseUrl: postgres.url }));
    expect(troubles).toEqual({ "database settings": saying(/^failure: fsync is off/) });
  });

  test.for(["up", "down"])("prints no secret, with the database %s", async (state) => {
    const { settings } = await startBacking();
    const given = await newDeployment("postgres", { ...settings, ...ALL_ROLES });
    await startGateway(given);
    const url = Object.assign(new URL(given.databaseUrl!), { password: "in-the-url", search: "password=in-the-query" });
    if (state === "down") url.port = String(await freePort());

    const { exitCode, stdout, stderr } = await runDoctor({ ...given, databaseUrl: url.href });

    expect(exitCode).toBe(state === "up" ? 0 : 1);
    expect(stdout).toMatch(
      state === "up" ? /^ok +database +postgres:/ : /^failure +database .*\n +Check PLIMSOLL_DATAB/,
    );
    expect(stdout).toMatch(/^ok +store delete/m);
    for (const secret of ["in-the-", given.secret, given.adminToken, given.storeSecretAccessKey, "X-Amz-Signature"])
      expect(stdout + stderr).not.toContain(secret);
  });
});

test("doctor notices a ledger that is ahead of the clock", async () => {
  const { given, tenant } = await startGateway(
    await newDeployment("sqlite", ALL_ROLES),
    new Clock().pin(Date.now() + DAY_MS),
  );
  await tenant("acme", "one");
  expect((await diagnose(given)).troubles).toEqual({ "database clock": saying(/^warning.*ledger has an entry from/) });
});

test("doctor fails a schema from a later release, in CSV, and leaves the database as it is", async () => {
  const { given, stop } = await startGateway("sqlite");
  await stop();
  const path = join(given.dataDir!, "plimsoll.db");
  new BetterSqlite(path).exec("insert into migrations values (999)").close();
  const before = await readFile(path);

  const { exitCode, stdout } = await runDoctor(given, ["--format", "csv"]);

  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/^check,status,detail,remedy\ndatabase,failure,.*version 999.*,Upgrade Plimsoll\.\n/);
  expect(before.equals(await readFile(path))).toBe(true);
});

test.for([
  [255 * MiB, GiB, "failure"],
  [256 * MiB, GiB, "ok"],
  [49 * GiB, 1000 * GiB, "warning"],
  [50 * GiB, 1000 * GiB, "ok"],
] as const)("%i free bytes of %i are judged %s", ([freeBytes, totalBytes, status]) => {
  expect(judgeSpace("/data", freeBytes, totalBytes).status).toBe(status);
});
