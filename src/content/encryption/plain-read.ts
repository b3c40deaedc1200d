// Reads an object as its client wrote it. `Outflow` gives the stored bytes, and needs no key.
import assert from "node:assert/strict";
import { hasParts } from "../../ledger/content.ts";
import { overlapOf } from "../checked-read.ts";
import type { StoredObject } from "../findings.ts";
import type { Outflow, ReadOptions } from "../outflow.ts";
import type { ByteRange } from "../stores/store.ts";
import { BlockDecryptor, type Ciphertext } from "./blocks.ts";
import type { CipherKey } from "./key.ts";

/** It has a `cipherKey` if its version is encrypted. */
export interface ReadableObject extends StoredObject {
  cipherKey?: CipherKey | undefined;
}

/** As `Outflow.read`. */
export const readPlain = (
  outflow: Outflow,
  object: ReadableObject,
  range: ByteRange,
  options: ReadOptions,
): AsyncGenerator<Uint8Array> =>
  object.version.encryption ? decrypted(outflow, object, range, options) : outflow.read(object, range, options);

/** As `Outflow.readAtOnce`. */
export function readPlainAtOnce(outflow: Outflow, object: ReadableObject, range: ByteRange): Uint8Array | undefined {
  const { version } = object;
  if (!version.encryption || range.sizeBytes === 0) return outflow.readAtOnce(object, range);
  if (hasParts(version)) return undefined;
  const decryptor = decryptorOf(object, version, range);
  const stored = outflow.readAtOnce(object, decryptor.needed);
  if (!stored) return undefined;
  const pieces = decrypt(outflow, object, decryptor, stored);
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

async function* decrypted(outflow: Outflow, object: ReadableObject, range: ByteRange, options: ReadOptions) {
  const { bucket, version } = object;
  // The pieces of a form's file were encrypted as one stream, whose tags the version has.
  const streams =
    hasParts(version) && !version.cipherTags ? await outflow.partsOf(bucket.tenantId, version) : [version];
  const join = joiner();
  let startByte = 0;
  for (const stream of streams) {
    const stretch = overlapOf({ startByte, sizeBytes: stream.sizeBytes }, range);
    if (stretch.sizeBytes > 0) {
      const decryptor = decryptorOf(object, stream, stretch);
      const needed = { ...decryptor.needed, startByte: startByte + decryptor.needed.startByte };
      for await (const chunk of outflow.read(object, needed, options))
        yield* join(decrypt(outflow, object, decryptor, chunk));
    }
    startByte += stream.sizeBytes;
  }
}

function decryptorOf({ version, cipherKey }: ReadableObject, stream: Ciphertext, range: ByteRange): BlockDecryptor {
  assert(cipherKey && cipherKey.encryption === version.encryption, "An encrypted object was read without its key.");
  return new BlockDecryptor(cipherKey.bytes, stream, range, `the encrypted content ${version.contentId}`);
}

function decrypt(outflow: Outflow, object: StoredObject, decryptor: BlockDecryptor, chunk: Uint8Array): Buffer[] {
  try {
    return decryptor.update(chunk);
  } catch (error) {
    outflow.findings?.reportDamage(object, "changed");
    throw error;
  }
}

/** Copies pieces into one chunk, whose memory is used again. That costs less than a write to the socket for each. */
function joiner(): (pieces: Buffer[]) => Buffer[] {
  let memory = Buffer.alloc(0);
  return (pieces) => {
    if (pieces.length <= 1) return pieces;
    const sizeBytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
    if (sizeBytes > memory.length) memory = Buffer.allocUnsafeSlow(sizeBytes);
    let filled = 0;
    for (const piece of pieces) filled += piece.copy(memory, filled);
    return [memory.subarray(0, sizeBytes)];
  };
}
