import type { Adoption, Original, SourceVersion } from "../../content/adopted/rows.ts";
import { adoptionLookups, adoptionsTable, originalsTable } from "../../content/adopted/tables.ts";
import { audit } from "../../kernel/audit/record.ts";
import { addingData } from "../../kernel/command.ts";
import { tasksTable } from "../../kernel/jobs/rows.ts";
import { findTask } from "../../kernel/jobs/tasks.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { checkRoom, findBucket, inBucket } from "../../ledger/accounts.ts";
import { command, type Txn } from "../../ledger/command.ts";
import { adoptedContent } from "../../ledger/content.ts";
import { changeVersioning, checkVersioning, refreshCredit } from "../../ledger/credit.ts";
import { notePeak } from "../../ledger/garbage.ts";
import { loadBucket, loadCredited, loadKey, withBucket } from "../../ledger/loads.ts";
import { checkRemoval } from "../../ledger/locks.ts";
import { versionOverheadBytes } from "../../ledger/overhead.ts";
import type { Bucket, KeyRef, Version } from "../../ledger/rows.ts";
import { addPastVersion, NULL_VERSION, removeVersion, stackOf } from "../../ledger/versions.ts";
import { addressOf, compareKey, type Difference } from "./rules.ts";
import { pastNamesTable } from "./tables.ts";

export type Run = Pick<Adoption, "bucketId" | "runId">;

/** `contentId` is the id that it gets if it is adopted. */
export type Offered = SourceVersion & Pick<Version, "contentId" | "storageClass" | "tags">;

function loadAdoption(loader: Loader, ref: Pick<Run, "bucketId">): void {
  loadBucket(loader, ref);
  loader.find(adoptionLookups.adoption, { tenantId: loader.scopeId, bucketId: ref.bucketId });
}

/** With all of the key's originals and versions. */
function loadAdoptedKey(loader: Loader, { bucketId, key }: KeyRef): void {
  const ref = { tenantId: loader.scopeId, bucketId, key };
  loadAdoption(loader, ref);
  loadKey(loader, ref);
  loader.find(adoptionLookups.originalsAtKey, ref);
  withBucket(
    loader,
    ref,
    ({ versioning }) => versioning !== "Unversioned" && loader.find(adoptionLookups.historyAtKey, ref),
  );
}

const findAdoption = (txn: Txn, bucket: Bucket) => txn.rows(adoptionsTable).get(bucket.tenantId, bucket.bucketId);

const inRun = <Input, Result>(decide: (txn: Txn, bucket: Bucket, adoption: Adoption, input: Input) => Result) =>
  inBucket((txn, bucket, input: Input & Run) => {
    const adoption = findAdoption(txn, bucket);
    return adoption?.runId === input.runId ? decide(txn, bucket, adoption, input) : new Refusal("AdoptionSuperseded");
  });

const shown = (adoption: Adoption) => ({
  source: addressOf(adoption),
  endpoint: adoption.endpoint,
  accessKeyId: adoption.accessKeyId,
});

/**
 * Begins a first run or a later one. The bucket follows its source's versioning, unless versioning was enabled in
 * Plimsoll.
 */
export const beginAdoption = command(
  [loadAdoption, loadCredited],
  inBucket((txn, bucket, input: Omit<Adoption, "tenantId" | "createdAtMs" | "caughtUpAtMs">) => {
    const before = findAdoption(txn, bucket);
    const fixed = ["sourceName", "prefix", "keepsPrefix"] as const;
    if (before && fixed.some((field) => before[field] !== input[field])) return new Refusal("AdoptionOverlaps");
    const isOwnChoice = bucket.objectLock || (bucket.versioning === "Enabled" && before?.versioning !== "Enabled");
    const follows = input.versioning !== "Unversioned" && input.versioning !== before?.versioning && !isOwnChoice;
    const refusal = follows && checkVersioning(txn, bucket, input.versioning);
    if (refusal) return refusal;

    const { tenantId, clockMs } = txn.tenant;
    const adoption = { tenantId, createdAtMs: clockMs, caughtUpAtMs: null, ...before, ...input };
    txn.rows(adoptionsTable).put(adoption);
    txn.rows(pastNamesTable).put({ tenantId, kind: "adopted-bucket", name: bucket.name });
    if (follows) changeVersioning(txn, bucket, input.versioning);
    audit(txn, "AdoptBucket", `bucket/${bucket.name}`, before ? shown(before) : null, shown(adoption));
    return null;
  }),
);

/** Makes a key's adopted versions those that its source lists. It makes no garbage, so it deletes nothing there. */
export const catchUpKey = addingData(
  command(
    [loadAdoptedKey],
    inRun((txn, bucket, _, input: KeyRef & { listed: Offered[]; overLimits: boolean }): Difference[] | Refusal => {
      const { key, listed, overLimits } = input;
      const { toAdopt, toDisown, differences } = compareKey(
        listed,
        txn.rows(originalsTable).under(bucket.tenantId, bucket.bucketId, input.key),
        stackOf(txn, bucket, key),
      );
      const [coming, going] = [sumOf(toAdopt), sumOf(toDisown.map(({ original }) => original))];
      const overheadOf = (versions: Pick<Version, "tags">[]) =>
        versions.reduce(
          (sum, { tags }) => sum + versionOverheadBytes(bucket, key, { ...adoptedContent("", 0), headers: {}, tags }),
          0,
        );
      const demand = {
        bytes: coming.bytes - going.bytes,
        objects: coming.objects - going.objects,
        overheadBytes: overheadOf(toAdopt) - overheadOf(toDisown.map(({ version }) => version)),
      };
      const refusal = checkDisowning(txn, toDisown) ?? (!overLimits && checkRoom(txn, bucket, key, demand));
      if (refusal) return refusal;

      for (const { original, version } of toDisown) disown(txn, bucket, original, version);
      for (const offered of toAdopt) adopt(txn, bucket, key, offered);
      refreshCredit(txn, bucket, key);
      notePeak(txn);
      return differences;
    }),
  ),
);

export const finishAdoption = command(
  [loadAdoption],
  inRun((txn, _, adoption, __: Run) => {
    txn.rows(adoptionsTable).put(Object.assign(adoption, { caughtUpAtMs: txn.tenant.clockMs }));
    return null;
  }),
);

export const beginRelease = command(
  [loadAdoption],
  inBucket((txn, bucket, { runId }: Run) => {
    const adoption = findAdoption(txn, bucket);
    if (!adoption) return new Refusal("NoSuchAdoption");
    txn.rows(adoptionsTable).put(Object.assign(adoption, { runId, caughtUpAtMs: null }));
    audit(txn, "ReleaseAdoption", `bucket/${bucket.name}`, shown(adoption), null);
    return null;
  }),
);

/** Forgets a key's adopted versions, and any deletion of an original that is still to be done. */
export const releaseKey = command(
  [loadAdoptedKey],
  inRun((txn, bucket, _, input: KeyRef): Difference[] | Refusal => {
    const originals = txn.rows(originalsTable).under(bucket.tenantId, bucket.bucketId, input.key);
    const { toDisown, differences } = compareKey([], originals, stackOf(txn, bucket, input.key));
    const refusal = checkDisowning(txn, toDisown);
    if (refusal) return refusal;
    for (const { version } of toDisown) removeVersion(txn, bucket, version, "disown");
    for (const original of originals) txn.rows(originalsTable).delete(original);
    refreshCredit(txn, bucket, input.key);
    return differences;
  }),
);

export const finishRelease = command(
  [loadAdoption],
  inRun((txn, _, adoption, __: Run) => {
    endAdoption(txn, adoption);
    return null;
  }),
);

/** Gives up deleting the originals of a bucket that has been deleted. */
export const abandonAdoption = command([loadAdoption], (txn: Txn, { bucketId }: Pick<Run, "bucketId">) => {
  const adoption = txn.rows(adoptionsTable).get(txn.tenant.tenantId, bucketId);
  if (!adoption || findBucket(txn, bucketId)) return new Refusal("NoSuchAdoption");
  endAdoption(txn, adoption);
  audit(txn, "ReleaseAdoption", `tenant/${txn.tenant.name}`, shown(adoption), null);
  return null;
});

/** Garbage whose deletion had failed now has nothing to delete, so it need not wait for its next retry. */
function endAdoption(txn: Txn, adoption: Adoption): void {
  txn.rows(adoptionsTable).delete(adoption);
  const task = findTask(txn, "stuck-garbage");
  if (task) txn.rows(tasksTable).put({ ...task, dueAtMs: txn.nowMs, failures: 0, code: null });
}

const sumOf = (sightings: SourceVersion[]) => ({
  bytes: sightings.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
  objects: sightings.filter(({ isMarker }) => !isMarker).length,
});

function checkDisowning(txn: Txn, toDisown: { version: Version }[]): Refusal | undefined {
  for (const { version } of toDisown) {
    const locked = checkRemoval(txn, version);
    if (locked) return Refusal.saying("ObjectLocked", `The adopted key "${version.key}" must stay. ${locked.message}`);
  }
  return undefined;
}

function disown(txn: Txn, bucket: Bucket, original: Original, version: Version): void {
  removeVersion(txn, bucket, version, "disown");
  txn.rows(originalsTable).delete(original);
}

function adopt(txn: Txn, bucket: Bucket, key: string, offered: Offered): void {
  const { tenantId, bucketId } = bucket;
  const { sourceVersionId, isMarker, sizeBytes, etag, modifiedAtMs, contentId, storageClass, tags = null } = offered;
  const { versionId } = addPastVersion(
    txn,
    bucket,
    key,
    { ...adoptedContent(contentId, sizeBytes), etag, checksum: null, storageClass, headers: {}, tags },
    { isMarker, isNull: sourceVersionId === NULL_VERSION, modifiedAtMs },
  );
  // It takes the place of any earlier original here, which its garbage record can then no longer delete.
  txn.rows(originalsTable).put({
    tenantId,
    bucketId,
    key,
    sourceVersionId,
    isMarker,
    sizeBytes,
    etag,
    modifiedAtMs,
    contentId,
    versionId,
  });
}
