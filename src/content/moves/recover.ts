// A restored database may name a place from which a version has since been moved. Its bytes are then in a pack or in
// blobs that no row owns.

import { buffer } from "node:stream/consumers";
import { hasCode } from "../../base/errors.ts";
import { timeOrderedId } from "../../base/ids.ts";
import type { Submit } from "../../kernel/committer.ts";
import type { Session } from "../../kernel/db/database.ts";
import { blobContent, isAdopted, MAX_SMALL_BYTES, partsContent, placeIn, storedBytesOf } from "../../ledger/content.ts";
import type { Part, Version } from "../../ledger/rows.ts";
import { BlockSummer, matchesSum } from "../block-sums.ts";
import { drain, wholeOf } from "../checked-read.ts";
import type { StoredObject } from "../findings.ts";
import type { Originals } from "../originals.ts";
import { damageOf, Outflow } from "../outflow.ts";
import type { Stores } from "../stores/registry.ts";
import type { StoredBlob } from "../stores/store.ts";
import { movedPartsOf, originOf, parseMovedKey } from "./moved-blobs.ts";
import { isUnreadable, objectOf, PACK_BYTES, seenOf } from "./pack-contents.ts";
import { decodePack, tagOf } from "./pack-format.ts";
import { versionAt } from "./queries.ts";

export type Wanted = Pick<Version, "tenantId" | "bucketId" | "key" | "position" | "contentId" | "sizeBytes">;

export type Stray = StoredBlob & { storeId: string };

type MovedBlob = Stray & Pick<Part, "blobId" | "partNumber">;

interface Services {
  reader: Session;
  stores: Stores;
  outflow: Outflow;
}

/** Looks for some of a tenant's versions among its strays. Without `submit` it changes nothing. */
export class Recovery {
  /** The content ids that the versions which were found had until then. */
  readonly recoveredIds = new Set<string>();
  readonly #byOrigin = new Map<string, { wanted: Wanted; blobs: MovedBlob[] }>();
  readonly #smallByTag = new Map<number, Wanted[]>();
  /** The adopted buckets whose sources have failed to answer, and are not asked again. */
  readonly #silentBucketIds = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly submit: Submit | undefined,
  ) {}

  get wantedCount(): number {
    return this.#byOrigin.size;
  }

  want({ tenantId, bucketId, key, position, contentId, sizeBytes }: Wanted): void {
    const wanted = { tenantId, bucketId, key, position, contentId, sizeBytes };
    this.#byOrigin.set(originOf(wanted), { wanted, blobs: [] });
    if (sizeBytes > MAX_SMALL_BYTES) return;
    if (!this.#smallByTag.get(tagOf(wanted))?.push(wanted)) this.#smallByTag.set(tagOf(wanted), [wanted]);
  }

  /** Small versions go back to the database at once, to be packed again. Blobs wait for `recoverBlobs`. */
  async examine(stray: Stray): Promise<void> {
    const moved = parseMovedKey(stray.key);
    if (moved) this.#byOrigin.get(moved.origin)?.blobs.push({ ...stray, ...moved });
    else if (this.#smallByTag.size > 0 && stray.sizeBytes <= 2 * PACK_BYTES) await this.#examinePack(stray);
  }

  /** Points each version at its stray blobs, if one store has them all. Yields as it is done with each version. */
  async *recoverBlobs(): AsyncIterable<void> {
    for (const { wanted, blobs } of this.#byOrigin.values()) {
      const version = blobs.length > 0 ? await this.#ifLost(wanted) : undefined;
      for (const storeId of new Set(blobs.map((blob) => blob.storeId))) {
        const here = blobs.filter((blob) => blob.storeId === storeId);
        if (version && (await this.#recoverFrom(version, storeId, here))) break;
      }
      yield;
    }
  }

  async #examinePack({ storeId, key }: Stray): Promise<void> {
    const pack = await (await this.services.stores.open(storeId))
      .get(key)
      .then(buffer)
      .catch((error) => (damageOf(error) ? Buffer.alloc(0) : Promise.reject(error)));
    const found: [Version, Uint8Array][] = [];
    for (const { tag, bytes } of decodePack(pack)) {
      for (const wanted of this.#smallByTag.get(tag) ?? []) {
        const version = await this.#ifLost(wanted);
        if (!version || storedBytesOf(version) !== bytes.length) continue;
        // A copy, or the whole pack would be sent to the committer's thread with it.
        if (!version.blockSums || matchesSum(bytes, version.blockSums)) found.push([version, new Uint8Array(bytes)]);
      }
    }
    await Promise.all(found.map(([version, bytes]) => this.#recoverBody(version, bytes)));
  }

  async #recoverBody(version: Version, bytes: Uint8Array): Promise<void> {
    const summer = new BlockSummer();
    summer.update(bytes);
    const swaps = [{ ...seenOf(version), blockSums: summer.digest() }];
    await this.submit?.("recoverBody", { swaps, contentId: timeOrderedId(), bytes });
    this.recoveredIds.add(version.contentId);
  }

  async #recoverFrom(version: Version, storeId: string, blobs: MovedBlob[]): Promise<boolean> {
    const { stores, outflow } = this.services;
    const idOf = (partNumber: number, sizeBytes: number) =>
      blobs.findLast((blob) => blob.partNumber === partNumber && blob.sizeBytes === sizeBytes)?.blobId ?? "";
    const sizeBytes = storedBytesOf(version);
    const oldParts = await movedPartsOf(outflow, version.tenantId, version);
    const contentId = oldParts ? timeOrderedId() : idOf(0, sizeBytes);
    const parts =
      oldParts?.map((part) => ({ ...part, contentId, blobId: idOf(part.partNumber, part.sizeBytes) })) ?? [];
    if (!contentId || parts.some(({ blobId }) => !blobId)) return false;

    const content = (oldParts ? partsContent : blobContent)(contentId, sizeBytes, placeIn(storeId));
    // Only sums are checked. Whether an ETag is an MD5 could be learned only from the place that has been lost.
    const candidate = objectOf({ ...version, ...content, sizeBytes: version.sizeBytes, packId: null, etag: "" });
    if (!(await isSound(stores, outflow.originals, candidate, parts))) return false;
    const swaps = [{ ...seenOf(version), blockSums: candidate.version.blockSums ?? undefined }];
    await this.submit?.("recoverBlobs", { swaps, content, parts });
    this.recoveredIds.add(version.contentId);
    return true;
  }

  /** The version, unless it has changed since it was wanted, or is adopted and still has its original. */
  async #ifLost(wanted: Wanted): Promise<Version | undefined> {
    const { reader, outflow } = this.services;
    const version = await versionAt(reader, wanted);
    if (version?.contentId !== wanted.contentId || this.recoveredIds.has(version.contentId)) return undefined;
    if (!isAdopted(version) || this.#silentBucketIds.has(version.bucketId)) return version;
    try {
      await outflow.described(version.tenantId, version, false);
      return undefined;
    } catch (error) {
      if (hasCode(error, "DatabaseUnavailable")) throw error;
      if (!isUnreadable(error)) this.#silentBucketIds.add(version.bucketId);
      return version;
    }
  }
}

/** Reads content that the database does not have yet. Where it had no sums, it has them afterwards. */
async function isSound(stores: Stores, originals: Originals, object: StoredObject, parts: Part[]) {
  const outflow = new Outflow({ parts: async () => parts }, stores, originals);
  try {
    await drain(outflow.read(object, wholeOf({ sizeBytes: storedBytesOf(object.version) }), { isAtomic: true }));
    return true;
  } catch (error) {
    if (damageOf(error)) return false;
    throw error;
  } finally {
    await outflow.close();
  }
}
