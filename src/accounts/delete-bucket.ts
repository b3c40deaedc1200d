import { hasCode } from "../base/errors.ts";
import type { Origin } from "../kernel/command.ts";
import type { Db } from "../kernel/connect.ts";
import { type BucketRef, rangesUnder } from "./folders.ts";

const ABORTED_PER_STEP = 100;
/** Clients that go on beginning uploads could otherwise keep a deletion going for ever. */
const MAX_PASSES = 3;

/** Deletes an empty bucket. Many unfinished uploads are aborted first, a range of keys at a time. */
export async function deleteEmptyBucket(
  { reader, committer }: Db,
  { tenantId, bucketId }: BucketRef,
  { sparesUploads, origin }: { sparesUploads?: boolean; origin?: Origin } = {},
): Promise<null> {
  for (let passes = 0; ; passes++) {
    try {
      return await committer.submit("deleteBucket", tenantId, { bucketId, sparesUploads }, origin);
    } catch (error) {
      if (sparesUploads || passes === MAX_PASSES || !hasCode(error, "BucketHasUploads")) throw error;
    }
    for await (const keyRange of rangesUnder(reader, { tenantId, bucketId }, "", ABORTED_PER_STEP))
      await committer.submit("abortUnfinished", tenantId, { bucketId, keyRange });
  }
}
