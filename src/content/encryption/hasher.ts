import { BlockSummer } from "../block-sums.ts";
import { Hasher, type HashName, type Sums, sumsOf } from "../hasher.ts";
import { BlockEncryptor } from "./blocks.ts";

/** The sender's digests are of the plain bytes. Block sums are of the stored ones, so that checking them needs no key. */
const ofPlainBytes = (names: HashName[]) => names.filter((name) => name !== "BLOCKS");

/** A `Hasher` that also encrypts the bytes where they lie. */
export class EncryptingHasher {
  readonly #plain: Hasher;
  readonly #encryptor: BlockEncryptor;
  readonly #summer = new BlockSummer();

  constructor(names: HashName[], key: Uint8Array) {
    this.#plain = new Hasher(ofPlainBytes(names));
    this.#encryptor = new BlockEncryptor(key);
  }

  update(bytes: Uint8Array): this {
    this.#plain.update(bytes);
    this.#encryptor.update(bytes);
    this.#summer.update(bytes);
    return this;
  }

  finish(): Sums {
    return Object.assign(this.#plain.finish(), { BLOCKS: this.#summer.digest(), TAGS: this.#encryptor.finish() });
  }
}

/** The same for bytes that are all in memory, with the one-shot hashes of `sumsOf`. */
export const encryptWhole = (bytes: Uint8Array, names: HashName[], key: Uint8Array): Sums =>
  Object.assign(sumsOf(bytes, ofPlainBytes(names)), new EncryptingHasher([], key).update(bytes).finish());

/** With a `key`, it also encrypts each block in place. */
export const hasherFor = (names: HashName[], key: Uint8Array | undefined): Hasher | EncryptingHasher =>
  key ? new EncryptingHasher(names, key) : new Hasher(names);
