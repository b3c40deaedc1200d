import { uploadsByIdleness } from "../../db/queries/leftovers.ts";
import { ABANDONED_UPLOAD_MS } from "../../ledger/unfinished.ts";
import { expireDue, type Job } from "../job.ts";

const BATCH = 256;

/** Aborts multipart uploads that have had no new part for a week. */
export const uploadExpiry: Job = {
  name: "upload-expiry",
  role: "gateway",
  irreversible: true,
  concurrency: 32,
  run: async (turn) =>
    expireDue(
      turn,
      await uploadsByIdleness(turn.reader, turn.tenantId, BATCH),
      (upload) => upload.activeAtMs + ABANDONED_UPLOAD_MS,
      (upload) => turn.submit("expireUpload", upload),
    ),
};
