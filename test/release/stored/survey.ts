// All that a server tells of a data folder. A fixture records it from the build that made the folder.
import { hash } from "node:crypto";
import { join } from "node:path";
import type { S3 } from "@aws-sdk/client-s3";
import { parseSettings, ROLES, storeLocation } from "../../../src/base/settings.ts";
import { openStore } from "../../../src/content/stores/open.ts";
import { ownFolder } from "../../../src/content/stores/own-folder.ts";
import { RemoteBackups } from "../../../src/features/recovery/remote-backups.ts";

export const ADMIN_TOKEN = "token-of-the-fixture";

/** For the objects under `sse-c/`. */
export const CUSTOMER_KEY = { SSECustomerAlgorithm: "AES256", SSECustomerKey: "k".repeat(32) };

/** The folders of a deployment, by their names in its archive. */
export interface Layout {
  dataDir: string;
  /** The primary store, if it lies outside the data folder and so has a journal. */
  store?: string;
  coldStore?: string;
}

/** What the fixtures' servers are started with. */
export const settingsIn = (root: string, { dataDir, store }: Layout) => ({
  dataDir: join(root, dataDir),
  // Otherwise the secret is the generated one, in the data folder.
  ...(store && { store: join(root, store), secret: "secret-of-the-deployment" }),
  listen: "127.0.0.1:0",
  adminListen: "127.0.0.1:0",
  portalListen: "127.0.0.1:0",
  // Events stay queued, and no webhook is called.
  workers: ROLES.filter((role) => role !== "delivery").join(),
  threads: "1",
  logLevel: "warn",
});

/** The command line keeps backups only in an S3 store. A folder stands in for one here, with the same keys. */
export async function withBackups(
  given: ReturnType<typeof settingsIn>,
  work: (backups: RemoteBackups) => Promise<unknown>,
) {
  const store = await openStore(storeLocation(parseSettings(given)));
  await work(new RemoteBackups(ownFolder(store, "backups"))).finally(() => store.close());
}

export async function surveyAdmin(adminUrl: string, paths: string[]) {
  const answers: Record<string, unknown> = {};
  // A listing is a metered read, which could otherwise reach the usage rows before they are read.
  for (const path of paths.toSorted((a, b) => Number(a.endsWith("/objects")) - Number(b.endsWith("/objects")))) {
    const response = await fetch(`${adminUrl}/admin/v1${path}`, {
      headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    });
    if (response.ok && response.headers.get("content-type")?.includes("json")) answers[path] = await response.json();
  }
  return answers;
}

export async function surveyS3(s3: S3) {
  const buckets: Record<string, unknown> = {};
  for (const { Name: Bucket = "" } of (await s3.listBuckets({})).Buckets ?? []) {
    const { Versions = [], DeleteMarkers = [] } = await s3.listObjectVersions({ Bucket });
    const { Uploads = [] } = await s3.listMultipartUploads({ Bucket });
    const versions = Versions.map(async ({ Key, VersionId, IsLatest }) => {
      const customerKey = Key?.startsWith("sse-c/") ? CUSTOMER_KEY : {};
      const { Body, $metadata, ...described } = await s3.getObject({ Bucket, Key, VersionId, ...customerKey });
      return { Key, IsLatest, ...described, sha256: hash("sha256", await Body!.transformToByteArray()) };
    });
    const uploads = Uploads.map(async ({ Key, UploadId }) => ({
      Key,
      UploadId,
      Parts: (await s3.listParts({ Bucket, Key, UploadId })).Parts,
    }));
    const settings = [
      s3.getBucketTagging,
      s3.getBucketCors,
      s3.getBucketLifecycleConfiguration,
      s3.getBucketPolicy,
      s3.getPublicAccessBlock,
      s3.getBucketEncryption,
      s3.getObjectLockConfiguration,
      s3.getBucketNotificationConfiguration,
    ].map((get) =>
      get.call(s3, { Bucket }).then(
        ({ $metadata, ...setting }) => setting,
        () => ({}),
      ),
    );
    buckets[Bucket] = {
      ...Object.assign({}, ...(await Promise.all(settings))),
      versions: await Promise.all(versions),
      DeleteMarkers,
      uploads: await Promise.all(uploads),
    };
  }
  return JSON.parse(JSON.stringify(buckets));
}
