import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { databaseLocation, parseSettings } from "../../src/base/settings.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, rfc3339 } from "../../src/base/time.ts";
import { StoreClock } from "../../src/content/stores/store-clock.ts";
import { rewind } from "../../src/features/recovery/rewind.ts";
import { startBacking } from "../content/stores/backing.ts";
import { expectCountersToMatchRows } from "../support/books.ts";
import { ADMIN_TOKEN, describeEachDatabase, newDeployment, temporaryFolder } from "../support/deployment.ts";
import { CLI, collect, type Gateway, KiB, s3Client, spawnGateway, startGateway } from "../support/gateway.ts";
import { programAt } from "../support/run.ts";
import { openShop, outcomeOf } from "../support/shop.ts";
import { runSql } from "../support/sql.ts";

const Bucket = "one";
const START = "2027-01-04T12:00:00Z";
const START_MS = Date.parse(START);

const alertsOf = async ({ admin }: Pick<Gateway, "admin">) =>
  (await collect(admin.alerts.list({ types: ["clock.doubted"] }))).map(({ data }) => data);

describeEachDatabase("a clock that leaps", (dialect) => {
  /** With an object of 100 bytes under a 90-day rule, and an open upload. */
  async function setUp(time = START, settings = {}) {
    const shop = await openShop(dialect, time, settings);
    const Rules = [{ Status: "Enabled" as const, Filter: { Prefix: "" }, Expiration: { Days: 90 } }];
    await shop.s3.putBucketLifecycleConfiguration({ Bucket, LifecycleConfiguration: { Rules } });
    await shop.put("old", 100);
    await shop.beginUpload("old upload");
    await shop.pass(0);
    return shop;
  }

  async function holdingsOf({ s3, admin }: Pick<Awaited<ReturnType<typeof setUp>>, "s3" | "admin">) {
    const { Contents = [] } = await s3.listObjectsV2({ Bucket });
    const usage = await collect(admin.usage({ start: "2027-01-01", end: "2027-12-31" }));
    return {
      objects: Object.fromEntries(Contents.map(({ Key, LastModified }) => [Key, rfc3339(+LastModified!).slice(0, 16)])),
      uploads: (await s3.listMultipartUploads({ Bucket })).Uploads?.map(({ Key }) => Key),
      hasFinalUsage: usage.some(({ final }) => final),
      hasAudit: (await collect(admin.audit())).some(({ action }) => action === "admin:CreateTenant"),
    };
  }

  /** Stops a shop, and starts it as a new process would at another time. */
  async function restart(shop: Awaited<ReturnType<typeof setUp>>, atMs: number) {
    await shop.stop();
    const gateway = await startGateway(shop.given, new Clock().pin(atMs));
    await gateway.pass(0);
    return { ...shop, ...gateway, s3: s3Client(gateway.s3Url, shop.credentials) };
  }

  const UNTOUCHED = { uploads: ["old upload"], hasFinalUsage: false, hasAudit: true };

  test("again by as much, hours after it was put right, is doubted afresh", async () => {
    const { clock, admin, pass } = await setUp();
    clock.setError(120 * DAY_MS);
    await pass(15_000);

    // The right time is read, but the record of the first leap has yet to be cleared.
    clock.setError(0).pin(clock.nowMs() + 2 * HOUR_MS);
    clock.believe(clock.nowMs());
    clock.setError(120 * DAY_MS);
    await pass(MINUTE_MS);

    expect(await admin.clock.get()).toMatchObject({ doubted: true, believedTime: "2027-01-04T14:01:15.000Z" });
  });

  test.for([120, -120])("by %i days and back deletes nothing, closes nothing and misdates nothing", async (days) => {
    const shop = await setUp();
    const { clock, admin, put, pass } = shop;

    clock.setError(days * DAY_MS);
    await pass(15_000);
    await put("during", 1);
    expect(await admin.clock.get()).toMatchObject({ doubted: true, believedTime: "2027-01-04T12:00:15.000Z" });
    expect(await outcomeOf(admin.statements.close("2027-01"))).toBe("ClockDoubted");
    expect(await outcomeOf(admin.purges.run({ tenant: "acme", id: shop.id }))).toBe("ClockDoubted");
    clock.setError(0);
    await pass(MINUTE_MS);
    await put("after", 1);

    expect(await admin.clock.get()).toMatchObject({ doubted: false });
    expect(await holdingsOf(shop)).toEqual({
      ...UNTOUCHED,
      objects: { old: "2027-01-04T12:00", during: "2027-01-04T12:00", after: "2027-01-04T12:01" },
    });
    expect(await admin.tenants.budget("acme")).toMatchObject({ month: "2027-01" });
    expect(await alertsOf(shop)).toEqual([
      { believedTime: "2027-01-04T12:00:15.000Z", clockTime: rfc3339(START_MS + 15_000 + days * DAY_MS) },
    ]);
  });

  test("by 15 minutes is believed at once, and by more after an hour at one distance", async () => {
    const { clock, admin, pass } = await setUp();
    const isDoubted = async (errorMs: number, afterMs: number) => {
      clock.setError(errorMs);
      await pass(0);
      await pass(afterMs);
      return (await admin.clock.get()).doubted;
    };

    expect(await isDoubted(15 * MINUTE_MS, 0)).toBe(false);
    expect(await isDoubted(DAY_MS, 59 * MINUTE_MS)).toBe(true);
    expect(await isDoubted(2 * DAY_MS, 59 * MINUTE_MS)).toBe(true);
    expect(await isDoubted(2 * DAY_MS, 2 * MINUTE_MS)).toBe(false);
    expect((await admin.clock.get()).believedTime).toBe("2027-01-06T14:00:00.000Z");
  });

  test("is still doubted after a restart, and no longer once it is put right", async () => {
    const shop = await setUp();
    shop.clock.setError(20 * DAY_MS);
    await shop.pass(MINUTE_MS);

    const wrong = await restart(shop, START_MS + 20 * DAY_MS + 5 * MINUTE_MS);
    expect(await wrong.admin.clock.get()).toMatchObject({ doubted: true, believedTime: "2027-01-04T12:05:00.000Z" });
    const right = await restart(wrong, START_MS + 10 * MINUTE_MS);

    expect(await right.admin.clock.get()).toMatchObject({ doubted: false });
    expect(await holdingsOf(right)).toMatchObject(UNTOUCHED);
    expect(await alertsOf(right)).toHaveLength(1);
  });

  test.for([
    [35 * DAY_MS, false],
    [35 * DAY_MS + 1, true],
    [-HOUR_MS, true],
  ] as const)("by %i ms while the server is down is doubted: %s", async ([gapMs, doubted]) => {
    const later = await restart(await setUp(), START_MS + gapMs);

    expect(await later.admin.clock.get()).toMatchObject({ doubted });
    expect(await holdingsOf(later)).toMatchObject(doubted ? UNTOUCHED : { uploads: undefined, hasFinalUsage: true });
  });

  test("and proves right neither ages nor bills what was written under doubt", async () => {
    const shop = await setUp();
    await shop.s3.putObject({ Bucket: "two", Key: "deleted", Body: Buffer.alloc(10) });
    const later = await restart(shop, START_MS + 120 * DAY_MS);
    const { s3, admin, pass, server } = later;
    await pass(MINUTE_MS);
    await s3.putObject({ Bucket, Key: "new", Body: Buffer.alloc(1000) });
    await s3.createMultipartUpload({ Bucket, Key: "new upload" });
    await s3.deleteObject({ Bucket: "two", Key: "deleted" });
    await pass(MINUTE_MS);

    const env = { PLIMSOLL_ADMIN_URL: later.adminUrl, PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN };
    const stdout = await (await programAt([process.execPath, CLI], env))("clock", "accept", "--format", "json");
    await pass(0);

    expect(JSON.parse(stdout)).toMatchObject({ doubted: false, believedTime: "2027-05-04T12:02:00.000Z" });
    expect(await holdingsOf(later)).toMatchObject({ objects: { new: "2027-05-04T12:01" }, uploads: ["new upload"] });
    expect((await holdingsOf(later)).objects).not.toHaveProperty("old");
    expect(await collect(admin.audit())).toMatchObject([{ action: "admin:AcceptClock" }]);
    const usage = await collect(admin.usage({ start: "2027-01-01", end: "2027-05-04" }));
    const byteSecondsOf = (bucket: string) =>
      usage.reduce((sum, row) => sum + (row.bucket === bucket ? Number(row.byteSeconds) : 0), 0);
    expect(byteSecondsOf("one")).toBe(100 * (120 * 86_400 + 120) + 1000 * 60);
    expect(byteSecondsOf("two")).toBe(10 * (120 * 86_400 + 60));
    expect(await admin.reconciliations.verifyUsage()).toMatchObject({ mismatchCount: 0 });
    await expectCountersToMatchRows(server.db.reader);
  });

  test("after a crash does not take the last writes for ones made under doubt", async () => {
    const shop = await setUp();
    shop.clock.pin(START_MS + 30_000);
    await shop.put("last", 1000);
    await shop.stop();
    // A crash leaves the record as it was at the last whole minute.
    await runSql(shop.server, "update clock set seen_at_ms = ?", [START_MS]);

    const later = await restart(shop, START_MS + 60 * DAY_MS);
    await later.admin.clock.accept();
    await later.pass(0);

    expect((await holdingsOf(later)).objects).toEqual({ old: "2027-01-04T12:00", last: "2027-01-04T12:00" });
    const usage = await collect(later.admin.usage({ start: "2027-02-01", end: "2027-02-01" }));
    expect(usage).toMatchObject([{ byteSeconds: String(1100 * 86_400) }]);
  });

  test("during a restore leaves no tenant's time in the future", async () => {
    const shop = await setUp();
    await shop.stop();
    const settings = parseSettings(shop.given);
    const clock = new Clock().pin(START_MS + 120 * DAY_MS);

    await rewind(databaseLocation(settings), { settings, clock, store: shop.server.store, jobs: [], report() {} });

    const right = await restart(shop, START_MS + MINUTE_MS);
    await right.s3.putObject({ Bucket, Key: "after", Body: Buffer.alloc(1) });
    expect(await right.admin.clock.get()).toMatchObject({ doubted: false });
    expect((await holdingsOf(right)).objects).toEqual({ old: "2027-01-04T12:00", after: "2027-01-04T12:01" });
  });

  test("is believed at once if the store has told that time all along", async () => {
    const { settings } = await startBacking();
    const { clock, admin, pass } = await setUp(rfc3339(Date.now() - 3 * DAY_MS), settings);

    clock.setError(2 * DAY_MS);
    await pass(0);
    expect(await admin.clock.get()).toMatchObject({ doubted: true });
    clock.setError(3 * DAY_MS);
    await pass(0);

    expect(await admin.clock.get()).toMatchObject({ doubted: false });
  });

  test.runIf(dialect === "postgres").for([20, -20])("by %i days is shared by a replica that starts", async (days) => {
    const first = await setUp();
    first.clock.setError(days * DAY_MS);
    await first.pass(MINUTE_MS);
    const nowMs = START_MS + MINUTE_MS + 50_000;
    first.clock.pin(nowMs);
    const second = await startGateway(first.given, new Clock().pin(nowMs).setError(days * DAY_MS));
    expect(await second.server.db.reader.nowMs()).toBe(nowMs);

    await first.admin.clock.accept();

    expect(await second.server.db.reader.nowMs()).toBe(nowMs + days * DAY_MS);
  });
});

test.for([120, -120])("reads and writes go on while the machine's own clock is %i days out", async (days) => {
  const folder = await temporaryFolder();
  const [errorFile, preload] = [join(folder, "error"), join(folder, "wrong-clock.cjs")];
  writeFileSync(errorFile, "0");
  writeFileSync(
    preload,
    `const { now } = Date;
     Date.now = () => now() + Number(require("node:fs").readFileSync(${JSON.stringify(errorFile)}));`,
  );
  const given = await newDeployment("sqlite", (await startBacking()).settings);
  const gateway = await spawnGateway(given, { NODE_OPTIONS: `--require ${preload}` });
  const { s3, credentials } = await gateway.tenant("acme", Bucket);
  const neighbour = s3Client(gateway.s3Url, credentials, { systemClockOffset: days * DAY_MS });
  const Body = Buffer.alloc(200 * KiB);

  writeFileSync(errorFile, String(days * DAY_MS));

  for (const client of [s3, neighbour]) {
    await client.putObject({ Bucket, Key: "a", Body });
    const { LastModified } = await client.headObject({ Bucket, Key: "a" });
    expect(Math.abs(+LastModified! - Date.now())).toBeLessThan(5 * MINUTE_MS);
  }
  const { url } = await gateway.admin.objects.download(Bucket, { key: "a" });
  const signingDate = new Date(Date.now() - 121 * DAY_MS);
  const expired = await getSignedUrl(s3, new GetObjectCommand({ Bucket, Key: "a" }), { signingDate, expiresIn: 5e5 });
  const served = await fetch(url);
  expect([served.status, served.headers.get("date"), (await fetch(expired)).status]).toEqual([200, null, 403]);
  const [{ lastUsedAt }] = await collect(gateway.admin.keys.list("acme"));
  expect(Math.abs(Date.parse(lastUsedAt!) - Date.now())).toBeLessThan(2 * HOUR_MS);
  expect(await gateway.admin.clock.get()).toMatchObject({ doubted: true });
});

test("only a store at a public address is certainly on another machine", async () => {
  const hosts = ["localhost", "127.0.0.9", "[::1]", "172.18.0.2", "192.168.1.5", "203.0.113.7", "[2001:db8::1]"];

  const remote = await Promise.all(hosts.map((host) => new StoreClock(host).isRemote()));

  expect(hosts.filter((_, index) => remote[index])).toEqual(["203.0.113.7", "[2001:db8::1]"]);
});
