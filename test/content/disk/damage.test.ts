import { randomBytes } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import type { S3 } from "@aws-sdk/client-s3";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { crc32 } from "@node-rs/crc32";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { checkedRead, type Extent, wholeOf } from "../../../src/content/checked-read.ts";
import { sumsOf } from "../../../src/content/hasher.ts";
import { sendParts } from "../../features/recovery/support.ts";
import { blobsIn } from "../../support/books.ts";
import { describeEachDatabase, newDeployment, temporaryFolder } from "../../support/deployment.ts";
import { postForm } from "../../support/forms.ts";
import {
  CLI,
  collect,
  environmentOf,
  type Gateway,
  KiB,
  MiB,
  spawnGateway,
  startGateway,
} from "../../support/gateway.ts";
import { startMoodyStore } from "../../support/moody-store.ts";
import { filesIn, programAt } from "../../support/run.ts";
import { outcomeOf } from "../../support/shop.ts";
import { runSql } from "../../support/sql.ts";

const Bucket = "files";
const SHORT_BLOCK = 64 * KiB;
const BLOCK = 512 * KiB;
const TABLES = ["objects", "history", "parts"];
const BYTES = randomBytes(5 * MiB + 1000);

/** The bytes, or how the read failed. It asks for no checksum, so only the server can notice damage. */
async function read(s3: S3, Key: string, range?: string): Promise<Buffer | string> {
  const url = await getSignedUrl(s3, new GetObjectCommand({ Bucket, Key }));
  const reply = await fetch(url, { headers: range ? { range: `bytes=${range}` } : {} });
  if (!reply.ok) return `${reply.status} ${/<Code>(\w+)/.exec(await reply.text())?.[1]}`;
  return reply.arrayBuffer().then(
    (bytes) => Buffer.from(bytes),
    () => "broken",
  );
}

const isExactly = (got: Buffer | string, wanted: Buffer) => typeof got !== "string" && wanted.equals(got);

const flipped = (bytes: Buffer, atByte: number) => {
  bytes.writeUInt8(bytes.readUInt8(atByte) ^ 1, atByte);
  return bytes;
};

const flipIn = async (path: string, atByte: number) => writeFile(path, flipped(await readFile(path), atByte));

const blobFiles = async ({ given, server }: Gateway) =>
  (await blobsIn(server.store)).map((key) => join(given.dataDir!, "blobs", key));

/** Makes everything look as the first release stored it. */
async function forgetSums({ server }: Gateway) {
  for (const table of TABLES) await runSql(server, `update ${table} set block_sums = null`);
}

async function storedSums({ server }: Gateway) {
  const sums = TABLES.map((table) => `select block_sums from ${table} where block_sums is not null`);
  return (await server.db.reader.query(sums.join(" union all "))).flat().sort();
}

/** As 0.2.0 stored them. */
function longSumsOf(bytes: Buffer): string {
  const sums = Buffer.alloc(4 * Math.ceil(bytes.length / BLOCK));
  for (let index = 0; index < sums.length / 4; index++)
    sums.writeUInt32BE(crc32(bytes.subarray(index * BLOCK, (index + 1) * BLOCK)), 4 * index);
  return sums.toString("base64");
}

const damageAlerts = async ({ admin }: Gateway) =>
  (await collect(admin.alerts.list({ types: ["damage.found"] }))).map(({ data }) => data);

describeEachDatabase("damage", (dialect) => {
  test("is noticed however the bytes came in, and is not copied", async () => {
    const gateway = await startGateway(dialect);
    const { s3 } = await gateway.tenant("acme", Bucket);
    await s3.putObject({ Bucket, Key: "source", Body: BYTES });
    const CopySource = `${Bucket}/source`;
    async function inParts(
      Key: string,
      first: (part: {
        Bucket: string;
        Key: string;
        UploadId: string;
        PartNumber: number;
      }) => Promise<string | undefined>,
    ) {
      const upload = { Bucket, Key, UploadId: (await s3.createMultipartUpload({ Bucket, Key })).UploadId! };
      const Parts = [{ PartNumber: 1, ETag: await first({ ...upload, PartNumber: 1 }) }];
      await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } });
    }
    const ways: Record<string, (Key: string) => Promise<unknown>> = {
      put: (Key) => s3.putObject({ Bucket, Key, Body: BYTES }),
      part: (Key) => inParts(Key, async (part) => (await s3.uploadPart({ ...part, Body: BYTES })).ETag),
      copiedPart: (Key) =>
        inParts(Key, async (part) => (await s3.uploadPartCopy({ ...part, CopySource })).CopyPartResult?.ETag),
      copy: (Key) => s3.copyObject({ Bucket, Key, CopySource }),
      form: (Key) => postForm(s3, { Bucket, Key }, BYTES, { isUnsized: true }),
      async copiedForm(Key) {
        await postForm(s3, { Bucket, Key }, BYTES, { isUnsized: true });
        await s3.copyObject({ Bucket, Key, CopySource: `${Bucket}/${Key}`, MetadataDirective: "REPLACE" });
        await gateway.pass(3_600_000);
      },
      async slot(key) {
        const slot = await gateway.admin.slots.create(Bucket, { key, declaredBytes: BYTES.length, contentType: "a/b" });
        expect((await fetch(slot.url!, { method: "PUT", headers: slot.headers, body: BYTES })).ok).toBe(true);
      },
    };

    for (const [Key, store] of Object.entries(ways)) {
      const before = await blobFiles(gateway);
      await store(Key);
      expect(isExactly(await read(s3, Key), BYTES), Key).toBe(true);
      for (const path of await blobFiles(gateway))
        if (!before.includes(path) && (await readFile(path)).length > 4 * MiB) await flipIn(path, 2 * BLOCK + 7);

      expect(await read(s3, Key), Key).toBe("broken");
      expect(await read(s3, Key, `${2 * BLOCK + 9}-${4 * BLOCK}`), Key).toBe("500 BlobDamaged");
      expect(await read(s3, Key, `${2 * BLOCK + 4}-${2 * BLOCK + 9}`), Key).toBe("500 BlobDamaged");
      const copy = { Bucket, Key: "never", CopySource: `${Bucket}/${Key}` };
      const { UploadId } = await s3.createMultipartUpload(copy);
      for (const CopySourceRange of [undefined, `bytes=${2 * BLOCK}-${2 * BLOCK + 99}`]) {
        const part = { ...copy, UploadId, PartNumber: 1, CopySourceRange };
        expect(await outcomeOf(s3.uploadPartCopy(part)), Key).toBe("BlobDamaged");
      }
      expect(await outcomeOf(s3.copyObject(copy)), Key).toBe("BlobDamaged");
      expect(await outcomeOf(s3.copyObject({ ...copy, ChecksumAlgorithm: "SHA1" })), Key).toBe("BlobDamaged");
    }
    expect(await gateway.admin.stats.bucket(Bucket)).toMatchObject({ usedObjects: 8, reservedBytes: 0, partBytes: 0 });
    const alerts = Object.keys(ways).map((key) => ({ bucket: Bucket, key, versionId: "null", problem: "changed" }));
    expect((await damageAlerts(gateway)).reverse()).toEqual(alerts);
  });

  test("to blobs without sums is noticed by their MD5, and their first read gives them sums", async () => {
    const gateway = await startGateway(dialect);
    const { s3 } = await gateway.tenant("acme", Bucket);
    await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
    const { VersionId } = await s3.putObject({ Bucket, Key: "a", Body: BYTES.subarray(0, MiB) });
    await s3.putObject({ Bucket, Key: "a", Body: BYTES });
    await (await sendParts(s3, Bucket, "parts", [5 * MiB, 200 * KiB])).complete();
    const sums = await storedSums(gateway);
    await forgetSums(gateway);
    const flipAll = async () => Promise.all((await blobFiles(gateway)).map((path) => flipIn(path, 100 * KiB)));
    // The short part is slow to read. A copy that failed on the long one and left that read running would pass its
    // verdict on to a read that comes after the repair.
    const { store } = gateway.server;
    const get = store.get.bind(store);
    const slowReads = vi.spyOn(store, "get").mockImplementation(async (key, range) => {
      if (range?.sizeBytes !== 200 * KiB) return get(key, range);
      const chunks = await Readable.from(await get(key, range)).toArray();
      return setTimeout(500, Readable.from(chunks));
    });

    await flipAll();
    for (const Key of ["a", "parts"]) {
      for (const range of [undefined, "0-9"]) expect(await read(s3, Key, range)).toBe("500 BlobDamaged");
      expect(await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/${Key}` }))).toBe("BlobDamaged");
    }
    expect(await storedSums(gateway)).toEqual([]);
    expect(slowReads.mock.calls.some(([, range]) => range?.sizeBytes === 200 * KiB)).toBe(true);
    expect(slowReads.mock.settledResults.filter(({ type }) => type === "incomplete")).toEqual([]);
    slowReads.mockRestore();

    await flipAll();
    expect(isExactly(await read(s3, "a", "5-9"), BYTES.subarray(5, 10))).toBe(true);
    expect(await read(s3, "parts")).toHaveLength(5 * MiB + 200 * KiB);
    await (await s3.getObject({ Bucket, Key: "a", VersionId })).Body!.transformToByteArray();
    expect(await storedSums(gateway)).toEqual(sums);
  });

  test("to a body in the database is noticed, with sums or without", async () => {
    const gateway = await startGateway(dialect);
    const { s3 } = await gateway.tenant("acme", Bucket);
    await s3.putObject({ Bucket, Key: "small", Body: "hello" });
    const setBody = (text: string) => runSql(gateway.server, "update bodies set bytes = ?", [Buffer.from(text)]);

    for (const _ of ["with", "without"]) {
      await setBody("jello");
      expect(await read(s3, "small", "3-4")).toBe("500 BlobDamaged");
      expect(await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/small` }))).toBe("BlobDamaged");
      await setBody("hello");
      await forgetSums(gateway);
      expect(String(await read(s3, "small"))).toBe("hello");
    }
    await expect.poll(() => damageAlerts(gateway)).toMatchObject([{ key: "small", problem: "changed" }]);
  });
});

test("every range of a damaged block is refused, and any other is served, also with the sums of 0.2.0", async () => {
  const gateway = await startGateway("sqlite");
  const { s3 } = await gateway.tenant("acme", Bucket);
  const Body = BYTES.subarray(0, 3 * BLOCK + 100);
  await s3.putObject({ Bucket, Key: "a", Body });
  const [path = ""] = await blobFiles(gateway);
  const nearAnEdge = fc
    .tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: -2, max: 2 }))
    .map(([n, by]) => n * BLOCK + by);
  const offset = fc.oneof(nearAnEdge, fc.integer({ min: 1, max: Body.length - 1 }));

  for (const blockBytes of [SHORT_BLOCK, BLOCK]) {
    await fc.assert(
      fc.asyncProperty(offset, fc.uniqueArray(offset, { maxLength: 5 }), async (badByte, cuts) => {
        await writeFile(path, flipped(Buffer.from(Body), badByte));
        const edges = [0, ...cuts.sort((a, b) => a - b), Body.length];
        const badBlock = badByte - (badByte % blockBytes);
        for (const [index, end] of edges.slice(1).entries()) {
          const start = edges[index]!;
          const got = await read(s3, "a", `${start}-${end - 1}`);
          if (end <= badBlock || start >= badBlock + blockBytes)
            expect(isExactly(got, Body.subarray(start, end))).toBe(true);
          else expect(typeof got).toBe("string");
        }
      }),
      { seed: 12, numRuns: 15 },
    );
    await runSql(gateway.server, "update objects set block_sums = ?", [longSumsOf(Body)]);
  }
});

test("no byte of a damaged block is passed on, even by a read that has no room for long blocks", async () => {
  const sound = randomBytes(18 * MiB + 5);
  const sums = sumsOf(sound, ["BLOCKS"]).BLOCKS!;
  const stored = Buffer.from(sound);
  let fetchedBytes = 0;
  const extent: Extent = {
    place: "it",
    sizeBytes: stored.length,
    isPooled: false,
    async *fetch({ startByte, sizeBytes }) {
      for (let done = 0; done < sizeBytes; done += 50_000) {
        fetchedBytes += Math.min(50_000, sizeBytes - done);
        yield stored.subarray(startByte + done, startByte + Math.min(sizeBytes, done + 50_000));
      }
    },
  };
  async function passedOn(startByte: number, sizeBytes = stored.length - startByte) {
    let atByte = startByte;
    fetchedBytes = 0;
    try {
      for await (const chunk of checkedRead(extent, sums, { startByte, sizeBytes })) {
        expect(sound.subarray(atByte, atByte + chunk.length).equals(chunk)).toBe(true);
        atByte += chunk.length;
      }
      return { endByte: atByte, fetchedBytes };
    } catch (error) {
      expect(error).toMatchObject({ code: "BlobDamaged" });
      return { endByte: atByte, hasFailed: true };
    }
  }
  async function expectToStopBefore(blockByte: number) {
    flipped(stored, blockByte + 1);
    const { endByte, hasFailed } = await passedOn(7);
    expect([hasFailed, endByte <= blockByte]).toEqual([true, true]);
    flipped(stored, blockByte + 1);
  }

  expect(await passedOn(MiB + 1, 10)).toEqual({ endByte: MiB + 11, fetchedBytes: SHORT_BLOCK });
  expect(await passedOn(17 * MiB + 1, 10)).toEqual({ endByte: 17 * MiB + 11, fetchedBytes: BLOCK });
  expect(await passedOn(7)).toEqual({ endByte: stored.length, fetchedBytes: stored.length });
  for (const blockByte of [3 * SHORT_BLOCK, 17 * MiB]) await expectToStopBefore(blockByte);

  const stalled = Array.from({ length: 256 }, () => checkedRead(extent, sums, wholeOf(extent)));
  try {
    await Promise.all(stalled.map((chunks) => chunks.next()));
    const twice = await passedOn(7);
    expect(twice.endByte).toBe(stored.length);
    expect(twice.fetchedBytes).toBeGreaterThanOrEqual(2 * stored.length);
    await expectToStopBefore(17 * MiB);
  } finally {
    await Promise.all(stalled.map((chunks) => chunks.return(undefined)));
  }
  expect(await passedOn(7)).toMatchObject({ fetchedBytes: stored.length });
});

test("lost blobs raise an alert each, up to a number in an hour", async () => {
  const gateway = await startGateway("sqlite");
  const { s3 } = await gateway.tenant("acme", Bucket);
  const keys = Array.from({ length: 22 }, (_, index) => `k${index}`);
  await Promise.all(keys.map((Key) => s3.putObject({ Bucket, Key, Body: BYTES.subarray(0, 65 * KiB) })));
  for (const path of await blobFiles(gateway)) await rm(path);

  for (const Key of keys) expect(await read(s3, Key)).toBe("500 BlobMissing");
  await gateway.server.db.committer.idle();
  expect(await damageAlerts(gateway)).toEqual(Array(20).fill(expect.objectContaining({ problem: "missing" })));
});

test("damage in a remote store is noticed, and an ETag of the store's own scheme is not taken for it", async () => {
  const store = await startMoodyStore();
  const gateway = await startGateway(await newDeployment("sqlite", { ...store.settings, cacheBytes: "0" }));
  const { s3, id } = await gateway.tenant("acme", Bucket);
  await s3.putObject({ Bucket, Key: "a", Body: BYTES });
  expect(isExactly(await read(s3, "a"), BYTES)).toBe(true);
  const [, blob] = [...store.blobs].find(([key]) => key.startsWith(id))!;

  flipped(blob, BYTES.length - 1);
  expect(await read(s3, "a")).toBe("broken");
  expect(await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/a` }))).toBe("BlobDamaged");
  await forgetSums(gateway);
  expect(await read(s3, "a")).toBe("500 BlobDamaged");

  flipped(blob, BYTES.length - 1);
  await runSql(gateway.server, "update objects set etag = ?", ["0".repeat(32)]);
  expect(await read(s3, "a")).toBe("500 BlobDamaged");
  for (const headers of [{ etag: `"${"0".repeat(32)}"` }, { "x-amz-server-side-encryption": "aws:kms" }]) {
    store.mood.headers = headers;
    await forgetSums(gateway);
    expect(isExactly(await read(s3, "a"), BYTES)).toBe(true);
  }
});

test("the log names a damaged object, and an export leaves it out and fails", async () => {
  const given = await newDeployment("sqlite", { logLevel: "error" });
  const gateway = await spawnGateway(given);
  const { s3, id } = await gateway.tenant("acme", Bucket);
  await s3.putObject({ Bucket, Key: "bad", Body: BYTES.subarray(0, 100 * KiB) });
  await flipIn((await filesIn(join(given.dataDir!, "blobs", id)))[0]!, 5);
  await s3.putObject({ Bucket, Key: "good", Body: BYTES.subarray(0, 100 * KiB) });

  expect(await read(s3, "bad")).toBe("500 BlobDamaged");
  await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/bad` }));
  await expect
    .poll(() => gateway.output.stderr)
    .toMatch(/"path":"\/files\/bad".*BlobDamaged.*bytes 0-65535.*"copySource":"files\/bad"/s);

  const folder = await temporaryFolder();
  const plimsoll = await programAt([process.execPath, CLI], environmentOf(given));
  expect(await plimsoll.fails("export", folder, "--tenant", "acme", "--yes")).toMatch(/bad.*damaged/);
  const exported = await filesIn(folder);
  expect(exported).toContain(join(folder, Bucket, "good"));
  expect(exported).not.toContain(join(folder, Bucket, "bad"));
});
