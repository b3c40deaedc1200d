import { audit } from "../../kernel/audit/record.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { inBucket } from "../accounts.ts";
import { command, type Txn } from "../command.ts";
import { changeVersioning, checkVersioning } from "../credit.ts";
import { loadCredited, loadVersion, loadWork } from "../loads.ts";
import {
  type Bypass,
  checkDefaultRetention,
  checkRetention,
  checkRetentionChange,
  lacksObjectLock,
  lockAfter,
  replaceLock,
} from "../locks.ts";
import type { Lock, LockRetention, ObjectLock } from "../rows/locks.ts";
import type { Bucket, KeyRef, Version } from "../rows.ts";
import { restricted } from "../topics.ts";
import { namedVersion, saveVersion, written } from "../versions.ts";
import { spendWork } from "../work.ts";

/** Turns Object Lock on for good, and replaces the default retention. */
export const setObjectLock = command(
  [
    (loader: Loader, { bucketId }: { bucketId: string }) => loadCredited(loader, { bucketId, versioning: "Enabled" }),
    loadWork,
  ],
  inBucket((txn, bucket, { defaultRetention, enablesVersioning }: ObjectLock & { enablesVersioning?: boolean }) => {
    if (bucket.versioning !== "Enabled" && !enablesVersioning)
      return Refusal.saying("InvalidBucketState", "Object Lock needs versioning. Enable that on the bucket first.");
    const refusal =
      (defaultRetention && checkDefaultRetention(txn, defaultRetention)) ??
      checkVersioning(txn, bucket, "Enabled") ??
      (!txn.isOperator && spendWork(txn));
    if (refusal) return refusal;
    audit(txn, "PutObjectLock", `bucket/${bucket.name}`, bucket.objectLock, { defaultRetention });
    bucket.objectLock = { defaultRetention };
    changeVersioning(txn, bucket, "Enabled");
    restricted.publish(txn, { kind: "objectLock", bucket });
    return { ...bucket };
  }),
);

type VersionRef = KeyRef & { versionId?: string | undefined };

/** Defines a command that gives a version the lock that `decide` returns. */
const relocking = <Change>(decide: (txn: Txn, version: Version, change: Change) => Lock | Refusal) =>
  command(
    [loadVersion, loadWork],
    inBucket((txn, bucket: Bucket, input: VersionRef & Change) => {
      if (!bucket.objectLock) return lacksObjectLock();
      const version = namedVersion(txn, bucket, input.key, input.versionId);
      if (!version || version.isMarker) return new Refusal("NoSuchKey");
      const lock = decide(txn, version, input);
      if (lock instanceof Refusal) return lock;
      if (lock.isHeld && !version.lock?.isHeld) restricted.publish(txn, { kind: "hold", bucket, version });
      replaceLock(txn, bucket, version, lock);
      saveVersion(txn, bucket, version);
      return written(bucket, version);
    }),
  );

/** Without `retention`, it removes the one that is there. That is free, as any delete is. */
export const setRetention = relocking(
  (txn, version, { retention, bypass }: { retention: LockRetention | undefined; bypass: Bypass | undefined }) =>
    checkRetentionChange(txn, { ...version, lock: lockAfter(version, bypass) }, retention) ??
    (retention && (checkRetention(txn, retention) ?? spendWork(txn))) ?? { ...version.lock, retention },
);

export const setLegalHold = relocking(
  (txn, version, { isHeld }: { isHeld: boolean }) => (isHeld && spendWork(txn)) || { ...version.lock, isHeld },
);
