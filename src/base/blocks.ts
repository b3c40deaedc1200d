// The memory that large bodies pass through. Fresh memory for each block would cost them a third of their speed.
export const BLOCK_BYTES = 512 * 1024;
const MAX_SPARE_BLOCKS = 32;

const spare: ArrayBuffer[] = [];

/** Starts at the beginning of memory that nothing else uses, so it can be moved to another thread. */
export function takeBlock(sizeBytes: number): Buffer {
  return Buffer.from(spare.pop() ?? Buffer.allocUnsafeSlow(BLOCK_BYTES).buffer, 0, sizeBytes);
}

/** Lends a block to the consumer of a generator, and reuses it once that asks for more. */
export function* lend<Block extends Uint8Array>(block: Block): Generator<Block> {
  yield block;
  if (spare.length < MAX_SPARE_BLOCKS) spare.push(block.buffer as ArrayBuffer);
}
