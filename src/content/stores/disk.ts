import { constants, type Stats } from "node:fs";
import { copyFile, link, mkdir, opendir, rm, stat, unlink } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join, relative } from "node:path";
import { Batcher } from "../../base/batcher.ts";
import { codeOf, hasCode, isOutOfSpace, PlimsollError } from "../../base/errors.ts";
import { FairLimiter } from "../../base/fair-limiter.ts";
import { syncPath, withFile } from "../../base/files.ts";
import { randomId } from "../../base/ids.ts";
import { STORE_FULL } from "../../kernel/store-folder.ts";
import { openBlocks } from "./file-blocks.ts";
import { type BlobStore, type ByteRange, blobMissing, type StoredBlob, storeError } from "./store.ts";

const LIST_PAGE = 1000;
/** Limits concurrent stat calls, since all file reads and writes queue behind them in Node's thread pool. */
const PARALLEL_STATS = 64;

/** Every file call of the process waits for one of these threads. */
const FILE_THREADS = Number(process.env.UV_THREADPOOL_SIZE) || 4;
/** A longer file may take a tenth of a second to sync. */
const LONG_FILE_BYTES = 32 * 2 ** 20;
/** A copy also reads and writes all its bytes in its one turn, and takes about this many times as long as a sync. */
const COPY_WEIGHT = 4;
/** Syncs wait here, where tenants take turns, and not in the pool, where every read would wait behind them. */
const shortCalls = new FairLimiter(FILE_THREADS);
/** One tenant's calls that may last seconds take half of the pool, though every core has a thread that serves it. */
const LONG_CALLS_PER_TENANT = Math.max(1, Math.floor(FILE_THREADS / 2 / availableParallelism()));
const longCalls = new FairLimiter(LONG_CALLS_PER_TENANT + 1, LONG_CALLS_PER_TENANT);

/** The turn is that of the file's folder, since each tenant has one. */
const inTurn = (path: string, sizeBytes: number, call: () => Promise<void>) =>
  (sizeBytes > LONG_FILE_BYTES ? longCalls : shortCalls).run(dirname(path), 1, call);

const unlessCode = (code: string) => (error: unknown) => {
  if (!hasCode(error, code)) throw error;
};

async function writeDurably(path: string, body: Uint8Array | AsyncIterable<Uint8Array>): Promise<void> {
  await withFile(path, "wx", async (file) => {
    let sizeBytes = 0;
    for await (const block of body instanceof Uint8Array ? [body] : body) {
      sizeBytes += block.length;
      for (let done = 0; done < block.length; ) done += (await file.write(block, done)).bytesWritten;
    }
    await inTurn(path, sizeBytes, () => file.datasync());
  });
}

/**
 * A file for each blob. It is written under its final name: nothing reads a blob before the ledger
 * commits it, and a half-written one belongs to its reservation, so a crash leaves no file without an owner.
 */
export class DiskStore implements BlobStore {
  readonly failedWritesMayLand = false;
  readonly yieldsPooledBlocks = true;
  readonly deleteBatch = 32;
  readonly #folders = new Map<string, Promise<void>>();
  /** Files that are made together share one sync of their folder. */
  readonly #folderSyncs = new Batcher(async (folders: string[]) => {
    await Promise.all([...new Set(folders)].map(syncPath));
    return folders;
  }, Infinity);

  private constructor(
    readonly location: string,
    private root: Stats | undefined,
  ) {}

  get folder(): string {
    return this.location;
  }

  /** A folder that is not there is made by the first write, so a mistyped path leaves no trace. */
  static async open(folder: string): Promise<DiskStore> {
    return new DiskStore(folder, await stat(folder).catch(() => undefined));
  }

  put(key: string, body: Uint8Array | AsyncIterable<Uint8Array>): Promise<void> {
    return this.#create(key, (path) => writeDurably(path, body));
  }

  async putIfAbsent(key: string, body: Uint8Array): Promise<boolean> {
    let isCreated = false;
    await this.#create(key, async (path) => {
      const draft = `${path}.${randomId()}`;
      try {
        await writeDurably(draft, body);
        isCreated = (await link(draft, path).then(() => true, unlessCode("EEXIST"))) ?? false;
      } finally {
        await rm(draft, { force: true });
      }
    });
    return isCreated;
  }

  async get(key: string, range?: ByteRange): Promise<AsyncIterable<Buffer>> {
    try {
      return await openBlocks(join(this.location, key), range);
    } catch (error) {
      throw await this.#blame(error, key);
    }
  }

  copy(fromKey: string, toKey: string): Promise<void> {
    const from = join(this.location, fromKey);
    const blame = async (error: unknown) => Promise.reject(await this.#blame(error, fromKey));
    return this.#create(toKey, async (path) => {
      const { size } = await stat(from).catch(blame);
      await inTurn(path, size * COPY_WEIGHT, async () => {
        await copyFile(from, path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE).catch(blame);
        await syncPath(path);
      });
    });
  }

  async delete(keys: string[]): Promise<Map<string, string>> {
    const refused = new Map<string, string>();
    const deleteOne = async (key: string) => {
      const path = join(this.location, key);
      try {
        await inTurn(path, 0, () => unlink(path));
      } catch (error) {
        if (!hasCode(error, "ENOENT")) refused.set(key, codeOf(error));
        return;
      }
      await this.#folderSyncs.add(dirname(path));
    };
    try {
      await this.#rootExists();
      await Promise.all(keys.map(deleteOne));
      return refused;
    } catch (error) {
      throw storeError(error);
    }
  }

  async *list(folder = ""): AsyncIterable<StoredBlob[]> {
    let paths: string[] = [];
    try {
      if (!(await this.#rootExists())) return;
      for await (const path of filesUnder(join(this.location, folder))) {
        if (paths.push(path) < LIST_PAGE) continue;
        yield await this.#measure(paths);
        paths = [];
      }
      yield await this.#measure(paths);
    } catch (error) {
      throw storeError(error);
    }
  }

  async sizeOf(key: string): Promise<number | undefined> {
    try {
      const stats = await stat(join(this.location, key)).catch(unlessCode("ENOENT"));
      if (!stats) await this.#rootExists();
      return stats?.isFile() ? stats.size : undefined;
    } catch (error) {
      throw storeError(error);
    }
  }

  async close(): Promise<void> {}

  /**
   * Fails if the root folder is no longer the one first seen. After an unmount every file would look missing, and new
   * files would be hidden when the disk is mounted again.
   */
  async #rootExists(): Promise<boolean> {
    const found = (await stat(this.location).catch(unlessCode("ENOENT"))) ?? undefined;
    this.root ??= found;
    if (found?.dev !== this.root?.dev || found?.ino !== this.root?.ino)
      throw new Error(`${this.location} is no longer the same folder: mount its disk again, or restart Plimsoll`);
    return found !== undefined;
  }

  /** Decides whether a read failed because the blob is missing or because the store is unavailable. */
  async #blame(error: unknown, key: string): Promise<PlimsollError> {
    return hasCode(error, "ENOENT")
      ? this.#rootExists().then(() => blobMissing(key), storeError)
      : this.#failure(error);
  }

  #failure(error: unknown): PlimsollError {
    if (!isOutOfSpace(error)) return storeError(error);
    return new PlimsollError("DiskFull", STORE_FULL, {
      cause: new Error(`no room in ${this.location}`, { cause: error }),
    });
  }

  async #measure(paths: string[]): Promise<StoredBlob[]> {
    const blobs: StoredBlob[] = [];
    const measureOne = async (path: string) => {
      const stats = await stat(path).catch(unlessCode("ENOENT"));
      return stats ? { key: relative(this.location, path), sizeBytes: stats.size } : [];
    };
    for (let done = 0; done < paths.length; done += PARALLEL_STATS)
      blobs.push(...(await Promise.all(paths.slice(done, done + PARALLEL_STATS).map(measureOne))).flat());
    return blobs;
  }

  async #create(key: string, write: (path: string) => Promise<void>): Promise<void> {
    const path = join(this.location, key);
    const folder = dirname(path);
    try {
      if (!this.#folders.has(folder)) this.#folders.set(folder, this.#makeFolder(folder));
      await this.#folders.get(folder);
      await write(path);
      await this.#folderSyncs.add(folder);
    } catch (error) {
      this.#folders.delete(folder);
      throw this.#failure(error);
    }
  }

  async #makeFolder(folder: string): Promise<void> {
    if (!(await this.#rootExists())) {
      await makeFolders(this.location);
      await this.#rootExists();
    }
    await mkdir(folder, 0o700).catch(unlessCode("EEXIST"));
    await this.#folderSyncs.add(this.location);
  }
}

/** Makes a folder and its missing parents, durably. */
async function makeFolders(folder: string): Promise<void> {
  const outermost = (await mkdir(folder, { recursive: true, mode: 0o700 })) ?? folder;
  for (let made = folder; made.startsWith(outermost); made = dirname(made)) await syncPath(dirname(made));
}

async function* filesUnder(folder: string): AsyncIterable<string> {
  const entries = await opendir(folder, { bufferSize: LIST_PAGE }).catch(unlessCode("ENOENT"));
  for await (const entry of entries ?? []) {
    if (!entry.isDirectory()) yield join(folder, entry.name);
    else if (entry.name !== "lost+found") yield* filesUnder(join(folder, entry.name));
  }
}
