import { hasKeyAction } from "../../access/actions.ts";
import { redact } from "../../access/disclosure.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { mapInSlices } from "../../base/slices.ts";
import type { XmlFields } from "../../base/xml.ts";
import type { Conditions } from "../../ledger/versions.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { refuseWhileLocksAreDoubted } from "../../objects/versions.ts";
import { authorizeOn } from "../authorization.ts";
import { readXml } from "../body.ts";
import { type Call, onBucket } from "../call.ts";
import { deleteConditions } from "../conditions.ts";
import { bypassOf } from "../locks.ts";
import { checkKey } from "../request.ts";
import { resolveVersionId } from "../versions.ts";

const MAX_KEYS = 1000;

/** How the deletion of one listed key ended. `fatal` fails the whole request. */
interface Outcome {
  done?: XmlFields;
  failed?: XmlFields;
  fatal?: unknown;
}

async function deleteOne(
  call: Call,
  bucket: BucketRef,
  key: string,
  versionId: string | undefined,
  conditions: Conditions,
) {
  const deletion = {
    bucketId: bucket.bucketId,
    key,
    versionId: await resolveVersionId(call, bucket, key, versionId),
    ...conditions,
    requester: bucket.requester,
    markerId: randomId(),
    bypass: bypassOf(call, bucket, key),
    isSoft: !hasKeyAction(call.signed.caller.scope, "delete"),
  };
  return call.objects.committer.submit("deleteObject", bucket.tenantId, deletion).catch(async (error) => {
    // S3 answers an If-Match with 404 if there is no such key, and with 412 if it has a delete marker.
    const found =
      hasCode(error, "NoSuchKey") && (await call.objects.catalog.version(bucket, key, deletion.versionId, false));
    throw found ? new PlimsollError("PreconditionFailed") : error;
  });
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteObject.html */
export const deleteObject = onBucket(async (call, bucket) => {
  const { request } = call;
  const conditions = deleteConditions(
    request.header("if-match"),
    request.header("x-amz-if-match-size"),
    request.header("x-amz-if-match-last-modified-time"),
  );
  const versionId = request.param("versionId");
  if (versionId !== undefined) await refuseWhileLocksAreDoubted(call.objects, bucket);
  const deleted = await deleteOne(call, bucket, request.key, versionId, conditions);
  return {
    status: 204,
    headers: { "x-amz-version-id": deleted?.versionId, "x-amz-delete-marker": deleted?.isMarker ? "true" : undefined },
  };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteObjects.html */
export const deleteObjects = onBucket(async (call, bucket) => {
  const xml = await readXml(call, "Delete");
  const { tenantId } = call.signed;
  const listed = await mapInSlices(tenantId, xml.all("Object"), (object) => ({
    Key: object.requiredText("Key"),
    VersionId: object.text("VersionId") || undefined,
    conditions: deleteConditions(object.text("ETag"), object.text("Size"), object.text("LastModifiedTime")),
  }));
  if (listed.length === 0 || listed.length > MAX_KEYS)
    throw new PlimsollError("MalformedXML", `List from 1 to ${MAX_KEYS} objects.`);
  if (listed.some(({ VersionId }) => VersionId)) await refuseWhileLocksAreDoubted(call.objects, bucket);

  const outcomes = await Promise.all(
    await mapInSlices(tenantId, listed, async ({ Key, VersionId, conditions }): Promise<Outcome> => {
      try {
        if (!Key) throw new PlimsollError("InvalidArgument", "A key cannot be empty.");
        checkKey(Key);
        const action = VersionId === undefined ? "s3:DeleteObject" : "s3:DeleteObjectVersion";
        authorizeOn(call, action, bucket, Key, VersionId);
        const deleted = await deleteOne(call, bucket, Key, VersionId, conditions);
        const marker = deleted?.isMarker && { DeleteMarker: true, DeleteMarkerVersionId: deleted.versionId };
        return { done: { Key, VersionId, ...marker } };
      } catch (error) {
        // An SDK retries a 503, and not an error inside a 200.
        if (!(error instanceof PlimsollError) || error.status >= 500) return { fatal: error };
        return { failed: { Key, VersionId, Code: error.code, Message: redact(error, call.signed).message } };
      }
    }),
  );
  for (const { fatal } of outcomes) if (fatal) throw fatal;
  const isQuiet = /^\s*(true|1)\s*$/i.test(xml.text("Quiet") ?? "");
  return {
    xml: {
      DeleteResult: {
        Deleted: isQuiet ? [] : outcomes.map(({ done }) => done),
        Error: outcomes.map(({ failed }) => failed),
      },
    },
  };
});
