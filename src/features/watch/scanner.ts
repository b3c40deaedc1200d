// Adds up a foreign bucket, from its listings or from an inventory. It can be saved after any step, and go on later.
import { PlimsollError } from "../../base/errors.ts";
import { getListing } from "../../content/stores/list-reply.ts";
import { listUploads, type UploadCursor } from "../../content/stores/list-uploads.ts";
import { type ListCursor, type ListedObject, listBucket } from "../../content/stores/lister.ts";
import { adviceOn, faultOf, isNotImplemented, type S3Client } from "../../content/stores/s3-client.ts";
import type { Inventory } from "../reconcile/inventory.ts";
import { type Ownership, ownersBy } from "./owners.ts";
import { type Share, Tally } from "./tally.ts";

export interface ScanTerms extends Ownership {
  versions: boolean;
  uploads: boolean;
  /** Leaves out the objects that the ledger counts already. */
  unadopted?: (objects: ListedObject[]) => Promise<ListedObject[]>;
}

/** Plain JSON. */
export interface ScanState {
  next:
    | { stage: "objects"; cursor?: ListCursor }
    | { stage: "uploads"; cursor?: UploadCursor }
    | { stage: "inventory"; file: number }
    | { stage: "done" };
  requests: number;
  /** Objects, versions, delete markers and uploads. */
  entries: number;
  shares: Share[];
}

export class Scan {
  next: ScanState["next"];
  requests: number;
  entries: number;
  readonly tally: Tally;

  constructor(
    private readonly terms: ScanTerms,
    saved?: ScanState,
  ) {
    this.next = saved?.next ?? { stage: "objects" };
    this.requests = saved?.requests ?? 0;
    this.entries = saved?.entries ?? 0;
    this.tally = new Tally(ownersBy(terms), saved?.shares);
  }

  get isDone(): boolean {
    return this.next.stage === "done";
  }

  get state(): ScanState {
    return { next: this.next, requests: this.requests, entries: this.entries, shares: this.tally.shares };
  }

  /** Lists the bucket, a page to a step. */
  async *list(client: S3Client): AsyncIterable<void> {
    const { prefix, versions, uploads, unadopted } = this.terms;
    if (this.next.stage === "objects") {
      for await (const { objects, cursor, requests } of listBucket(client, {
        prefix,
        versions,
        cursor: this.next.cursor,
      })) {
        for (const object of (await unadopted?.(objects)) ?? objects) this.tally.addObject(object);
        const after = { stage: uploads ? "uploads" : "done" } as const;
        yield this.#step(cursor.length > 0 ? { stage: "objects", cursor } : after, requests, objects.length);
      }
    }
    if (this.next.stage !== "uploads") return;
    for await (const page of listUploads(client, { prefix, cursor: this.next.cursor })) {
      for (const upload of page.uploads) this.tally.addUpload(upload);
      const { cursor } = page;
      yield this.#step(cursor ? { stage: "uploads", cursor } : { stage: "done" }, page.requests, page.uploads.length);
    }
  }

  /** Reads a report, a file to a step: until its end, a file's checksum is not known. `onRows` sees the count grow. */
  async *read(inventory: Inventory, bucket: string, onRows?: (entries: number) => void): AsyncIterable<void> {
    const { prefix, versions, unadopted } = this.terms;
    if (inventory.sourceBucket !== bucket)
      throw new PlimsollError(
        "InvalidArgument",
        `The inventory is of the bucket "${inventory.sourceBucket}", not "${bucket}".`,
      );
    for (let file = this.next.stage === "inventory" ? this.next.file : 0; file < inventory.fileCount; file++) {
      const tally = new Tally(this.tally.ownerOf);
      let rows = 0;
      for await (const page of inventory.pagesOfFile(file)) {
        const objects = page.filter(({ key, isLatest }) => key.startsWith(prefix) && (versions || isLatest));
        for (const object of (await unadopted?.(objects)) ?? objects) tally.addObject(object);
        rows += page.length;
        onRows?.(this.entries + rows);
      }
      this.tally.addAll(tally);
      yield this.#step({ stage: "inventory", file: file + 1 }, 1, rows);
    }
    this.next = { stage: "done" };
  }

  #step(next: ScanState["next"], requests: number, entries: number): void {
    this.next = next;
    this.requests += requests;
    this.entries += entries;
  }
}

/** Which of the wanted listings these credentials may have. Each needs a right of its own, and R2 has no versions. */
export async function listable(client: S3Client, { prefix, versions, uploads }: ScanTerms) {
  async function has(listing: string, limit: string, root: string): Promise<boolean> {
    try {
      const query = Object.entries({ [listing]: "", prefix, [limit]: "1", "encoding-type": "url" });
      await getListing(client, root, query);
      return true;
    } catch (error) {
      if (isNotImplemented(error) || faultOf(error)?.code === "AccessDenied") return false;
      throw error;
    }
  }
  const found = await Promise.all([
    versions && has("versions", "max-keys", "ListVersionsResult"),
    uploads && has("uploads", "max-uploads", "ListMultipartUploadsResult"),
  ]);
  return { versions: found[0], uploads: found[1] };
}

/** Rewords a failed request to name the watched bucket. The usual message blames "the store", and says to try again. */
export function unreadable(address: string, error: unknown): unknown {
  if (!(error instanceof PlimsollError && error.code === "StoreUnavailable")) return error;
  const cause = error.cause instanceof AggregateError ? error.cause.errors[0] : error.cause;
  const reason = cause instanceof Error ? cause.message : String(cause);
  const advice = adviceOn(error, "Check its name, endpoint, region and credentials.");
  return new PlimsollError("BucketUnreadable", `Cannot read ${address}: ${reason.replace(/\.$/, "")}. ${advice}`);
}
