// The ETag and checksum of a multipart object, from those of its parts and without reading a byte.

import { hash } from "node:crypto";
import { mapInSlices } from "../base/slices.ts";
import { CRC64_NVME_POLYNOMIAL, Hasher } from "../content/hasher.ts";
import type { Checksum, ChecksumAlgorithm, ChecksumType, Part } from "../ledger/rows.ts";

/** Bit-reflected, as these CRCs are computed. */
const CRCS: Partial<Record<ChecksumAlgorithm, { polynomial: bigint; bits: number }>> = {
  CRC32: { polynomial: 0xedb88320n, bits: 32 },
  CRC32C: { polynomial: 0x82f63b78n, bits: 32 },
  CRC64NVME: { polynomial: BigInt(`0x${CRC64_NVME_POLYNOMIAL}`), bits: 64 },
};

/** The first is the default. */
export const checksumTypesOf = (algorithm: ChecksumAlgorithm): ChecksumType[] =>
  algorithm === "CRC64NVME" ? ["FULL_OBJECT"] : algorithm in CRCS ? ["COMPOSITE", "FULL_OBJECT"] : ["COMPOSITE"];

export const checksumTypeOf = ({ value }: Checksum): ChecksumType =>
  value.includes("-") ? "COMPOSITE" : "FULL_OBJECT";

export const combineEtags = (parts: Pick<Part, "etag">[]): string =>
  `${hash("md5", Buffer.from(parts.map(({ etag }) => etag).join(""), "hex"))}-${parts.length}`;

/** Every part must have a checksum of this algorithm. */
export async function combineChecksums(
  tenantId: string,
  algorithm: ChecksumAlgorithm,
  type: ChecksumType,
  parts: Pick<Part, "checksum" | "sizeBytes">[],
): Promise<Checksum> {
  const sums = await mapInSlices(tenantId, parts, ({ checksum, sizeBytes }) => ({
    bytes: Buffer.from(checksum?.value ?? "", "base64"),
    sizeBytes,
  }));
  const crc = CRCS[algorithm];
  if (type === "COMPOSITE" || !crc) {
    const joined = new Hasher([algorithm]).update(Buffer.concat(sums.map(({ bytes }) => bytes))).finish();
    return { algorithm, value: `${joined[algorithm]}-${parts.length}` };
  }

  // crc(A ‖ B) = crc(A) · x^(8·|B|) + crc(B), in polynomials over GF(2) modulo the CRC's own.
  const one = 1n << BigInt(crc.bits - 1);
  const multiply = (a: bigint, b: bigint) => {
    let product = 0n;
    for (let bit = one, term = b; bit > 0n; bit >>= 1n, term = term & 1n ? (term >> 1n) ^ crc.polynomial : term >> 1n) {
      if (a & bit) product ^= term;
    }
    return product;
  };
  const shifts = new Map<number, bigint>([
    [0, one],
    [1, one >> 8n],
  ]);
  const shiftBy = (sizeBytes: number): bigint => {
    const half = Math.floor(sizeBytes / 2);
    const shift = shifts.get(sizeBytes) ?? multiply(shiftBy(half), shiftBy(sizeBytes - half));
    shifts.set(sizeBytes, shift);
    return shift;
  };
  let whole = 0n;
  await mapInSlices(tenantId, sums, ({ bytes, sizeBytes }) => {
    whole = multiply(whole, shiftBy(sizeBytes)) ^ BigInt(`0x${bytes.toString("hex")}`);
  });
  return { algorithm, value: Buffer.from(whole.toString(16).padStart(crc.bits / 4, "0"), "hex").toString("base64") };
}
