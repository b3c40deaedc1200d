// Reads stored bytes so that none is passed on before the whole of its block has matched its sum.
import { crc32 } from "@node-rs/crc32";
import { lend } from "../base/blocks.ts";
import { PlimsollError } from "../base/errors.ts";
import { semaphore } from "../base/semaphore.ts";
import { sharedWords } from "../base/shared-words.ts";
import { BlockSummer, BlockSums, SHORT_BLOCK_BYTES, SHORT_SPAN_BYTES } from "./block-sums.ts";
import type { ByteRange } from "./stores/store.ts";

/** A stalled download keeps its block in memory, so only this many downloads at once may hold long blocks. */
const longBlockPermit = semaphore(256, sharedWords("long checked blocks", 1));

/** Bytes that have one list of sums: a blob, all the pieces of a form's file, or an adopted object. */
export interface Extent {
  /** Identifies the extent in error messages. It is unique. */
  place: string;
  sizeBytes: number;
  /** Whether the chunks come from `takeBlock`, and should be returned to the pool after use. */
  isPooled: boolean;
  /** Exactly the bytes of a range, unchecked. The chunks are the caller's to keep. */
  fetch(range: ByteRange): AsyncIterable<Uint8Array>;
}

export const damaged = (place: string, how: string): PlimsollError =>
  new PlimsollError("BlobDamaged", undefined, { cause: `${place} ${how}` });

export const wholeOf = ({ sizeBytes }: { sizeBytes: number }): ByteRange => ({ startByte: 0, sizeBytes });

/** The part of `range` that lies within `outer`, counted from the start of `outer`. */
export function overlapOf(outer: ByteRange, range: ByteRange): ByteRange {
  const startByte = Math.max(0, range.startByte - outer.startByte);
  const endByte = Math.min(outer.sizeBytes, range.startByte + range.sizeBytes - outer.startByte);
  return { startByte, sizeBytes: Math.max(0, endByte - startByte) };
}

export async function drain(chunks: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const _ of chunks);
}

/** The range must not be empty. Each chunk is valid only until the next is requested. */
export async function* checkedRead(extent: Extent, digest: string, range: ByteRange): AsyncGenerator<Uint8Array> {
  const sums = new BlockSums(digest, extent.sizeBytes);
  const permit = longBlockPermit();
  const fitsInMemory = range.sizeBytes <= SHORT_BLOCK_BYTES || !sums.hasLongBlockIn(range) || permit.tryAcquire();
  try {
    yield* fitsInMemory ? readOnce(extent, sums, range) : readTwice(extent, sums, range);
  } finally {
    permit.release();
  }
}

async function* readOnce(extent: Extent, sums: BlockSums, range: ByteRange): AsyncGenerator<Uint8Array> {
  const fetched = sums.widened(range);
  const held: { piece: Uint8Array; endByte: number }[] = [];
  let atByte = fetched.startByte;
  let checkedToByte = atByte;
  let sum = 0;
  for await (const chunk of extent.fetch(fetched)) {
    const { startByte, sizeBytes } = overlapOf({ startByte: atByte, sizeBytes: chunk.length }, range);
    if (sizeBytes > 0)
      held.push({ piece: chunk.subarray(startByte, startByte + sizeBytes), endByte: atByte + chunk.length });

    for (let done = 0; done < chunk.length; ) {
      const block = sums.blockAt(atByte);
      const piece = chunk.subarray(done, done + block.endByte - atByte);
      sum = crc32(piece, sum);
      done += piece.length;
      atByte += piece.length;
      if (atByte < block.endByte) break;
      if (sum !== sums.sumOf(block))
        throw damaged(extent.place, `differs from what was stored, within bytes ${block.startByte}-${atByte - 1}`);
      checkedToByte = atByte;
      sum = 0;
    }

    const checked = held.splice(0, held.findLastIndex(({ endByte }) => endByte <= checkedToByte) + 1);
    for (const { piece } of checked) yield* extent.isPooled ? lend(piece) : [piece];
  }
}

/**
 * Reads twice, so that no long block stays in memory while the consumer is slow. The first pass verifies a span of long
 * blocks and computes short-block sums. The second pass is verified against those.
 */
async function* readTwice(extent: Extent, sums: BlockSums, range: ByteRange): AsyncGenerator<Uint8Array> {
  const endByte = range.startByte + range.sizeBytes;
  for (let startByte = range.startByte; startByte < endByte; startByte += SHORT_SPAN_BYTES) {
    const span = { startByte, sizeBytes: Math.min(SHORT_SPAN_BYTES, endByte - startByte) };
    const summer = new BlockSummer();
    for await (const chunk of readOnce(extent, sums, span)) summer.update(chunk);
    const again: Extent = {
      ...extent,
      place: `${extent.place}, read again from byte ${startByte},`,
      fetch: (inner) => extent.fetch({ ...inner, startByte: span.startByte + inner.startByte }),
    };
    yield* readOnce(again, new BlockSums(summer.digest(), span.sizeBytes), wholeOf(span));
  }
}
