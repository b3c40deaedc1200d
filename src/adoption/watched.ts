// The ledger bills an adopted object, so a watch of the bucket in which it lies must pass it over.
import { overlap, type Place } from "../blobs/places.ts";
import type { Db } from "../db/connect.ts";
import type { Session } from "../db/database.ts";
import { adoptionsFrom } from "../db/queries/adoptions.ts";
import { watchesOfBucket } from "../db/queries/watches.ts";
import type { Adoption } from "../ledger/rows/adoptions.ts";

type Source = Pick<Adoption, "endpoint" | "sourceBucket" | "prefix">;

const placeOf = ({ endpoint, sourceBucket, prefix }: Source): Place => ({ endpoint, bucket: sourceBucket, prefix });

/** Returns the test of whether one of a watched place's keys is adopted. */
export async function adoptedKeysAt(reader: Session, watched: Place): Promise<(key: string) => boolean> {
  const adoptions = (await adoptionsFrom(reader, watched.bucket)).filter((source) => overlap(watched, placeOf(source)));
  const prefixes = new Set(adoptions.map(({ prefix }) => prefix));
  const lengths = [...new Set(adoptions.map(({ prefix }) => prefix.length))];
  return (key) => lengths.some((length) => prefixes.has(key.slice(0, length)));
}

/** A watch bills its last sample until its next, so one is due as soon as keys have changed hands. */
export async function resampleWatches({ reader, committer }: Db, source: Source): Promise<void> {
  for (const watch of await watchesOfBucket(reader, source.sourceBucket)) {
    if (watch.removedAtMs === null && overlap(watch, placeOf(source)))
      await committer.submit("scheduleTask", watch.watchId, { job: "watch", inMs: 0 });
  }
}
