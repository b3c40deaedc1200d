// The database as it stands between two batches, and what a batch did.
import type { Fence } from "../../../../src/db/batch.ts";
import { type Session, select } from "../../../../src/db/database.ts";
import * as tables from "../../../../src/db/tables.ts";
import type { CommandName } from "../../../../src/ledger/ledger.ts";
import type { KeyRef } from "../../../../src/ledger/rows.ts";

export async function readRows(db: Session) {
  const objects = await select(db, tables.objects, "");
  return {
    objects,
    versions: [...objects, ...(await select(db, tables.history, ""))],
    tenants: await select(db, tables.tenants, ""),
    buckets: await select(db, tables.buckets, ""),
    folders: await select(db, tables.folders, ""),
    bodies: await select(db, tables.bodies, ""),
    reservations: await select(db, tables.reservations, ""),
    uploads: await select(db, tables.uploads, ""),
    parts: await select(db, tables.parts, ""),
    slots: await select(db, tables.slots, ""),
    garbage: await select(db, tables.garbage, ""),
    meters: await select(db, tables.meters, ""),
    usageDays: await select(db, tables.usageDays, ""),
    tasks: await select(db, tables.tasks, ""),
    leases: await select(db, tables.leases, ""),
  };
}

export type Rows = Awaited<ReturnType<typeof readRows>>;

/** An order that the ledger decided. `verdict` is "ok" or the code of its refusal. */
export interface Decided {
  name: CommandName | "statement";
  input: KeyRef &
    Partial<Record<"contentId" | "uploadId" | "slotId" | "versionId", string>> &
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
