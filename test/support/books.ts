// Checks that hold of any database at any moment.
import { expect } from "vitest";
import { isOwnKey } from "../../src/content/stores/own-keys.ts";
import type { BlobStore } from "../../src/content/stores/store.ts";
import { type Session, select } from "../../src/kernel/db/database.ts";
import { countersOf } from "../../src/ledger/counters.ts";
import { countedFrom, folderOf, isCounted, prefixesCovering } from "../../src/ledger/folders.ts";
import { rowBytes } from "../../src/ledger/overhead.ts";
import { PACK_HEADER_BYTES } from "../../src/ledger/packs.ts";
import type { Bucket, KeyRef, Version } from "../../src/ledger/rows.ts";
import { isSampled } from "../../src/ledger/sampled.ts";
import {
  bucketsTable,
  configurationsTable,
  foldersTable,
  garbageTable,
  historyTable,
  metersTable,
  objectsTable,
  packsTable,
  partsTable,
  reservationsTable,
  tenantsTable,
  uploadsTable,
} from "../../src/ledger/tables.ts";

const sum = <Row>(rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0);

/** Every folder that has an account: those with a row, and those that a rule should have given one. */
async function foldersIn(db: Session, buckets: Bucket[], keys: KeyRef[]) {
  const stored = await select(db, foldersTable, "");
  return buckets.flatMap((bucket) => {
    const rows = new Map(stored.filter((row) => row.bucketId === bucket.bucketId).map((row) => [row.name, row]));
    const implied = keys.flatMap(({ bucketId, key }) =>
      bucketId === bucket.bucketId ? prefixesCovering(bucket, key) : [],
    );
    return [...new Set([...rows.keys(), ...implied])].flatMap((name) => folderOf(bucket, name, rows.get(name)) ?? []);
  });
}

/** Every counter equals the sum of its rows, and every meter the sum of what it bills. Nothing may be writing meanwhile. */
export async function expectCountersToMatchRows(db: Session): Promise<void> {
  const all = {
    objects: await select(db, objectsTable, ""),
    history: await select(db, historyTable, "where not is_marker"),
    uploads: await select(db, uploadsTable, ""),
    reservations: await select(db, reservationsTable, ""),
    garbage: await select(db, garbageTable, ""),
    meters: await select(db, metersTable, ""),
  };
  await expectPacksToMatchRows(db, [...all.objects, ...all.history]);
  const parts = await select(db, partsTable, "");
  const buckets = await select(db, bucketsTable, "");
  const markers = await select(db, historyTable, "where is_marker");
  const documents = await select(db, configurationsTable, "");
  const keys = [all.objects, all.history, all.uploads, all.reservations].flat();
  const folders = await foldersIn(db, buckets, keys);
  for (const account of [...(await select(db, tenantsTable, "")), ...buckets, ...folders]) {
    const covers = ({ tenantId, bucketId, key }: { tenantId: string; bucketId: string; key?: string }) => {
      if (!("bucketId" in account)) return tenantId === account.tenantId;
      if (!("ruleId" in account)) return bucketId === account.bucketId;
      return bucketId === account.bucketId && key?.startsWith(account.name) && isCounted(account, key);
    };
    const history = all.history.filter(
      (row) =>
        covers(row) ||
        ("ruleId" in account && row.bucketId === account.bucketId && row.position >= countedFrom(account, row.key)),
    );
    const versions = [...all.objects.filter(covers), ...history];
    const uploads = all.uploads.filter(covers);
    const reservations = all.reservations.filter(covers);
    const charged = "ruleId" in account ? [] : [...versions, ...markers.filter(covers), ...uploads, ...reservations];
    const billed = all.meters.filter((meter) => covers(meter) && meter.levelBytes > 0 && !isSampled(meter));
    const bucketsBytes =
      1024 * buckets.filter(covers).length +
      sum(documents.filter(covers), ({ document }) => rowBytes("", Buffer.byteLength(JSON.stringify(document)))) +
      256 * 1024 * billed.length;
    expect(countersOf(account), account.name).toEqual({
      overheadBytes: sum(charged, (row) => row.overheadBytes) + ("bucketId" in account ? 0 : bucketsBytes),
      usedBytes: sum(versions, (row) => row.sizeBytes),
      usedObjects: versions.length,
      noncurrentBytes: sum(history, (row) => row.sizeBytes),
      partBytes: sum(
        parts.filter((part) => uploads.some((upload) => upload.uploadId === part.contentId)),
        (row) => row.sizeBytes,
      ),
      reservedBytes: sum(reservations, (row) => row.sizeBytes),
      reservedObjects: sum(reservations, (row) => row.objects),
      creditBytes: sum([...reservations, ...uploads], (row) => row.creditBytes),
      garbageBytes: sum(all.garbage.filter(covers), (row) => row.sizeBytes),
    });
    if ("ruleId" in account) continue;
    expect(
      sum(all.meters.filter(covers), (row) => row.levelBytes),
      account.name,
    ).toBe(account.usedBytes + account.partBytes);
  }
}

/** Each pack has the live bytes of its versions, and each tenant the dead bytes of its packs. */
async function expectPacksToMatchRows(db: Session, versions: Version[]): Promise<void> {
  const packs = await select(db, packsTable, "");
  const liveBytes: Record<string, number> = {};
  for (const { packId, sizeBytes } of versions)
    if (packId) liveBytes[packId] = (liveBytes[packId] ?? 0) + PACK_HEADER_BYTES + sizeBytes;
  expect(Object.fromEntries(packs.map((pack) => [pack.contentId, pack.liveBytes])), "packs: live bytes").toEqual(
    liveBytes,
  );
  for (const { tenantId, deadBytes } of await select(db, tenantsTable, "")) {
    const own = packs.filter((pack) => pack.tenantId === tenantId);
    expect(deadBytes, "packs: dead bytes").toBe(sum(own, (pack) => pack.sizeBytes - pack.liveBytes));
  }
}

/** The keys of all blobs, sorted. */
export async function blobsIn(store: BlobStore): Promise<string[]> {
  const keys: string[] = [];
  for await (const page of store.list()) keys.push(...page.map(({ key }) => key));
  return keys.filter((key) => !isOwnKey(key)).sort();
}
