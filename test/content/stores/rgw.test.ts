import { randomBytes } from "node:crypto";
import { get, type IncomingMessage, request, type ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { GetObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { beforeAll, describe, expect, test } from "vitest";
import { randomId } from "../../../src/base/ids.ts";
import { MINUTE_MS } from "../../../src/base/time.ts";
import type { S3Store } from "../../../src/content/stores/s3.ts";
import { blobsIn, expectCountersToMatchRows } from "../../support/books.ts";
import { newDeployment } from "../../support/deployment.ts";
import { GiB, KiB, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import type { Rgw } from "../../support/rgw.ts";
import { sharedRgw } from "../../support/shared-rgw.ts";
import { settingsFor, storeOf } from "./backing.ts";
import { testStoreContract } from "./contract.ts";
import { diagnose } from "./doctor-cli.ts";
import { onMethod, startProxy } from "./proxy.ts";

const OBJECT = { Bucket: "one", Key: "k" };

/** The value of a count that has stopped growing. */
async function settled(count: () => number): Promise<number> {
  const seen: number[] = [];
  const isSteady = () => seen.push(count()) > 5 && seen.at(-1)! > 0 && seen.at(-1) === seen.at(-6);
  await expect.poll(isSteady, { timeout: 60_000 }).toBe(true);
  return count();
}

describe.skipIf(lacks("radosgw"))("on Ceph RGW", () => {
  let rgw: Rgw;
  beforeAll(async () => {
    rgw = await sharedRgw();
  });

  async function newBucket(prefix = "in front/of+it") {
    const Bucket = `b${randomId()}`;
    const client = s3Client(rgw.endpoint, rgw.credentials, { requestChecksumCalculation: "WHEN_REQUIRED" });
    await client.createBucket({ Bucket });
    return { Bucket, client, settings: settingsFor(`s3://${Bucket}/${prefix}`, rgw.endpoint, rgw.credentials) };
  }

  async function setUp() {
    const { settings } = await newBucket();
    const proxy = await startProxy(rgw.endpoint);
    const uncached = { ...settings, storeEndpoint: proxy.endpoint, cacheBytes: "0" };
    const gateway = await startGateway(await newDeployment("sqlite", uncached));
    const { s3 } = await gateway.tenant("acme", "one");
    const read = async (Key: string, Range?: string) =>
      buffer((await s3.getObject({ Bucket: "one", Key, Range })).Body as any);
    async function requestsOf(work: () => Promise<unknown>) {
      proxy.requests.length = 0;
      await work();
      return proxy.requests.map(({ method, headers }) => (headers["x-amz-copy-source"] ? "COPY" : method));
    }
    return { ...gateway, s3, proxy, read, requestsOf, direct: await storeOf(settings) };
  }

  describe("under a prefix", () => testStoreContract(async () => storeOf((await newBucket()).settings)));

  test.for([4 * KiB, 9 * MiB])("a PUT or GET of %i bytes is one request, and a HEAD or LIST none", async (size) => {
    const { s3, read, requestsOf } = await setUp();
    const Body = randomBytes(size);

    expect(await requestsOf(() => s3.putObject({ ...OBJECT, Body }))).toEqual(["PUT"]);
    expect(await requestsOf(() => read("k"))).toEqual(["GET"]);
    expect(await requestsOf(() => read("k", "bytes=5-9"))).toEqual(["GET"]);
    expect(await requestsOf(() => s3.headObject(OBJECT))).toEqual([]);
    expect(await requestsOf(() => s3.listObjectsV2({ Bucket: "one" }))).toEqual([]);
    expect(await requestsOf(() => s3.putObject({ Bucket: "one", Key: "empty", Body: "", ContentLength: 0 }))).toEqual(
      [],
    );
    expect(Body.equals(await read("k"))).toBe(true);
  });

  test("a copy is made by the store, and read back", async () => {
    const { s3, read, requestsOf, proxy } = await setUp();
    await s3.putObject({ ...OBJECT, Body: "hello" });

    const copy = () => s3.copyObject({ Bucket: "one", Key: "c", CopySource: "one/k" });
    expect(await requestsOf(copy)).toEqual(["COPY", "GET"]);
    expect(proxy.requests[1]!.url).toBe(proxy.requests[0]!.url);
    expect(String(await read("c"))).toBe("hello");
  });

  test("a multipart object is a blob for each part, which the store copies and deletes", async () => {
    const { s3, admin, read, requestsOf, direct, pass, server } = await setUp();
    const Body = randomBytes(11 * MiB);

    const upload = () => new Upload({ client: s3, params: { ...OBJECT, Body } }).done();
    expect(await requestsOf(upload)).toEqual(["PUT", "PUT", "PUT"]);
    const copy = () => s3.copyObject({ Bucket: "one", Key: "c", CopySource: "one/k" });
    expect((await requestsOf(copy)).sort()).toEqual(["COPY", "COPY", "COPY", "GET", "GET", "GET"]);
    const acrossParts = await read("k", `bytes=${5 * MiB - 2}-${5 * MiB + 1}`);
    expect(acrossParts).toEqual(Body.subarray(5 * MiB - 2, 5 * MiB + 2));

    expect(await requestsOf(() => s3.deleteObject(OBJECT).then(() => pass(MINUTE_MS)))).toEqual(["POST"]);
    expect(await blobsIn(direct)).toHaveLength(3);
    expect(Body.equals(await read("c"))).toBe(true);

    await s3.deleteObject({ Bucket: "one", Key: "c" });
    await pass(MINUTE_MS);
    expect(await blobsIn(direct)).toEqual([]);
    expect(await admin.stats.bucket("one")).toMatchObject({ usedBytes: 0, garbageBytes: 0 });
    await expectCountersToMatchRows(server.db.reader);
  });

  test("a large body with the wrong digest never becomes a blob", async () => {
    const { s3, direct } = await setUp();
    const ContentMD5 = Buffer.alloc(16).toString("base64");

    await expect(s3.putObject({ ...OBJECT, Body: randomBytes(3 * MiB), ContentMD5 })).rejects.toThrow(/Content-MD5/);
    expect(await blobsIn(direct)).toEqual([]);
  });

  test("an upload goes no faster than the store takes it", async () => {
    const { s3, proxy, admin } = await setUp();
    const stalled = new Promise<IncomingMessage>((resolve) => {
      proxy.fault = onMethod("PUT", resolve);
    });
    let sentBytes = 0;
    function* blocks() {
      for (; sentBytes < GiB; sentBytes += MiB) yield Buffer.alloc(MiB);
    }
    const abort = new AbortController();
    const url = await getSignedUrl(s3, new PutObjectCommand(OBJECT));
    const upload = request(url, { method: "PUT", headers: { "content-length": GiB }, signal: abort.signal });
    Readable.from(blocks(), { objectMode: false }).pipe(upload.on("error", () => {}));
    const { socket } = await stalled;

    expect(await settled(() => sentBytes)).toBeLessThan(128 * MiB);

    socket.destroy();
    abort.abort();
    await expect.poll(() => admin.stats.bucket("one"), { timeout: 60_000 }).toMatchObject({ reservedBytes: 0 });
  });

  test("a download goes no faster than its client takes it, and ends when the client leaves", async () => {
    const { s3, proxy } = await setUp();
    await s3.putObject({ ...OBJECT, Body: Buffer.alloc(128 * MiB) });
    const fromStore = new Promise<ServerResponse>((resolve) => {
      proxy.fault = (_, response, forward) => [resolve(response), forward()];
    });

    const url = await getSignedUrl(s3, new GetObjectCommand(OBJECT));
    const download = await new Promise<IncomingMessage>((resolve) => get(url, resolve));
    const socket = (await fromStore).socket!;
    expect(await settled(() => socket.bytesWritten)).toBeLessThan(96 * MiB);

    download.destroy();
    await expect.poll(() => socket.destroyed, { timeout: 60_000 }).toBe(true);
  });

  test("a whole bucket can be the store, and then none of its prefixes is free", async () => {
    const { Bucket, settings } = await newBucket("");
    await startGateway(await newDeployment("sqlite", settings));
    const start = async (store: string) =>
      startGateway(await newDeployment("sqlite", { ...settings, store, secret: "its own" }));

    await expect(start(`s3://${Bucket}`)).rejects.toThrow("another secret");
    await expect(start(`s3://${Bucket}/a/b`)).rejects.toThrow(`lies inside s3://${Bucket}/,`);
  });

  test("a bucket with versioning keeps what was deleted, unless it is taken for B2", async () => {
    const { Bucket, client, settings } = await newBucket();
    await client.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
    const store = await storeOf(settings);
    for (const key of ["t/a", "t/a", "t/ab", "t/b", "t/b"]) await store.put(key, Buffer.from("x"), 1);

    await store.delete(["t/a"]);
    expect((await client.listObjectVersions({ Bucket })).Versions).toHaveLength(5);

    (store as S3Store).client.isB2 = true;
    for (const keys of [["t/a"], ["t/b", "t/none"]]) expect(await store.delete(keys)).toEqual(new Map());

    const { Versions, DeleteMarkers } = await client.listObjectVersions({ Bucket });
    expect([Versions!.map(({ Key }) => Key), DeleteMarkers]).toEqual([["in front/of+it/t/ab"], undefined]);
  });

  test("doctor passes it, and warns of CORS until the bucket has a rule for the site", async () => {
    const { Bucket, client, settings } = await newBucket();
    const given = await newDeployment("sqlite", settings);
    const rule = { AllowedOrigins: ["https://app.test"], AllowedMethods: ["PUT"] };
    const troubles = async (...args: string[]) => Object.keys((await diagnose(given, args)).troubles);

    expect(await troubles("--cors-origin", "https://app.test")).toEqual(["store CORS"]);
    await client.putBucketCors({ Bucket, CORSConfiguration: { CORSRules: [rule] } });
    expect(await troubles("--cors-origin", "https://app.test")).toEqual([]);
    expect(await troubles()).toEqual(["store CORS"]);
    expect((await client.listObjectsV2({ Bucket })).Contents).toBeUndefined();
  });
});
