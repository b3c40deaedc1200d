import type { BucketQuota, FolderQuota } from "../quotas.ts";
import type { Account, Warned } from "../rows.ts";

/** A folder is counted in key order. Writes are posted to it only for keys that the count has passed. */
export interface Counted {
  /** The last key that is counted, or null once all are. */
  countedThrough: string | null;
}

/** The account of a prefix, which is its `name`. Garbage and overhead are never posted here. */
export interface Folder extends Account, FolderQuota, Counted, Warned {
  tenantId: string;
  bucketId: string;
  /** The rule that gave it limits, or null if it got them by name. The row is ignored once that rule is deleted. */
  ruleId: number | null;
  ownerLimits: FolderQuota | null;
  /**
   * A key with many versions is counted in steps, oldest first, before `countedThrough` passes it. Its history is
   * counted from this position up.
   */
  countedVersions: { key: string; fromPosition: number }[] | null;
}

/** Gives the same limits to each folder that matches its pattern, in which a star stands for any one name. */
export interface FolderRule extends Counted {
  ruleId: number;
  pattern: string;
  /** The operator's. */
  limits: FolderQuota;
  ownerLimits?: FolderQuota | null;
}

/** Where a prefix ends: after so many slashes and then so many more characters. */
export interface PrefixShape {
  slashes: number;
  tailLength: number;
}

/** Enough to work out from a key alone which folders may cover it, however many the bucket has. */
export interface FolderIndex {
  /** The shapes of the folders that were given limits by name. */
  shapes: (PrefixShape & { folders: number })[];
  rules: FolderRule[];
}

/** The operator's limits on a bucket that its tenant has deleted. They return if it gets a bucket of that name again. */
export interface KeptLimits {
  tenantId: string;
  name: string;
  quota: BucketQuota;
  /** `prefix` may be a rule's pattern. */
  folders: { prefix: string; limits: FolderQuota }[];
}
