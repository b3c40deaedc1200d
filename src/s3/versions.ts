// Finding the version that a request names.
import { PlimsollError } from "../base/errors.ts";
import type { BucketRef, StoredVersion } from "../db/queries/catalog.ts";
import { NULL_VERSION, positionOf } from "../ledger/versions.ts";
import type { Call, Headers } from "./call.ts";

export function checkVersionId<Id extends string | undefined>(versionId: Id): Id {
  if (versionId === undefined || versionId === NULL_VERSION || positionOf(versionId) !== undefined) return versionId;
  throw new PlimsollError("InvalidArgument", `"${versionId}" is not a version id.`);
}

export const shownVersionId = (bucket: BucketRef, { versionId }: StoredVersion): string | undefined =>
  bucket.versioning === "Unversioned" ? undefined : versionId;

/** A write to a bucket whose versioning is suspended reports no version. */
export const newVersionHeader = (versionId: string | undefined): Headers => ({
  "x-amz-version-id": versionId === NULL_VERSION ? undefined : versionId,
});

export async function findObject(
  { objects }: Call,
  bucket: BucketRef,
  key: string,
  versionId: string | undefined,
  withBytes: boolean,
): Promise<StoredVersion> {
  const version = await objects.catalog.version(bucket, key, checkVersionId(versionId), withBytes);
  if (!version && versionId !== undefined) throw new PlimsollError("NoSuchVersion");
  if (!version) throw new PlimsollError("NoSuchKey", undefined, { headers: { "x-amz-delete-marker": "false" } });
  if (!version.isMarker) return version;
  const headers = { "x-amz-delete-marker": "true", "x-amz-version-id": version.versionId };
  if (versionId === undefined) throw new PlimsollError("NoSuchKey", undefined, { headers });
  throw new PlimsollError("MethodNotAllowed", "That version is a delete marker.", { headers });
}

/** The version that the request's own key and `versionId` name, without its bytes. */
export const findNamedObject = (call: Call, bucket: BucketRef): Promise<StoredVersion> =>
  findObject(call, bucket, call.request.key, call.request.param("versionId"), false);
