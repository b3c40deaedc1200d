// The SDK works out every expected value here, with code of its own, and verifies each download.
import { hash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { KiB, MiB } from "../support/gateway.ts";
import { Bucket, etagOf, expectNothingKept, OBJECT, outcome, setUp } from "./set-up.ts";

/** Of "123456789". */
const CHECK_VALUES = {
  CRC32: "cbf43926",
  CRC32C: "e3069283",
  CRC64NVME: "ae8b14860a799888",
  SHA1: hash("sha1", "123456789"),
  SHA256: hash("sha256", "123456789"),
};
type Algorithm = keyof typeof CHECK_VALUES;

const SIZES = [0, KiB, MiB + 1];
const checkValueOf = (algorithm: Algorithm) => Buffer.from(CHECK_VALUES[algorithm], "hex").toString("base64");

describe.for(Object.keys(CHECK_VALUES) as Algorithm[])("%s", (ChecksumAlgorithm) => {
  const field = `Checksum${ChecksumAlgorithm}` as const;
  const header = `x-amz-checksum-${ChecksumAlgorithm.toLowerCase()}`;
  const checkValue = checkValueOf(ChecksumAlgorithm);

  test("is kept from a header or a trailer, and returned when asked for, but never with a range", async () => {
    const { s3, read } = await setUp();
    for (const sizeBytes of SIZES) {
      const bytes = randomBytes(sizeBytes);
      for (const Body of [bytes, Readable.from(sizeBytes ? [bytes] : [])]) {
        const put = await s3.putObject({ ...OBJECT, Body, ContentLength: sizeBytes, ChecksumAlgorithm });
        expect(put[field]).toHaveLength(checkValue.length);
        expect(await s3.headObject({ ...OBJECT, ChecksumMode: "ENABLED" })).toMatchObject({
          [field]: put[field],
          ChecksumType: "FULL_OBJECT",
        });
        expect(etagOf(await read())).toBe(etagOf(bytes));
      }
    }
    expect((await s3.headObject(OBJECT))[field]).toBeUndefined();
    expect((await s3.headObject({ ...OBJECT, ChecksumMode: "ENABLED", Range: "bytes=0-1" }))[field]).toBeUndefined();
  });

  test("is worked out for a copy, and passed on by one", async () => {
    const { s3, raw } = await setUp();
    await raw.send("PUT /files/key", {}, "123456789");
    const copies = [
      await s3.copyObject({ ...OBJECT, CopySource: "files/key", ChecksumAlgorithm }),
      await s3.copyObject({ Bucket, Key: "copy", CopySource: "files/key" }),
    ];
    expect(copies.map((copy) => copy.CopyObjectResult?.[field])).toEqual([checkValue, checkValue]);
  });

  test("that is wrong, in a header or a trailer, refuses an object or a part", async () => {
    const gateway = await setUp();
    const { upload } = await gateway.uploadParts([], { ChecksumAlgorithm });
    for (const line of ["PUT /files/key", `PUT /files/key?partNumber=1&uploadId=${upload.UploadId}`]) {
      for (const sizeBytes of SIZES) {
        const data = "a".repeat(sizeBytes);
        const chunked = {
          "x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
          "x-amz-decoded-content-length": `${sizeBytes}`,
          "x-amz-trailer": header,
        };
        const wire = `${data && `${sizeBytes.toString(16)}\r\n${data}\r\n`}0\r\n${header}:${checkValue}\r\n\r\n`;
        expect(await gateway.raw.send(line, { [header]: checkValue }, data)).toMatchObject({ code: "BadDigest" });
        expect(await gateway.raw.send(line, chunked, wire)).toMatchObject({ code: "BadDigest" });
      }
    }
    await expectNothingKept(gateway);
  });
});

test.for([
  ["CRC32", "FULL_OBJECT"],
  ["CRC32C", "FULL_OBJECT"],
  ["CRC64NVME", "FULL_OBJECT"],
  ["CRC32", "COMPOSITE"],
  ["CRC32C", "COMPOSITE"],
  ["SHA1", "COMPOSITE"],
  ["SHA256", "COMPOSITE"],
] as const)("a multipart object's %s checksum can be %s", async ([ChecksumAlgorithm, ChecksumType]) => {
  const { s3, read, uploadParts } = await setUp();
  const field = `Checksum${ChecksumAlgorithm}` as const;
  const checksumOf = async (pieces: Buffer[]) =>
    (await s3.putObject({ Bucket, Key: "probe", Body: Buffer.concat(pieces), ChecksumAlgorithm }))[field];
  const bodies = [randomBytes(5 * MiB), randomBytes(12_345)];
  const { upload, completion, Parts } = await uploadParts(bodies, { ChecksumAlgorithm, ChecksumType });
  const expected =
    ChecksumType === "FULL_OBJECT"
      ? await checksumOf(bodies)
      : `${await checksumOf(Parts.map((part) => Buffer.from(part[field]!, "base64")))}-2`;
  const wrong = { [field]: checkValueOf(ChecksumAlgorithm) };
  const complete = (more: object) => outcome(s3.completeMultipartUpload({ ...completion, ...more }));

  expect(await complete(wrong)).toBe("400 BadDigest");
  expect(await complete({ MultipartUpload: { Parts: [{ ...Parts[0], ...wrong }] } })).toBe("400 InvalidPart");
  expect(await complete({ [field]: expected, ChecksumType })).toBe("ok");

  expect(await s3.headObject({ ...OBJECT, ChecksumMode: "ENABLED" })).toMatchObject({
    [field]: expected,
    ChecksumType,
  });
  expect((await s3.headObject({ ...OBJECT, ChecksumMode: "ENABLED", PartNumber: 2 }))[field]).toBe(Parts[1]![field]);
  expect(etagOf(await read({ Key: upload.Key }))).toBe(etagOf(Buffer.concat(bodies)));
});

test("Content-MD5 and x-amz-content-sha256 are verified, on XML too", async () => {
  const { raw, s3 } = await setUp();
  const bodies = SIZES.map((sizeBytes): [string, string] => ["PUT /files/key", "a".repeat(sizeBytes)]);
  bodies.push(["POST /files?delete", "<Delete><Object><Key>key</Key></Object></Delete>"]);
  for (const [line, body] of bodies) {
    const digestsOf = (text: string) => ({
      "content-md5": hash("md5", text, "base64"),
      "x-amz-content-sha256": hash("sha256", text),
    });
    const [right, wrong] = [digestsOf(body), digestsOf("other")];
    for (const [headers, code] of [
      [{ "content-md5": wrong["content-md5"] }, "BadDigest"],
      [{ "content-md5": hash("md5", body) }, "InvalidDigest"],
      [{ "x-amz-content-sha256": wrong["x-amz-content-sha256"] }, "XAmzContentSHA256Mismatch"],
      [right, undefined],
    ] as const) {
      expect((await raw.send(line, headers, body)).code).toBe(code);
    }
  }
  expect(await outcome(s3.headObject(OBJECT))).toBe("404 NotFound");
});

test("a checksum that could not be verified is refused", async () => {
  const { raw, uploadParts } = await setUp();
  const { upload } = await uploadParts([], { ChecksumAlgorithm: "SHA1" });
  for (const [line, headers] of [
    ["PUT /files/key", { "x-amz-checksum-xxhash64": "AAAAAAAAAAA=" }],
    ["PUT /files/key", { "x-amz-checksum-crc32": "AAAAAA==", "x-amz-checksum-crc32c": "AAAAAA==" }],
    ["PUT /files/key", { "x-amz-trailer": "x-amz-checksum-crc32" }],
    [`PUT /files/key?partNumber=1&uploadId=${upload.UploadId}`, { "x-amz-checksum-crc32": "AAAAAA==" }],
    ["POST /files/key?uploads", { "x-amz-checksum-algorithm": "SHA256", "x-amz-checksum-type": "FULL_OBJECT" }],
    ["POST /files/key?uploads", { "x-amz-checksum-algorithm": "CRC64NVME", "x-amz-checksum-type": "COMPOSITE" }],
  ] as const) {
    expect((await raw.send(line, headers)).code, JSON.stringify(headers)).toBe("InvalidRequest");
  }
});
