import { toggleMask } from "../../content/encryption/key.ts";
import type { ObjectTarget } from "../../objects/intake.ts";
import { storeUnsized } from "../../objects/unsized.ts";
import { payloadOf, unsizedOf } from "../body.ts";
import { type Call, onBucket } from "../call.ts";
import { objectChecksumHeaders } from "../checksums.ts";
import { quoted } from "../conditions.ts";
import { targetOf } from "../target.ts";
import { writtenHeaders } from "../written.ts";

/** https://docs.aws.amazon.com/AmazonS3/latest/API/API_PutObject.html */
export const putObject = onBucket(async (call, bucket) => {
  const { request } = call;
  const target = await targetOf(call, bucket);
  const unsized = unsizedOf(call);
  const written = await (unsized ? storeUnsized(call.objects, target, unsized) : storeSized(call, target));
  const headers = await writtenHeaders(call, bucket, request.key, written);
  return {
    headers: {
      etag: quoted(written.etag),
      ...headers,
      ...objectChecksumHeaders(toggleMask(target.cipherKey, written)),
    },
  };
});

async function storeSized(call: Call, target: ObjectTarget) {
  const { intake, stores } = call.objects;
  const place = await stores.placeFor(target.storageClass);
  const payload = payloadOf(call);
  payload.cipherKey = target.cipherKey;
  return intake.storeObject(target, await intake.sourceOf(target.bucket.tenantId, payload, "put", "object", place));
}
