import { createHash, hash } from "node:crypto";
import { createRequire } from "node:module";
import { crc32 } from "node:zlib";
import { crc32c } from "@node-rs/crc32";
import type { ChecksumAlgorithm } from "../ledger/rows.ts";
import { BlockSummer } from "./block-sums.ts";

export type HashName = ChecksumAlgorithm | "BLOCKS";

/** Base64, big-endian, as S3 writes checksums. */
export type Sums = Partial<Record<HashName | "TAGS", string>>;

interface Running {
  update(bytes: Uint8Array): unknown;
  digest(encoding: "base64"): string;
}

export const CRC64_NVME_POLYNOMIAL = "9a6c9329ac4bc9b5";

// To import it, Node would first scan all of this large CommonJS file for its exports, in every thread.
const { createCRC64 }: typeof import("hash-wasm") = createRequire(import.meta.url)("hash-wasm");

// A WebAssembly instance is slow to make, so one serves every hash, each of which keeps only its state.
const crc64Engine = await createCRC64(CRC64_NVME_POLYNOMIAL);

function runningCrc64(): Running {
  let state = crc64Engine.init().save();
  return {
    update: (bytes) => {
      state = crc64Engine.load(state).update(bytes).save();
    },
    digest: (encoding) => Buffer.from(crc64Engine.load(state).digest("binary")).toString(encoding),
  };
}

function runningCrc32(step: (bytes: Uint8Array, value: number) => number): Running {
  let value = 0;
  return {
    update: (bytes) => {
      // zlib takes an empty buffer as a request for the initial value.
      if (bytes.length > 0) value = step(bytes, value);
    },
    digest(encoding) {
      const bytes = Buffer.allocUnsafe(4);
      bytes.writeUInt32BE(value);
      return bytes.toString(encoding);
    },
  };
}

const START: Record<HashName, () => Running> = {
  MD5: () => createHash("md5"),
  SHA1: () => createHash("sha1"),
  SHA256: () => createHash("sha256"),
  SHA512: () => createHash("sha512"),
  CRC32: () => runningCrc32(crc32),
  CRC32C: () => runningCrc32(crc32c),
  CRC64NVME: runningCrc64,
  BLOCKS: () => new BlockSummer(),
};

/**
 * Hashes bytes that are all in memory. One-shot hashing avoids OpenSSL's hash objects, which are slow to create and
 * collect.
 */
export function sumsOf(bytes: Uint8Array, names: HashName[]): Sums {
  const sums: Sums = {};
  for (const name of names) {
    if (name === "MD5" || name === "SHA1" || name === "SHA256") sums[name] = hash(name, bytes, "base64");
    else Object.assign(sums, new Hasher([name]).update(bytes).finish());
  }
  return sums;
}

/** Several hashes of one stream of bytes. */
export class Hasher {
  readonly #running: (readonly [HashName, Running])[];

  constructor(names: HashName[]) {
    this.#running = names.map((name) => [name, START[name]()]);
  }

  update(bytes: Uint8Array): this {
    for (const [, running] of this.#running) running.update(bytes);
    return this;
  }

  finish(): Sums {
    const sums: Sums = {};
    for (const [name, running] of this.#running) sums[name] = running.digest("base64");
    return sums;
  }
}
