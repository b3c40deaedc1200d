// Connections go to the threads in turn, so a few new ones reach them all.
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { defaultThreads, parseSettings } from "../../src/base/settings.ts";
import { MINUTE_MS } from "../../src/base/time.ts";
import { race, request, subscribe } from "../ledger/plans/set-up.ts";
import { blobsIn } from "../support/books.ts";
import { ADMIN_TOKEN, describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { type Gateway, GiB, KiB, MiB, s3Client, startGateway, type TestTenant } from "../support/gateway.ts";
import { startMoodyStore } from "../support/moody-store.ts";
import { PATIENTLY, startPinned, tally } from "../support/replicas.ts";
import { usageOf } from "../support/usage.ts";
import { wireClient } from "../support/wire.ts";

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
