import { z } from "@hono/zod-openapi";
import { matching } from "../../api/input.ts";
import { endpoint, keyPart, region } from "../../api/schemas/buckets-elsewhere.ts";
import { keyText } from "../../api/schemas/keys.ts";
import { bucketName, count, tenantName, time } from "../../api/schemas.ts";

const AdoptionSource = z.strictObject({
  bucket: matching(/^[\w.:-]{1,255}$/, "This is not a bucket's name"),
  prefix: keyText.refine((prefix) => prefix === "" || prefix.endsWith("/"), "A prefix ends with a slash").default(""),
  endpoint: endpoint.optional().describe("By default, AWS."),
  region: region.default("us-east-1"),
  credentials: z
    .strictObject({ accessKeyId: keyPart, secretAccessKey: keyPart })
    .optional()
    .describe("Kept encrypted. Without them, the server's AWS credential chain."),
});

const request = {
  bucket: bucketName,
  tenant: tenantName.optional().describe("With it, the tenant and the bucket are created if need be."),
  source: AdoptionSource,
  keepPrefix: z.boolean().default(false).describe("Keys keep the source's prefix."),
  tags: z.boolean().default(true).describe("Brings each version's tags, at the cost of one request to the source."),
};

export const FolderQuery = z.strictObject({
  source: AdoptionSource,
  by: keyText.min(1).describe("Where a key below the source's prefix names its tenant, such as `{tenant}/`."),
});

export const TenantFolders = z
  .object({
    folders: z.array(
      z.object({
        tenant: z.string(),
        prefix: z.string(),
        wildcards: z.array(z.string()).describe("The folder that each `*` of the pattern stands for."),
      }),
    ),
    others: z.array(z.string()).describe("Up to 20 of the keys and folders beside them, which are no tenant's."),
  })
  .openapi("TenantFolders");

export const AdoptionQuery = z.strictObject({
  ...request,
  count: z.boolean().default(true).describe("Lists the source, to count what would change."),
});
export const NewAdoption = z.strictObject({
  ...request,
  overLimits: z.boolean().default(false).describe("Adopts all, though that takes an account past a limit."),
});
export const AdoptionRelease = z.strictObject({
  bucket: z
    .union([bucketName, matching(/^s3:\/\/[\w.:-]{1,255}(\/.{0,1024})?$/s, "This is not s3://bucket/prefix")])
    .describe("Its name or, once it is deleted, the address of its source."),
  dryRun: z.boolean().default(false),
});

const Amount = z.object({ objects: count, bytes: count, deleteMarkers: count }).openapi("AdoptionAmount");

export const AdoptionTally = z
  .object({
    inSource: Amount,
    new: Amount,
    changed: Amount.describe("Written again in the source."),
    missing: Amount.describe("Deleted in the source, and so dropped from the bucket."),
    conflict: Amount.describe("Left out, because the key has since been written through Plimsoll."),
    unusable: Amount.describe("Left out, because the key holds a NUL."),
    samples: z.array(
      z.object({ kind: z.enum(["new", "changed", "missing", "conflict", "unusable"]), key: z.string() }),
    ),
  })
  .openapi("AdoptionTally");

export const AdoptionPlan = z
  .object({
    tenant: z.string(),
    createsTenant: z.boolean(),
    createsBucket: z.boolean(),
    catchesUp: z.boolean().describe("The bucket has adopted this source before."),
    versioning: z.enum(["Unversioned", "Enabled", "Suspended"]),
    canDelete: z.boolean().describe("False if the source refuses a deletion with this key."),
    leftBehind: z.array(z.string()).describe("Settings of the source that are not taken over."),
    tally: AdoptionTally.nullable(),
  })
  .openapi("AdoptionPlan");

export const ReleasedAdoption = z.object({ source: z.string(), released: Amount }).openapi("ReleasedAdoption");

export const Adoption = z
  .object({
    bucket: z.string().nullable().describe("Null once it is deleted, while its originals are still being."),
    tenant: z.string(),
    source: z.string(),
    endpoint: z.string().nullable(),
    region: z.string(),
    accessKeyId: z.string().nullable(),
    keepPrefix: z.boolean(),
    createdAt: time,
    caughtUpAt: time.nullable().describe("When a run last went through the whole source."),
  })
  .openapi("Adoption");

export const AdoptionHistoryQuery = z.strictObject({ tenant: tenantName });
export const AdoptionHistory = z
  .object({
    wasDeleted: z.boolean().describe("A tenant of this name has been deleted or purged."),
    revokedKeys: z.array(z.string()).describe("The ids of the keys that the present tenant has had revoked."),
    adoptedBuckets: z.array(z.string()).describe("Its buckets that have ever adopted a source."),
  })
  .openapi("AdoptionHistory");

export type AdoptionHistory = z.infer<typeof AdoptionHistory>;
export type Adoption = z.infer<typeof Adoption>;
export type AdoptionAmount = z.infer<typeof Amount>;
export type AdoptionPlan = z.infer<typeof AdoptionPlan>;
export type AdoptionQuery = z.input<typeof AdoptionQuery>;
export type AdoptionTally = z.infer<typeof AdoptionTally>;
export type FolderQuery = z.input<typeof FolderQuery>;
export type TenantFolders = z.infer<typeof TenantFolders>;
export type NewAdoption = z.input<typeof NewAdoption>;
export type ReleasedAdoption = z.infer<typeof ReleasedAdoption>;
