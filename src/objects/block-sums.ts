// A CRC32 of each block of stored bytes. Reads check these: MD5 would take most of their speed, and CRC32C twice the time.
import { crc32 } from "@node-rs/crc32";
import { PlimsollError } from "../base/errors.ts";
import type { ByteRange } from "../blobs/store.ts";

/** Stored sums depend on it, so it never changes. */
const SUMMED_BYTES = 512 * 1024;
const SUM_BYTES = 4;

export const damaged = (place: string, how: string): PlimsollError =>
  new PlimsollError("BlobDamaged", undefined, { cause: `${place} ${how}` });

/** Works out the sums of a stream, however it is cut into chunks. */
export class BlockSummer {
  readonly #sums: number[] = [];
  #roomBytes = 0;

  update(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      const isNewBlock = this.#roomBytes === 0;
      if (isNewBlock) this.#roomBytes = SUMMED_BYTES;
      const piece =
        bytes.length <= this.#roomBytes && done === 0 ? bytes : bytes.subarray(done, done + this.#roomBytes);
      this.#sums.push(crc32(piece, isNewBlock ? 0 : this.#sums.pop()));
      this.#roomBytes -= piece.length;
      done += piece.length;
    }
  }

  digest(encoding: "base64"): string {
    const bytes = Buffer.allocUnsafe(this.#sums.length * SUM_BYTES);
    for (const [index, sum] of this.#sums.entries()) bytes.writeUInt32BE(sum, index * SUM_BYTES);
    return bytes.toString(encoding);
  }
}

/** For bytes that fit in one block. */
export const matchesSum = (bytes: Uint8Array, blockSums: string): boolean =>
  crc32(bytes) === Buffer.from(blockSums, "base64").readUInt32BE();

/**
 * What to read so that a range can be checked. A short range is not worth whole blocks, unless it has the last byte of
 * one. So however a download is cut into ranges, or resumed, it cannot be completed without a check of every block.
 */
export function widened(range: ByteRange, totalBytes: number): ByteRange {
  const startByte = range.startByte - (range.startByte % SUMMED_BYTES);
  const endByte = range.startByte + range.sizeBytes;
  if (endByte < Math.min(totalBytes, startByte + SUMMED_BYTES)) return range;
  const edgeByte = Math.min(totalBytes, Math.ceil(endByte / SUMMED_BYTES) * SUMMED_BYTES);
  return { startByte, sizeBytes: (range.sizeBytes < SUMMED_BYTES ? endByte : edgeByte) - startByte };
}

/** Passes on the chunks of a widened range. One that has the last byte of a block goes only if that block matches its sum. */
export async function* checkedBySums(
  chunks: AsyncIterable<Uint8Array>,
  startByte: number,
  { blockSums, sizeBytes }: { blockSums: string; sizeBytes: number },
  place: string,
): AsyncGenerator<Uint8Array> {
  const sums = Buffer.from(blockSums, "base64");
  let atByte = startByte;
  let sum = 0;
  for await (const chunk of chunks) {
    for (let done = 0; done < chunk.length; ) {
      const index = Math.floor(atByte / SUMMED_BYTES);
      const endByte = Math.min(sizeBytes, (index + 1) * SUMMED_BYTES);
      const piece = chunk.subarray(done, done + endByte - atByte);
      sum = crc32(piece, sum);
      done += piece.length;
      atByte += piece.length;
      if (atByte < endByte) break;
      if (sum !== sums.readUInt32BE(index * SUM_BYTES))
        throw damaged(place, `differs from what was stored, within bytes ${index * SUMMED_BYTES}-${endByte - 1}`);
      sum = 0;
    }
    yield chunk;
  }
}
