import { execFile } from "node:child_process";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS, rfc3339 } from "../../src/base/time.ts";
import { MARK_KEY } from "../../src/content/stores/mark.ts";
import { blobKey } from "../../src/content/stores/store.ts";
import { blobsIn, expectCountersToMatchRows } from "../support/books.ts";
import { ADMIN_TOKEN, describeEachDatabase } from "../support/deployment.ts";
import { CLI, collect, KiB, startGateway } from "../support/gateway.ts";
import { abortUploadOf, startPinned, startPinnedOnMoodyStore } from "../support/replicas.ts";

const Bucket = "files";

async function maintenance(adminUrl: string, ...args: string[]) {
  const env = { PLIMSOLL_ADMIN_URL: adminUrl, PLIMSOLL_ADMIN_TOKEN: ADMIN_TOKEN };
  const command = [CLI, "maintenance", ...args, "--format", "json"];
  return JSON.parse((await promisify(execFile)(process.execPath, command, { env })).stdout);
}

describeEachDatabase("failing maintenance", (dialect) => {
  test("waits a minute, doubling to an hour, pauses after 8, and keeps all until it is resumed", async () => {
    const { given, clock, id, s3, admin, store, pass, stop } = await startPinnedOnMoodyStore(dialect);
    const marker = { id: `garbage.${id}`, job: "garbage", tenant: "acme", code: "ServiceUnavailable" };
    store.mood.isDead = true;
    await abortUploadOf(s3, [100, 200]);
    await pass(0);

    for (const [index, minutes] of [1, 2, 4, 8, 16, 32, 60].entries()) {
      const waitMs = minutes * MINUTE_MS;
      const times = { updatedAt: rfc3339(clock.nowMs()), retryAt: rfc3339(clock.nowMs() + waitMs) };
      // New work does not cut a wait short.
      await abortUploadOf(s3, [10]);
      await pass(waitMs - 1);
      expect(await collect(admin.maintenance.list())).toEqual([
        { ...marker, ...times, failures: index + 1, paused: false },
      ]);
      expect(store.deletions).toHaveLength(index + 1);
      await pass(1);
    }
    const paused = { ...marker, failures: 8, paused: true, retryAt: null, updatedAt: rfc3339(clock.nowMs()) };
    store.mood.isDead = false;
    await stop();

    const next = await startGateway(given, clock);
    await next.pass(DAY_MS);
    expect(await maintenance(next.adminUrl, "list")).toEqual([paused]);
    expect(await next.admin.stats.tenant("acme")).toMatchObject({ garbageBytes: 370 });
    expect(store.deletions).toHaveLength(8);
    await expectCountersToMatchRows(next.server.db.reader);

    expect(await maintenance(next.adminUrl, "resume", marker.id)).toEqual({ resumed: 1 });
    await next.pass(0);
    expect(await collect(next.admin.maintenance.list())).toEqual([]);
    expect(await next.admin.stats.tenant("acme")).toMatchObject({ garbageBytes: 0 });
    expect([...store.blobs.keys()]).toEqual([MARK_KEY]);
    await expect(maintenance(next.adminUrl, "resume", marker.id)).rejects.toThrow("No such maintenance");
  });

  test("goes on when a request finds the store back, and after that at most once a day", async () => {
    const { s3, admin, store, pass } = await startPinnedOnMoodyStore(dialect);
    const list = () => collect(admin.maintenance.list());
    async function failUntilPaused(failures: number) {
      for (let hours = 0; hours < 8; hours++) await pass(HOUR_MS);
      expect(await list()).toMatchObject([{ job: "garbage", paused: true, failures }]);
    }
    // It answers reads all along, and so seems to be back.
    store.mood.isDead = true;
    await abortUploadOf(s3, [100]);
    await failUntilPaused(8);

    await s3.headBucket({ Bucket });
    await expect.poll(list).toMatchObject([{ paused: false }]);
    await failUntilPaused(16);
    for (let hours = 0; hours < 20; hours++) {
      await s3.headBucket({ Bucket });
      await pass(HOUR_MS);
    }
    expect(store.deletions).toHaveLength(16);

    store.mood.isDead = false;
    await pass(4 * HOUR_MS);
    await s3.headBucket({ Bucket });
    await expect.poll(list).toEqual([]);
    expect(await admin.stats.tenant("acme")).toMatchObject({ garbageBytes: 0 });
  });

  test("of some blobs starves no other, whose success does not clear the marker", async () => {
    const { s3, admin, server, pass } = await startPinned(dialect);
    const { store } = server;
    const upload = { Bucket, Key: "poisoned" };
    const { UploadId } = await s3.createMultipartUpload(upload);
    // One whole batch: a pass over them ends on an empty page.
    for (let PartNumber = 1; PartNumber <= store.deleteBatch; PartNumber++)
      await s3.uploadPart({ ...upload, UploadId, PartNumber, Body: Buffer.alloc(KiB) });
    const paths = (await blobsIn(store)).map((key) => join(store.location, key));
    for (const path of paths) {
      await rm(path);
      await mkdir(join(path, "obstacle"), { recursive: true });
    }
    await s3.abortMultipartUpload({ ...upload, UploadId });
    const marker = { job: "stuck-garbage", code: expect.stringMatching(/^(EISDIR|EPERM)$/) };

    for (let hours = 0; hours < 10; hours++) {
      await abortUploadOf(s3, [1, 2]);
      await pass(0);
      expect(await blobsIn(store)).toEqual([]);
      expect(await admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: paths.length * KiB });
      expect(await collect(admin.maintenance.list())).toMatchObject([
        { ...marker, failures: Math.min(8, hours + 1), paused: hours >= 7 },
      ]);
      await pass(HOUR_MS);
    }

    const resume = async () => {
      for await (const { id } of admin.maintenance.list()) await admin.maintenance.resume(id);
      await pass(0);
      return collect(admin.maintenance.list());
    };
    expect(await resume()).toMatchObject([{ ...marker, failures: 1 }]);
    for (const path of paths.slice(1)) await rm(path, { recursive: true });
    expect(await resume()).toMatchObject([{ ...marker, failures: 1 }]);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: KiB });
    await rm(paths[0]!, { recursive: true });
    expect(await resume()).toEqual([]);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: 0 });
  });

  test("of 100 tenants on a dead store makes 8 attempts each in 30 days, and a resume drains them", async () => {
    // Retention would visit every tenant on each of those days.
    const { admin, adminUrl, server, store, pass } = await startPinnedOnMoodyStore(dialect, { workers: "gateway" });
    const { committer, reader } = server.db;
    store.mood.isDead = true;
    // Each has an upload that broke off. Going straight to the ledger spares 400 requests.
    const keys = await Promise.all(
      Array.from({ length: 100 }, async (_, index) => {
        const name = `tenant-${index}`;
        const write = { bucketId: name, key: "k", contentId: name, storageClass: "STANDARD", headers: {} };
        await committer.submit("createTenant", name, { name });
        await committer.submit("createBucket", name, { bucketId: name, name });
        await committer.submit("reserveObject", name, { ...write, layout: "blob", sizeBytes: 1 });
        store.blobs.set(blobKey(name, name), Buffer.alloc(1));
        await committer.submit("releaseReservation", name, { ...write, mayStillLand: false });
        return blobKey(name, name);
      }),
    );
    const garbageBytes = async () => Number(await reader.query("select sum(garbage_bytes) from tenants"));
    await pass(0);

    for (let hours = 0; hours < 30 * 24; hours += 4) await pass(4 * HOUR_MS);

    expect(store.deletions.flat().sort()).toEqual(keys.flatMap((key) => Array(8).fill(key)).sort());
    expect((await collect(admin.maintenance.list())).filter((marker) => marker.paused)).toHaveLength(100);
    expect(await garbageBytes()).toBe(100);

    store.mood.isDead = false;
    expect(await maintenance(adminUrl, "resume", "--all")).toEqual({ resumed: 100 });
    await pass(0);

    expect(await collect(admin.maintenance.list())).toEqual([]);
    expect(await garbageBytes()).toBe(0);
    expect([...store.blobs.keys()]).toEqual([MARK_KEY]);
  });
});
