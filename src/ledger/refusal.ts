import type { Counters } from "./rows.ts";

export type RefusalCode =
  | "AccessKeyAlreadyExists"
  | "BucketAlreadyExists"
  | "BucketAlreadyOwnedByYou"
  | "BucketNotEmpty"
  | "IdempotencyKeyReused"
  | "InvalidPart"
  | "LeaseLost"
  | "NoSuchAccessKey"
  | "NoSuchBucket"
  | "NoSuchKey"
  | "NoSuchTask"
  | "NoSuchTenant"
  | "NoSuchUpload"
  | "PreconditionFailed"
  | "QuotaExceeded"
  | "ReservationExpired"
  | "SlowDown"
  | "TenantAlreadyExists"
  | "TenantNotEmpty"
  | "TooManyUploads";

export type LimitName =
  "maxBytes" | "maxObjects" | "maxBytesPerObject" | "totalMaxBytes" | "totalMaxObjects" | "maxBuckets";

/** Which limit a write would have passed, and by what. */
export interface Overrun {
  scope: "tenant" | "bucket";
  name: string;
  limit: LimitName;
  limitValue: number;
  asked: number;
  held: Counters & { buckets?: number };
}

/** The ledger's "no". It is returned, never thrown, so it cannot disturb the rest of its batch. */
export class Refusal {
  constructor(
    readonly code: RefusalCode,
    readonly overrun?: Overrun,
  ) {}
}
