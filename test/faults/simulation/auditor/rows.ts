// The database as it stands between two batches, and what a batch did.
import { billingMonthsTable, statementsTable } from "../../../../src/features/billing/tables.ts";
import type { Fence } from "../../../../src/kernel/batch.ts";
import type { CommandName } from "../../../../src/kernel/command.ts";
import { leasesTable, tasksTable } from "../../../../src/kernel/jobs/rows.ts";
import { scopesTable } from "../../../../src/kernel/scopes.ts";
import type { KeyRef } from "../../../../src/ledger/rows.ts";
import {
  bodiesTable,
  bucketsTable,
  foldersTable,
  garbageTable,
  historyTable,
  metersTable,
  objectsTable,
  packsTable,
  partsTable,
  plansTable,
  reservationsTable,
  slotsTable,
  tenantsTable,
  uploadsTable,
  usageDaysTable,
} from "../../../../src/ledger/tables.ts";
import type { Mirror } from "./mirror.ts";

export async function readRows({ rowsOf }: Mirror) {
  const objects = await rowsOf(objectsTable);
  return {
    objects,
    versions: [...objects, ...(await rowsOf(historyTable))],
    tenants: await rowsOf(tenantsTable),
    buckets: await rowsOf(bucketsTable),
    folders: await rowsOf(foldersTable),
    bodies: await rowsOf(bodiesTable),
    packs: await rowsOf(packsTable),
    reservations: await rowsOf(reservationsTable),
    uploads: await rowsOf(uploadsTable),
    parts: await rowsOf(partsTable),
    slots: await rowsOf(slotsTable),
    garbage: await rowsOf(garbageTable),
    meters: await rowsOf(metersTable),
    usageDays: await rowsOf(usageDaysTable),
    plans: await rowsOf(plansTable),
    months: await rowsOf(billingMonthsTable),
    statements: await rowsOf(statementsTable),
    scopes: await rowsOf(scopesTable),
    tasks: await rowsOf(tasksTable),
    leases: await rowsOf(leasesTable),
  };
}

export type Rows = Awaited<ReturnType<typeof readRows>>;

/** An order that the ledger decided. `verdict` is "ok" or the code of its refusal. */
export interface Decided {
  name: CommandName;
  input: KeyRef &
    Partial<Record<"contentId" | "uploadId" | "slotId" | "versionId" | "bypass", string>> &
    Partial<Record<"sizeBytes" | "declaredBytes", number>> & { bytes?: Uint8Array };
  fence: Fence | undefined;
  verdict: string;
  result: unknown;
}

export interface Batch {
  before: Rows;
  after: Rows;
  decided: Decided[];
  nowMs: number;
  /** The furthest that the clock has been at any batch. */
  latestMs: number;
}

export const at = (place: KeyRef) => (row: KeyRef) => row.bucketId === place.bucketId && row.key === place.key;
export const bytesOf = (rows: { sizeBytes: number }[]) => rows.reduce((total, row) => total + row.sizeBytes, 0);
export const partsOf = (rows: Rows, contentId: string) =>
  rows.parts.filter((part) => part.contentId === contentId).sort((a, b) => a.partNumber - b.partNumber);
