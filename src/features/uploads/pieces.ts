// Cuts the body of one request into pieces. A store must be told each blob's length before its first byte, so a piece
// that is streamed is lost if the connection breaks, while one that is gathered in memory can be stored at any length.
import { type Permit, semaphore } from "../../base/semaphore.ts";
import { sharedWords } from "../../base/shared-words.ts";
import type { Chunks } from "../../content/payload.ts";
import { StreamSplitter } from "../../objects/stream-splitter.ts";
import { S3_MIN_PART_BYTES } from "./piece-rules.ts";

/** A piece takes about this long at most, which bounds the work that a crash or a silent loss of the network undoes. */
const PIECE_MS = 10_000;
/** A streamed piece is at most this share of what the slot has received so far. */
const STREAMED_SHARE = 1 / 4;
const MIN_STREAMED_BYTES = 2 ** 20;
const MAX_STREAMED_BYTES = 2 ** 30;

/** Only this many requests at once gather more than `SMALL_PIECE_BYTES`. */
const gatheringPermit = semaphore(12, sharedWords("gathered pieces", 1));
const SMALL_PIECE_BYTES = 128 * 1024;

export interface NewBytes {
  sizeBytes: number;
  open(): Chunks;
}

/**
 * Each piece must be read to its end before the next is asked for. If `chunks` fails, what had arrived is yielded
 * before the failure is thrown. `lengthBytes` is Infinity if the request does not declare it, and
 * `offsetBytes` is what the slot had before it.
 */
export async function* piecesOf(
  chunks: AsyncIterable<Uint8Array>,
  lengthBytes: number,
  offsetBytes: number,
): AsyncGenerator<NewBytes> {
  let failure: { error: unknown } | undefined;
  async function* untilFailure() {
    try {
      yield* chunks;
    } catch (error) {
      failure = { error };
    }
  }
  const source = untilFailure();
  const body = new StreamSplitter(source);
  const permit = gatheringPermit();
  const begunAtMs = performance.now();
  try {
    for (let takenBytes = 0; await body.hasMore(); permit.release()) {
      const bytesPerMs = takenBytes / (1 + performance.now() - begunAtMs);
      const pacedBytes = Math.min((offsetBytes + takenBytes) * STREAMED_SHARE, bytesPerMs * PIECE_MS);
      const piece = await nextPiece(body, permit, lengthBytes - takenBytes, Math.floor(pacedBytes));
      takenBytes += piece.sizeBytes;
      yield piece;
    }
    if (failure) throw failure.error;
  } finally {
    permit.release();
    // This lets go of the request, so that it can be drained. Not awaited: it may wait for the client's next bytes.
    source.return().catch(() => {});
  }
}

async function nextPiece(body: StreamSplitter, permit: Permit, restBytes: number, pacedBytes: number) {
  /** A short remainder joins the piece, since it would otherwise be stored and then merged. */
  const fitted = (sizeBytes: number) => (restBytes < 1.5 * sizeBytes ? restBytes : sizeBytes);
  const streamed = (sizeBytes: number) => ({ sizeBytes, open: () => body.take(sizeBytes) });
  const gathered = async (sizeBytes: number) => {
    const bytes = await body.gather(sizeBytes, PIECE_MS);
    return { sizeBytes: bytes.length, open: () => [bytes] };
  };
  const canStream = restBytes !== Infinity;
  if (restBytes <= SMALL_PIECE_BYTES) return gathered(restBytes);
  if (!(canStream && pacedBytes >= S3_MIN_PART_BYTES) && permit.tryAcquire())
    return gathered(fitted(S3_MIN_PART_BYTES));
  if (!canStream) return gathered(SMALL_PIECE_BYTES);
  return streamed(fitted(Math.min(MAX_STREAMED_BYTES, Math.max(MIN_STREAMED_BYTES, pacedBytes))));
}
