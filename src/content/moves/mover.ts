// All relocation of stored bytes: copy them, each checked against its sums, then swap the location in the ledger if it
// is still what was read. The swap releases the old bytes. A move that fails or is cut short leaves only garbage.

import pMap from "p-map";
import { timeOrderedId } from "../../base/ids.ts";
import type { Submit } from "../../kernel/committer.ts";
import type { Session } from "../../kernel/db/database.ts";
import {
  blobContent,
  type Content,
  hasParts,
  isAdopted,
  isInline,
  type Located,
  MAX_SMALL_BYTES,
  partsContent,
  storedBytesOf,
  storeIdOf,
} from "../../ledger/content.ts";
import type { Part, Version } from "../../ledger/rows.ts";
import { putBlob } from "../blobs.ts";
import { BlockSummer } from "../block-sums.ts";
import { wholeOf } from "../checked-read.ts";
import type { Outflow } from "../outflow.ts";
import { looksLikeMd5 } from "../stores/etags.ts";
import type { Stores } from "../stores/registry.ts";
import type { BlobStore, ByteRange } from "../stores/store.ts";
import { movedBlobId, movedPartsOf } from "./moved-blobs.ts";
import { divideIntoPacks, gatherPack, isUnreadable, objectOf, seenOf, swapOf } from "./pack-contents.ts";
import { versionAt } from "./queries.ts";
import { isAsSeen, type Swap } from "./swap.ts";

/** A swap of this many versions takes a few milliseconds, which is all that the mover delays a request. */
const SWAPS_PER_COMMAND = 256;
const PARALLEL_COPIES = 4;

/** Whose versions are moved. A job's turn is one. */
export interface MoveContext {
  tenantId: string;
  submit: Submit;
  stopping: AbortSignal;
}

export interface Destination {
  place: Located;
  /** The class that the versions have from the moment of their swap. By default each keeps its own. */
  storageClass?: string | undefined;
}

/** A version that was replaced, deleted or moved meanwhile is in neither figure. */
export interface Moved {
  versions: number;
  /** Those whose bytes are damaged or missing. They stay where they were. */
  damaged: Version[];
}

interface Move extends MoveContext, Destination {
  moved: Moved;
}

export class Mover {
  #lastSwap: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly reader: Session,
    private readonly stores: Stores,
    private readonly outflow: Outflow,
  ) {}

  /**
   * Brings versions to a store: small ones in packs, and the others blob by blob. A version that is already there, or
   * that waits in the database to be packed, only takes the class. If a store fails, this throws once the copies under
   * way have ended, and what has been moved stays moved.
   */
  async move(context: MoveContext, versions: Version[], destination: Destination): Promise<Moved> {
    const move = { ...context, ...destination, moved: { versions: 0, damaged: [] } };
    const [staying, small, large]: [Version[], Version[], Version[]] = [[], [], []];
    for (const version of versions) {
      const isThere = isInline(version) || (!isAdopted(version) && storeIdOf(version) === storeIdOf(move.place));
      if (isThere || (version.sizeBytes === 0 && isAdopted(version))) staying.push(version);
      else if (version.sizeBytes > 0 && version.sizeBytes <= MAX_SMALL_BYTES && !hasParts(version)) small.push(version);
      else large.push(version);
    }
    await this.#leaveInPlace(move, staying);
    await inParallel(divideIntoPacks(small), (members) => this.#writePack(move, members));
    await inParallel(large, (version) => this.#sparingDamaged(move, version, () => this.#copy(move, version)));
    return move.moved;
  }

  /** Gathers small versions into new packs, wherever they are now. */
  async pack(context: MoveContext, versions: Version[], place: Located): Promise<Moved> {
    const move = { ...context, place, moved: { versions: 0, damaged: [] } };
    await inParallel(divideIntoPacks(versions), (members) => this.#writePack(move, members));
    return move.moved;
  }

  async #leaveInPlace(move: Move, versions: Version[]): Promise<void> {
    const { submit, storageClass } = move;
    const swaps: (Swap & { emptyId?: string })[] = [];
    await inParallel(versions, (version) =>
      this.#sparingDamaged(move, version, async () => {
        if (isAdopted(version)) swaps.push({ ...(await swapOf(this.outflow, version)), emptyId: timeOrderedId() });
        else if (storageClass && storageClass !== version.storageClass) swaps.push(await swapOf(this.outflow, version));
      }),
    );
    await this.#swapInSlices(move, swaps, (some) => submit("swapInPlace", { swaps: some, storageClass }));
  }

  async #writePack(move: Move, members: Version[]): Promise<void> {
    const { tenantId, submit, place, storageClass } = move;
    move.stopping.throwIfAborted();
    const { bytes, swaps, damaged } = await gatherPack(this.reader, this.stores, this.outflow, members);
    for (const version of damaged) await this.#noteDamaged(move, version);
    if (swaps.length === 0) return;
    const contentId = timeOrderedId();
    const blob = { tenantId, blobId: contentId, sizeBytes: bytes.length };
    await this.#owning(move, blobContent(contentId, bytes.length, place), async (store, onWritten) => {
      await putBlob(store, blob, bytes).then(onWritten);
      const swap = (some: typeof swaps) => submit("swapIntoPack", { contentId, swaps: some, storageClass });
      return (await this.#swapInSlices(move, swaps, swap)) > 0;
    });
  }

  /** Copies a version's blob, or each of its parts, and gives it a new content id. */
  async #copy(move: Move, version: Version): Promise<void> {
    const { submit, place, storageClass } = move;
    move.stopping.throwIfAborted();
    const contentId = movedBlobId(version);
    const sizeBytes = storedBytesOf(version);
    const swap = await swapOf(this.outflow, version);
    const parts = (await movedPartsOf(this.outflow, version.tenantId, version))?.map((part) => ({
      ...part,
      contentId,
      blobId: movedBlobId(version, part.partNumber),
    }));
    const content = parts
      ? { ...partsContent(contentId, sizeBytes, place), parts }
      : blobContent(contentId, sizeBytes, place);

    const write = async (store: BlobStore, onWritten: () => void) => {
      let startByte = 0;
      for (const part of parts ?? []) {
        const blockSums = await this.#copyRange(move, store, version, part, { startByte, sizeBytes: part.sizeBytes });
        await submit("continueMove", { ...part, blockSums: part.blockSums ?? blockSums });
        startByte += part.sizeBytes;
      }
      const blob = { ...version, blobId: contentId, sizeBytes };
      if (!parts) swap.blockSums = await this.#copyRange(move, store, version, blob, wholeOf(blob));
      onWritten();
      const count = await submit("swapContent", { contentId, swaps: [swap], storageClass });
      move.moved.versions += count;
      return count > 0;
    };
    await this.outflow.holding(version, () => this.#owning(move, content, write));
  }

  /** Writes one blob, which its store must show that it kept. Returns its sums, if its bytes had none. */
  async #copyRange(
    { stopping }: Move,
    store: BlobStore,
    version: Version,
    blob: Pick<Part, "tenantId" | "blobId" | "sizeBytes" | "etag" | "blockSums">,
    range: ByteRange,
  ): Promise<string | undefined> {
    const summer = blob.blockSums || version.blockSums ? undefined : new BlockSummer();
    const read = this.outflow.read(objectOf(version), range, { isAtomic: true });
    async function* chunks() {
      for await (const chunk of read) {
        stopping.throwIfAborted();
        summer?.update(chunk);
        yield chunk;
      }
    }
    // If the ETag is not the MD5 after all, the store's client reads the blob back.
    await putBlob(store, blob, chunks(), looksLikeMd5(blob.etag) && !version.encryption ? () => blob.etag : undefined);
    return summer?.digest() || undefined;
  }

  /** Has a tentative record own new content while `write` stores it. `write` tells whether a swap took it over. */
  async #owning(
    { submit }: Move,
    content: Content & { parts?: Part[] },
    write: (store: BlobStore, onWritten: () => void) => Promise<boolean>,
  ): Promise<void> {
    const store = await this.stores.of(content);
    let mayStillLand = store.failedWritesMayLand;
    let isTakenOver = false;
    try {
      if (!(await submit("beginMove", content))) return;
      isTakenOver = await write(store, () => {
        mayStillLand = false;
      });
    } finally {
      // If the database is away, the blobs are collected after a day instead.
      if (!isTakenOver) await submit("endAttempt", { contentId: content.contentId, mayStillLand }).catch(() => {});
    }
  }

  /** One slice at a time in the whole process, so that no batch has more than one. Returns how many were swapped. */
  async #swapInSlices<Each>(
    { moved }: Move,
    swaps: Each[],
    submit: (some: Each[]) => Promise<number>,
  ): Promise<number> {
    let total = 0;
    for (let done = 0; done < swaps.length; done += SWAPS_PER_COMMAND) {
      const swapping = this.#lastSwap.then(() => submit(swaps.slice(done, done + SWAPS_PER_COMMAND)));
      this.#lastSwap = swapping.catch(() => {});
      const count = await swapping;
      moved.versions += count;
      total += count;
    }
    return total;
  }

  async #sparingDamaged(move: Move, version: Version, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      await this.#noteDamaged(move, version);
    }
  }

  /** Bytes are also missing once their version has gone, or has been moved by another. */
  async #noteDamaged({ moved }: Move, version: Version): Promise<void> {
    const now = await versionAt(this.reader, version);
    if (now && isAsSeen(now, seenOf(version))) moved.damaged.push(version);
  }
}

/** After a failure it starts no more, and waits for those under way, so that none writes once its caller has gone on. */
async function inParallel<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  const attempt = async (item: Item) => errors.length === 0 && work(item).catch((error) => errors.push(error));
  await pMap(items, attempt, { concurrency: PARALLEL_COPIES });
  if (errors.length > 0) throw errors[0];
}
