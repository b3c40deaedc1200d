// Replaces the documents that configure a bucket, for S3 and for the admin API.
import { randomId } from "../base/ids.ts";
import type { Origin } from "../kernel/committer.ts";
import type { Db } from "../kernel/connect.ts";
import type { ConfigurationKind } from "../ledger/rows/configurations.ts";
import type { Bucket, Documents } from "../ledger/rows.ts";
import type { Revocations } from "./revocations.ts";

/** Whether the change may take access away. */
const mayRevoke = (kind: ConfigurationKind, document: unknown) =>
  kind === "policy" || (document === null ? kind === "acl" : kind === "publicAccessBlock" || kind === "ownership");

/** A document of null removes the one that is there. */
export async function storeConfiguration<Kind extends ConfigurationKind>(
  { committer, revocations }: { committer: Db["committer"]; revocations: Pick<Revocations, "keep"> },
  { tenantId, bucketId }: Pick<Bucket, "tenantId" | "bucketId">,
  kind: Kind,
  document: Documents[Kind] | null,
  origin?: Origin,
): Promise<void> {
  const manner = { ...origin, revokes: mayRevoke(kind, document) };
  if (document === null) await committer.submit("deleteConfiguration", tenantId, { bucketId, kind }, manner);
  else await committer.submit("putConfiguration", tenantId, { bucketId, kind, document, revision: randomId() }, manner);
  if (manner.revokes) await revocations.keep();
}
