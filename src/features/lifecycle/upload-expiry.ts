import { uploadsByIdleness } from "../../accounts/leftovers.ts";
import { tenantById } from "../../accounts/queries.ts";
import { DAY_MS } from "../../base/time.ts";
import type { Job, Turn } from "../../kernel/jobs/job.ts";
import { ABANDONED_UPLOAD_MS } from "../../ledger/unfinished.ts";
import { nextLifecycle } from "./queries.ts";
import { uploadExpiry as expiryByRule } from "./rules.ts";
import { paced } from "./walk.ts";

const BATCH = 256;

type Idle = Awaited<ReturnType<typeof uploadsByIdleness>>[number];

const deadlineOf = ({ activeAtMs }: Idle) => activeAtMs + ABANDONED_UPLOAD_MS;

/** The uploads that no lifecycle rule covers. The others keep the deadline that their rule gave the client. */
async function withoutRule({ reader, tenantId }: Turn, uploads: Idle[]): Promise<Idle[]> {
  const unruled: Idle[] = [];
  for (const bucketId of new Set(uploads.map((upload) => upload.bucketId))) {
    const governed = await nextLifecycle(reader, tenantId, bucketId);
    const rules = governed?.bucketId === bucketId ? governed.rules : [];
    const own = uploads.filter((upload) => upload.bucketId === bucketId);
    for await (const upload of paced(tenantId, rules, own)) if (!expiryByRule(rules, upload)) unruled.push(upload);
  }
  return unruled;
}

/** Aborts multipart uploads that have had no new part for a week. Its cursor counts those left to lifecycle rules. */
export const expireUploads: Job = {
  name: "upload-expiry",
  role: "gateway",
  order: 20,
  irreversible: true,
  goesByDate: true,
  concurrency: 32,
  async run(turn) {
    if ((await tenantById(turn.reader, turn.tenantId))?.frozen) return { nextAtMs: turn.nowMs + DAY_MS };
    const spared = Number(turn.cursor);
    const uploads = await uploadsByIdleness(turn.reader, turn.tenantId, BATCH, spared);
    const idle = uploads.filter((upload) => deadlineOf(upload) <= turn.nowMs);
    const abandoned = await withoutRule(turn, idle);
    await Promise.all(abandoned.map((upload) => turn.submit("expireUpload", upload)));
    if (idle.length > 0) return { cursor: String(spared + idle.length - abandoned.length) };

    // Uploads that a rule covers are checked again in a day, since the rule may be removed.
    const nextAtMs = Math.min(uploads[0] ? deadlineOf(uploads[0]) : Infinity, spared ? turn.nowMs + DAY_MS : Infinity);
    return { nextAtMs: nextAtMs === Infinity ? null : nextAtMs };
  },
};
