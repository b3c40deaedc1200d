// A bucket's policy, and what blocks public access to it.

import { checkPolicySize, policyTextOf } from "../../access/policy/document.ts";
import { parsePolicy } from "../../access/policy/parse.ts";
import { checkKeyMayGrant, checkNewPolicy, isOpenToEveryone } from "../../access/sharing.ts";
import { PlimsollError } from "../../base/errors.ts";
import { inSlice } from "../../base/slices.ts";
import { readWhole } from "../../content/payload.ts";
import { sharingIn } from "../authorization.ts";
import { payloadOf, readXml } from "../body.ts";
import { onBucket } from "../call.ts";
import { deleting, getting, store } from "../configuration.ts";

const BLOCKS = ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"];

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutBucketPolicy.html */
export const putBucketPolicy = onBucket(async (call, bucket) => {
  const payload = payloadOf(call);
  checkPolicySize(payload.sizeBytes);
  const text = policyTextOf((await readWhole(payload)).bytes);
  const policy = await inSlice(call.signed.tenantId, () => parsePolicy(text, bucket.name));
  checkKeyMayGrant(call.signed.caller.scope, policy);
  await checkNewPolicy(call.objects.catalog.session, bucket.tenantId, await sharingIn(call, bucket), policy);
  await store(call, bucket, "policy", text);
  return { status: 204 };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketPolicy.html */
export const getBucketPolicy = onBucket(async (call, bucket) => {
  const { policyText } = await sharingIn(call, bucket);
  if (policyText === undefined) throw new PlimsollError("NoSuchBucketPolicy");
  return { headers: { "content-type": "application/json" }, body: Buffer.from(policyText) };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteBucketPolicy.html */
export const deleteBucketPolicy = deleting("policy");

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketPolicyStatus.html */
export const getBucketPolicyStatus = onBucket(async (call, bucket) => ({
  xml: { PolicyStatus: { IsPublic: isOpenToEveryone(bucket, await sharingIn(call, bucket)) } },
}));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutPublicAccessBlock.html */
export const putPublicAccessBlock = onBucket(async (call, bucket) => {
  const xml = await readXml(call, "PublicAccessBlockConfiguration");
  const unknown = xml.childNames.find((name) => !BLOCKS.includes(name));
  if (unknown)
    throw new PlimsollError("MalformedXML", `There is no <${unknown}>. The blocks are ${BLOCKS.join(", ")}.`);
  function isSet(name: string): boolean {
    const text = xml.text(name)?.trim().toLowerCase() ?? "false";
    if (text !== "true" && text !== "false")
      throw new PlimsollError("MalformedXML", `<${name}> must be true or false.`);
    return text === "true";
  }
  await store(call, bucket, "publicAccessBlock", {
    blockPublicAcls: isSet("BlockPublicAcls"),
    ignorePublicAcls: isSet("IgnorePublicAcls"),
    blockPublicPolicy: isSet("BlockPublicPolicy"),
    restrictPublicBuckets: isSet("RestrictPublicBuckets"),
  });
  return {};
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetPublicAccessBlock.html */
export const getPublicAccessBlock = getting("publicAccessBlock", "NoSuchPublicAccessBlockConfiguration", (block) => ({
  PublicAccessBlockConfiguration: {
    BlockPublicAcls: block.blockPublicAcls,
    IgnorePublicAcls: block.ignorePublicAcls,
    BlockPublicPolicy: block.blockPublicPolicy,
    RestrictPublicBuckets: block.restrictPublicBuckets,
  },
}));

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeletePublicAccessBlock.html */
export const deletePublicAccessBlock = deleting("publicAccessBlock");
