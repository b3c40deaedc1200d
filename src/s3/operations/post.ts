import { PlimsollError } from "../../base/errors.ts";
import { encodeQuery } from "../../base/sigv4.ts";
import { XmlNode } from "../../base/xml.ts";
import { toggleMask } from "../../content/encryption/key.ts";
import type { ObjectTarget } from "../../objects/intake.ts";
import { storeUnsized } from "../../objects/unsized.ts";
import { authorizedBucket } from "../authorization.ts";
import { claimedMd5 } from "../body.ts";
import { type Handler, locationOf, type Reply } from "../call.ts";
import { checksumInHeaders, objectChecksumHeaders, requestedAlgorithm } from "../checksums.ts";
import { quoted } from "../conditions.ts";
import { descriptionOf } from "../description.ts";
import type { Form } from "../form.ts";
import { checkPolicy, type SizeRange } from "../form-policy.ts";
import { screenHeaders } from "../protections.ts";
import { checkKey } from "../request.ts";
import { tagsInDocument, tagsInHeaders } from "../tags.ts";
import { settleTarget } from "../target.ts";
import { writtenHeaders } from "../written.ts";

/** https://docs.aws.amazon.com/AmazonS3/latest/API/RESTObjectPOST.html */
export const postObject: Handler = async (call, action) => {
  const { request, form, objects } = call;
  if (!form) throw new PlimsollError("MethodNotAllowed", "A POST to a bucket must be multipart/form-data.");
  const key = form.fields.get("key");
  if (!key) throw new PlimsollError("InvalidArgument", "The form needs the field key, before its file.");
  checkKey(key);
  const range = checkPolicy(form.fields, request.bucketName, call.clock.signingMs());
  screenHeaders(form);
  const tagging = form.fields.get("tagging");
  const tags = tagging ? tagsInDocument(XmlNode.parse(Buffer.from(tagging)), "object") : tagsInHeaders(form);
  const bucket = await authorizedBucket(call, action, { bucketName: request.bucketName, key, tags });
  const target: ObjectTarget = { bucket, key, isForm: true, ...descriptionOf(form), tags };
  await settleTarget(call, target);
  const claimed = checksumInHeaders(form);
  checkNotTooLarge(form.leastFileBytes, range);

  const written = await storeUnsized(objects, target, {
    open: () => within(range, form.file()),
    leastBytes: form.leastFileBytes,
    checksumAlgorithm: claimed?.algorithm ?? requestedAlgorithm(form),
    claims: { md5: claimedMd5(form.fields.get("content-md5")), checksum: claimed?.value },
  });
  const stored = { Location: locationOf(call, key), Bucket: bucket.name, Key: key, ETag: quoted(written.etag) };
  const { headers, ...reply } = successOf(form, stored);
  return {
    ...reply,
    headers: {
      etag: stored.ETag,
      ...(await writtenHeaders(call, bucket, key, written)),
      ...objectChecksumHeaders(toggleMask(target.cipherKey, written)),
      ...headers,
    },
  };
};

function checkNotTooLarge(sizeBytes: number, { maxBytes }: SizeRange): void {
  if (sizeBytes > maxBytes)
    throw new PlimsollError("EntityTooLarge", `The form's policy allows a file of at most ${maxBytes} bytes.`);
}

async function* within(range: SizeRange, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let sizeBytes = 0;
  for await (const chunk of chunks) {
    sizeBytes += chunk.length;
    checkNotTooLarge(sizeBytes, range);
    yield chunk;
  }
  if (sizeBytes < range.minBytes)
    throw new PlimsollError("EntityTooSmall", `The form's policy needs a file of at least ${range.minBytes} bytes.`);
}

/** As in S3, an address or a status that makes no sense is ignored. */
function successOf({ fields }: Form, stored: Record<"Location" | "Bucket" | "Key" | "ETag", string>): Reply {
  const redirect = fields.get("success_action_redirect") ?? fields.get("redirect") ?? "";
  if (/^https?:/i.test(redirect) && URL.canParse(redirect)) {
    const url = new URL(redirect);
    const outcome = Object.entries({ bucket: stored.Bucket, key: stored.Key, etag: stored.ETag });
    url.search = [url.search, ...outcome.map((pair) => encodeQuery([pair]))].filter(Boolean).join("&");
    return { status: 303, headers: { location: url.href } };
  }
  const status = fields.get("success_action_status");
  const headers = { location: stored.Location };
  if (status === "201") return { status: 201, headers, xml: { PostResponse: stored } };
  return { status: status === "200" ? 200 : 204, headers };
}
