import { PlimsollError } from "../../base/errors.ts";
import { inSlice, mapInSlices } from "../../base/slices.ts";
import {
  currentExpiry,
  type LifecycleRule,
  MINIMUM_SIZES,
  type Subject,
  uploadExpiry,
} from "../../features/lifecycle/rules.ts";
import { saveRules } from "../../features/lifecycle/save.ts";
import type { BucketRef } from "../../objects/catalog.ts";
import { readXml } from "../body.ts";
import { type Call, type Headers, onBucket } from "../call.ts";
import { deleting } from "../configuration.ts";
import { planOfOwner } from "../description.ts";
import { ruleFields, rulesIn } from "../lifecycle-rules.ts";

const MINIMUM_SIZE = "x-amz-transition-default-minimum-object-size";

function minimumSizeOf({ request }: Call) {
  const header = request.header(MINIMUM_SIZE);
  const minimumSize = MINIMUM_SIZES.find((name) => name === header);
  if (header && !minimumSize)
    throw new PlimsollError("InvalidArgument", `${MINIMUM_SIZE} must be ${MINIMUM_SIZES.join(" or ")}.`);
  return minimumSize;
}

/** Terraform waits until it reads this back. S3's default is left out only where it would be untrue of a transition. */
function minimumSizeHeader(rules: LifecycleRule[]): Headers {
  const movesAnySize = rules.some(
    (rule) => (rule.transitions ?? rule.noncurrentTransitions) && (rule.aboveBytes ?? rule.belowBytes) === undefined,
  );
  return { [MINIMUM_SIZE]: rules[0]?.minimumSize ?? (movesAnySize ? undefined : "all_storage_classes_128K") };
}

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutBucketLifecycleConfiguration.html */
export const putBucketLifecycle = onBucket(async (call, bucket) => {
  const minimumSize = minimumSizeOf(call);
  const { tenantId } = call.signed;
  const listed = await rulesIn(tenantId, await readXml(call, "LifecycleConfiguration"));
  const rules = listed.map((rule) => ({ ...rule, minimumSize }));
  const plan = await planOfOwner(call, bucket);
  await inSlice(tenantId, () => saveRules(call.objects, bucket, plan, { rules }));
  return { headers: minimumSizeHeader(rules) };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetBucketLifecycleConfiguration.html */
export const getBucketLifecycle = onBucket(async (call, bucket) => {
  const rules = await rulesOf(call, bucket);
  if (!rules[0]) throw new PlimsollError("NoSuchLifecycleConfiguration");
  return {
    headers: minimumSizeHeader(rules),
    xml: { LifecycleConfiguration: { Rule: await mapInSlices(call.responder.tenantId, rules, ruleFields) } },
  };
});

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_DeleteBucketLifecycle.html */
export const deleteBucketLifecycle = deleting("lifecycle");

const rulesOf = async ({ objects }: Call, bucket: BucketRef) =>
  (await objects.catalog.configurations.get(bucket, "lifecycle")) ?? [];

/** Tells when a current object will expire. */
export async function expirationHeaders(call: Call, bucket: BucketRef, object: Subject): Promise<Headers | undefined> {
  const rules = await rulesOf(call, bucket);
  const expiry = await inSlice(bucket.tenantId, () => currentExpiry(rules, object));
  return (
    expiry && {
      "x-amz-expiration": `expiry-date="${new Date(expiry.atMs).toUTCString()}", rule-id="${encodeURIComponent(expiry.ruleId)}"`,
    }
  );
}

/** Tells when an open upload will be aborted. */
export async function abortHeaders(
  call: Call,
  bucket: BucketRef,
  upload: { key: string; createdAtMs: number },
): Promise<Headers | undefined> {
  const rules = await rulesOf(call, bucket);
  const expiry = await inSlice(bucket.tenantId, () => uploadExpiry(rules, upload));
  return (
    expiry && {
      "x-amz-abort-date": new Date(expiry.atMs).toUTCString(),
      "x-amz-abort-rule-id": encodeURIComponent(expiry.ruleId),
    }
  );
}
