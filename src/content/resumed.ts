// Reads a range from a store, and asks again for the rest if the store cuts its reply off.
import { hasCode, PlimsollError } from "../base/errors.ts";
import { type ByteRange, storeError } from "./stores/store.ts";

/** How many replies in a row may break before their first byte. */
const MAX_EMPTY_REPLIES = 3;
/** A store that falls silent sooner than this is not asked again, since the client would give up meanwhile. */
const MIN_BYTES_PER_TIMEOUT = 64 * 1024;

/** Exactly the bytes of the range. A reply that ends cleanly at another length means that the blob is not whole. */
export async function* resumedRead(
  get: (range: ByteRange) => Promise<AsyncIterable<Uint8Array>>,
  { startByte, sizeBytes }: ByteRange,
  place: string,
): AsyncGenerator<Uint8Array> {
  let doneBytes = 0;
  for (let emptyReplies = 0; doneBytes < sizeBytes; ) {
    const resumedAt = doneBytes;
    const stream = await get({ startByte: startByte + doneBytes, sizeBytes: sizeBytes - doneBytes });
    try {
      for await (const chunk of stream) {
        doneBytes += chunk.length;
        if (doneBytes > sizeBytes) break;
        yield chunk;
      }
      break;
    } catch (error) {
      emptyReplies = doneBytes > resumedAt ? 0 : emptyReplies + 1;
      const isStalled = hasCode(error, "UND_ERR_BODY_TIMEOUT") && doneBytes - resumedAt < MIN_BYTES_PER_TIMEOUT;
      if (isStalled || emptyReplies === MAX_EMPTY_REPLIES) throw storeError(error);
    }
  }
  if (doneBytes !== sizeBytes)
    throw new PlimsollError("BlobMissing", undefined, { cause: `${place} has the wrong size` });
}
