import { LRUCache } from "lru-cache";
import { SharedLoads } from "../base/shared-loads.ts";
import { inSlice } from "../base/slices.ts";
import type { Session } from "../kernel/db/database.ts";
import type { ConfigurationKind } from "../ledger/rows/configurations.ts";
import type { Bucket, Documents } from "../ledger/rows.ts";
import { configurationsTable } from "../ledger/tables.ts";

const MAX_KEPT_CHARACTERS = 8 * 2 ** 20;

const byKind = configurationsTable.by(["tenantId", "bucketId", "kind"]);

/** Buckets' documents. Each is read once for each revision, and one that is not set costs no read. */
export class Configurations {
  readonly #byRevision = new LRUCache<string, Documents[ConfigurationKind]>({
    maxSize: MAX_KEPT_CHARACTERS,
    sizeCalculation: (document) => JSON.stringify(document).length,
  });
  readonly #loads = new SharedLoads<Documents[ConfigurationKind] | undefined>();

  constructor(private readonly session: Session) {}

  /** If the document has changed since `bucket` was read, this may be the newer one. */
  async get<Kind extends ConfigurationKind>(
    { tenantId, bucketId, revisions }: Pick<Bucket, "tenantId" | "bucketId" | "revisions">,
    kind: Kind,
  ): Promise<Documents[Kind] | undefined> {
    const revision = revisions?.[kind];
    if (revision === undefined) return undefined;
    const load = async () => {
      const found = await inSlice(tenantId, () => this.session.lookUp(byKind, [{ tenantId, bucketId, kind }]));
      const document = found[0]?.[0]?.document;
      await inSlice(tenantId, () => this.#byRevision.set(revision, document));
      return document;
    };
    const document = this.#byRevision.get(revision) ?? (await this.#loads.load(revision, load));
    return document as Documents[Kind] | undefined;
  }
}
