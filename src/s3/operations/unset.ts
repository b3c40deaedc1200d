// Features that Plimsoll lacks, answered as S3 answers for a bucket that does not use them. Setting one gets a 501.
import { type ErrorCode, PlimsollError } from "../../base/errors.ts";
import type { XmlFields } from "../../base/xml.ts";
import { type Operation, onBucket } from "../call.ts";
import { looks, reads, writes } from "../permissions.ts";

const NO_MORE = { IsTruncated: false };

/** By sub-resource: a read of one of these gives an empty document. */
const EMPTY: Record<string, XmlFields> = {
  accelerate: { AccelerateConfiguration: "" },
  logging: { BucketLoggingStatus: "" },
  notification: { NotificationConfiguration: "" },
  requestPayment: { RequestPaymentConfiguration: { Payer: "BucketOwner" } },
  analytics: { ListBucketAnalyticsConfigurationResult: NO_MORE },
  "intelligent-tiering": { ListBucketIntelligentTieringConfigurationsOutput: NO_MORE },
  inventory: { ListInventoryConfigurationsResult: NO_MORE },
  metrics: { ListMetricsConfigurationsResult: NO_MORE },
};

/** A read of one of these gives an error, and a delete has nothing to do. */
const ABSENT: Record<string, ErrorCode> = {
  encryption: "ServerSideEncryptionConfigurationNotFoundError",
  policy: "NoSuchBucketPolicy",
  publicAccessBlock: "NoSuchPublicAccessBlockConfiguration",
  replication: "ReplicationConfigurationNotFoundError",
  website: "NoSuchWebsiteConfiguration",
};

const NUMBERED = ["analytics&id", "id&intelligent-tiering", "id&inventory", "id&metrics"];
const OF_LOCKED_OBJECTS = ["legal-hold", "legal-hold&versionId", "retention", "retention&versionId"];

const failing = (code: ErrorCode, message?: string) => onBucket(() => Promise.reject(new PlimsollError(code, message)));

type Route = [route: string, operation: Operation];

export const UNSET_ROUTES: Route[] = [
  ...Object.entries(EMPTY).map(([name, xml]): Route => [`GET /bucket?${name}`, looks(onBucket(async () => ({ xml })))]),
  ...Object.entries(ABSENT).flatMap(([name, code]): Route[] => [
    [`GET /bucket?${name}`, looks(failing(code))],
    [`DELETE /bucket?${name}`, writes(onBucket(async () => ({ status: 204 })))],
  ]),
  ...NUMBERED.flatMap((query): Route[] => [
    [`GET /bucket?${query}`, looks(failing("NoSuchConfiguration"))],
    [`DELETE /bucket?${query}`, writes(failing("NoSuchConfiguration"))],
  ]),
  ["GET /bucket?object-lock", looks(failing("ObjectLockConfigurationNotFoundError"))],
  ...OF_LOCKED_OBJECTS.map(
    (query): Route => [
      `GET /bucket/key?${query}`,
      reads(failing("InvalidRequest", "Bucket is missing Object Lock Configuration")),
    ],
  ),
];
