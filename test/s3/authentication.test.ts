import { hash } from "node:crypto";
import { GetObjectCommand, PutObjectCommand, UploadPartCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { describe, expect, test } from "vitest";
import { s3Client } from "../support/gateway.ts";
import { type Fields, sendTo } from "../support/wire.ts";
import { Bucket, OBJECT, outcome, setUp } from "./set-up.ts";

const MINUTE_MS = 60_000;

describe("Signature Version 4 in headers", () => {
  test("takes any region and a clock 14 minutes out, and names what else is wrong", async () => {
    const { s3Url, credentials } = await setUp();
    for (const [given, config, expected] of [
      [{}, { region: "auto" }, "ok"],
      [{}, { systemClockOffset: 14 * MINUTE_MS }, "ok"],
      [{}, { systemClockOffset: 18 * MINUTE_MS }, "403 RequestTimeTooSkewed"],
      [{}, { systemClockOffset: -16 * MINUTE_MS }, "403 RequestTimeTooSkewed"],
      [{ secretAccessKey: "wrong" }, {}, "403 SignatureDoesNotMatch"],
      [{ accessKeyId: "UNKNOWN" }, {}, "403 InvalidAccessKeyId"],
    ] as const) {
      expect(await outcome(s3Client(s3Url, { ...credentials, ...given }, config).listBuckets({}))).toBe(expected);
    }
  });

  test("covers the method, path, query, headers and body", async () => {
    const { raw, s3 } = await setUp();
    const { url, headers } = raw.sign("PUT /files/key", {
      "x-amz-meta-a": "1",
      "x-amz-content-sha256": hash("sha256", "body"),
    });
    const authorized = (from: string | RegExp, to: string) => ({
      authorization: headers.authorization!.replace(from, to),
    });
    const cases: [url: string, method: string, changed: Fields, body: string, code: string][] = [
      [url, "DELETE", {}, "body", "SignatureDoesNotMatch"],
      [`${url}2`, "PUT", {}, "body", "SignatureDoesNotMatch"],
      [`${url}?x-id=PutObject`, "PUT", {}, "body", "SignatureDoesNotMatch"],
      [url, "PUT", { "x-amz-meta-a": "2" }, "body", "SignatureDoesNotMatch"],
      [url, "PUT", { "x-amz-meta-b": "1" }, "body", "AccessDenied"],
      [url, "PUT", authorized("host;", ""), "body", "AccessDenied"],
      [url, "PUT", { "x-amz-date": "yesterday" }, "body", "AccessDenied"],
      [url, "PUT", authorized("/s3/", "/iam/"), "body", "AuthorizationHeaderMalformed"],
      [url, "PUT", authorized(/, Signature.*/, ""), "body", "AuthorizationHeaderMalformed"],
      [url, "PUT", { authorization: "AWS key:signature" }, "body", "InvalidRequest"],
      [url, "PUT", {}, "evil", "XAmzContentSHA256Mismatch"],
    ];
    for (const [target, method, changed, body, code] of cases) {
      expect((await sendTo(target, method, { ...headers, ...changed }, body)).code, JSON.stringify(changed)).toBe(code);
    }
    expect(await sendTo(url, "PUT", {}, "body")).toMatchObject({ status: 403, code: "AccessDenied" });
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
    expect(await sendTo(url, "PUT", { ...headers, "content-type": "not/signed" }, "body")).toMatchObject({
      status: 200,
    });
  });

  test("joins a repeated header with commas, and squeezes blanks", async () => {
    const { raw, s3 } = await setUp();
    const { url, headers } = raw.sign("PUT /files/key", { "x-amz-meta-twice": "a,b", "x-amz-meta-gap": "a b" });

    await sendTo(url, "PUT", {
      ...headers,
      "x-amz-meta-twice": "a",
      "X-Amz-Meta-Twice": "b",
      "x-amz-meta-gap": " a   b ",
    });

    expect((await s3.headObject(OBJECT)).Metadata).toEqual({ twice: "a, b", gap: "a   b" });
  });

  test("SigV4a chunks are refused", async () => {
    const { raw } = await setUp();
    const reply = await raw.send("PUT /files/key", {
      "x-amz-content-sha256": "STREAMING-AWS4-ECDSA-P256-SHA256-PAYLOAD",
    });
    expect(reply).toMatchObject({ status: 400, code: "InvalidArgument" });
  });
});

describe("a URL presigned by the SDK", () => {
  test("puts, uploads a part and gets, though the SDK signs the checksum of an empty body", async () => {
    const { s3, uploadParts } = await setUp();
    const object = { Bucket, Key: "a b+é//../(c)*" };
    const put = await getSignedUrl(s3, new PutObjectCommand({ ...object, Metadata: { by: "me" } }));
    const part = await getSignedUrl(s3, new UploadPartCommand({ ...(await uploadParts([])).upload, PartNumber: 1 }));
    const get = await getSignedUrl(s3, new GetObjectCommand({ ...object, ResponseContentType: "text/x; a=b c" }));

    expect(await sendTo(put, "PUT", {}, "hello")).toMatchObject({ status: 200 });
    expect(await sendTo(part, "PUT", {}, "hello")).toMatchObject({ status: 200 });

    expect(await sendTo(get, "GET", { range: "bytes=1-" })).toMatchObject({
      body: Buffer.from("ello"),
      headers: { "x-amz-meta-by": "me", "content-type": "text/x; a=b c" },
    });
  });

  test("does only what was signed, and only while it is valid", async () => {
    const { s3 } = await setUp();
    const presign = (input = {}, options = {}) =>
      getSignedUrl(s3, new PutObjectCommand({ ...OBJECT, ...input }), options);
    const signedAt = (offsetMs: number) => presign({}, { expiresIn: 60, signingDate: new Date(Date.now() + offsetMs) });
    const url = await presign();
    const cases: [url: string, headers: Fields, code: string][] = [
      [url, { "x-amz-copy-source": "files/other" }, "AccessDenied"],
      [`${url}&x-amz-copy-source=files/other`, {}, "SignatureDoesNotMatch"],
      [url.replace("Expires=900", "Expires=901"), {}, "SignatureDoesNotMatch"],
      [url.replace("Expires=900", "Expires=604801"), {}, "AuthorizationQueryParametersError"],
      [url.replace(/&X-Amz-Signature=\w+/, ""), {}, "AuthorizationQueryParametersError"],
      [await signedAt(-2 * MINUTE_MS), {}, "AccessDenied"],
      [await signedAt(20 * MINUTE_MS), {}, "AccessDenied"],
      [await presign({ ContentLength: 4 }), {}, "SignatureDoesNotMatch"],
      [await presign({ ChecksumSHA1: hash("sha1", "other", "base64") }), {}, "BadDigest"],
      [await presign({ ACL: "public-read-write" }), {}, "AccessControlListNotSupported"],
    ];
    for (const [target, headers, code] of cases)
      expect((await sendTo(target, "PUT", headers, "hello")).code, target).toBe(code);
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
  });
});

describe("a URL presigned with Signature Version 2", () => {
  /** These are as boto3 1.43 made them with its default settings. They expire in 2100. */
  async function setUpUrls(limits = {}) {
    const gateway = await setUp();
    const accessKeyId = "PRESIGNEDBYBOTO3";
    await gateway.admin.keys.create("acme", {
      accessKeyId,
      secretAccessKey: "secret-of-the-presigned-urls",
      ...limits,
    });
    const url = (target: string, signature: string) =>
      `${gateway.s3Url}${target}AWSAccessKeyId=${accessKeyId}&Signature=${encodeURIComponent(signature)}&Expires=4102444800`;
    const path = "/files/a%20b%2B%C3%A9/../c";
    const disposition = "response-content-disposition=attachment%3B%20filename%3D%22%C3%A9%26b.txt%22";
    return {
      ...gateway,
      put: url(`${path}?`, "dRms8NE46NkzltTaK5JGF0EOkpQ="),
      putText: url(`${path}?content-type=text%2Fplain&x-amz-meta-by=me&`, "Sv2ty0OuFH0geAEoM6pd/IxUnI4="),
      get: url(`${path}?`, "jnMx5fVY/GSOX3KHydVpDgwwJK0="),
      download: url(`${path}?${disposition}&versionId=null&`, "gXbFksj8P5Ge2NNPRNxvlfAg/iI="),
      remove: url(`${path}?`, "mrX/OuGIWNvxhpXtk5q3M79fFb8="),
      createUpload: url(`${path}?uploads&`, "ky9kH0r5xGqDwDfyDHr6FFEJMnU="),
      headBucket: url("/files?", "SH8xa1us+Y69syXbALi9XYF00YA="),
      list: url("/files?list-type=2&encoding-type=url&", "LtQyZpxzvmYvkO0buYXH7gUEzSg="),
      listVersions: url("/files?versions&encoding-type=url&", "Srf743Iwhx8hhjyDhZXNVZrNq2w="),
      listUploads: url("/files?uploads&encoding-type=url&", "fL5vnS/o2L3NQA16QaGzMqarmTI="),
      listBuckets: url("/?max-buckets=1&", "+g1LtB0oSdnK8VerVVlUBX1S3AU="),
      attributes: url("/files/k?attributes&x-amz-object-attributes=ETag%2CObjectSize&", "n9wi19pxq3YZhPvV5hQhr1qWeRw="),
    };
  }

  test("puts, gets and deletes", async () => {
    const urls = await setUpUrls();

    expect(await sendTo(urls.put, "PUT", {}, "first")).toMatchObject({ status: 200 });
    expect(await sendTo(urls.putText, "PUT", { "content-type": "text/plain" }, "hello")).toMatchObject({ status: 200 });

    expect(await sendTo(urls.get, "GET", { range: "bytes=1-", "cache-control": "no-cache" })).toMatchObject({
      body: Buffer.from("ello"),
      headers: { "content-type": "text/plain", "x-amz-meta-by": "me" },
    });
    expect((await sendTo(urls.download)).headers["content-disposition"]).toBe('attachment; filename="\xc3\xa9&b.txt"');
    expect(await sendTo(urls.headBucket, "HEAD")).toMatchObject({ status: 200 });
    expect(await sendTo(urls.createUpload, "POST")).toMatchObject({ status: 200 });
    expect(await sendTo(urls.remove, "DELETE")).toMatchObject({ status: 204 });
    expect(await sendTo(urls.get)).toMatchObject({ code: "NoSuchKey" });
  });

  const textOf = async (url: string) => `${(await sendTo(url)).body}`;

  test("lists in pages, and reads attributes", async () => {
    const { s3, list, listVersions, listUploads, listBuckets, attributes } = await setUpUrls();
    for (const Key of ["a/1", "k"]) await s3.putObject({ Bucket, Key, Body: "four" });
    await s3.createMultipartUpload({ Bucket, Key: "open" });

    const [, token] = /<NextContinuationToken>(.*?)</.exec(await textOf(`${list}&max-keys=1`)) ?? [];
    expect((await textOf(`${list}&delimiter=%2F&continuation-token=${token}`)).match(/<Key>.*?</g)).toEqual([
      "<Key>k<",
    ]);
    expect(await textOf(listVersions)).toContain("<Key>a/1<");
    expect(await textOf(listUploads)).toContain("<Key>open<");
    expect(await textOf(listBuckets)).toContain("<Name>files<");
    expect(await textOf(attributes)).toContain("<ObjectSize>4<");
  });

  test("lists a prefix if its access key reaches no further", async () => {
    const { s3, list } = await setUpUrls({ prefixes: ["a/"] });
    await s3.putObject({ Bucket, Key: "a/b/1", Body: "x" });

    expect(await textOf(`${list}&prefix=a%2F`)).toContain("<Key>a/b/1<");
    for (const prefix of ["", "a", "b/", "a/b/"])
      expect((await sendTo(`${list}&prefix=${prefix}`)).code, prefix).toBe("AccessDenied");
  });

  test("cannot be made to do anything else", async () => {
    const { s3, put, putText, get, download, remove, list, attributes } = await setUpUrls();
    const cases: [method: string, url: string, headers: Fields, code: string][] = [
      ["DELETE", get, {}, "SignatureDoesNotMatch"],
      ["GET", get.replace("/c?", "/d?"), {}, "SignatureDoesNotMatch"],
      ["GET", get.replace("4102444800", "4102444801"), {}, "SignatureDoesNotMatch"],
      ["GET", get.replace("4102444800", "1000000000"), {}, "AccessDenied"],
      ["GET", get.replace("4102444800", "never"), {}, "AccessDenied"],
      ["GET", get.replace("BOTO3", "OTHER"), {}, "InvalidAccessKeyId"],
      ["GET", `${get}&response-content-type=text/html`, {}, "SignatureDoesNotMatch"],
      ["GET", download.replace("&versionId=", "%26versionId%3D"), {}, "AccessDenied"],
      ["GET", `${list}&prefix=a`, {}, "AccessDenied"],
      ["GET", `${list}&policyStatus`, {}, "AccessDenied"],
      ["GET", list.replace("list-type=2", "versions"), {}, "SignatureDoesNotMatch"],
      ["GET", attributes.replace("?attributes&", "?"), {}, "AccessDenied"],
      ["GET", `${get}&attributes`, {}, "AccessDenied"],
      ["GET", `${get}&attributes`, { "x-amz-object-attributes": "ETag" }, "SignatureDoesNotMatch"],
      ["DELETE", `${remove}&versionId=null`, {}, "SignatureDoesNotMatch"],
      ["DELETE", `${remove}&versionId=`, {}, "SignatureDoesNotMatch"],
      ["PUT", `${put}&retention`, {}, "AccessDenied"],
      ["PUT", `${put}&x-amz-copy-source=files/other`, {}, "SignatureDoesNotMatch"],
      ["PUT", `${put}&X-Amz-Copy-Source=files/other`, {}, "SignatureDoesNotMatch"],
      ["DELETE", `${remove}&versionid=null`, {}, "AccessDenied"],
      ["GET", `${get}&order=17`, {}, "NoSuchKey"],
      ["PUT", put, { "x-amz-copy-source": "files/other" }, "SignatureDoesNotMatch"],
      ["PUT", put, { "content-disposition": "inline" }, "AccessDenied"],
      ["PUT", putText, { "content-type": "text/html" }, "SignatureDoesNotMatch"],
      ["PUT", putText, { "x-amz-meta-by": "you" }, "SignatureDoesNotMatch"],
    ];
    for (const [method, url, headers, code] of cases) expect((await sendTo(url, method, headers)).code, url).toBe(code);
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
  });
});
