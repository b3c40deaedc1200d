import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { createPresignedPost } from "@aws-sdk/s3-presigned-post";
import { expect, onTestFinished, test, vi } from "vitest";
import { watchConnections } from "../../../src/server/connections.ts";
import { blobsIn } from "../../support/books.ts";
import { newDeployment } from "../../support/deployment.ts";
import { FORM_TYPE, openingOf, postForm } from "../../support/forms.ts";
import { KiB, MiB, spawnGateway } from "../../support/gateway.ts";
import { RUNS_EVERYTHING } from "../../support/programs.ts";
import { Stalls, UNREAD } from "../../support/stalls.ts";
import { headOf, Wire, wireClient } from "../../support/wire.ts";
import { Bucket, etagOf, expectNothingKept, OBJECT, PATIENTLY, setUp } from "../set-up.ts";

const iteratorOf = async (opening: Promise<AsyncIterable<Buffer>>) => (await opening)[Symbol.asyncIterator]();

const unread = { Bucket, Key: UNREAD.key, Body: Buffer.alloc(UNREAD.sizeBytes) };

test.runIf(RUNS_EVERYTHING && process.platform === "linux")(
  "2,000 stalled connections starve nobody, and give back all they held",
  async () => {
    const { s3Url, admin, tenant, child, signal } = await spawnGateway(await newDeployment("sqlite"));
    const { s3, credentials } = await tenant("acme", Bucket);
    const raw = wireClient(s3Url, credentials);
    const memory = async (name: string) =>
      KiB * Number(new RegExp(`${name}:\\s*(\\d+)`).exec(await readFile(`/proc/${child.pid}/status`, "utf8"))![1]);
    const openFiles = async () => (await readdir(`/proc/${child.pid}/fd`)).length;
    const reservedObjects = async () => (await admin.stats.bucket(Bucket)).reservedObjects;
    await s3.putObject(unread);
    const before = { bytes: await memory("VmRSS"), files: await openFiles() };

    const stalls = new Stalls(Number(new URL(s3Url).port), Bucket, credentials);
    onTestFinished(() => stalls.close());
    await stalls.add("unread download", 100);
    await stalls.add("large upload", 400);
    for (const stall of ["small upload", "half-sent headers", "silent"] as const) await stalls.add(stall, 500);
    await expect.poll(reservedObjects, PATIENTLY).toBe(400);

    for (const body of [randomBytes(4 * KiB), randomBytes(3 * MiB)]) {
      expect((await raw.send("PUT /files/key", {}, body)).headers.etag).toBe(etagOf(body));
      expect(etagOf((await raw.send("GET /files/key")).body)).toBe(etagOf(body));
    }
    expect(stalls.open).toBe(2000);
    // With large blocks for all, the 500 transfers alone would hold over 500 MiB.
    expect((await memory("VmHWM")) - before.bytes).toBeLessThan(400 * MiB);

    stalls.close();
    await expect.poll(reservedObjects, PATIENTLY).toBe(0);
    await expect.poll(openFiles, PATIENTLY).toBeLessThan(before.files + 20);
    expect(await signal("SIGTERM")).toBe(0);
  },
);

test("the large shares of memory go to a few at a time, and come back", async () => {
  const { s3, s3Url, server, read } = await setUp();
  await s3.putObject({ ...OBJECT, Body: Buffer.alloc(2 * MiB) });
  const [key] = await blobsIn(server.store);
  async function blockBytes(): Promise<number | undefined> {
    for await (const block of await server.store.get(key!)) return block.length;
  }
  const range = { startByte: 0, sizeBytes: 100 * KiB };
  const abandoned = await Promise.all(Array.from({ length: 64 }, () => iteratorOf(server.store.get(key!, range))));
  // Each has handed over its only block, and has not been asked for more.
  await Promise.all(abandoned.map((blocks) => blocks.next()));
  expect(await blockBytes()).toBe(32 * KiB);
  await Promise.all(abandoned.map((blocks) => blocks.return!()));
  expect(await blockBytes()).toBe(512 * KiB);

  // A form that finds no large piece free is stored in small ones.
  const { fields } = await createPresignedPost(s3, { Bucket, Key: "stalled" });
  for (let count = 0; count < 16; count++) {
    const wire = new Wire(s3Url);
    await wire.write(headOf("POST", "/files", { host: "a", ...FORM_TYPE, "content-length": `${MiB}` }));
    await wire.write(Buffer.concat([openingOf(fields), Buffer.alloc(100)]));
  }
  const file = randomBytes(600 * KiB);
  const blobsAddedBy = async (isUnsized: boolean) => {
    const before = (await blobsIn(server.store)).length;
    await postForm(s3, { Bucket, Key: `form-${before}` }, file, { isUnsized });
    expect(etagOf(await read({ Key: `form-${before}` }))).toBe(etagOf(file));
    return (await blobsIn(server.store)).length - before;
  };
  await expect.poll(() => blobsAddedBy(false), PATIENTLY).toBe(2);
  expect(await blobsAddedBy(true)).toBe(5);
});

test("transfers that stall give their large blocks back, and then go on with the right bytes", async () => {
  const { s3, raw, server, read } = await setUp();
  const file = randomBytes(10 * MiB);
  await s3.putObject({ ...OBJECT, Body: file });
  const [key] = await blobsIn(server.store);
  /** How many of 32 new reads get large blocks. */
  async function largeReads(): Promise<number> {
    const reads = await Promise.all(Array.from({ length: 32 }, () => iteratorOf(server.store.get(key!))));
    const firsts = await Promise.all(reads.map((blocks) => blocks.next()));
    await Promise.all(reads.map((blocks) => blocks.return!()));
    return firsts.filter(({ value }) => value.length === 512 * KiB).length;
  }
  const many = <Result>(begin: (index: number) => Promise<Result>) =>
    Promise.all(Array.from({ length: 64 }, (_, index) => begin(index)));

  // Half of the uploads stop at the end of a block.
  const sent = file.subarray(0, 2 * MiB);
  const stopOf = (index: number) => (index % 2 === 0 ? 512 * KiB : 700_000);
  const uploads = await many(async (index) => {
    const headers = { "content-length": `${sent.length}`, "x-amz-server-side-encryption": "AES256" };
    const wire = await raw.begin(`PUT /files/stalled-${index}`, headers);
    await wire.write(sent.subarray(0, stopOf(index)));
    return wire;
  });
  await expect.poll(async () => (await blobsIn(server.store)).length, PATIENTLY).toBe(65);
  await expect.poll(largeReads, PATIENTLY).toBe(32);
  for (const index of [0, 1]) {
    await uploads[index]!.write(sent.subarray(stopOf(index)));
    expect((await uploads[index]!.reply()).status).toBe(200);
    expect(etagOf(await read({ Key: `stalled-${index}` }))).toBe(etagOf(sent));
  }

  const downloads = await many(() => raw.begin(`GET /files/${OBJECT.Key}`, { range: "bytes=1000-" }));
  await Promise.all(downloads.map((wire) => wire.replyBegun()));
  await expect.poll(largeReads, PATIENTLY).toBe(32);
  // By now 32 writes of large blocks are stalled, so this one is sent in copies, and is opened again after it stalls.
  const late = await raw.begin(`GET /files/${OBJECT.Key}`, { range: "bytes=1000-" });
  await late.replyBegun();
  await expect.poll(largeReads, PATIENTLY).toBe(32);
  for (const wire of [late, downloads[0]!]) expect((await wire.reply()).body.equals(file.subarray(1000))).toBe(true);
});

test("a body that trickles is refused, and one that is only slow is not", async () => {
  const gateway = await setUp();
  const realNow = performance.now.bind(performance);
  let skippedMs = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => realNow() + skippedMs);
  onTestFinished(() => clock.mockRestore());
  async function send(stepBytes: number) {
    const wire = await gateway.raw.begin("PUT /files/key", {
      "content-length": `${4 * stepBytes}`,
      expect: "100-continue",
    });
    await wire.reply();
    for (let step = 0; step < 3; step++) {
      skippedMs += 100_000;
      await wire.write(Buffer.alloc(stepBytes));
      // A round trip, by the end of which those bytes have been read.
      await gateway.raw.send("HEAD /files");
    }
    await wire.write(Buffer.alloc(stepBytes));
    return wire.reply();
  }
  expect((await send(KiB)).code).toBe("RequestTimeout");
  await expectNothingKept(gateway);
  expect((await send(8 * KiB)).status).toBe(200);
});

test("pipelined requests take turns, and end with their connection", async () => {
  const { s3, s3Url, raw, stop } = await setUp();
  const pipelining = async (lines: string[]) => {
    const wire = new Wire(s3Url);
    const signed = lines.map((line) => raw.sign(line, { "content-length": "0" }));
    await wire.write(signed.map(({ method, target, headers }) => headOf(method, target, headers)).join(""));
    return wire;
  };
  const orderly = await pipelining(["PUT /files/key", "GET /files/key", "DELETE /files/key", "GET /files/key"]);
  for (const status of [200, 200, 204, 404]) expect((await orderly.reply()).status).toBe(status);
  await expect((await pipelining(Array(66).fill("GET /files/key"))).reply()).rejects.toThrow("without a reply");

  await s3.putObject(unread);
  const greedy = await pipelining(Array(10).fill(`GET /files/${UNREAD.key}`));
  await greedy.replyBegun();
  greedy.socket.destroy();
  // It waits for every request that is under way.
  await stop();
});

test("past its limits, a listener closes the quietest connection and the longest unread reply", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const server = createServer(({ url }, response) => response.end(Buffer.alloc(Number(url!.slice(1)) * MiB)));
  watchConnections(server, { connections: 3, unreadBytes: 40 * MiB });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const accepted: Socket[] = [];
  async function open() {
    const wire = new Wire(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    accepted.push((await once(server, "connection"))[0]);
    return wire;
  }
  async function ask(wire: Wire, sizeMiB: number) {
    await wire.write(headOf("GET", `/${sizeMiB}`, { host: "a" }));
    await wire.replyBegun();
  }
  const closed = () => accepted.map((socket) => socket.destroyed);

  const [first, , third] = [await open(), await open(), await open()];
  await ask(first, 32);
  await ask(third, 24);
  vi.advanceTimersByTime(1000);
  await open();
  expect(closed()).toEqual([false, true, false, false]);
  vi.advanceTimersByTime(1000);
  expect(closed()).toEqual([true, true, false, false]);
  expect((await third.reply()).body.length).toBe(24 * MiB);
});
