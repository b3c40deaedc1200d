import type { IncomingMessage, ServerResponse } from "node:http";
import { explain, PlimsollError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Gate } from "../identity/gate.ts";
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

/** These say nothing of the gateway's health, and a flood of them must not flood the log. */
const UNREMARKABLE = ["NotImplemented", "SlowDown"];

/** Answers one S3 request. It resolves when all of that request's work is done, and never rejects. */
export function s3Listener(objects: Objects, keyring: Keyring, gate: Gate, publicUrl: string | undefined, log: Log) {
  return async (message: IncomingMessage, response: ServerResponse, awaitsGoAhead: boolean): Promise<void> => {
    const responder = new Responder(message, response);
    const goAhead = () => awaitsGoAhead && response.writeContinue();
    let signed: Signed | undefined;
    let failure: PlimsollError | undefined;
    try {
      const request = new S3Request(message);
      // Signatures go by this machine's clock, which is the one that clients see in the Date header.
      signed = await gate.authenticate(message, (mayLookUp) =>
        authenticate(request, (id) => keyring.find(id, mayLookUp), Date.now()),
      );
      const terms = await gate.admit(signed.tenantId);
      keyring.noteUse(signed.caller);
      const operation = operationOf(request);
      refuseUnsupportedHeaders(request);
      const origin = publicUrl ?? `${"encrypted" in message.socket ? "https" : "http"}://${request.headers.host}`;
      const reply = await operation({ request, signed, terms, objects, responder, origin, awaitsGoAhead, goAhead });
      if (reply) responder.send(reply);
    } catch (error) {
      failure = PlimsollError.from(error);
      responder.fail(failure, signed ? TENANT_DRAIN_MS : STRANGER_DRAIN_MS);
    }

    const level = failure && failure.status >= 500 && !UNREMARKABLE.includes(failure.code) ? "error" : "debug";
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
