// What a refusal tells those who may not see the account that refused.
import { GetObjectCommand, HeadBucketCommand, PutObjectCommand, type S3 } from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { holderOf } from "../features/uploads/grants/holder.ts";
import { checked, postForm } from "../support/forms.ts";
import { s3Client } from "../support/gateway.ts";
import { openShop } from "../support/shop.ts";

const [Bucket, Key, Body] = ["one", "users/ann/new", "x".repeat(100)];
const NO_ROOM = "Quota exceeded: the bucket's owner has no room for this. Let them know.";

const messageOf = (request: Promise<unknown>) => request.then(String, ({ message }) => message);
const presignedPut = async (s3: S3) =>
  checked(fetch(await getSignedUrl(s3, new PutObjectCommand({ Bucket, Key })), { method: "PUT", body: Body }));

async function setUp() {
  const shop = await openShop("sqlite");
  await shop.put("users/ann/old", 37);
  const keyed = async (scope: object) => s3Client(shop.s3Url, await shop.admin.keys.create("acme", scope));
  return { ...shop, keyed };
}

test("a refusal shows an account to a key that covers it, and what it holds to one that may read it", async () => {
  const { admin, keyed } = await setUp();
  const toldBy = async (request: Promise<unknown>) => {
    const message = await messageOf(request);
    if (message === NO_ROOM) return "-";
    if (/ is 99 B\. Free some space, or ask for a higher limit\.$/.test(message)) return "limit";
    return message.includes("is 99 B; current objects hold 37 B") ? "all" : message;
  };
  const limits = [
    () => admin.tenantQuota.replace("acme", { totalMaxBytes: 99 }),
    () => admin.tenantQuota.replace("acme", {}).then(() => admin.bucketQuota.replace(Bucket, { maxBytes: 99 })),
    () => admin.bucketQuota.replace(Bucket, {}).then(() => admin.folders.replace(Bucket, "users/*/", { maxBytes: 99 })),
  ];
  // biome-ignore format: a table
  const expected: [scope: object, toKey: string, toUrlOrForm: string][] = [
    //                               tenant bucket folder
    [{},                             "all all all",       "- limit limit"],
    [{ actions: ["write"] },         "limit limit limit", "- limit limit"],
    [{ buckets: [Bucket] },          "- all all",         "- limit limit"],
    [{ prefixes: ["users/ann/"] },   "- - all",           "- - limit"],
    [{ prefixes: ["users/ann/n"] },  "- - -",             "- - -"],
  ];
  const clients = await Promise.all(expected.map(([scope]) => keyed(scope)));

  for (const [account, setLimit] of limits.entries()) {
    await setLimit();
    for (const [row, [scope, toKey, toUrlOrForm]] of expected.entries()) {
      const s3 = clients[row]!;
      const requests = [s3.putObject({ Bucket, Key, Body }), presignedPut(s3), postForm(s3, { Bucket, Key }, Body)];
      expect(await Promise.all(requests.map(toldBy)), JSON.stringify({ scope, account })).toEqual(
        [toKey, toUrlOrForm, toUrlOrForm].map((told) => told.split(" ")[account]),
      );
    }
  }
});

test("a plan's budgets and rate are kept from limited keys, download links and grants", async () => {
  const { admin, keyed, s3, s3Url, pass } = await setUp();
  const limited = await keyed({ prefixes: ["users/ann/"] });
  const old = { Bucket, Key: "users/ann/old" };
  const link = await admin.objects.download(Bucket, { key: old.Key });
  const holder = holderOf(s3Url, (await admin.grants.create(Bucket, { prefix: "in/" })).token);
  const slot = await admin.slots.create(Bucket, { key: "slot", declaredBytes: 1 });
  await admin.plans.put("spent", { monthlyWorkUnits: 0, monthlyEgressBytes: 0 });
  await admin.tenants.update("acme", { plan: "spent" });
  const noUploads = "Quota exceeded: the bucket's owner has no uploads left this month.";
  const noDownloads = "Quota exceeded: the bucket's owner has no downloads left this month.";

  expect(await messageOf(limited.putObject({ Bucket, Key, Body }))).toBe(noUploads);
  expect((await holder.ask()).body.detail).toBe(noUploads);
  await expect.poll(() => messageOf(limited.getObject(old))).toBe(noDownloads);
  expect(await messageOf(checked(fetch(link.url)))).toBe(noDownloads);
  expect(await messageOf(s3.getObject(old))).toContain('tenant "acme": the monthly budget of downloads is 0 B');

  await admin.plans.put("spent", { requestsPerSecond: 1 });
  await pass(0);
  const busy = "The bucket's owner is getting too many requests. Try again in a second.";
  await expect.poll(() => messageOf(s3.getObject(old)), { timeout: 10_000 }).toContain("allows 1 requests a second");
  expect(await messageOf(limited.getObject(old))).toBe(busy);
  expect(await (await fetch(slot.url, { method: "PUT", body: "x" })).json()).toMatchObject({ detail: busy });
});

test("a presigned URL shows neither the room that is left nor its key's other prefixes", async () => {
  const { admin, keyed, s3 } = await setUp();
  await admin.tenantQuota.replace("acme", { totalMaxBytes: 99 });
  const capacity = { Bucket, Key: ".system-d26a9498-cb7c-4a87-a44a-8ae204f5ba6c/capacity.xml" };
  const elsewhere = await keyed({ prefixes: ["board/"] });

  const head = await fetch(await getSignedUrl(s3, new HeadBucketCommand({ Bucket })), { method: "HEAD" });

  expect([head.status, ...[...head.headers.keys()].filter((name) => name.startsWith("x-rgw"))]).toEqual([200]);
  expect((await fetch(await getSignedUrl(s3, new GetObjectCommand(capacity)))).status).toBe(404);
  expect(await messageOf(presignedPut(elsewhere))).toBe("The key that signed this request may not do that.");
  expect(await messageOf(elsewhere.putObject({ Bucket, Key, Body }))).toContain('"board/"');
});

test("a key cannot be limited to another tenant's bucket", async () => {
  const { admin, tenant } = await setUp();
  await tenant("other", "theirs");

  await expect(admin.keys.create("acme", { buckets: [Bucket, "theirs"] })).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('"theirs" belongs to another tenant'),
  });
  await admin.keys.create("acme", { buckets: [Bucket, "not-yet"] });
});
