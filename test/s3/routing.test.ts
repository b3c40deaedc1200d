import { expect, test } from "vitest";
import { describeEachDatabase } from "../support/deployment.ts";
import { type Fields, wireClient } from "../support/wire.ts";
import { Bucket, etagOf, OBJECT, outcome, setUp } from "./set-up.ts";

const COPY = { "x-amz-copy-source": "files/key" };
const CORS =
  "<CORSConfiguration><CORSRule><AllowedOrigin>*</AllowedOrigin><AllowedMethod>GET</AllowedMethod></CORSRule></CORSConfiguration>";
const OWNERSHIP = "<OwnershipControls><Rule><ObjectOwnership>ObjectWriter</ObjectOwnership></Rule></OwnershipControls>";
const POLICY = '{"Statement": {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteBucket", "Resource": "*"}}';
const completing = `<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>${etagOf("data")}</ETag></Part></CompleteMultipartUpload>`;

/** Every request on a bucket, in an order in which each succeeds, and the root of its answer or else its status. */
const ROUTES: [line: string, answer: string | number, body?: string, headers?: Fields][] = [
  ["HEAD /files", 200],
  ["GET /files?location", "LocationConstraint"],
  ["GET /files?versioning", "VersioningConfiguration"],
  ["GET /files/", "ListBucketResult"],
  ["GET /files?list-type=2&prefix=a&max-keys=1", "ListBucketResult"],
  ["GET /files?versions", "ListVersionsResult"],
  ["GET /files?uploads", "ListMultipartUploadsResult"],
  ["PUT /files/key?x-id=PutObject", 200, "data"],
  ["GET /files/key", 200],
  ["HEAD /files/key?versionId=null", 200],
  ["GET /files/key?versionId=null&partNumber=1", 206],
  ["GET /files/key?tagging", "Tagging"],
  ["PUT /files/key?tagging", 200, "<Tagging><TagSet/></Tagging>"],
  ["DELETE /files/key?tagging&versionId=null", 204],
  ["GET /files/key?attributes", "GetObjectAttributesResponse", "", { "x-amz-object-attributes": "ETag" }],
  ["GET /files/key?acl", "AccessControlPolicy"],
  ["PUT /files/key?acl", 200, "", { "x-amz-acl": "private" }],
  ["GET /files?acl", "AccessControlPolicy"],
  ["PUT /files?acl", 200, "", { "x-amz-acl": "private" }],
  ["PUT /files?tagging", 204, "<Tagging><TagSet><Tag><Key>a</Key><Value/></Tag></TagSet></Tagging>"],
  ["GET /files?tagging", "Tagging"],
  ["DELETE /files?tagging", 204],
  ["PUT /files?cors", 200, CORS],
  ["GET /files?cors", "CORSConfiguration"],
  ["DELETE /files?cors", 204],
  ["PUT /files?ownershipControls", 200, OWNERSHIP],
  ["GET /files?ownershipControls", "OwnershipControls"],
  ["DELETE /files?ownershipControls", 204],
  ["GET /files?policyStatus", "PolicyStatus"],
  ["GET /files?logging", "BucketLoggingStatus"],
  ["PUT /files?policy", 204, POLICY],
  ["GET /files?policy", 200],
  ["DELETE /files?policy", 204],
  ["PUT /files?publicAccessBlock", 200, "<PublicAccessBlockConfiguration/>"],
  ["GET /files?publicAccessBlock", "PublicAccessBlockConfiguration"],
  ["DELETE /files?publicAccessBlock", 204],
  ["PUT /files/copy", "CopyObjectResult", "", COPY],
  ["POST /files/key?uploads", "InitiateMultipartUploadResult"],
  ["PUT /files/key?uploadId=ONE&partNumber=1", 200, "data"],
  ["PUT /files/key?partNumber=2&uploadId=ONE", "CopyPartResult", "", COPY],
  ["GET /files/key?uploadId=ONE", "ListPartsResult"],
  ["POST /files/key?uploadId=ONE", "CompleteMultipartUploadResult", completing],
  ["DELETE /files/key?uploadId=TWO", 204],
  ["DELETE /files/key", 204],
  ["POST /files?delete", "DeleteResult", "<Delete><Object><Key>copy</Key></Object></Delete>"],
  ["PUT /files?versioning", 200, "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"],
  ["DELETE /files/key?versionId=null", 204],
  ["DELETE /files", 204],
];

describeEachDatabase("routes", (dialect) => {
  test("each reach their operation for the bucket's tenant, and for no other", async () => {
    const { raw, s3Url, tenant, uploadParts } = await setUp(dialect);
    const stranger = wireClient(s3Url, (await tenant("other")).credentials);
    const ids: Fields = {
      ONE: (await uploadParts([])).upload.UploadId!,
      TWO: (await uploadParts([])).upload.UploadId!,
    };
    for (const [route, answer, body, headers] of ROUTES) {
      const line = route.replace(/ONE|TWO/, (name) => ids[name]!);
      expect((await stranger.send(line, headers, body)).status, route).toBe(403);
      const reply = await raw.send(line, headers, body);
      expect(/\?>\n<(\w+)/.exec(`${reply.body}`)?.[1] ?? reply.status, route).toBe(answer);
    }
  });

  test("give a tenant no way round through a bucket of its own", async () => {
    const { s3, tenant, uploadParts } = await setUp(dialect);
    await s3.putObject({ ...OBJECT, Body: "secret" });
    const { upload, completion } = await uploadParts([Buffer.from("secret")]);
    const other = (await tenant("other", "mine")).s3;
    const mine = { Bucket: "mine", Key: "key" };
    const { UploadId } = await other.createMultipartUpload(mine);
    const CopySource = "files/key";

    expect((await other.listBuckets({})).Buckets).toMatchObject([{ Name: "mine" }]);
    expect(await outcome(other.createBucket({ Bucket }))).toBe("409 BucketAlreadyExists");
    expect(await outcome(other.copyObject({ ...mine, CopySource }))).toBe("403 AccessDenied");
    expect(await outcome(other.uploadPartCopy({ ...mine, UploadId, PartNumber: 1, CopySource }))).toBe(
      "403 AccessDenied",
    );
    expect(await outcome(other.getObject({ ...mine, Key: "../files/key" }))).toBe("404 NoSuchKey");
    expect(await outcome(other.listParts({ ...upload, ...mine }))).toBe("404 NoSuchUpload");
    expect(await outcome(other.abortMultipartUpload({ ...upload, ...mine }))).toBe("404 NoSuchUpload");
    expect(await outcome(other.completeMultipartUpload({ ...completion, ...mine }))).toBe("404 NoSuchUpload");
  });
});

test("an unknown sub-resource is never a plain PUT or DELETE", async () => {
  const { s3, raw, read } = await setUp();
  await s3.createBucket({ Bucket: "empty" });
  await s3.putObject({ ...OBJECT, Body: "intact" });
  const unknown = "logging renameObject partNumber=1 uploads UploadId=1 invented";
  for (const query of unknown.split(" ")) {
    for (const route of ["PUT /files/key", "DELETE /files/key", "PUT /new", "DELETE /empty"])
      expect(await raw.send(`${route}?${query}`), `${route}?${query}`).toMatchObject({
        status: 501,
        code: "NotImplemented",
      });
  }
  for (const query of ["replication", "website"])
    expect((await raw.send(`PUT /empty?${query}`)).status, query).toBe(501);
  for (const line of ["PATCH /files/key", "COPY /files/key", "POST /files/key", "POST /files", "POST /", "DELETE /"])
    expect(await raw.send(line, COPY), line).toMatchObject({ status: 405, code: "MethodNotAllowed" });
  expect(await raw.send("PUT /new", COPY)).toMatchObject({ status: 405 });

  expect(`${await read()}`).toBe("intact");
  expect((await s3.listBuckets({})).Buckets).toMatchObject([{ Name: "empty" }, { Name: Bucket }]);
});

test("a protection that Plimsoll lacks gets 501, in a header or in the query", async () => {
  const { s3, raw } = await setUp();
  for (const [name, value] of Object.entries({
    "x-amz-server-side-encryption": "aws:kms",
    "x-amz-server-side-encryption-aws-kms-key-id": "alias/mine",
    "x-amz-mfa": "serial-123456",
    "x-amz-write-offset-bytes": "0",
  })) {
    for (const line of ["PUT /files/key?", "POST /files/key?uploads&", "PUT /new?"]) {
      expect((await raw.send(line, { [name]: value })).status, name).toBe(501);
      expect((await raw.send(`${line}${name}=${value}`)).status, name).toBe(501);
    }
  }
  const withMfa = s3.putBucketVersioning({
    Bucket,
    VersioningConfiguration: { Status: "Enabled", MFADelete: "Enabled" },
  });
  expect(await outcome(withMfa)).toBe("501 NotImplemented");
  expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);

  expect(await outcome(s3.putObject({ ...OBJECT, ACL: "private", Body: "x" }))).toBe("ok");
  expect(await outcome(s3.createBucket({ Bucket: "new", ObjectLockEnabledForBucket: false }))).toBe("ok");
});
