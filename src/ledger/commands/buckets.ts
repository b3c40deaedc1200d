import { audit } from "../../kernel/audit/record.ts";
import { addingData } from "../../kernel/command.ts";
import type { Table } from "../../kernel/db/table.ts";
import { schedule } from "../../kernel/jobs/tasks.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { checkTenantOverhead, inBucket, overQuota, postToOwners } from "../accounts.ts";
import { command, type Txn } from "../command.ts";
import { configure, type NewConfiguration, unconfigure } from "../configurations.ts";
import { emptyAccount } from "../counters.ts";
import { changeVersioning, checkVersioning } from "../credit.ts";
import { keepLimits, loadKeptLimits, loadNamedFolders, restoreLimits } from "../kept-limits.ts";
import { loadBucket, loadCredited, loadUnfinished, loadWork, withBucket } from "../loads.ts";
import { find } from "../lookups.ts";
import { bucketOverheadBytes } from "../overhead.ts";
import { auditLimits, changeLimits, directBucketLimits } from "../owner-limits.ts";
import { bucketLimits, operatorsOnly, tenantLimits } from "../plans.ts";
import { EVERY_KEY, isInRange, type KeyRange } from "../prefixes.ts";
import type { BucketQuota, QuotaChange } from "../quotas.ts";
import type { Bucket, KeyRef, Versioning } from "../rows.ts";
import { rejectSlot, slotsOf } from "../slots.ts";
import { bucketsTable, foldersTable, reservationsTable, uploadsTable } from "../tables.ts";
import { abandonReservation, abandonUpload } from "../unfinished.ts";
import { spendWork } from "../work.ts";

type BucketId = { bucketId: string };
type NewBucket = BucketId & {
  name: string;
  region?: string | undefined;
  configurations?: NewConfiguration[];
  hasObjectLock?: boolean;
};

export const createBucket = addingData(
  command(
    [(loader, input) => loader.find(find.bucketByName, input), loadKeptLimits, loadWork],
    (txn: Txn, { bucketId, name, region, configurations = [], hasObjectLock }: NewBucket) => {
      const { tenant, rows } = txn;
      if (!tenant.live) return new Refusal("NoSuchTenant");
      const [namesake] = rows(bucketsTable).matching(find.bucketByName, { name });
      if (namesake)
        return new Refusal(namesake.tenantId === tenant.tenantId ? "BucketAlreadyOwnedByYou" : "BucketAlreadyExists");
      const { maxBuckets } = tenantLimits(tenant, txn.plan, txn.nowMs);
      if (maxBuckets !== null && tenant.buckets >= maxBuckets)
        return overQuota(txn, tenant, "maxBuckets", maxBuckets, 1);
      const overheadBytes = bucketOverheadBytes({ documentBytes: null });
      // A bucket that an operator creates costs the tenant no work unit.
      const refusal = checkTenantOverhead(txn, overheadBytes) ?? (!txn.isOperator && spendWork(txn));
      if (refusal) return refusal;

      const bucket: Bucket = {
        ...emptyAccount(name),
        tenantId: tenant.tenantId,
        bucketId,
        createdAtMs: tenant.clockMs,
        maxBytesPerObject: null,
        maxBytesByKind: null,
        maxOverheadBytes: null,
        ownerLimits: null,
        versioning: hasObjectLock ? "Enabled" : "Unversioned",
        warnings: null,
        isPublic: false,
        restrictedAtMs: null,
        region: region ?? null,
        revisions: null,
        documentBytes: null,
        deleteMarkers: 0,
        reservations: 0,
        openUploads: 0,
        openSlots: 0,
        lastPosition: 0,
        folderIndex: null,
        objectLock: hasObjectLock ? { defaultRetention: null } : null,
        lockSummary: null,
      };
      rows(bucketsTable).put(bucket);
      restoreLimits(txn, bucket);
      for (const configuration of configurations) configure(txn, bucket, configuration);
      tenant.buckets += 1;
      postToOwners(txn, undefined, { overheadBytes });
      audit(txn, "CreateBucket", `bucket/${name}`, null, { name, tenant: tenant.name });
      return { ...bucket };
    },
  ),
);

/** How many unfinished writes `deleteBucket` aborts itself. */
const MAX_ABORTED = 100;

const holdsVersions = (bucket: Bucket) => bucket.usedObjects + bucket.deleteMarkers > 0;
const unfinishedIn = (bucket: Bucket) => bucket.openUploads + bucket.reservations;

function abortRange(txn: Txn, bucket: Bucket, keyRange: KeyRange): void {
  const within = <Row extends KeyRef>(table: Table<Row>) =>
    txn
      .rows(table)
      .someUnder(bucket.tenantId, bucket.bucketId)
      .filter(({ key }) => isInRange(key, keyRange));
  for (const slot of slotsOf(txn, within(reservationsTable))) rejectSlot(txn, bucket, slot, "bucket-deleted");
  for (const reservation of within(reservationsTable)) abandonReservation(txn, bucket, reservation, "a writer");
  for (const upload of within(uploadsTable)) abandonUpload(txn, bucket, upload);
}

/** A step toward deleting an empty bucket that has too many unfinished writes for one command. */
export const abortUnfinished = command(
  [
    (loader: Loader, input: BucketId & { keyRange: KeyRange }) =>
      withBucket(loader, input, (bucket) => loadUnfinished(loader, bucket, input.keyRange)),
  ],
  inBucket((txn, bucket, { keyRange }: BucketId & { keyRange: KeyRange }) => {
    if (holdsVersions(bucket)) return new Refusal("BucketNotEmpty");
    abortRange(txn, bucket, keyRange);
    return null;
  }),
);

type BucketDeletion = BucketId & { sparesUploads?: boolean | undefined };

/** A deletion that will be refused loads only the bucket. */
function loadDeleted(loader: Loader, ref: BucketDeletion): void {
  withBucket(loader, ref, (bucket) => {
    if (holdsVersions(bucket) || unfinishedIn(bucket) > (ref.sparesUploads ? 0 : MAX_ABORTED)) return;
    loadUnfinished(loader, bucket, EVERY_KEY);
    loadNamedFolders(loader, ref);
  });
}

/** As in S3, unfinished uploads are aborted. It refuses instead if there are many, or with `sparesUploads` any. */
export const deleteBucket = command(
  [loadDeleted],
  inBucket((txn, bucket, { sparesUploads }: BucketDeletion) => {
    const { tenant, rows } = txn;
    if (holdsVersions(bucket)) return new Refusal("BucketNotEmpty");
    if (unfinishedIn(bucket) > (sparesUploads ? 0 : MAX_ABORTED)) return new Refusal("BucketHasUploads");
    // This throws unless `loadDeleted` loaded, as when an earlier order of the batch has emptied the bucket.
    const namedFolders = rows(foldersTable).matching(find.namedFolders, bucket);
    abortRange(txn, bucket, EVERY_KEY);
    if (!txn.isOperator) keepLimits(txn, bucket, namedFolders);
    unconfigure(txn, bucket);
    rows(bucketsTable).delete(bucket);
    if (bucket.folderIndex) schedule(txn, "folder-sweep", txn.nowMs);
    tenant.buckets -= 1;
    postToOwners(txn, undefined, { overheadBytes: -bucketOverheadBytes(bucket) });
    audit(txn, "DeleteBucket", `bucket/${bucket.name}`, { name: bucket.name, tenant: tenant.name }, null);
    return null;
  }),
);

export const setVersioning = command(
  [loadCredited, loadWork],
  inBucket((txn, bucket, { versioning }: BucketId & { versioning: Exclude<Versioning, "Unversioned"> }) => {
    if (bucket.objectLock && versioning !== "Enabled")
      return Refusal.saying("InvalidBucketState", "The bucket has Object Lock, so its versioning cannot be suspended.");
    const refusal = checkVersioning(txn, bucket, versioning) ?? (!txn.isOperator && spendWork(txn));
    if (refusal) return refusal;
    audit(txn, "PutBucketVersioning", `bucket/${bucket.name}`, { versioning: bucket.versioning }, { versioning });
    changeVersioning(txn, bucket, versioning);
    return null;
  }),
);

export const setBucketQuota = command(
  [loadBucket],
  inBucket((txn, bucket, change: BucketId & QuotaChange<BucketQuota>) => {
    const before = directBucketLimits(bucket);
    const after = changeLimits(before, change, bucketLimits(operatorsOnly(bucket), txn.plan, txn.nowMs));
    if (after instanceof Refusal) return after;
    txn.rows(bucketsTable).put(Object.assign(bucket, after.quota, { ownerLimits: after.ownerLimits }));
    return auditLimits(txn, "Bucket", `bucket/${bucket.name}`, change, before, after);
  }),
);
