// Restores and failovers of a real PostgreSQL, after which nobody runs a command.
import { randomBytes } from "node:crypto";
import { rename } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bucketNamed } from "../../../src/accounts/queries.ts";
import { Clock } from "../../../src/base/clock.ts";
import { parseSettings } from "../../../src/base/settings.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { examine } from "../../../src/cli/doctor/examine.ts";
import { PlimsollClient } from "../../../src/client/index.ts";
import type { RestoreGuard } from "../../../src/features/recovery/restore-guard.ts";
import { ABSENCE_MS } from "../../../src/features/recovery/review.ts";
import { deleteWatermarks, readWatermarks, writeWatermark } from "../../../src/features/recovery/watermarks.ts";
import { prepare } from "../../../src/kernel/connect.ts";
import { isUnverified, pausedByRestore } from "../../../src/kernel/jobs/pauses.ts";
import { MIGRATIONS } from "../../../src/migrations/index.ts";
import { blobsIn, expectCountersToMatchRows } from "../../support/books.ts";
import { type GivenSettings, newDeployment } from "../../support/deployment.ts";
import { collect, type Gateway, KiB, s3Client, spawnGateway, startGateway } from "../../support/gateway.ts";
import { startPgBouncer } from "../../support/pgbouncer.ts";
import { baseBackup, type Cluster, runSql, startSmallPostgres } from "../../support/postgres.ts";
import { lacks } from "../../support/programs.ts";
import { beginUpload, PATIENTLY, tally } from "../../support/replicas.ts";
import { bytesAt, sendParts } from "./support.ts";

const Bucket = "files";
const SIZE = 200 * KiB;

describe.skipIf(lacks("initdb", "pgbouncer"))("PostgreSQL", () => {
  let blank: Cluster;
  beforeAll(async () => {
    blank = await startSmallPostgres();
    await prepare({ dialect: "postgres", url: blank.url }, new Clock(), MIGRATIONS);
  });
  afterAll(() => blank.stop());

  async function copyOf(cluster: Cluster, ...args: string[]) {
    const copy = await baseBackup(cluster, ...args);
    onTestFinished(copy.stop);
    await copy.start();
    return copy;
  }

  /** A primary and its standby, behind a pooler that a failover points at the standby. */
  async function startPair() {
    const primary = await copyOf(blank);
    const standby = await copyOf(primary, "--write-recovery-conf");
    const pooler = await startPgBouncer(primary.url);
    const given = await newDeployment("postgres", { databaseUrl: pooler.url });
    const replicas = await Promise.all([startGateway(given), startGateway(given)]);
    return {
      primary,
      given,
      replicas,
      /** The standby has all that is committed now, and will get nothing later. */
      async cutOff() {
        const [{ lsn }] = await runSql(primary.url, "select pg_current_wal_lsn() as lsn");
        const isLevel = () => runSql(standby.url, `select where pg_last_wal_replay_lsn() >= '${lsn}'`);
        await expect.poll(isLevel, PATIENTLY).toHaveLength(1);
        await runSql(standby.url, "alter system set primary_conninfo = ''", "select pg_reload_conf()");
        await expect.poll(() => runSql(standby.url, "select from pg_stat_wal_receiver"), PATIENTLY).toEqual([]);
      },
      async failOver() {
        await primary.crash();
        await standby.promote();
        await pooler.pointAt(standby.port);
        await expect.poll(() => runSql(pooler.url, "select 1"), PATIENTLY).toHaveLength(1);
      },
    };
  }

  const check = ({ server }: Gateway) =>
    expect.poll(() => (server.db.committer.guard as RestoreGuard).check(), PATIENTLY).toBeUndefined();
  const alertsOf = async ({ admin }: Pick<Gateway, "admin">) =>
    (await collect(admin.alerts.list({ types: ["database.restored"] }))).map(({ data }) => data);
  const verdictOn = async (given: GivenSettings) =>
    (await examine(parseSettings(given), "https://example.com")).find(({ check }) => check === "restore");

  /** Resumes whatever is paused, and lets every lease and upload lapse. */
  async function letAllExpire({ admin, pass }: Gateway) {
    for await (const { id } of admin.maintenance.list()) await admin.maintenance.resume(id);
    for (const days of [9, 1, 1]) await pass(days * DAY_MS);
  }

  test("restored from a base backup that was taken during a PUT, keeps its blob and revokes again", async () => {
    const primary = await copyOf(blank);
    const given = await newDeployment("postgres", { databaseUrl: primary.url });
    const first = await startGateway(given);
    const { s3, credentials } = await first.tenant("acme", Bucket);
    const token = await first.admin.tokens.create({ name: "leaked", role: "admin" });
    const grant = await first.admin.grants.create(Bucket, {});
    const [put, multipart] = [await beginUpload(first, s3, "put", SIZE), await sendParts(s3, Bucket, "parts", [SIZE])];
    const backup = await copyOf(primary);
    await Promise.all([put.finish(), multipart.complete()]);
    await first.admin.keys.revoke("acme", credentials.accessKeyId);
    await Promise.all([first.admin.tokens.revoke(token.id), first.admin.grants.revoke(grant.id)]);
    const acknowledged = await blobsIn(first.server.store);
    await first.stop();
    expect(await verdictOn(given)).toMatchObject({ status: "ok" });
    const restored = { ...given, databaseUrl: backup.url };
    expect(await verdictOn(restored)).toMatchObject({
      status: "failure",
      detail: expect.stringContaining("lacks commits"),
    });

    const { admin, s3Url, adminUrl, output, signal } = await spawnGateway({ ...restored, logLevel: "info" });

    expect(output.stdout + output.stderr).toContain("the database has gone back");
    expect(await tally([s3Client(s3Url, credentials).listBuckets()])).toEqual({ InvalidAccessKeyId: 1 });
    await expect(
      collect(new PlimsollClient({ url: adminUrl, token: token.token }).tokens.list()),
    ).rejects.toMatchObject({
      status: 401,
    });
    expect(await admin.grants.get(grant.id)).toMatchObject({ revoked: true });
    expect(await verdictOn(restored)).toMatchObject({ status: "failure", detail: expect.stringContaining("paused") });
    await signal("SIGTERM");
    await backup.crash().then(backup.start);
    const later = await startGateway(restored, new Clock().pin(Date.now()));
    expect(await pausedByRestore(later.server.db.reader)).toEqual(
      expect.arrayContaining(["garbage", "usage-rollup", "statements"]),
    );
    expect(await alertsOf(later)).toEqual([{ kind: "detected" }]);
    await letAllExpire(later);
    expect(acknowledged).toHaveLength(2);
    expect(await blobsIn(later.server.store)).toEqual(acknowledged);
    await expectCountersToMatchRows(later.server.db.reader);
    expect(await verdictOn(restored)).toMatchObject({ status: "ok" });
    // One for the process that runs, and one for its predecessor until the next start.
    expect((await readWatermarks(later.server.store)).length).toBeLessThanOrEqual(2);
  });

  test("failed over to a standby that lacks the last commits of one replica, is paused once, and uses no lost key", async () => {
    const { replicas, given, cutOff, failOver } = await startPair();
    const [writer, bystander] = replicas;
    const { id, s3, credentials } = await writer.tenant("acme", Bucket);
    const put = await beginUpload(writer, s3, "put", SIZE);
    await cutOff();
    await put.finish();
    const acknowledged = await blobsIn(writer.server.store);
    // A small write has made the tenant's first key, and its body is still to come.
    const { intake, keys, stores } = writer.server.objects;
    const [cipherKey, bucket] = [await keys.forWrite(id), await bucketNamed(writer.server.db.reader, Bucket)];
    const payload = { sizeBytes: 1, awaitsGoAhead: false, checksumAlgorithm: null, claims: {}, cipherKey };
    const place = await stores.placeFor("STANDARD");
    const small = await intake.sourceOf(id, { ...payload, open: () => [Buffer.from("a")] }, "put", "object", place);

    await failOver();

    // Whichever replica looks first, nothing is deleted from then on.
    await check(bystander);
    const { reader } = bystander.server.db;
    expect((await isUnverified(reader)) || (await pausedByRestore(reader)).includes("garbage")).toBe(true);
    for (const replica of [writer, bystander]) await check(replica);
    expect(await alertsOf(bystander)).toEqual([{ kind: "detected" }]);
    expect(await isUnverified(reader)).toBe(false);
    const target = { bucket, key: "small", storageClass: "STANDARD", headers: {}, cipherKey };
    await expect(intake.storeObject({ ...target, encryption: "tenant" }, small)).rejects.toThrow("has lost the key");
    expect(await bystander.admin.stats.bucket(Bucket)).toMatchObject({ usedObjects: 0, reservedBytes: 0 });
    for (const { s3Url } of replicas) await s3Client(s3Url, credentials).putObject({ Bucket, Key: "new", Body: "" });
    await Promise.all(replicas.map(({ stop }) => stop()));
    const later = await startGateway(given, new Clock().pin(Date.now()));
    await letAllExpire(later);
    expect(acknowledged).toHaveLength(1);
    expect(await blobsIn(later.server.store)).toEqual(acknowledged);
  });

  test("failed over without a revocation that the store was too down to take, never accepts that key", async () => {
    const { replicas, cutOff, failOver } = await startPair();
    const [{ admin, tenant, server }, other] = replicas;
    const { s3, credentials } = await tenant("acme", Bucket);
    const attempt = async (client = s3) => Object.keys(await tally([client.listBuckets()]))[0];
    await cutOff();
    const { location } = server.store;
    await rename(location, `${location}.unmounted`);
    await admin.keys.revoke("acme", credentials.accessKeyId);
    expect(await attempt()).toBe("InvalidAccessKeyId");

    await failOver();

    // Without the store, the rest of what was revoked is unknown.
    expect(await attempt()).toBe("DatabaseUnavailable");
    await rename(`${location}.unmounted`, location);
    expect(await attempt()).toBe("InvalidAccessKeyId");
    expect(await attempt(s3Client(other.s3Url, credentials))).toBe("InvalidAccessKeyId");
    expect(await alertsOf(other)).toEqual([{ kind: "detected" }]);
  });

  test("failed over to a synchronous standby under load, loses nothing and needs nobody", async () => {
    const { primary, replicas, failOver } = await startPair();
    await runSql(primary.url, "alter system set synchronous_standby_names = '*'", "select pg_reload_conf()");
    const synchronous = "select from pg_stat_replication where sync_state = 'sync'";
    await expect.poll(() => runSql(primary.url, synchronous), PATIENTLY).toHaveLength(1);
    const { s3, credentials } = await replicas[0].tenant("acme", Bucket);
    const multipart = await sendParts(s3, Bucket, "parts", [SIZE]);
    const acknowledged = new Map<string, Buffer>();
    let isLoading = true;
    const counts = [0, 0];
    const writers = Array.from({ length: 6 }, async (_, writer) => {
      const client = s3Client(replicas[writer % 2]!.s3Url, credentials);
      for (let count = 0; isLoading; count++) {
        const [Key, Body] = [`${writer}/${count}`, randomBytes(count % 2 ? 100 : 70 * KiB)];
        if (!(await tally([client.putObject({ Bucket, Key, Body })])).ok) continue;
        acknowledged.set(Key, Body);
        counts[writer % 2]! += 1;
      }
    });
    const stopLoad = async () => {
      isLoading = false;
      await Promise.all(writers);
    };
    onTestFinished(stopLoad);
    function eachReplicaWrites() {
      counts.fill(0);
      return expect.poll(() => Math.min(...counts), PATIENTLY).toBeGreaterThan(15);
    }

    await eachReplicaWrites();
    await failOver();
    await eachReplicaWrites();
    await stopLoad();

    for (const replica of replicas) await check(replica);
    const { reader } = replicas[0].server.db;
    expect([await isUnverified(reader), await pausedByRestore(reader), await alertsOf(replicas[0])]).toEqual([
      false,
      [],
      [],
    ]);
    await multipart.complete();
    for (const [Key, Body] of acknowledged.set("parts", multipart.bytes))
      expect((await bytesAt(s3, Bucket, Key)).equals(Body), Key).toBe(true);
    await Promise.all(replicas.map(({ server }) => server.scheduler.close()));
    await expectCountersToMatchRows(reader);
  });

  test("that serves until a replica comes back to show the loss, keeps the blobs of an upload aborted meanwhile", async () => {
    const primary = await copyOf(blank);
    const given = await newDeployment("postgres", { databaseUrl: primary.url });
    const first = await startGateway(given);
    const { s3, credentials } = await first.tenant("acme", Bucket);
    const multipart = await sendParts(s3, Bucket, "parts", [SIZE]);
    const backup = await copyOf(primary);
    await multipart.complete();
    const { store } = first.server;
    const acknowledged = await blobsIn(store);
    await first.stop();
    // As if that replica had yet to write its count.
    const watermarks = await readWatermarks(store);
    await deleteWatermarks(store, watermarks);
    const later = await startGateway({ ...given, databaseUrl: backup.url }, new Clock().pin(Date.now()));
    const client = s3Client(later.s3Url, credentials);
    const [{ Key, UploadId } = {}] = (await client.listMultipartUploads({ Bucket })).Uploads ?? [];
    await client.abortMultipartUpload({ Bucket, Key, UploadId });
    expect(await alertsOf(later)).toEqual([]);

    for (const watermark of watermarks) await writeWatermark(store, watermark);
    await check(later);

    expect(await alertsOf(later)).toEqual([{ kind: "detected" }]);
    await letAllExpire(later);
    expect(acknowledged).toHaveLength(1);
    expect(await blobsIn(store)).toEqual(acknowledged);
    await expectCountersToMatchRows(later.server.db.reader);
  });

  test.for([
    ["an open multipart upload", []],
    ["a PUT in flight", [{ kind: "suspected" }]],
  ] as const)("that died with its only server and %s, keeps what may have been committed", async ([what, alerts]) => {
    const postgres = await copyOf(blank);
    const given = await newDeployment("postgres", { databaseUrl: postgres.url });
    const first = await spawnGateway(given);
    const { s3, credentials } = await first.tenant("acme", Bucket);
    for (const Key of ["aborted", "parts"]) await sendParts(s3, Bucket, Key, [SIZE]);
    if (what === "a PUT in flight") await beginUpload(first, s3, "put", SIZE);
    await Promise.all([first.signal("SIGKILL"), postgres.crash()]);
    await postgres.start();

    const later = await startGateway(given, new Clock().pin(Date.now()));
    const { reader } = later.server.db;
    const unfinished = await blobsIn(later.server.store);

    expect(await verdictOn(given)).toMatchObject({ status: "warning" });
    const client = s3Client(later.s3Url, credentials);
    const [{ Key, UploadId } = {}] = (await client.listMultipartUploads({ Bucket })).Uploads ?? [];
    await client.abortMultipartUpload({ Bucket, Key, UploadId });
    await later.pass(ABSENCE_MS - 1);
    await check(later);
    expect(await isUnverified(reader)).toBe(true);
    await later.pass(1);
    await check(later);
    expect([await isUnverified(reader), await alertsOf(later)]).toEqual([false, alerts]);
    expect((await client.listMultipartUploads({ Bucket })).Uploads).toHaveLength(1);
    await letAllExpire(later);
    expect(await later.admin.stats.bucket(Bucket)).toMatchObject({ partBytes: 0, reservedBytes: 0, garbageBytes: 0 });
    expect(await blobsIn(later.server.store)).toEqual(unfinished);
    await expectCountersToMatchRows(reader);
  });
});
