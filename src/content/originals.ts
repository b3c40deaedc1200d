// The bytes and headers of adopted objects, which lie in buckets other than the store.

import { createHash } from "node:crypto";
import type { Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import { BRIEF, PATIENT } from "../base/backoff.ts";
import { hasCode, PlimsollError } from "../base/errors.ts";
import type { Session } from "../kernel/db/database.ts";
import { readFact } from "../kernel/facts.ts";
import { adoptionOf, scanOriginals } from "./adopted/queries.ts";
import type { Adoption, Original } from "./adopted/rows.ts";
import { adoptionLookups } from "./adopted/tables.ts";
import { KEPT_HEADERS, METADATA, withoutChunking } from "./kept-headers.ts";
import { isKmsEncrypted, looksLikeMd5 } from "./stores/etags.ts";
import type { ForeignBucket, ForeignObject } from "./stores/foreign.ts";
import type { S3Access } from "./stores/s3-client.ts";
import { type ByteRange, blobMissing, storeError } from "./stores/store.ts";

/** A header that identifies this deployment in its requests to a source. */
export const SENDER_HEADER = "x-plimsoll-deployment";

export const SOURCE_TIMEOUT_MS = 60_000;

/** To learn whether a source's ETags are MD5s, the smallest few of its first objects are read. */
const SAMPLE_CANDIDATES = 100;
const SAMPLES = 3;

export interface Unsealer {
  open(sealed: string, owner: string): string;
}

export function accessOf(adoption: Adoption, vault: Unsealer): S3Access {
  const { sourceBucket, endpoint, region, accessKeyId, sealedSecret, bucketId } = adoption;
  const credentials =
    accessKeyId && sealedSecret ? { accessKeyId, secretAccessKey: vault.open(sealedSecret, bucketId) } : undefined;
  return { bucket: sourceBucket, endpoint: endpoint ?? undefined, region, credentials, timeoutMs: SOURCE_TIMEOUT_MS };
}

/** The caller closes it. */
export async function openSource(reader: Session, access: S3Access, backoff = PATIENT): Promise<ForeignBucket> {
  const [{ ForeignBucket }, id] = await Promise.all([import("./stores/foreign.ts"), readFact(reader, "id")]);
  return new ForeignBucket(access, { backoff, headers: { [SENDER_HEADER]: id ?? "" } });
}

export class Originals {
  /**
   * Open sources by bucket id. A replaced source is not closed: its reads finish, and its idle connections then time
   * out.
   */
  readonly #sources = new Map<string, { runId: string; source: ForeignBucket }>();
  /** Saves a HEAD for each range of a download. The GETs are conditional, so a stale entry never yields stale bytes. */
  readonly #headers = new LRUCache<string, Record<string, string>>({ max: 2000, ttl: 60_000 });
  /** By bucket id: whether its source's ETags are MD5s. */
  readonly #givesMd5 = new LRUCache<string, boolean>({ max: 1000 });

  constructor(
    private readonly reader: Session,
    private readonly vault: Unsealer,
  ) {}

  /** A listing has no content type or metadata, so they are asked for when they are needed. */
  async headersOf(tenantId: string, contentId: string, willRead: boolean): Promise<Record<string, string>> {
    const remembered = willRead && this.#headers.get(contentId);
    if (remembered) return remembered;
    const { source, object } = (await this.#locate(tenantId, contentId)) ?? notHeld(contentId);
    const headers: Record<string, string> = {};
    for (const [name, given] of Object.entries(await source.head(object))) {
      const value = name === "content-encoding" ? withoutChunking(String(given)) : String(given);
      if (name.startsWith(METADATA) || (KEPT_HEADERS.has(name) && value)) headers[name] = value;
    }
    if (object.sizeBytes > 0) this.#headers.set(contentId, headers);
    return headers;
  }

  async get(tenantId: string, contentId: string, range: ByteRange): Promise<Readable> {
    const { source, object } = (await this.#locate(tenantId, contentId)) ?? notHeld(contentId);
    return source.get(object, range);
  }

  /**
   * Whether an original's ETag is meant as its MD5. Some stores' ETags only look like one, so a mismatch counts as
   * damage only if another object of the same source does match.
   */
  async hasMd5Etag(tenantId: string, contentId: string): Promise<boolean> {
    const { source, object, original } = (await this.#locate(tenantId, contentId)) ?? notHeld(contentId);
    if (isKmsEncrypted(await source.head(object))) return false;
    const known = this.#givesMd5.get(original.bucketId);
    if (known !== undefined) return known;
    const samples = await this.#samplesBeside(original);
    const givesMd5 = (await Promise.all(samples.map((sample) => this.#matchesEtag(sample)))).includes(true);
    if (givesMd5 || samples.length === SAMPLES) this.#givesMd5.set(original.bucketId, givesMd5);
    return givesMd5;
  }

  /** Does nothing if the content no longer has an original. */
  async delete(tenantId: string, contentId: string): Promise<void> {
    const located = await this.#locate(tenantId, contentId);
    await located?.source.delete(located.object);
  }

  /** Maps a version id in the source to Plimsoll's id for that version. */
  async versionIdOf(
    { tenantId, bucketId }: Pick<Original, "tenantId" | "bucketId">,
    key: string,
    sourceVersionId: string,
  ) {
    if (sourceVersionId.includes("\0")) return undefined;
    const found = await this.reader.lookUp(adoptionLookups.originalOfVersion, [
      { tenantId, bucketId, key, sourceVersionId },
    ]);
    return found[0]?.[0]?.versionId;
  }

  /** During a migration the source's host name may be pointed at Plimsoll, and each read would then loop forever. */
  async refuseOwnRequest(sender: string): Promise<void> {
    if (sender !== (await readFact(this.reader, "id"))) return;
    throw new PlimsollError("AccessDenied", "This endpoint leads back to Plimsoll. Use the source's own address.");
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sources.values()].map(({ source }) => source.close()));
  }

  async #samplesBeside(original: Original): Promise<Original[]> {
    const candidates: Original[] = [];
    for await (const other of scanOriginals(this.reader, original))
      if (candidates.push(other) === SAMPLE_CANDIDATES) break;
    return candidates
      .filter(
        ({ contentId, etag, sizeBytes }) => contentId !== original.contentId && looksLikeMd5(etag) && sizeBytes > 0,
      )
      .sort((a, b) => a.sizeBytes - b.sizeBytes)
      .slice(0, SAMPLES);
  }

  async #matchesEtag({ tenantId, contentId, sizeBytes, etag }: Original): Promise<boolean> {
    const md5 = createHash("md5");
    try {
      for await (const chunk of await this.get(tenantId, contentId, { startByte: 0, sizeBytes })) md5.update(chunk);
      return md5.digest("hex") === etag;
    } catch (error) {
      if (["OriginalChanged", "OriginalMissing", "BlobMissing"].some((code) => hasCode(error, code))) return false;
      throw storeError(error);
    }
  }

  async #locate(tenantId: string, contentId: string) {
    const original = (await this.reader.lookUp(adoptionLookups.originalOfContent, [{ tenantId, contentId }]))[0]?.[0];
    const adoption = original && (await adoptionOf(this.reader, original));
    if (!original || !adoption) return undefined;
    const object: ForeignObject = {
      ...original,
      key: adoption.keepsPrefix ? original.key : adoption.prefix + original.key,
      versionId: adoption.versioning === "Unversioned" ? undefined : original.sourceVersionId,
    };
    return { source: await this.#sourceOf(adoption), object, original };
  }

  async #sourceOf(adoption: Adoption): Promise<ForeignBucket> {
    const { bucketId, runId } = adoption;
    const current = () => {
      const known = this.#sources.get(bucketId);
      return known?.runId === runId ? known.source : undefined;
    };
    const opened = current() ?? (await openSource(this.reader, accessOf(adoption, this.vault), BRIEF));
    // If several requests opened the source concurrently, all use the first to finish.
    const source = current() ?? opened;
    this.#sources.set(bucketId, { runId, source });
    return source;
  }
}

function notHeld(contentId: string): never {
  throw blobMissing(contentId);
}
