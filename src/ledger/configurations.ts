// The documents that configure a bucket.
import type { Txn } from "./command.ts";
import type { Configuration, ConfigurationKind } from "./rows/configurations.ts";
import type { Bucket } from "./rows.ts";

/** `revision` is a new random id. */
export type NewConfiguration = Pick<Configuration, "kind" | "document"> & { revision: string };

export function configure(txn: Txn, bucket: Bucket, { kind, document, revision }: NewConfiguration): void {
  txn.books.configurations.put({ tenantId: bucket.tenantId, bucketId: bucket.bucketId, kind, document });
  bucket.revisions = { ...bucket.revisions, [kind]: revision };
  txn.books.buckets.put(bucket);
}

/** Without `kind`, it removes them all. */
export function unconfigure(txn: Txn, bucket: Bucket, kind?: ConfigurationKind): void {
  const { tenantId, bucketId } = bucket;
  const revisions = { ...bucket.revisions };
  for (const removed of kind ? [kind] : (Object.keys(revisions) as ConfigurationKind[])) {
    txn.books.configurations.delete({ tenantId, bucketId, kind: removed });
    delete revisions[removed];
  }
  bucket.revisions = Object.keys(revisions).length > 0 ? revisions : null;
  txn.books.buckets.put(bucket);
}
