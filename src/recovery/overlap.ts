// A tenant chooses its keys, so an export into a place that overlaps the deployment's own could write over anything there.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { isSameBucket, type Place } from "../adoption/overlap.ts";
import { type Settings, storeLocation } from "../base/settings.ts";
import type { Session } from "../db/database.ts";
import { adoptionsFrom } from "../db/queries/adoptions.ts";
import { accessOf, type Unsealer } from "../objects/originals.ts";

const isNested = (one: string, other: string) => one.startsWith(other) || other.startsWith(one);

const overlap = (destination: string, own: string) =>
  new Error(`${destination} overlaps ${own}, where Plimsoll keeps data. Choose a destination apart from it.`);

/** With links resolved, as far as the path exists. */
const realPathOf = (path: string): string =>
  existsSync(path) ? realpathSync.native(path) : join(realPathOf(dirname(path)), basename(path));

export function refuseFolderOverlap(folder: string, settings: Settings): void {
  const store = storeLocation(settings);
  for (const own of [settings.dataDir, ...(store.kind === "disk" ? [store.folder] : [])].filter(existsSync)) {
    if (isNested(join(realPathOf(folder), sep), join(realPathOf(own), sep))) throw overlap(folder, own);
  }
}

export async function refuseBucketOverlap(
  place: Place,
  settings: Settings,
  reader: Session,
  vault: Unsealer,
): Promise<void> {
  const store = storeLocation(settings);
  const adopted = (await adoptionsFrom(reader, place.bucket)).filter(({ prefix }) => isNested(prefix, place.prefix));
  const owned: Place[] = [
    ...(store.kind === "s3" && isNested(store.prefix, place.prefix) ? [store] : []),
    ...adopted.map((adoption) => ({ ...accessOf(adoption, vault), prefix: adoption.prefix })),
  ];
  const addressOf = ({ bucket, prefix }: Place) => `s3://${bucket}/${prefix}`;
  for (const own of owned)
    if (await isSameBucket(place, own, own.prefix)) throw overlap(addressOf(place), addressOf(own));
}
