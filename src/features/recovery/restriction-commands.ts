// Makes again a restriction that a restored database has lost. No limit, suspension or plan stands in its way.

import { loadAllKeys } from "../../access/keys.ts";
import { digestOfKey } from "../../access/revocation-rules.ts";
import { accessKeysTable } from "../../access/tables.ts";
import { audit } from "../../kernel/audit/record.ts";
import type { Loader } from "../../kernel/loader.ts";
import { findBucket } from "../../ledger/accounts.ts";
import { command, type Txn } from "../../ledger/command.ts";
import { configure, unconfigure } from "../../ledger/configurations.ts";
import { changeVersioning } from "../../ledger/credit.ts";
import { loadBucket, loadCredited, loadVersion } from "../../ledger/loads.ts";
import { replaceLock } from "../../ledger/locks.ts";
import type { PublicAccessBlock } from "../../ledger/rows/access.ts";
import type { LockMode } from "../../ledger/rows/locks.ts";
import type { Bucket, Version } from "../../ledger/rows.ts";
import { bucketsTable, configurationsTable, tenantsTable } from "../../ledger/tables.ts";
import { findVersion, saveVersion } from "../../ledger/versions.ts";
import { denialsIn, type Restriction, STANDINGS } from "./restriction-rules.ts";

interface Order extends Restriction {
  /** A new random id, for the document that it may write. */
  revision: string;
  /** The version that its digest names, if the database has that. */
  version?: Pick<Version, "key" | "versionId"> | undefined;
}

const configurationOfKind = configurationsTable.by(["tenantId", "bucketId", "kind"]);

const NO_BLOCK: PublicAccessBlock = {
  blockPublicAcls: false,
  ignorePublicAcls: false,
  blockPublicPolicy: false,
  restrictPublicBuckets: false,
};

function setExpiry(txn: Txn, [digest, time]: string[]): void {
  const keys = txn.rows(accessKeysTable);
  const key = keys.under(txn.tenant.tenantId).find((one) => digestOfKey(one) === digest);
  if (key) keys.put({ ...key, expiresAtMs: time ? Number(time) : null });
}

/** A tenant's restrictions must come in the order of their times. */
export const restrictTenantAgain = command(
  [(loader, { kind }) => kind === "keyExpiry" && loadAllKeys(loader)],
  (txn: Txn, { atMs, kind, details }: Restriction) => {
    const { tenant } = txn;
    if (!tenant.live || atMs <= (tenant.restrictedAtMs ?? 0)) return null;
    if (kind === "mayPublish") tenant.mayPublish = false;
    else if (kind === "keyExpiry") setExpiry(txn, details);
    else for (const name of STANDINGS) tenant[name] = details.includes(name);
    txn.rows(tenantsTable).put(Object.assign(tenant, { restrictedAtMs: atMs }));
    audit(txn, "RestrictAgain", `tenant/${tenant.name}`, null, { kind });
    return null;
  },
);

function load(loader: Loader, { bucketId, kind, version }: Order): void {
  loadBucket(loader, { bucketId });
  if (version) loadVersion(loader, { bucketId, ...version });
  if (kind === "objectLock") loadCredited(loader, { bucketId, versioning: "Enabled" }, "all");
  for (const kind of ["policy", "publicAccessBlock"] as const)
    loader.find(configurationOfKind, { tenantId: loader.scopeId, bucketId, kind });
}

/** A bucket's restrictions must come in the order of their times. */
export const restrictAgain = command([load], (txn: Txn, order: Order) => {
  const bucket = findBucket(txn, order.bucketId);
  if (!bucket || order.atMs <= (bucket.restrictedAtMs ?? 0)) return null;
  apply(txn, bucket, order);
  txn.rows(bucketsTable).put(Object.assign(bucket, { restrictedAtMs: order.atMs }));
  audit(txn, "RestrictAgain", `bucket/${bucket.name}`, null, { kind: order.kind });
  return null;
});

function apply(txn: Txn, bucket: Bucket, { kind, details, revision, version: ref }: Order): void {
  const documentOf = (kind: "policy" | "publicAccessBlock") =>
    txn.rows(configurationsTable).get(bucket.tenantId, bucket.bucketId, kind)?.document;

  if (kind === "public") bucket.isPublic = false;
  else if (kind === "acl") unconfigure(txn, bucket, kind);
  else if (kind === "encryption") configure(txn, bucket, { kind, document: "AES256", revision });
  else if (kind === "policy") {
    const text = documentOf(kind) as string | undefined;
    const Statement = text ? denialsIn(text) : [];
    if (Statement.length === 0) unconfigure(txn, bucket, kind);
    else configure(txn, bucket, { kind, document: JSON.stringify({ Statement }), revision });
  } else if (kind === "block") {
    const before = documentOf("publicAccessBlock") as PublicAccessBlock | undefined;
    const document = { ...NO_BLOCK, ...before, ...Object.fromEntries(details.map((name) => [name, true])) };
    configure(txn, bucket, { kind: "publicAccessBlock", document, revision });
  } else if (kind === "objectLock") {
    const [mode, days, years] = details;
    const period = days ? { days: Number(days) } : { years: Number(years) };
    bucket.objectLock = { defaultRetention: mode ? { mode: mode as LockMode, ...period } : null };
    changeVersioning(txn, bucket, "Enabled");
  } else {
    const version = ref && findVersion(txn, bucket, ref.key, ref.versionId);
    if (!version) return;
    if (kind === "hold") replaceLock(txn, bucket, version, { ...version.lock, isHeld: true });
    else version.acl = null;
    saveVersion(txn, bucket, version);
  }
}
