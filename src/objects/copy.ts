import { timeOrderedId } from "../base/ids.ts";
import { type BlobStore, type ByteRange, blobKey } from "../blobs/store.ts";
import type { StoredVersion } from "../db/queries/catalog.ts";
import type { ChecksumAlgorithm, Digests, Part } from "../ledger/rows.ts";
import type { Intake, ObjectTarget, PartTarget, Source } from "./intake.ts";
import type { Outflow, StoredBytes } from "./outflow.ts";

const PARALLEL_COPIES = 8;

const isInStore = ({ layout }: StoredVersion) => layout === "blob" || layout === "parts";

const hasChecksum = ({ checksum }: Digests, algorithm: ChecksumAlgorithm | null) =>
  algorithm === null || checksum?.algorithm === algorithm;

/**
 * Copies within one tenant. Whole blobs are copied by the store. Bytes pass through the gateway only
 * when they must be hashed: for a piece of a blob, or for a checksum that the original lacks.
 * A store would copy a damaged blob without complaint, so the original is checked first, and the copy keeps its sums.
 */
export class Copier {
  constructor(
    private readonly store: BlobStore,
    private readonly intake: Intake,
    private readonly outflow: Outflow,
  ) {}

  copyObject(original: StoredVersion, target: ObjectTarget, algorithm: ChecksumAlgorithm | null) {
    const { tenantId } = target.bucket;
    return this.outflow.holding(original, async () => {
      let source: Source;
      if (!isInStore(original) || !hasChecksum(original, algorithm)) {
        const whole = { startByte: 0, sizeBytes: original.sizeBytes };
        source = this.#streamed(tenantId, original, whole, algorithm ?? original.checksum?.algorithm ?? null, "object");
      } else if (original.layout === "blob")
        source = this.#ofBlob(tenantId, { ...original, blobId: original.contentId });
      else source = this.#ofParts(tenantId, original, await this.outflow.partsOf(tenantId, original));
      return this.intake.storeObject(target, source);
    });
  }

  copyPart(original: StoredVersion, range: ByteRange, target: PartTarget, algorithm: ChecksumAlgorithm | null) {
    const { tenantId } = target.bucket;
    return this.outflow.holding(original, async () => {
      const [first] = isInStore(original) ? await this.outflow.segmentsOf(tenantId, original, range) : [];
      const isWholeBlob = first?.sizeBytes === range.sizeBytes && first.blob.sizeBytes === range.sizeBytes;
      const source =
        isWholeBlob && first.blob.etag !== "" && hasChecksum(first.blob, algorithm)
          ? this.#ofBlob(tenantId, { ...first.blob, checksum: algorithm && first.blob.checksum })
          : this.#streamed(tenantId, original, range, algorithm, "part");
      return this.intake.storePart(target, source);
    });
  }

  #streamed(
    tenantId: string,
    original: StoredVersion,
    range: ByteRange,
    checksumAlgorithm: ChecksumAlgorithm | null,
    what: "object" | "part",
  ) {
    const open = () => this.outflow.read(tenantId, original, range);
    return this.intake.sourceOf(
      tenantId,
      { sizeBytes: range.sizeBytes, awaitsGoAhead: false, open, checksumAlgorithm, claims: {} },
      "copy",
      what,
    );
  }

  #ofBlob(tenantId: string, blob: StoredBytes): Source {
    const { blobId, sizeBytes, etag, checksum, blockSums } = blob;
    const contentId = timeOrderedId();
    const deliver = async () => {
      await this.outflow.checkBlob(tenantId, blob);
      await this.#copyBlob(tenantId, blobId, contentId);
      return { etag, checksum, blockSums };
    };
    return { cause: "copy", layout: "blob", contentId, sizeBytes, deliver };
  }

  #ofParts(tenantId: string, original: StoredVersion, originals: Part[]): Source {
    const { sizeBytes, etag, checksum, blockSums } = original;
    const contentId = timeOrderedId();
    const pairs = originals.map((from) => ({ from, to: { ...from, contentId, blobId: timeOrderedId() } }));
    const deliver = async () => {
      await this.outflow.checkParts(tenantId, original);
      for (let done = 0; done < pairs.length; done += PARALLEL_COPIES) {
        const copies = pairs
          .slice(done, done + PARALLEL_COPIES)
          .map(({ from, to }) => this.#copyBlob(tenantId, from.blobId, to.blobId));
        // None may still be writing when a failure releases the reservation.
        await Promise.allSettled(copies);
        await Promise.all(copies);
      }
      return { etag, checksum, blockSums };
    };
    return { cause: "copy", layout: "parts", contentId, sizeBytes, parts: pairs.map(({ to }) => to), deliver };
  }

  #copyBlob(tenantId: string, fromId: string, toId: string): Promise<void> {
    return this.store.copy(blobKey(tenantId, fromId), blobKey(tenantId, toId));
  }
}
