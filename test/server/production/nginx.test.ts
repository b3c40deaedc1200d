import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { request } from "node:https";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { describe, expect, test } from "vitest";
import { Signer } from "../../../src/base/sigv4.ts";
import { AWKWARD_NAMES, awsVariables } from "../../s3/clients/support.ts";
import { newCertificate, trust } from "../../support/certificate.ts";
import { type GivenSettings, newDeployment } from "../../support/deployment.ts";
import { MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/net.ts";
import { startNginx } from "../../support/nginx.ts";
import { findProgram, lacks } from "../../support/programs.ts";
import { digestsOf, programAt, writeTree } from "../../support/run.ts";
import { wireClient } from "../../support/wire.ts";

describe.skipIf(lacks("nginx", "openssl"))("behind deploy/nginx.conf", () => {
  const Bucket = "files";

  async function setUp(settings: GivenSettings = {}) {
    const certificate = await newCertificate();
    const trusting = await trust(certificate);
    const publicUrl = `https://127.0.0.1:${await freePort()}`;
    const { admin, s3Url, tenant, clock } = await startGateway(
      await newDeployment("sqlite", { publicUrl, ...settings }),
    );
    const accessLog = await startNginx(publicUrl, s3Url, certificate);
    const { credentials } = await tenant("acme", Bucket);
    const s3 = s3Client(publicUrl, credentials, trusting);
    const read = async (Key: string) =>
      Buffer.from(await (await s3.getObject({ Bucket, Key })).Body!.transformToByteArray());
    return { admin, clock, publicUrl, certificate, credentials, accessLog, s3, read, ...trusting.requestHandler };
  }

  test("signatures survive awkward keys and metadata", async () => {
    const { s3, read } = await setUp();
    const keys = [...AWKWARD_NAMES, "a//b", "a/b", "/leading", "a/./b", "a/../b", "folder/", "é".repeat(512)];
    const Metadata = { under_score: "a", "with.dot": "b", long: "c".repeat(2000) };

    for (const Key of keys) await s3.putObject({ Bucket, Key, Body: Key, Metadata });

    for (const Key of keys) expect(String(await read(Key))).toBe(Key);
    expect((await s3.listObjectsV2({ Bucket })).Contents!.map(({ Key }) => Key)).toEqual(keys.sort());
    expect((await s3.headObject({ Bucket, Key: "a//b" })).Metadata).toEqual(Metadata);
  });

  test("large uploads pass, whole, streamed or in parts", async () => {
    const { s3, read, publicUrl } = await setUp();
    const Body = randomBytes(32 * MiB);

    await s3.putObject({ Bucket, Key: "whole", Body });
    await s3.putObject({ Bucket, Key: "streamed", Body: Readable.from([Body]), ContentLength: Body.length });
    const { Location } = await new Upload({ client: s3, params: { Bucket, Key: "parts", Body } }).done();

    for (const key of ["whole", "streamed", "parts"]) expect(Body.equals(await read(key)), key).toBe(true);
    expect(Location).toBe(`${publicUrl}/files/parts`);
  });

  test("a presigned upload is reserved while its body is still arriving", async () => {
    const { admin, credentials, publicUrl, httpsAgent } = await setUp();
    const presigning = { method: "PUT", origin: publicUrl, path: "/files/slow", expiresInSeconds: 600 };
    const url = new Signer(credentials, "us-east-1").presign(presigning, Date.now());
    const upload = request(url, { method: "PUT", headers: { "content-length": 2 * MiB }, agent: httpsAgent });

    upload.write(Buffer.alloc(MiB));
    await expect.poll(() => admin.stats.bucket(Bucket), { timeout: 30_000 }).toMatchObject({ reservedBytes: 2 * MiB });
    const [response] = await once(upload.end(Buffer.alloc(MiB)), "response");

    expect(response.resume().statusCode).toBe(200);
  });

  test("a PUT passes that signs the headers which nginx keeps to itself", async () => {
    const { credentials, publicUrl, httpsAgent, read } = await setUp();
    const signed = { expect: "100-continue", "transfer-encoding": "chunked", connection: "keep-alive" };
    const { url, headers } = wireClient(publicUrl, credentials).sign("PUT /files/a", signed);
    const upload = request(url, { method: "PUT", headers, agent: httpsAgent });

    await once(upload, "continue");
    const [response] = await once(upload.end("hello"), "response");

    expect([response.resume().statusCode, String(await read("a"))]).toEqual([200, "hello"]);
  });

  test("a presigned download is not compressed, and its signature is not logged", async () => {
    const { s3, accessLog } = await setUp();
    const page = { Bucket, Key: "a//page.html" };
    const Body = "<p>hello</p>".repeat(1000);
    const { ETag } = await s3.putObject({ ...page, Body, ContentType: "text/html" });

    const response = await fetch(await getSignedUrl(s3, new GetObjectCommand(page)));

    expect([await response.text(), response.headers.get("etag")]).toEqual([Body, ETag]);
    await expect.poll(() => readFile(accessLog, "utf8"), { timeout: 30_000 }).toMatch(/GET "[^"]*page\.html" 200/);
    expect(await readFile(accessLog, "utf8")).not.toContain("X-Amz-Signature");
  });

  test("slots, grants and downloads have the public URL, and a slot's token is not logged", async () => {
    const { admin, publicUrl, accessLog } = await setUp();
    const slot = await admin.slots.create(Bucket, { key: "a", declaredBytes: 5 });
    expect((await fetch(slot.url, { method: "PUT", headers: slot.headers, body: "hello" })).ok).toBe(true);
    await admin.slots.complete(slot.id);
    const [download, grant] = [
      await admin.objects.download(Bucket, { key: "a" }),
      await admin.grants.create(Bucket, {}),
    ];

    for (const { url } of [slot, download, grant]) expect(new URL(url).origin).toBe(publicUrl);
    expect(await (await fetch(download.url)).text()).toBe("hello");
    await fetch(grant.url.replace("#", "%23"), { headers: { accept: "text/html" }, redirect: "manual" });
    await expect.poll(() => readFile(accessLog, "utf8"), { timeout: 30_000 }).toContain('"/_plimsoll/drop-" 302');
    await expect.poll(() => readFile(accessLog, "utf8"), { timeout: 30_000 }).toContain('PUT "/_plimsoll/slots/');
    expect(await readFile(accessLog, "utf8")).not.toContain(slot.url.split("/").at(-1));
  });

  test("failed authentications count against the client's own address, whatever it claims", async () => {
    const { publicUrl, clock, httpsAgent } = await setUp({
      clientAddressHeader: "X-Real-IP",
      authFailuresPerSecond: "3",
    });
    clock.pin(Date.now());
    async function unsigned(localAddress: string, claim: number) {
      const options = { localAddress, headers: { "x-real-ip": `127.0.1.${claim}` }, agent: httpsAgent };
      return (await once(request(publicUrl, options).end(), "response"))[0].resume().statusCode;
    }

    const statuses = [];
    for (let claim = 1; claim <= 10; claim++) statuses.push(await unsigned("127.0.0.2", claim));

    expect([statuses[0], statuses.at(-1), await unsigned("127.0.0.3", 1)]).toEqual([403, 503, 403]);
  });

  test("a refusal reaches the client, and the next request is served", async () => {
    const { s3, admin, read } = await setUp();
    await admin.bucketQuota.update(Bucket, { maxBytes: 10 });

    for (const sizeBytes of [11, MiB, 64 * MiB]) {
      const refused = s3.putObject({ Bucket, Key: "a", Body: Buffer.alloc(sizeBytes) });
      await expect(refused).rejects.toThrow('Quota exceeded for bucket "files": the storage limit is 10 B');
      await s3.putObject({ Bucket, Key: "a", Body: "fits" });
      expect(String(await read("a"))).toBe("fits");
    }
  });

  test.skipIf(lacks("python-boto3"))("boto3's trailers pass, and so does its refusal", async () => {
    const { admin, credentials, certificate, publicUrl } = await setUp();
    await admin.bucketQuota.update(Bucket, { maxBytes: 20 * MiB });
    const script = fileURLToPath(new URL("../../s3/clients/programs/with_boto3.py", import.meta.url));
    const env = { ...awsVariables(credentials), AWS_CA_BUNDLE: certificate.tlsCert };
    const python = await programAt([findProgram("python-boto3")!, script, publicUrl, Bucket], env);
    await writeTree(python.home, { "up/a": "small", "up/b c": randomBytes(9 * MiB), "more/d": randomBytes(12 * MiB) });

    await python("up", "up");
    await python("down", "down");
    expect(await digestsOf(`${python.home}/down`)).toEqual(await digestsOf(`${python.home}/up`));
    expect(await python.fails("up", "more")).toContain("QuotaExceeded");
  });
});
