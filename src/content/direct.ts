// Transfers between a client and the store that do not pass through the gateway.

import { type Content, isOneBlob } from "../ledger/content.ts";
import type { Description } from "../ledger/rows.ts";
import { looksLikeMd5 } from "./stores/etags.ts";
import type { Stores } from "./stores/registry.ts";
import { type BlobStore, blobKey, corruptedByStore, storeError } from "./stores/store.ts";

export interface UrlLifetime {
  fromMs: number;
  expiresInSeconds: number;
}

/** The store's own URL for a version, if it can serve that version for the whole lifetime. */
export async function directDownloadUrl(
  stores: Stores,
  tenantId: string,
  version: Content & Description,
  { fromMs, expiresInSeconds }: UrlLifetime,
): Promise<string | undefined> {
  if (!isOneBlob(version) || version.encryption) return undefined;
  const store = await stores.of(version);
  if (!store.presign) return undefined;
  // The store's URL stops working when the credentials that signed it expire.
  const lifeMs = expiresInSeconds * 1000;
  if ((await store.presignedLifeMs?.(lifeMs)) !== lifeMs) return undefined;
  // The store has only the bytes, so the URL tells it which headers to send.
  const headers = Object.entries(version.headers).filter(([name]) => name.startsWith("content-"));
  if (!headers.every(([name]) => store.canRespondWith?.(name))) return undefined;
  const query = headers.map(([name, value]) => [`response-${name}`, Buffer.from(value, "latin1").toString()] as const);
  return store.presign(blobKey(tenantId, version.contentId), { method: "GET", expiresInSeconds, query }, fromMs);
}

/** A blob that a client writes through a URL of the store's, and can write again until that URL expires. */
export class StagingBlob {
  readonly #key: string;

  constructor(
    private readonly store: BlobStore,
    private readonly tenantId: string,
    blobId: string,
  ) {
    this.#key = blobKey(tenantId, blobId);
  }

  /** Its signature pins the size. Undefined if the store has no URLs. */
  uploadUrl(sizeBytes: number, { fromMs, expiresInSeconds }: UrlLifetime): Promise<string> | undefined {
    const headers = { "content-length": String(sizeBytes) };
    return this.store.presign?.(this.#key, { method: "PUT", expiresInSeconds, headers }, fromMs);
  }

  /** What has been uploaded, if anything. */
  async stat(): Promise<{ sizeBytes: number; etag: string } | undefined> {
    return this.store.stat?.(this.#key);
  }

  /** Copies it to a blob that no client can change, and measures the copy. `uploadedEtag` is what `stat` gave. */
  async copyTo(blobId: string, uploadedEtag: string): Promise<{ sizeBytes: number; etag: string }> {
    const key = blobKey(this.tenantId, blobId);
    await this.store.copy(this.#key, key);
    const copy = await this.store.stat?.(key);
    if (!copy) throw storeError(`the copy at ${key} is missing`);
    // The ETag is the only check on these bytes, so the copy's must match the upload's, unless the client has uploaded
    // again.
    if (copy.etag !== uploadedEtag && looksLikeMd5(copy.etag) && (await this.store.givesMd5Etag?.(key))) {
      const isReplayed = uploadedEtag !== (await this.stat())?.etag;
      if (!isReplayed) throw corruptedByStore(`the copy at ${key}`);
    }
    return copy;
  }
}
