import { tenantById } from "../../accounts/queries.ts";
import { BEFORE_ALL_VERSIONS, scanUploads, scanVersions } from "../../accounts/scans.ts";
import { randomId } from "../../base/ids.ts";
import { DAY_MS, dayOf } from "../../base/time.ts";
import type { Job, Turn } from "../../kernel/jobs/job.ts";
import { nextLifecycle } from "./queries.ts";
import { dueAmong, uploadExpiry, type VersionWalk } from "./rules.ts";
import { transition } from "./transition.ts";
import { expireUploads } from "./upload-expiry.ts";
import { BATCH, firstVersion, paced, placeAfter, stretchOf, type VersionPlace } from "./walk.ts";

type BucketRules = NonNullable<Awaited<ReturnType<typeof nextLifecycle>>>;

/** A bucket's versions are walked first, and then its uploads. `after` is the last one seen at `key`. */
type Place = VersionPlace | { key: string; after: string };

async function expireVersions(
  turn: Turn,
  bucket: BucketRules,
  key: string,
  after: number,
  descent: VersionWalk,
): Promise<Place> {
  const { bucketId, revision } = bucket;
  const rules = bucket.rules.filter((rule) => rule.isEnabled && (rule.current || rule.noncurrent));
  const stretch = stretchOf(rules, key, after, BEFORE_ALL_VERSIONS);
  if (!stretch) return { key: "", after: "" };
  const rows = await scanVersions(turn.reader, bucket, stretch);
  const due = await dueAmong(rules, paced(turn.tenantId, rules, rows), descent, turn.nowMs);
  await Promise.all(
    due.map(({ row: { key, versionId, position, tags }, standing }) =>
      turn.submit("expireVersion", {
        bucketId,
        revision,
        key,
        versionId,
        position,
        tags,
        standing,
        markerId: randomId(),
      }),
    ),
  );
  return placeAfter(stretch, rows, descent);
}

async function abortUploads(turn: Turn, bucket: BucketRules, key: string, after: string): Promise<Place | undefined> {
  const { bucketId, revision } = bucket;
  const rules = bucket.rules.filter((rule) => rule.isEnabled && rule.uploadDays);
  const stretch = stretchOf(rules, key, after, "");
  if (!stretch) return undefined;
  const rows = await scanUploads(turn.reader, bucket, stretch);
  const due: typeof rows = [];
  for await (const upload of paced(turn.tenantId, rules, rows))
    if ((uploadExpiry(rules, upload)?.atMs ?? Infinity) <= turn.nowMs) due.push(upload);
  await Promise.all(
    due.map(({ key, uploadId }) => turn.submit("abortDueUpload", { bucketId, revision, key, uploadId })),
  );
  const last = rows[BATCH - 1];
  return { key: last?.key ?? stretch.beforeKey, after: last?.uploadId ?? "" };
}

/** Carries out lifecycle rules as they are set, and after each midnight UTC, which is when things fall due. */
const lifecycle: Job = {
  name: "lifecycle",
  role: "gateway",
  order: 30,
  concurrency: 4,
  irreversible: true,
  goesByDate: true,
  async run(turn) {
    if ((await tenantById(turn.reader, turn.tenantId))?.frozen) return { nextAtMs: (dayOf(turn.nowMs) + 1) * DAY_MS };
    const cursor: { bucketId: string; place?: Place; day: number } = turn.cursor
      ? JSON.parse(turn.cursor)
      : { bucketId: "", day: dayOf(turn.nowMs) };
    const bucket = await nextLifecycle(turn.reader, turn.tenantId, cursor.bucketId);
    if (!bucket) return { nextAtMs: turn.cursor ? (cursor.day + 1) * DAY_MS : null };

    const from = (bucket.bucketId === cursor.bucketId && cursor.place) || firstVersion();
    const place = await ("descent" in from
      ? expireVersions(turn, bucket, from.key, from.after, from.descent)
      : abortUploads(turn, bucket, from.key, from.after));
    // An id with a suffix sorts after that bucket and before the next, so the cursor moves on.
    return {
      cursor: JSON.stringify({ bucketId: place ? bucket.bucketId : `${bucket.bucketId}+`, place, day: cursor.day }),
    };
  },
};

export const jobs = [expireUploads, lifecycle, transition];
