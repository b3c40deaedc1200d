// A cache of remote stores' bytes, on the disk of the data folder. It lies below the check of block sums, so its bytes
// are trusted no more than a store's. Stored bytes never change, so nothing in it goes stale.
import { blockPermit, takeBlock } from "../../base/blocks.ts";
import { explain, hasCode } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { type Permit, semaphore } from "../../base/semaphore.ts";
import type { Settings } from "../../base/settings.ts";
import { MINUTE_MS } from "../../base/time.ts";
import type { Connection } from "../../kernel/connect.ts";
import { matchesSum } from "../block-sums.ts";
import { checkedRead, type Extent } from "../checked-read.ts";
import type { ByteRange } from "../stores/store.ts";
import type { Stretch } from "../stretches.ts";
import { CELL_BYTES, cellStartOf, isSmall } from "./cells.ts";
import { spareBytesIn } from "./disk-room.ts";
import { Entries, Entry } from "./entries.ts";
import { clearRegistered, Registration } from "./replicas.ts";
import { SharedFetch } from "./shared-fetch.ts";

const CHECK_EVERY_MS = 1000;

/** A stalled download holds an entry that was not kept in memory, so only this many at once may have one. */
const unkeptEntryPermit = semaphore(256);

/** An extent in a remote store, whose chunks are not pooled. No other bytes ever have its `cacheId`. */
export interface CacheableExtent extends Extent {
  cacheId: string;
  storeId: string;
  stretches: Stretch[];
}

/** What a thread that serves reads needs of the cache. */
export type CacheReader = Pick<Cache, "isOn" | "read"> & Partial<Pick<Cache, "readAtOnce">>;

type CachedExtent = Pick<Extent, "fetch"> & { id: string };

type Fetch = SharedFetch<Entry>;

const keyOf = (id: string, atByte: number) => (atByte < CELL_BYTES ? id : `${id}/${Math.floor(atByte / CELL_BYTES)}`);

const endOf = ({ startByte, sizeBytes }: ByteRange) => startByte + sizeBytes;

function* inBlocks(chunk: Uint8Array, permit: Permit): Generator<Buffer> {
  for (let done = 0; done < chunk.length; ) {
    const block = takeBlock(permit, chunk.length - done);
    block.set(chunk.subarray(done, done + block.length));
    done += block.length;
    yield block;
  }
}

export class Cache {
  readonly #entries: Entries;
  /** Those under way, by their extent's id. */
  #fetches = new Map<string, Set<Fetch>>();
  /** Reads of an extent, of those the ones that asked the store, and the bytes that each side gave. */
  readonly #counts = { reads: 0, misses: 0, readBytes: 0, fetchedBytes: 0, damagedReads: 0 };
  #registration: Registration | undefined;
  #starting: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #limitBytes = 0;
  #failedAtMs = -Infinity;

  constructor(
    private readonly db: Connection,
    private readonly settings: Pick<Settings, "dataDir" | "cacheBytes">,
    private readonly log: Log,
  ) {
    this.#entries = new Entries(settings.dataDir, settings.cacheBytes, (error) => this.#pause(error));
  }

  get isOn(): boolean {
    return this.settings.cacheBytes > 0;
  }

  /** Since this process started. */
  async stats() {
    if (!this.#starting) await this.#measureDisk();
    const { reads, ...counts } = this.#counts;
    const hits = reads - counts.misses;
    return {
      maxBytes: this.settings.cacheBytes,
      limitBytes: this.#limitBytes,
      sizeBytes: this.#entries.sizeBytes,
      hits,
      hitRate: reads > 0 ? hits / reads : null,
      ...counts,
    };
  }

  /** A range of a small extent that is in memory whole, checked. It takes no turn of the event loop. */
  readAtOnce(id: string, sizeBytes: number, blockSums: string, range: ByteRange): Uint8Array | undefined {
    const entry = this.#entries.get(id);
    const bytes = entry?.sizeBytes === sizeBytes ? this.#entries.inMemory(entry) : undefined;
    if (!bytes || !matchesSum(bytes, blockSums)) return undefined;
    entry?.noteRead(range.startByte, endOf(range));
    this.#counts.reads += 1;
    this.#counts.readBytes += range.sizeBytes;
    return range.sizeBytes === sizeBytes ? bytes : bytes.subarray(range.startByte, endOf(range));
  }

  /** As `checkedRead`. Bytes that fail their check are fetched again, so only damage in the store fails a read. */
  async *read(extent: CacheableExtent, blockSums: string, range: ByteRange): AsyncGenerator<Uint8Array> {
    const id = extent.cacheId;
    this.#starting ??= this.#start();
    await this.#starting;
    this.#counts.reads += 1;
    let isMiss = false;
    const onMiss = () => {
      if (!isMiss) this.#counts.misses += 1;
      isMiss = true;
    };
    const source = { id, fetch: extent.fetch };
    const cached = { ...extent, isPooled: true, fetch: (part: ByteRange) => this.#fetch(source, part, range, onMiss) };
    for (let rest = range, failedAtByte = -1; ; failedAtByte = rest.startByte) {
      try {
        for await (const chunk of checkedRead(cached, blockSums, rest)) {
          rest = { startByte: rest.startByte + chunk.length, sizeBytes: rest.sizeBytes - chunk.length };
          this.#counts.readBytes += chunk.length;
          yield chunk;
        }
        return;
      } catch (error) {
        if (!hasCode(error, "BlobDamaged")) throw error;
        for (let atByte = cellStartOf(rest.startByte); atByte < endOf(rest); atByte += CELL_BYTES)
          this.#entries.remove(keyOf(id, atByte));
        if (failedAtByte === rest.startByte) throw error;
        this.#counts.damagedReads += 1;
        this.log.warn({ cause: explain(error) }, "cached or fetched bytes failed their check, and are fetched again");
      }
    }
  }

  /** Resolves when no process of the deployment has anything that it had cached before the call. */
  async clearEverywhere(signal: AbortSignal): Promise<void> {
    await this.#clear();
    if (!this.db.isAlone) await clearRegistered(this.db, signal);
  }

  async close(): Promise<void> {
    await this.#starting;
    clearInterval(this.#timer);
    await this.#clear();
    await this.#registration?.close();
  }

  /** Waits for the first read, so that a process whose stores are all local does nothing. */
  async #start(): Promise<void> {
    if (!this.db.isAlone) this.#registration = new Registration(this.db, () => this.#clear());
    const check = async () => {
      await Promise.all([this.#measureDisk(), this.#registration?.renew()]);
      this.#applyLimit();
    };
    await check();
    this.#timer = setInterval(check, CHECK_EVERY_MS).unref();
  }

  async #measureDisk(): Promise<void> {
    const { dataDir, cacheBytes } = this.settings;
    const heldBytes = this.#entries.sizeBytes;
    const spareBytes = await spareBytesIn(dataDir).catch((error) => this.#pause(error));
    this.#limitBytes = Math.min(cacheBytes, Math.max(0, heldBytes + (spareBytes ?? 0)));
    this.#applyLimit();
  }

  #applyLimit(): void {
    if (performance.now() - this.#failedAtMs < MINUTE_MS) this.#limitBytes = 0;
    this.#entries.limitTo(this.#registration?.isCurrent === false ? 0 : this.#limitBytes);
  }

  #pause(error: unknown): undefined {
    if (performance.now() - this.#failedAtMs < MINUTE_MS) return;
    this.log.warn({ cause: explain(error) }, "the cache cannot use the data folder, and is off for a minute");
    this.#failedAtMs = performance.now();
    this.#applyLimit();
  }

  /** The fetches under way go on, but what they bring is not kept. */
  #clear(): Promise<void> {
    this.#fetches = new Map();
    return this.#entries.clear();
  }

  /** Exactly the bytes of `range`, unchecked, in pooled blocks. `asked` is the part of it that the client wants. */
  async *#fetch(extent: CachedExtent, range: ByteRange, asked: ByteRange, onMiss: () => void): AsyncGenerator<Buffer> {
    const [permit, unkeptPermit] = [blockPermit(), unkeptEntryPermit()];
    const endByte = endOf(range);
    let fetch: Fetch | undefined;
    try {
      for (let atByte = range.startByte; atByte < endByte; ) {
        let entry = this.#entries.get(keyOf(extent.id, atByte));
        if (!entry?.has(atByte)) {
          if (!fetch?.willBring(atByte)) {
            this.#leave(extent.id, fetch);
            fetch = this.#join(extent, atByte, endByte, onMiss);
          }
          entry = await fetch.next();
          if (!entry.has(atByte)) continue;
          if (!entry.generation && !isSmall(entry.sizeBytes) && !unkeptPermit.tryAcquire()) {
            entry = undefined;
            this.#leave(extent.id, fetch);
            fetch = undefined;
            onMiss();
            for await (const chunk of extent.fetch({ startByte: atByte, sizeBytes: endByte - atByte })) {
              this.#counts.fetchedBytes += chunk.length;
              yield* inBlocks(chunk, permit);
            }
            return;
          }
        }
        entry.noteRead(asked.startByte, endOf(asked));
        for (const untilByte = Math.min(endByte, entry.endByte); atByte < untilByte; ) {
          const block = takeBlock(permit, untilByte - atByte);
          if (!(await this.#entries.read(entry, atByte, block))) break;
          atByte += block.length;
          yield block;
        }
      }
    } finally {
      permit.release();
      unkeptPermit.release();
      this.#leave(extent.id, fetch);
    }
  }

  /** A fetch that brings `atByte` next: another reader's if there is one. */
  #join(extent: CachedExtent, atByte: number, endByte: number, onMiss: () => void): Fetch {
    const fetches = this.#fetches.get(extent.id) ?? new Set();
    this.#fetches.set(extent.id, fetches);
    let fetch = [...fetches].find((other) => other.bringsNext(atByte));
    if (!fetch) {
      onMiss();
      fetch = this.#newFetch(extent, this.#missingRange(extent.id, atByte, endByte));
      fetches.add(fetch);
    }
    fetch.readers += 1;
    return fetch;
  }

  #newFetch(extent: CachedExtent, range: ByteRange): Fetch {
    const current = this.#fetches;
    return new SharedFetch(extent.fetch(range)[Symbol.asyncIterator](), range, (startByte, bytes) => {
      const entry = new Entry(keyOf(extent.id, startByte), startByte, bytes);
      this.#counts.fetchedBytes += entry.sizeBytes;
      if (current === this.#fetches) this.#entries.add(entry);
      return entry;
    });
  }

  #leave(id: string, fetch: Fetch | undefined): void {
    if (!fetch || --fetch.readers > 0) return;
    const fetches = this.#fetches.get(id);
    if (fetches?.delete(fetch) && fetches.size === 0) this.#fetches.delete(id);
    fetch.close().catch(() => {});
  }

  /**
   * From `atByte` to the last byte before `endByte` that is not cached, for one GET. A cell has one entry, so at either
   * end the range also takes in the entry that it will replace.
   */
  #missingRange(id: string, atByte: number, endByte: number): ByteRange {
    const entryAt = (byte: number) => this.#entries.get(keyOf(id, byte));
    let untilByte = endByte;
    for (let last = entryAt(untilByte - 1); last?.has(untilByte - 1); last = entryAt(untilByte - 1))
      untilByte = last.startByte;
    const startByte = Math.min(atByte, entryAt(atByte)?.startByte ?? atByte);
    return { startByte, sizeBytes: Math.max(untilByte, entryAt(untilByte - 1)?.endByte ?? 0) - startByte };
  }
}
