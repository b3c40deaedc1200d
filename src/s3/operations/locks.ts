import type { Action } from "../../access/actions.ts";
import { PlimsollError } from "../../base/errors.ts";
import { rfc3339 } from "../../base/time.ts";
import type { XmlNode } from "../../base/xml.ts";
import { MAX_RETENTION_DAYS, MAX_RETENTION_YEARS } from "../../ledger/limits.ts";
import { MISSING_OBJECT_LOCK } from "../../ledger/locks.ts";
import type { DefaultRetention, Lock } from "../../ledger/rows/locks.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { type AuthorizedBucket, authorizedBucket, authorizeIn } from "../authorization.ts";
import { readXml } from "../body.ts";
import { type Call, type Handler, onBucket } from "../call.ts";
import { bypassOf, headersOfLock, legalHoldStatus, parseLegalHold, parseMode, parseRetention } from "../locks.ts";
import { refuseElements } from "../protections.ts";
import { findNamedObject } from "../versions.ts";

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectLockConfiguration.html */
export const getObjectLockConfiguration = onBucket(async (_, { objectLock }) => {
  if (!objectLock) throw new PlimsollError("ObjectLockConfigurationNotFoundError");
  const rule = objectLock.defaultRetention;
  const Rule = rule && { DefaultRetention: { Mode: rule.mode, Days: rule.days, Years: rule.years } };
  return { xml: { ObjectLockConfiguration: { ObjectLockEnabled: "Enabled", Rule } } };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutObjectLockConfiguration.html */
export const putObjectLockConfiguration = onBucket(async (call, { tenantId, bucketId }) => {
  const xml = await readXml(call, "ObjectLockConfiguration");
  if (xml.text("ObjectLockEnabled")?.trim() !== "Enabled")
    throw new PlimsollError("MalformedXML", "<ObjectLockEnabled> must be Enabled: Object Lock cannot be turned off.");
  const [rule] = xml.all("Rule");
  const defaultRetention = rule ? defaultRetentionIn(rule) : null;
  await call.objects.committer.submit("setObjectLock", tenantId, { bucketId, defaultRetention });
  await call.revocations.keep();
  return {};
});

function defaultRetentionIn(rule: XmlNode): DefaultRetention {
  const [retention] = rule.all("DefaultRetention");
  refuseElements(retention, ["DefaultEventHold"], "event holds");
  const [period, another] = retention?.all("Days", "Years") ?? [];
  if (!period || another)
    throw new PlimsollError("MalformedXML", "<Rule> needs a <DefaultRetention> with either <Days> or <Years>.");
  const mode = parseMode(retention?.text("Mode"), "MalformedXML");
  const count = /^\s*\d+\s*$/.test(period.content) ? Number(period.content) : 0;
  const isDays = period.name === "Days";
  if (count < 1 || count > (isDays ? MAX_RETENTION_DAYS : MAX_RETENTION_YEARS))
    throw new PlimsollError("InvalidRetentionPeriod");
  return isDays ? { mode, days: count } : { mode, years: count };
}

async function findLockable(call: Call, bucket: BucketRef) {
  if (!bucket.objectLock) throw new PlimsollError("InvalidRequest", MISSING_OBJECT_LOCK);
  return findNamedObject(call, bucket);
}

async function readLock(call: Call, bucket: BucketRef): Promise<Lock> {
  const version = await findLockable(call, bucket);
  call.objects.reads.count(bucket, version.storageClass, 1, 0);
  return version.lock ?? {};
}

/** A policy may ask about the new lock, so the key is authorized once that has been read. */
async function authorizedVersion(call: Call, action: Action, bucket: AuthorizedBucket, lock: Lock) {
  const { key } = call.request;
  const headers = headersOfLock(lock);
  await authorizeIn(call, bucket, action, { key, versionId: call.request.param("versionId"), headers });
  const { versionId } = await findLockable(call, bucket);
  return { bucketId: bucket.bucketId, key, versionId };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectRetention.html */
export const getObjectRetention = onBucket(async (call, bucket) => {
  const { retention } = await readLock(call, bucket);
  if (!retention) throw new PlimsollError("NoSuchObjectLockConfiguration", "The version has no retention.");
  return { xml: { Retention: { Mode: retention.mode, RetainUntilDate: rfc3339(retention.untilMs) } } };
});

/** An empty document removes the retention. https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutObjectRetention.html */
export const putObjectRetention: Handler = async (call, action) => {
  const bucket = await authorizedBucket(call, action, { bucketName: call.request.bucketName });
  const xml = await readXml(call, "Retention");
  if (xml.text("EventHold")?.trim() !== "OFF") refuseElements(xml, ["EventHold", "EventHoldDuration"], "event holds");
  const retention = parseRetention(xml.text("Mode"), xml.text("RetainUntilDate"), "MalformedXML");
  const ref = await authorizedVersion(call, action, bucket, { retention });
  const change = { ...ref, retention, bypass: bypassOf(call, bucket, ref.key) };
  await call.objects.committer.submit("setRetention", bucket.tenantId, change);
  return { headers: { "x-amz-version-id": ref.versionId } };
};

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectLegalHold.html */
export const getObjectLegalHold = onBucket(async (call, bucket) => {
  const { isHeld } = await readLock(call, bucket);
  if (isHeld === undefined) throw new PlimsollError("NoSuchObjectLockConfiguration", "The version has no legal hold.");
  return { xml: { LegalHold: { Status: legalHoldStatus(isHeld) } } };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutObjectLegalHold.html */
export const putObjectLegalHold: Handler = async (call, action) => {
  const bucket = await authorizedBucket(call, action, { bucketName: call.request.bucketName });
  const isHeld = parseLegalHold((await readXml(call, "LegalHold")).requiredText("Status"), "MalformedXML");
  const ref = await authorizedVersion(call, action, bucket, { isHeld });
  await call.objects.committer.submit("setLegalHold", bucket.tenantId, { ...ref, isHeld });
  return { headers: { "x-amz-version-id": ref.versionId } };
};
