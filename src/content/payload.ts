// An incoming body: limited to its declared length, hashed, and checked against the sender's checksums.

import { blockPermit, giveBack, LARGE_BLOCK_BYTES, SMALL_BLOCK_BYTES, takeBlock } from "../base/blocks.ts";
import { PlimsollError } from "../base/errors.ts";
import { withPauses } from "../base/pauses.ts";
import type { Permit } from "../base/semaphore.ts";
import { MAX_UPLOAD_BYTES } from "../ledger/limits.ts";
import type { ChecksumAlgorithm, Digests } from "../ledger/rows.ts";
import { encryptWhole } from "./encryption/hasher.ts";
import { type CipherKey, concealed } from "./encryption/key.ts";
import { type HashName, type Sums, sumsOf } from "./hasher.ts";

/** Stores time out idle uploads, so a slow client's bytes are forwarded before a block is full. */
const MAX_BLOCK_AGE_MS = 1000;

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** All in base64. A `checksum` that comes in a trailer is filled in by the time that the chunks end. */
export interface Claims {
  md5?: string | undefined;
  sha256?: string | undefined;
  checksum?: string | undefined;
}

export interface Payload {
  /** Infinity if it is not known, which `readWhole` cannot take. */
  sizeBytes: number;
  /** The sender is waiting for `100 Continue`, which `open` sends. */
  awaitsGoAhead: boolean;
  open(): Chunks;
  /** The checksum to work out and keep. */
  checksumAlgorithm: ChecksumAlgorithm | null;
  claims: Claims;
  /** Given if the body is to be stored encrypted. */
  cipherKey?: CipherKey | undefined;
}

export function checkUploadSize(sizeBytes: number): void {
  if (sizeBytes > MAX_UPLOAD_BYTES)
    throw new PlimsollError("EntityTooLarge", "One request may upload at most 5 GiB. Use a multipart upload.");
}

export function hashesOf({ checksumAlgorithm, claims }: Payload): HashName[] {
  const names: HashName[] = claims.sha256 ? ["MD5", "BLOCKS", "SHA256"] : ["MD5", "BLOCKS"];
  if (checksumAlgorithm && !names.includes(checksumAlgorithm)) names.push(checksumAlgorithm);
  return names;
}

export function verify({ checksumAlgorithm: algorithm, claims, cipherKey }: Payload, sums: Sums): Digests {
  if (claims.sha256 && claims.sha256 !== sums.SHA256) throw new PlimsollError("XAmzContentSHA256Mismatch");
  if (claims.md5 && claims.md5 !== sums.MD5)
    throw new PlimsollError("BadDigest", "The body does not match its Content-MD5.");
  const checksum = algorithm && { algorithm, value: sums[algorithm] ?? "" };
  if (claims.checksum !== undefined && claims.checksum !== checksum?.value) {
    throw new PlimsollError("BadDigest", `The body does not match its ${algorithm} checksum.`);
  }
  const etag = Buffer.from(sums.MD5 ?? "", "base64").toString("hex");
  return concealed(cipherKey, { etag, checksum, blockSums: sums.BLOCKS || null, cipherTags: sums.TAGS ?? null });
}

const wrongLength = ({ sizeBytes }: Payload, how: string) =>
  new PlimsollError("IncompleteBody", `The body is ${how} than the ${sizeBytes} bytes that were declared.`);

/** Reads a small body, as it is to be stored, into its own ArrayBuffer, so that it can be sent to another thread without unrelated bytes. */
export async function readWhole(payload: Payload): Promise<{ bytes: Buffer; digests: Digests }> {
  const bytes = Buffer.allocUnsafeSlow(payload.sizeBytes);
  let filled = 0;
  for await (const chunk of payload.open()) {
    if (filled + chunk.length > bytes.length) throw wrongLength(payload, "longer");
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  if (filled < bytes.length) throw wrongLength(payload, "shorter");
  const [names, key] = [hashesOf(payload), payload.cipherKey?.bytes];
  return { bytes, digests: verify(payload, key ? encryptWhole(bytes, names, key) : sumsOf(bytes, names)) };
}

/** Regroups a large body into blocks that own their memory. The first byte past the declared length ends it. */
export async function* readBlocks(payload: Payload): AsyncGenerator<Buffer> {
  const permit = blockPermit();
  try {
    yield* fillBlocks(payload, permit);
  } finally {
    permit.release();
  }
}

async function* fillBlocks(payload: Payload, permit: Permit): AsyncGenerator<Buffer> {
  let remaining = payload.sizeBytes;
  let block: Buffer | undefined;
  let filled = 0;
  let begunAtMs = 0;
  let isLarge = false;
  /** A sender that has fallen behind gets small blocks until it has sent this much more. */
  let owedBytes = 0;
  const chunks = payload.open();
  for await (const next of Symbol.asyncIterator in chunks ? withPauses(chunks, MAX_BLOCK_AGE_MS) : chunks) {
    const chunk = next ?? new Uint8Array();
    if (chunk.length > remaining) throw wrongLength(payload, "longer");
    for (let taken = 0; taken < chunk.length; ) {
      if (!block) {
        block = takeBlock(permit, Math.min(remaining, owedBytes > 0 ? SMALL_BLOCK_BYTES : Infinity));
        isLarge = block.length > SMALL_BLOCK_BYTES;
        filled = 0;
        begunAtMs = performance.now();
      }
      const piece = chunk.subarray(taken, taken + block.length - filled);
      block.set(piece, filled);
      filled += piece.length;
      taken += piece.length;
      remaining -= piece.length;
      owedBytes -= piece.length;
      if (filled < block.length) continue;
      yield block;
      block = undefined;
    }

    const hasFallenBehind = !next || (block && performance.now() - begunAtMs >= MAX_BLOCK_AGE_MS);
    if (!hasFallenBehind || remaining === 0) continue;
    // The consumer keeps the latest block, so a small one follows a large one even if there is nothing to put in it.
    if (isLarge) yield* inSmallBlocks(block?.subarray(0, filled) ?? Buffer.alloc(0), permit);
    else if (block) yield block.subarray(0, filled);
    [block, isLarge, owedBytes] = [undefined, false, LARGE_BLOCK_BYTES];
    permit.release();
  }
  if (remaining === Infinity) yield* block ? [block.subarray(0, filled)] : [];
  else if (remaining > 0) throw wrongLength(payload, "shorter");
}

/** Yields at least one block, and then gives back the memory of `bytes`. */
function* inSmallBlocks(bytes: Buffer, permit: Permit): Generator<Buffer> {
  let done = 0;
  do {
    const block = takeBlock(permit, Math.min(SMALL_BLOCK_BYTES, bytes.length - done));
    done += bytes.copy(block, 0, done);
    yield block;
  } while (done < bytes.length);
  if (done > 0) giveBack(bytes.buffer as ArrayBuffer);
}
