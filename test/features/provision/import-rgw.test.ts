import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { RgwAdmin } from "../../../src/features/provision/rgw/admin-api.ts";
import { rcloneOn, resticOn } from "../../s3/clients/clients.ts";
import { awkwardFiles } from "../../s3/clients/support.ts";
import { collect, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { digestsOf, writeTree } from "../../support/run.ts";
import { sharedRgw } from "../../support/shared-rgw.ts";
import { bucketOn, cliOn, uniqueName } from "../adopt/support.ts";

const newKey = () => ({
  accessKeyId: randomBytes(10).toString("hex"),
  secretAccessKey: randomBytes(20).toString("hex"),
});
const keyFlags = ({ accessKeyId, secretAccessKey }) => ["--access-key", accessKeyId, "--secret-key", secretAccessKey];

async function setUp() {
  const [rgw, gateway] = [await sharedRgw(), await startGateway("sqlite")];
  async function newUser(uid: string, ...flags: string[]) {
    const credentials = newKey();
    await rgw.admin("user", "create", "--uid", uid, "--display-name", "x", ...keyFlags(credentials), ...flags);
    const s3 = s3Client(rgw.endpoint, credentials, { requestChecksumCalculation: "WHEN_REQUIRED" });
    return { uid, credentials, s3 };
  }
  async function limit(...flags: string[]) {
    for (const verb of ["set", "enable"]) await rgw.admin("quota", verb, ...flags);
  }
  const { credentials } = await newUser(uniqueName("operator"), "--caps", "users=read;buckets=read");
  const plimsoll = await cliOn(gateway, { AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey });
  const command = ["import", "rgw", "--endpoint", rgw.endpoint, "--access-key-id", credentials.accessKeyId];
  return { ...gateway, rgw, newUser, limit, plimsoll, command, credentials };
}

describe.skipIf(lacks("radosgw", "restic", "rclone"))("`plimsoll import rgw`", () => {
  test("moves a restic repository and an rclone remote, which then work under the same limits", async () => {
    const { rgw, newUser, limit, plimsoll, command, admin, s3Url } = await setUp();
    const { uid, credentials } = await newUser(
      uniqueName("ada"),
      "--email",
      `${uniqueName("ada")}@example.com`,
      "--max-buckets",
      "3",
    );
    const [backups, photos] = [uniqueName("backups"), uniqueName("photos")];
    const clientsAt = async (s3Url: string) => ({
      restic: await resticOn({ s3Url, credentials }, backups),
      rclone: await rcloneOn({ s3Url, credentials }),
    });
    const before = await clientsAt(rgw.endpoint);
    const folder = await writeTree(join(before.rclone.home, "work"), awkwardFiles());
    await Promise.all([before.restic("init"), before.rclone("sync", folder, `remote:${photos}`)]);
    await Promise.all([
      limit("--uid", uid, "--quota-scope", "user", "--max-size", "8M"),
      limit("--bucket", photos, "--quota-scope", "bucket", "--max-size", "2M"),
    ]);
    await limit("--uid", uid, "--quota-scope", "bucket", "--max-objects", "50");

    expect(await plimsoll(...command, "--user", uid)).toContain(`the bucket ${photos}, 9 objects`);
    expect(await collect(admin.tenants.list())).toEqual([]);
    await plimsoll(...command, "--user", uid, "--yes");
    await before.restic("backup", folder);
    const again = JSON.parse(await plimsoll(...command, "--user", uid, "--yes", "--format", "json"));
    expect(again.map(({ action }) => action)).toEqual(["adopt", "adopt"]);

    const { restic, rclone } = await clientsAt(s3Url);
    await restic("restore", "latest", "--target", "restored");
    expect(await digestsOf(join(restic.home, "restored", folder))).toEqual(await digestsOf(folder));
    await rclone("check", "--download", folder, `remote:${photos}`);
    expect(await rclone("lsl", `remote:${photos}/007`)).toBe(await before.rclone("lsl", `remote:${photos}/007`));

    await writeTree(folder, { large: randomBytes(2 * MiB) });
    await restic("backup", folder);
    await restic("forget", "--keep-last", "1", "--prune");
    await restic("check", "--read-data");
    expect(await rclone.fails("sync", folder, `remote:${photos}`)).toContain("the storage limit is 2 MiB");
    await rclone("mkdir", "remote:later");
    expect(await rclone.fails("mkdir", "remote:fourth")).toContain("the limit on buckets is 3");
    expect(await admin.tenantQuota.effective(uid)).toMatchObject({ totalMaxBytes: 8 * MiB, totalMaxObjects: null });
    expect(await admin.bucketQuota.effective("later")).toMatchObject({ maxBytes: null, maxObjects: 50 });
    expect((await admin.bucketQuota.effective(photos)).maxObjects).toBe(Number.MAX_SAFE_INTEGER);
    expect((await admin.tenants.get(uid)).email).toMatch(/@example.com$/);
  });

  test("run again, brings back nothing that was removed, and loosens no limit unless asked", async () => {
    const { newUser, limit, plimsoll, command, admin, s3Url } = await setUp();
    const [kept, purged, deleted] = await Promise.all(
      ["kept", "purged", "deleted"].map((stem) => newUser(uniqueName(stem))),
    );
    const [files, released, emptied, later] = ["files", "released", "emptied", "later"].map(uniqueName);
    for (const Bucket of [files, released, emptied]) await kept.s3.createBucket({ Bucket });
    await purged.s3.createBucket({ Bucket: uniqueName("theirs") });
    const run = [...command, "--user", [kept, purged, deleted].map(({ uid }) => uid).join(), "--yes"];
    await plimsoll(...run);

    await admin.keys.revoke(kept.uid, kept.credentials.accessKeyId);
    await admin.keys.create(kept.uid);
    await admin.purges.run(await admin.purges.plan(purged.uid));
    await admin.tenants.delete(deleted.uid);
    await admin.adoptions.release(released);
    await admin.buckets.delete(emptied);
    await admin.plans.put("small", { tenantQuota: { totalMaxObjects: 10 }, bucketQuota: { maxBytes: 5 } });
    await admin.tenants.update(kept.uid, { plan: "small" });
    await admin.tenantQuota.update(kept.uid, { totalMaxBytes: MiB, maxBuckets: 2000 });
    await admin.tenantQuota.boost(kept.uid, { bytes: 9 * MiB, until: "2100-01-01T00:00:00Z" });
    await admin.bucketQuota.update(files, { maxObjects: 3 });
    await kept.s3.createBucket({ Bucket: later });
    await Promise.all([
      limit("--uid", kept.uid, "--quota-scope", "user", "--max-size", "8M", "--max-objects", "99"),
      limit("--bucket", later, "--quota-scope", "bucket", "--max-size", "2M"),
    ]);

    expect(await plimsoll(...run)).toMatch(/keeps totalMaxBytes 1 MiB.*totalMaxObjects 10,/);

    for (const { credentials } of [kept, purged, deleted])
      await expect(s3Client(s3Url, credentials).listBuckets()).rejects.toMatchObject({ name: "InvalidAccessKeyId" });
    expect(await collect(admin.tenants.list())).toMatchObject([{ name: kept.uid, plan: "small" }]);
    expect((await collect(admin.adoptions.list())).map(({ bucket }) => bucket).sort()).toEqual([files, later]);
    expect(await admin.tenantQuota.get(kept.uid)).toMatchObject({
      totalMaxBytes: MiB,
      totalMaxObjects: null,
      maxBuckets: 1000,
    });
    expect(await admin.bucketQuota.effective(files)).toMatchObject({ maxBytes: 5, maxObjects: 3 });
    expect(await admin.bucketQuota.effective(later)).toMatchObject({ maxBytes: 5 });

    await admin.tenants.create({ name: purged.uid });
    await plimsoll.fails(...run, "--loosen-limits");
    expect(await collect(admin.keys.list(purged.uid))).toEqual([]);
    expect(await admin.tenantQuota.get(kept.uid)).toMatchObject({ totalMaxBytes: 8 * MiB, totalMaxObjects: 99 });
    expect(await admin.bucketQuota.effective(later)).toMatchObject({ maxBytes: 2 * MiB });
  });

  test("gives nobody more than they had, and says what it leaves out", async () => {
    const { rgw, newUser, plimsoll, command, admin, s3Url, tenant, credentials } = await setUp();
    const [first, second, namesake, suspended] = await Promise.all(
      [`a${Date.now()}$bob`, `b${Date.now()}$bob`, uniqueName("namesake"), uniqueName("suspended")].map((uid) =>
        newUser(uid),
      ),
    );
    const reader = newKey();
    await Promise.all([
      rgw.admin(
        "subuser",
        "create",
        "--uid",
        first.uid,
        "--subuser",
        "ro",
        "--access",
        "read",
        "--key-type",
        "s3",
        ...keyFlags(reader),
      ),
      rgw.admin("user", "suspend", "--uid", suspended.uid),
    ]);
    for (const { s3, uid } of [first, second]) {
      await s3.createBucket({ Bucket: "shared-name" });
      await bucketOn(s3, "shared-name").put("whose", uid);
    }
    await tenant(namesake.uid, "private");
    const uids = [first, second, namesake, suspended].map(({ uid }) => uid);

    expect(await plimsoll.fails(...command, "--user", uids.join(), "--yes")).toContain("3 skipped, 0 failed");

    const readOnly = bucketOn(s3Client(s3Url, reader), "shared-name");
    expect(await readOnly.read("whose")).toBe(first.uid);
    await expect(readOnly.remove("whose")).rejects.toMatchObject({ name: "AccessDenied" });
    for (const { credentials } of [namesake, suspended])
      await expect(s3Client(s3Url, credentials).listBuckets()).rejects.toMatchObject({ name: "InvalidAccessKeyId" });

    // One name at one endpoint is here two buckets, and so no overlap.
    const source = { bucket: "shared-name", endpoint: rgw.endpoint, credentials: second.credentials };
    await admin.adoptions.adopt({ bucket: "renamed", tenant: second.uid, source });
    expect(await bucketOn(s3Client(s3Url, second.credentials), "renamed").read("whose")).toBe(second.uid);

    const qualified = { ...source, bucket: `${second.uid.split("$")[0]}:shared-name` };
    await expect(admin.adoptions.adopt({ bucket: "twice", tenant: second.uid, source: qualified })).rejects.toThrow(
      'which the bucket "renamed" has adopted',
    );

    const access = { ...source, bucket: "admin", region: "us-east-1", timeoutMs: 10_000 };
    const [allowed, refused] = [new RgwAdmin({ ...access, credentials }), new RgwAdmin(access)];
    expect(await allowed.userIds(2)).toEqual(expect.arrayContaining(uids));
    await expect(refused.userIds()).rejects.toThrow("radosgw-admin caps add");
    await Promise.all([allowed.close(), refused.close()]);

    await rgw.admin("user", "suspend", "--uid", first.uid);
    await plimsoll.fails(...command, "--user", first.uid, "--yes");
    expect(await admin.tenants.get(first.uid)).toMatchObject({ frozen: true, suspended: false });
  });
});
