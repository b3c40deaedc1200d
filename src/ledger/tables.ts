import { type ColumnTypes, Table } from "../kernel/db/table.ts";
import type { Content, Located } from "./content.ts";
import type { Configuration } from "./rows/configurations.ts";
import type { Folder, KeptLimits } from "./rows/folders.ts";
import type { Pack } from "./rows/packs.ts";
import type { Slot } from "./rows/slots.ts";
import type * as rows from "./rows.ts";

const account: ColumnTypes<rows.Account> = {
  name: "text",
  usedBytes: "integer",
  usedObjects: "integer",
  noncurrentBytes: "integer",
  partBytes: "integer",
  reservedBytes: "integer",
  reservedObjects: "integer",
  creditBytes: "integer",
  garbageBytes: "integer",
  overheadBytes: "integer",
  maxBytes: "integer",
  maxObjects: "integer",
  boost: "json",
};
const inBucket = { tenantId: "text", bucketId: "text" } as const;
const atKey = { ...inBucket, key: "text" } as const;
const located: ColumnTypes<Located> = { layout: "text" };
const content: ColumnTypes<Content> = { ...located, contentId: "text", sizeBytes: "integer" };
const digests: ColumnTypes<rows.Digests> = { etag: "text", checksum: "json", blockSums: "text", cipherTags: "text" };
const description: ColumnTypes<rows.Description> = {
  storageClass: "text",
  headers: "json",
  tags: "json",
  lock: "json",
  acl: "text",
  encryption: "text",
};
const credit: ColumnTypes<rows.ReplacementCredit> = { grantedBytes: "integer", creditBytes: "integer" };

const version: ColumnTypes<rows.Version> = {
  ...atKey,
  position: "integer",
  versionId: "text",
  isMarker: "boolean",
  modifiedAtMs: "integer",
  paddingBytes: "integer",
  minimumDays: "integer",
  minimumSinceMs: "integer",
  ...content,
  packId: "text",
  packOffset: "integer",
  ...digests,
  ...description,
  overheadBytes: "integer",
};

const meter: ColumnTypes<rows.Meter> = {
  ...inBucket,
  storageClass: "text",
  tenantName: "text",
  bucketName: "text",
  day: "integer",
  asOfMs: "integer",
  levelBytes: "integer",
  levelObjects: "integer",
  byteMs: "decimal",
  objectMs: "decimal",
  paddingBytes: "integer",
  paddingByteMs: "decimal",
  deletedByteMs: "decimal",
  objectCountMax: "integer",
  storedBytesDelta: "integer",
  uploadsByKind: "json",
  writeRequests: "integer",
  readRequests: "integer",
  bytesIn: "integer",
  bytesOut: "integer",
  bytesCopied: "integer",
};

export const tenantsTable = new Table<rows.Tenant>("tenants", ["tenantId"], {
  tenantId: "text",
  ...account,
  live: "boolean",
  externalId: "text",
  email: "text",
  billing: "json",
  keyId: "text",
  plan: "text",
  planExpiresAtMs: "integer",
  isExpiryAnnounced: "boolean",
  nextSelfBoostAtMs: "integer",
  suspended: "boolean",
  frozen: "boolean",
  mayPublish: "boolean",
  restrictedAtMs: "integer",
  createdAtMs: "integer",
  maxBuckets: "integer",
  ownerLimits: "json",
  maxOverheadBytes: "integer",
  buckets: "integer",
  peakBytes: "integer",
  unpackedBytes: "integer",
  deadBytes: "integer",
  clockMs: "integer",
  month: "integer",
  workUnits: "integer",
  prepaidUnits: "integer",
  egressBytes: "integer",
  lastEventNumber: "integer",
  lastFeedNumber: "integer",
  lockSummary: "json",
  subscriptions: "json",
  lastAuditNumber: "integer",
  lastAlertNumber: "integer",
  warnings: "json",
});

export const bucketsTable = new Table<rows.Bucket>("buckets", ["tenantId", "bucketId"], {
  ...inBucket,
  ...account,
  createdAtMs: "integer",
  maxBytesPerObject: "integer",
  maxBytesByKind: "json",
  maxOverheadBytes: "integer",
  ownerLimits: "json",
  versioning: "text",
  warnings: "json",
  isPublic: "boolean",
  restrictedAtMs: "integer",
  region: "text",
  revisions: "json",
  documentBytes: "json",
  deleteMarkers: "integer",
  reservations: "integer",
  openUploads: "integer",
  openSlots: "integer",
  lastPosition: "integer",
  folderIndex: "json",
  objectLock: "json",
  lockSummary: "json",
});

export const foldersTable = new Table<Folder>("folders", ["tenantId", "bucketId", "name"], {
  ...inBucket,
  ...account,
  maxBytesPerObject: "integer",
  maxBytesByKind: "json",
  warnings: "json",
  ruleId: "integer",
  countedThrough: "text",
  countedVersions: "json",
  ownerLimits: "json",
});

export const keptLimitsTable = new Table<KeptLimits>("kept_limits", ["tenantId", "name"], {
  tenantId: "text",
  name: "text",
  quota: "json",
  folders: "json",
});

export const objectsTable = new Table<rows.Version>("objects", ["tenantId", "bucketId", "key"], version);

export const historyTable = new Table<rows.Version>("history", ["tenantId", "bucketId", "key", "position"], version);

export const bodiesTable = new Table<rows.Body>(
  "bodies",
  ["tenantId", "contentId"],
  {
    tenantId: "text",
    contentId: "text",
    bytes: "bytes",
  },
  "appendOnly",
);

export const packsTable = new Table<Pack>("packs", ["tenantId", "contentId"], {
  tenantId: "text",
  ...content,
  liveBytes: "integer",
  compactAtMs: "integer",
  keepUntilMs: "integer",
});

export const reservationsTable = new Table<rows.Reservation>(
  "reservations",
  ["tenantId", "bucketId", "key", "contentId"],
  {
    ...atKey,
    ...content,
    ...credit,
    objects: "integer",
    overheadBytes: "integer",
    uploadId: "text",
    partNumber: "integer",
    isSlot: "boolean",
    expiresAtMs: "integer",
  },
);

export const uploadsTable = new Table<rows.Upload>("uploads", ["tenantId", "bucketId", "key", "uploadId"], {
  ...atKey,
  uploadId: "text",
  ...located,
  ...description,
  ...credit,
  checksumAlgorithm: "text",
  checksumType: "text",
  initiator: "json",
  isSpared: "boolean",
  partBytes: "integer",
  overheadBytes: "integer",
  createdAtMs: "integer",
  activeAtMs: "integer",
});

export const partsTable = new Table<rows.Part>("parts", ["tenantId", "contentId", "partNumber"], {
  tenantId: "text",
  contentId: "text",
  partNumber: "integer",
  blobId: "text",
  sizeBytes: "integer",
  ...digests,
  modifiedAtMs: "integer",
});

export const slotsTable = new Table<Slot>("slots", ["tenantId", "slotId"], {
  ...atKey,
  slotId: "text",
  bucketName: "text",
  declaredBytes: "integer",
  contentType: "text",
  storageClass: "text",
  ...located,
  isDirect: "boolean",
  encryption: "text",
  grantIds: "json",
  position: "integer",
  state: "text",
  reason: "text",
  contentId: "text",
  createdAtMs: "integer",
  expiresAtMs: "integer",
  sweepAtMs: "integer",
  isStuck: "boolean",
  metadata: "json",
  receivedBytes: "integer",
  idleMs: "integer",
  isSpared: "boolean",
});

export const garbageTable = new Table<rows.Garbage>("garbage", ["tenantId", "contentId"], {
  ...inBucket,
  ...content,
  state: "text",
  deleteTwice: "boolean",
  dueAtMs: "integer",
});

export const metersTable = new Table<rows.Meter>("meters", ["tenantId", "bucketId", "storageClass"], meter);

export const usageDaysTable = new Table<rows.UsageDay>("usage_days", ["tenantId", "day", "bucketId", "storageClass"], {
  ...meter,
  feedNumber: "integer",
  feedPosition: "integer",
  computedAtMs: "integer",
});

export const eventsTable = new Table<rows.LevelEvent>(
  "events",
  ["tenantId", "number"],
  {
    ...atKey,
    number: "integer",
    atMs: "integer",
    storageClass: "text",
    cause: "text",
    bytesDelta: "integer",
    objectsDelta: "integer",
    paddingDelta: "integer",
    deletedByteMs: "decimal",
    keyDigest: "text",
  },
  "appendOnly",
);

export const eventKeysTable = new Table<rows.EventKey>("event_keys", ["tenantId", "keyDigest"], {
  tenantId: "text",
  keyDigest: "text",
  key: "text",
  atMs: "integer",
});

export const plansTable = new Table<rows.Plan>("plans", ["name"], {
  name: "text",
  monthlyWorkUnits: "integer",
  monthlyEgressBytes: "integer",
  requestsPerSecond: "integer",
  maxLockDays: "integer",
  selfBoost: "json",
  tenantQuota: "json",
  bucketQuota: "json",
  prices: "json",
  storageClasses: "json",
});

export const allowanceTable = new Table<rows.Partition>("allowance", ["number"], {
  number: "integer",
  month: "integer",
  spentUnits: "integer",
});

export const configurationsTable = new Table<Configuration>("configurations", ["tenantId", "bucketId", "kind"], {
  tenantId: "text",
  bucketId: "text",
  kind: "text",
  document: "json",
});
