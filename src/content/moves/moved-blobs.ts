// The blobs that a version is copied to. Each id ends by saying whose it is, for a restored database that knows only the
// version's old place.

import { hash } from "node:crypto";
import { timeOrderedId } from "../../base/ids.ts";
import { type Content, hasParts, storedBytesOf } from "../../ledger/content.ts";
import { MAX_UPLOAD_BYTES } from "../../ledger/limits.ts";
import type { Part, Version } from "../../ledger/rows.ts";
import type { Outflow } from "../outflow.ts";

/** An adopted object can be larger than any blob. */
const PIECE_BYTES = 2 ** 30;
const MOVED_KEY = /\/(?<blobId>[0-9a-f]{28}(?<origin>[0-9a-f]{16})(?<part>[0-9a-f]{4}))$/;

type VersionPlace = Pick<Version, "bucketId" | "position">;

export const originOf = ({ bucketId, position }: VersionPlace): string =>
  hash("sha256", `${bucketId} ${position}`).slice(0, 16);

/** A version of one blob has the part number 0. */
export const movedBlobId = (version: VersionPlace, partNumber = 0): string =>
  timeOrderedId() + originOf(version) + partNumber.toString(16).padStart(4, "0");

/** Undefined for the key of any other blob. */
export function parseMovedKey(key: string) {
  const { blobId, origin, part } = MOVED_KEY.exec(key)?.groups ?? {};
  return blobId && origin && part ? { blobId, origin, partNumber: Number.parseInt(part, 16) } : undefined;
}

/**
 * The parts that a version has once it is moved or copied, under their old ids. Undefined if it is then one blob.
 */
export async function movedPartsOf(
  outflow: Outflow,
  tenantId: string,
  version: Content & Pick<Version, "modifiedAtMs">,
  maxBlobBytes = MAX_UPLOAD_BYTES,
): Promise<Part[] | undefined> {
  const { contentId, modifiedAtMs } = version;
  if (hasParts(version)) return outflow.partsOf(tenantId, version);
  const totalBytes = storedBytesOf(version);
  if (totalBytes <= maxBlobBytes) return undefined;
  const pieceBytes = Math.min(PIECE_BYTES, maxBlobBytes);
  return Array.from({ length: Math.ceil(totalBytes / pieceBytes) }, (_, index) => ({
    ...{ tenantId, contentId, partNumber: index + 1, blobId: "", etag: "", checksum: null, modifiedAtMs },
    sizeBytes: Math.min(pieceBytes, totalBytes - index * pieceBytes),
  }));
}
