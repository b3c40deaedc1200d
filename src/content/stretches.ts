// Where some consecutive bytes lie in a store. It is plain data, so that another thread can fetch them.
import { overlapOf } from "./checked-read.ts";
import { resumedRead } from "./resumed.ts";
import type { BlobStore, ByteRange } from "./stores/store.ts";

/** A whole blob, or an object's share of a pack. */
export interface Stretch extends ByteRange {
  key: string;
  /** Names it in error messages. */
  place: string;
}

/** Of consecutive pieces, each that a range overlaps, with the overlapping byte range. */
export function overlapsOf<Piece extends { sizeBytes: number }>(pieces: Piece[], range: ByteRange) {
  const overlaps: [Piece, ByteRange][] = [];
  let startByte = 0;
  for (const piece of pieces) {
    const overlap = overlapOf({ startByte, sizeBytes: piece.sizeBytes }, range);
    if (overlap.sizeBytes > 0) overlaps.push([piece, overlap]);
    startByte += piece.sizeBytes;
  }
  return overlaps;
}

export async function* fetchStretches(
  store: BlobStore,
  stretches: Stretch[],
  range: ByteRange,
): AsyncGenerator<Uint8Array> {
  for (const [{ key, place, startByte }, overlap] of overlapsOf(stretches, range))
    yield* resumedRead((rest) => store.get(key, rest), { ...overlap, startByte: startByte + overlap.startByte }, place);
}
