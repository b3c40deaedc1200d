// What a file browser reads. A page costs what it returns, whatever else the bucket holds.
import {
  fullVersions,
  type ListedObject,
  type ListedVersion,
  scanObjects,
  skipObjects,
  skipVersions,
} from "../../accounts/scans.ts";
import { rfc3339 } from "../../base/time.ts";
import type { Session } from "../../kernel/db/database.ts";
import { BEYOND, comesAfter } from "../../ledger/prefixes.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { listPage } from "../../objects/listing.ts";
import { keyAfter } from "../../objects/versions.ts";
import type { Entry, ObjectVersion } from "./schemas.ts";

type Newest = ListedObject & { isMarker?: boolean };

const entryOf = ({ key, isMarker, sizeBytes, modifiedAtMs }: Newest): Entry => ({
  type: isMarker ? "deleted" : "file",
  key,
  sizeBytes: isMarker ? null : sizeBytes,
  lastModified: rfc3339(modifiedAtMs),
});

interface EntryRequest {
  prefix: string;
  after: string | undefined;
  limit: number;
}

const folderEntry = (key: string): Entry => ({ type: "folder", key, sizeBytes: null, lastModified: null });

/** The files and folders that begin with a prefix, down to the next slash, in key order. */
export const listEntries = (session: Session, bucket: BucketRef, request: EntryRequest & { deleted: boolean }) =>
  (request.deleted ? entriesWithDeleted : currentEntries)(session, bucket, request);

async function currentEntries(session: Session, bucket: BucketRef, { prefix, after, limit }: EntryRequest) {
  const { rows, commonPrefixes } = await listPage<Newest, boolean>(
    {
      scan: (stretch) => scanObjects(session, bucket, stretch),
      skip: (skip) => skipObjects(session, bucket, skip),
      first: false,
      tiebreakOf: () => true,
    },
    {
      prefix,
      delimiter: "/",
      marker: after === undefined ? undefined : { key: after, after: true },
      maxEntries: limit,
    },
  );
  return [...commonPrefixes.map(folderEntry), ...rows.map(entryOf)].sort((a, b) => (comesAfter(a.key, b.key) ? 1 : -1));
}

/** A key shows as its newest version or delete marker. No other is read. */
async function entriesWithDeleted(session: Session, bucket: BucketRef, { prefix, after, limit }: EntryRequest) {
  const folderOf = (key: string) => key.slice(0, key.indexOf("/", prefix.length) + 1);
  const fromKey = after === undefined ? prefix : folderOf(after) ? folderOf(after) + BEYOND : keyAfter(after);
  const rows = await skipVersions(session, bucket, { prefix, delimiter: "/", fromKey, limit }, true);
  return rows
    .map((row) => (folderOf(row.key) ? folderEntry(folderOf(row.key)) : entryOf(row)))
    .filter(({ key }, index, entries) => key !== entries[index - 1]?.key)
    .slice(0, limit);
}

export async function describeVersions(
  session: Session,
  bucket: BucketRef,
  listed: ListedVersion[],
): Promise<ObjectVersion[]> {
  const nowMs = await session.nowMs();
  const whole = new Map((await fullVersions(session, bucket, listed)).map((row) => [row.position, row]));
  return listed.map(({ position, versionId, isLatest, isMarker, sizeBytes, modifiedAtMs }) => {
    const { encryption, lock } = whole.get(position) ?? {};
    const retention = lock?.retention;
    return {
      versionId,
      isLatest,
      isDeleteMarker: isMarker,
      sizeBytes,
      lastModified: rfc3339(modifiedAtMs),
      encryption: encryption ? (encryption === "tenant" ? "SSE-S3" : "SSE-C") : null,
      legalHold: lock?.isHeld ?? false,
      retention:
        retention && retention.untilMs > nowMs ? { mode: retention.mode, until: rfc3339(retention.untilMs) } : null,
    };
  });
}
