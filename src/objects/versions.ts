// What is done to the versions of a key on someone's order, whether by S3, a revert or the file browser.
import { BEFORE_ALL_VERSIONS, type ListedVersion, scanVersions } from "../accounts/scans.ts";
import { PlimsollError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { pausedByRestore } from "../kernel/jobs/pauses.ts";
import { isAdopted } from "../ledger/content.ts";
import { descriptionOf } from "../ledger/fields.ts";
import type { BucketRef, StoredVersion } from "./catalog.ts";
import type { Objects } from "./objects.ts";

const PAGE = 500;

export type VersionRef = Pick<ListedVersion, "key" | "versionId">;

/** The first key that can follow this one, since no key holds a NUL. */
export const keyAfter = (key: string): string => `${key}\x01`;

/** A restored database lacks the retention that was set after its backup, until that is set again. */
export async function refuseWhileLocksAreDoubted({ catalog }: Objects, { objectLock }: BucketRef): Promise<void> {
  if (objectLock && (await pausedByRestore(catalog.session)).includes("lifecycle"))
    throw new PlimsollError(
      "DeletionsPaused",
      "After a restore, no version in a bucket with Object Lock can be removed until the operator resumes deletions.",
    );
}

/** The versions in one bucket. Nothing here removes a version that holds bytes, so no lock is in its way. */
export class Versions {
  constructor(
    private readonly objects: Objects,
    private readonly bucket: BucketRef,
  ) {}

  /** In listing order, from a key on. By default, only those of that key. */
  async *walk(key: string, beforeKey = keyAfter(key)): AsyncGenerator<ListedVersion> {
    for (let from = { key, after: BEFORE_ALL_VERSIONS }; ; ) {
      const page = await scanVersions(this.objects.catalog.session, this.bucket, { ...from, beforeKey, limit: PAGE });
      yield* page;
      const last = page[PAGE - 1];
      if (!last) return;
      from = { key: last.key, after: last.position };
    }
  }

  async read({ key, versionId }: VersionRef, withBytes: boolean): Promise<StoredVersion> {
    const { catalog, outflow } = this.objects;
    const version = await catalog.version(this.bucket, key, versionId, withBytes);
    if (!version) throw new PlimsollError("NoSuchVersion");
    return isAdopted(version) ? outflow.described(this.bucket.tenantId, version, withBytes) : version;
  }

  /** The copy is a new version, so it is charged, and gets the bucket's default retention. Returns its id. */
  async copyToTop(ref: VersionRef): Promise<string | undefined> {
    const place = { bucket: this.bucket, key: ref.key };
    const version = await this.read(ref, true);
    const { copier, keys, outflow } = this.objects;
    const { tenantId } = this.bucket;
    let cipherKey = version.encryption === "tenant" ? await keys.find(tenantId, "tenant") : undefined;
    // A tenant's first key takes a commit, during which the version could be deleted and collected.
    if (!version.encryption && keys.encryptsIn(this.bucket))
      cipherKey = await outflow.holding(version, () => keys.forWrite(tenantId));
    const { encryption } = cipherKey ?? version;
    const target = { ...place, ...descriptionOf(version), lock: null, encryption, cipherKey };
    return (await copier.copyObject({ ...place, version }, target, null, true)).versionId;
  }

  /** Covers a key with a delete marker. */
  hide(key: string): Promise<void> {
    return this.#softDelete(key);
  }

  /** Removes the delete markers that lie above a key's newest object. */
  async uncover(key: string): Promise<void> {
    for await (const { isMarker, versionId } of this.walk(key)) {
      if (!isMarker) return;
      await this.#softDelete(key, versionId);
    }
  }

  async #softDelete(key: string, versionId?: string): Promise<void> {
    const { tenantId, bucketId } = this.bucket;
    const deletion = { bucketId, key, versionId, markerId: randomId(), isSoft: true };
    await this.objects.committer.submit("deleteObject", tenantId, deletion);
  }
}
