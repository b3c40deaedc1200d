// What AWS is known to accept at the edges of its protocol, mostly from reports against other S3 servers.
import { hash } from "node:crypto";
import { createPresignedPost } from "@aws-sdk/s3-presigned-post";
import { expect, test } from "vitest";
import { ALGORITHM, canonicalRequest, type Pairs, SigningKey, UNSIGNED_PAYLOAD } from "../../src/base/sigv4.ts";
import { decodeMetadata, encodeMetadata } from "../../src/content/metadata.ts";
import { sendForm } from "../support/forms.ts";
import { type Fields, headOf, sendTo, Wire, type WireReply } from "../support/wire.ts";
import { Bucket, etagOf, OBJECT, setUp } from "./set-up.ts";

/** The answer is a status, or a pattern for the whole reply. */
type Row = [line: string, answer: number | RegExp, headers?: Fields, body?: string];

const textOf = ({ status, headers, body }: WireReply) =>
  [status, ...Object.entries(headers).map((field) => field.join(": ")), "", body].join("\n");

async function expectAnswers({ raw }: Awaited<ReturnType<typeof setUp>>, rows: Row[]): Promise<void> {
  for (const [line, answer, headers, body] of rows) {
    const reply = textOf(await raw.send(line, headers, body));
    const wanted = typeof answer === "number" ? new RegExp(`^${answer}\n`) : answer;
    expect.soft(reply, `${line} ${JSON.stringify(headers)} ${body}`).toMatch(wanted);
  }
}

const from = (source: string, more?: Fields) => ({ "x-amz-copy-source": source, ...more });
const empty = (names: string) => Object.fromEntries(names.split(" ").map((name) => [`x-amz-${name}`, ""]));
const asBytes = (text: string) => Buffer.from(text).toString("latin1");
const lifecycle = (action: string, filter = "") =>
  `<LifecycleConfiguration><Rule><Filter>${filter}</Filter><Status>Enabled</Status>${action}</Rule></LifecycleConfiguration>`;
const EXPIRATION = "<Expiration><Days>9</Days></Expiration>";
const TRANSITION = "<Transition><Days>9</Days><StorageClass>GLACIER</StorageClass></Transition>";
const MINIMUM_SIZE = "x-amz-transition-default-minimum-object-size";
const REDIRECT = "x-amz-website-redirect-location";

test("parameters, empty values, copy sources, ranges, dates and documents are read as AWS reads them", async () => {
  const gateway = await setUp();
  const { s3, uploadParts } = gateway;
  const owner = (await s3.listBuckets({})).Owner!.ID!;
  const { UploadId } = (await uploadParts([Buffer.from("data")], { Key: "parts" })).upload;
  const part = `<Part><ETag>${etagOf("data").replaceAll('"', "&#34;")}</ETag><PartNumber>1</PartNumber></Part>`;
  // biome-ignore format: a table
  await expectAnswers(gateway, [
    ["PUT /files/key?order=17&id=3",                       200, {}, "data"],
    ["GET /files/key?order=17&id=3&download&location=x",   /\n\ndata$/],
    ["HEAD /files/key?1700000000",                         200],
    ["GET /files/key?acl&acl=&id=3",                       /<AccessControlPolicy/],
    ["GET /files/key?torrent",                             501],
    ["DELETE /files/key?versionid=null",                   501],
    ["GET /files?list-type=2&metadata=true&unsorted=true", /<KeyCount>1</],
    ["GET /files?allow-unordered&id=3",                    /<Key>key</],
    ["GET /files?events=s3:ObjectCreated:*",               501],
    ["GET /files?list-type=1&marker=key",                  /<Marker>key<(?!.*<Key>)/],
    ["GET /files?max-keys=&encoding-type=&marker=",        /<MaxKeys>1000<.*<Key>key</],
    ["GET /files?list-type=2&fetch-owner=True",            /<Owner>/],
    ["GET /files?versions&encoding-type=URL&key-marker=&version-id-marker=",   /<EncodingType>url<.*<Key>key</],
    ["GET /files?uploads&max-uploads=&key-marker=&upload-id-marker=",          /<Key>parts</],
    [`GET /files/parts?uploadId=${UploadId}&part-number-marker=1&max-parts=`,  /<NextPartNumberMarker>1</],
    ["GET /files/key?partNumber=",                         400],
    ["GET /files/key?response-content-type=",              /content-type: binary/],

    ["PUT /files/key",         200, empty("acl tagging storage-class server-side-encryption server-side-encryption-aws-kms-key-id grant-read object-lock-mode object-lock-legal-hold object-lock-retain-until-date expected-bucket-owner checksum-crc32 website-redirect-location"), "data"],
    ["PUT /files/key",         200, { expect: "" }, "data"],
    ["PUT /files/key?x-amz-acl=&x-amz-grant-read=", 200, {}, "data"],
    ["POST /files/key?uploads", 200, empty("acl checksum-algorithm checksum-type server-side-encryption-customer-key")],
    ["PUT /files/copy",        200, from("files/key", empty("metadata-directive tagging-directive"))],
    ["PUT /fresh",             200, { ...empty("acl bucket-object-lock-enabled object-ownership"), "x-amz-bucket-namespace": "global" }],
    ["PUT /files/key",         400, from("")],
    ["PUT /files/key",         412, { "if-match": "" }, "lost"],
    ["PUT /files/key",         501, { "if-none-match": `"a", ${etagOf("data")}` }, "lost"],
    ["DELETE /files/key",      400, empty("if-match-size")],
    ["PUT /files/copy",        200, from("files/key", { "x-amz-expected-bucket-owner": owner, "x-amz-source-expected-bucket-owner": owner })],
    ["PUT /files/key",         403, { "x-amz-expected-bucket-owner": "111122223333" }, "lost"],
    ["GET /files/key",         /\n\ndata$/, { "x-amz-expected-bucket-owner": owner, "x-amz-mfa": "" }],

    ["PUT /files/june plan",   200, { [REDIRECT]: "/july" }, "space"],
    ["PUT /files/june+plan",   200, {}, "plus"],
    ["HEAD /files/june plan",  /redirect-location: \/july/],
    ["PUT /files/copy",        new RegExp(hash("md5", "space")), from("files/june+plan")],
    ["HEAD /files/copy",       /^200(?!.*redirect)/s],
    ["PUT /files/copy",        new RegExp(hash("md5", "plus")), from("%2Ffiles%2Fjune%2Bplan?versionId=null")],
    ["PUT /files/copy",        200, from("/files/copy", { [REDIRECT]: "/may" })],
    ["HEAD /files/copy",       /redirect-location: \/may/],
    ["PUT /files/copy",        /^400.*%3F/s, from("files/key?really")],

    ["PUT /files/empty",       200],
    ["GET /files/empty",       200, { range: "bytes=-8" }],
    ["GET /files/empty",       /^416.*<ActualObjectSize>0</s, { range: "bytes=0-8388607" }],
    ["GET /files/key",         /^206.*bytes 1-3\/4/s, { range: "bytes=1-9223372036854775807" }],
    ["GET /files/key",         200, { "if-unmodified-since": "0", "if-match": "", "if-none-match": "", range: "" }],
    ["GET /files/key",         412, { "if-unmodified-since": "Sunday, 06-Nov-94 08:49:37 GMT" }],
    ["GET /files/key",         412, { "if-unmodified-since": "Sun Nov  6 08:49:37 1994" }],
    ["GET /files/key",         304, { "if-none-match": hash("md5", "data") }],

    [`POST /files/parts?uploadId=${UploadId}`, 200, {}, `\ufeff\n <?xml version="1.0"?><CompletedMultipartUpload>${part}</CompletedMultipartUpload>`],
    ["POST /files?delete",     /^200(?!.*<Deleted>)/s, {}, '<s3:Delete xmlns:s3="http://s3.amazonaws.com/doc/2006-03-01/"><s3:Quiet>True</s3:Quiet><s3:Object><s3:Key><![CDATA[parts]]></s3:Key><s3:VersionId/></s3:Object></s3:Delete>'],
    ["HEAD /files/parts",      404],

    ["PUT /files?lifecycle",   /size: all_storage_classes_128K/, {}, lifecycle(EXPIRATION)],
    ["GET /files?lifecycle",   /size: all_storage_classes_128K/],
    ["PUT /files?lifecycle",   200, { [MINIMUM_SIZE]: "varies_by_storage_class" }, lifecycle(TRANSITION)],
    ["GET /files?lifecycle",   /size: varies_by_storage_class/],
    // Small objects move under this rule, so S3's default would be untrue of it.
    ["PUT /files?lifecycle",   /^200(?!.*object-size)/s, {}, lifecycle(TRANSITION)],
  ]);
});

test("the clients whose source was read get the answers that they rely on", async () => {
  const gateway = await setUp();
  const { s3 } = gateway;
  await s3.createBucket({ Bucket: "locked", ObjectLockEnabledForBucket: true });
  const etag = etagOf("data");
  const crc32 = "rfPzYw==";
  const streamed = {
    "content-encoding": "aws-chunked",
    "x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    "x-amz-decoded-content-length": "10",
    "x-amz-trailer": "x-amz-checksum-crc32",
  };
  const deletion = "<Delete><Object><Key>dir/</Key></Object><Quiet>true</Quiet></Delete>";
  const tag = (key: string) => `<Tag><Key>${key}</Key><Value>1</Value></Tag>`;
  const conditions = `<And><Prefix></Prefix>${tag("b")}${tag("a")}<ObjectSizeGreaterThan>0</ObjectSizeGreaterThan></And>`;
  // biome-ignore format: a table
  await expectAnswers(gateway, [
    // Terraform's provider: it reads all of a bucket's settings, and waits until rules come back exactly as they were sent.
    ...["acl", "accelerate", "requestPayment", "logging", "versioning"].map((name): Row => [`GET /files?${name}`, 200]),
    ["GET /files?policy",      /NoSuchBucketPolicy/],
    ["GET /files?cors",        /NoSuchCORSConfiguration/],
    ["GET /files?website",     /NoSuchWebsiteConfiguration/],
    ["GET /files?replication", /ReplicationConfigurationNotFoundError/],
    ["GET /files?encryption",  /ServerSideEncryptionConfigurationNotFoundError.*encryption configuration was not found/],
    ["PUT /files?lifecycle",   200, { [MINIMUM_SIZE]: "all_storage_classes_128K" }, lifecycle(EXPIRATION, conditions)],
    ["GET /files?lifecycle",   new RegExp(`128K.*<Filter>${conditions}</Filter>`, "s")],
    ["PUT /files?lifecycle",   200, {}, lifecycle("<Expiration><ExpiredObjectDeleteMarker>false</ExpiredObjectDeleteMarker></Expiration>")],
    ["GET /files?lifecycle",   /<Filter><\/Filter>.*<ExpiredObjectDeleteMarker>false</],
    // Its state back end, with OpenTofu's lock file, and Litestream's lease.
    ["PUT /files/env:/state",  200, { "if-none-match": "*", "x-amz-sdk-checksum-algorithm": "SHA256", "x-amz-checksum-sha256": hash("sha256", "data", "base64") }, "data"],
    ["PUT /files/env:/state",  412, { "if-none-match": "*" }, "rival"],
    ["GET /files/env:/state",  /^206.*bytes 0-3\/4/s, { range: "bytes=0-5242879" }],
    ["DELETE /files/env:/state", 204, { "if-match": etag }],
    // The Go SDK and Velero; the Java, Rust and .NET SDKs, of which the last two write a chunk's size in capitals.
    ["PUT /files/a=1/key?x-id=PutObject", 200, { "accept-encoding": "identity", "x-amz-tagging": "", "x-amz-checksum-crc32": crc32 }, "data"],
    ["GET /files/a=1/key?X-Amz-Checksum-Mode=ENABLED", new RegExp(crc32)],
    ["GET /files/a=1/key",     /^(?!.*x-amz-transfer-encoding).*\n\ndata$/s, { "x-amz-te": "append-md5" }],
    ["PUT /files/streamed",    200, streamed, "A\r\n0123456789\r\n0\r\nx-amz-checksum-crc32:poTHxg==\r\n\r\n"],
    // Hadoop S3A and Trino. Litestream sends a deletion's MD5 too.
    ["PUT /files/dir/",        200, { "content-type": "application/x-directory" }],
    ["GET /files?list-type=2&max-keys=5000&prefix=dir/&delimiter=/", /<Key>dir\/</],
    ["PUT /files/renamed",     200, from("/files/a%3D1/key", { "x-amz-metadata-directive": "REPLACE", "x-amz-copy-source-if-match": hash("md5", "data") })],
    ["POST /files?delete",     /^200(?!.*<Deleted>)/s, { "content-md5": hash("md5", deletion, "base64") }, deletion],
    // DuckDB searches the text of a reply for these tags.
    ["GET /files?encoding-type=url&list-type=2&prefix=a", /<Contents><Key>a%3D1\/key<\/Key>/],
    ["GET /files?encoding-type=url&list-type=2&delimiter=/", /<CommonPrefixes><Prefix>a%3D1\/<\/Prefix>/],
    // Mountpoint.
    ["PUT /files/cold",        200, { "x-amz-storage-class": "GLACIER", "x-amz-checksum-crc32": crc32 }, "data"],
    ["GET /files?list-type=2&max-keys=0", /<IsTruncated>false</],
    ["GET /files?list-type=2&prefix=cold", /<RestoreStatus><IsRestoreInProgress>false<.*<RestoreExpiryDate>\d{4}-/, { "x-amz-optional-object-attributes": "RestoreStatus" }],
    ["GET /files/cold",        new RegExp(crc32), { "x-amz-checksum-mode": "enabled", "if-match": etag }],
    // mc and Kopia, through minio-go.
    ["GET /files/?location=",  200],
    ["GET /files/?list-type=2&metadata=true&fetch-owner=true&encoding-type=url&delimiter=&prefix=", /<KeyCount>4</],
    ["PUT /locked/blob",       200, { "content-md5": hash("md5", "data", "base64"), "x-amz-object-lock-mode": "GOVERNANCE", "x-amz-object-lock-retain-until-date": "2090-01-01T02:00:00+02:00" }, "data"],
    ["PUT /locked/blob?retention=", 200, {}, "<Retention><Mode>GOVERNANCE</Mode><RetainUntilDate>2091-01-01T02:00:00.123456789+02:00</RetainUntilDate></Retention>"],
    // Nextcloud and Cyberduck.
    ["PUT /files/urn:oid:1",   200, { "x-amz-acl": "private", "x-amz-storage-class": "STANDARD" }, "data"],
    ["GET /files/urn:oid:1",   /^206.*bytes 0-3\/4/s, { range: "bytes=0-" }],
    ["GET /files?uploads=&prefix=urn:oid:1&delimiter=/", /<ListMultipartUploadsResult/],
  ]);
});

test("a signature holds through what URLs and proxies do to a request", async () => {
  const { raw, s3, s3Url, credentials } = await setUp();
  await s3.putObject({ Bucket, Key: "a b+c", Body: "data" });
  const line = "GET /files/a b+c";
  const { url, headers } = raw.sign(line);
  expect(`${(await sendTo(url.replace("%20", "+"), "GET", headers)).body}`).toBe("data");

  const wire = new Wire(s3Url);
  await wire.write(headOf("GET", url, { ...headers, "x-amz-cf-id": "added by CloudFront" }));
  expect(`${(await wire.reply()).body}`).toBe("data");

  // biome-ignore format: a table
  const cases: [signed: Fields, arrives: Fields, status: number][] = [
    [{ expect: "100-continue", "accept-encoding": "gzip" },     { "accept-encoding": "gzip" },     200],
    [{ "transfer-encoding": "chunked" },                        {},                                200],
    [{ connection: "keep-alive" },                              { connection: "close" },           200],
    [{ "accept-encoding": "identity", expect: "100-continue" }, { "accept-encoding": "gzip, br" }, 200],
    [{ range: "bytes=0-0", expect: "100-continue" },            {},                                403],
  ];
  for (const [signed, arrives, status] of cases) {
    const kept = Object.entries(raw.sign(line, signed).headers).filter(([name]) => !(name in signed));
    const reply = await sendTo(url, "GET", { ...Object.fromEntries(kept), ...arrives });
    expect(reply.status, Object.keys(signed).join()).toBe(status);
  }

  const date = headers["x-amz-date"]!;
  const key = new SigningKey(credentials.secretAccessKey, `${date.slice(0, 8)}/us-east-1/s3/aws4_request`);
  const dated: Pairs = Object.entries({ date, host: headers.host! });
  const parts = { method: "GET", path: "/files/a b+c", query: [], headers: dated, payloadHash: UNSIGNED_PAYLOAD };
  const authorization = `${ALGORITHM} Credential=${credentials.accessKeyId}/${key.scope},SignedHeaders=date;host,Signature=${key.signRequest(date, canonicalRequest(parts))}`;
  const reply = await sendTo(url, "GET", { date, authorization, "x-amz-content-sha256": UNSIGNED_PAYLOAD });
  expect(reply.status).toBe(200);
});

test("metadata that is not ASCII comes back as an encoded word, which a client can send again", async () => {
  const { s3 } = await setUp();
  const Fields = { "x-amz-meta-title": "Søknad", "x-amz-meta-long": "日".repeat(670) };
  const form = await createPresignedPost(s3, { ...OBJECT, Fields });
  expect((await sendForm({ ...form, url: `${form.url}?from=page` }, "text")).status).toBe(204);
  const { Metadata } = await s3.headObject(OBJECT);
  expect(Metadata).toEqual({ title: "=?UTF-8?Q?S=C3=B8knad?=", long: `=?UTF-8?B?${"5pel".repeat(670)}?=` });
  await s3.putObject({ Bucket, Key: "again", Body: "text", Metadata });
  expect((await s3.getObject({ Bucket, Key: "again" })).Metadata).toEqual(Metadata);

  // biome-ignore format: a table
  const cases: [sent: string, returned?: string][] = [
    ["plain_text =? ok"],
    [asBytes("Søknad om plass_nr=1? Ja takk"), "=?UTF-8?Q?S=C3=B8knad_om_plass=5Fnr=3D1=3F_Ja_takk?="],
    ["caf\xe9",                                "=?UTF-8?B?Y2Fmw6k=?="],
    ["=?iso-8859-1?q?caf=e9?=",                "=?UTF-8?B?Y2Fmw6k=?="],
    ["=?utf-8?B?U8O4?= =?utf-8?Q?knad?=",      "=?UTF-8?Q?S=C3=B8knad?="],
    ["=?UTF-8?Q?only_ASCII?=",                 "only ASCII"],
    ["=?UTF-8?Q?a=0D=0ASet-Cookie:_b?="],
    ["=?UTF-8?Q?=00?="],
    ["=?UTF-8?Q?_padded?="],
    ["=?UTF-8?Q?=FF?="],
    ["=?UTF-8?Q?=3D=3FUTF-8=3FQ=3Fa=3F=3D?="],
    ["=?KOI8-R?Q?=C1?="],
    ["=?UTF-8?B?!?="],
  ];
  for (const [sent, returned = sent] of cases) expect.soft(encodeMetadata(decodeMetadata(sent)), sent).toBe(returned);
});

test.for(["MD5", "SHA512"] as const)("%s is a checksum, also under a customer's key", async (ChecksumAlgorithm) => {
  const { s3 } = await setUp();
  const sumOf = (bytes: string | Buffer) => hash(ChecksumAlgorithm, bytes, "buffer");
  const field = `Checksum${ChecksumAlgorithm}` as const;
  const object = { ...OBJECT, SSECustomerAlgorithm: "AES256", SSECustomerKey: "k".repeat(32) };
  const stored = async () => (await s3.headObject({ ...object, ChecksumMode: "ENABLED" }))[field];
  const sum = { [field]: sumOf("data").toString("base64") };

  await s3.putObject({ ...object, ...sum, Body: "data" });
  expect(await stored()).toBe(sum[field]);

  const { UploadId } = await s3.createMultipartUpload({ ...object, ChecksumAlgorithm });
  const { ETag } = await s3.uploadPart({ ...object, ...sum, UploadId, PartNumber: 1, Body: "data" });
  const Parts = [{ ...sum, PartNumber: 1, ETag }];
  await s3.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } });
  expect(await stored()).toBe(`${sumOf(sumOf("data")).toString("base64")}-1`);
});
