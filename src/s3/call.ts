import { PlimsollError } from "../base/errors.ts";
import type { XmlFields } from "../base/xml.ts";
import type { BucketRef } from "../db/queries/catalog.ts";
import type { Terms } from "../identity/gate.ts";
import type { Objects } from "../objects/objects.ts";
import type { S3Request } from "./request.ts";
import type { Responder } from "./responder.ts";
import type { Signed } from "./signed.ts";

/** An authenticated request, and the means to carry it out. */
export interface Call {
  request: S3Request;
  signed: Signed;
  terms: Terms;
  objects: Objects;
  responder: Responder;
  /** Where clients reach this gateway. */
  origin: string;
  /** The client sent `Expect: 100-continue`, and `goAhead` answers it. */
  awaitsGoAhead: boolean;
  goAhead(): void;
}

export type Headers = Record<string, string | number | undefined>;

export interface Reply {
  status?: number;
  headers?: Headers;
  /** A document, under the name of its root. */
  xml?: XmlFields;
  body?: Uint8Array;
}

/** It returns nothing if it has sent its reply itself. */
export type Operation = (call: Call) => Promise<Reply | undefined>;

/** A tenant reaches its own buckets, and no others. */
export async function ownBucket({ objects, signed }: Call, name: string): Promise<BucketRef> {
  const bucket = await objects.catalog.bucketNamed(name);
  if (bucket.tenantId !== signed.tenantId)
    throw new PlimsollError("AccessDenied", `The bucket "${name}" belongs to another tenant.`);
  return bucket;
}

export const onBucket =
  (run: (call: Call, bucket: BucketRef) => Promise<Reply | undefined>): Operation =>
  async (call) =>
    run(call, await ownBucket(call, call.request.bucketName));

/** A read of a bucket as a whole is counted under the default storage class. */
export const readingBucket = (run: (call: Call, bucket: BucketRef) => Promise<Reply>): Operation =>
  onBucket(async (call, bucket) => {
    const reply = await run(call, bucket);
    call.objects.reads.count(bucket, "STANDARD", 1, 0);
    return reply;
  });

export const ownerOf = ({ tenantId }: { tenantId: string }): XmlFields => ({ ID: tenantId, DisplayName: tenantId });
