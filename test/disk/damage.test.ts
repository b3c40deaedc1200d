import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { S3 } from "@aws-sdk/client-s3";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import fc from "fast-check";
import { expect, test } from "vitest";
import { blobsIn } from "../support/books.ts";
import { describeEachDatabase, newDeployment, temporaryFolder } from "../support/deployment.ts";
import { postForm } from "../support/forms.ts";
import { CLI, environmentOf, type Gateway, KiB, MiB, spawnGateway, startGateway } from "../support/gateway.ts";
import { startMoodyStore } from "../support/moody-store.ts";
import { filesIn, programAt } from "../support/run.ts";
import { outcomeOf } from "../support/shop.ts";

const Bucket = "files";
const BLOCK = 512 * KiB;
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
const forgetSums = ({ server }: Gateway) =>
  server.db.committer.execute({ sql: "update objects set block_sums = null", params: [] });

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
      const copy = { Bucket, Key: "never", CopySource: `${Bucket}/${Key}` };
      expect(await outcomeOf(s3.copyObject(copy)), Key).toBe("BlobDamaged");
      expect(await outcomeOf(s3.copyObject({ ...copy, ChecksumAlgorithm: "SHA1" })), Key).toBe("BlobDamaged");
    }
    expect(await gateway.admin.stats.bucket(Bucket)).toMatchObject({ usedObjects: 8, reservedBytes: 0 });
  });

  test("to a body in the database is noticed, with sums or without", async () => {
    const gateway = await startGateway(dialect);
    const { s3 } = await gateway.tenant("acme", Bucket);
    await s3.putObject({ Bucket, Key: "small", Body: "hello" });
    const setBody = (text: string) =>
      gateway.server.db.committer.execute({ sql: "update bodies set bytes = ?", params: [Buffer.from(text)] });

    for (const _ of ["with", "without"]) {
      await setBody("jello");
      expect(await read(s3, "small", "3-4")).toBe("500 BlobDamaged");
      expect(await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/small` }))).toBe("BlobDamaged");
      await setBody("hello");
      await forgetSums(gateway);
      expect(String(await read(s3, "small"))).toBe("hello");
    }
  });
});

test("a download fails however it is cut into ranges, and ranges of sound blocks are served", async () => {
  const gateway = await startGateway("sqlite");
  const { s3 } = await gateway.tenant("acme", Bucket);
  const Body = BYTES.subarray(0, 3 * BLOCK + 100);
  await s3.putObject({ Bucket, Key: "a", Body });
  const [path = ""] = await blobFiles(gateway);
  const nearAnEdge = fc
    .tuple(fc.integer({ min: 1, max: 3 }), fc.integer({ min: -2, max: 2 }))
    .map(([n, by]) => n * BLOCK + by);
  const offset = fc.oneof(nearAnEdge, fc.integer({ min: 1, max: Body.length - 1 }));

  await fc.assert(
    fc.asyncProperty(offset, fc.uniqueArray(offset, { maxLength: 5 }), async (badByte, cuts) => {
      await writeFile(path, flipped(Buffer.from(Body), badByte));
      const edges = [0, ...cuts.sort((a, b) => a - b), Body.length];
      const badBlock = badByte - (badByte % BLOCK);
      let failures = 0;
      for (const [index, end] of edges.slice(1).entries()) {
        const start = edges[index]!;
        const got = await read(s3, "a", `${start}-${end - 1}`);
        if (end <= badBlock || start >= badBlock + BLOCK) expect(isExactly(got, Body.subarray(start, end))).toBe(true);
        else if (typeof got === "string") failures += 1;
        else expect(end - start).toBeLessThan(BLOCK);
      }
      expect(failures).toBeGreaterThan(0);
    }),
    { seed: 12, numRuns: 25 },
  );
});

test("a blob without sums is checked against its ETag when it is read whole", async () => {
  const gateway = await startGateway("sqlite");
  const { s3 } = await gateway.tenant("acme", Bucket);
  await s3.putObject({ Bucket, Key: "a", Body: BYTES });
  await forgetSums(gateway);
  expect(isExactly(await read(s3, "a"), BYTES)).toBe(true);

  await flipIn((await blobFiles(gateway))[0]!, 0);

  expect(await read(s3, "a")).toBe("broken");
  expect(await outcomeOf(s3.copyObject({ Bucket, Key: "b", CopySource: `${Bucket}/a` }))).toBe("BlobDamaged");
});

test("damage in a remote store is noticed, and an ETag of the store's own scheme is not taken for it", async () => {
  const store = await startMoodyStore();
  const gateway = await startGateway(await newDeployment("sqlite", store.settings));
  const { s3, id } = await gateway.tenant("acme", Bucket);
  await s3.putObject({ Bucket, Key: "a", Body: BYTES });
  expect(isExactly(await read(s3, "a"), BYTES)).toBe(true);
  const [, blob] = [...store.blobs].find(([key]) => key.startsWith(id))!;

  flipped(blob, BYTES.length - 1);
  expect(await read(s3, "a")).toBe("broken");
  await forgetSums(gateway);
  expect(await read(s3, "a")).toBe("broken");

  flipped(blob, BYTES.length - 1);
  await gateway.server.db.committer.execute({ sql: "update objects set etag = ?", params: ["0".repeat(32)] });
  expect(await read(s3, "a")).toBe("broken");
  for (const headers of [{ etag: `"${"0".repeat(32)}"` }, { "x-amz-server-side-encryption": "aws:kms" }]) {
    store.mood.headers = headers;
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
    .toMatch(/"path":"\/files\/bad".*BlobDamaged.*bytes 0-102399.*"copySource":"files\/bad"/s);

  const folder = await temporaryFolder();
  const plimsoll = await programAt([process.execPath, CLI], environmentOf(given));
  expect(await plimsoll.fails("export", folder, "--tenant", "acme", "--yes")).toMatch(/bad.*damaged/);
  const exported = await filesIn(folder);
  expect(exported).toContain(join(folder, Bucket, "good"));
  expect(exported).not.toContain(join(folder, Bucket, "bad"));
});
