// What goes into a fixture. A schema that stores something new adds a filling for it.
import type { S3 } from "@aws-sdk/client-s3";
import type { Credentials } from "../../../src/base/sigv4.ts";
import type { PlimsollClient } from "../../../src/client/index.ts";
import { CUSTOMER_KEY } from "./survey.ts";

interface Tools {
  admin: PlimsollClient;
  s3: S3;
  credentials: Credentials;
  /** The folder for a second store, if this fixture has one. */
  coldStore: string | undefined;
  /** Moves the clock on, and lets the workers do all that has come due. */
  pass(ms: number): Promise<void>;
  /** What each path parameter of the admin API is when the folder is surveyed. */
  names: Record<string, string>;
  /** Tokens and URLs that were handed out, and must go on working. */
  handles: Record<string, string>;
}

const [KiB, MiB, HOUR_MS] = [2 ** 10, 2 ** 20, 3_600_000];

/** It repeats, so that the archive is small. */
const bytes = (size: number, word: string) => Buffer.alloc(size, `${word} `);

async function accounts({ admin, credentials, names, handles }: Tools) {
  await admin.plans.put("team", {
    monthlyWorkUnits: 500,
    monthlyEgressBytes: 2 ** 30,
    bucketQuota: { maxObjects: 90 },
  });
  await admin.tenants.create({ name: "acme", plan: "team", email: "ops@example.com", externalId: "cus_1" });
  await admin.tenantQuota.replace("acme", { totalMaxBytes: 20 * MiB, maxBuckets: 5 });
  await admin.keys.create("acme", credentials);
  await admin.keys.create("acme", { buckets: ["files"], prefixes: ["in/"], actions: ["read"] });
  for (const name of ["files", "versioned", "packed", "secret", "locked"]) await admin.buckets.create("acme", name);
  await admin.bucketQuota.replace("files", { maxBytes: 6 * MiB, maxBytesByKind: { image: MiB } });
  await admin.tenants.create({ name: "departed" });
  await admin.tenants.delete("departed");
  handles.token = (await admin.tokens.create({ name: "invoices", role: "billing", tenant: "acme" })).token;
  Object.assign(names, { tenant: "acme", bucket: "files", plan: "team", month: "2027-01" });
}

async function objects({ s3, pass }: Tools) {
  const described = { ContentType: "text/plain", CacheControl: "max-age=60", Metadata: { author: "acme" } };
  await s3.putObject({ Bucket: "files", Key: "notes/é 😀.txt", Body: "small", ...described });
  await s3.putObject({ Bucket: "files", Key: "empty", Body: Buffer.alloc(0) });
  await s3.putObject({
    Bucket: "files",
    Key: "cold",
    Body: bytes(70 * KiB, "cold"),
    StorageClass: "GLACIER",
    ChecksumAlgorithm: "SHA256",
  });
  const upload = async (Key: string, sizes: number[]) => {
    const { UploadId } = await s3.createMultipartUpload({ Bucket: "files", Key, ...described });
    const at = { Bucket: "files", Key, UploadId };
    const Parts = [];
    for (const [index, size] of sizes.entries()) {
      const { ETag } = await s3.uploadPart({ ...at, PartNumber: index + 1, Body: bytes(size, `part-${index}`) });
      Parts.push({ PartNumber: index + 1, ETag });
    }
    return { ...at, MultipartUpload: { Parts } };
  };
  await s3.completeMultipartUpload(await upload("multipart", [5 * MiB, KiB]));
  await upload("open", [KiB]);

  const at = { Bucket: "versioned", Key: "report" };
  await s3.putObject({ ...at, Body: "before versioning" });
  await s3.putBucketVersioning({ ...at, VersioningConfiguration: { Status: "Enabled" } });
  for (const Body of [bytes(70 * KiB, "first"), "second"]) {
    await s3.putObject({ ...at, Body });
    await (await s3.getObject(at)).Body!.transformToByteArray();
    await pass(40 * HOUR_MS);
  }
  await s3.putObject({ ...at, Key: "hidden", Body: "hidden" });
  await s3.deleteObject({ ...at, Key: "hidden" });
}

async function slots({ admin, names, handles }: Tools) {
  const ready = await admin.slots.create("files", { key: "in/ready", declaredBytes: 5, contentType: "image/png" });
  await fetch(ready.url, { method: ready.method, headers: ready.headers, body: "ready" });
  await admin.slots.cancel((await admin.slots.create("files", { key: "in/cancelled", declaredBytes: 1 })).id);
  const pending = await admin.slots.create("files", { key: "in/pending", declaredBytes: 7 });
  const grant = await admin.grants.create("files", { prefix: "drop/", maxUploads: 3 });
  Object.assign(names, { slot: pending.id, grant: grant.id });
  Object.assign(handles, { slotPath: new URL(pending.url).pathname, grantToken: grant.token });
}

async function rules({ admin, s3 }: Tools) {
  const Bucket = "files";
  await admin.folders.update(Bucket, "notes/", { maxBytes: MiB });
  await admin.folders.update(Bucket, "users/*/", { maxObjects: 5 });
  await s3.putObject({ Bucket, Key: "users/one/tagged", Body: "tagged", Tagging: "kind=sample" });
  await s3.putBucketTagging({ Bucket, Tagging: { TagSet: [{ Key: "team", Value: "design" }] } });
  await s3.putBucketCors({
    Bucket,
    CORSConfiguration: { CORSRules: [{ AllowedMethods: ["GET"], AllowedOrigins: ["*"] }] },
  });
  const Rules = [{ ID: "old", Status: "Enabled" as const, Filter: { Prefix: "users/" }, Expiration: { Days: 400 } }];
  await s3.putBucketLifecycleConfiguration({ Bucket, LifecycleConfiguration: { Rules } });
}

async function prices({ admin }: Tools) {
  const rate = { price: "2000", per: "GB" as const };
  const minimums = { minimumBytes: MiB, minimumDays: 30, minimumObjectBytes: 128 * KiB };
  await admin.plans.put("team", {
    monthlyWorkUnits: 500,
    storageClasses: ["STANDARD", "GLACIER"],
    maxLockDays: 400,
    prices: {
      currency: "EUR",
      monthlyFee: "5",
      storage: {
        default: { ...rate, tiers: [{ above: MiB, price: "1000" }] },
        GLACIER: { ...rate, ...minimums, retrieval: rate },
      },
      writes: { price: "1", per: 10 },
      reads: { price: "1", per: 100 },
      bytesOut: { ...rate, includedPerStoredByte: "3" },
    },
  });
  await admin.issuer.update({ name: "Example Hosting", numberPrefix: "N" });
}

async function secondStore({ admin, coldStore }: Tools) {
  if (coldStore) await admin.stores.put("cold", { location: coldStore, classes: ["GLACIER"] });
}

async function events({ admin, s3, names }: Tools) {
  const url = "https://hooks.invalid/";
  names.webhook = (
    await admin.webhooks.create({ url, types: ["object.created"], bucket: "files", prefix: "notes/" })
  ).id;
  const { arn } = await admin.webhooks.create({ url, types: ["s3.notification"], tenant: "acme" });
  await s3.putBucketNotificationConfiguration({
    Bucket: "packed",
    NotificationConfiguration: { QueueConfigurations: [{ QueueArn: arn!, Events: ["s3:ObjectRemoved:*"] }] },
  });
}

async function encrypted({ admin, s3 }: Tools) {
  const Bucket = "secret";
  await s3.putObject({ Bucket, Key: "sse-c/small", Body: "the customer's key", ...CUSTOMER_KEY });
  await admin.encryption.set(Bucket, true);
  await s3.putObject({ Bucket, Key: "small", Body: "the server's key" });
  const { UploadId } = await s3.createMultipartUpload({ Bucket, Key: "multipart" });
  const at = { Bucket, Key: "multipart", UploadId };
  const { ETag } = await s3.uploadPart({ ...at, PartNumber: 1, Body: bytes(KiB, "secret") });
  await s3.completeMultipartUpload({ ...at, MultipartUpload: { Parts: [{ PartNumber: 1, ETag }] } });
}

async function locks({ s3 }: Tools) {
  const Bucket = "locked";
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  const Rule = { DefaultRetention: { Mode: "COMPLIANCE" as const, Days: 365 } };
  await s3.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: "Enabled", Rule } });
  await s3.putObject({ Bucket, Key: "retained", Body: "retained" });
  await s3.putObject({ Bucket, Key: "held", Body: "held", ObjectLockLegalHoldStatus: "ON" });
}

async function sharing({ admin, s3 }: Tools) {
  await admin.tenants.update("acme", { mayPublish: true });
  const Statement = [{ Effect: "Allow", Principal: "*", Action: "s3:GetObject", Resource: "arn:aws:s3:::packed/1" }];
  await s3.putBucketPolicy({ Bucket: "packed", Policy: JSON.stringify({ Version: "2012-10-17", Statement }) });
  await s3.putPublicAccessBlock({ Bucket: "secret", PublicAccessBlockConfiguration: { BlockPublicPolicy: true } });
  await admin.keys.revoke("acme", (await admin.keys.create("acme")).accessKeyId);
}

/** Enough small objects to be packed, with those before them. The pack then gets dead bytes. */
async function packs({ s3, pass }: Tools) {
  for (const Key of "12345") await s3.putObject({ Bucket: "packed", Key, Body: bytes(60 * KiB, Key) });
  await pass(HOUR_MS);
  await s3.deleteObject({ Bucket: "packed", Key: "3" });
}

async function closedMonth({ admin }: Tools) {
  await admin.statements.charge("acme", "2027-01", { amount: "19.99", reason: "Set-up" });
  await admin.statements.credit("acme", "2027-01", { amount: "2.50", reason: "Outage" });
  await admin.statements.close("2027-01");
}

async function owners({ admin, handles }: Tools) {
  handles.ownerToken = (await admin.tokens.create({ name: "owner", role: "owner", tenant: "acme" })).token;
  await admin.limitsSetBy("owner").bucketQuota.replace("packed", { maxBytes: MiB });
  handles.invitation = (await admin.invitations.create("acme", { email: "ann@example.com" })).url!;
}

async function resumableSlot({ admin, handles }: Tools) {
  const { url } = await admin.slots.create("packed", { key: "resumed", declaredBytes: 12, resumable: true });
  await patchSlot(url, 0, "first ");
  handles.resumablePath = new URL(url).pathname;
}

export async function patchSlot(url: string, offset: number, body: string): Promise<void> {
  const headers = {
    "tus-resumable": "1.0.0",
    "content-type": "application/offset+octet-stream",
    "upload-offset": String(offset),
  };
  const response = await fetch(url, { method: "PATCH", headers, body });
  if (!response.ok) throw new Error(await response.text());
}

/** In the order in which they are made. `objects` moves the clock into the next month. */
export const FILLINGS = [
  accounts,
  prices,
  rules,
  secondStore,
  events,
  encrypted,
  locks,
  sharing,
  packs,
  objects,
  closedMonth,
  owners,
  slots,
  resumableSlot,
];
