// Checks that hold of any database at any moment.
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { isOwnKey } from "../../src/content/stores/own-keys.ts";
import type { BlobStore } from "../../src/content/stores/store.ts";
import { type Session, select } from "../../src/kernel/db/database.ts";
import type { Table } from "../../src/kernel/db/table.ts";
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

type RowsOf = <Row>(table: Table<Row>) => Promise<Row[]>;

/** The simulation makes these comparisons after every batch, and `expect` takes far longer than they do. */
function expectEqual(name: string, actual: unknown, expected: unknown): void {
  if (!isDeepStrictEqual(actual, expected)) expect(actual, name).toEqual(expected);
}

const sum = <Row>(rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0);

/** Every folder that has an account: those with a row, and those that a rule should have given one. */
async function foldersIn(rowsOf: RowsOf, buckets: Bucket[], keys: KeyRef[]) {
  const stored = await rowsOf(foldersTable);
  return buckets.flatMap((bucket) => {
    const rows = new Map(stored.filter((row) => row.bucketId === bucket.bucketId).map((row) => [row.name, row]));
    const implied = keys.flatMap(({ bucketId, key }) =>
      bucketId === bucket.bucketId ? prefixesCovering(bucket, key) : [],
    );
    return [...new Set([...rows.keys(), ...implied])].flatMap((name) => folderOf(bucket, name, rows.get(name)) ?? []);
  });
}

/** Every counter equals the sum of its rows, and every meter the sum of what it bills. Nothing may be writing meanwhile. */
export const expectCountersToMatchRows = (db: Session): Promise<void> =>
  expectCountersToMatch((table) => select(db, table, ""));

export async function expectCountersToMatch(rowsOf: RowsOf): Promise<void> {
  const older = await rowsOf(historyTable);
  const all = {
    objects: await rowsOf(objectsTable),
    history: older.filter(({ isMarker }) => !isMarker),
    uploads: await rowsOf(uploadsTable),
    reservations: await rowsOf(reservationsTable),
    garbage: await rowsOf(garbageTable),
    meters: await rowsOf(metersTable),
  };
  await expectPacksToMatchRows(rowsOf, [...all.objects, ...all.history]);
  const parts = await rowsOf(partsTable);
  const buckets = await rowsOf(bucketsTable);
  const markers = older.filter(({ isMarker }) => isMarker);
  const documents = await rowsOf(configurationsTable);
  const keys = [all.objects, all.history, all.uploads, all.reservations].flat();
  const folders = await foldersIn(rowsOf, buckets, keys);
  for (const account of [...(await rowsOf(tenantsTable)), ...buckets, ...folders]) {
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
    expectEqual(account.name, countersOf(account), {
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
    const meteredBytes = sum(all.meters.filter(covers), (row) => row.levelBytes);
    expectEqual(account.name, meteredBytes, account.usedBytes + account.partBytes);
  }
}

/** Each pack has the live bytes of its versions, and each tenant the dead bytes of its packs. */
async function expectPacksToMatchRows(rowsOf: RowsOf, versions: Version[]): Promise<void> {
  const packs = await rowsOf(packsTable);
  const liveBytes: Record<string, number> = {};
  for (const { packId, sizeBytes } of versions)
    if (packId) liveBytes[packId] = (liveBytes[packId] ?? 0) + PACK_HEADER_BYTES + sizeBytes;
  expectEqual(
    "packs: live bytes",
    Object.fromEntries(packs.map((pack) => [pack.contentId, pack.liveBytes])),
    liveBytes,
  );
  for (const { tenantId, deadBytes } of await rowsOf(tenantsTable)) {
    const own = packs.filter((pack) => pack.tenantId === tenantId);
    expectEqual(
      "packs: dead bytes",
      deadBytes,
      sum(own, (pack) => pack.sizeBytes - pack.liveBytes),
    );
  }
}

/** The keys of all blobs, sorted. */
export async function blobsIn(store: BlobStore): Promise<string[]> {
  const keys: string[] = [];
  for await (const page of store.list()) keys.push(...page.map(({ key }) => key));
  return keys.filter((key) => !isOwnKey(key)).sort();
}
