import type { TenantKeys } from "../access/tenant-keys.ts";
import { timeOrderedId } from "../base/ids.ts";
import { copyBlobs, putBlob } from "../content/blobs.ts";
import { wholeOf } from "../content/checked-read.ts";
import { type ReadableObject, readPlain } from "../content/encryption/plain-read.ts";
import type { StoredObject } from "../content/findings.ts";
import { isBeside, isMultipart } from "../content/location.ts";
import { movedPartsOf } from "../content/moves/moved-blobs.ts";
import type { Outflow, StoredBytes } from "../content/outflow.ts";
import { looksLikeMd5 } from "../content/stores/etags.ts";
import type { Stores } from "../content/stores/registry.ts";
import type { ByteRange } from "../content/stores/store.ts";
import { overlapsOf } from "../content/stretches.ts";
import { blobContent, hasParts, type Located, partsContent } from "../ledger/content.ts";
import { digestsOf } from "../ledger/fields.ts";
import { MAX_UPLOAD_BYTES } from "../ledger/limits.ts";
import type { ChecksumAlgorithm, Digests, Part } from "../ledger/rows.ts";
import type { Intake, ObjectTarget, PartTarget, Source } from "./intake.ts";
import { StreamSplitter } from "./stream-splitter.ts";

const hasChecksum = ({ checksum }: Digests, algorithm: ChecksumAlgorithm | null) =>
  algorithm === null || checksum?.algorithm === algorithm;

/** Whether the stored bytes will do as they are: the tenant is the same, and so is the key, if there is one. */
const isStoredAlike = ({ bucket, version }: StoredObject, target: ObjectTarget | PartTarget) =>
  bucket.tenantId === target.bucket.tenantId && (version.encryption ?? null) === (target.encryption ?? null);

/** A source that is stored with these digests, in place of those that its bytes have. */
const withDigests = ({ asBlob, deliver, ...source }: Source, digests: Partial<Digests>): Source => ({
  ...source,
  ...(asBlob && { asBlob: () => withDigests(asBlob(), digests) }),
  deliver: async () => ({ ...(await deliver()), ...digests }),
});

/**
 * Copies objects. Whole blobs are copied by the store. The gateway writes bytes only when they must be
 * hashed: for a piece of a blob, or for a checksum that the original lacks. It also carries them between two
 * stores, tenants or keys.
 */
export class Copier {
  constructor(
    private readonly stores: Stores,
    private readonly intake: Intake,
    private readonly outflow: Outflow,
    private readonly keys: TenantKeys,
    /** The most that a store takes as one blob. */
    private readonly maxBlobBytes = MAX_UPLOAD_BYTES,
  ) {}

  /** With `keepsEtag`, a copy has its original's ETag even if parts are joined into one blob on the way. */
  copyObject(original: ReadableObject, target: ObjectTarget, algorithm: ChecksumAlgorithm | null, keepsEtag = false) {
    const { bucket, version } = original;
    const whole = wholeOf(version);
    return this.outflow.holding(version, async () => {
      const place = await this.stores.placeFor(target.storageClass);
      let source: Promise<Source>;
      const isVerbatim = isStoredAlike(original, target) && hasChecksum(version, algorithm);
      const isCarried = !isBeside(version, place);
      const keepsParts = version.encryption || (keepsEtag && isMultipart(version));
      const isRewritten = !isVerbatim || (isCarried && !keepsParts);
      if (isVerbatim && isCarried && version.cipherTags) source = this.#ofCiphertext(original, place);
      else if (isRewritten && version.sizeBytes > this.maxBlobBytes)
        source = this.#streamedInParts(original, target, place);
      else if (isRewritten)
        source = this.#streamed(
          original,
          target,
          whole,
          algorithm ?? version.checksum?.algorithm ?? null,
          "object",
          place,
        );
      else if (hasParts(version))
        source = this.#ofParts(original, await this.outflow.partsOf(bucket.tenantId, version), place);
      else source = this.#ofBlob(original, whole, { ...version, blobId: version.contentId });
      return this.intake.storeObject(target, withDigests(await source, keepsEtag ? { etag: version.etag } : {}));
    });
  }

  copyPart(original: ReadableObject, range: ByteRange, target: PartTarget, algorithm: ChecksumAlgorithm | null) {
    const { bucket, version } = original;
    return this.outflow.holding(version, async () => {
      const blobs = await this.outflow.blobsOf(bucket.tenantId, version);
      const [blob, stretch] = overlapsOf(blobs, range)[0] ?? [];
      const isWholeBlob = stretch?.sizeBytes === range.sizeBytes && blob?.sizeBytes === range.sizeBytes;
      const source =
        isWholeBlob &&
        isStoredAlike(original, target) &&
        isBeside(version, target.place) &&
        looksLikeMd5(blob.etag) &&
        hasChecksum(blob, algorithm)
          ? this.#ofBlob(original, range, { ...blob, checksum: algorithm && blob.checksum })
          : this.#streamed(original, target, range, algorithm, "part", target.place);
      return this.intake.storePart(target, await source);
    });
  }

  /** Either key is looked up if the caller has not brought it. */
  async #plainBytesOf(original: ReadableObject, target: ObjectTarget | PartTarget, range: ByteRange) {
    const { bucket, version } = original;
    const sourceKey = original.cipherKey ?? (await this.keys.find(bucket.tenantId, version.encryption));
    return {
      cipherKey: target.cipherKey ?? (await this.keys.find(target.bucket.tenantId, target.encryption)),
      open: () => readPlain(this.outflow, { ...original, cipherKey: sourceKey }, range, { isAtomic: true }),
    };
  }

  async #streamed(
    original: ReadableObject,
    target: ObjectTarget | PartTarget,
    range: ByteRange,
    checksumAlgorithm: ChecksumAlgorithm | null,
    what: "object" | "part",
    place: Located,
  ) {
    const { open, cipherKey } = await this.#plainBytesOf(original, target, range);
    return this.intake.sourceOf(
      target.bucket.tenantId,
      { sizeBytes: range.sizeBytes, awaitsGoAhead: false, open, checksumAlgorithm, claims: {}, cipherKey },
      "copy",
      what,
      place,
    );
  }

  /**
   * For a version that is brought back, and is larger than a blob. It keeps its parts, or gets those that a move would
   * give it. The original is read as one stream, since only a whole read of an adopted one can be checked.
   */
  async #streamedInParts(original: ReadableObject, target: ObjectTarget, place: Located): Promise<Source> {
    const { bucket, version } = original;
    const { tenantId } = target.bucket;
    const { open, cipherKey } = await this.#plainBytesOf(original, target, wholeOf(version));
    const store = await this.stores.of(place);
    const contentId = timeOrderedId();
    const parts = ((await movedPartsOf(this.outflow, bucket.tenantId, version, this.maxBlobBytes)) ?? []).map(
      (part) => ({ ...part, tenantId, contentId, blobId: timeOrderedId() }),
    );
    const deliver = async () => {
      const chunks = open();
      const body = new StreamSplitter(chunks);
      try {
        for (const part of parts)
          await this.intake.fillPart(target, store, part, { open: () => body.take(part.sizeBytes), cipherKey });
        // The last check of the original comes at the end of its stream.
        await body.hasMore();
      } finally {
        chunks.return(undefined).catch(() => {});
      }
      return { etag: version.etag, checksum: version.checksum };
    };
    return { cause: "copy", store, ...partsContent(contentId, version.sizeBytes, place), parts, deliver };
  }

  /** Carries encrypted bytes over as they are. That needs no key, so a revert can copy what a customer encrypted. */
  async #ofCiphertext(original: StoredObject, place: Located): Promise<Source> {
    const { bucket, version } = original;
    const open = () => this.outflow.read(original, wholeOf(version), { isAtomic: true });
    const payload = { sizeBytes: version.sizeBytes, awaitsGoAhead: false, open, checksumAlgorithm: null, claims: {} };
    return withDigests(
      await this.intake.sourceOf(bucket.tenantId, payload, "copy", "object", place),
      digestsOf(version),
    );
  }

  /** `range` is where the blob lies in the original. */
  async #ofBlob(original: StoredObject, range: ByteRange, blob: StoredBytes): Promise<Source> {
    const store = await this.stores.of(original.version);
    const contentId = timeOrderedId();
    const deliver = async () => {
      const [blockSums] = await copyBlobs(store, this.outflow, original, range, new Map([[blob.blobId, contentId]]));
      return { ...digestsOf(blob), blockSums };
    };
    return { cause: "copy", store, ...blobContent(contentId, blob.sizeBytes, original.version), deliver };
  }

  /** Parts that go to another store are carried over as they are stored, which needs no key. */
  async #ofParts(original: StoredObject, originals: Part[], place: Located): Promise<Source> {
    const { version } = original;
    const store = await this.stores.of(place);
    const contentId = timeOrderedId();
    const pairs = originals.map((from) => ({ from, to: { ...from, contentId, blobId: timeOrderedId() } }));
    const carry = async () => {
      let startByte = 0;
      for (const { to } of pairs) {
        await putBlob(
          store,
          to,
          this.outflow.read(original, { startByte, sizeBytes: to.sizeBytes }, { isAtomic: true }),
        );
        startByte += to.sizeBytes;
      }
    };
    const deliver = async () => {
      const copyIds = new Map(pairs.map(({ from, to }) => [from.blobId, to.blobId]));
      await (isBeside(version, place) ? copyBlobs(store, this.outflow, original, wholeOf(version), copyIds) : carry());
      return digestsOf(version);
    };
    const content = partsContent(contentId, version.sizeBytes, place);
    return { cause: "copy", store, ...content, parts: pairs.map(({ to }) => to), deliver };
  }
}
