// How checksums are named in headers and in XML.
import { PlimsollError } from "../base/errors.ts";
import type { XmlFields } from "../base/xml.ts";
import type { Checksum, ChecksumAlgorithm } from "../ledger/rows.ts";
import { checksumTypeOf } from "../objects/combine.ts";
import type { HasHeaders } from "./request.ts";

export const CHECKSUM_HEADER = "x-amz-checksum-";
export const ALGORITHMS: ChecksumAlgorithm[] = ["CRC32", "CRC32C", "CRC64NVME", "MD5", "SHA1", "SHA256", "SHA512"];

/** Headers that begin as a checksum's does, and carry none. */
const SETTINGS = new Set(["algorithm", "mode", "type"].map((name) => CHECKSUM_HEADER + name));

export function algorithmNamed(name: string): ChecksumAlgorithm {
  const algorithm = ALGORITHMS.find((known) => known === name.toUpperCase());
  if (!algorithm)
    throw new PlimsollError(
      "InvalidRequest",
      `The checksum "${name}" is not supported. Use one of ${ALGORITHMS.join(", ")}.`,
    );
  return algorithm;
}

/** The algorithm that a copy or a new multipart upload is asked to use. */
export function requestedAlgorithm(request: HasHeaders): ChecksumAlgorithm | null {
  const name = request.header("x-amz-checksum-algorithm");
  return name ? algorithmNamed(name) : null;
}

export function checksumInHeaders({ headers }: HasHeaders): Checksum | null {
  let checksum: Checksum | null = null;
  for (const name in headers) {
    if (!name.startsWith(CHECKSUM_HEADER) || SETTINGS.has(name)) continue;
    if (checksum) throw new PlimsollError("InvalidRequest", "A request may have only one x-amz-checksum- header.");
    checksum = { algorithm: algorithmNamed(name.slice(CHECKSUM_HEADER.length)), value: String(headers[name]) };
  }
  return checksum;
}

export const checksumHeader = (checksum: Checksum | null): Record<string, string> =>
  checksum ? { [CHECKSUM_HEADER + checksum.algorithm.toLowerCase()]: checksum.value } : {};

export const objectChecksumHeaders = (checksum: Checksum | null): Record<string, string> =>
  checksum ? { ...checksumHeader(checksum), "x-amz-checksum-type": checksumTypeOf(checksum) } : {};

export const checksumElement = (checksum: Checksum | null): XmlFields =>
  checksum ? { [`Checksum${checksum.algorithm}`]: checksum.value } : {};

export const objectChecksumElements = (checksum: Checksum | null): XmlFields =>
  checksum ? { ...checksumElement(checksum), ChecksumType: checksumTypeOf(checksum) } : {};
