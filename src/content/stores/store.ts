import { PATIENT, retrying } from "../../base/backoff.ts";
import { PlimsollError } from "../../base/errors.ts";
import type { Presigning } from "../../base/sigv4.ts";
import type { StoreClock } from "./store-clock.ts";

export interface ByteRange {
  startByte: number;
  sizeBytes: number;
}

export interface StoredBlob {
  key: string;
  sizeBytes: number;
}

/**
 * Immutable bytes under keys that Plimsoll chooses. When the store is at fault a method fails with
 * `StoreUnavailable` or `DiskFull`, and for a blob that is not there with `BlobMissing`.
 */
export interface BlobStore {
  /** As an operator would write it. */
  readonly location: string;
  /** The folder of this machine that has the blobs as files, if there is one. */
  readonly folder?: string;
  /** Whether a write that was seen to fail can still take effect later. */
  readonly failedWritesMayLand: boolean;
  /** Whether a ranged `get` yields blocks from `takeBlock`, which the reader gives back to the pool. */
  readonly yieldsPooledBlocks: boolean;
  /** How many keys one call of `delete` should be given. */
  readonly deleteBatch: number;
  /** The disk store has no clock of its own. */
  readonly clock?: StoreClock;

  /**
   * Resolves once the blob is durable. A `PlimsollError` from `body` is passed on as it is. The memory
   * of a block is used again as soon as the next is asked for. A remote store is made to prove that it kept these
   * bytes. For that, a caller that hashes a stream anyway offers its `md5` in hex, which is asked for at the end.
   */
  put(key: string, body: Uint8Array | AsyncIterable<Uint8Array>, sizeBytes: number, md5?: () => string): Promise<void>;
  /** Creates a small blob, unless the key is taken and the store can tell. Tells whether it wrote. */
  putIfAbsent(key: string, body: Uint8Array): Promise<boolean>;
  /** A range is never empty. The caller must begin to read, and may stop early by leaving its loop. */
  get(key: string, range?: ByteRange): Promise<AsyncIterable<Buffer>>;
  copy(fromKey: string, toKey: string): Promise<void>;
  /** Returns the error code of each key that the store refused to delete. A missing key counts as deleted. */
  delete(keys: string[]): Promise<Map<string, string>>;
  /** Every blob, or those under a folder such as `a/`, a page at a time and in no particular order. */
  list(folder?: string): AsyncIterable<StoredBlob[]>;
  /** Undefined for a blob that is not there. */
  sizeOf(key: string): Promise<number | undefined>;
  /** A URL on which a client reaches the blob itself. The disk store has none. */
  presign?(key: string, request: Omit<Presigning, "origin" | "path">, atMs?: number): Promise<string>;
  /** Whether such a URL can have this header added to its reply, by a `response-` parameter. */
  canRespondWith?(header: string): boolean;
  /** Whether the store refuses a PUT that has no checksum, such as that of a presigned URL. */
  needsChecksums?(): Promise<boolean>;
  /** `wantedMs`, or less if a URL that is presigned now would stop working sooner, with the store's credentials. */
  presignedLifeMs?(wantedMs: number): Promise<number>;
  /** What a client has written through such a URL, if anything. */
  stat?(key: string): Promise<{ sizeBytes: number; etag: string } | undefined>;
  /** Whether the ETag that `stat` gives is the MD5 of what was written. */
  givesMd5Etag?(key: string): Promise<boolean>;
  close(): Promise<void>;
}

/** Holds the id of the deployment that the store belongs to. */
export const MARK_KEY = "plimsoll-deployment";

/** A blob of one byte that is written and deleted at once, to see how the store takes a PUT. */
export const PROBE_KEY = "plimsoll-probe";

/** Only `content/` uses this. Other folders ask `location.ts`. */
export const blobKey = (tenantId: string, blobId: string): string => `${tenantId}/${blobId}`;

/** Wraps an error as a failure of the store, unless it is already a `PlimsollError`. */
export const storeError = (cause: unknown): PlimsollError =>
  cause instanceof PlimsollError ? cause : new PlimsollError("StoreUnavailable", undefined, { cause });

/** Whether a remote store answered that it is throttling or failing, which may pass. */
const isStoreBusy = (error: unknown): boolean =>
  error instanceof Error && error.cause instanceof Error && "isBusy" in error.cause && error.cause.isBusy === true;

/** Waits about a minute for a busy store. `work` must be safe to repeat. */
export const patiently = <Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> =>
  retrying(work, isStoreBusy, PATIENT, signal);

export const blobMissing = (key: string): PlimsollError =>
  new PlimsollError("BlobMissing", undefined, { cause: `no blob at ${key}` });

export const corruptedByStore = (place: string): PlimsollError =>
  new PlimsollError("StoreUnavailable", "The object store did not keep the bytes that it was given. Try again.", {
    cause: Object.assign(new Error(`${place} differs from what was written`), { code: "Corrupted" }),
  });

export const rangeHeader = ({ startByte, sizeBytes }: ByteRange) => ({
  range: `bytes=${startByte}-${startByte + sizeBytes - 1}`,
});
