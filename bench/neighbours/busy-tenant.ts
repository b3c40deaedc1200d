// The busy tenant: one bucket with the most rows, and one with the most rules.
import { randomBytes } from "node:crypto";
import { fill } from "../fill.ts";
import { ask, type Body, bodyOf, KiB, MiB, type Target } from "../load.ts";
import { scaled } from "../scale.ts";
import type { Plimsoll } from "../targets.ts";
import { DOCUMENTS, LONG_HEADERS, LONG_KEY, RULED, rulePrefix, times, xmlBody } from "./documents.ts";

export const BUSY = "busy";
export const CROWDED = "crowded";
export const PARTS = 10_000;

export const SMALL = bodyOf(randomBytes(4 * KiB));
export const LARGE = bodyOf(randomBytes(16 * MiB));
const PART = bodyOf(randomBytes(5 * MiB));

/** A bucket, with a version of `LONG_KEY` and an upload to that key which has all its parts. */
export interface BusyBucket extends Target {
  bucket: string;
  versionId: string;
  uploadId: string;
  /** The upload that became the object `parts`. */
  completedId: string;
}

export type BusyTenant = Awaited<ReturnType<typeof fillBusyTenant>>;

export const completionOf = (lastEtag = PART.md5): Body =>
  xmlBody({
    CompleteMultipartUpload: {
      Part: times(PARTS, (index) => ({ PartNumber: index + 1, ETag: index + 1 < PARTS ? PART.md5 : lastEtag })),
    },
  });

/** Sets one of the ruled bucket's documents, if there is one for that sub-resource. */
export async function configure(target: Target, subresource: string): Promise<void> {
  const body = DOCUMENTS[`PUT /bucket?${subresource}`];
  if (body) await ask(target, { method: "PUT", query: { [subresource]: "" }, body });
}

async function beginUpload(target: Target, key: string, headers: Record<string, string>): Promise<string> {
  const reply = await ask(target, { method: "POST", key, query: { uploads: "" }, headers });
  return /<UploadId>(\w+)/.exec(reply)?.[1] ?? "";
}

async function uploadWithPart(target: Target, key: string): Promise<string> {
  const uploadId = await beginUpload(target, key, { "x-amz-checksum-algorithm": "CRC64NVME" });
  await ask(target, { method: "PUT", key, query: { partNumber: "1", uploadId }, body: PART });
  return uploadId;
}

async function openBucket(target: Target & { bucket: string }, subresources: string[]): Promise<BusyBucket> {
  await ask(target, { method: "PUT" });
  for (const subresource of ["versioning", "object-lock", ...subresources]) await configure(target, subresource);
  await ask(target, { method: "PUT", key: "large", body: LARGE });
  await ask(target, { method: "PUT", key: LONG_KEY, headers: LONG_HEADERS, body: SMALL });
  for (const subresource of ["retention", "legal-hold"]) {
    const body = DOCUMENTS[`PUT /bucket/key?${subresource}`];
    await ask(target, { method: "PUT", key: LONG_KEY, query: { [subresource]: "" }, body });
  }
  const versions = await ask(target, { method: "GET", query: { versions: "", prefix: LONG_KEY } });
  return {
    ...target,
    versionId: /<VersionId>(\w+)/.exec(versions)?.[1] ?? "",
    uploadId: await uploadWithPart(target, LONG_KEY),
    completedId: await uploadWithPart(target, "parts"),
  };
}

export async function fillBusyTenant(server: Plimsoll) {
  const { admin, port, dataDir } = server;
  await admin.tenants.create({ name: BUSY });
  const target = { name: "The busy tenant", port, credentials: await admin.keys.create(BUSY) };
  const crowded = await openBucket({ ...target, bucket: CROWDED }, []);
  const ruled = await openBucket({ ...target, bucket: RULED }, ["encryption"]);
  const full = { ...target, bucket: "full" };
  await ask(full, { method: "PUT" });
  await admin.bucketQuota.replace(full.bucket, { maxBytes: 1 });

  // The objects that are copied are empty, and so have no bodies for the mover to look for.
  for (const key of ["model", "versions/key", "versions/key"]) await ask(crowded, { method: "PUT", key });
  await ask(crowded, { method: "DELETE", key: "markers/key" });
  await ask(ruled, { method: "PUT", key: "ruled-model", headers: LONG_HEADERS });
  await beginUpload(crowded, "uploads/", LONG_HEADERS);
  const rows = multiplyRows(dataDir);

  const body = completionOf();
  for (const bucket of [crowded, ruled])
    await ask(bucket, { method: "POST", key: "parts", query: { uploadId: bucket.completedId }, body });
  for (const route of Object.keys(DOCUMENTS)) await configure(ruled, route.replace("PUT /bucket?", ""));
  const { token } = await admin.tokens.create({ name: "owner", role: "owner", tenant: BUSY });
  return { server, crowded, ruled, full, token, ...rows };
}

/** Returns the ids of some versions of `versions/key`, and some open uploads, for the floods that remove them. */
function multiplyRows(dataDir: string) {
  let versionIds: string[] = [];
  let uploads: { key: string; uploadId: string }[] = [];
  fill(dataDir, (filler) => {
    const { db } = filler;
    const objects = (model: string, count: number, key: string) =>
      filler.copy("objects", `key = '${model}'`, count, { key, content_id: "lower(hex(randomblob(14)))" });
    objects("model", 4000, "printf('tree/%04d/%d', (n - 1) / 4, n)");
    objects("model", scaled(200_000), "printf('users/%06d/%d', n / 10, n)");
    objects("model", 1000, `printf('long/%s%04d', '${"&".repeat(1015)}', n)`);
    objects("ruled-model", 1500, `printf('%s%04d', '${rulePrefix(0).slice(0, -4)}', n)`);

    const older = { position: "position - n", version_id: "printf('%012x', n - position) || substr(version_id, 13)" };
    const versions = scaled(100_000);
    filler.copy("history", "key = 'versions/key'", versions, older);
    db.exec(`update objects set position = position - ${versions} where key = 'versions/key'`);
    filler.copy("history", "key = 'markers/key'", scaled(300_000), older);
    filler.copy("uploads", "key = 'uploads/'", scaled(40_000), {
      key: "printf('uploads/%05d/key', n)",
      upload_id: "printf('%028x', n)",
    });
    // All of an upload's parts name one blob.
    filler.copy("parts", "true", PARTS - 1, { part_number: "n + 1" });
    for (const table of ["uploads", "buckets", "tenants"])
      db.exec(`update ${table} set part_bytes = part_bytes * ${PARTS}`);
    filler.recount();
    db.exec(`update buckets set open_uploads =
      (select count(*) from uploads where (tenant_id, bucket_id) = (buckets.tenant_id, buckets.bucket_id))`);

    const ids = db.prepare<[], string>("select version_id from history where key = 'versions/key' limit 20000");
    versionIds = ids.pluck().all();
    uploads = db
      .prepare<[], (typeof uploads)[number]>(
        "select key, upload_id as uploadId from uploads where key like 'uploads/%' limit 2000",
      )
      .all();
  });
  return { versionIds, uploads };
}
