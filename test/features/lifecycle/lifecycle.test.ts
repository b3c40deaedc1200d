import type { LifecycleRule } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { XmlNode } from "../../../src/base/xml.ts";
import { checkRules } from "../../../src/features/lifecycle/checks.ts";
import { rulesIn } from "../../../src/s3/lifecycle-rules.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { type Dialect, describeEachDatabase } from "../../support/deployment.ts";
import { collect, startGateway } from "../../support/gateway.ts";

const Bucket = "logs";
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const NOON_MS = Date.parse("2027-01-02T12:00:00Z");

async function setUp(dialect: Dialect) {
  const clock = new Clock();
  clock.pin(NOON_MS);
  const gateway = await startGateway(dialect, clock);
  const { s3, id } = await gateway.tenant("acme", Bucket);
  const { id: bucketId } = await gateway.admin.buckets.get(Bucket);
  const { committer } = gateway.server.db;
  const setRules = (...rules: Partial<LifecycleRule>[]) =>
    s3.putBucketLifecycleConfiguration({
      Bucket,
      LifecycleConfiguration: { Rules: rules.map((rule) => ({ Status: "Enabled", Filter: {}, ...rule })) },
    });
  const put = (Key: string, Body = "x", Tagging?: string) => s3.putObject({ Bucket, Key, Body, Tagging });
  const version = (Status: "Enabled" | "Suspended" = "Enabled") =>
    s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status } });
  /** Each version as its key and size, and each delete marker as its key and a dash. */
  async function held() {
    const { Versions = [], DeleteMarkers = [] } = await s3.listObjectVersions({ Bucket });
    return [...Versions.map(({ Key, Size }) => `${Key}${Size}`), ...DeleteMarkers.map(({ Key }) => `${Key}-`)].sort();
  }
  let count = 0;
  const object = { bucketId, cause: "put", etag: "", checksum: null, storageClass: "STANDARD", headers: {} } as const;
  const store = (key: string) =>
    committer.submit("putObject", id, {
      ...object,
      key,
      contentId: `${count++}`.padStart(28, "0"),
      bytes: new Uint8Array(1),
    });
  return { ...gateway, s3, id, bucketId, setRules, put, version, held, store };
}

describeEachDatabase("lifecycle rules", (dialect) => {
  test("expire by prefix, tags and size, at the midnight after their days, and billing ends there", async () => {
    const { setRules, put, held, pass, admin, server } = await setUp(dialect);
    await Promise.all([put("tmp/a"), put("tmpx"), put("t", "x", "a=1&b=2&c=3"), put("u", "x", "a=1"), put("off/a")]);
    await Promise.all([2, 3, 4].map((size) => put(`s/${size}:`, "x".repeat(size))));
    const Expiration = { Days: 1 };
    const Tags = [
      { Key: "a", Value: "1" },
      { Key: "b", Value: "2" },
    ];
    await setRules(
      { Filter: { Prefix: "tmp/" }, Expiration },
      { Filter: { And: { Tags } }, Expiration },
      { Filter: { And: { Prefix: "s/", ObjectSizeGreaterThan: 2, ObjectSizeLessThan: 4 } }, Expiration },
      { Filter: { Prefix: "off/" }, Expiration, Status: "Disabled" },
    );

    await pass(36 * HOUR_MS - 1);
    expect(await held()).toHaveLength(8);
    await pass(1);
    expect(await held()).toEqual(["off/a1", "s/2:2", "s/4:4", "tmpx1", "u1"]);

    await pass(DAY_MS);
    const rows = await collect(admin.usage({ start: "2027-01-03", end: "2027-01-04" }));
    expect(rows.map((row) => Number(row.byteSeconds) / 86_400)).toEqual([14, 9]);
    await expectCountersToMatchRows(server.db.reader);
  });

  test("cover a current version with a marker, then expire it by its days as noncurrent, and then the lone marker", async () => {
    const { setRules, put, held, pass, version } = await setUp(dialect);
    await version();
    await put("a");
    await setRules({ Expiration: { Days: 1 }, NoncurrentVersionExpiration: { NoncurrentDays: 2 } });
    await pass(12 * HOUR_MS);

    const days = [];
    for (let day = 0; day < 4; day++) days.push(await pass(DAY_MS).then(held));
    expect(days).toEqual([["a-", "a1"], ["a-", "a1"], ["a-", "a1"], []]);
  });

  test("never remove a marker that hides a version, and keep the newer noncurrent versions", async () => {
    const { s3, setRules, put, held, pass, version } = await setUp(dialect);
    await version();
    for (const size of [1, 2, 3, 4]) {
      await put("a", "x".repeat(size));
      await s3.deleteObject({ Bucket, Key: "a" });
    }
    await s3.deleteObject({ Bucket, Key: "lone" });
    await setRules({
      Expiration: { ExpiredObjectDeleteMarker: true },
      NoncurrentVersionExpiration: { NoncurrentDays: 1, NewerNoncurrentVersions: 2 },
    });
    await pass(2 * DAY_MS);

    expect(await held()).toEqual(["a-", "a-", "a3", "a4"]);
    await expect(s3.headObject({ Bucket, Key: "a" })).rejects.toMatchObject({ name: "NotFound" });
  });

  test("expire in bulk, across pages, buckets and folders, with no drift", async () => {
    const { s3, setRules, pass, version, store, admin, server, held } = await setUp(dialect);
    await admin.folders.replace(Bucket, "*/", { maxBytes: 10_000 });
    await version();
    await Promise.all(Array.from({ length: 1300 }, (_, index) => store(index < 700 ? "deep/key" : `wide/${index}`)));
    await s3.createBucket({ Bucket: "other" });
    await s3.putObject({ Bucket: "other", Key: "a", Body: "x" });
    const Rules = [{ Status: "Enabled", Filter: {}, Expiration: { Date: new Date("2027-01-03") } } as const];
    await s3.putBucketLifecycleConfiguration({ Bucket: "other", LifecycleConfiguration: { Rules } });
    await setRules(
      { Filter: { Prefix: "deep/" }, NoncurrentVersionExpiration: { NoncurrentDays: 1, NewerNoncurrentVersions: 1 } },
      { Filter: { Prefix: "wide/" }, Expiration: { Days: 1 }, NoncurrentVersionExpiration: { NoncurrentDays: 1 } },
    );

    await pass(2 * DAY_MS);
    expect(await admin.stats.tenant("acme")).toMatchObject({ usedObjects: 602, noncurrentBytes: 601 });
    await pass(2 * DAY_MS);
    expect(await held()).toEqual(["deep/key1", "deep/key1"]);
    await expectCountersToMatchRows(server.db.reader);
  });

  test("abort unfinished uploads under their prefix", async () => {
    const { s3, setRules, pass, admin } = await setUp(dialect);
    for (const Key of ["in/a", "out"]) {
      const { UploadId } = await s3.createMultipartUpload({ Bucket, Key });
      await s3.uploadPart({ Bucket, Key, UploadId, PartNumber: 1, Body: Key });
    }
    await setRules({ Filter: { Prefix: "in/" }, AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } });
    await pass(DAY_MS);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ partBytes: 7 });
    await pass(DAY_MS);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ partBytes: 3 });
  });
});

test("an idle upload lasts as long as its rule says, and without one for a week", async () => {
  const { s3, setRules, pass } = await setUp("sqlite");
  const open = async () => (await s3.listMultipartUploads({ Bucket })).Uploads?.map(({ Key }) => Key);
  const after = (Prefix: string, DaysAfterInitiation: number) => ({
    Filter: { Prefix },
    AbortIncompleteMultipartUpload: { DaysAfterInitiation },
  });
  await setRules(after("long", 30), after("short", 10));
  for (const Key of ["long", "none", "short"]) await s3.createMultipartUpload({ Bucket, Key });

  expect(await pass(8 * DAY_MS).then(open)).toEqual(["long", "short"]);
  expect(await pass(8 * DAY_MS).then(open)).toEqual(["long"]);
  await s3.deleteBucketLifecycle({ Bucket });
  expect(await pass(DAY_MS).then(open)).toBeUndefined();
});

test("what was found due is spared if it, its tags, its place or the rules have changed since", async () => {
  const { s3, setRules, put, held, version, server, id, bucketId } = await setUp("sqlite");
  const { reader, committer } = server.db;
  const rules = () => setRules({ Expiration: { Days: 100 } });
  async function seen(key: string, standing: "current" | "noncurrent") {
    const table = standing === "current" ? "objects" : "history";
    const [[position, versionId]] = await reader.query(`select position, version_id from ${table} where key = ?`, [
      key,
    ]);
    const [[revisions]] = await reader.query("select revisions from buckets");
    const due = {
      bucketId,
      key,
      position,
      versionId,
      standing,
      tags: null,
      markerId: "0".repeat(16),
      revision: JSON.parse(revisions).lifecycle,
    };
    return () => committer.submit("expireVersion", id, due);
  }
  await rules();
  await Promise.all(["replaced", "tagged", "ruled", "same"].map((key) => put(key)));
  const expiries = await Promise.all(["replaced", "tagged", "same"].map((key) => seen(key, "current")));
  await put("replaced", "xx");
  await s3.putObjectTagging({ Bucket, Key: "tagged", Tagging: { TagSet: [{ Key: "keep", Value: "" }] } });
  for (const expire of expiries) await expire();

  await version();
  await put("restored");
  const { VersionId } = await put("restored", "xx");
  const [restored, ruled] = [await seen("restored", "noncurrent"), await seen("ruled", "current")];
  await s3.deleteObject({ Bucket, Key: "restored", VersionId });
  await restored();
  await rules();
  await ruled();

  expect(await held()).toEqual(["replaced2", "restored1", "ruled1", "tagged1"]);
});

test("rules read back as they were written, tell each object's expiry, and do nothing once deleted", async () => {
  const { s3, put, pass, held } = await setUp("sqlite");
  const Rules: LifecycleRule[] = [
    { ID: "old form", Status: "Enabled", Prefix: "a/", Expiration: { Days: 3 } },
    {
      ID: "<sooner> & é",
      Status: "Enabled",
      Filter: { Tag: { Key: "k", Value: "v" } },
      Expiration: { Date: new Date("2027-01-04") },
    },
    {
      ID: "and",
      Status: "Disabled",
      Filter: { And: { Prefix: "", ObjectSizeLessThan: 5 } },
      NoncurrentVersionExpiration: { NoncurrentDays: 2, NewerNoncurrentVersions: 1 },
    },
    {
      ID: "all",
      Status: "Enabled",
      Filter: {},
      Expiration: { ExpiredObjectDeleteMarker: true },
      AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 },
    },
  ];
  await s3.putBucketLifecycleConfiguration({ Bucket, LifecycleConfiguration: { Rules } });
  expect((await s3.getBucketLifecycleConfiguration({ Bucket })).Rules).toEqual(Rules);

  const byAge = 'expiry-date="Wed, 06 Jan 2027 00:00:00 GMT", rule-id="old%20form"';
  expect((await put("a/1")).Expiration).toBe(byAge);
  expect((await s3.headObject({ Bucket, Key: "a/1" })).Expiration).toBe(byAge);
  expect((await s3.copyObject({ Bucket, Key: "a/2", CopySource: `${Bucket}/a/1` })).Expiration).toBe(byAge);
  expect((await put("a/3", "x", "k=v")).Expiration).toContain("Mon, 04 Jan 2027");
  expect((await put("b")).Expiration).toBeUndefined();
  expect(await s3.createMultipartUpload({ Bucket, Key: "c" })).toMatchObject({
    AbortDate: new Date("2027-01-04"),
    AbortRuleId: "all",
  });

  await s3.deleteBucketLifecycle({ Bucket });
  await expect(s3.getBucketLifecycleConfiguration({ Bucket })).rejects.toMatchObject({
    name: "NoSuchLifecycleConfiguration",
  });
  await pass(10 * DAY_MS);
  expect(await held()).toHaveLength(4);
});

const ON = "<Status>Enabled</Status>";
const DAY = "<Expiration><Days>1</Days></Expiration>";
const TAG = "<Tag><Key>k</Key><Value>v</Value></Tag>";

// biome-ignore format: a table
test.for([
  [`${ON}${DAY}`, "MalformedXML", "either a <Filter> or a <Prefix>"],
  [`${ON}<Prefix/><Filter/>${DAY}`, "MalformedXML", "either a <Filter> or a <Prefix>"],
  [`${ON}<Filter>logs/</Filter>${DAY}`, "MalformedXML", "holds text"],
  [`${ON}<Filter><prefix>a</prefix></Filter>${DAY}`, "MalformedXML", "has no <prefix>"],
  [`${ON}<Filter><Prefix>a</Prefix>${TAG}</Filter>${DAY}`, "MalformedXML", "in an <And>"],
  [`${ON}<Filter><And><Prefix>a</Prefix><Prefix>b</Prefix></And></Filter>${DAY}`, "MalformedXML", "only one <Prefix>"],
  [`${ON}<Filter><And/></Filter>${DAY}`, "MalformedXML", "needs a condition"],
  [`${ON}<Filter><Prefix><ObjectSizeLessThan/></Prefix></Filter>${DAY}`, "MalformedXML", "<Prefix> takes text"],
  [`${ON}<Filter><Tag><Key>a</Key><Value/><Key>b</Key><Value/></Tag></Filter>${DAY}`, "MalformedXML", "only one <Key>"],
  [`<Status>enabled</Status><Filter/>${DAY}`, "MalformedXML", "Enabled or Disabled"],
  [`${ON}<Filter/>`, "InvalidRequest", "has no action"],
  [`${ON}<Filter/><Expiration/>`, "MalformedXML", "takes one of"],
  [`${ON}<Filter/><Expiration><Days>0</Days></Expiration>`, "InvalidArgument", "Days must be"],
  [`${ON}<Filter/><Expiration><Days>1</Days><Date>2027-01-01</Date></Expiration>`, "MalformedXML", "takes one of"],
  [`${ON}<Filter/><Expiration><Date>2027-01-01T01:00:00Z</Date></Expiration>`, "InvalidArgument", "midnight UTC"],
  [`${ON}<Filter/><Expiration><Date>2027-02-30T00:00:00Z</Date></Expiration>`, "InvalidArgument", "midnight UTC"],
  [`${ON}<Filter>${TAG}</Filter><Expiration><ExpiredObjectDeleteMarker>true</ExpiredObjectDeleteMarker></Expiration>`, "InvalidRequest", "by prefix alone"],
  [`${ON}<Filter/><Transition><Days>1</Days><StorageClass>STANDARD</StorageClass></Transition>`, "InvalidArgument", "goes to one of"],
  [`${ON}<Filter/><Transition><StorageClass>GLACIER</StorageClass></Transition>`, "MalformedXML", "one of Days and Date"],
  [`${ON}<Filter/>${"<Transition><Days>1</Days><StorageClass>GLACIER</StorageClass></Transition>".repeat(2)}`, "InvalidArgument", "to each storage class"],
  [`<ID>a</ID>${ON}<Filter/>${DAY}</Rule><Rule><ID>a</ID>${ON}<Filter/>${DAY}`, "InvalidArgument", 'the ID "a"'],
])("the rule %s is refused", async ([rule, code, words]) => {
  const document = XmlNode.parse(Buffer.from(`<LifecycleConfiguration><Rule>${rule}</Rule></LifecycleConfiguration>`));
  await expect(rulesIn("tenant", document).then(checkRules)).rejects.toThrow(expect.objectContaining({ code, message: expect.stringContaining(words!) }));
});
