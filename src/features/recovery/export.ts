// Writes a tenant's objects out under their real keys. It only reads the database, so a server may be running or not.
import { hash } from "node:crypto";
import type { TenantKeyReader } from "../../access/tenant-keys.ts";
import { scanObjects, scanVersions } from "../../accounts/scans.ts";
import { BRIEF, retrying } from "../../base/backoff.ts";
import { explain, hasCode } from "../../base/errors.ts";
import type { Progress } from "../../base/progress.ts";
import type { Outflow } from "../../content/outflow.ts";
import { faultOf } from "../../content/stores/s3-client.ts";
import { patiently } from "../../content/stores/store.ts";
import type { Session } from "../../kernel/db/database.ts";
import { BEYOND } from "../../ledger/prefixes.ts";
import type { Bucket } from "../../ledger/rows.ts";
import type { Catalog } from "../../objects/catalog.ts";
import { type Destination, type ExportedObject, noteParcel, parcelOf, UnusablePath } from "./destination.ts";

const PAGE = 1000;
const PARALLEL_OBJECTS = 16;
/** More in a row than this is the fault of the store or the destination, and not of the objects. */
const MAX_FAILURES_IN_A_ROW = 50;

/** A store that did not answer is tried again, and so is a blob that a running server has just replaced. */
const mayPassAtOnce = (error: unknown) =>
  hasCode(error, "BlobMissing") || (hasCode(error, "StoreUnavailable") && !faultOf(error));

/** The folder for objects whose keys cannot be paths. No bucket's name begins with a dot. */
export const EXTRAS = ".plimsoll-export/";

export interface ExportOrder {
  buckets: Bucket[];
  /** What comes before the keys of a bucket's objects. */
  prefixOf(bucket: Bucket): string;
  withVersions: boolean;
  report(progress: Progress): void;
  /** Told of each object, once it has been dealt with. */
  record(entry: Entry): void | Promise<void>;
}

export interface Entry {
  bucket: string;
  key: string;
  versionId: string;
  outcome: "written" | "unchanged" | "failed";
  /** Within the destination. */
  path?: string;
  isRenamed?: boolean;
  sizeBytes: number;
  etag: string;
  modifiedAtMs: number;
  headers?: Record<string, string>;
  tags?: ExportedObject["tags"];
  problem?: string;
  /** It is encrypted, with a key that the export does not have. */
  lacksKey?: boolean;
}

/** An old version has a `versionId`. */
interface Item {
  bucket: Bucket;
  key: string;
  versionId?: string;
  /** Other keys lie below it, as `a/b` does below `a`. */
  isParent?: boolean;
}

export const totalsOf = (buckets: Bucket[]) => ({
  versions: buckets.reduce((sum, bucket) => sum + bucket.usedObjects, 0),
  bytes: buckets.reduce((sum, bucket) => sum + bucket.usedBytes, 0),
  oldBytes: buckets.reduce((sum, bucket) => sum + bucket.noncurrentBytes, 0),
});

async function* currentIn(reader: Session, bucket: Bucket): AsyncIterable<Item> {
  for (let key = ""; ; ) {
    const page = await scanObjects(reader, bucket, { key, after: true, beforeKey: BEYOND, limit: PAGE });
    for (const [index, row] of page.entries()) {
      key = row.key;
      // All the keys that begin with this one follow it at once, so few keys need asking about.
      const mayBeParent = page[index + 1]?.key.startsWith(key) ?? true;
      const below = { key: `${key}/`, after: false, beforeKey: `${key}/${BEYOND}`, limit: 1 };
      yield { bucket, key, isParent: mayBeParent && (await scanObjects(reader, bucket, below)).length > 0 };
    }
    if (page.length < PAGE) return;
  }
}

async function* oldIn(reader: Session, bucket: Bucket): AsyncIterable<Item> {
  for (let place = { key: "", after: 0 }; ; ) {
    const page = await scanVersions(reader, bucket, { ...place, beforeKey: BEYOND, limit: PAGE });
    for (const { key, versionId, position, isLatest, isMarker } of page) {
      if (!isLatest && !isMarker) yield { bucket, key, versionId };
      place = { key, after: position };
    }
    if (page.length < PAGE) return;
  }
}

export class Exporter {
  readonly #totalBytes: number;
  #doneBytes = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly outflow: Outflow,
    private readonly keys: TenantKeyReader,
    private readonly destination: Destination,
    private readonly order: ExportOrder,
  ) {
    const { bytes, oldBytes } = totalsOf(order.buckets);
    this.#totalBytes = order.withVersions ? bytes : bytes - oldBytes;
  }

  /** An object that cannot be exported does not hold up the rest. */
  async run() {
    const counts = { written: 0, unchanged: 0, renamed: 0, failed: 0, bytes: 0 };
    let failuresInARow = 0;
    const exportOne = async (item: Item) => {
      const entry = await this.#export(item);
      if (!entry) return;
      counts[entry.outcome] += 1;
      if (entry.isRenamed) counts.renamed += 1;
      if (entry.outcome !== "failed") counts.bytes += entry.sizeBytes;
      await this.order.record(entry);
      if (entry.lacksKey) return;
      failuresInARow = entry.outcome === "failed" ? failuresInARow + 1 : 0;
      if (failuresInARow >= MAX_FAILURES_IN_A_ROW)
        throw new Error(
          `Gave up after ${failuresInARow} failures in a row: ${entry.problem}. Mend that, and run it again.`,
        );
    };
    const items = this.#items();
    const work = async () => {
      for await (const item of items) await exportOne(item);
    };
    // One that throws ends the list for all, and the others finish the object in hand.
    const workers = Array.from({ length: PARALLEL_OBJECTS }, work);
    await Promise.allSettled(workers);
    await Promise.all(workers);
    await this.destination.finish();
    return counts;
  }

  async *#items(): AsyncGenerator<Item> {
    const { session } = this.catalog;
    for (const bucket of this.order.buckets) {
      yield* currentIn(session, bucket);
      if (this.order.withVersions && bucket.versioning !== "Unversioned") yield* oldIn(session, bucket);
    }
  }

  /** Nothing, if the object has been deleted since it was listed. */
  async #export(item: Item): Promise<Entry | undefined> {
    const { bucket, key } = item;
    /** What to report if the try under way is the last. */
    let failed: Entry | undefined;
    const tryOnce = async (): Promise<Entry | undefined> => {
      failed = undefined;
      const version = await this.catalog.version(bucket, key, item.versionId, true);
      if (!version || version.isMarker) return undefined;
      const { versionId, sizeBytes, etag, modifiedAtMs } = version;
      const facts = { bucket: bucket.name, key, versionId, sizeBytes, etag, modifiedAtMs };
      failed = { ...facts, outcome: "failed", ...(version.encryption && { lacksKey: true }) };
      const cipherKey = await this.keys.find(bucket.tenantId, version.encryption);
      if (cipherKey) failed = { ...facts, outcome: "failed" };
      const parcel = await parcelOf(this.outflow, { bucket, key, version, cipherKey }, (bytes) => this.#advance(bytes));
      const placed = await this.#place(item, parcel);
      if (placed.outcome === "unchanged") this.#advance(sizeBytes);
      return { ...facts, ...placed, headers: parcel.headers, tags: parcel.tags };
    };
    try {
      return await patiently(() => retrying(tryOnce, mayPassAtOnce, BRIEF));
    } catch (error) {
      if (!failed) throw error;
      return { ...failed, problem: explain(faultOf(error) ?? error) };
    }
  }

  async #place({ bucket, key, versionId, isParent }: Item, parcel: ExportedObject) {
    const { destination, order } = this;
    const fullName = `${bucket.name}/${key}`;
    const ownPath = order.prefixOf(bucket) + key;
    const path = versionId === undefined ? ownPath : `${EXTRAS}versions/${ownPath}.${versionId}`;
    try {
      if (ownPath.toLowerCase().startsWith(EXTRAS) || (isParent && destination.hasFolders)) throw new UnusablePath();
      return { path, outcome: await destination.put(path, parcel) };
    } catch (error) {
      if (!(error instanceof UnusablePath)) throw error;
      const renamed = `${EXTRAS}renamed/${hash("sha256", `${versionId ?? ""}/${fullName}`)}`;
      const note = JSON.stringify({ bucket: bucket.name, key, versionId });
      await destination.put(`${renamed}.json`, noteParcel(`${note}\n`, parcel.modifiedAtMs));
      return { path: renamed, isRenamed: true, outcome: await destination.put(renamed, parcel) };
    }
  }

  #advance(bytes: number): void {
    // What is tried again counts again.
    this.#doneBytes = Math.min(this.#totalBytes, this.#doneBytes + bytes);
    this.order.report({ step: "bytes exported", done: this.#doneBytes, total: this.#totalBytes });
  }
}
