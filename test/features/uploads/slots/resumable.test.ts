import { hash, randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Upload, type UploadOptions } from "tus-js-client";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../../src/base/time.ts";
import { blobKey } from "../../../../src/content/stores/store.ts";
import { forgetUnfinished, spareUnfinished } from "../../../../src/features/recovery/unfinished.ts";
import { MAX_SHORT_PARTS, partsToMerge } from "../../../../src/features/uploads/piece-rules.ts";
import { type Session, select } from "../../../../src/kernel/db/database.ts";
import { garbageTable, partsTable } from "../../../../src/ledger/tables.ts";
import { startBacking } from "../../../content/stores/backing.ts";
import { answer, errorXml } from "../../../content/stores/proxy.ts";
import { onNewMachine } from "../../../kernel/journal/support.ts";
import { blobsIn, expectCountersToMatchRows } from "../../../support/books.ts";
import { newDeployment } from "../../../support/deployment.ts";
import {
  collect,
  GiB,
  KiB,
  MiB,
  s3Client,
  spawnGateway,
  startGateway,
  type TestTenant,
} from "../../../support/gateway.ts";
import { PATIENTLY } from "../../../support/replicas.ts";
import { type Fields, headOf, sendTo, Wire } from "../../../support/wire.ts";
import { filesWith, MARK, textOf } from "../../encryption/support.ts";
import { cliFor } from "../../recovery/support.ts";
import { newDisk } from "../../stores/support.ts";
import { openSlotShop, send } from "./support.ts";

const TUS = { "tus-resumable": "1.0.0" };
const resumable = { resumable: true };

const patchHeaders = (offset: number) => ({
  ...TUS,
  "content-type": "application/offset+octet-stream",
  "upload-offset": String(offset),
});
const patch = (url: string, offset: number, body: Buffer, more: Fields = {}) =>
  sendTo(url, "PATCH", { ...patchHeaders(offset), ...more }, body);
const head = (url: string) => sendTo(url, "HEAD", TUS);
const offsetAt = async (url: string) => Number((await head(url)).headers["upload-offset"]);

/** Sends a PATCH's head, and resolves once the gateway is reading its body. */
async function beginPatch(url: string, offset: number, lengthBytes: number) {
  const { origin, host, pathname } = new URL(url);
  const wire = new Wire(origin);
  const length = { "content-length": String(lengthBytes), expect: "100-continue" };
  await wire.write(headOf("PATCH", pathname, { host, ...patchHeaders(offset), ...length }));
  expect(await wire.reply()).toMatchObject({ status: 100 });
  return wire;
}

const withTusClient = (uploadUrl: string, file: Buffer, options: UploadOptions = {}) =>
  new Promise((onSuccess, onError) => new Upload(file, { uploadUrl, onSuccess, onError, ...options }).start());

async function expectObject(s3: TestTenant["s3"], Key: string, file: Buffer) {
  const object = await s3.getObject({ Bucket: "one", Key });
  expect(hash("md5", await object.Body!.transformToByteArray()), Key).toBe(hash("md5", file));
  return object;
}

const partsOf = (db: Session, { id }: { id: string }) =>
  select(db, partsTable, "where content_id = ? order by part_number", [id]);

test.for([
  ["sqlite", "disk"],
  ["postgres", "S3"],
] as const)("tus-js-client uploads in any cut, on %s with the %s store", async ([dialect, store]) => {
  const { issue, s3, admin, limit, stats, server, remove, fateOf, expectNothingLeftOver } = await openSlotShop(
    dialect,
    store,
  );
  await limit({ maxBytes: 69 * MiB });
  await expect(issue("big", 120 * MiB, resumable)).rejects.toMatchObject({
    code: "QuotaExceeded",
    scope: "bucket",
    limit: "maxBytes",
    limitValue: 69 * MiB,
    used: 0,
    asked: 120 * MiB,
  });

  const cases: [key: string, sizeBytes: number, options: UploadOptions][] = [
    ["empty", 0, {}],
    ["small", 3000, { chunkSize: 700, overridePatchMethod: true }],
    ["photo", 3 * MiB, {}],
    ["video", 8 * MiB, {}],
    ["encrypted", 11 * MiB + 1, { chunkSize: MiB + 13 }],
  ];
  for (const [key, sizeBytes, options] of cases) {
    if (key === "encrypted") {
      const Rules = [{ ApplyServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" as const } }];
      await s3.putBucketEncryption({ Bucket: "one", ServerSideEncryptionConfiguration: { Rules } });
    }
    const file = randomBytes(sizeBytes);
    const slot = await issue(key, sizeBytes, { ...resumable, contentType: "video/mp4", metadata: { Album: "trip" } });
    expect(await stats()).toMatchObject({ reservedBytes: sizeBytes });
    await withTusClient(slot.url, file, options);
    expect(await admin.slots.get(slot.id)).toMatchObject({ state: "ready", receivedBytes: sizeBytes });
    const object = await expectObject(s3, key, file);
    expect(object).toMatchObject({ ContentType: "video/mp4", Metadata: { album: "trip" } });
    expect(object.ServerSideEncryption).toBe(key === "encrypted" ? "AES256" : undefined);

    // It is what an S3 client would have made: one PUT, or parts of which only the last is under 5 MiB.
    const sizes = (await partsOf(server.db.reader, slot)).map((part) => part.sizeBytes);
    expect(sizes.slice(0, -1).filter((size) => size < 5 * MiB)).toEqual([]);
    const startOf = (index: number) => sizes.slice(0, index).reduce((sum, size) => sum + size, 0);
    const sums = sizes.map((_, index) => hash("md5", file.subarray(startOf(index), startOf(index + 1)), "buffer"));
    const etag = sizeBytes < 5 * MiB ? hash("md5", file) : `${hash("md5", Buffer.concat(sums))}-${sizes.length}`;
    expect(object.ETag).toBe(`"${etag}"`);
  }
  await s3.copyObject({ Bucket: "one", Key: "copy", CopySource: "one/video" });
  expect(await s3.headObject({ Bucket: "one", Key: "copy" })).toMatchObject({ ContentLength: 8 * MiB });
  await remove("copy");

  const plain = await issue("by fetch", 10, resumable);
  expect([await send(plain), await fateOf(plain)]).toEqual([204, "ready"]);
  const streamed = await issue("no length", 6 * MiB, resumable);
  const body = Readable.from([Buffer.alloc(6 * MiB)]);
  await fetch(streamed.url, { method: "PATCH", headers: streamed.headers, body, duplex: "half" });
  await expectObject(s3, "no length", Buffer.alloc(6 * MiB));

  for (const key of [...cases.map(([key]) => key), "by fetch", "no length"]) await remove(key);
  await expectNothingLeftOver();
});

test("a PATCH that is cut off keeps what arrived, and an acknowledged offset survives a kill", async () => {
  // The request that asks for the offset is then on another thread than the one that was cut off.
  const given = await newDeployment("sqlite", { threads: "2" });
  const first = await spawnGateway(given);
  const { credentials } = await first.tenant("acme", "one");
  const file = randomBytes(48 * MiB);
  const { url, id } = await first.admin.slots.create("one", { key: "k", declaredBytes: file.length, ...resumable });

  async function cutAfter(offset: number, sentBytes: number) {
    const wire = await beginPatch(url, offset, file.length - offset);
    await wire.write(file.subarray(offset, offset + sentBytes));
    wire.socket.end();
    await wire.reply().catch(() => {});
    return (await offsetAt(url)) - offset;
  }
  const keptBytes = await cutAfter(0, 700 * KiB);
  expect(keptBytes).toBeGreaterThan(600 * KiB);
  expect(await cutAfter(keptBytes, 36 * MiB)).toBeGreaterThan(27 * MiB);

  const offset = await offsetAt(url);
  expect(await patch(url, offset, file.subarray(offset, offset + 1))).toMatchObject({ status: 204 });
  await (await beginPatch(url, offset + 1, MiB)).write(file.subarray(offset + 1, offset + KiB));
  await first.signal("SIGKILL");

  const second = await startGateway(given);
  const movedUrl = second.s3Url + new URL(url).pathname;
  expect(await offsetAt(movedUrl)).toBe(offset + 1);
  await withTusClient(movedUrl, file);
  expect(await second.admin.slots.complete(id)).toMatchObject({ state: "ready" });
  await expectObject(s3Client(second.s3Url, credentials), "k", file);
});

test("an offset is told only once it would survive the loss of the machine", async () => {
  const { settings, proxy } = await startBacking();
  const first = await spawnGateway(await newDeployment("sqlite", { ...settings, inlineBytes: undefined }));
  const { credentials } = await first.tenant("acme", "one");
  const file = randomBytes(2000);
  const issue = (key: string) => first.admin.slots.create("one", { key, declaredBytes: file.length, ...resumable });
  const [half, whole] = [await issue("half"), await issue("whole")];
  await patch(half.url, 0, file.subarray(0, 1000));

  proxy.journal.fault = answer(503, errorXml("ServiceUnavailable"));
  expect(await patch(whole.url, 0, file)).toMatchObject({ status: 503 });
  expect(await first.admin.slots.get(whole.id)).toMatchObject({ state: "ready" });
  expect(await head(whole.url)).toMatchObject({ status: 503 });
  await expect(first.admin.slots.complete(whole.id)).rejects.toMatchObject({ status: 503 });
  await first.signal("SIGKILL");

  proxy.journal.fault = undefined;
  const { s3Url } = await startGateway(await onNewMachine(first.given));
  const urls = [half, whole].map(({ url }) => s3Url + new URL(url).pathname);
  expect(await Promise.all(urls.map(offsetAt))).toEqual([1000, 0]);
  for (const url of urls) await withTusClient(url, file);
  for (const key of ["half", "whole"]) await expectObject(s3Client(s3Url, credentials), key, file);
});

test("a slot outlasts a freeze, but a trickle keeps it neither past 30 days nor past its grant's revocation", async () => {
  const shop = await openSlotShop("sqlite", "disk");
  const { issue, admin, pass, fateOf } = shop;
  const one = Buffer.alloc(1);
  const trickled = await issue("trickled", 100, { ...resumable, expiresInSeconds: 7 * 86_400 });
  for (let offset = 0; offset < 5; offset++) {
    expect(await patch(trickled.url, offset, one)).toMatchObject({ status: 204 });
    await pass(6 * DAY_MS);
  }
  expect(await fateOf(trickled)).toBe("expired");

  const grant = await admin.grants.create("one", {});
  const asked = await fetch(`${shop.s3Url}/_plimsoll/grant/slots`, {
    method: "POST",
    headers: { authorization: `Bearer ${grant.token}` },
    body: JSON.stringify({ filename: "f", declaredBytes: 1, ...resumable }),
  });
  const revoked = (await asked.json()) as typeof trickled;
  await admin.grants.revoke(grant.id);
  await pass(23 * HOUR_MS);
  // A body that is too long never becomes a piece.
  await patch(revoked.url, 0, Buffer.from("2\r\nab\r\n0\r\n\r\n"), { "transfer-encoding": "chunked" });
  expect(await fateOf(revoked)).toBe("grant-revoked");

  const slot = await issue("k", 2, resumable);
  await patch(slot.url, 0, one);
  const wire = await beginPatch(slot.url, 1, 1);
  await admin.tenants.update("acme", { frozen: true });
  await wire.write(one);
  expect(await wire.reply()).toMatchObject({ status: 403 });
  await pass(40 * DAY_MS);
  await admin.tenants.update("acme", { frozen: false });
  await expect.poll(() => offsetAt(slot.url), PATIENTLY).toBe(1);
  await patch(slot.url, 1, one);
  await expectObject(shop.s3, "k", Buffer.alloc(2));
  await shop.expectNothingLeftOver();
});

test("encrypted pieces leave no plain byte and share no key, and versions come back whole in another store", async () => {
  const { issue, admin, s3, server, given, versioning, put } = await openSlotShop("sqlite", "disk");
  await versioning("Enabled");
  const cuts = [0, 70 * KiB + 1, 90 * KiB, 5 * MiB + 7, 5 * MiB + 99, 5 * MiB + 200 * KiB];
  async function upload(Key: string, file: Buffer) {
    const slot = await issue(Key, file.length, resumable);
    const salts = new Map<string, string | undefined>();
    for (const [index, start] of cuts.slice(0, -1).entries()) {
      await patch(slot.url, start, file.subarray(start, cuts[index + 1]));
      for (const part of await partsOf(server.db.reader, slot)) salts.set(part.blobId, part.cipherTags?.slice(0, 20));
    }
    const { ETag, VersionId } = await expectObject(s3, Key, file);
    await put(Key, 1);
    return { Key, file, ETag, versionId: VersionId!, salts: [...salts.values()] };
  }
  const plain = await upload("plain", randomBytes(cuts.at(-1)!));
  const disk = await newDisk();
  async function expectRestored({ Key, file, ETag, versionId }: typeof plain, ServerSideEncryption?: string) {
    await admin.objects.restore("one", { key: Key, versionId });
    const object = await expectObject(s3, Key, file);
    expect([object.ETag, object.ServerSideEncryption]).toEqual([ETag, ServerSideEncryption]);
    const { Body } = await s3.getObject({ Bucket: "one", Key, Range: `bytes=${5 * MiB - 3}-${5 * MiB + 100}` });
    expect(file.subarray(5 * MiB - 3, 5 * MiB + 101).equals(await Body!.transformToByteArray())).toBe(true);
    expect(await s3.headObject({ Bucket: "one", Key, PartNumber: 2 })).toMatchObject({ PartsCount: 2 });
  }
  const Rules = [{ ApplyServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" as const } }];
  await s3.putBucketEncryption({ Bucket: "one", ServerSideEncryptionConfiguration: { Rules } });
  const secret = await upload("secret", textOf(cuts.at(-1)!));
  expect(new Set(secret.salts).size).toBe(cuts.length - 1);
  await expectRestored(secret, "AES256");

  await admin.stores.put("new", { location: disk.location, classes: ["STANDARD"] });
  await s3.deleteBucketEncryption({ Bucket: "one" });
  await expectRestored(secret, "AES256");
  await expectRestored(plain);
  expect(await disk.blobs()).toHaveLength(2 + 2);
  for (const folder of [given.dataDir!, disk.location]) expect(await filesWith(folder, MARK)).toEqual([]);
});

test("of requests that race on two replicas, one wins each offset", async () => {
  const shop = await openSlotShop("postgres", (await startBacking()).settings);
  const other = await startGateway(shop.given, shop.clock);
  const slot = await shop.issue("k", 4 * 100 * KiB, resumable);
  const urls = [shop, other, shop, other].map(({ s3Url }) => s3Url + new URL(slot.url).pathname);
  const winners: Buffer[] = [];
  for (let offset = 0; offset < slot.declaredBytes; offset += 100 * KiB) {
    const bodies = urls.map(() => randomBytes(100 * KiB));
    const wires = await Promise.all(urls.map((url) => beginPatch(url, offset, 100 * KiB)));
    await Promise.all(wires.map((wire, index) => wire.write(bodies[index]!)));
    const statuses = await Promise.all(wires.map(async (wire) => (await wire.reply()).status));
    expect(statuses.toSorted()).toEqual([204, 409, 409, 409]);
    winners.push(bodies[statuses.indexOf(204)]!);
  }
  await expectObject(shop.s3, "k", Buffer.concat(winners));
  await shop.expectNothingLeftOver();
});

test("the protocol's refusals, expiry, and every way of ending early", async () => {
  const shop = await openSlotShop("sqlite", "disk");
  const { issue, admin, server, pass, fateOf, put, s3Url } = shop;
  const one = Buffer.alloc(1);
  const slot = await issue("k", 1000, resumable);
  const { url } = slot;
  const outcomes = [
    [412, await patch(url, 0, one, { "tus-resumable": "0.2.2" })],
    [415, await patch(url, 0, one, { "content-type": "text/plain" })],
    [400, await patch(url, -1, one)],
    [409, await patch(url, 1, one)],
    [413, await patch(url, 0, Buffer.alloc(1001))],
    [
      413,
      await patch(url, 0, Buffer.from(`3e9\r\n${"a".repeat(1001)}\r\n0\r\n\r\n`), { "transfer-encoding": "chunked" }),
    ],
    [403, await patch(`${url}0`, 0, one)],
    [405, await sendTo(url, "PUT", {}, Buffer.alloc(1000))],
    [405, await sendTo(url, "POST", TUS)],
    [405, await head((await issue("plain", 1)).url)],
    [204, await sendTo(url, "OPTIONS", { origin: "https://app.example" })],
  ] as const;
  for (const [status, reply] of outcomes) expect(reply).toMatchObject({ status, headers: { "tus-version": "1.0.0" } });
  expect((await head(url)).headers).toMatchObject({
    "upload-offset": "0",
    "upload-length": "1000",
    "cache-control": "no-store",
  });
  for (const wrong of [
    { declaredBytes: 5 * GiB + 1 },
    { declaredBytes: 5 * 2 ** 40 + 1, ...resumable },
    { expiresInSeconds: 86_400 },
    { metadata: { "a b": "" } },
    { metadata: { a: "x\ny" } },
    { metadata: { a: "é".repeat(1024) } },
    { metadata: { a: "", A: "" } },
  ])
    await expect(issue("k", 1, wrong)).rejects.toMatchObject({ status: 400 });

  // Tiny requests leave few rows, and each puts off the expiry.
  for (let offset = 0; offset < 63; offset++) await patch(url, offset, one);
  expect((await partsOf(server.db.reader, slot)).length).toBeLessThanOrEqual(6);
  await pass(23 * HOUR_MS);
  expect(await select(server.db.reader, garbageTable, "")).toEqual([]);
  await patch(url, 63, one);
  await pass(23 * HOUR_MS);
  // So do bytes of a request that has not ended.
  const slow = await beginPatch(url, 64, 2);
  await slow.write(one);
  const expiry = async () => Date.parse((await admin.slots.get(slot.id)).expiresAt);
  await expect.poll(expiry, PATIENTLY).toBeGreaterThan(shop.clock.nowMs() + 23 * HOUR_MS);
  await pass(23 * HOUR_MS);
  await slow.write(one);
  expect(await slow.reply()).toMatchObject({ status: 204, headers: { "upload-offset": "66" } });
  await pass(DAY_MS);
  expect([await fateOf(slot), (await head(url)).status]).toEqual(["expired", 410]);

  const grant = await admin.grants.create("one", {});
  const askAsHolder = (declaredBytes: number, { token } = grant) =>
    fetch(`${s3Url}/_plimsoll/grant/slots`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ filename: "f", declaredBytes, ...resumable }),
    });
  const endings = {
    cancelled: [await issue("huge", 5 * 2 ** 40, resumable), ({ url }) => sendTo(url, "DELETE", TUS)],
    superseded: [await issue("s", 10, resumable), () => put("s", 100 * KiB)],
    "grant-revoked": [(await (await askAsHolder(10)).json()) as typeof slot, () => admin.grants.revoke(grant.id)],
    "bucket-deleted": [
      await admin.slots.create("two", { key: "k", declaredBytes: 10, ...resumable }),
      () => shop.s3.deleteBucket({ Bucket: "two" }),
    ],
    damaged: [
      await issue("d", 10, resumable),
      async (slot) =>
        server.store.delete((await partsOf(server.db.reader, slot)).map(({ blobId }) => blobKey(shop.id, blobId))),
    ],
  } satisfies Record<string, [typeof slot, (ending: typeof slot) => Promise<unknown>]>;
  for (const [reason, [ending, end]] of Object.entries(endings)) {
    await patch(ending.url, 0, one);
    const wire = await beginPatch(ending.url, 1, 1);
    await end(ending);
    await wire.write(one);
    expect([(await wire.reply()).status, await fateOf(ending)]).toEqual([410, reason]);
  }

  await shop.limit({ maxBytes: MiB });
  const refusal = await (await askAsHolder(2 * MiB, await admin.grants.create("one", {}))).json();
  expect(refusal).toEqual({
    title: "Forbidden",
    status: 403,
    code: "QuotaExceeded",
    detail: expect.not.stringMatching(/\d/),
  });
  const paused = await issue("paused", 2, resumable);
  await admin.tenants.update("acme", { suspended: true });
  expect(await patch(paused.url, 0, one)).toMatchObject({ status: 403 });
  await shop.expectNothingLeftOver();
});

test("reconciliation, a drain, a scrub, an export, a restore and a purge cope with it", async () => {
  const shop = await openSlotShop("sqlite", { workers: "gateway,inventory-reconcile" });
  const { issue, admin, s3, server, pass, fateOf } = shop;
  const file = randomBytes(5 * MiB + 100);
  const slot = await issue("k", file.length, resumable);
  await patch(slot.url, 0, file.subarray(0, 5 * MiB));
  const untouched = await issue("untouched", 7, resumable);
  const report = await admin.reconciliations.run();
  expect(await collect(admin.reconciliations.tenants(report.id))).toMatchObject([
    { verdict: "reservations-only", reserved: 107 },
  ]);
  await admin.slots.cancel(untouched.id);

  const disk = await newDisk();
  const drain = () => pass(MINUTE_MS).then(async () => (await admin.stores.get("default")).drain);
  await admin.stores.put("new", { location: disk.location });
  await admin.drains.start("default");
  expect(await drain()).toMatchObject({ state: "waiting" });
  await patch(slot.url, 5 * MiB, file.subarray(5 * MiB));
  const { ETag } = await expectObject(s3, "k", file);
  expect(await drain()).toMatchObject({ state: "done", movedObjects: 1 });
  expect(await expectObject(s3, "k", file)).toMatchObject({ ETag });
  const scrub = await admin.scrubs.start();
  await pass(2 * DAY_MS);
  expect(await admin.scrubs.get(scrub.id)).toMatchObject({ checkedBytes: file.length, damagedObjects: 0 });
  const plimsoll = await cliFor(shop.given);
  await plimsoll.act("export", "--tenant", "acme", "out");
  expect(file.equals(await readFile(join(plimsoll.home, "out", "one", "k")))).toBe(true);

  // Commits that a database has lost may have made objects of these, so their blobs stay.
  async function begin(key: string) {
    const begun = await issue(key, 2, resumable);
    await patch(begun.url, 0, Buffer.alloc(1));
    return begun;
  }
  const spared = await begin("spared");
  await spareUnfinished(server.db, shop.clock.nowMs());
  await admin.slots.cancel(spared.id);
  const forgotten = await begin("forgotten");
  await forgetUnfinished(server.db, {});
  await pass(2 * DAY_MS);
  expect([await fateOf(forgotten), (await head(forgotten.url)).status]).toEqual(["cancelled", 410]);
  expect(await disk.blobs()).toHaveLength(2 + 2);
  await expectCountersToMatchRows(server.db.reader);

  await begin("purged");
  expect(await admin.purges.run(await admin.purges.plan("acme"))).toMatchObject({ confirmed: true });
  expect([await disk.blobs(), await blobsIn(server.store), await select(server.db.reader, partsTable, "")]).toEqual([
    [],
    [],
    [],
  ]);
});

test.for([
  [5 * 2 ** 40, 50 * MiB],
  [5 * 2 ** 40, GiB],
  [50 * GiB, 5 * MiB],
  [20 * MiB, 1000],
] as const)(
  "%d bytes in requests of up to %d fit S3's parts, and are rewritten few times",
  ([totalBytes, maxBytes]) => {
    const parts: { sizeBytes: number }[] = [];
    let writtenBytes = 0;
    let mostParts = 0;
    for (let offset = 0, turn = 0; offset < totalBytes; turn++) {
      const addedBytes = Math.min(totalBytes - offset, Math.ceil(maxBytes / (1 + ((turn * turn) % 7))));
      offset += addedBytes;
      const merged = partsToMerge(parts.slice(-MAX_SHORT_PARTS), addedBytes, totalBytes, offset === totalBytes);
      const sizeBytes = merged.reduce((sum, part) => sum + part.sizeBytes, addedBytes);
      parts.splice(parts.length - merged.length, merged.length, { sizeBytes });
      writtenBytes += sizeBytes;
      mostParts = Math.max(mostParts, parts.length);
    }
    expect(mostParts).toBeLessThanOrEqual(10_000);
    expect(parts.slice(0, -1).filter(({ sizeBytes }) => sizeBytes < 5 * MiB || sizeBytes > 5 * GiB)).toEqual([]);
    expect(writtenBytes / totalBytes).toBeLessThan(12);
  },
);
