import { Configurations } from "../accounts/configurations.ts";
import { Batcher } from "../base/batcher.ts";
import { PlimsollError } from "../base/errors.ts";
import { FairLimiter } from "../base/fair-limiter.ts";
import { inSlice } from "../base/slices.ts";
import type { StoredVersion } from "../content/findings.ts";
import { pointReads, type Session, select } from "../kernel/db/database.ts";
import { type Lookup, View } from "../kernel/db/table.ts";
import type { Bucket, Part, Upload } from "../ledger/rows.ts";
import { bucketsTable, objectsTable, partsTable, uploadsTable } from "../ledger/tables.ts";
import type { Requester } from "../ledger/topics.ts";
import { NULL_VERSION, positionOf } from "../ledger/versions.ts";

const MAX_KEYS_PER_LOOKUP = 256;
const PARTS_PER_QUERY = 500;
/** A list of 10,000 parts takes tens of MiB, so a tenant's are read one after another, and not all a page at a time. */
const longLists = new FairLimiter(Infinity, 1);
const AT_KEY = "tenant_id = ? and bucket_id = ? and key = ?";

export type BucketRef = Pick<
  Bucket,
  "tenantId" | "bucketId" | "name" | "versioning" | "isPublic" | "region" | "revisions" | "objectLock"
> & {
  /** Set for one S3 request, if the bucket has a notification configuration, whose records name the sender. */
  requester?: Requester;
};

export type { StoredVersion };

const { columns } = objectsTable.omit("tenantId", "bucketId", "key", "overheadBytes", "blockSums", "cipherTags");
const SUMS = objectsTable.pick("blockSums", "cipherTags").columns;

/** A body is read by the same statement as its version, so that no overwrite can come between them. */
function versionsIn(table: string, withBytes: boolean): View<StoredVersion> {
  const body = `(select bytes from bodies where bodies.tenant_id = ${table}.tenant_id and bodies.content_id = ${table}.content_id)`;
  return new View(table, withBytes ? [...columns, ...SUMS, { field: "bytes", name: body, type: "bytes" }] : columns);
}

/**
 * Finds one row for each of many callers in a single statement, and one for all whose keys have the same `idOf`.
 * Nothing is cached, so no answer is stale.
 */
function grouped<Row, Key>(
  session: Session,
  lookup: Lookup<Row, Key>,
  idOf: (key: Key) => unknown = (key) => key,
): (key: Key) => Promise<Row | undefined> {
  const batcher = new Batcher(async (keys: Key[]) => {
    const distinct = new Map(keys.map((key) => [idOf(key), key]));
    const found = await session.lookUp(lookup, [...distinct.values()]);
    const rows = new Map([...distinct.keys()].map((id, index) => [id, found[index]?.[0]]));
    return keys.map((key) => rows.get(idOf(key)));
  }, MAX_KEYS_PER_LOOKUP);
  return (key) => batcher.add(key);
}

/** The reads that S3 requests make of single buckets, versions and uploads. */
export class Catalog {
  readonly configurations: Configurations;
  readonly #bucket;
  readonly #current;
  readonly #currentWithBytes;

  constructor(readonly session: Session) {
    this.configurations = new Configurations(session);
    const byKey = objectsTable.by(["tenantId", "bucketId", "key"]);
    this.#bucket = grouped(
      session,
      bucketsTable
        .pick("tenantId", "bucketId", "name", "versioning", "isPublic", "region", "revisions", "objectLock")
        .by(["name"]),
      ({ name }) => name,
    );
    this.#current = grouped(session, byKey.selecting(versionsIn("objects", false)));
    this.#currentWithBytes = grouped(session, byKey.selecting(versionsIn("objects", true)));
  }

  async bucketNamed(name: string): Promise<BucketRef> {
    const bucket = await this.#bucket({ name });
    if (!bucket) throw new PlimsollError("NoSuchBucket", `There is no bucket "${name}".`);
    return bucket;
  }

  /** The version with this id or, without one, the newest. It may be a delete marker. */
  async version(
    bucket: BucketRef,
    key: string,
    versionId: string | undefined,
    withBytes: boolean,
  ): Promise<StoredVersion | undefined> {
    const { tenantId, bucketId } = bucket;
    if (versionId === undefined) {
      const current = await (withBytes ? this.#currentWithBytes : this.#current)({ tenantId, bucketId, key });
      if (current || bucket.versioning === "Unversioned") return current;
    }

    const params: (string | number)[] = [tenantId, bucketId, key];
    let condition = AT_KEY;
    if (versionId === NULL_VERSION) condition += " and version_id = 'null'";
    else if (versionId !== undefined) {
      condition += " and position = ? and version_id = ?";
      params.push(positionOf(versionId) ?? 0, versionId);
    }
    const newest = versionId === undefined ? "order by position limit 1" : "";
    const from = (table: string) =>
      `select * from (select ${versionsIn(table, withBytes).list} from ${table} where ${condition} ${newest}) as found`;
    // One statement, because a version moves between the two tables as newer ones come and go.
    const rows = await pointReads(this.session).query(
      `${from("objects")} union all ${from("history")} order by position limit 1`,
      [...params, ...params],
    );
    return rows.map(versionsIn("", withBytes).decode)[0];
  }

  async upload({ tenantId, bucketId }: BucketRef, key: string, uploadId: string): Promise<Upload | undefined> {
    return (
      await select(pointReads(this.session), uploadsTable, `where ${AT_KEY} and upload_id = ?`, [
        tenantId,
        bucketId,
        key,
        uploadId,
      ])
    )[0];
  }

  /** They are read a page at a time, so those of an open upload may not all be of one moment. */
  async parts(tenantId: string, contentId: string, afterPartNumber = 0, limit = 10_000): Promise<Part[]> {
    const clause = "where tenant_id = ? and content_id = ? and part_number > ? order by part_number limit ?";
    const parts: Part[] = [];
    /** Tells whether more may follow. */
    const readPage = async () => {
      const count = Math.min(PARTS_PER_QUERY, limit - parts.length);
      const params = [tenantId, contentId, parts.at(-1)?.partNumber ?? afterPartNumber, count];
      const page = await inSlice(tenantId, () => select(this.session, partsTable, clause, params));
      return parts.push(...page) < limit && page.length === count;
    };
    const readRest = async () => {
      while (await readPage());
    };
    if (await readPage()) await longLists.run(tenantId, 1, readRest);
    return parts;
  }
}
