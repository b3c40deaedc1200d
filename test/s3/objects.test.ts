import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { describeEachDatabase } from "../support/deployment.ts";
import { GiB, KiB, MiB } from "../support/gateway.ts";
import { Bucket, etagOf, expectNothingKept, Key, OBJECT, outcome, setUp } from "./set-up.ts";

const CopySource = `${Bucket}/${Key}`;

describeEachDatabase("buckets", (dialect) => {
  test("are created, listed in pages, and deleted once they are empty", async () => {
    const { s3, uploadParts } = await setUp(dialect);
    for (const name of ["b.2", "a-1", "b.1"]) await s3.createBucket({ Bucket: name });
    const first = await s3.listBuckets({ MaxBuckets: 3 });
    const second = await s3.listBuckets({ MaxBuckets: 3, ContinuationToken: first.ContinuationToken });
    expect(first.Buckets?.map(({ Name }) => Name)).toEqual(["a-1", "b.1", "b.2"]);
    expect([second.Buckets, second.ContinuationToken]).toMatchObject([[{ Name: Bucket }], undefined]);
    expect((await s3.listBuckets({ Prefix: "b." })).Buckets).toHaveLength(2);

    await s3.putObject({ ...OBJECT, Body: "kept" });
    expect(await outcome(s3.createBucket({ Bucket }))).toBe("ok");
    expect(await outcome(s3.deleteBucket({ Bucket }))).toBe("409 BucketNotEmpty");
    await s3.deleteObject(OBJECT);
    await uploadParts([randomBytes(KiB)]);
    expect(await outcome(s3.headBucket({ Bucket }))).toBe("ok");
    await s3.deleteBucket({ Bucket });

    expect(await outcome(s3.headBucket({ Bucket }))).toBe("404 NotFound");
    expect(await outcome(s3.deleteBucket({ Bucket }))).toBe("404 NoSuchBucket");
    for (const name of ["ab", "a".repeat(64), "Upper", "a_b", "-ab", "a..b", "a.-b", "10.0.0.1"])
      expect(await outcome(s3.createBucket({ Bucket: name })), name).toBe("400 InvalidBucketName");
  });
});

describeEachDatabase("objects", (dialect) => {
  test("of every size come back whole, as do their copies, and are gone when deleted", async () => {
    const gateway = await setUp(dialect);
    const { s3, read } = gateway;
    for (const sizeBytes of [0, 1, 64 * KiB, 64 * KiB + 1, 512 * KiB, 3 * MiB + 1]) {
      const Body = randomBytes(sizeBytes);
      const ETag = etagOf(Body);
      expect(await s3.putObject({ ...OBJECT, Body })).toMatchObject({ ETag });
      expect(await s3.headObject(OBJECT)).toMatchObject({ ETag, ContentLength: sizeBytes });
      expect(etagOf(await read())).toBe(ETag);
      expect(await s3.copyObject({ Bucket, Key: "copy", CopySource })).toMatchObject({ CopyObjectResult: { ETag } });
      await s3.deleteObject(OBJECT);
      await gateway.pass(60 * 60_000);
      expect(etagOf(await read({ Key: "copy" }))).toBe(ETag);
    }
    await s3.deleteObject({ Bucket, Key: "copy" });

    expect(await outcome(read())).toBe("404 NoSuchKey");
    expect(await outcome(s3.deleteObject(OBJECT))).toBe("ok");
    await expectNothingKept(gateway);
  });

  test("return their headers byte for byte", async () => {
    const { raw, s3 } = await setUp(dialect);
    const asBytes = (text: string) => Buffer.from(text).toString("latin1");
    const headers = {
      "cache-control": "max-age=60",
      "content-disposition": asBytes('attachment; filename="résumé 日本.pdf"'),
      "content-encoding": "gzip",
      "content-language": "fr",
      "content-type": "text/plain; charset=utf-8",
      expires: "0",
      "x-amz-meta-ascii": "a_b =? c",
      "x-amz-meta-empty": "",
    };
    for (const sizeBytes of [0, KiB, MiB]) {
      await raw.send("PUT /files/key", headers, randomBytes(sizeBytes));
      await s3.copyObject({ Bucket, Key: "copy", CopySource });
      for (const line of ["GET /files/key", "HEAD /files/key", "GET /files/copy"])
        expect((await raw.send(line)).headers, line).toMatchObject(headers);
    }
  });

  test("are written and deleted on a condition, which one of many racers meets", async () => {
    const { s3 } = await setUp(dialect);
    const put = (conditions: object, Body: string | Buffer = "next") =>
      outcome(s3.putObject({ ...OBJECT, Body, ...conditions }));
    expect(await put({ IfMatch: "*" })).toBe("404 NoSuchKey");
    for (const sizeBytes of [KiB, MiB]) {
      await s3.deleteObject(OBJECT);
      const racers = Array.from({ length: 8 }, () => put({ IfNoneMatch: "*" }, randomBytes(sizeBytes)));
      expect((await Promise.all(racers)).sort()).toEqual([...Array(7).fill("412 PreconditionFailed"), "ok"]);
    }
    const { ETag } = await s3.headObject(OBJECT);

    expect(await put({ IfMatch: ETag })).toBe("ok");
    expect(await put({ IfMatch: ETag })).toBe("412 PreconditionFailed");
    expect(await outcome(s3.deleteObject({ ...OBJECT, IfMatch: ETag }))).toBe("412 PreconditionFailed");
    expect(await outcome(s3.deleteObject({ ...OBJECT, IfMatch: etagOf("next") }))).toBe("ok");
  });

  test("are deleted up to 1,000 at a time, with each key's error inside the 200", async () => {
    const { s3 } = await setUp(dialect);
    const remove = (Objects: { Key: string }[], Quiet?: boolean) =>
      s3.deleteObjects({ Bucket, Delete: { Objects, Quiet } });
    const absent = Array.from({ length: 1000 }, (_, index) => ({ Key: `${index}` }));
    await s3.putObject({ ...OBJECT, Body: "data" });
    const wrong = [{ Key, ETag: '"other"' }, { Key, VersionId: "nonsense" }, { Key: "k".repeat(1025) }];

    const { Deleted, Errors } = await remove([...wrong, { Key: "absent" }], true);

    expect([Deleted, Errors?.map(({ Code }) => Code)]).toEqual([
      undefined,
      ["PreconditionFailed", "InvalidArgument", "KeyTooLongError"],
    ]);
    expect((await remove(absent)).Deleted).toHaveLength(1000);
    expect(await outcome(remove([...absent, { Key }]))).toBe("400 MalformedXML");
    expect(await outcome(s3.headObject(OBJECT))).toBe("ok");
  });

  test("keep a storage class, which a copy onto themselves changes, and by which usage is split", async () => {
    const { s3, admin, uploadParts } = await setUp(dialect, new Clock().pin(Date.now()));
    await s3.putObject({ ...OBJECT, Body: "cold", StorageClass: "GLACIER", Metadata: { a: "1" } });
    await s3.completeMultipartUpload(
      (await uploadParts([randomBytes(7)], { Key: "parts", StorageClass: "ONEZONE_IA" })).completion,
    );
    expect(await outcome(s3.copyObject({ ...OBJECT, CopySource }))).toBe("400 InvalidRequest");

    await s3.copyObject({ ...OBJECT, CopySource, StorageClass: "STANDARD_IA" });

    expect(await s3.headObject(OBJECT)).toMatchObject({ StorageClass: "STANDARD_IA", Metadata: { a: "1" } });
    expect((await s3.listObjectsV2({ Bucket })).Contents).toMatchObject([
      { StorageClass: "STANDARD_IA" },
      { StorageClass: "ONEZONE_IA" },
    ]);
    const added: Record<string, unknown> = {};
    for await (const row of admin.usage({ bucket: Bucket })) added[row.storageClass] = Number(row.storedBytesDelta);
    expect(added).toMatchObject({ GLACIER: 0, STANDARD_IA: 4, ONEZONE_IA: 7 });
    expect(await outcome(s3.putObject({ ...OBJECT, StorageClass: "SNOW", Body: "x" }))).toBe("400 InvalidStorageClass");
  });
});

describe("reading", () => {
  test.for([100, MiB])("ranges of %i bytes", async (size) => {
    const { s3, raw, read } = await setUp();
    const Body = randomBytes(size);
    const { ETag } = await s3.putObject({ ...OBJECT, Body });
    for (const [Range, first, last] of [
      ["bytes=0-0", 0, 0],
      ["bytes=10-19", 10, 19],
      ["bytes=90-", 90, size - 1],
      ["bytes=-7", size - 7, size - 1],
      ["bytes=-99999999", 0, size - 1],
      ["bytes=5-99999999999999999999", 5, size - 1],
    ] as const) {
      expect(etagOf(await read({ Range }))).toBe(etagOf(Body.subarray(first, last + 1)));
      expect(await s3.headObject({ ...OBJECT, Range })).toMatchObject({
        ContentRange: `bytes ${first}-${last}/${size}`,
      });
    }
    for (const [headers, status] of [
      [{ range: `bytes=${size}-` }, 416],
      [{ range: "bytes=-0" }, 416],
      [{ range: "bytes=5-4" }, 200],
      [{ range: "bytes=0-1,3-4" }, 200],
      [{ range: "bytes=0-1", "if-range": ETag! }, 206],
      [{ range: "bytes=0-1", "if-range": '"other"' }, 200],
    ] as const) {
      expect((await raw.send("GET /files/key", headers)).status, JSON.stringify(headers)).toBe(status);
    }
  });

  test("and copying on conditions, of which those on the ETag outrank those on time", async () => {
    const { s3, raw } = await setUp("sqlite", new Clock().pin(Date.parse("2030-01-01T00:00:01.500Z")));
    const etag = (await s3.putObject({ ...OBJECT, Body: "data" })).ETag!;
    const [before, written] = ["Tue, 01 Jan 2030 00:00:00 GMT", "Tue, 01 Jan 2030 00:00:01 GMT"];
    for (const [conditions, status] of [
      [{ "if-match": `"other", ${etag}` }, 200],
      [{ "if-match": '"other"' }, 412],
      [{ "if-none-match": etag }, 304],
      [{ "if-none-match": "*" }, 304],
      [{ "if-modified-since": written }, 304],
      [{ "if-modified-since": before }, 200],
      [{ "if-modified-since": "never" }, 200],
      [{ "if-unmodified-since": written }, 200],
      [{ "if-unmodified-since": before }, 412],
      [{ "if-match": etag, "if-unmodified-since": before }, 200],
      [{ "if-none-match": '"other"', "if-modified-since": written }, 200],
    ] as const) {
      const onSource = Object.fromEntries(
        Object.entries(conditions).map(([name, value]) => [`x-amz-copy-source-${name}`, value]),
      );
      const replies = [
        await raw.send("GET /files/key", conditions),
        await raw.send("HEAD /files/key", conditions),
        await raw.send("PUT /files/copy", { ...onSource, "x-amz-copy-source": CopySource }),
      ];
      expect(
        replies.map((reply) => reply.status),
        JSON.stringify(conditions),
      ).toEqual([status, status, status === 200 ? 200 : 412]);
    }
  });
});

test("a copy replaces metadata only when told to", async () => {
  const { s3 } = await setUp();
  await s3.putObject({ ...OBJECT, Body: "data", ContentType: "a/old", Metadata: { old: "1" } });
  for (const [MetadataDirective, ContentType, Metadata] of [
    [undefined, "a/old", { old: "1" }],
    ["REPLACE", "a/new", { new: "2" }],
  ] as const) {
    await s3.copyObject({
      Bucket,
      Key: "copy",
      CopySource,
      MetadataDirective,
      ContentType: "a/new",
      Metadata: { new: "2" },
    });
    const copy = await s3.headObject({ Bucket, Key: "copy" });
    expect([copy.ContentType, copy.Metadata]).toEqual([ContentType, Metadata]);
  }
});

test("what is past a limit of S3's, or malformed, is refused by name", async () => {
  const { raw } = await setUp();
  const announce = async (line: string, sizeBytes: number) =>
    (await raw.begin(line, { "content-length": `${sizeBytes}`, expect: "100-continue" })).reply();
  expect(await announce("PUT /files/key", 5 * GiB)).toMatchObject({ status: 100 });
  expect(await announce("PUT /files/key", 5 * GiB + 1)).toMatchObject({ code: "EntityTooLarge" });
  expect(await announce("POST /files?delete", GiB)).toMatchObject({ code: "MaxMessageLengthExceeded" });
  for (const [line, headers, body, code] of [
    ["PUT /files/key", { "x-amz-meta-a": "v".repeat(2047) }, "", undefined],
    ["PUT /files/key", { "x-amz-meta-a": "v".repeat(2048) }, "", "MetadataTooLarge"],
    [
      "PUT /files/key",
      { "x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER" },
      "0\r\n\r\n",
      "MissingContentLength",
    ],
    ["PUT /files/copy", { "x-amz-copy-source": "files" }, "", "InvalidArgument"],
    ["PUT /files/copy", { "x-amz-copy-source": "files/%ff" }, "", "InvalidURI"],
    ["GET /files/key?response-content-type=a%0d%0ab", {}, "", "InvalidArgument"],
    ["POST /files?delete", {}, "<Delete><Object><Key>key</Key></Delete>", "MalformedXML"],
    ["POST /files?delete", {}, "<Other><Object><Key>key</Key></Object></Other>", "MalformedXML"],
    [
      "PUT /files?versioning",
      {},
      "<VersioningConfiguration><Status>On</Status></VersioningConfiguration>",
      "MalformedXML",
    ],
  ] as const) {
    expect((await raw.send(line, headers, body)).code, line).toBe(code);
  }
});

test("a PUT of no stated length is stored, verified, and told when it runs into a quota", async () => {
  const { raw, read, admin } = await setUp();
  await admin.bucketQuota.replace(Bucket, { maxBytes: 6 * MiB });
  const put = (bytes: Buffer, headers = {}) => {
    const body = Buffer.concat([Buffer.from(`${bytes.length.toString(16)}\r\n`), bytes, Buffer.from("\r\n0\r\n\r\n")]);
    return raw.send("PUT /files/key", { "transfer-encoding": "chunked", ...headers }, body);
  };
  for (const bytes of [randomBytes(3), randomBytes(5 * MiB)]) {
    expect((await put(bytes, { "x-amz-content-sha256": "0".repeat(64) })).code).toBe("XAmzContentSHA256Mismatch");
    expect((await put(bytes)).headers.etag).toBe(etagOf(bytes));
    expect((await read()).equals(bytes)).toBe(true);
  }

  expect((await put(Buffer.alloc(32 * MiB))).code).toBe("QuotaExceeded");
  expect(await admin.stats.bucket(Bucket)).toMatchObject({ usedBytes: 5 * MiB, reservedBytes: 0 });
});
