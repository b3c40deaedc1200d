// Records in the ledger what reads learn about stored bytes. A failure to record never fails the read.

import { LRUCache } from "lru-cache";
import { explain } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { DAY_MS, HOUR_MS } from "../base/time.ts";
import type { InputOf } from "../kernel/command.ts";
import type { Committer } from "../kernel/committer.ts";
import type { Version } from "../ledger/rows.ts";
import type { Damage } from "./damage.ts";

const MAX_REMEMBERED = 10_000;
/** Limits alerts when a store has lost many blobs. The log still names every object. */
const MAX_ALERTS_PER_TENANT_HOUR = 20;

/** `blockSums` and `cipherTags` come only when the bytes are asked for, and `bytes` only if they are in the database too. */
export type StoredVersion = Omit<Version, "tenantId" | "bucketId" | "key" | "overheadBytes"> & {
  bytes?: Uint8Array | null;
};

export interface StoredObject {
  bucket: Pick<Version, "tenantId" | "bucketId">;
  key: string;
  version: StoredVersion;
}

const refOf = ({ bucket: { bucketId }, key, version: { versionId, contentId } }: StoredObject) => ({
  bucketId,
  key,
  versionId,
  contentId,
});

/** Limits the alerts of damage. A process has one, on its main thread. */
export class DamageReports {
  readonly #reportedContent = new LRUCache<string, true>({ max: MAX_REMEMBERED, ttl: DAY_MS });
  readonly #alertsByTenant = new LRUCache<string, number>({ max: MAX_REMEMBERED, ttl: HOUR_MS, noUpdateTTL: true });

  constructor(private readonly committer: Committer) {}

  add(tenantId: string, report: InputOf<"reportDamage">): void {
    const { contentId } = report;
    const alerts = this.#alertsByTenant.get(tenantId) ?? 0;
    if (this.#reportedContent.has(contentId) || alerts >= MAX_ALERTS_PER_TENANT_HOUR) return;
    this.#reportedContent.set(contentId, true);
    this.#alertsByTenant.set(tenantId, alerts + 1);
    this.committer
      .submit("reportDamage", tenantId, report)
      // If the report is lost, the next failing read sends it again.
      .catch(() => this.#reportedContent.delete(contentId));
  }
}

export class Findings {
  constructor(
    private readonly committer: Committer,
    private readonly log: Log,
    private readonly reports: Pick<DamageReports, "add">,
  ) {}

  /** Saves the block sums of an object or of one part. If saving fails, the next read computes them again. */
  async saveSums(object: StoredObject, partNumber: number | undefined, blockSums: string): Promise<void> {
    await this.committer
      .submit("saveSums", object.bucket.tenantId, { ...refOf(object), partNumber, blockSums })
      .catch((error) => this.log.warn({ cause: explain(error) }, "could not save an object's block sums"));
  }

  reportDamage(object: StoredObject, problem: Damage): void {
    this.reports.add(object.bucket.tenantId, { ...refOf(object), problem });
  }
}
