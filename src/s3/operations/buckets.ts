import { rfc3339 } from "../../base/clock.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { listBuckets as bucketsOf } from "../../db/queries/accounts.ts";
import { reachesBucket } from "../../identity/scope.ts";
import { BUCKET_NAME_RULE, isBucketName } from "../../objects/bucket-name.ts";
import { readXml } from "../body.ts";
import { type Operation, onBucket, ownerOf } from "../call.ts";
import { notImplemented } from "../protections.ts";

const MAX_BUCKETS_PER_PAGE = 10_000;
const ALL = Number.MAX_SAFE_INTEGER - 1;

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListBuckets.html */
export const listBuckets: Operation = async ({ request, signed, objects }) => {
  const prefix = request.param("prefix");
  const after = request.param("continuation-token") ?? "";
  // A client that asks for no pages would not look for a second one.
  const pageSize = request.integerParam("max-buckets", 1, MAX_BUCKETS_PER_PAGE) ?? ALL;
  const { tenantId, scope } = signed.caller;
  // A scope applies before paging, or a continuation token could name a bucket that the key may not see.
  const owned = await bucketsOf(
    objects.catalog.session,
    { tenantId, prefix },
    after,
    scope?.buckets ? ALL + 1 : pageSize + 1,
  );
  const found = owned.filter(({ name }) => reachesBucket(scope, name));
  const page = found.slice(0, pageSize);
  return {
    xml: {
      ListAllMyBucketsResult: {
        Owner: ownerOf(signed),
        Buckets: {
          Bucket: page.map((bucket) => ({ Name: bucket.name, CreationDate: rfc3339(bucket.createdAtMs) })),
        },
        Prefix: prefix,
        ContinuationToken: found.length > pageSize ? page.at(-1)?.name : undefined,
      },
    },
  };
};

/** There is one region, so a location in the body is ignored. https://docs.aws.amazon.com/AmazonS3/latest/API/API_CreateBucket.html */
export const createBucket: Operation = async ({ request, signed, objects }) => {
  const name = request.bucketName;
  if (!isBucketName(name)) throw new PlimsollError("InvalidBucketName", BUCKET_NAME_RULE);
  await objects.committer.submit("createBucket", signed.tenantId, { bucketId: randomId(), name }).catch((error) => {
    // As in us-east-1, where clients count on being able to create their bucket again.
    if (!hasCode(error, "BucketAlreadyOwnedByYou")) throw error;
  });
  return { headers: { location: `/${name}` } };
};

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_HeadBucket.html */
export const headBucket = onBucket(async () => ({}));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteBucket.html */
export const deleteBucket = onBucket(async ({ objects }, { tenantId, bucketId }) => {
  await objects.committer.submit("deleteBucket", tenantId, { bucketId });
  return { status: 204 };
});

/** Empty means us-east-1. https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketLocation.html */
export const getBucketLocation = onBucket(async () => ({ xml: { LocationConstraint: "" } }));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketVersioning.html */
export const getBucketVersioning = onBucket(async (_, { versioning }) => ({
  xml: { VersioningConfiguration: { Status: versioning === "Unversioned" ? undefined : versioning } },
}));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutBucketVersioning.html */
export const putBucketVersioning = onBucket(async (call, { tenantId, bucketId }) => {
  const configuration = await readXml(call, "VersioningConfiguration");
  if ((configuration.text("MfaDelete") ?? configuration.text("MFADelete"))?.trim() === "Enabled")
    throw notImplemented("MFA delete");
  const versioning = configuration.requiredText("Status").trim();
  if (versioning !== "Enabled" && versioning !== "Suspended")
    throw new PlimsollError("MalformedXML", "<Status> must be Enabled or Suspended.");
  await call.objects.committer.submit("setVersioning", tenantId, { bucketId, versioning });
  return {};
});
