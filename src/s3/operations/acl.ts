// The bucket's tenant owns every object and has full control. The only other grant is READ for everyone.
import type { Action } from "../../access/actions.ts";
import { isPublished } from "../../access/sharing.ts";
import { PlimsollError } from "../../base/errors.ts";
import type { XmlNode } from "../../base/xml.ts";
import type { Acl } from "../../ledger/rows/access.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { admitAcl, cannedAclOf, unsupportedAcl, widerAclOf } from "../acl.ts";
import { type AuthorizedBucket, authorizeIn, sharingIn } from "../authorization.ts";
import { readOptionalXml } from "../body.ts";
import { type Call, onBucket, type Reply } from "../call.ts";
import { store } from "../configuration.ts";
import { ownerOf } from "../owner.ts";
import { renderDocument } from "../responder.ts";
import { findNamedObject } from "../versions.ts";

const ALL_USERS = "http://acs.amazonaws.com/groups/global/AllUsers";

const grantee = (type: string) => `<Grantee xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="${type}">`;

function aclReply(bucket: BucketRef, acl: Acl | null | undefined): Reply {
  const Owner = ownerOf(bucket);
  const Grant = [
    acl ? { Grantee: { URI: ALL_USERS }, Permission: "READ" } : undefined,
    { Grantee: Owner, Permission: "FULL_CONTROL" },
  ];
  const text = renderDocument({ AccessControlPolicy: { Owner, AccessControlList: { Grant } } })
    .replace("<Grantee><URI>", `${grantee("Group")}<URI>`)
    .replace("<Grantee>", grantee("CanonicalUser"));
  return { headers: { "content-type": "application/xml" }, body: Buffer.from(text) };
}

/** Whether a list of grants amounts to public-read. It throws unless it is that or private. */
function isPublicRead(policy: XmlNode, { tenantId }: BucketRef): boolean {
  const grants = policy
    .all("AccessControlList")
    .flatMap((list) => list.all("Grant"))
    .map((grant) => {
      const [to] = grant.all("Grantee");
      return { to: (to?.text("ID") ?? to?.text("URI"))?.trim(), permission: grant.text("Permission")?.trim() };
    });
  const others = grants.filter(({ to }) => to !== tenantId);
  if (others.some(({ to, permission }) => to !== ALL_USERS || permission !== "READ"))
    throw unsupportedAcl("grants to others, except READ to AllUsers");
  if (!grants.some(({ to, permission }) => to === tenantId && permission === "FULL_CONTROL"))
    throw unsupportedAcl("an ACL without FULL_CONTROL for the bucket's owner");
  return others.length > 0;
}

/** `reading` is what public-read would let everyone do, which the sender must be able to do itself. */
async function requestedAcl(
  call: Call,
  bucket: AuthorizedBucket,
  changing: Action,
  reading: Action,
): Promise<Acl | null> {
  const { request } = call;
  let name = widerAclOf(request);
  const policy = await readOptionalXml(call, "AccessControlPolicy");
  if ((policy === undefined) === (cannedAclOf(request) === undefined))
    throw new PlimsollError("InvalidRequest", "Send either x-amz-acl or an <AccessControlPolicy>.");
  if (policy && isPublicRead(policy, bucket)) name = "public-read";
  const sharing = await sharingIn(call, bucket);
  if (name) {
    const acl = admitAcl(name, bucket.isPublic, sharing);
    const target = { key: request.key || undefined, versionId: request.param("versionId") };
    // A condition on x-amz-acl holds for the same ACL in a body.
    if (policy) await authorizeIn(call, bucket, changing, { ...target, headers: { "x-amz-acl": acl } });
    await authorizeIn(call, bucket, reading, target);
    return acl;
  }
  // A 200 would leave a client believing that this is no longer public.
  if (isPublished(bucket.isPublic, sharing))
    throw new PlimsollError(
      "AccessControlListNotSupported",
      "The operator has made this bucket public, so no ACL can make any of it private. Use a Deny in its policy.",
    );
  return null;
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketAcl.html */
export const getBucketAcl = onBucket(async (call, bucket) => aclReply(bucket, (await sharingIn(call, bucket)).acl));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutBucketAcl.html */
export const putBucketAcl = onBucket(async (call, bucket) => {
  await store(call, bucket, "acl", await requestedAcl(call, bucket, "s3:PutBucketAcl", "s3:ListBucket"));
  return {};
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectAcl.html */
export const getObjectAcl = onBucket(async (call, bucket) =>
  aclReply(bucket, (await findNamedObject(call, bucket)).acl),
);

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutObjectAcl.html */
export const putObjectAcl = onBucket(async (call, bucket) => {
  const { request, objects } = call;
  const changing = request.param("versionId") === undefined ? "s3:PutObjectAcl" : "s3:PutObjectVersionAcl";
  const acl = await requestedAcl(call, bucket, changing, "s3:GetObject");
  const { versionId } = await findNamedObject(call, bucket);
  await objects.committer.submit(
    "setObjectAcl",
    bucket.tenantId,
    {
      bucketId: bucket.bucketId,
      key: request.key,
      versionId,
      acl,
    },
    { revokes: !acl },
  );
  return {};
});
