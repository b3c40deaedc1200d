import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { DAY_MS, rfc3339 } from "../../src/base/time.ts";
import { describeEachDatabase, temporaryFolder } from "../support/deployment.ts";
import { postForm } from "../support/forms.ts";
import { CLI, collect, MiB, s3Client } from "../support/gateway.ts";
import { startPortal } from "../support/portal.ts";

const outcome = (call: Promise<unknown>) =>
  call.then(
    () => "done",
    (error) => error.code ?? error.name,
  );

test("an expired key stops in requests, presigned URLs, forms and logins", async () => {
  const { tenant, ownerOf, s3Url, portalUrl, clock } = await startPortal("sqlite");
  await tenant("acme", "files");
  const { client } = await ownerOf("acme");
  const expiresAtMs = clock.pin(Date.now()).nowMs() + 60_000;
  const key = await client.keys.create("acme", { label: "laptop", expiresAt: rfc3339(expiresAtMs) });
  const s3 = s3Client(s3Url, key);
  const object = { Bucket: "files", Key: "a" };
  await s3.putObject({ ...object, Body: "a" });
  const url = await getSignedUrl(s3, new GetObjectCommand(object));
  const logIn = () =>
    fetch(`${portalUrl}/admin/v1/login`, {
      method: "POST",
      headers: { origin: portalUrl, "content-type": "application/json" },
      body: JSON.stringify(key),
    });
  const login = await logIn();
  const { csrfToken } = (await login.json()) as { csrfToken: string };
  const headers = { cookie: login.headers.get("set-cookie")!.split(";")[0]!, "x-csrf-token": csrfToken };
  const tries = async () => [
    await outcome(s3.getObjectTagging(object)),
    (await fetch(url)).status,
    (await outcome(postForm(s3, object, "b"))) === "done",
    (await logIn()).status,
    (await fetch(`${portalUrl}/admin/v1/tenants/acme`, { headers })).status,
    (
      await client.access.explain("files", {
        accessKeyId: key.accessKeyId,
        action: "s3:ListBucket",
        at: rfc3339(clock.nowMs()),
      })
    ).allowed,
  ];

  clock.pin(expiresAtMs - 1);
  expect(await tries()).toEqual(["done", 200, true, 201, 200, true]);
  clock.pin(expiresAtMs);
  expect(await tries()).toEqual(["InvalidAccessKeyId", 403, false, 403, 401, false]);

  const update = (change: object) => client.keys.update("acme", key.accessKeyId, change);
  expect(await update({ label: "old" })).toMatchObject({ label: "old", expiresAt: rfc3339(expiresAtMs) });
  expect(await outcome(update({ expiresAt: rfc3339(expiresAtMs - DAY_MS) }))).toBe("ExpiryInThePast");
  expect(await update({ expiresAt: null })).toMatchObject({ label: "old", expiresAt: null });
  expect(await outcome(s3.getObjectTagging(object))).toBe("done");
  const imported = { accessKeyId: "AKIACHOSEN", secretAccessKey: "12345678" };
  expect(await outcome(client.keys.create("acme", imported))).toBe("AccessDenied");
});

describeEachDatabase("an owner's limits", (dialect) => {
  test("tighten, are undone, and never replace the operator's", async () => {
    const { tenant, ownerOf, admin } = await startPortal(dialect);
    const { s3 } = await tenant("acme", "files");
    const { client } = await ownerOf("acme");
    const put = async (Key: string, bytes: number) => {
      const result = await outcome(s3.putObject({ Bucket: "files", Key, Body: Buffer.alloc(bytes) }));
      await s3.deleteObject({ Bucket: "files", Key });
      return result;
    };
    const fits = async (key: string, bytes: number) =>
      expect([await put(key, bytes), await put(key, bytes + 1)], key).toEqual(["done", "QuotaExceeded"]);
    const overflow = (Key: string) => s3.putObject({ Bucket: "files", Key, Body: Buffer.alloc(11) });
    type Quotas = ReturnType<typeof admin.limitsSetBy>;
    const accounts: [key: string, bytes: number, set: (by: Quotas, bytes: number | null) => Promise<unknown>][] = [
      ["a", 500, (by, totalMaxBytes) => by.tenantQuota.replace("acme", { totalMaxBytes })],
      ["b", 400, (by, maxBytes) => by.bucketQuota.replace("files", { maxBytes })],
      ["users/ann/a", 300, (by, maxBytes) => by.folders.replace("files", "users/*/", { maxBytes })],
      ["inbox/a", 200, (by, maxBytes) => by.folders.replace("files", "inbox/", { maxBytes })],
    ];
    for (const [key, bytes, set] of accounts) {
      await set(admin, bytes);
      expect(await outcome(set(client, bytes + 1))).toBe("AccessDenied");
      expect(await outcome(set(client.limitsSetBy("operator"), null))).toBe("AccessDenied");
      await set(client, 10);
      await fits(key, 10);
      await expect(overflow(key)).rejects.toThrow("Raise this limit, which the account's owner set.");
      await set(admin, 5);
      await fits(key, 5);
      await expect(overflow(key)).rejects.toThrow("Ask for a higher limit.");
      await set(admin, bytes);
      await set(client, null);
      await fits(key, bytes);
    }

    // A folder's own limit replaces its rule's, but only among the limits of the same setter.
    expect(await outcome(client.folders.update("files", "users/ann/", { maxBytes: 301 }))).toBe("AccessDenied");
    await client.folders.update("files", "users/ann/", { maxBytes: 250 });
    await admin.folders.update("files", "users/*/", { maxBytes: 240 });
    await fits("users/ann/a", 240);
    expect(await outcome(client.tenantQuota.update("acme", { maxOverheadBytes: 65 * MiB }))).toBe("AccessDenied");
    await client.bucketQuota.update("files", { maxBytes: 20 });
    expect(await admin.bucketQuota.effective("files")).toMatchObject({
      maxBytes: 20,
      fromOwner: ["maxBytes"],
      operatorLimits: { maxBytes: 400 },
    });

    for (const remove of [() => client.buckets.delete("files"), () => s3.deleteBucket({ Bucket: "files" })]) {
      await remove();
      await s3.createBucket({ Bucket: "files" });
      await fits("b", 400);
      await fits("users/ann/a", 240);
      await fits("inbox/a", 200);
    }
    await admin.buckets.delete("files");
    await client.buckets.create("acme", "files");
    await fits("inbox/a", 500);
  });
});

test("an owner's changes obey the rules of S3, are audited, and are the same from the command line", async () => {
  const { tenant, ownerOf, admin, portalUrl } = await startPortal("sqlite");
  await admin.plans.put("small", { maxLockDays: 7, storageClasses: ["STANDARD", "GLACIER"] });
  const { s3 } = await tenant("acme", "files");
  await admin.tenants.update("acme", { plan: "small" });
  const { client, token } = await ownerOf("acme");
  const policy = (Effect: string) =>
    JSON.stringify({
      Version: "2012-10-17",
      Statement: { Effect, Principal: "*", Action: "s3:GetObject", Resource: "arn:aws:s3:::files/*" },
    });
  const lock = (days: number) => client.locks.set("files", { defaultRetention: { mode: "COMPLIANCE", days } });
  const rule = {
    id: "cold",
    prefix: "a/",
    aboveBytes: 5,
    transitions: [{ storageClass: "GLACIER" as const, date: "2040-01-01" }],
  };
  const rules = (change: object) => client.lifecycle.put("files", { rules: [{ ...rule, ...change }] });
  expect([
    await outcome(client.policies.set("files", policy("Allow"))),
    await outcome(lock(8)),
    await outcome(rules({ transitions: [{ storageClass: "STANDARD_IA", days: 1 }] })),
    await outcome(rules({ transitions: undefined })),
    await outcome(client.lifecycle.put("files", { rules: [rule], expected: "stale" })),
  ]).toEqual(["AccessDenied", "InvalidRetentionPeriod", "InvalidStorageClass", "InvalidRequest", "EditConflict"]);

  const block = { blockPublicAcls: true, ignorePublicAcls: true, blockPublicPolicy: true, restrictPublicBuckets: true };
  const changes = {
    CreateBucket: (name = "more") => client.buckets.create("acme", name),
    PutBucketVersioning: () => client.buckets.setVersioning("files", "Enabled"),
    PutObjectLock: () => lock(7),
    PutBucketLifecycle: () => rules({}),
    PutBucketPolicy: () => client.policies.set("files", policy("Deny")),
    PutBucketPublicAccessBlock: () => client.access.block("files", block),
    PatchOwnerFolderQuota: (name = "more") => client.folders.update("files", `${name}/`, { maxObjects: 1 }),
  };
  for (const change of Object.values(changes)) await change();
  expect((await admin.tenants.budget("acme")).used).toBe(7);
  const audited = await collect(admin.audit({ actor: "owner of acme" }));
  expect(audited.map(({ action }) => action.replace("admin:", "")).reverse()).toEqual(Object.keys(changes));
  expect((await s3.getBucketLifecycleConfiguration({ Bucket: "files" })).Rules).toEqual([
    {
      ID: "cold",
      Status: "Enabled",
      Filter: { And: { Prefix: "a/", ObjectSizeGreaterThan: 5 } },
      Transitions: [{ StorageClass: "GLACIER", Date: new Date("2040-01-01") }],
    },
  ]);

  const env = { ...process.env, PLIMSOLL_ADMIN_URL: portalUrl, PLIMSOLL_ADMIN_TOKEN: token };
  const plimsoll = async (line: string) =>
    (await promisify(execFile)(process.execPath, [CLI, ...line.split(" ")], { env })).stdout;
  const file = `${await temporaryFolder()}/rules.json`;
  await writeFile(file, `\ufeff${await plimsoll("lifecycle show files --format json")}`, "utf16le");
  expect(await plimsoll(`lifecycle set more ${file} --yes`)).toContain("Moves objects to GLACIER from 2040-01-01.");
  const { accessKeyId } = await client.keys.create("acme");
  expect(await plimsoll(`key update ${accessKeyId} --tenant acme --label ci --expires-at 2040-01-01`)).toContain(
    "2040-01-01",
  );
  expect(await plimsoll("quota set --bucket more --max-bytes 1MiB")).toContain("set by the owner");

  await admin.tenants.update("acme", { suspended: true });
  for (const change of Object.values(changes)) expect(await outcome(change("other"))).toBe("TenantSuspended");
  await admin.buckets.setVersioning("more", "Enabled");
  expect((await client.lifecycle.put("files", { rules: [] })).revision).toBeNull();
});

test("a link to a file ends with the owner who made it", async () => {
  const { tenant, ownerOf, admin } = await startPortal("sqlite");
  await (await tenant("acme", "files")).s3.putObject({ Bucket: "files", Key: "a", Body: "a" });
  const leaving = await ownerOf("acme");
  const [owner] = await collect(admin.owners.list("acme"));
  const clients = [leaving.client, (await ownerOf("acme")).client, admin];
  const urls = await Promise.all(
    clients.map(async ({ objects }) => (await objects.download("files", { key: "a" })).url),
  );
  const statusesOf = (some: string[]) => Promise.all(some.map(async (url) => (await fetch(url)).status));
  expect(await statusesOf(urls)).toEqual([200, 200, 200]);

  await admin.owners.revoke("acme", owner!.id);

  await expect.poll(() => statusesOf(urls), { timeout: 5000 }).toEqual([403, 200, 200]);
  expect(urls[0]).toContain(`%3A${owner!.id}`);
  expect(await statusesOf([urls[0]!.replace(`%3A${owner!.id}`, "")])).toEqual([403]);
});
