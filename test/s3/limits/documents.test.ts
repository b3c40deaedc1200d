import fc from "fast-check";
import { expect, test } from "vitest";
import { renderElements, XmlNode } from "../../../src/base/xml.ts";
import { MiB } from "../../support/gateway.ts";
import { startReceiver } from "../../support/receiver.ts";
import { Wire } from "../../support/wire.ts";
import { etagOf, OBJECT, setUp } from "../set-up.ts";
import { CONTROLS, check, damageTo, expectAnswer, PRINTABLE, setUpStrict, WHOLE } from "./mutations.ts";

const MARKUP = ["<a>", "</a>", "<a/>", "<![CDATA[<]]>", "<!--", "<?a?>", "&#0;", "&#xD800;", "&#13;", "&constructor;"];
const DOCTYPE = '<!DOCTYPE a [<!ENTITY b "c">]>';
const Tag = { Key: "team", Value: "a" };
const [Days, Mode] = [30, "GOVERNANCE"];

/** Each is valid once TENANT and TARGET are filled in. */
const DOCUMENTS = Object.entries({
  "PUT /files?lifecycle": {
    LifecycleConfiguration: {
      Rule: [
        {
          ID: "old",
          Status: "Enabled",
          Filter: { And: { Prefix: "logs/", Tag, ObjectSizeGreaterThan: 1, ObjectSizeLessThan: 9 } },
          Expiration: { Date: "2037-03-01T00:00:00Z" },
          NoncurrentVersionExpiration: { NoncurrentDays: Days, NewerNoncurrentVersions: 2 },
        },
        {
          Status: "Enabled",
          Prefix: "",
          Expiration: { Days: 400 },
          Transition: { Days, StorageClass: "GLACIER" },
          NoncurrentVersionTransition: { NoncurrentDays: Days, StorageClass: "STANDARD_IA" },
          AbortIncompleteMultipartUpload: { DaysAfterInitiation: Days },
        },
      ],
    },
  },
  "PUT /files?cors": {
    CORSConfiguration: {
      CORSRule: {
        ID: "site",
        AllowedOrigin: "https://*.example.com",
        AllowedMethod: "GET",
        AllowedHeader: "x-*",
        ExposeHeader: "etag",
        MaxAgeSeconds: 60,
      },
    },
  },
  "PUT /files?tagging": { Tagging: { TagSet: { Tag } } },
  "PUT /files/key?tagging": { Tagging: { TagSet: { Tag: [Tag, { Key: "kept", Value: "" }] } } },
  "POST /files?delete": {
    Delete: {
      Quiet: false,
      Object: [
        { Key: "gone", VersionId: "null" },
        { Key: "a", ETag: "*", Size: 1, LastModifiedTime: "2027-01-02T00:00:00Z" },
      ],
    },
  },
  "POST /files/parts?uploadId": { CompleteMultipartUpload: { Part: { PartNumber: 1, ETag: etagOf("part") } } },
  "PUT /locked?object-lock": {
    ObjectLockConfiguration: { ObjectLockEnabled: "Enabled", Rule: { DefaultRetention: { Mode, Days } } },
  },
  "PUT /locked/key?retention": { Retention: { Mode, RetainUntilDate: "2057-03-01T00:00:00.000Z" } },
  "PUT /locked/key?legal-hold": { LegalHold: { Status: "ON" } },
  "PUT /files/key?acl": {
    AccessControlPolicy: {
      Owner: { ID: "TENANT" },
      AccessControlList: {
        Grant: [
          { Grantee: { ID: "TENANT" }, Permission: "FULL_CONTROL" },
          { Grantee: { URI: "http://acs.amazonaws.com/groups/global/AllUsers" }, Permission: "READ" },
        ],
      },
    },
  },
  "PUT /locked?ownershipControls": { OwnershipControls: { Rule: { ObjectOwnership: "ObjectWriter" } } },
  "PUT /locked?publicAccessBlock": {
    PublicAccessBlockConfiguration: { BlockPublicAcls: true, BlockPublicPolicy: false },
  },
  "PUT /files?notification": {
    NotificationConfiguration: {
      QueueConfiguration: {
        Id: "new",
        Queue: "TARGET",
        Event: ["s3:ObjectCreated:*", "s3:ObjectRemoved:Delete"],
        Filter: {
          S3Key: {
            FilterRule: [
              { Name: "Prefix", Value: "in/" },
              { Name: "suffix", Value: ".jpg" },
            ],
          },
        },
      },
    },
  },
  "PUT /files?encryption": {
    ServerSideEncryptionConfiguration: {
      Rule: { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" }, BucketKeyEnabled: false },
    },
  },
  "POST /files/cold?restore": { RestoreRequest: { Days, GlacierJobParameters: { Tier: "Bulk" } } },
}).map(([line, fields]) => [line, renderElements(fields)] as const);

test("a damaged document is refused, or kept as one that can be sent again", async () => {
  const { s3, raw, uploadParts, admin, id } = await setUpStrict();
  await admin.tenants.update("acme", { mayPublish: true });
  const { arn } = await admin.webhooks.create({
    url: (await startReceiver()).url,
    tenant: "acme",
    types: ["s3.notification"],
  });
  const documents = DOCUMENTS.map(
    ([line, xml]) => [line, xml.replaceAll("TENANT", id).replace("TARGET", arn!)] as const,
  );
  await s3.createBucket({ Bucket: "locked", ObjectLockEnabledForBucket: true });
  await s3.putObject({ ...OBJECT, Bucket: "locked", Body: "content" });
  await s3.putObject({ ...OBJECT, Key: "cold", Body: "content", StorageClass: "GLACIER" });
  await s3.putObject({ ...OBJECT, Body: "content" });
  const { upload } = await uploadParts([Buffer.from("part")], { Key: "parts" });
  const send = (line: string, xml: string | Buffer) =>
    raw.send(
      line.replace("uploadId", `uploadId=${upload.UploadId}`),
      { "x-amz-bypass-governance-retention": "true" },
      xml,
    );
  for (const [line, xml] of documents) {
    const { status, body } = await send(line, xml);
    expect(status, `${line} ${body}`).toBeLessThan(300);
  }

  /** Most damage to the whole is to its tags. That to one value or one element gets past the parser, to the rules. */
  const targets = [WHOLE, /(?<=>)[^<]+/g, /(?<=>)[^<]+/g, /<(\w+)>[^<]*<\/\1>/g];
  const damages = damageTo(targets, [...PRINTABLE, ...CONTROLS, ...MARKUP, DOCTYPE]);
  const sent = fc
    .noBias(fc.tuple(fc.constantFrom(...documents), damages))
    .map(([[line, xml], damage]) => [line, damage(xml)] as const);
  await check(
    fc.asyncProperty(sent, async ([line, xml]) => {
      const reply = await send(line, Buffer.from(xml, "latin1"));
      expectAnswer(reply);
      if (reply.status >= 400 || !line.startsWith("PUT")) return;
      const read = async () => (await raw.send(line.replace("PUT", "GET"))).body;
      const kept = await read();
      if (/<Code>NoSuch(TagSet|ObjectLockConfiguration)</.test(`${kept}`)) return;
      expect((await send(line, kept)).status).toBe(reply.status);
      expect(await read()).toEqual(kept);
    }),
    4,
  );
});

test("text comes through XML as it was, and line endings as LF", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."a <>&\"'\t\r\né😀", "]]>", "&amp;", "007") });
  await check(
    fc.asyncProperty(text, async (Key) => {
      expect(XmlNode.parse(Buffer.from(renderElements({ Object: { Key } }))).text("Key")).toBe(Key);
    }),
    5,
  );
  expect(XmlNode.parse(Buffer.from("<a>1\r\n2\r3\r\r\n<![CDATA[\r]]></a>")).content).toBe("1\n2\n3\n\n\n");
});

test("the longest and deepest documents get an answer", async () => {
  const { raw } = await setUp();
  const answerTo = async (value: string) => {
    const xml = `<Tagging><TagSet><Tag><Key>a</Key><Value>b</Value></Tag></TagSet>${value}</Tagging>`;
    const { status, body } = await raw.send("PUT /files?tagging", {}, xml);
    return status < 300 ? "ok" : `${body}`;
  };
  const nested = (depth: number) => "<a>".repeat(depth) + "</a>".repeat(depth);
  expect(await answerTo(nested(31))).toBe("ok");
  for (const depth of [32, 4000, 90_000]) expect(await answerTo(nested(depth))).toContain("nested at most 32 deep");
  expect(await answerTo("<a/>".repeat(99_995))).toBe("ok");
  expect(await answerTo("<a/>".repeat(99_996))).toContain("at most 100,000 elements");
  // In quadratic time, this would take a quarter of an hour.
  expect(await answerTo("\r".repeat(4 * MiB - 100))).toBe("ok");
  expect(await answerTo(" ".repeat(4 * MiB))).toContain("at most 4 MiB");
  expect((await answerTo(`<${"a".repeat(100_000)}`)).length).toBeLessThan(5000);
});

test("one tenant's stalled documents hold 16 MiB at most, and refuse nobody else", async () => {
  const { raw, tenant, s3Url } = await setUp();
  const begin = async () => {
    const headers = { "content-length": `${4 * MiB}`, expect: "100-continue" };
    const wire = await raw.begin("POST /files?delete", headers, new Wire(s3Url));
    return { wire, ...(await wire.reply()) };
  };
  const stalled = await Promise.all([begin(), begin(), begin(), begin()]);
  expect(stalled.map(({ status }) => status)).toEqual([100, 100, 100, 100]);
  expect((await begin()).code).toBe("SlowDown");

  const objects = Array.from({ length: 300 }, (_, index) => ({ Key: `${index}`.padEnd(1000, "k") }));
  const other = await tenant("other", "theirs");
  expect((await other.s3.deleteObjects({ Bucket: "theirs", Delete: { Objects: objects } })).Deleted).toEqual(objects);
  expect((await raw.send("POST /files?delete", {}, DOCUMENTS[4]![1])).status).toBe(200);

  stalled[0]!.wire.socket.destroy();
  await expect.poll(async () => (await begin()).status, { timeout: 60_000 }).toBe(100);
});
