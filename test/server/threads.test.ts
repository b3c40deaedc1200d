// Connections go to the threads in turn, so a few new ones reach them all.
import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defaultThreads, parseSettings } from "../../src/base/settings.ts";
import { MINUTE_MS } from "../../src/base/time.ts";
import { race, request, subscribe } from "../ledger/plans/set-up.ts";
import { blobsIn } from "../support/books.ts";
import { ADMIN_TOKEN, describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { collect, type Gateway, GiB, KiB, MiB, s3Client, startGateway, type TestTenant } from "../support/gateway.ts";
import { startMoodyStore } from "../support/moody-store.ts";
import { PATIENTLY, startPinned, tally } from "../support/replicas.ts";
import { usageOf } from "../support/usage.ts";
import { Wire, wireClient } from "../support/wire.ts";

const THREADS = 3;
const threads = String(THREADS);
const Bucket = "files";

/** Clients that each keep one connection, to a thread of its own. */
async function clientOfEachThread({ s3Url }: Pick<Gateway, "s3Url">, { credentials }: Pick<TestTenant, "credentials">) {
  const requestHandler = { httpAgent: { maxSockets: 1 } };
  const clients = Array.from({ length: THREADS }, () => s3Client(s3Url, credentials, { requestHandler }));
  for (const s3 of clients) await s3.headBucket({ Bucket });
  return clients;
}

const download = async (s3: TestTenant["s3"], Key: string, Range?: string) =>
  Buffer.from(await (await s3.getObject({ Bucket, Key, Range })).Body!.transformToByteArray());

const scrape = ({ adminUrl }: Gateway) =>
  request(`${adminUrl}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });

describeEachDatabase("several threads", (dialect) => {
  test("share the quota, the egress allowance, the rate limit, revocations and metrics", async () => {
    const gateway = await startPinned(dialect, { threads });
    const { admin, credentials } = gateway;
    const clients = await clientOfEachThread(gateway, gateway);
    const on = (index: number) => clients[index % THREADS]!;
    const Body = randomBytes(KiB);

    await admin.bucketQuota.replace(Bucket, { maxBytes: 10 * KiB });
    await on(0).putObject({ Bucket, Key: "first", Body });
    const puts = await race(30, (index) => on(index).putObject({ Bucket, Key: `k${index}`, Body }));
    expect(puts).toEqual({ ok: 9, QuotaExceeded: 21 });
    for (const s3 of clients) await expect(s3.putObject({ Bucket, Key: "more", Body })).rejects.toThrow(/10 KiB/);

    await subscribe(gateway, { monthlyEgressBytes: 10 * KiB });
    expect(await race(30, (index) => download(on(index), "first"))).toEqual({ ok: 10, QuotaExceeded: 20 });
    await expect.poll(async () => (await usageOf(gateway))[0]!.bytesOut, PATIENTLY).toBe(10 * KiB);

    // The clock is pinned, so no token comes back.
    await subscribe(gateway, { requestsPerSecond: 5 });
    expect(await race(12, (index) => on(index).listObjectsV2({ Bucket }))).toEqual({ ok: 5, SlowDown: 7 });

    await admin.keys.revoke("acme", credentials.accessKeyId);
    expect(await tally(clients.map((s3) => s3.listBuckets()))).toEqual({ InvalidAccessKeyId: THREADS });

    const metrics = await scrape(gateway);
    expect(metrics).toContain('plimsoll_http_request_duration_seconds_count{operation="GetObject"} 30\n');
    expect(metrics).toContain('plimsoll_refusals_total{limit="requestsPerSecond"} 7\n');
    expect(metrics.match(/^plimsoll_thread_busy_seconds_total/gm)).toHaveLength(THREADS);
  });
});

test("garbage waits for a reader on any thread, and a stop for an upload on any", async () => {
  const gateway = await startPinned("sqlite", { threads });
  const { s3, server } = gateway;
  const wire = wireClient(gateway.s3Url, gateway.credentials);
  const Body = randomBytes(24 * MiB);
  const keys = ["a", "b", "c"];
  for (const Key of keys) await s3.putObject({ Bucket, Key, Body });
  const readers = [];
  for (const key of keys) readers.push(await wire.begin(`GET /${Bucket}/${key}`));
  await Promise.all(readers.map((reader) => reader.replyBegun()));

  for (const Key of keys) await s3.deleteObject({ Bucket, Key });
  await gateway.pass(MINUTE_MS);
  expect(await blobsIn(server.store)).toHaveLength(THREADS);
  for (const reader of readers) expect((await reader.reply()).body.equals(Body)).toBe(true);
  await expect.poll(() => gateway.pass(MINUTE_MS).then(() => blobsIn(server.store)), PATIENTLY).toEqual([]);

  const writers = [];
  for (const key of keys)
    writers.push(await wire.begin(`PUT /${Bucket}/${key}`, { "content-length": "2", expect: "100-continue" }));
  for (const writer of writers) expect((await writer.reply()).status).toBe(100);
  const stopping = gateway.stop();
  for (const writer of writers) await writer.write("ok");
  for (const writer of writers) expect((await writer.reply()).status).toBe(200);
  await stopping;
  expect(await (await startGateway(gateway.given, gateway.clock)).admin.stats.tenant("acme")).toMatchObject({
    usedBytes: 2 * THREADS,
  });
});

test("each thread gives a refusal in full, and they share known keys and the limits on XML and on alerts", async () => {
  const gateway = await startPinned("sqlite", { threads, authFailuresPerSecond: "1" });
  const { admin, s3, s3Url, given, server } = gateway;
  const wire = wireClient(s3Url, gateway.credentials);
  const onEach = async <Result>(send: () => Promise<Result>, count = THREADS) => {
    const results: Result[] = [];
    while (results.length < count) results.push(await send());
    return results;
  };
  const onAll = <Value>(value: Value) => Array(THREADS).fill(value);

  await s3.putObject({ Bucket, Key: "lost", Body: randomBytes(100 * KiB) });
  await rm(join(given.dataDir!, "blobs", (await blobsIn(server.store))[0]!));
  expect(await onEach(async () => (await wire.send(`GET /${Bucket}/lost`)).code)).toEqual(onAll("BlobMissing"));

  // These commands follow each thread's report, if it made one.
  await admin.bucketQuota.replace(Bucket, { maxBytes: KiB });
  for (const { body } of await onEach(() => wire.send(`PUT /${Bucket}/more`, {}, "x")))
    expect.soft(`${body}`).toContain("<Limit>maxBytes</Limit>");
  expect.soft(await collect(admin.alerts.list({ types: ["damage.found"] }))).toHaveLength(1);

  const longXml = { "content-length": `${4 * MiB}`, expect: "100-continue" };
  const stall = async () => (await (await wire.begin(`POST /${Bucket}?delete`, longXml)).reply()).status;
  expect.soft(await onEach(stall, 6)).toEqual([100, 100, 100, 100, 503, 503]);

  const usedOnce = wireClient(s3Url, (await gateway.tenant("rare")).credentials);
  const stranger = wireClient(s3Url, { accessKeyId: "STRANGER", secretAccessKey: "x" });
  expect((await usedOnce.send("GET /")).status).toBe(200);
  expect(await onEach(async () => (await stranger.send("GET /")).status)).toEqual([403, 503, 503]);
  expect.soft(await onEach(async () => (await usedOnce.send("GET /")).status)).toEqual(onAll(200));

  // A connection may be reset before its thread has it.
  await onEach(async () => {
    const { socket } = new Wire(s3Url);
    await new Promise((closed) => socket.once("connect", () => socket.resetAndDestroy()).once("close", closed));
  }, 30);
  expect(await onEach(async () => (await wire.send("GET /")).status)).toEqual(onAll(200));
});

test("an object in a remote store is fetched once for all threads, and a store's failure reaches each", async () => {
  const store = await startMoodyStore();
  const gateway = await startGateway(await newDeployment("sqlite", { ...store.settings, threads }));
  const clients = await clientOfEachThread(gateway, await gateway.tenant("acme", Bucket));
  const bodies = { small: randomBytes(3 * KiB), large: randomBytes(2 * MiB + 5) };
  for (const [Key, Body] of Object.entries(bodies)) await clients[0]!.putObject({ Bucket, Key, Body });

  store.reads.length = 0;
  for (const s3 of clients)
    for (const [key, body] of Object.entries(bodies)) {
      expect((await download(s3, key)).equals(body)).toBe(true);
      expect(await download(s3, key, "bytes=1000-2999")).toEqual(body.subarray(1000, 3000));
    }
  expect(store.reads).toEqual([bodies.small.length, bodies.large.length]);

  await gateway.admin.cache.clear();
  store.blobs.clear();
  expect(await tally(clients.map((s3) => download(s3, "large")))).toEqual({ BlobMissing: THREADS });
});

test.for([
  [1, Infinity, 1],
  [2, Infinity, 2],
  [4, Infinity, 3],
  [64, Infinity, 8],
  [64, 256 * MiB, 1],
  [64, GiB, 4],
])("%i cores and %d bytes of memory get %i threads", ([cores, memoryBytes, count]) => {
  expect(defaultThreads(cores, memoryBytes)).toBe(count);
});

test("a count of threads that makes no sense is refused by name", () => {
  for (const threads of ["0", "65", "two", "1.5"])
    expect(() => parseSettings({ threads })).toThrow(/PLIMSOLL_THREADS.*"auto".*1 to 64/);
});
