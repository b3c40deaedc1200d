// A tenant's own figures, in the forms that tools already read: Ceph RGW's, and Veeam's.
import { hash } from "node:crypto";
import type { Action } from "../../access/actions.ts";
import { authorize, isAllowed } from "../../access/authorize.ts";
import { bucketPages, tenantById } from "../../accounts/queries.ts";
import { hasCode } from "../../base/errors.ts";
import { renderElements, type XmlFields } from "../../base/xml.ts";
import { chargedBytes } from "../../ledger/counters.ts";
import { tenantLimits } from "../../ledger/plans.ts";
import type { Counters } from "../../ledger/rows.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { roomOf } from "../../objects/room.ts";
import { authorizedBucket } from "../authorization.ts";
import { type Call, type Handler, onBucket, type Reply } from "../call.ts";
import { quoted, requestedRange } from "../conditions.ts";
import { regionOf } from "./buckets.ts";

const SOSAPI = ".system-d26a9498-cb7c-4a87-a44a-8ae204f5ba6c/";
const [SYSTEM, CAPACITY] = [`${SOSAPI}system.xml`, `${SOSAPI}capacity.xml`];

/** RGW reports "no limit" as -1. */
const orNone = (limit: number | null | undefined) => limit ?? -1;

const storedBytes = ({ usedBytes, partBytes }: Counters) => usedBytes + partBytes;

const roomIn = async ({ objects, signed, terms }: Call, bucket: BucketRef) =>
  isAllowed(signed, "plimsoll:GetBucketUsage", { bucketName: bucket.name, bucket })
    ? roomOf(objects.catalog.session, bucket, signed.caller.scope, terms?.plan)
    : undefined;

/** Neither RGW's document nor Veeam's is in S3's namespace. */
const documentOf = (xml: XmlFields) => Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>\n${renderElements(xml)}`);

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_HeadBucket.html, with RGW's headers. */
export const headBucket = onBucket(async (call, bucket) => {
  const room = await roomIn(call, bucket);
  const region = { "x-amz-bucket-region": regionOf(bucket) };
  if (!room) return { headers: region };
  const { own, tenantLimits: tenant } = room;
  return {
    headers: {
      ...region,
      "X-RGW-Bytes-Used": storedBytes(own),
      "X-RGW-Object-Count": own.usedObjects,
      "X-RGW-Quota-Bucket-Size": orNone(own.maxBytes),
      "X-RGW-Quota-Bucket-Objects": orNone(own.maxObjects),
      "X-RGW-Quota-User-Size": tenant && orNone(tenant.totalMaxBytes),
      "X-RGW-Quota-User-Objects": tenant && orNone(tenant.totalMaxObjects),
      "X-RGW-Quota-Max-Buckets": tenant && orNone(tenant.maxBuckets),
    },
  };
});

/** RGW's `GET /?usage`, as it answers when its log of requests is off. */
export const getUsage: Handler = async ({ objects, signed, terms }, action) => {
  authorize(signed, action, {});
  const plan = terms?.plan;
  const { tenantId, scope } = signed.caller;
  const { session } = objects.catalog;
  const Entry: XmlFields[] = [];
  let [totalBytes, totalObjects] = [0, 0];
  for await (const owned of bucketPages(session, { tenantId }))
    for (const bucket of owned.filter(({ name }) => isAllowed(signed, action, { bucketName: name }))) {
      // RGW's quotas count blocks of 4 KiB, and tools show the rounded figures for that reason. These count bytes.
      Entry.push({ Bucket: bucket.name, Bytes: storedBytes(bucket), Bytes_Rounded: storedBytes(bucket) });
      totalBytes += storedBytes(bucket);
      totalObjects += bucket.usedObjects;
    }
  const tenant = scope?.buckets ? undefined : await tenantById(session, tenantId);
  const limits = tenant && tenantLimits(tenant, plan, await session.nowMs());
  const quotas = limits && {
    QuotaMaxBytes: orNone(limits.totalMaxBytes),
    QuotaMaxBuckets: orNone(limits.maxBuckets),
    QuotaMaxObjCount: orNone(limits.totalMaxObjects),
    QuotaMaxBytesPerBucket: orNone(plan?.bucketQuota.maxBytes),
    QuotaMaxObjCountPerBucket: orNone(plan?.bucketQuota.maxObjects),
  };
  const Summary = {
    ...quotas,
    TotalBytes: totalBytes,
    TotalBytesRounded: totalBytes,
    TotalEntries: totalObjects,
  };
  const body = documentOf({ Usage: { Entries: "", Summary, CapacityUsed: { User: { Buckets: { Entry } } } } });
  return { headers: { "content-type": "application/xml" }, body };
};

/**
 * Serves Veeam's two virtual SOSAPI files, which exist in every bucket but are never listed. A stored object of the
 * same name takes precedence.
 */
export const orSosapi =
  (getObject: Handler): Handler =>
  (call, action) => {
    const { key } = call.request;
    return key === SYSTEM || key === CAPACITY ? storedOrSosapi(getObject, call, action) : getObject(call, action);
  };

async function storedOrSosapi(getObject: Handler, call: Call, action: Action): Promise<Reply | undefined> {
  const { request, signed } = call;
  try {
    return await getObject(call, action);
  } catch (error) {
    // A key that is limited to prefixes is denied these names, and may still ask how much room it has.
    const resource = { bucketName: request.bucketName };
    const isOutside = hasCode(error, "AccessDenied") && isAllowed(signed, "plimsoll:HeadBucket", resource);
    if (!hasCode(error, "NoSuchKey") && !isOutside) throw error;
    const room = await roomIn(call, await authorizedBucket(call, "plimsoll:HeadBucket", resource));
    if (!room) throw error;
    const { own, capacityBytes } = room;
    if (request.key === SYSTEM) {
      const ProtocolCapabilities = { CapacityInfo: capacityBytes !== null, UploadSessions: false, IAMSTS: false };
      return asObject(call, {
        SystemInfo: { ProtocolVersion: '"1.0"', ModelName: '"Plimsoll"', ProtocolCapabilities },
      });
    }
    if (capacityBytes === null) throw error;
    const Used = chargedBytes(own);
    return asObject(call, {
      CapacityInfo: { Capacity: capacityBytes, Available: Math.max(0, capacityBytes - Used), Used },
    });
  }
}

function asObject({ request }: Call, xml: XmlFields): Reply {
  const whole = documentOf(xml);
  const object = { etag: hash("md5", whole), modifiedAtMs: Date.now(), sizeBytes: whole.length };
  const range = requestedRange(request, object);
  const body = range ? whole.subarray(range.startByte, range.startByte + range.sizeBytes) : whole;
  const headers = {
    "content-type": "application/xml",
    "content-length": body.length,
    "content-range": range && `bytes ${range.startByte}-${range.startByte + body.length - 1}/${whole.length}`,
    "cache-control": "no-store",
    etag: quoted(object.etag),
    "last-modified": new Date(object.modifiedAtMs).toUTCString(),
  };
  return { status: range ? 206 : 200, headers, body };
}
