import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS, rfc3339 } from "../../../src/base/time.ts";
import type { NewAccessKey } from "../../../src/client/index.ts";
import { Bucket, Key, OBJECT, outcome, setUp } from "../../s3/set-up.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { type Dialect, describeEachDatabase } from "../../support/deployment.ts";
import { postForm } from "../../support/forms.ts";
import { s3Client } from "../../support/gateway.ts";
import { BIG, openSpoilable } from "../reconcile/support.ts";

const START_MS = Date.parse("2027-01-02T12:00Z");
const DENIED = "403 AccessDenied";
const BYPASS = { BypassGovernanceRetention: true };

type Mode = "GOVERNANCE" | "COMPLIANCE";

const inDays = (days: number) => new Date(START_MS + days * DAY_MS);
const lockedFor = (ObjectLockMode: Mode, days: number) => ({ ObjectLockMode, ObjectLockRetainUntilDate: inDays(days) });

async function open(dialect: Dialect = "sqlite") {
  const gateway = await setUp(dialect, new Clock().pin(START_MS));
  const { s3, admin } = gateway;
  await admin.locks.set(Bucket, { defaultRetention: null });
  /** Returns what names the new version. */
  const put = async (more = {}) => ({
    ...OBJECT,
    VersionId: (await s3.putObject({ ...OBJECT, Body: "data", ...more })).VersionId,
  });
  const setDefault = (mode: Mode, days: number) => admin.locks.set(Bucket, { defaultRetention: { mode, days } });
  const retain = (version: typeof OBJECT, Mode: Mode, days: number, more = {}) =>
    outcome(s3.putObjectRetention({ ...version, Retention: { Mode, RetainUntilDate: inDays(days) }, ...more }));
  const keyed = async (scope: NewAccessKey) => s3Client(gateway.s3Url, await admin.keys.create("acme", scope));
  return { ...gateway, put, setDefault, retain, keyed };
}

describeEachDatabase("Object Lock", (dialect) => {
  test("keeps a version from every delete until its time, and only extends compliance", async () => {
    const { s3, put, retain, pass, server, admin } = await open(dialect);
    const [compliant, governed] = [await put(lockedFor("COMPLIANCE", 2)), await put(lockedFor("GOVERNANCE", 9))];
    const held = await put({ ObjectLockLegalHoldStatus: "ON" });
    await s3.deleteObject(OBJECT);

    await expect(s3.deleteObject({ ...compliant, ...BYPASS })).rejects.toThrow(
      "COMPLIANCE mode until 2027-01-04T12:00",
    );
    expect(await outcome(s3.deleteObject(governed))).toBe(DENIED);
    const Objects = [compliant, governed, held].map(({ VersionId }) => ({ Key, VersionId }));
    const { Deleted, Errors } = await s3.deleteObjects({ Bucket, Delete: { Objects }, ...BYPASS });
    expect([Deleted, Errors]).toMatchObject([[Objects[1]], [Objects[0], Objects[2]]]);
    expect(await retain(compliant, "COMPLIANCE", 1, BYPASS)).toBe(DENIED);
    expect(await retain(compliant, "GOVERNANCE", 5, BYPASS)).toBe(DENIED);
    expect(await outcome(s3.putObjectRetention({ ...compliant, Retention: {}, ...BYPASS }))).toBe(DENIED);
    expect(await retain(compliant, "COMPLIANCE", 3)).toBe("ok");
    expect(await s3.headObject(compliant)).toMatchObject(lockedFor("COMPLIANCE", 3));
    const suspension = s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Suspended" } });
    expect(await outcome(suspension)).toBe("409 InvalidBucketState");
    expect((await admin.locks.tenant("acme")).locked).toMatchObject({
      bytes: 8,
      heldBytes: 4,
      until: rfc3339(+inDays(3)),
    });

    await pass(3 * DAY_MS - 1);
    expect(await outcome(s3.deleteObject(compliant))).toBe(DENIED);
    await pass(1);
    await s3.deleteObject(compliant);
    await s3.putObjectLegalHold({ ...held, LegalHold: { Status: "OFF" } });
    await s3.deleteObject(held);
    expect((await admin.locks.bucket(Bucket)).locked).toBeNull();
    await expectCountersToMatchRows(server.db.reader);
  });
});

test("a default locks every way in, from when it lands, and lifecycle waits for it", async () => {
  const { s3, admin, put, setDefault, uploadParts, pass } = await open();
  await put();
  const { completion } = await uploadParts([Buffer.from("part")]);
  await setDefault("COMPLIANCE", 5);
  await pass(DAY_MS);

  for (const write of [
    put,
    () => s3.completeMultipartUpload(completion),
    () => s3.copyObject({ ...OBJECT, CopySource: `${Bucket}/${Key}`, MetadataDirective: "REPLACE" }),
    () => postForm(s3, OBJECT, "form"),
    async () =>
      fetch((await admin.slots.create(Bucket, { key: Key, declaredBytes: 4 })).url, { method: "PUT", body: "slot" }),
  ]) {
    await write();
    expect(await s3.headObject(OBJECT)).toMatchObject(lockedFor("COMPLIANCE", 6));
  }
  const rule = {
    Status: "Enabled" as const,
    Filter: {},
    Expiration: { Days: 1 },
    NoncurrentVersionExpiration: { NoncurrentDays: 1 },
  };
  await s3.putBucketLifecycleConfiguration({ Bucket, LifecycleConfiguration: { Rules: [rule] } });
  await pass(4 * DAY_MS);
  expect(await admin.stats.bucket(Bucket)).toMatchObject({ usedObjects: 5, noncurrentBytes: 20 });
  await pass(2 * DAY_MS);
  expect(await admin.stats.bucket(Bucket)).toMatchObject({ usedObjects: 0 });
});

test("only a key without limits, or one that is given the action, bypasses governance or lifts a hold", async () => {
  const { put, keyed } = await open();
  const scopes: [NewAccessKey, string][] = [
    [{ buckets: [Bucket] }, DENIED],
    [{ actions: ["read", "write", "delete"] }, DENIED],
    [{ actions: ["delete", "bypass-governance"] }, "ok"],
    [{}, "ok"],
  ];
  for (const [scope, expected] of scopes) {
    const [s3, version] = [await keyed(scope), await put(lockedFor("GOVERNANCE", 1))];
    expect(await outcome(s3.putObjectLegalHold({ ...version, LegalHold: { Status: "OFF" } }))).toBe(expected);
    expect(await outcome(s3.deleteObject({ ...version, ...BYPASS }))).toBe(expected);
  }
  const writer = await keyed({ actions: ["write"] });
  expect(await outcome(writer.putObject({ ...OBJECT, Body: "x", ObjectLockLegalHoldStatus: "ON" }))).toBe(DENIED);
});

test("soft-delete adds delete markers, and removes no version in any bucket", async () => {
  const { s3, put, keyed } = await open();
  const soft = await keyed({ actions: ["read", "write", "soft-delete"] });
  const version = await put();

  const { VersionId, DeleteMarker } = await soft.deleteObject(OBJECT);

  expect(DeleteMarker).toBe(true);
  for (const named of [version, { ...OBJECT, VersionId }]) expect(await outcome(soft.deleteObject(named))).toBe(DENIED);
  const ObjectLockConfiguration = { ObjectLockEnabled: "Enabled" as const };
  expect(await outcome(soft.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration }))).toBe(DENIED);
  const plain = { Bucket: "plain", Key };
  await s3.createBucket(plain);
  await s3.putObject({ ...plain, Body: "x" });
  await expect(soft.deleteObject(plain)).rejects.toThrow("Enable its versioning");
  await s3.putBucketVersioning({ ...plain, VersioningConfiguration: { Status: "Suspended" } });
  expect(await outcome(soft.deleteObject(plain))).toBe(DENIED);
});

test("a lock that cannot be kept as asked is refused", async () => {
  const { s3, raw, admin, put, retain, setDefault } = await open();
  const version = await put();
  await setDefault("COMPLIANCE", 31);
  await admin.plans.put("month", { maxLockDays: 30 });
  await admin.tenants.update("acme", { plan: "month" });
  const TOO_LONG = "400 InvalidRetentionPeriod";

  await expect(put()).rejects.toThrow("default retention is longer than the tenant's plan allows");
  await expect(setDefault("COMPLIANCE", 31)).rejects.toThrow("the longest lock is 30 days");
  expect(await outcome(put(lockedFor("COMPLIANCE", 31)))).toBe(TOO_LONG);
  expect(await outcome(s3.createMultipartUpload({ ...OBJECT, ...lockedFor("COMPLIANCE", 31) }))).toBe(TOO_LONG);
  expect([await retain(version, "COMPLIANCE", 31), await retain(version, "COMPLIANCE", 30)]).toEqual([TOO_LONG, "ok"]);
  expect(await outcome(put(lockedFor("GOVERNANCE", 31)))).toBe("ok");
  expect(await outcome(put(lockedFor("GOVERNANCE", -1)))).toBe("400 InvalidArgument");
  for (const until of ["", "2030-02-30T00:00:00Z", "2030-13-01T00:00:00Z", "2030-01-01", "soon"]) {
    const headers = { "x-amz-object-lock-mode": "GOVERNANCE", "x-amz-object-lock-retain-until-date": until };
    expect((await raw.send("PUT /files/key", headers, "x")).code, until).toBe("InvalidArgument");
  }

  await s3.createBucket({ Bucket: "plain" });
  expect(await outcome(put({ Bucket: "plain", ...lockedFor("GOVERNANCE", 1) }))).toBe("400 InvalidRequest");
  expect(await outcome(s3.createBucket({ Bucket: "plain", ObjectLockEnabledForBucket: true }))).toBe(
    "409 BucketAlreadyOwnedByYou",
  );
});

test("no lock lapses while the clock is doubted, and no default is measured from a doubtful day", async () => {
  const { s3, put, clock, pass, setDefault, uploadParts, admin } = await open();
  const { completion } = await uploadParts([Buffer.from("part")]);
  const version = await put(lockedFor("COMPLIANCE", 1));
  await setDefault("COMPLIANCE", 30);
  const slot = await admin.slots.create(Bucket, { key: "slot", declaredBytes: 4 });

  clock.setError(400 * DAY_MS);
  await pass(0);
  expect(await outcome(s3.deleteObject(version))).toBe(DENIED);
  expect(await outcome(put())).toBe("409 ClockDoubted");
  expect(await outcome(s3.completeMultipartUpload(completion))).toBe("409 ClockDoubted");
  expect(await (await fetch(slot.url, { method: "PUT", body: "slot" })).text()).toContain("ClockDoubted");

  clock.setError(0);
  await pass(2 * DAY_MS);
  clock.setError(-2 * DAY_MS);
  await pass(0);
  expect(await outcome(s3.deleteObject(version))).toBe(DENIED);
  clock.setError(0);
  await pass(0);
  expect(await outcome(s3.deleteObject(version))).toBe("ok");
});

test("refusals and explain say what is locked, and a purge waits for compliance", async () => {
  const { admin, put, pass } = await open();
  await put(lockedFor("COMPLIANCE", 1));
  await put(lockedFor("GOVERNANCE", 900));
  await put({ ObjectLockLegalHoldStatus: "ON" });
  await admin.tenantQuota.update("acme", { totalMaxBytes: 12 });

  const { locks } = await admin.explain.tenant("acme");
  expect(locks).toMatchObject([{ bucket: Bucket, bytes: 12, objects: 3, complianceUntil: rfc3339(+inDays(1)) }]);
  expect(locks[0].message).toMatch(/3 versions: 8 .* until 2029-06-20.* 4 .* under legal holds/);
  await expect(put()).rejects.toThrow(locks[0].message);

  const plan = await admin.purges.plan("acme");
  await expect(admin.purges.run(plan, { liftLocks: true })).rejects.toThrow("COMPLIANCE mode until 2027-01-03");
  await pass(DAY_MS);
  await expect(admin.purges.run(plan)).rejects.toThrow("--lift-locks");
  expect(await admin.tenants.get("acme")).toMatchObject({ suspended: false });
  expect(await admin.purges.run(plan, { liftLocks: true })).toMatchObject({ confirmed: true, deletedObjects: 3 });
});

test("a rebase keeps a locked version whose bytes are lost, so that restoring them brings it back", async () => {
  const { admin, put, lose, reconcile, pass } = await openSpoilable("sqlite", {}, "2027-01-02T00:00Z");
  await put("free", BIG);
  await admin.locks.set("one", { defaultRetention: { mode: "GOVERNANCE", days: 9 } });
  await put("locked", BIG);
  await pass(DAY_MS);
  await Promise.all([lose("free"), lose("locked")]);
  const { id } = await reconcile({ tenant: "acme" });

  for (const dryRun of [true, false])
    expect((await admin.reconciliations.rebase(id, { tenant: "acme", dryRun })).removed.objects).toBe(1);
  expect(await admin.stats.bucket("one")).toMatchObject({ usedObjects: 1 });
});

test("an adopted version that is locked is not released, nor given up with its original", async () => {
  const [source, { s3, admin, retain }] = [await setUp(), await open()];
  await source.s3.putObject({ ...OBJECT, Body: "original" });
  const from = { bucket: Bucket, endpoint: source.s3Url, credentials: source.credentials };
  await admin.adoptions.adopt({ bucket: Bucket, source: from });
  expect(await retain(OBJECT, "COMPLIANCE", 1)).toBe("ok");

  await expect(admin.adoptions.release(Bucket)).rejects.toMatchObject({ code: "ObjectLocked" });
  await source.s3.deleteObject(OBJECT);
  await expect(admin.adoptions.adopt({ bucket: Bucket, source: from })).rejects.toMatchObject({ code: "ObjectLocked" });
  expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(1);
});

test("a revert undeletes without room, names what does not fit, and changes nothing the second time", async () => {
  const { s3, admin, put, pass, read, setDefault } = await open();
  await setDefault("COMPLIANCE", 9);
  for (const key of ["in/deleted", "in/overwritten", "in/relabelled", "in/same", "in/gone", "out"])
    await put({ Key: key });
  await admin.objects.delete(Bucket, "in/gone");
  await pass(DAY_MS);
  for (const key of ["in/deleted", "in/deleted", "out"]) await admin.objects.delete(Bucket, key);
  for (const key of ["in/overwritten", "in/new", "in/gone"]) await put({ Key: key, Body: "junk" });
  await put({ Key: "in/relabelled", ContentType: "text/html" });
  await admin.bucketQuota.update(Bucket, { maxBytes: 0 });
  const revert = (dryRun = false) => admin.versions.revert(Bucket, { to: rfc3339(START_MS), prefix: "in/", dryRun });

  expect(await revert(true)).toMatchObject({ undeleted: 1, copied: 2, copiedBytes: 8, hidden: 2, unchanged: 1 });
  expect(await revert()).toMatchObject({
    undeleted: 1,
    hidden: 2,
    failed: 2,
    failures: [{ code: "QuotaExceeded" }, {}],
  });
  await admin.bucketQuota.update(Bucket, { maxBytes: null });
  expect(await revert()).toMatchObject({ copied: 2, unchanged: 4, failed: 0 });
  expect(await revert()).toMatchObject({ unchanged: 6 });

  const keys = (await s3.listObjectsV2({ Bucket })).Contents!.map(({ Key }) => Key);
  expect(keys).toEqual(["in/deleted", "in/overwritten", "in/relabelled", "in/same"]);
  expect(String(await read({ Key: "in/overwritten" }))).toBe("data");
  expect((await s3.headObject({ Bucket, Key: "in/relabelled" })).ContentType).not.toBe("text/html");
  await expect(admin.versions.revert(Bucket, { to: "2100-01-01T00:00:00Z" })).rejects.toThrow("in the future");
});
