// A bucket that is to be adopted: what it is like, and what it holds.

import { explain, PlimsollError } from "../../base/errors.ts";
import { randomId, timeOrderedId } from "../../base/ids.ts";
import type { Adoption } from "../../content/adopted/rows.ts";
import type { ForeignBucket } from "../../content/stores/foreign.ts";
import { generationOf, impliedMarkerId } from "../../content/stores/gcs.ts";
import { type ListedObject, listBucket } from "../../content/stores/lister.ts";
import { adviceOn, faultOf, unexpectedReply } from "../../content/stores/s3-client.ts";
import type { Versioning } from "../../ledger/rows.ts";
import { NULL_VERSION } from "../../ledger/versions.ts";
import type { Offered } from "./commands.ts";

/** The source's settings that are not adopted, by the query that reads each and the name of its document. */
const SETTINGS = {
  "lifecycle rules": ["lifecycle", "LifecycleConfiguration"],
  "CORS rules": ["cors", "CORSConfiguration"],
  "object lock": ["object-lock", "ObjectLockConfiguration"],
} as const;

export type Shape = Pick<Adoption, "prefix" | "keepsPrefix" | "versioning">;

/** All that the source has under one key, newest first. `key` is the one that it has in Plimsoll. */
export interface ListedKey {
  key: string;
  listed: Offered[];
}

export interface KeyPage {
  keys: ListedKey[];
  /** No key that sorts before these is still to come. */
  isSorted: boolean;
}

/** Adds the source's own answer to an error. The operator named this bucket, so may see it. */
export const blaming = (source: ForeignBucket) => (error: unknown) => {
  if (!(error instanceof PlimsollError) || error.code !== "StoreUnavailable") throw error;
  const { bucket, endpoint = "AWS" } = source.access;
  throw new PlimsollError(
    "SourceUnreadable",
    `Cannot read s3://${bucket} at ${endpoint}: ${explain(error.cause).replace(/\.$/, "")}. ${adviceOn(error, "Check the endpoint, the region and the key, and run this again.")}`,
  );
};

export async function versioningOf(source: ForeignBucket): Promise<Versioning> {
  const status = (await source.setting("versioning", "VersioningConfiguration").catch(blaming(source)))?.text("Status");
  return status === "Enabled" || status === "Suspended" ? status : "Unversioned";
}

const unlessRefused = (source: ForeignBucket) => (error: unknown) =>
  faultOf(error) ? undefined : blaming(source)(error);

/** The source would delete objects that Plimsoll goes on listing and billing. */
export async function refuseSourceExpiry(source: ForeignBucket, prefix: string): Promise<void> {
  const [query, root] = SETTINGS["lifecycle rules"];
  const rules = (await source.setting(query, root).catch(unlessRefused(source)))?.all("Rule") ?? [];
  const overlaps = (covered: string) => covered.startsWith(prefix) || prefix.startsWith(covered);
  const rule = rules.find((rule) => {
    // GCS has a form of its own, with any number of prefixes.
    if (rule.all("Action")[0]?.all("Delete").length) {
      const prefixes = rule.all("Condition")[0]?.all("MatchesPrefix")[0]?.all("Prefix") ?? [];
      return prefixes.length === 0 || prefixes.some(({ content }) => overlaps(content));
    }
    const [filter = rule] = rule.all("Filter");
    const covered = (filter.all("And")[0] ?? filter).text("Prefix") ?? "";
    const expires =
      rule.all("NoncurrentVersionExpiration").length > 0 ||
      rule.all("Expiration").some((expiration) => expiration.all("Days", "Date").length > 0);
    return rule.text("Status") === "Enabled" && expires && overlaps(covered);
  });
  if (!rule) return;
  const name = rule.text("ID") ? `the lifecycle rule "${rule.text("ID")}"` : "a lifecycle rule";
  throw new PlimsollError(
    "InvalidRequest",
    `s3://${source.access.bucket} has ${name}, which would delete adopted objects while Plimsoll still lists and bills them. Disable it there, and set it on the new bucket once they are adopted.`,
  );
}

/** Those of the source's settings that Plimsoll does not take over, as far as the key may see them. */
export async function settingsLeftBehind(source: ForeignBucket): Promise<string[]> {
  const found = await Promise.all([
    ...Object.entries(SETTINGS).map(async ([name, [query, root]]) =>
      (await source.setting(query, root).catch(unlessRefused(source))) ? [name] : [],
    ),
    source.send({ method: "GET", query: [["policy", ""]] }).then(
      async ({ body }) => ((await body.text()).includes('"Statement"') ? ["a bucket policy"] : []),
      (error) => unlessRefused(source)(error) ?? [],
    ),
    source.setting("acl", "AccessControlPolicy").then(
      (acl) => ((acl?.all("AccessControlList")[0]?.all("Grant").length ?? 0) > 1 ? ["grants to others"] : []),
      (error) => unlessRefused(source)(error) ?? [],
    ),
  ]);
  return found.flat();
}

/**
 * Deletes a key that is not there. Naming a version keeps a versioned bucket from adding a delete marker, and needs the
 * same right as deleting an original does.
 */
export async function canDelete(source: ForeignBucket, { prefix, versioning }: Shape): Promise<boolean> {
  const query: [string, string][] = versioning === "Unversioned" ? [] : [["versionId", NULL_VERSION]];
  return source.send({ method: "DELETE", key: `${prefix}.plimsoll-absent-${randomId()}`, query }).then(
    ({ body }) => body.dump().then(() => true),
    (error) => ![401, 403, 405].includes(faultOf(error)?.status ?? 0),
  );
}

/** A page at a time, in the source's order. A key's versions are never split between two. */
export async function* listKeys(
  source: ForeignBucket,
  { prefix, keepsPrefix, versioning }: Shape,
  signal: AbortSignal,
): AsyncIterable<KeyPage> {
  let open: { key: string; versions: ListedObject[] } | undefined;
  const offer = ({ key, versions }: NonNullable<typeof open>) => ({ key, listed: newestFirst(versions).map(offerOf) });
  try {
    for await (const page of listBucket(source, { prefix, versions: versioning !== "Unversioned", lanes: 1, signal })) {
      const whole: ListedKey[] = [];
      for (const object of page.objects) {
        const key = keepsPrefix ? object.key : object.key.slice(prefix.length);
        // What some programs write to stand for the folder itself.
        if (key === "") continue;
        if (key !== open?.key) {
          if (open) whole.push(offer(open));
          open = { key, versions: [] };
        }
        if (Number.isNaN(object.modifiedAtMs) || !(object.etag || object.isDeleteMarker))
          throw unexpectedReply(200, "its listing lacks times or ETags");
        open.versions.push(object);
      }
      yield { keys: whole, isSorted: page.isSorted };
    }
  } catch (error) {
    blaming(source)(error);
  }
  if (open) yield { keys: [offer(open)], isSorted: false };
}

const offerOf = ({ versionId = NULL_VERSION, isDeleteMarker, ...object }: ListedObject): Offered => ({
  sourceVersionId: versionId,
  isMarker: isDeleteMarker,
  sizeBytes: object.sizeBytes,
  etag: object.etag,
  modifiedAtMs: object.modifiedAtMs,
  storageClass: isDeleteMarker ? "" : object.storageClass,
  contentId: timeOrderedId(),
});

/** As S3 lists a key's versions. GCS lists the oldest first, and has no marker on a key that was deleted. */
function newestFirst(versions: ListedObject[]): ListedObject[] {
  if (generationOf(versions[0]?.versionId ?? "") === undefined) return versions;
  const generation = ({ versionId = "" }: ListedObject) => BigInt(generationOf(versionId) ?? 0);
  versions.sort((a, b) => Number(b.isLatest) - Number(a.isLatest) || Number(generation(b) - generation(a)));
  const [top] = versions;
  if (!top || top.isLatest) return versions;
  const marker = { versionId: impliedMarkerId(top.versionId ?? ""), isDeleteMarker: true, sizeBytes: 0, etag: "" };
  return [{ ...top, ...marker, modifiedAtMs: top.deletedAtMs ?? top.modifiedAtMs }, ...versions];
}
