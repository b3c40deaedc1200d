// Reads a file in pooled blocks. Most reads are of one small object in a pack. Each call on a file wakes a thread, which
// costs more than such a read, so this makes as few as it can.
import fs from "node:fs";
import { promisify } from "node:util";
import { blockPermit, takeBlock } from "../../base/blocks.ts";
import { MAX_SMALL_BYTES } from "../../ledger/content.ts";
import type { ByteRange } from "./store.ts";

const [open, read] = [promisify(fs.open), promisify(fs.read)];
const ignore = () => {};

interface OpenFile {
  descriptor: Promise<number>;
  readers: number;
}

/** Short reads of a file share the opening that is under way. None joins later, so none sees a file that has long gone. */
const opening = new Map<string, OpenFile>();

function openFile(path: string, mayShare: boolean): OpenFile {
  const file = (mayShare && opening.get(path)) || { descriptor: open(path, "r"), readers: 0 };
  if (file.readers++ === 0 && mayShare) {
    const forget = () => opening.delete(path);
    opening.set(path, file);
    file.descriptor.then(forget, forget);
  }
  return file;
}

/** The file stays open until the caller has read to the end, or has left its loop. */
export async function openBlocks(
  path: string,
  range: ByteRange = { startByte: 0, sizeBytes: Infinity },
): Promise<AsyncIterable<Buffer>> {
  const file = openFile(path, range.sizeBytes <= MAX_SMALL_BYTES);
  const descriptor = await file.descriptor;
  return blocksOf(descriptor, range, () => --file.readers === 0 && fs.close(descriptor, ignore));
}

/** Reads one block ahead of its consumer. */
async function* blocksOf(
  descriptor: number,
  { startByte, sizeBytes }: ByteRange,
  release: () => void,
): AsyncGenerator<Buffer> {
  const permit = blockPermit();
  let doneBytes = 0;
  const readNext = async () => {
    const block = takeBlock(permit, sizeBytes - doneBytes);
    const { bytesRead } = await read(descriptor, block, 0, block.length, startByte + doneBytes);
    doneBytes += bytesRead;
    return block.subarray(0, bytesRead);
  };
  let reading = readNext();
  try {
    for (let block = await reading; block.length > 0; block = await reading) {
      if (doneBytes === sizeBytes) return yield block;
      reading = readNext();
      reading.catch(ignore);
      yield block;
    }
  } finally {
    permit.release();
    // Only after the last read, which could otherwise meet another file under the same number.
    reading.then(release, release);
  }
}
