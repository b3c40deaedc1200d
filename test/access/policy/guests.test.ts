import { randomBytes } from "node:crypto";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { Bucket, outcome } from "../../s3/set-up.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { postForm } from "../../support/forms.ts";
import { collect, KiB, s3Client } from "../../support/gateway.ts";
import { sendTo, wireClient } from "../../support/wire.ts";
import { allow, DENIED, deny, policyOf, setUpSharing } from "./support.ts";

const at = (Key: string) => ({ Bucket, Key });
const messageOf = (call: Promise<unknown>) =>
  call.then(
    () => "",
    ({ name, message }) => `${name}: ${message}`,
  );

describeEachDatabase("a guest", (dialect) => {
  test("writes at the owner's cost, up to its limits, and is told none of its figures", async () => {
    const { admin, guest, setPolicy, server, s3 } = await setUpSharing(dialect);
    await admin.bucketQuota.update(Bucket, { maxBytes: 1000, maxBytesPerObject: 700 });
    await setPolicy(allow(guest.id, "s3:PutObject", "in/*"));
    const put = (key: string, sizeBytes: number) => guest.s3.putObject({ ...at(key), Body: Buffer.alloc(sizeBytes) });

    await put("in/a", 600);
    await postForm(guest.s3, at("in/form"), "x".repeat(100));
    expect(await outcome(put("out", 1))).toBe(DENIED);
    expect(await outcome(postForm(guest.s3, at("out"), "x"))).toBe(DENIED);
    expect(await outcome(guest.s3.getObject(at("in/a")))).toBe(DENIED);
    expect(await outcome(guest.s3.putObject({ ...at("in/t"), Body: "x", Tagging: "a=b" }))).toBe(DENIED);
    for (const sizeBytes of [301, 701])
      expect(await messageOf(put("in/b", sizeBytes))).toMatch(/^QuotaExceeded: Quota exceeded: [^\d"]*owner[^\d"]*$/);
    expect(await messageOf(s3.putObject({ ...at("b"), Body: Buffer.alloc(301) }))).toContain("the storage limit is");

    const upload = { ...at("in/big"), UploadId: (await guest.s3.createMultipartUpload(at("in/big"))).UploadId };
    const { ETag } = await guest.s3.uploadPart({ ...upload, PartNumber: 1, Body: Buffer.alloc(300) });
    expect(await guest.s3.listParts(upload)).toMatchObject({ Initiator: { ID: guest.id }, Parts: [{ Size: 300 }] });
    await guest.s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts: [{ PartNumber: 1, ETag }] } });
    const owners = { ...at("in/own"), UploadId: (await s3.createMultipartUpload(at("in/own"))).UploadId };
    expect(await outcome(guest.s3.uploadPart({ ...owners, PartNumber: 1, Body: "" }))).toBe(DENIED);
    expect(await outcome(guest.s3.abortMultipartUpload(owners))).toBe(DENIED);

    expect(await admin.stats.tenant("acme")).toMatchObject({ usedBytes: 1000, usedObjects: 3 });
    expect(await admin.stats.tenant("guest")).toMatchObject({ usedBytes: 0, reservedBytes: 0 });
    await expectCountersToMatchRows(server.db.reader);

    await s3.deleteObject(at("in/a"));
    for (const [name, words] of [
      ["guest", "This key's tenant is suspended"],
      ["acme", "The bucket's owner cannot take writes"],
    ] as const) {
      await admin.tenants.update(name, { suspended: true });
      expect(await messageOf(put("in/c", 1))).toContain(`AccessDenied: ${words}`);
      await admin.tenants.update(name, { suspended: false });
    }
  });
});

test("a guest lists, reads and deletes only where it is let, key by key, and manages nothing", async () => {
  const { s3, guest, setPolicy, s3Url, admin } = await setUpSharing();
  for (const key of ["team/a", "team/keep", "secret"]) await s3.putObject({ ...at(key), Body: key });
  await setPolicy(
    allow(guest.id, ["s3:GetObject", "s3:DeleteObject"], "team/*"),
    allow(guest.id, "s3:*", undefined, { StringLike: { "s3:prefix": "team/*" } }),
    allow(guest.id, "s3:*BucketPolicy"),
    deny("*", "s3:DeleteObject", "*/keep"),
  );

  expect((await guest.s3.listObjectsV2({ Bucket, Prefix: "team/" })).KeyCount).toBe(2);
  expect(await outcome(guest.s3.listObjectsV2({ Bucket }))).toBe(DENIED);
  expect(await outcome(guest.s3.getObject(at("team/missing")))).toBe("404 NoSuchKey");
  expect(await outcome(guest.s3.getObject(at("missing")))).toBe(DENIED);
  const presign = (key: string) => getSignedUrl(guest.s3, new GetObjectCommand(at(key)));
  expect(`${(await sendTo(await presign("team/a"))).body}`).toBe("team/a");
  expect((await sendTo(await presign("secret"))).code).toBe("AccessDenied");
  // A parameter that the operation ignores satisfies no condition.
  expect((await wireClient(s3Url, guest.credentials).send("GET /files/secret?prefix=team/")).status).toBe(403);
  const writer = s3Client(s3Url, await admin.keys.create("guest", { actions: ["write"] }));
  expect(await outcome(writer.getObject(at("team/a")))).toBe(DENIED);

  const Objects = ["team/a", "team/keep", "secret"].map((Key) => ({ Key }));
  const { Deleted, Errors = [] } = await guest.s3.deleteObjects({ Bucket, Delete: { Objects } });
  expect(Deleted).toEqual([{ Key: "team/a" }]);
  expect(Errors.map(({ Key, Code }) => `${Key} ${Code}`)).toEqual(["team/keep AccessDenied", "secret AccessDenied"]);
  expect(Errors[0]?.Message).not.toContain("Statement");
  expect(await messageOf(s3.deleteObject(at("team/keep")))).toContain("Statement 4 of the bucket's policy denies");
  expect(await outcome(guest.s3.deleteBucketPolicy({ Bucket }))).toBe(DENIED);
  expect((await guest.s3.listBuckets({})).Buckets).toMatchObject([{ Name: "theirs" }]);
});

test("a copy to another tenant is stored at the target's cost, and is a download at the source's", async () => {
  const { s3, guest, setPolicy, admin, server } = await setUpSharing();
  const Body = randomBytes(100 * KiB);
  await s3.putObject({ ...at("out/a"), Body });
  await s3.putObject({ ...at("out/tagged"), Body: "x", Tagging: "a=b" });
  await admin.plans.put("small", { monthlyEgressBytes: 250 * KiB });
  await admin.tenants.update("acme", { plan: "small" });
  await setPolicy(
    allow(guest.id, "s3:GetObject", "out/*"),
    allow(guest.id, "s3:PutObject", "in/*", { StringLike: { "s3:x-amz-copy-source": "theirs/ok/*" } }),
  );
  const copy = (key: string, from: string) =>
    guest.s3.copyObject({ Bucket: "theirs", Key: key, CopySource: `files/${from}` });

  await copy("ok/a", "out/a");
  const target = { Bucket: "theirs", Key: "b" };
  const { UploadId } = await guest.s3.createMultipartUpload(target);
  await guest.s3.uploadPartCopy({ ...target, UploadId, PartNumber: 1, CopySource: "files/out/a" });
  expect(await messageOf(copy("c", "out/a"))).toMatch(/^QuotaExceeded: [^\d"]*$/);
  expect(await outcome(copy("c", "out/tagged"))).toBe(DENIED);
  await server.objects.reads.flush();
  expect(await collect(admin.usage({ tenant: "acme" }))).toMatchObject([{ bytesOut: 200 * KiB }]);
  expect(await admin.stats.tenant("guest")).toMatchObject({ usedBytes: 100 * KiB, partBytes: 100 * KiB });

  await guest.s3.copyObject({ ...at("in/a"), CopySource: "/theirs/%6fk/a" });
  expect(await outcome(guest.s3.putObject({ ...at("in/b"), Body: "x" }))).toBe(DENIED);
  const Fields = { "x-amz-copy-source": "theirs/ok/a" };
  expect(await outcome(postForm(guest.s3, { ...at("in/b"), Fields }, "x"))).toBe(DENIED);
  await s3.deleteObject(at("out/a"));
  const { Body: copied } = await guest.s3.getObject({ Bucket: "theirs", Key: "ok/a" });
  expect(Buffer.from(await copied!.transformToByteArray()).equals(Body)).toBe(true);
  expect(await admin.reconciliations.run()).toMatchObject({ clean: true });
});

test("a policy narrows the owner's keys, never widens them, and cannot lock the owner out", async () => {
  const { s3, s3Url, admin, id, guest, setPolicy, credentials } = await setUpSharing();
  const keyOf = async (scope: object) => s3Client(s3Url, await admin.keys.create("acme", scope));
  const [reader, writer, manager] = [
    await keyOf({ actions: ["read"] }),
    await keyOf({ actions: ["write"] }),
    await keyOf({ buckets: [Bucket] }),
  ];
  await s3.putObject({ ...at("a"), Body: "a" });
  await setPolicy(allow(id, "s3:*"), deny(`arn:aws:iam::${id}:user/${credentials.accessKeyId}`, "s3:GetObject"));
  expect(await outcome(reader.putObject({ ...at("a"), Body: "b" }))).toBe(DENIED);
  expect([await outcome(reader.getObject(at("a"))), await outcome(s3.getObject(at("a")))]).toEqual(["ok", DENIED]);

  const share = (client: typeof s3, action: string) =>
    messageOf(client.putBucketPolicy({ Bucket, Policy: policyOf(allow(guest.id, action)) }));
  expect(await share(writer, "s3:PutObject")).toContain("limited to write");
  expect(await share(manager, "s3:*")).toContain("lacks bypass-governance");
  expect(await share(manager, "s3:GetObject")).toBe("");
  expect(await messageOf(setPolicy(allow(guest.id, "s3:PutBucketPolicy")))).toContain(
    "owner can do s3:PutBucketPolicy",
  );
  expect(await messageOf(setPolicy(deny("f".repeat(16), "s3:*")))).toContain("There is no tenant with the id");
  expect(
    await messageOf(setPolicy(deny(`arn:aws:iam::${guest.id}:user/${credentials.accessKeyId}`, "s3:*"))),
  ).toContain("There is no key");

  await setPolicy(deny("*", "s3:*"));
  expect(await outcome(s3.listObjectsV2({ Bucket }))).toBe(DENIED);
  expect(await outcome(manager.deleteBucketPolicy({ Bucket }))).toBe(DENIED);
  expect((await s3.listBuckets({})).Buckets).toHaveLength(1);
  expect((await s3.getBucketPolicy({ Bucket })).Policy).toBe(policyOf(deny("*", "s3:*")));
  await s3.deleteBucketPolicy({ Bucket });
  expect(await outcome(s3.listObjectsV2({ Bucket }))).toBe("ok");

  // The parts of an upload are judged by the headers that began it.
  await setPolicy(deny("*", "s3:PutObject", "*", { StringNotEquals: { "s3:x-amz-storage-class": "STANDARD_IA" } }));
  expect(await outcome(s3.createMultipartUpload(at("b")))).toBe(DENIED);
  const { UploadId } = await s3.createMultipartUpload({ ...at("b"), StorageClass: "STANDARD_IA" });
  const { ETag } = await s3.uploadPart({ ...at("b"), UploadId, PartNumber: 1, Body: "b" });
  const completion = { ...at("b"), UploadId, MultipartUpload: { Parts: [{ PartNumber: 1, ETag }] } };
  for (const attempt of ["first", "repeated"])
    expect(await outcome(s3.completeMultipartUpload(completion)), attempt).toBe("ok");

  await setPolicy(deny("*", "s3:PutObjectTagging", "*", { StringEquals: { "s3:RequestObjectTag/tier": "gold" } }));
  const tag = (Value: string) =>
    outcome(s3.putObjectTagging({ ...at("a"), Tagging: { TagSet: [{ Key: "tier", Value }] } }));
  expect([await tag("gold"), await tag("tin")]).toEqual([DENIED, "ok"]);
  expect(await outcome(s3.putObject({ ...at("c"), Body: "c", Tagging: "tier=gold" }))).toBe(DENIED);
});

test("a guest locks and bypasses only as the policy says, and is not told the owner's longest lock", async () => {
  const { s3, admin, guest, setPolicy } = await setUpSharing();
  await admin.locks.set(Bucket, { defaultRetention: null });
  await admin.plans.put("short", { maxLockDays: 7 });
  await admin.tenants.update("acme", { plan: "short" });
  const ObjectLockRetainUntilDate = new Date(Date.now() + 30 * 86_400_000);
  const put = (ObjectLockMode: "GOVERNANCE" | "COMPLIANCE") =>
    guest.s3.putObject({ ...at("a"), Body: "a", ObjectLockMode, ObjectLockRetainUntilDate });
  await setPolicy(allow(guest.id, "s3:PutObject"));
  expect(await outcome(put("GOVERNANCE"))).toBe(DENIED);

  await setPolicy(
    allow(guest.id, ["s3:PutObject*", "s3:DeleteObjectVersion"]),
    deny("*", "s3:BypassGovernanceRetention"),
  );
  expect(await messageOf(put("COMPLIANCE"))).toMatch(/^InvalidRetentionPeriod: \D*$/);
  const deletion = { ...at("a"), VersionId: (await put("GOVERNANCE")).VersionId, BypassGovernanceRetention: true };
  for (const client of [guest.s3, s3]) expect(await outcome(client.deleteObject(deletion))).toBe(DENIED);
  await setPolicy(allow(guest.id, ["s3:DeleteObjectVersion", "s3:BypassGovernanceRetention"]));
  expect(await outcome(guest.s3.deleteObject(deletion))).toBe("ok");
});
