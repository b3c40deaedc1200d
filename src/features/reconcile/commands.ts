// Repairs: they bring counters back in line with their rows, and rows with the store.

import { audit } from "../../kernel/audit/record.ts";
import type { Context } from "../../kernel/command.ts";
import { anyScopeCommand } from "../../kernel/command.ts";
import type { Loader } from "../../kernel/loader.ts";
import { findBucket, inBucket, post } from "../../ledger/accounts.ts";
import { command, type Txn } from "../../ledger/command.ts";
import { limitCredit, partsInFlight, refreshCredit } from "../../ledger/credit.ts";
import { findFolder, saveFolder } from "../../ledger/folders.ts";
import { blobOf, discard } from "../../ledger/garbage.ts";
import { loadBucket, loadFolders, loadKey, loadParts, loadVersion } from "../../ledger/loads.ts";
import { checkRemoval } from "../../ledger/locks.ts";
import { changeLevel } from "../../ledger/meter.ts";
import type { Bucket, KeyRef } from "../../ledger/rows.ts";
import { bucketsTable, partsTable, tenantsTable, uploadsTable } from "../../ledger/tables.ts";
import { objectChanged } from "../../ledger/topics.ts";
import { countPart, findUpload } from "../../ledger/unfinished.ts";
import { findVersion, removeVersion } from "../../ledger/versions.ts";
import { raise } from "../alerts/raise.ts";
import type { Difference, Recount } from "./rows.ts";
import { recountOfAccount, recountsTable } from "./tables.ts";

export interface Correction extends Omit<Recount, "tenantId"> {
  /** A meter can outlive its bucket. */
  bucketName: string;
  driftObjects: number;
  /** None, if the drift is only to be noted. */
  differences: Difference[];
}

/** The tenant's own account has an empty `bucketId`, which no bucket has. */
function loadCorrected(loader: Loader, { bucketId, differences }: Correction): void {
  loader.find(recountOfAccount, { tenantId: loader.scopeId, bucketId });
  loadBucket(loader, { bucketId });
  loadFolders(
    loader,
    bucketId,
    differences.flatMap(({ prefix }) => prefix ?? []),
  );
  for (const { upload } of differences) if (upload) loadKey(loader, { bucketId, key: upload.key });
}

/**
 * Adds each difference to its figure, so that what has been written since the snapshot survives. Tells whether
 * it did: another correction may have come first.
 */
export const correctAccount = command(
  [loadCorrected],
  (txn: Txn, { bucketName, differences, driftObjects, ...seen }: Correction) => {
    const { tenant, rows } = txn;
    const { tenantId } = tenant;
    const { bucketId, driftBytes } = seen;
    if ((rows(recountsTable).get(tenantId, bucketId)?.corrections ?? 0) !== seen.corrections) return false;
    rows(recountsTable).put({
      tenantId,
      bucketId,
      driftBytes,
      corrections: seen.corrections + Math.sign(differences.length),
    });
    if (differences.length === 0) return false;

    for (const difference of differences) apply(txn, { tenantId, bucketId, name: bucketName }, difference);
    const figures = (side: "recorded" | "counted") =>
      Object.fromEntries(differences.map((difference) => [nameOf(difference), difference[side]]));
    const resource = bucketId ? `bucket/${bucketName}` : `tenant/${tenant.name}`;
    audit(txn, "CorrectDrift", resource, figures("recorded"), figures("counted"));
    const bucket = bucketId ? bucketName : null;
    raise(txn, { type: "drift.found", check: "counters", bucket, verdict: null, driftBytes, driftObjects });
    return true;
  },
);

const nameOf = ({ storageClass, prefix, upload, counter }: Difference) =>
  [storageClass ?? prefix ?? upload?.uploadId ?? [], counter].flat().join(" ");

function apply(txn: Txn, owner: Pick<Bucket, "tenantId" | "bucketId" | "name">, difference: Difference): void {
  const { rows } = txn;
  const { bucketId } = owner;
  const { storageClass, prefix, upload, counter } = difference;
  const bucket = findBucket(txn, bucketId);
  const delta = difference.counted - difference.recorded;
  const addTo = <Row extends object>(rowSet: { put(row: Row): void }, row: Row | undefined) =>
    row && rowSet.put(Object.assign(row, { [counter]: Number(row[counter as keyof Row]) + delta }));

  if (storageClass !== undefined) {
    const of = (level: string) => (counter === level ? delta : 0);
    changeLevel(txn, owner, { key: "", storageClass }, "recount", of("levelBytes"), of("levelObjects"), {
      paddingDelta: of("paddingBytes"),
    });
  } else if (prefix !== undefined) {
    const folder = bucket && findFolder(rows, bucket, prefix);
    if (folder?.countedThrough === null) addTo({ put: () => saveFolder(rows, folder) }, folder);
  } else if (upload) addTo(rows(uploadsTable), bucket && findUpload(txn, { bucketId, ...upload }));
  else if (bucketId) addTo(rows(bucketsTable), bucket);
  else addTo(rows(tenantsTable), txn.tenant);
}

/** Reconciliation has found that the store differs from the ledger. */
export const raiseFinding = anyScopeCommand(
  [],
  (context: Context, finding: { verdict: string; driftBytes: number; driftObjects: number }) => {
    raise(context, { type: "drift.found", check: "inventory", bucket: null, ...finding });
    return null;
  },
);

type LostVersion = KeyRef & { versionId: string; contentId: string; dryRun?: boolean };

/** Deletes a version whose bytes are gone, unless it is locked or has been replaced since. Tells whether it did, or would. */
export const dropLostVersion = command(
  [loadVersion],
  inBucket((txn, bucket, { key, versionId, contentId, dryRun }: LostVersion) => {
    const version = findVersion(txn, bucket, key, versionId);
    if (version?.contentId !== contentId || checkRemoval(txn, version)) return false;
    if (dryRun) return true;
    removeVersion(txn, bucket, version, "rebase");
    objectChanged.publish(txn, { bucket, version, change: "removed", cause: "rebase" });
    refreshCredit(txn, bucket, key);
    audit(txn, "DropLostVersion", `bucket/${bucket.name}`, { key, versionId, sizeBytes: version.sizeBytes }, null);
    return true;
  }),
);

type LostPart = KeyRef & { uploadId: string; partNumber: number; blobId: string };

/** The same for a part of an unfinished upload, which its client can then send again. */
export const dropLostPart = command(
  [loadKey, (loader: Loader, { uploadId, partNumber }: LostPart) => loadParts(loader, uploadId, partNumber)],
  inBucket((txn, bucket, lost: LostPart) => {
    const { key, uploadId, partNumber } = lost;
    const upload = findUpload(txn, lost);
    const part = txn.rows(partsTable).get(bucket.tenantId, uploadId, partNumber);
    if (!upload || part?.blobId !== lost.blobId) return false;
    const { sizeBytes } = part;
    txn.rows(partsTable).delete(part);
    discard(txn, bucket, blobOf(part, upload), "nobody");
    upload.partBytes -= sizeBytes;
    countPart(txn, bucket, upload, -1);
    txn.rows(uploadsTable).put(upload);
    post(txn, bucket, key, { partBytes: -sizeBytes });
    changeLevel(txn, bucket, upload, "rebase", -sizeBytes, 0);
    for (const successor of partsInFlight(txn, upload))
      if (successor.partNumber === partNumber) limitCredit(txn, bucket, successor, 0);
    refreshCredit(txn, bucket, key);
    audit(txn, "DropLostPart", `bucket/${bucket.name}`, { key, uploadId, partNumber, sizeBytes }, null);
    return true;
  }),
);

/** Audits a repair as a whole, or one that changes no row. */
export const noteRepair = command(
  [],
  (txn: Txn, { action, details }: { action: "Rebase" | "DeleteStrays"; details: object }) => {
    audit(txn, action, `tenant/${txn.tenant.name}`, null, details);
    return null;
  },
);
