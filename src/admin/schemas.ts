// The admin API's bodies. They validate requests, generate the OpenAPI document, and type the client.
import { z } from "@hono/zod-openapi";
import { BUCKET_NAME_RULE, isBucketName } from "../objects/bucket-name.ts";

const count = z.int().nonnegative();
const limit = count.nullable().describe("Null is no limit, and zero is zero.");
const time = z.iso.datetime();

/** The pattern is given to the document, which would otherwise take the flag for a part of it. */
const matching = (pattern: RegExp, rule: string) =>
  z.string().regex(pattern, rule).openapi({ pattern: pattern.source });

const label = matching(/^[^\p{Cc}\p{Cs}]*$/u, "Control characters are not allowed")
  .min(1)
  .max(255);
const tenantName = matching(
  /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.@+$-]{0,127}$/u,
  "A tenant's name has up to 128 letters, digits and _ . @ + $ -, and begins with a letter or digit",
).normalize();

export const TenantChange = z
  .strictObject({
    externalId: label.nullable(),
    email: z.email({ pattern: z.regexes.unicodeEmail }).pipe(label).nullable(),
  })
  .partial();
export const NewTenant = TenantChange.extend({ name: tenantName });
export const Tenant = z
  .object({
    id: z.string(),
    name: z.string(),
    externalId: z.string().nullable(),
    email: z.string().nullable(),
    createdAt: time,
  })
  .openapi("Tenant");

export const NewAccessKey = z
  .strictObject({
    accessKeyId: z
      .string()
      .regex(/^[\w.@+=-]{3,128}$/, "An access key id has 3 to 128 letters, digits and _ . @ + = -"),
    secretAccessKey: z.string().regex(/^[!-~]{8,256}$/, "A secret has 8 to 256 ASCII characters, without spaces"),
  })
  .partial()
  .refine((key) => !key.accessKeyId === !key.secretAccessKey, "Give both accessKeyId and secretAccessKey, or neither");
export const Credentials = z.object({ accessKeyId: z.string(), secretAccessKey: z.string() }).openapi("Credentials");
export const AccessKey = z.object({ accessKeyId: z.string(), createdAt: time }).openapi("AccessKey");

export const NewBucket = z.strictObject({ name: z.string().refine(isBucketName, BUCKET_NAME_RULE) });
export const Bucket = z
  .object({
    id: z.string(),
    name: z.string(),
    tenant: z.string(),
    versioning: z.enum(["Unversioned", "Enabled", "Suspended"]),
    createdAt: time,
  })
  .openapi("Bucket");

export const TenantQuota = z
  .strictObject({ totalMaxBytes: limit, totalMaxObjects: limit, maxBuckets: limit })
  .openapi("TenantQuota");
export const BucketQuota = z
  .strictObject({ maxBytes: limit, maxObjects: limit, maxBytesPerObject: limit })
  .openapi("BucketQuota");

const counters = {
  usedBytes: count,
  usedObjects: count,
  noncurrentBytes: count,
  partBytes: count,
  reservedBytes: count,
  reservedObjects: count,
  creditBytes: count,
  garbageBytes: count,
  availableBytes: count.nullable().describe("Null without a byte limit on this account."),
};
export const TenantStats = z.object({ tenant: z.string(), buckets: count, ...counters }).openapi("TenantStats");
export const BucketStats = z.object({ tenant: z.string(), bucket: z.string(), ...counters }).openapi("BucketStats");

export const UsageRow = z
  .object({
    day: z.iso.date(),
    tenant: z.string(),
    bucket: z.string(),
    bucketId: z.string(),
    storageClass: z.string(),
    byteSeconds: z.string().describe("A whole number, which may be past 2^53."),
    objectCountAvg: z.number(),
    objectCountMax: count,
    storedBytesDelta: z.int(),
    closingBytes: count,
    uploadsByKind: z.object({ image: count, audio: count, video: count, file: count }).partial(),
    writeRequests: count,
    readRequests: count,
    bytesIn: count,
    bytesOut: count,
    method: z.literal("exact"),
    final: z.boolean(),
    computedAt: time,
  })
  .openapi("UsageRow");

export const AuditRow = z
  .object({
    at: time,
    actor: z.string(),
    action: z.string(),
    resource: z.string(),
    before: z.unknown(),
    after: z.unknown(),
  })
  .openapi("AuditRow");

export const Maintenance = z
  .object({
    id: z.string(),
    job: z.string(),
    tenant: z.string(),
    failures: count,
    paused: z.boolean(),
    retryAt: time.nullable(),
    code: z.string().nullable(),
    updatedAt: time,
  })
  .openapi("Maintenance");

export const Problem = z
  .object({ title: z.string(), status: z.int(), code: z.string(), detail: z.string() })
  .openapi("Problem");

export const PageQuery = z.strictObject({
  cursor: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});

const day = z.iso.date("Write a day as YYYY-MM-DD").optional();
export const UsageQuery = PageQuery.extend({
  start: day.describe("Inclusive. By default, 30 days before `end`."),
  end: day.describe("Inclusive. By default, today."),
});

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next: z.string().nullable() });

export type Tenant = z.infer<typeof Tenant>;
export type NewTenant = z.input<typeof NewTenant>;
export type TenantChange = z.input<typeof TenantChange>;
export type Credentials = z.infer<typeof Credentials>;
export type AccessKey = z.infer<typeof AccessKey>;
export type Bucket = z.infer<typeof Bucket>;
export type TenantQuota = z.infer<typeof TenantQuota>;
export type BucketQuota = z.infer<typeof BucketQuota>;
export type TenantStats = z.infer<typeof TenantStats>;
export type BucketStats = z.infer<typeof BucketStats>;
export type UsageRow = z.infer<typeof UsageRow>;
export type AuditRow = z.infer<typeof AuditRow>;
export type Maintenance = z.infer<typeof Maintenance>;
export type Problem = z.infer<typeof Problem>;
