// Gathers what `authorize` needs to know of an S3 request, and loads no more than its answer turns on.

import type { Action } from "../access/actions.ts";
import { authorize, decide, enforce, isAllowed, type Resource, type Rules } from "../access/authorize.ts";
import { DESCRIBING_HEADERS, type Details } from "../access/policy/condition-keys.ts";
import { type Sharing, sharingOf } from "../access/sharing.ts";
import { PlimsollError } from "../base/errors.ts";
import { inSlice } from "../base/slices.ts";
import type { Initiator } from "../ledger/rows/access.ts";
import type { BucketRef, StoredVersion } from "../objects/catalog.ts";
import { admitAcl, cannedAclOf, widerAclOf } from "./acl.ts";
import type { Call } from "./call.ts";
import { copySourceOf } from "./copy-source.ts";
import { tagsInHeaders } from "./tags.ts";

/** A bucket, as one request holds it. */
export interface AuthorizedBucket extends BucketRef {
  /** Absent if it is the sender's own and has no policy. */
  rules?: Rules;
  /** Set if the decision turned on a version, which may since have been replaced. It throws for one that is denied. */
  checkVersion?(version: StoredVersion): void;
}

type Target = Omit<Resource, "bucket"> & { bucketName: string };

/**
 * Finds the target's bucket, if the request's sender may do `action` there. Handlers get a bucket in no other way. In
 * another tenant's bucket the sender becomes a guest, and `call.terms` become the owner's.
 */
export async function authorizedBucket(call: Call, action: Action, target: Target): Promise<AuthorizedBucket> {
  const { objects, signed, gate } = call;
  let bucket: AuthorizedBucket;
  try {
    bucket = await objects.catalog.bucketNamed(target.bucketName);
  } catch (error) {
    // A key that may not do this is not told whether the bucket exists.
    authorize(signed, action, target);
    throw error;
  }

  // An unsigned request takes the owner's time, so that it delays no other tenant's public readers.
  call.responder.tenantId ||= bucket.tenantId;
  const isOwn = bucket.tenantId === signed.tenantId;
  if (isOwn && !bucket.revisions?.policy) authorize(signed, action, Object.assign({ bucket }, target));
  else {
    const becomesGuest = !isOwn && !target.isCopySource && !signed.isGuest;
    if (becomesGuest) call.signed = { ...signed, isGuest: true, isSuspended: call.terms?.isSuspended };
    // Every request under a policy comes this way, and Node is slow to add a field to a spread.
    bucket = Object.assign({ rules: await rulesOf(call, bucket) }, bucket);
    await authorizeIn(
      call,
      bucket,
      action,
      target.isCopySource ? target : await detailed(call, bucket, action, target),
    );
    // Only now, so that strangers cannot use up the owner's rate.
    if (becomesGuest) call.terms = await gate.admit(bucket.tenantId);
  }
  checkOwner(call, bucket, target);
  if (bucket.revisions?.notification && call.request.method !== "GET")
    bucket = {
      ...bucket,
      requester: { tenantId: signed.tenantId, address: gate.peerOf(call.request.message).address },
    };
  if (action === "s3:PutObject" && target.key !== undefined && uploadIdOf(call) === undefined) {
    const acl = widerAclOf(call.form ?? call.request);
    if (bucket.rules) authorizeDescription(call, bucket, target, acl);
    if (acl) admitAcl(acl, bucket.isPublic, await sharingIn(call, bucket));
  }
  return bucket;
}

/** A tenant's id stands for an AWS account, as it does in a policy. */
function checkOwner({ request, form }: Call, { tenantId }: BucketRef, { isCopySource }: Target): void {
  const name = isCopySource ? "x-amz-source-expected-bucket-owner" : "x-amz-expected-bucket-owner";
  const expected = request.header(name) ?? form?.header(name);
  if (expected !== undefined && expected !== tenantId)
    throw new PlimsollError(
      "AccessDenied",
      `The bucket's owner is not the one in ${name}. An owner is a tenant's id, as its ListBuckets shows it.`,
    );
}

/** Authorizes a further action in a bucket that the request has found. */
export async function authorizeIn(
  { signed, objects, responder }: Call,
  bucket: AuthorizedBucket,
  action: Action,
  target: Omit<Target, "bucketName">,
): Promise<void> {
  const resource = Object.assign({ bucketName: bucket.name, bucket }, target);
  const { key, versionId } = target;
  const decision = await inSlice(responder.tenantId, () => decide(signed, action, resource));
  // Whoever may list a key may know that it is missing.
  const showsAbsence = (isDenied: boolean) =>
    isDenied &&
    action === "s3:GetObject" &&
    isAllowed(signed, "s3:ListBucket", { bucketName: bucket.name, bucket, prefix: key });
  if (key === undefined || !(decision.turnsOnVersion || showsAbsence(!decision.isAllowed))) return enforce(decision);

  const version = await objects.catalog.version(bucket, key, versionId, false);
  if (!version || version.isMarker) {
    if (showsAbsence(!decision.isAllowed)) throw new PlimsollError("NoSuchKey");
    enforce(decision);
  } else authorize(signed, action, { ...resource, version });
  const checkEarlier = bucket.checkVersion;
  bucket.checkVersion = (found) => {
    checkEarlier?.(found);
    authorize(signed, action, { ...resource, version: found });
  };
}

/** For a further action on a key, which does not turn on what is stored there. */
export const authorizeOn = (
  { signed }: Call,
  action: Action,
  bucket: BucketRef,
  key: string,
  versionId?: string,
): void => authorize(signed, action, { bucketName: bucket.name, bucket, key, versionId });

export const isAllowedOn = ({ signed }: Call, action: Action, bucket: BucketRef, key: string): boolean =>
  isAllowed(signed, action, { bucketName: bucket.name, bucket, key });

export async function sharingIn({ gate, objects, terms }: Call, bucket: AuthorizedBucket): Promise<Sharing> {
  if (bucket.rules) return bucket.rules.sharing;
  const { mayPublish } = terms?.tenantId === bucket.tenantId ? terms : await gate.terms.get(bucket.tenantId);
  return sharingOf(objects.catalog.configurations, bucket, mayPublish);
}

async function rulesOf(call: Call, bucket: BucketRef): Promise<Rules> {
  const { message, headers } = call.request;
  const { address, isSecure } = call.gate.peerOf(message);
  const { referer, "user-agent": userAgent } = headers;
  const context = { address, isSecure, nowMs: call.clock.signingMs(), referer, userAgent };
  return { sharing: await sharingIn(call, bucket), context };
}

const uploadIdOf = ({ request }: Call) => request.param("uploadId");

/** Adds what conditions can ask about. It leaves out what the operation ignores, which could otherwise satisfy one. */
async function detailed(call: Call, bucket: BucketRef, action: Action, target: Target): Promise<Target> {
  const { request, objects, signed } = call;
  const { bucketName, key } = target;
  const uploadId = uploadIdOf(call);
  if (key === undefined)
    return {
      delimiter: request.param("delimiter"),
      maxKeys: request.param("max-keys"),
      ...target,
      ...aclDetails(call, action),
    };
  if (uploadId === undefined) {
    if (action === "s3:PutObject") return Object.assign(newObjectDetails(call), target);
    return Object.assign({ versionId: request.param("versionId") }, target, aclDetails(call, action));
  }

  const upload = await objects.catalog.upload(bucket, key, uploadId);
  if (upload) {
    const { tenantId: initiatorId, headers, headersAtMs } = upload.initiator ?? { tenantId: bucket.tenantId };
    return { ...target, initiatorId, headersAtMs, tags: upload.tags, headers: { ...headers, ...copyHeadersOf(call) } };
  }
  // Nothing can be written to an upload that has ended, but its completion may be repeated, without its headers.
  authorize(signed, action, target);
  return { bucketName };
}

function aclDetails({ request }: Call, action: Action): Details | undefined {
  const acl = request.method === "PUT" && action.endsWith("Acl") && cannedAclOf(request);
  return acl ? { headers: { "x-amz-acl": acl } } : undefined;
}

const newObjectDetails = (call: Call): Details => ({
  headers: { ...describingHeadersOf(call), ...copyHeadersOf(call) },
  tags: tagsInHeaders(call.form ?? call.request),
});

function describingHeadersOf({ request, form }: Call): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of DESCRIBING_HEADERS) {
    const value = name === "x-amz-acl" ? cannedAclOf(form ?? request) : (form ?? request).header(name);
    if (value) headers[name] = value;
  }
  return headers;
}

/** The source is given in one spelling, so that no other way to escape it gets past a condition. */
function copyHeadersOf({ request }: Call): Record<string, string> | undefined {
  if (request.method !== "PUT" || !("x-amz-copy-source" in request.headers)) return undefined;
  const { bucketName, key } = copySourceOf(request);
  const directive = request.header("x-amz-metadata-directive");
  return { "x-amz-copy-source": `${bucketName}/${key}`, ...(directive && { "x-amz-metadata-directive": directive }) };
}

/** As in S3, giving a new object an ACL or tags takes the permission to change them. */
export function authorizeDescription(call: Call, bucket: AuthorizedBucket, target: Target, acl?: string): void {
  const resource = Object.assign(newObjectDetails(call), target, { bucket });
  if (acl) authorize(call.signed, "s3:PutObjectAcl", resource);
  if (resource.tags) authorize(call.signed, "s3:PutObjectTagging", resource);
}

/** What a multipart upload keeps of the request that begins it. */
export function initiatorOf(call: Call, { rules }: AuthorizedBucket): Initiator | null {
  const { tenantId, isGuest } = call.signed;
  const headers = describingHeadersOf(call);
  const headersAtMs = rules?.context.nowMs ?? call.clock.signingMs();
  return isGuest || Object.keys(headers).length > 0 ? { tenantId, headers, headersAtMs } : null;
}
