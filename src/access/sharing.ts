// How a bucket is shared: its policy, its ACL, and what blocks them.

import { LRUCache } from "lru-cache";
import type { Configurations } from "../accounts/configurations.ts";
import { tenantsById } from "../accounts/queries.ts";
import { PlimsollError } from "../base/errors.ts";
import { SharedLoads } from "../base/shared-loads.ts";
import { inSlice } from "../base/slices.ts";
import type { Session } from "../kernel/db/database.ts";
import type { Acl, PublicAccessBlock } from "../ledger/rows/access.ts";
import type { Bucket } from "../ledger/rows.ts";
import { hasKeyAction, POLICY_ACTIONS } from "./actions.ts";
import { accessKeyById } from "./keys.ts";
import { arnOfKey } from "./policy/condition-keys.ts";
import { malformed } from "./policy/document.ts";
import { parsePolicy } from "./policy/parse.ts";
import { nameOf, type Policy, type Statement } from "./policy/policy.ts";
import type { KeyScope } from "./rows.ts";

export interface Sharing {
  policy: Policy | undefined;
  policyText: string | undefined;
  acl: Acl | undefined;
  block: PublicAccessBlock | undefined;
  /** Its ownership is BucketOwnerEnforced. */
  disablesAcls: boolean;
  /** Of the bucket's owner. */
  mayPublish: boolean;
}

type SharedBucket = Pick<Bucket, "tenantId" | "bucketId" | "name" | "revisions">;

const MAX_KEPT_CHARACTERS = 4 * 2 ** 20;
/** What an entry weighs besides its policy. */
const ENTRY_CHARACTERS = 256;

/** Revisions are random, so an entry is never stale. */
const byRevisions = new LRUCache<string, Sharing>({
  maxSize: MAX_KEPT_CHARACTERS,
  sizeCalculation: ({ policyText = "" }) => ENTRY_CHARACTERS + policyText.length,
});
const loads = new SharedLoads<Sharing>();

export async function sharingOf(
  configurations: Configurations,
  bucket: SharedBucket,
  mayPublish: boolean,
): Promise<Sharing> {
  const { policy, acl, publicAccessBlock, ownership } = bucket.revisions ?? {};
  const id = `${policy} ${acl} ${publicAccessBlock} ${ownership} ${mayPublish}`;
  let sharing = byRevisions.get(id);
  if (!sharing) {
    sharing = await loads.load(id, () => load(configurations, bucket, mayPublish));
    byRevisions.set(id, sharing);
  }
  return sharing;
}

async function load(configurations: Configurations, bucket: SharedBucket, mayPublish: boolean): Promise<Sharing> {
  const [policyText, acl, block, ownership] = await Promise.all([
    configurations.get(bucket, "policy"),
    configurations.get(bucket, "acl"),
    configurations.get(bucket, "publicAccessBlock"),
    configurations.get(bucket, "ownership"),
  ]);
  const policy =
    policyText === undefined ? undefined : await inSlice(bucket.tenantId, () => parsePolicy(policyText, bucket.name));
  return { policy, policyText, acl, block, disablesAcls: ownership === "BucketOwnerEnforced", mayPublish };
}

export const honoursAcls = ({ mayPublish, block, disablesAcls }: Sharing): boolean =>
  mayPublish && !block?.ignorePublicAcls && !disablesAcls;

/** As in S3, a public policy that is restricted grants nothing, even to the tenants that it names. */
export const honoursAllows = ({ policy, block }: Sharing): boolean =>
  !(block?.restrictPublicBuckets && policy?.isPublic);

/** Whether the operator has made the bucket public, and its owner has not blocked that. */
export const isPublished = (isPublic: boolean | undefined, { block }: Sharing): boolean =>
  isPublic === true && !block?.restrictPublicBuckets;

/** Whether anything but the ACLs of single objects now opens the bucket to everyone. */
export const isOpenToEveryone = ({ isPublic }: Pick<Bucket, "isPublic">, sharing: Sharing): boolean =>
  isPublished(isPublic, sharing) ||
  (sharing.mayPublish && sharing.policy?.isPublic === true && honoursAllows(sharing)) ||
  (sharing.acl !== undefined && honoursAcls(sharing));

export const lacksMayPublish = (what: string): PlimsollError =>
  new PlimsollError(
    "AccessDenied",
    `${what} needs the operator's leave to publish. Ask for mayPublish on the bucket's tenant.`,
  );

/** Otherwise a stolen key could have another tenant do what it cannot, such as bypass a lock. */
export function checkKeyMayGrant(scope: KeyScope | null, { statements }: Policy): void {
  for (const statement of statements.filter(({ effect }) => effect === "Allow")) {
    for (const action of statement.actions) {
      const lacked = POLICY_ACTIONS.get(action)?.keyActions.find((needed) => !hasKeyAction(scope, needed));
      if (lacked)
        throw new PlimsollError(
          "AccessDenied",
          `${nameOf(statement)} allows ${action}, but this access key lacks ${lacked}. Name fewer actions, or use another key.`,
        );
    }
  }
}

/** A wildcard means the actions that can be granted, but an action that is spelled out is expected to work. */
function refuseOwnersActions(statement: Statement, ownerId: string): void {
  const { effect, isForEveryone, principals, spelledOut } = statement;
  const admitsGuests = effect === "Allow" && (isForEveryone || principals.some(({ tenantId }) => tenantId !== ownerId));
  const action = admitsGuests && spelledOut.find((name) => POLICY_ACTIONS.get(name)?.isOwnersOnly);
  if (action) throw malformed(`${nameOf(statement)}: Only the bucket's owner can do ${action}. Remove it.`);
}

/** Throws unless a bucket that is shared so may be given this policy. */
export async function checkNewPolicy(
  session: Session,
  ownerId: string,
  sharing: Sharing,
  policy: Policy,
): Promise<void> {
  const { statements, openStatement, isPublic } = policy;
  if (isPublic && sharing.block?.blockPublicPolicy)
    throw new PlimsollError("AccessDenied", "The policy is public, and the bucket has BlockPublicPolicy.");
  if (openStatement && !sharing.mayPublish) throw lacksMayPublish(`${nameOf(openStatement)} allows everyone, which`);
  for (const statement of statements) refuseOwnersActions(statement, ownerId);

  // A mistyped principal in a Deny would deny nobody.
  const named = statements.flatMap((statement) =>
    statement.principals.map(({ tenantId, accessKeyId = "" }) => ({ statement, tenantId, accessKeyId })),
  );
  const [tenants, keys] = await Promise.all([session.lookUp(tenantsById, named), session.lookUp(accessKeyById, named)]);
  for (const [index, { statement, tenantId, accessKeyId }] of named.entries()) {
    if (!tenants[index]?.[0]) throw malformed(`${nameOf(statement)}: There is no tenant with the id ${tenantId}.`);
    if (accessKeyId && keys[index]?.[0]?.tenantId !== tenantId)
      throw malformed(
        `${nameOf(statement)}: There is no key ${arnOfKey(tenantId, accessKeyId)}. If it was revoked, remove it.`,
      );
  }
}
