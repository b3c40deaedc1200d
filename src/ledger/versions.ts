// The stack of versions under a key.

import assert from "node:assert/strict";
import { Refusal } from "../kernel/refusal.ts";
import { checkRoom, post, postToOwners, postToPartlyCounted } from "./accounts.ts";
import type { Txn } from "./command.ts";
import { type Content, contentOf, inlineContent } from "./content.ts";
import { descriptionOf, digestsOf } from "./fields.ts";
import { discard } from "./garbage.ts";
import { holdings, noncurrentShare } from "./holdings.ts";
import { checkRemoval, countLock, lockOfNew } from "./locks.ts";
import { countTraffic, kindOf } from "./meter.ts";
import { meterVersion, unmeterVersion } from "./minimums.ts";
import { versionOverheadBytes } from "./overhead.ts";
import type { Bucket, Cause, Description, Digests, Version } from "./rows.ts";
import { historyTable, objectsTable } from "./tables.ts";

export const NULL_VERSION = "null";

const POSITION_DIGITS = 12;
const VERSION_ID = /^[0-9a-f]{28}$/;

/** A version id begins with its position, so a listing can carry on after a version that has been deleted. */
const versionIdAt = (position: number, contentId: string) =>
  (-position).toString(16).padStart(POSITION_DIGITS, "0") + contentId.slice(-16);

export const positionOf = (versionId: string): number | undefined =>
  VERSION_ID.test(versionId) ? -Number.parseInt(versionId.slice(0, POSITION_DIGITS), 16) : undefined;

export const currentVersion = (txn: Txn, bucket: Bucket, key: string): Version | undefined =>
  txn.rows(objectsTable).get(bucket.tenantId, bucket.bucketId, key);

export const historyOf = (txn: Txn, { tenantId, bucketId }: Bucket, key: string) =>
  txn.rows(historyTable).someUnder(tenantId, bucketId, key);

/** Those of a key's versions and markers that were loaded. */
export function stackOf(txn: Txn, bucket: Bucket, key: string): Version[] {
  const current = currentVersion(txn, bucket, key);
  return [...(current ? [current] : []), ...historyOf(txn, bucket, key)];
}

export function findVersion(txn: Txn, bucket: Bucket, key: string, versionId: string): Version | undefined {
  const current = currentVersion(txn, bucket, key);
  if (current?.versionId === versionId) return current;
  if (versionId === NULL_VERSION) return historyOf(txn, bucket, key).find((version) => version.versionId === versionId);
  const position = positionOf(versionId);
  const version = position && txn.rows(historyTable).get(bucket.tenantId, bucket.bucketId, key, position);
  return version && version.versionId === versionId ? version : undefined;
}

/** The version with this id or, without one, the current object. */
export const namedVersion = (
  txn: Txn,
  bucket: Bucket,
  key: string,
  versionId: string | undefined,
): Version | undefined =>
  versionId === undefined ? currentVersion(txn, bucket, key) : findVersion(txn, bucket, key, versionId);

/** Stores a version that was changed in place. */
export const saveVersion = (txn: Txn, bucket: Bucket, version: Version): void =>
  txn.rows(version === currentVersion(txn, bucket, version.key) ? objectsTable : historyTable).put(version);

const displaced = (txn: Txn, bucket: Bucket, key: string) =>
  bucket.versioning === "Enabled" ? undefined : findVersion(txn, bucket, key, NULL_VERSION);

/** The stored object that a write to this key would destroy. */
export function replaceable(txn: Txn, bucket: Bucket, key: string): Version | undefined {
  const version = displaced(txn, bucket, key);
  return version?.isMarker ? undefined : version;
}

/** What a new version of this cost would add to the overhead, less the version or marker that it would destroy. */
export const addedOverheadBytes = (txn: Txn, bucket: Bucket, key: string, overheadBytes: number): number =>
  overheadBytes - (displaced(txn, bucket, key)?.overheadBytes ?? 0);

export interface Conditions {
  /** These two are an ETag without quotes, or `*` for any. */
  ifMatch?: string | undefined;
  ifNoneMatch?: string | undefined;
  ifSizeBytes?: number | undefined;
  /** To the second, which is all that an HTTP date has. */
  ifModifiedAtMs?: number | undefined;
}

export function checkConditions(tested: Version | undefined, conditions?: Conditions): Refusal | undefined {
  if (!conditions) return undefined;
  const { ifMatch, ifNoneMatch, ifSizeBytes, ifModifiedAtMs } = conditions;
  if (!tested) return ifMatch === undefined ? undefined : new Refusal("NoSuchKey");
  const matches = (etag: string | undefined) => etag === "*" || etag === tested.etag;
  const holds =
    (ifMatch === undefined || matches(ifMatch)) &&
    !matches(ifNoneMatch) &&
    (ifSizeBytes === undefined || ifSizeBytes === tested.sizeBytes) &&
    (ifModifiedAtMs === undefined || Math.floor(ifModifiedAtMs / 1000) === Math.floor(tested.modifiedAtMs / 1000));
  return holds ? undefined : new Refusal("PreconditionFailed");
}

export type NewObject = Content & Digests & Description;

/** What a client is told of a write or a delete. An unversioned bucket shows no version id. */
export interface Written extends Pick<Version, "sizeBytes" | "tags" | "encryption"> {
  versionId: string | undefined;
  isMarker: boolean;
  modifiedAtMs: number;
}

export const written = (bucket: Bucket, version: Version): Written => ({
  versionId: bucket.versioning === "Unversioned" ? undefined : version.versionId,
  isMarker: version.isMarker,
  modifiedAtMs: version.modifiedAtMs,
  sizeBytes: version.sizeBytes,
  tags: version.tags,
  ...(version.encryption && { encryption: version.encryption }),
});

export function addObject(txn: Txn, bucket: Bucket, key: string, object: NewObject, cause: Cause): Version {
  const version = pushVersion(txn, bucket, key, object, false);
  if (bucket.objectLock) {
    version.lock = lockOfNew(txn, bucket, object.lock);
    countLock(txn, bucket, version, 1);
  }
  txn.rows(objectsTable).put(version);
  post(txn, bucket, key, holdings.objects.added(version));
  meterVersion(txn, bucket, version, cause, version.modifiedAtMs);
  const traffic = { writeRequests: 1, bytesIn: cause === "put" || cause === "slot" ? version.sizeBytes : 0 };
  countTraffic(txn, bucket, version.storageClass, traffic, kindOf(version.headers["content-type"]));
  return version;
}

/** For a bucket whose overhead has no limit. */
const MAX_SURPLUS_MARKERS = 1_000_000;

const MARKER: NewObject = { ...inlineContent("", 0), etag: "", checksum: null, storageClass: "", headers: {} };

/** A delete marker is never refused if it hides or replaces something. Any other only adds a row, as a write does. */
export function checkMarker(txn: Txn, bucket: Bucket, key: string): Refusal | undefined {
  if (currentVersion(txn, bucket, key) || displaced(txn, bucket, key)) return undefined;
  if (txn.tenant.suspended) return new Refusal("TenantSuspended");
  if (bucket.deleteMarkers - bucket.usedObjects >= MAX_SURPLUS_MARKERS) return new Refusal("TooManyDeleteMarkers");
  return checkRoom(txn, bucket, key, {
    bytes: 0,
    objects: 0,
    overheadBytes: versionOverheadBytes(bucket, key, MARKER),
  });
}

export function addMarker(txn: Txn, bucket: Bucket, key: string, contentId: string): Version {
  const marker = pushVersion(txn, bucket, key, { ...MARKER, contentId }, true);
  txn.rows(historyTable).put(marker);
  bucket.deleteMarkers += 1;
  return marker;
}

/** Puts a version that was written elsewhere on top, as it was there. It replaces nothing, and is no request. */
export function addPastVersion(
  txn: Txn,
  bucket: Bucket,
  key: string,
  object: NewObject,
  { isMarker, isNull, modifiedAtMs }: Pick<Version, "isMarker" | "modifiedAtMs"> & { isNull: boolean },
): Version {
  const version = raiseStack(txn, bucket, key, object, isMarker);
  version.versionId = isNull ? NULL_VERSION : versionIdAt(version.position, version.contentId);
  version.modifiedAtMs = modifiedAtMs;
  txn.rows(isMarker ? historyTable : objectsTable).put(version);
  if (isMarker) bucket.deleteMarkers += 1;
  else {
    post(txn, bucket, key, holdings.objects.added(version));
    meterVersion(txn, bucket, version, "adopt", modifiedAtMs);
  }
  return version;
}

/** Clears the top of the stack, and returns the version that is to stand there. */
function pushVersion(txn: Txn, bucket: Bucket, key: string, object: NewObject, isMarker: boolean): Version {
  const replaced = displaced(txn, bucket, key);
  if (replaced) destroy(txn, bucket, replaced, isMarker ? "delete" : "replace");
  return raiseStack(txn, bucket, key, object, isMarker);
}

function raiseStack(txn: Txn, bucket: Bucket, key: string, object: NewObject, isMarker: boolean): Version {
  const current = currentVersion(txn, bucket, key);
  if (current) {
    txn.rows(objectsTable).delete(current);
    txn.rows(historyTable).put(current);
    post(txn, bucket, key, noncurrentShare.added(current));
    postToPartlyCounted(txn, bucket, current, "added");
  }

  const position = --bucket.lastPosition;
  const overheadBytes = versionOverheadBytes(bucket, key, object);
  postToOwners(txn, bucket, { overheadBytes });
  return {
    tenantId: bucket.tenantId,
    bucketId: bucket.bucketId,
    key,
    position,
    versionId: bucket.versioning === "Enabled" ? versionIdAt(position, object.contentId) : NULL_VERSION,
    isMarker,
    modifiedAtMs: txn.tenant.clockMs,
    paddingBytes: null,
    minimumDays: null,
    minimumSinceMs: null,
    overheadBytes,
    ...contentOf(object),
    packId: null,
    packOffset: null,
    ...digestsOf(object),
    ...descriptionOf(object),
  };
}

/** The only way in which a stored version changes class. Its usage goes to the new class from this moment. */
export function changeClass(txn: Txn, bucket: Bucket, version: Version, storageClass: string): void {
  if (version.storageClass === storageClass) return;
  unmeterVersion(txn, bucket, version, "transition");
  version.storageClass = storageClass;
  meterVersion(txn, bucket, version, "transition", txn.tenant.clockMs);
  txn.rows(version === currentVersion(txn, bucket, version.key) ? objectsTable : historyTable).put(version);
}

/** Deletes one version for good, which must have passed `checkRemoval`. If it was the newest, the next takes its place. */
export function removeVersion(txn: Txn, bucket: Bucket, version: Version, cause: Cause = "delete"): void {
  destroy(txn, bucket, version, cause);
  if (currentVersion(txn, bucket, version.key)) return;
  const [newest] = historyOf(txn, bucket, version.key).sort((a, b) => a.position - b.position);
  if (!newest || newest.isMarker) return;
  txn.rows(historyTable).delete(newest);
  txn.rows(objectsTable).put(newest);
  post(txn, bucket, version.key, noncurrentShare.removed(newest));
  postToPartlyCounted(txn, bucket, newest, "removed");
}

function destroy(txn: Txn, bucket: Bucket, version: Version, cause: Cause): void {
  assert(!checkRemoval(txn, version), "A locked version was about to be removed.");
  countLock(txn, bucket, version, -1);
  const isCurrent = version === currentVersion(txn, bucket, version.key);
  txn.rows(isCurrent ? objectsTable : historyTable).delete(version);
  postToOwners(txn, bucket, { overheadBytes: -version.overheadBytes });
  // An original that is disowned stays where it lies.
  if (version.isMarker) {
    if (cause !== "disown") discard(txn, bucket, version, "nobody");
    bucket.deleteMarkers -= 1;
    return;
  }
  post(txn, bucket, version.key, (isCurrent ? holdings.objects : holdings.history).removed(version));
  if (!isCurrent) postToPartlyCounted(txn, bucket, version, "removed");
  unmeterVersion(txn, bucket, version, cause);
  if (cause !== "disown") discard(txn, bucket, version, "readers");
}
