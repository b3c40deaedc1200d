// AES-256-GCM over the blocks that block sums use, so that a range fetches no more than it would unencrypted.
// The tags are kept in the row, beside the sums. So stored bytes have the length and the offsets of the plain ones, and
// nothing that moves, caches or counts them knows of encryption.
// Each encryption draws a salt, and with it a key of its own. A block's index is therefore a nonce that never repeats.
import {
  type CipherGCM,
  createCipheriv,
  createDecipheriv,
  createHmac,
  type DecipherGCM,
  randomBytes,
} from "node:crypto";
import { blockAt } from "../block-sums.ts";
import { damaged, overlapOf } from "../checked-read.ts";
import type { ByteRange } from "../stores/store.ts";

const ALGORITHM = "aes-256-gcm";
const SALT_BYTES = 16;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const saltedKey = (key: Uint8Array, salt: Uint8Array) =>
  createHmac("sha256", key).update("blocks ").update(salt).digest();

function nonceOf(index: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUInt32BE(index);
  return nonce;
}

/** Encrypts a stream, however it is cut into chunks. */
export class BlockEncryptor {
  readonly #salt = randomBytes(SALT_BYTES);
  readonly #tags: Buffer[] = [];
  readonly #key: Buffer;
  #cipher: CipherGCM | undefined;
  #atByte = 0;

  constructor(key: Uint8Array) {
    this.#key = saltedKey(key, this.#salt);
  }

  /** Overwrites the bytes. */
  update(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      const { index, endByte } = blockAt(this.#atByte);
      const piece = bytes.subarray(done, done + endByte - this.#atByte);
      this.#cipher ??= createCipheriv(ALGORITHM, this.#key, nonceOf(index));
      piece.set(this.#cipher.update(piece));
      done += piece.length;
      this.#atByte += piece.length;
      if (this.#atByte === endByte) this.#endBlock();
    }
  }

  /** The row's `cipherTags`: the salt, and then each block's tag. */
  finish(): string {
    this.#endBlock();
    return Buffer.concat([this.#salt, ...this.#tags]).toString("base64");
  }

  #endBlock(): void {
    if (!this.#cipher) return;
    this.#cipher.final();
    this.#tags.push(this.#cipher.getAuthTag());
    this.#cipher = undefined;
  }
}

/** Bytes that were encrypted as one stream: an object, or one of its parts. */
export interface Ciphertext {
  sizeBytes: number;
  cipherTags?: string | null | undefined;
}

/** Decrypts a range, which must not be empty. No byte is given out before the whole of its block is authenticated. */
export class BlockDecryptor {
  /** The stored bytes that `update` must be given: the whole blocks that the range touches. */
  readonly needed: ByteRange;
  readonly #key: Buffer;
  readonly #tags: Buffer;
  readonly #sizeBytes: number;
  readonly #unchecked: Buffer[] = [];
  #decipher: DecipherGCM | undefined;
  #atByte: number;

  /** `place` names the bytes in errors. */
  constructor(
    key: Uint8Array,
    { sizeBytes, cipherTags }: Ciphertext,
    private readonly range: ByteRange,
    private readonly place: string,
  ) {
    const stored = Buffer.from(cipherTags ?? "", "base64");
    this.#key = saltedKey(key, stored.subarray(0, SALT_BYTES));
    this.#tags = stored.subarray(SALT_BYTES);
    this.#sizeBytes = sizeBytes;
    this.#atByte = blockAt(range.startByte).startByte;
    const endByte = Math.min(sizeBytes, blockAt(range.startByte + range.sizeBytes - 1).endByte);
    this.needed = { startByte: this.#atByte, sizeBytes: endByte - this.#atByte };
  }

  /** Returns the plain bytes of the range from the blocks that this chunk completes. */
  update(chunk: Uint8Array): Buffer[] {
    const checked: Buffer[] = [];
    for (let done = 0; done < chunk.length; ) {
      const block = blockAt(this.#atByte);
      const endByte = Math.min(block.endByte, this.#sizeBytes);
      this.#decipher ??= createDecipheriv(ALGORITHM, this.#key, nonceOf(block.index), { authTagLength: TAG_BYTES });
      const plain = this.#decipher.update(chunk.subarray(done, done + endByte - this.#atByte));
      const { startByte, sizeBytes } = overlapOf({ startByte: this.#atByte, sizeBytes: plain.length }, this.range);
      if (sizeBytes > 0) this.#unchecked.push(plain.subarray(startByte, startByte + sizeBytes));
      done += plain.length;
      this.#atByte += plain.length;
      if (this.#atByte < endByte) break;
      this.#authenticate(this.#decipher, block.index);
      this.#decipher = undefined;
      checked.push(...this.#unchecked.splice(0));
    }
    return checked;
  }

  #authenticate(decipher: DecipherGCM, index: number): void {
    try {
      decipher.setAuthTag(this.#tags.subarray(index * TAG_BYTES, (index + 1) * TAG_BYTES)).final();
    } catch {
      throw damaged(this.place, `fails authentication in block ${index}`);
    }
  }
}
