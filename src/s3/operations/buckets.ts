import { authorize, isAllowed } from "../../access/authorize.ts";
import { deleteEmptyBucket } from "../../accounts/delete-bucket.ts";
import { bucketPages } from "../../accounts/queries.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { rfc3339 } from "../../base/time.ts";
import { BUCKET_NAME_RULE, isBucketName } from "../../ledger/bucket-name.ts";
import type { NewConfiguration } from "../../ledger/configurations.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { admitAcl, widerAclOf } from "../acl.ts";
import { authorizedBucket } from "../authorization.ts";
import { readOptionalXml, readXml } from "../body.ts";
import { type Call, type Handler, onBucket } from "../call.ts";
import { ownerOf } from "../owner.ts";
import { notImplemented, refuseElements } from "../protections.ts";
import { tagsIn } from "../tags.ts";
import { ownershipNamed } from "./ownership.ts";

const MAX_BUCKETS_PER_PAGE = 10_000;
const DEFAULT_REGION = "us-east-1";

export const regionOf = ({ region }: BucketRef) => region ?? DEFAULT_REGION;

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListBuckets.html */
export const listBuckets: Handler = async ({ request, signed, objects }, action) => {
  authorize(signed, action, {});
  const prefix = request.param("prefix");
  const region = request.param("bucket-region");
  const after = request.param("continuation-token") ?? "";
  // A client that sends no paging parameters would not ask for a second page.
  const pageSize = request.integerParam("max-buckets", 1, MAX_BUCKETS_PER_PAGE) ?? Infinity;
  const { tenantId } = signed.caller;
  // A scope applies before paging, or a continuation token could name a bucket that the key may not see.
  const found: { Name: string; CreationDate: string; BucketRegion: string }[] = [];
  for await (const owned of bucketPages(objects.catalog.session, { tenantId, prefix }, after)) {
    for (const bucket of owned)
      if (
        isAllowed(signed, "plimsoll:HeadBucket", { bucketName: bucket.name }) &&
        (!region || region === regionOf(bucket))
      )
        found.push({ Name: bucket.name, CreationDate: rfc3339(bucket.createdAtMs), BucketRegion: regionOf(bucket) });
    if (found.length > pageSize) break;
  }
  const page = found.slice(0, pageSize);
  return {
    xml: {
      ListAllMyBucketsResult: {
        Owner: ownerOf(signed),
        Buckets: { Bucket: page },
        Prefix: prefix,
        ContinuationToken: found.length > pageSize ? page.at(-1)?.Name : undefined,
      },
    },
  };
};

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_CreateBucket.html */
export const createBucket: Handler = async (call, action) => {
  const { request, signed, objects } = call;
  const name = request.bucketName;
  const reply = { headers: { location: `/${name}` } };
  const resource = { bucketName: name };
  // A key that is limited to prefixes creates no bucket. But rclone creates its bucket before it uploads, so if the
  // bucket exists and the key may write in it, that is no error.
  const hasObjectLock = asksForObjectLock(call);
  if (!hasObjectLock && !isAllowed(signed, action, resource) && (await existsAndIsWritable(call, name))) return reply;
  authorize(signed, action, resource);
  if (hasObjectLock) authorize(signed, "s3:PutBucketObjectLockConfiguration", resource);
  if (!isBucketName(name)) throw new PlimsollError("InvalidBucketName", BUCKET_NAME_RULE);
  const bucket = { bucketId: randomId(), name, hasObjectLock, ...(await optionsOf(call)) };
  await objects.committer.submit("createBucket", signed.tenantId, bucket).catch(async (error) => {
    // As in us-east-1, where clients count on being able to create their bucket again.
    if (!hasCode(error, "BucketAlreadyOwnedByYou")) throw error;
    if (hasObjectLock && !(await objects.catalog.bucketNamed(name)).objectLock)
      throw new PlimsollError(
        "BucketAlreadyOwnedByYou",
        "You already have this bucket, without Object Lock. Turn that on with PutObjectLockConfiguration.",
      );
  });
  return reply;
};

function asksForObjectLock({ request }: Call): boolean {
  const value = request.header("x-amz-bucket-object-lock-enabled")?.toLowerCase() ?? "false";
  if (value !== "true" && value !== "false")
    throw new PlimsollError("InvalidArgument", "x-amz-bucket-object-lock-enabled must be true or false.");
  return value === "true";
}

const existsAndIsWritable = (call: Call, bucketName: string): Promise<boolean> =>
  authorizedBucket(call, "s3:PutObject", { bucketName }).then(
    () => true,
    (error) => (hasCode(error, "NoSuchBucket") ? false : Promise.reject(error)),
  );

async function optionsOf(call: Call) {
  const xml = await readOptionalXml(call, "CreateBucketConfiguration").catch((error) => {
    if (!hasCode(error, "MalformedXML")) throw error;
    // PUT /photo.jpg to a host that is not known to name a bucket reads as a CreateBucket.
    const hint =
      "If this was meant to store an object, use path-style addresses, or have the operator set PLIMSOLL_DOMAINS.";
    throw new PlimsollError(
      "MalformedXML",
      `The body of a CreateBucket must be a <CreateBucketConfiguration>. ${hint}`,
    );
  });
  refuseElements(xml, ["Location", "Bucket"], "directory buckets");
  const region = xml?.text("LocationConstraint")?.trim() || undefined;
  if (region && !/^[!-~]{1,64}$/.test(region))
    throw new PlimsollError("InvalidArgument", "A location has up to 64 ASCII characters, and no spaces.");
  const configurations: NewConfiguration[] = [];
  const [tagged] = xml?.all("Tags") ?? [];
  const tags = tagged && tagsIn(tagged, "bucket");
  if (tags) configurations.push({ kind: "tagging", document: tags, revision: randomId() });
  const ownership = call.request.header("x-amz-object-ownership");
  if (ownership) configurations.push({ kind: "ownership", document: ownershipNamed(ownership), revision: randomId() });
  const aclName = widerAclOf(call.request);
  if (aclName) {
    const sharing = { mayPublish: call.terms?.mayPublish ?? false, disablesAcls: ownership === "BucketOwnerEnforced" };
    // As in `putBucketAcl`, a key cannot let everyone do what it may not.
    authorize(call.signed, "s3:ListBucket", { bucketName: call.request.bucketName });
    configurations.push({ kind: "acl", document: admitAcl(aclName, false, sharing), revision: randomId() });
  }
  return { region: region === DEFAULT_REGION ? undefined : region, configurations };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteBucket.html */
export const deleteBucket = onBucket(async ({ objects }, { tenantId, bucketId }) => {
  await deleteEmptyBucket({ reader: objects.catalog.session, committer: objects.committer }, { tenantId, bucketId });
  return { status: 204 };
});

/** Empty means us-east-1. https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketLocation.html */
export const getBucketLocation = onBucket(async (_, { region }) => ({ xml: { LocationConstraint: region ?? "" } }));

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
