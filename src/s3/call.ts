import type { Action } from "../access/actions.ts";
import type { Gate, Terms } from "../access/gate.ts";
import type { Revocations } from "../access/revocations.ts";
import type { Clock } from "../base/clock.ts";
import { PlimsollError } from "../base/errors.ts";
import { encodePath } from "../base/sigv4.ts";
import type { XmlFields } from "../base/xml.ts";
import type { Objects } from "../objects/objects.ts";
import { type AuthorizedBucket, authorizedBucket } from "./authorization.ts";
import type { Form } from "./form.ts";
import type { S3Request } from "./request.ts";
import type { Responder } from "./responder.ts";
import type { Signed } from "./signed.ts";

/** An authenticated request, and the means to carry it out. */
export interface Call {
  request: S3Request;
  /** The body of a browser's upload, read as far as its file. */
  form: Form | undefined;
  signed: Signed;
  gate: Gate;
  /** The terms of the signer's tenant, if it has one. Once a bucket has been authorized, those of its owner. */
  terms: Terms | undefined;
  clock: Clock;
  objects: Objects;
  revocations: Pick<Revocations, "keep">;
  responder: Responder;
  /** Where clients reach this gateway, if the operator has said. */
  publicUrl: string | undefined;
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

/** Carries out a request, once it has had `action` authorized. It returns nothing if it has sent its reply itself. */
export type Handler = (call: Call, action: Action) => Promise<Reply | undefined>;

/** What a request is, as the route table names it. */
export interface Operation {
  /** As S3's API has it, for metrics and the log. */
  name: string;
  action: Action;
  handler: Handler;
}

/** A line of the route table. The route is a method, a target, and the sub-resources of the query in sorted order. */
export type Route = [route: string, name: string, action: Action, handler: Handler];

const targetOf = (request: S3Request) => ({
  bucketName: request.bucketName,
  key: request.key || undefined,
  prefix: request.param("prefix"),
});

/** Makes the handler of an operation on the bucket or the object that the request's target names. */
export const onBucket =
  (run: (call: Call, bucket: AuthorizedBucket) => Promise<Reply | undefined>): Handler =>
  async (call, action) =>
    run(call, await authorizedBucket(call, action, targetOf(call.request)));

/** A read is at the cost of the bucket's owner, whoever reads. */
export const readingObject = (
  run: (call: Call, bucket: AuthorizedBucket, terms: Terms) => Promise<Reply | undefined>,
) =>
  onBucket((call, bucket) => {
    const { request, signed, terms } = call;
    if (!terms) throw new Error("An authorized read has no terms.");
    // With response-content-type, anyone could have the owner's file served as a web page.
    const barred = signed.tenantId ? "response-content-type" : "response-";
    const [param] = (signed.isGuest && request.query.find(([name]) => name.startsWith(barred))) || [];
    if (param)
      throw new PlimsollError("InvalidRequest", `Only a request that the bucket's owner signed may have ${param}.`);
    return run(call, bucket, terms);
  });

/** The address of an object in the request's bucket, in the style that the request used. */
export function locationOf({ request, publicUrl }: Call, key: string): string {
  const { message, headers, bucketName, hostedBucket } = request;
  const scheme = publicUrl?.split(":")[0] ?? ("encrypted" in message.socket ? "https" : "http");
  const origin = `${scheme}://${headers.host}`;
  return hostedBucket ? origin + encodePath(`/${key}`) : (publicUrl ?? origin) + encodePath(`/${bucketName}/${key}`);
}

/** A read of a bucket as a whole is counted under the default storage class. */
export const readingBucket = (run: (call: Call, bucket: AuthorizedBucket) => Promise<Reply>): Handler =>
  onBucket(async (call, bucket) => {
    const reply = await run(call, bucket);
    call.objects.reads.count(bucket, "STANDARD", 1, 0);
    return reply;
  });
