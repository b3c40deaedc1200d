// What a client says about an object that it writes.

import { PlimsollError } from "../base/errors.ts";
import { KEPT_HEADERS, MAX_METADATA_BYTES, METADATA, withoutChunking } from "../content/kept-headers.ts";
import { decodeMetadata } from "../content/metadata.ts";
import type { Description, Plan } from "../ledger/rows.ts";
import { isStorageClass, STORAGE_CLASSES } from "../ledger/storage-classes.ts";
import type { BucketRef } from "../objects/catalog.ts";
import { classOfWrite } from "../objects/classes.ts";
import { cannedAclOf } from "./acl.ts";
import type { Call } from "./call.ts";
import { lockInHeaders } from "./locks.ts";
import type { HasHeaders } from "./request.ts";
import { tagsInHeaders } from "./tags.ts";

const MAX_HEADERS_BYTES = 8192;
/** Only a website endpoint would act on it, so it is stored and returned like any other header. */
const REDIRECT = "x-amz-website-redirect-location";

export function descriptionOf(request: HasHeaders): Description {
  const storageClass = request.header("x-amz-storage-class") || "STANDARD";
  if (!isStorageClass(storageClass)) {
    throw new PlimsollError(
      "InvalidStorageClass",
      `"${storageClass}" is not a storage class. Use one of ${STORAGE_CLASSES.join(", ")}.`,
    );
  }
  const headers: Record<string, string> = {};
  let [metadataBytes, headersBytes] = [0, 0];
  for (const name in request.headers) {
    const isMetadata = name.startsWith(METADATA);
    if (!isMetadata && !KEPT_HEADERS.has(name) && name !== REDIRECT) continue;
    const sent = request.header(name) ?? "";
    const value = isMetadata ? decodeMetadata(sent) : name === "content-encoding" ? withoutChunking(sent) : sent;
    if (isMetadata) metadataBytes += name.length - METADATA.length + value.length;
    headersBytes += name.length + value.length;
    if (isMetadata || value) headers[name] = value;
  }
  if (metadataBytes > MAX_METADATA_BYTES) throw new PlimsollError("MetadataTooLarge");
  if (headersBytes > MAX_HEADERS_BYTES) throw new PlimsollError("RequestHeaderSectionTooLarge");
  return {
    storageClass,
    headers,
    tags: tagsInHeaders(request),
    acl: cannedAclOf(request) === "public-read" ? "public-read" : null,
    lock: lockInHeaders(request),
  };
}

/** The headers of a copy that keeps its source's metadata. As in S3, a redirect is the request's, never the source's. */
export function copiedHeaders({ headers: asked }: Description, source: Description): Description["headers"] {
  const { [REDIRECT]: _, ...headers } = source.headers;
  return asked[REDIRECT] ? { ...headers, [REDIRECT]: asked[REDIRECT] } : headers;
}

/** The plan of a bucket's owner, who pays for what is stored there. */
export const planOfOwner = async ({ gate, terms }: Call, { tenantId }: BucketRef): Promise<Plan | undefined> =>
  (terms?.tenantId === tenantId ? terms : await gate.terms.get(tenantId)).plan;

/** Gives a write the class that its bucket's owner gets for the one that it names. */
export async function settleClass(call: Call, bucket: BucketRef, description: Description): Promise<void> {
  const plan = await planOfOwner(call, bucket);
  description.storageClass = await classOfWrite(call.objects.stores, plan, description.storageClass);
}
