// Two owners of one object would both bill it, and either could delete it under the other.

import pMap from "p-map";
import { PlimsollError } from "../../base/errors.ts";
import type { StoreLocation } from "../../base/settings.ts";
import type { Adoption } from "../../content/adopted/rows.ts";
import { accessOf, type Unsealer } from "../../content/originals.ts";
import { parseS3Address } from "../../content/stores/address.ts";
import { locationOfRow } from "../../content/stores/connect.ts";
import { listPage } from "../../content/stores/list-page.ts";
import { findEnclosingMark, MARK_KEY } from "../../content/stores/mark.ts";
import { isBucket, readStores } from "../../content/stores/rows.ts";
import { type S3Access, S3Client } from "../../content/stores/s3-client.ts";
import type { Session } from "../../kernel/db/database.ts";
import { adoptionsFrom, type NamedAdoption } from "./queries.ts";
import { addressOf, bareName } from "./rules.ts";

const COMPARISONS_AT_ONCE = 8;

export type Place = S3Access & { prefix: string };

/** A place whose key is no longer kept. */
type FormerPlace = Pick<Place, "bucket" | "prefix">;

/** AWS's bucket names are global. Elsewhere the key can decide which bucket a name means. */
function routeOf({ endpoint, bucket, credentials }: S3Access): string {
  const url = endpoint === undefined ? undefined : new URL(endpoint);
  return !url || url.hostname.endsWith(".amazonaws.com") ? bucket : `${url} ${bucket} ${credentials?.accessKeyId}`;
}

/**
 * The identities of some objects at a place, which are the same through any address. Undefined if it cannot be listed.
 */
async function witnessesAt(access: S3Access, prefix: string): Promise<string[] | undefined> {
  const client = new S3Client(access);
  try {
    const { objects } = await listPage(client, { prefix }, { after: "" });
    return objects.map(({ key, etag, modifiedAtMs }) => `${modifiedAtMs} ${etag} ${key}`);
  } catch {
    return undefined;
  } finally {
    await client.close();
  }
}

/**
 * One store can have many addresses, and one address a bucket of the same name for each of its tenants. So two buckets
 * of one name are taken for the same, unless both can be listed and show different objects.
 */
export async function isSameBucket(one: S3Access, other: S3Access, prefix: string): Promise<boolean> {
  if (!isSameName(one, other)) return false;
  if (routeOf(one) === routeOf(other)) return true;
  const [ones, others] = await Promise.all([witnessesAt(one, prefix), witnessesAt(other, prefix)]);
  if (!ones || !others || ones.length + others.length === 0) return true;
  return ones.some((witness) => others.includes(witness));
}

const isSameName = (one: Pick<Place, "bucket">, other: Pick<Place, "bucket">) =>
  bareName(one.bucket) === bareName(other.bucket);

/** Whether two places may have keys in common, as far as can be told without listing them. */
export const mayOverlap = (one: FormerPlace, other: FormerPlace): boolean =>
  isSameName(one, other) && (one.prefix.startsWith(other.prefix) || other.prefix.startsWith(one.prefix));

/** Whether two places have keys in common. */
export const overlap = async (one: Place, other: Place): Promise<boolean> =>
  mayOverlap(one, other) &&
  isSameBucket(one, other, one.prefix.length > other.prefix.length ? one.prefix : other.prefix);

/** The adoptions that have keys in common with a place. */
export async function adoptionsAt(reader: Session, vault: Unsealer, place: Place): Promise<NamedAdoption[]> {
  const ifOverlapping = async (adoption: NamedAdoption) =>
    (await overlap(place, placeOfAdoption(adoption, vault))) ? [adoption] : [];
  // One bucket may have a folder for each of thousands of tenants, whose keys need not all be unsealed.
  const candidates = (await adoptionsFrom(reader, place.bucket)).filter(({ sourceBucket: bucket, prefix }) =>
    mayOverlap(place, { bucket, prefix }),
  );
  return (await pMap(candidates, ifOverlapping, { concurrency: COMPARISONS_AT_ONCE })).flat();
}

export const placeOfAdoption = (adoption: Adoption, vault: Unsealer): Place => ({
  ...accessOf(adoption, vault),
  prefix: adoption.prefix,
});

const refusal = ({ bucket, prefix }: Place, what: string) =>
  new PlimsollError(
    "AdoptionOverlaps",
    `s3://${bucket}/${prefix} overlaps ${what}. Adopt a prefix that lies outside it.`,
  );

/** The address of a store of this deployment that has keys in common with a place. */
export async function storeAt(reader: Session, vault: Unsealer, primary: StoreLocation, place: Place) {
  const candidates = (await readStores(reader)).filter(
    (row) => isBucket(row) && mayOverlap(place, parseS3Address(row.location)),
  );
  if (primary.kind === "s3" && (await overlap(place, primary))) return `s3://${primary.bucket}/${primary.prefix}`;
  for (const row of candidates) {
    const store = locationOfRow(row, vault, place.timeoutMs);
    if (store.kind === "s3" && (await overlap(place, store))) return row.location;
  }
  return undefined;
}

/** Refuses a place that is, or lies inside, the store of any Plimsoll deployment, which its mark shows. */
export async function refuseStore(
  reader: Session,
  vault: Unsealer,
  primary: StoreLocation,
  place: Place,
): Promise<void> {
  const store = await storeAt(reader, vault, primary, place);
  if (store) throw refusal(place, `the store, ${store}`);
  const marked = await findEnclosingMark({ ...place, kind: "s3", prefix: `${place.prefix}${MARK_KEY}/` });
  if (marked) throw refusal(place, `the store of a Plimsoll deployment, ${marked}`);
}

export async function refuseOtherAdoptions(
  reader: Session,
  vault: Unsealer,
  place: Place,
  ownBucketId: string | undefined,
): Promise<void> {
  for (const other of await adoptionsAt(reader, vault, place)) {
    if (other.bucketId === ownBucketId) continue;
    const adopter = other.bucketName
      ? `which the bucket "${other.bucketName}" has adopted`
      : "whose objects are still being deleted (`plimsoll adoption release` on its address ends that)";
    throw refusal(place, `${addressOf(other)}, ${adopter}`);
  }
}
