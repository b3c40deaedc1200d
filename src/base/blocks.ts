// A pool of buffers for large bodies. Allocating each block afresh would cut throughput by a third.
import { type Permit, semaphore } from "./semaphore.ts";

export const LARGE_BLOCK_BYTES = 512 * 1024;
export const SMALL_BLOCK_BYTES = 32 * 1024;
const MAX_SPARE_BLOCKS = 32;

/** Only this many transfers at once on a thread get large blocks. One that stalls gives its permit back. */
export const blockPermit = semaphore(64);

const spareLarge: ArrayBuffer[] = [];
const spareSmall: ArrayBuffer[] = [];

/**
 * Returns a block of at most `maxBytes`. It starts at offset 0 of its own ArrayBuffer, so it can be transferred to
 * another thread.
 */
export function takeBlock(permit: Permit, maxBytes: number): Buffer {
  const isLarge = maxBytes > SMALL_BLOCK_BYTES && permit.tryAcquire();
  const sizeBytes = isLarge ? LARGE_BLOCK_BYTES : SMALL_BLOCK_BYTES;
  const memory = (isLarge ? spareLarge : spareSmall).pop() ?? Buffer.allocUnsafeSlow(sizeBytes).buffer;
  return Buffer.from(memory, 0, Math.min(sizeBytes, maxBytes));
}

/** Yields a block, and reuses its memory once the consumer asks for the next. */
export function* lend<Block extends Uint8Array>(block: Block): Generator<Block> {
  yield block;
  giveBack(block.buffer as ArrayBuffer);
}

export function giveBack(memory: ArrayBuffer): void {
  const spare = memory.byteLength === LARGE_BLOCK_BYTES ? spareLarge : spareSmall;
  if (spare.length < MAX_SPARE_BLOCKS) spare.push(memory);
  // The suspended generators of a stalled transfer keep stale references, so the memory is detached from them.
  else structuredClone(memory, { transfer: [memory] });
}
