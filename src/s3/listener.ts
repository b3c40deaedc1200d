import type { IncomingMessage, ServerResponse } from "node:http";
import { explain, PlimsollError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Keyring } from "../identity/keyring.ts";
import type { Objects } from "../objects/objects.ts";
import { authenticate } from "./authenticate.ts";
import { refuseUnsupportedHeaders } from "./protections.ts";
import { S3Request } from "./request.ts";
import { Responder } from "./responder.ts";
import { operationOf } from "./router.ts";
import type { Signed } from "./signed.ts";

/** How long a refused body may go on arriving. */
const TENANT_DRAIN_MS = 10 * 60_000;
const STRANGER_DRAIN_MS = 10_000;

/** Answers one S3 request. It resolves when all of that request's work is done, and never rejects. */
export function s3Listener(objects: Objects, keyring: Keyring, publicUrl: string | undefined, log: Log) {
  return async (message: IncomingMessage, response: ServerResponse, awaitsGoAhead: boolean): Promise<void> => {
    const responder = new Responder(message, response);
    const goAhead = () => awaitsGoAhead && response.writeContinue();
    let signed: Signed | undefined;
    let failure: PlimsollError | undefined;
    try {
      const request = new S3Request(message);
      // Signatures go by this machine's clock, which is the one that clients see in the Date header.
      signed = await authenticate(request, keyring, Date.now());
      const operation = operationOf(request);
      refuseUnsupportedHeaders(request);
      const origin = publicUrl ?? `${"encrypted" in message.socket ? "https" : "http"}://${request.headers.host}`;
      const reply = await operation({ request, signed, objects, responder, origin, awaitsGoAhead, goAhead });
      if (reply) responder.send(reply);
    } catch (error) {
      failure = PlimsollError.from(error);
      responder.fail(failure, signed ? TENANT_DRAIN_MS : STRANGER_DRAIN_MS);
    }

    const level = failure && failure.status >= 500 && failure.code !== "NotImplemented" ? "error" : "debug";
    if (!log.isLevelEnabled(level)) return;
    // The query is left out: a presigned URL is a credential.
    const entry = {
      requestId: responder.requestId,
      method: message.method,
      path: message.url?.split("?")[0],
      status: response.statusCode,
    };
    const err = failure?.code === "InternalError" ? failure.cause : undefined;
    log[level]({ ...entry, code: failure?.code, err }, failure ? explain(failure) : "served");
  };
}
