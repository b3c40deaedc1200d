import { hash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { SigningKey } from "../../src/base/sigv4.ts";
import { ChunkDecoder } from "../../src/s3/chunked.ts";
import { encode, FORMS, SIGNED, SIGNED_TRAILER, TRAILER, UNSIGNED_TRAILER } from "../support/chunks.ts";
import { MiB } from "../support/gateway.ts";
import { type Fields, sendTo } from "../support/wire.ts";
import { etagOf, expectNothingKept, OBJECT, setUp } from "./set-up.ts";

async function setUpChunked() {
  const gateway = await setUp();
  function put(form: string, chunks: string[], alter = (wire: string) => wire, given: Fields = {}) {
    const { url, headers } = gateway.raw.sign("PUT /files/key", {
      "x-amz-content-sha256": form,
      "x-amz-decoded-content-length": `${chunks.join("").length}`,
      ...(form !== SIGNED && { "x-amz-trailer": TRAILER }),
      ...given,
    });
    const [, scope, signature] = /\/(.*?),.*Signature=(.*)/.exec(headers.authorization!)!;
    const key = new SigningKey(gateway.credentials.secretAccessKey, scope!);
    return sendTo(
      url,
      "PUT",
      headers,
      alter(encode(form, chunks, { key, timestamp: headers["x-amz-date"]!, signature: signature! })),
    );
  }
  return { ...gateway, put };
}

describe.for(FORMS)("%s", (form) => {
  test("stores the data alone: empty, small or large, in chunks down to one byte", async () => {
    const { put, read } = await setUpChunked();
    for (const chunks of [[], ["a", "\r\n", "0\r\n\r\n"], ["x", randomBytes(MiB).toString("hex"), "y"]]) {
      expect(await put(form, chunks)).toMatchObject({ status: 200, headers: { etag: etagOf(chunks.join("")) } });
      expect(etagOf(await read())).toBe(etagOf(chunks.join("")));
    }
  });

  test("decodes alike wherever the wire is split, and fails wherever it is cut", async () => {
    const seed = { key: new SigningKey("secret", "scope"), timestamp: "20270101T000000Z", signature: "seed" };
    const chunks = ["one\r\n", "2", "three;chunk-signature=\n"];
    const wire = Buffer.from(encode(form, chunks, seed));
    async function decode(...pieces: Uint8Array[]) {
      const decoding = new ChunkDecoder(form === UNSIGNED_TRAILER ? undefined : seed).decode(pieces);
      for (let data = ""; ; ) {
        const { done, value } = await decoding.next();
        if (done) return { data, trailer: value.get(TRAILER) };
        data += Buffer.from(value);
      }
    }
    const whole = {
      data: chunks.join(""),
      trailer: form === SIGNED ? undefined : hash("sha1", chunks.join(""), "base64"),
    };

    expect(await decode(...[...wire].map((byte) => Uint8Array.of(byte)))).toEqual(whole);
    for (let at = 0; at <= wire.length; at++) {
      expect(await decode(wire.subarray(0, at), wire.subarray(at))).toEqual(whole);
      // Only the closing blank line may be missing.
      if (at < wire.length - 2) expect(await decode(wire.subarray(0, at)).catch(() => "refused")).not.toEqual(whole);
    }
  });
});

test("a body that was altered or is malformed is refused", async () => {
  const gateway = await setUpChunked();
  const cases: [form: string, from: string | RegExp, to: string, code: string][] = [
    [SIGNED, "first", "First", "SignatureDoesNotMatch"],
    [SIGNED, /;chunk-signature=\w+/g, "", "SignatureDoesNotMatch"],
    [SIGNED, /^5;.*\r\nfirst\r\n/, "", "SignatureDoesNotMatch"],
    [SIGNED, /\n0;.*\r\n\r\n$/, "\n", "IncompleteBody"],
    [SIGNED_TRAILER, "sha1:", "sha1:A", "SignatureDoesNotMatch"],
    [SIGNED_TRAILER, /x-amz-trailer-signature.*\r\n/, "", "SignatureDoesNotMatch"],
    [SIGNED_TRAILER, /x-amz-checksum.*/s, "\r\n", "IncompleteBody"],
    [UNSIGNED_TRAILER, "first", "First", "BadDigest"],
    [UNSIGNED_TRAILER, /sha1:.*/, "sha1:", "BadDigest"],
    [UNSIGNED_TRAILER, /x-amz-checksum.*\r\n/, "", "IncompleteBody"],
    [UNSIGNED_TRAILER, "sha1", "sha256", "IncompleteBody"],
    [UNSIGNED_TRAILER, /^5/, "4", "IncompleteBody"],
    [UNSIGNED_TRAILER, /^5/, "-5", "IncompleteBody"],
    [UNSIGNED_TRAILER, /^5/, "5".repeat(10_000), "IncompleteBody"],
    [UNSIGNED_TRAILER, /$/, "\r\n".repeat(100), "IncompleteBody"],
  ];
  for (const rest of ["small", "large".repeat(20_000)]) {
    for (const [form, from, to, code] of cases) {
      const reply = await gateway.put(form, ["first", rest], (wire) => wire.replace(from, to));
      expect(reply.code, `${form}: ${from}`).toBe(code);
    }
  }
  await expectNothingKept(gateway);
});

test("aws-chunked is dropped from the stored Content-Encoding", async () => {
  const { put, s3 } = await setUpChunked();
  for (const [sent, kept] of [
    ["aws-chunked", undefined],
    ["aws-chunked, gzip", "gzip"],
    ["deflate, gzip,aws-chunked", "deflate, gzip"],
  ]) {
    await put(SIGNED, ["data"], undefined, { "content-encoding": sent! });
    expect((await s3.headObject(OBJECT)).ContentEncoding).toBe(kept);
  }
});

test("the SDK's stream, which is aws-chunked inside HTTP chunks, is charged its decoded length", async () => {
  const { s3, read, admin } = await setUp();
  await admin.bucketQuota.update(OBJECT.Bucket, { maxBytes: 3 });

  await s3.putObject({
    ...OBJECT,
    Body: Readable.from([..."abc"].map((letter) => Buffer.from(letter))),
    ContentLength: 3,
  });

  expect(`${await read()}`).toBe("abc");
});

// The signatures are those of the worked examples in the S3 API reference, "sigv4-streaming" and its "-trailers".
test.for<{ form: string; headers: Fields; signatures: string[]; trailers: string }>([
  {
    form: SIGNED,
    headers: { "content-length": "66824" },
    signatures: [
      "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9",
      "ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648",
      "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497",
      "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9",
    ],
    trailers: "",
  },
  {
    form: SIGNED_TRAILER,
    headers: { "x-amz-trailer": "x-amz-checksum-crc32c" },
    signatures: [
      "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e",
      "b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2",
      "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7",
      "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992",
    ],
    trailers:
      "x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435\r\n",
  },
])("AWS's worked example of $form is accepted", async ({ form, headers: extra, signatures, trailers }) => {
  const { admin, s3Url } = await setUp("sqlite", new Clock().pin(Date.now()));
  const accessKeyId = "AKIAIOSFODNN7EXAMPLE";
  await admin.keys.create("acme", { accessKeyId, secretAccessKey: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY" });
  await admin.buckets.create("acme", "examplebucket");
  vi.setSystemTime("2013-05-24T00:00:00Z");
  onTestFinished(() => void vi.useRealTimers());
  const headers: Fields = {
    host: "s3.amazonaws.com",
    "content-encoding": "aws-chunked",
    "x-amz-content-sha256": form,
    "x-amz-date": "20130524T000000Z",
    "x-amz-decoded-content-length": "66560",
    "x-amz-storage-class": "REDUCED_REDUNDANCY",
    ...extra,
  };
  const names = Object.keys(headers).sort().join(";");
  headers.authorization = `AWS4-HMAC-SHA256 Credential=${accessKeyId}/20130524/us-east-1/s3/aws4_request,SignedHeaders=${names},Signature=${signatures[0]}`;
  const chunks = [65_536, 1024, 0].map(
    (size, index) => `${size.toString(16)};chunk-signature=${signatures[index + 1]}\r\n${"a".repeat(size)}`,
  );

  const reply = await sendTo(
    `${s3Url}/examplebucket/chunkObject.txt`,
    "PUT",
    headers,
    `${chunks.join("\r\n")}${trailers}\r\n`,
  );

  expect(reply).toMatchObject({ status: 200, headers: { etag: etagOf("a".repeat(66_560)) } });
});
