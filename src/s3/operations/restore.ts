// Every object can be read at once. So one in an archive class always counts as restored, which is what clients ask.
import { PlimsollError } from "../../base/errors.ts";
import { DAY_MS, dayOf, rfc3339 } from "../../base/time.ts";
import type { XmlFields } from "../../base/xml.ts";
import { isArchiveClass } from "../../ledger/storage-classes.ts";
import { readOptionalXml } from "../body.ts";
import { type Call, onBucket } from "../call.ts";
import { refuseElements } from "../protections.ts";
import { parseInteger } from "../request.ts";
import { findNamedObject, shownVersionId } from "../versions.ts";

/** A restore never lapses, but clients expect a date, and some restore again if it is near. */
const RESTORED_FOR_DAYS = 365;

const restoredUntilMs = (nowMs: number) => (dayOf(nowMs) + RESTORED_FOR_DAYS) * DAY_MS;

/** The value of `x-amz-restore`. */
export const restoreHeader = (storageClass: string, nowMs: number): string | undefined =>
  isArchiveClass(storageClass)
    ? `ongoing-request="false", expiry-date="${new Date(restoredUntilMs(nowMs)).toUTCString()}"`
    : undefined;

/** The same in a listing that asks for it. Without it, Mountpoint takes an archived object for unreadable. */
export const restoreStatus = ({ request, clock }: Call): XmlFields | undefined =>
  request.header("x-amz-optional-object-attributes")?.includes("RestoreStatus")
    ? { IsRestoreInProgress: false, RestoreExpiryDate: rfc3339(restoredUntilMs(clock.nowMs())) }
    : undefined;

/** 200 is S3's answer for an object that is restored already. https://docs.aws.amazon.com/AmazonS3/latest/API/API_RestoreObject.html */
export const restoreObject = onBucket(async (call, bucket) => {
  const request = await readOptionalXml(call, "RestoreRequest");
  refuseElements(request, ["SelectParameters", "OutputLocation"], "queries of archived objects");
  const days = request?.text("Days");
  if (days !== undefined) parseInteger("Days", days.trim(), 1, 2 ** 31 - 1);
  const version = await findNamedObject(call, bucket);
  if (!isArchiveClass(version.storageClass))
    throw new PlimsollError(
      "InvalidObjectState",
      `An object of the class ${version.storageClass} needs no restore. Read it as it is.`,
    );
  call.objects.reads.count(bucket, version.storageClass, 1, 0);
  return { headers: { "x-amz-version-id": shownVersionId(bucket, version) } };
});
