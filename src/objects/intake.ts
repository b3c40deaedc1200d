// The single write path for object bytes: reserve, stream, commit.

import { LRUCache } from "lru-cache";
import type { TenantKeys } from "../access/tenant-keys.ts";
import { hasCode } from "../base/errors.ts";
import { timeOrderedId } from "../base/ids.ts";
import { putBlob } from "../content/blobs.ts";
import type { CipherKey } from "../content/encryption/key.ts";
import { HashPool } from "../content/hash-pool.ts";
import type { Sums } from "../content/hasher.ts";
import { hashesOf, type Payload, readWhole, verify } from "../content/payload.ts";
import type { Stores } from "../content/stores/registry.ts";
import type { BlobStore } from "../content/stores/store.ts";
import type { Committer } from "../kernel/committer.ts";
import { RESERVING } from "../kernel/committer.ts";
import { blobContent, type Content, contentOf, inlineContent, type Located } from "../ledger/content.ts";
import { descriptionOf, digestsOf } from "../ledger/fields.ts";
import type { Encryption } from "../ledger/rows/encryption.ts";
import type { Description, Digests, Part } from "../ledger/rows.ts";
import { RESERVATION_LEASE_MS, type ReservationRef } from "../ledger/unfinished.ts";
import type { Conditions, Written } from "../ledger/versions.ts";
import type { BucketRef } from "./catalog.ts";

/** Up to this size a body is hashed on the spot, which is quicker than sending it to a hashing thread. */
const SMALL_BYTES = 64 * 1024;

export interface ObjectTarget extends Description {
  isForm?: boolean | undefined;
  bucket: BucketRef;
  key: string;
  conditions?: Conditions | undefined;
  /** The key that `encryption` names. */
  cipherKey?: CipherKey | undefined;
}

export interface PartTarget {
  bucket: BucketRef;
  key: string;
  uploadId: string;
  partNumber: number;
  /** Where the upload keeps its parts. */
  place: Located;
  encryption?: Encryption | null | undefined;
  cipherKey?: CipherKey | undefined;
}

/** Bytes to be stored, and how to deliver them once quota is reserved. */
export interface Source extends Content {
  cause: "put" | "copy";
  /** The store that `deliver` writes to. */
  store: BlobStore;
  /** The rows of content that is stored in parts. */
  parts?: Part[];
  /** Whether an inline source can be read before it has been admitted. */
  isAtHand?: boolean;
  /** The same bytes as an inline source has, bound for a blob of their own. */
  asBlob?(): Source;
  deliver(): Promise<Digests & { bytes?: Uint8Array }>;
}

/** When too much waits to be packed, a small object is written to the store before it is acknowledged, as a large one is. */
export const inlineOrAsBlob = <Result>(source: Source, store: (source: Source) => Promise<Result>): Promise<Result> =>
  store(source).catch((error) =>
    source.asBlob && hasCode(error, "PackingBehind") ? store(source.asBlob()) : Promise.reject(error),
  );

type Held = ReservationRef & { tenantId: string };

export class Intake {
  readonly #hashPool: HashPool;
  /**
   * Buckets whose last small write was refused. Their next write reserves first, so that a flood of refused bodies is
   * never hashed.
   */
  readonly #fullBuckets = new LRUCache<string, true>({ max: 1000 });
  readonly #held = new Set<Held>();
  readonly #renewals = setInterval(() => void this.renewLeases(), RESERVATION_LEASE_MS / 4).unref();

  constructor(
    private readonly committer: Committer,
    private readonly stores: Stores,
    private readonly maxInlineBytes: number,
    /** Says which writes are encrypted, and gives the `cipherKey` of their payloads. */
    readonly keys: TenantKeys,
    servingThreads: number,
  ) {
    this.#hashPool = new HashPool(servingThreads);
  }

  /** A small object waits in the database to be packed. A part always gets a blob. */
  async sourceOf(
    tenantId: string,
    payload: Payload,
    cause: Source["cause"],
    what: "object" | "part",
    place: Located,
  ): Promise<Source> {
    const store = await this.stores.of(place);
    const { sizeBytes } = payload;
    const contentId = timeOrderedId();
    const blob = (deliver: Source["deliver"]) => ({
      cause,
      store,
      deliver,
      ...blobContent(contentId, sizeBytes, place),
    });
    if (what === "part" || sizeBytes > this.maxInlineBytes)
      return blob(() => this.#writeBlob(store, tenantId, contentId, payload));

    let reading: ReturnType<typeof readWhole> | undefined;
    const read = () => (reading ??= readWhole(payload));
    return {
      cause,
      store,
      isAtHand: !payload.awaitsGoAhead,
      deliver: () => read().then(({ bytes, digests }) => Object.assign({ bytes }, digests)),
      asBlob: () => blob(() => this.#writeBlob(store, tenantId, contentId, payload, read)),
      ...inlineContent(contentId, sizeBytes),
    };
  }

  storeObject(target: ObjectTarget, source: Source): Promise<Written & Digests> {
    return inlineOrAsBlob(source, (chosen) => this.#storeObject(target, chosen));
  }

  async #storeObject(target: ObjectTarget, source: Source): Promise<Written & Digests> {
    const { key, conditions, isForm } = target;
    const { tenantId, bucketId, requester } = target.bucket;
    const { cause, contentId, parts } = source;
    const description = descriptionOf(target);
    const keyId = target.cipherKey?.keyId;
    const commit = async (command: "putObject" | "commitObject", delivered: Awaited<ReturnType<Source["deliver"]>>) => {
      const arrival = {
        bucketId,
        key,
        conditions,
        cause,
        isForm,
        requester,
        contentId,
        keyId,
        ...description,
        ...delivered,
      };
      const { etag, checksum } = delivered;
      return Object.assign(await this.committer.submit(command, tenantId, arrival), { etag, checksum });
    };
    if (source.isAtHand && !this.#fullBuckets.has(bucketId)) {
      try {
        return await commit("putObject", await source.deliver());
      } catch (error) {
        if (hasCode(error, "QuotaExceeded")) this.#fullBuckets.set(bucketId, true);
        throw error;
      }
    }

    await this.committer.submit(
      "reserveObject",
      tenantId,
      {
        bucketId,
        key,
        conditions,
        parts,
        ...contentOf(source),
        ...description,
      },
      RESERVING,
    );
    this.#fullBuckets.delete(bucketId);
    return this.#holding({ tenantId, bucketId, key, contentId }, source, (delivered) =>
      commit("commitObject", delivered),
    );
  }

  async storePart(
    { bucket, key, uploadId, partNumber, cipherKey }: PartTarget,
    source: Source,
  ): Promise<Digests & { modifiedAtMs: number }> {
    const { tenantId, bucketId } = bucket;
    const { cause, contentId, sizeBytes } = source;
    const part = { bucketId, key, uploadId, partNumber, contentId };
    await this.committer.submit("reservePart", tenantId, { ...part, sizeBytes }, RESERVING);
    return this.#holding({ tenantId, bucketId, key, contentId }, source, async (digests) => ({
      ...digests,
      ...(await this.committer.submit("commitPart", tenantId, { ...part, ...digests, cause, keyId: cipherKey?.keyId })),
    }));
  }

  /** Writes one of the parts that a reserved source has named, and records its digests. */
  async fillPart(
    { bucket: { tenantId, bucketId }, key }: ObjectTarget,
    store: BlobStore,
    part: Part,
    bytes: Pick<Payload, "open" | "cipherKey">,
  ): Promise<void> {
    const { contentId, sizeBytes, checksum } = part;
    const payload = {
      ...bytes,
      sizeBytes,
      awaitsGoAhead: false,
      checksumAlgorithm: checksum?.algorithm ?? null,
      claims: {},
    };
    const digests = digestsOf(await this.#writeBlob(store, tenantId, part.blobId, payload));
    await this.committer.submit(
      "describePart",
      tenantId,
      { bucketId, key, contentId, part: { ...part, ...digests } },
      RESERVING,
    );
  }

  /**
   * Has `write` store the blocks of a large body, which are hashed, verified and perhaps encrypted on their way.
   * `md5` is known once they end, and is not offered for encrypted blocks.
   */
  async hashing(
    tenantId: string,
    payload: Payload,
    write: (blocks: AsyncGenerator<Buffer>, md5?: () => string) => Promise<void>,
  ): Promise<Digests> {
    let digests: Digests | undefined;
    const accept = (sums: Sums) => {
      digests = verify(payload, sums);
    };
    const blocks = this.#hashPool.hash(tenantId, payload, hashesOf(payload), accept);
    const md5 = payload.cipherKey ? undefined : () => digests?.etag ?? "";
    // `return` is not awaited, since after a failure it would wait for the client's next bytes.
    await write(blocks, md5).finally(() => void blocks.return(undefined).catch(() => {}));
    if (!digests) throw new Error("The store accepted a blob before it had been sent.");
    return digests;
  }

  /** A failed renewal is ignored: the next comes before the lease ends, and a lease that does end refuses its commit. */
  async renewLeases(): Promise<void> {
    await Promise.allSettled(
      [...this.#held].map((held) => this.committer.submit("renewReservation", held.tenantId, held, RESERVING)),
    );
  }

  close(): Promise<void> {
    clearInterval(this.#renewals);
    return this.#hashPool.close();
  }

  /** Keeps a reservation alive while its bytes are delivered and committed, and releases it if either fails. */
  async #holding<Result>(held: Held, source: Source, commit: (delivered: Digests) => Promise<Result>): Promise<Result> {
    let mayStillLand = source.store.failedWritesMayLand;
    this.#held.add(held);
    try {
      const delivered = await source.deliver();
      mayStillLand = false;
      return await commit(delivered);
    } catch (error) {
      // If the database is unreachable, the reservation ends when its lease expires.
      await this.committer
        .submit("releaseReservation", held.tenantId, { ...held, mayStillLand }, RESERVING)
        .catch(() => {});
      throw error;
    } finally {
      this.#held.delete(held);
    }
  }

  async #writeBlob(
    store: BlobStore,
    tenantId: string,
    blobId: string,
    payload: Payload,
    read = () => readWhole(payload),
  ): Promise<Digests> {
    const blob = { tenantId, blobId, sizeBytes: payload.sizeBytes };
    if (payload.sizeBytes <= SMALL_BYTES) {
      const { bytes, digests } = await read();
      await putBlob(store, blob, bytes);
      return digests;
    }
    return this.hashing(tenantId, payload, (blocks, md5) => putBlob(store, blob, blocks, md5));
  }
}
