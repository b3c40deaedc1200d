// The rows that the ledger keeps. Each belongs to one tenant, and changes only under that tenant's lock.

import type { Scope } from "../kernel/scopes.ts";
import type { BillingDetails } from "./billing-details.ts";
import type { Content, Located } from "./content.ts";
import type { BucketQuota, TenantQuota } from "./quotas.ts";
import type { Acl, Initiator, PublicAccessBlock } from "./rows/access.ts";
import type { CorsRule, Revisions, Tags } from "./rows/configurations.ts";
import type { Encryption } from "./rows/encryption.ts";
import type { FolderIndex } from "./rows/folders.ts";
import type { Lock, LockSummary, ObjectLock } from "./rows/locks.ts";
import type { InPack } from "./rows/packs.ts";
import type { Prices } from "./rows/prices.ts";
import type { Subscription } from "./rows/subscriptions.ts";
import type { StorageClass } from "./storage-classes.ts";

interface Owned {
  tenantId: string;
}

/** Gross figures that always equal the sum of their rows. */
export interface Counters {
  usedBytes: number;
  usedObjects: number;
  noncurrentBytes: number;
  partBytes: number;
  reservedBytes: number;
  reservedObjects: number;
  creditBytes: number;
  garbageBytes: number;
  /** What rows cost. See `overhead.ts`. Folders have none. */
  overheadBytes: number;
}

/** A scope with counters and limits. A limit of null is no limit. */
export interface Account extends Counters {
  name: string;
  maxBytes: number | null;
  maxObjects: number | null;
  boost: Boost | null;
}

/** Bytes that are added to an account's limit for a while. */
export interface Boost {
  bytes: number;
  endsAtMs: number;
}

export interface Tenant extends Account, Scope, Warned {
  /** A deleted tenant keeps its row, to number its last usage rows and to count its garbage. */
  live: boolean;
  externalId: string | null;
  email: string | null;
  billing: BillingDetails | null;
  /** A keyed hash of its encryption key, once it has one. */
  keyId: string | null;
  plan: string | null;
  planExpiresAtMs: number | null;
  /** Whether `plan.expired` has been raised for this plan and date. */
  isExpiryAnnounced: boolean;
  /** When it may next take its plan's `selfBoost`. Null if it has never taken one. */
  nextSelfBoostAtMs: number | null;
  suspended: boolean;
  /** Nothing that it holds is read, written or deleted, except by an export or a purge. */
  frozen: boolean;
  /** Its policies and ACLs may open its buckets to everyone. */
  mayPublish: boolean;
  /** When `mayPublish` was last withdrawn. A restored database has lost any withdrawal that is later. */
  restrictedAtMs: number | null;
  createdAtMs: number;
  maxBuckets: number | null;
  /** See `owner-limits.ts`. */
  ownerLimits: TenantQuota | null;
  maxOverheadBytes: number | null;
  buckets: number;
  /** The most bytes that it has held since it last had no garbage. This sizes its backlog. */
  peakBytes: number;
  /** The bodies that wait in the database to be packed. */
  unpackedBytes: number;
  /** The bytes of its packs that no version uses. They become garbage with their pack. */
  deadBytes: number;
  /** Whole UTC months since 1970. The next three count within it. */
  month: number;
  workUnits: number;
  /** Drawn from the service allowance, and not yet spent. */
  prepaidUnits: number;
  /** Sent, or paid for ahead by a process, while it had an egress allowance. */
  egressBytes: number;
  lastEventNumber: number;
  lastFeedNumber: number;
  lockSummary: LockSummary | null;
  /** Null while nobody subscribes to its object events. */
  subscriptions: Subscription[] | null;
}

export type Versioning = "Unversioned" | "Enabled" | "Suspended";

export interface Bucket extends Account, Owned, Warned {
  bucketId: string;
  createdAtMs: number;
  maxBytesPerObject: number | null;
  maxBytesByKind: Partial<Record<Kind, number>> | null;
  maxOverheadBytes: number | null;
  ownerLimits: BucketQuota | null;
  versioning: Versioning;
  /** Anyone may read its objects. */
  isPublic: boolean;
  /** When its sharing or its locks were last tightened. A restored database has lost any such change that is later. */
  restrictedAtMs: number | null;
  /** The location that it was created with. It is only a label. */
  region: string | null;
  revisions: Revisions | null;
  /** The size of each of its documents, as JSON. */
  documentBytes: Partial<Record<keyof Documents, number>> | null;
  deleteMarkers: number;
  reservations: number;
  openUploads: number;
  openSlots: number;
  lastPosition: number;
  /** Null without folder quotas. */
  folderIndex: FolderIndex | null;
  /** Null until Object Lock is turned on. From then on, versioning is enabled for good. */
  objectLock: ObjectLock | null;
  lockSummary: LockSummary | null;
}

/** The documents that can configure a bucket, by kind. A feature may add its own. */
export interface Documents {
  acl: Acl;
  cors: CorsRule[];
  /** The algorithm with which new objects are encrypted by default. */
  encryption: "AES256";
  ownership: string;
  /** The JSON, as it was sent. */
  policy: string;
  publicAccessBlock: PublicAccessBlock;
  tagging: Tags;
}

export interface KeyRef {
  bucketId: string;
  key: string;
}

export type ChecksumAlgorithm = "CRC32" | "CRC32C" | "CRC64NVME" | "MD5" | "SHA1" | "SHA256" | "SHA512";
export type ChecksumType = "FULL_OBJECT" | "COMPOSITE";

export interface Checksum {
  algorithm: ChecksumAlgorithm;
  /** Base64. A composite checksum ends in `-` and its number of parts. */
  value: string;
}

export interface Digests {
  /** Without quotes. */
  etag: string;
  checksum: Checksum | null;
  /** What reads check the bytes against. See `content/block-sums.ts`. */
  blockSums?: string | null | undefined;
  /** What authenticates encrypted bytes. See `content/encryption/blocks.ts`. */
  cipherTags?: string | null | undefined;
}

export interface Description {
  storageClass: string;
  /** Content-Type, user metadata and the like, by lower-case name, to be sent back as they came. */
  headers: Record<string, string>;
  /** Null or absent if there are none. */
  tags?: Tags | null | undefined;
  lock?: Lock | null | undefined;
  acl?: Acl | null | undefined;
  encryption?: Encryption | null | undefined;
}

/** What a row adds to its accounts' `overheadBytes`. */
export type Overhead = Pick<Counters, "overheadBytes">;

/** The minimums that a version's class had when the version entered it. Each is null or absent if there was none. */
export interface Minimums {
  /** What it lacks of the minimum object size. */
  paddingBytes?: number | null;
  minimumDays?: number | null;
  /** When those days began, if that is not `modifiedAtMs`. */
  minimumSinceMs?: number | null;
}

/** A version of an object. A delete marker is an empty one. */
export interface Version extends Owned, KeyRef, Content, InPack, Digests, Description, Overhead, Minimums {
  /** Counts down within the bucket, so that ascending order is newest first. */
  position: number;
  versionId: string;
  isMarker: boolean;
  modifiedAtMs: number;
}

export interface Body extends Owned {
  contentId: string;
  bytes: Uint8Array;
}

/** Bytes that an unfinished upload is not charged, because it will replace bytes that are charged already. */
export interface ReplacementCredit {
  /** The credit that it got when it was admitted. */
  grantedBytes: number;
  /** The credit that it has now: less, if what it was to replace has gone or shrunk. */
  creditBytes: number;
}

export interface Reservation extends Owned, KeyRef, Content, ReplacementCredit, Overhead {
  /** 1 if it will add an object; 0 if it will replace one, or is a part. */
  objects: number;
  uploadId: string | null;
  partNumber: number | null;
  /** A slot's reservation has no lease: it ends with the slot. */
  isSlot: boolean;
  expiresAtMs: number;
}

/** An open multipart upload. Its id becomes the content id of the object, and its parts go to its store. */
export interface Upload extends Owned, KeyRef, Located, Description, ReplacementCredit, Overhead {
  uploadId: string;
  checksumAlgorithm: ChecksumAlgorithm | null;
  checksumType: ChecksumType | null;
  /** Null or absent if the bucket's owner began it, with no such headers. */
  initiator?: Initiator | null | undefined;
  partBytes: number;
  createdAtMs: number;
  activeAtMs: number;
  /** A commit that the database may have lost may have completed it. If it is aborted, its blobs are left in the store. */
  isSpared?: boolean | null | undefined;
}

export interface Part extends Owned, Digests {
  contentId: string;
  partNumber: number;
  blobId: string;
  sizeBytes: number;
  modifiedAtMs: number;
}

/**
 * Released content. `stuck`: the store refused to delete it. `deleted`: gone, and to be deleted once
 * more. `tentative`: being written for a slot or a move, and garbage unless a version takes it over.
 * `spared`: the parts of a spared upload, whose rows go and whose blobs stay.
 */
export interface Garbage extends Owned, Content {
  /** Empty for a pack and for the new blobs of a move, which count against their tenant alone. */
  bucketId: string;
  state: "waiting" | "stuck" | "deleted" | "tentative" | "spared";
  /** A write to it may still land. */
  deleteTwice: boolean;
  dueAtMs: number;
}

export type Kind = "image" | "audio" | "video" | "file";

export interface Traffic {
  writeRequests: number;
  readRequests: number;
  bytesIn: number;
  bytesOut: number;
  /** Read as the source of a copy. */
  bytesCopied: number;
}

/** The billed level of one bucket and storage class, and its totals for one day up to `asOfMs`. */
export interface Meter extends Owned, Traffic {
  bucketId: string;
  storageClass: string;
  tenantName: string;
  bucketName: string;
  /** Whole UTC days since 1970. */
  day: number;
  asOfMs: number;
  levelBytes: number;
  levelObjects: number;
  byteMs: bigint;
  objectMs: bigint;
  /** The sum of its versions' `paddingBytes`, which is a level too. */
  paddingBytes: number;
  paddingByteMs: bigint;
  /** What was left of the minimum storage time of the versions that went on this day. */
  deletedByteMs: bigint;
  objectCountMax: number;
  storedBytesDelta: number;
  uploadsByKind: Partial<Record<Kind, number>>;
}

/** A meter as it stood when its day ended. It is final once it has a feed number. */
export interface UsageDay extends Meter {
  feedNumber: number | null;
  /** Its place among the final rows of all tenants, which its batch gives it. */
  feedPosition?: number | null;
  computedAtMs: number;
}

export type Cause =
  | "put"
  | "copy"
  | "slot"
  | "adopt"
  | "disown"
  | "part"
  | "complete"
  | "replace"
  | "transition"
  | "delete"
  | "abort"
  | "recount"
  | "rebase"
  | "transition"
  | "clock";

export interface LevelEvent extends Owned, KeyRef {
  number: number;
  atMs: number;
  storageClass: string;
  cause: Cause;
  bytesDelta: number;
  objectsDelta: number;
  /** These two are null or absent in place of zero. */
  paddingDelta?: number | null;
  deletedByteMs?: bigint | null;
  /** Set where the key is long. It is then in an `EventKey`, and `key` is empty. */
  keyDigest?: string | null;
}

export interface EventKey extends Owned {
  keyDigest: string;
  key: string;
  /** The time of its latest event. */
  atMs: number;
}

// Plans and partitions belong to the service, and to no tenant.

/** Null is no limit. */
export interface Plan {
  name: string;
  monthlyWorkUnits: number | null;
  monthlyEgressBytes: number | null;
  requestsPerSecond: number | null;
  /** The longest retention in compliance mode. */
  maxLockDays: number | null;
  /** The boost that its tenants may take by themselves. Null is none. */
  selfBoost: { bytes: number; hours: number; everyDays: number } | null;
  tenantQuota: Partial<TenantQuota>;
  bucketQuota: Partial<BucketQuota>;
  prices: Prices | null;
  /** The classes that its tenants may write. Null is all. */
  storageClasses: StorageClass[] | null;
}

/** One share of the service allowance, and how much of it has been drawn in `month`. */
export interface Partition {
  number: number;
  month: number;
  spentUnits: number;
}

/** The alerts that have been raised for one limit, so that they are not raised again. */
export interface Warning {
  /** The highest threshold that it has crossed, and not since fallen well below. */
  percent?: number;
  /** For a budget, the month of that crossing. */
  month?: number;
  /** Until then, further refusals by this value of the limit raise no alert. */
  refused?: { limitValue: number; untilMs: number };
}

export interface Warned {
  /** By the name of the limit. */
  warnings: Record<string, Warning> | null;
}
