// What a request is given before it has shown a signature, or without one: CORS headers, and what is public.

import type { Gate } from "../access/gate.ts";
import { Caller } from "../access/keyring.ts";
import { Recent } from "../access/recent.ts";
import { hasCode, PlimsollError } from "../base/errors.ts";
import { UNSIGNED_PAYLOAD } from "../base/sigv4.ts";
import { inSlice } from "../base/slices.ts";
import type { BucketRef, Catalog } from "../objects/catalog.ts";
import type { Headers } from "./call.ts";
import { allowedBy, VARY } from "./cors.ts";
import type { S3Request } from "./request.ts";
import type { Signed } from "./signed.ts";

/** The anonymous caller. It belongs to no tenant, and so owns no bucket. */
const NOBODY = new Caller("", { accessKeyId: "", secretAccessKey: "" }, null, Infinity);
export const ANONYMOUS: Signed = { tenantId: NOBODY.tenantId, caller: NOBODY, payloadHash: UNSIGNED_PAYLOAD };

/** Finds the buckets that unsigned requests may use. They are cached, so that no flood reaches the database. */
export class AnonymousAccess {
  readonly #buckets = new Recent((name) => this.#load(name));

  constructor(
    private readonly catalog: Catalog,
    private readonly gate: Gate,
  ) {}

  async corsHeaders(request: S3Request, mayLookUp: boolean): Promise<Headers | undefined> {
    const bucket = await this.#buckets.find(request.bucketName, mayLookUp);
    const rules = bucket && (await this.catalog.configurations.get(bucket, "cors"));
    return rules && { ...(await inSlice(bucket.tenantId, () => allowedBy(rules, request))), vary: VARY };
  }

  /** Lets in a preflight that a rule allows, and a read in a bucket that may be public, whose operation then checks the rest. */
  async admit(request: S3Request, mayLookUp: boolean): Promise<Signed> {
    const { method, bucketName } = request;
    if (method === "OPTIONS") {
      if (!request.header("origin") || !request.header("access-control-request-method"))
        throw new PlimsollError(
          "InvalidRequest",
          "OPTIONS needs the headers Origin and Access-Control-Request-Method.",
        );
      if ((await this.corsHeaders(request, mayLookUp))?.["access-control-allow-origin"]) return ANONYMOUS;
      throw new PlimsollError("AccessForbidden");
    }
    const isRead = bucketName !== "" && (method === "GET" || method === "HEAD");
    const bucket = isRead && (await this.#buckets.find(bucketName, mayLookUp));
    if (bucket && (await this.#mayBePublic(bucket))) return ANONYMOUS;
    throw new PlimsollError("AccessDenied", "The request is not signed.");
  }

  async #load(name: string): Promise<BucketRef | undefined> {
    const bucket = await this.catalog
      .bucketNamed(name)
      .catch((error) => (hasCode(error, "NoSuchBucket") ? undefined : Promise.reject(error)));
    return bucket && (bucket.revisions?.cors || (await this.#mayBePublic(bucket))) ? bucket : undefined;
  }

  async #mayBePublic({ isPublic, tenantId }: BucketRef): Promise<boolean> {
    return isPublic || (await this.gate.terms.get(tenantId)).mayPublish;
  }
}
