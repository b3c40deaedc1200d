import type { IncomingMessage, ServerResponse } from "node:http";
import { redact } from "../access/disclosure.ts";
import type { Gate, Terms } from "../access/gate.ts";
import type { Keyring } from "../access/keyring.ts";
import type { Revocations } from "../access/revocations.ts";
import { type Clock, MAX_STEP_MS } from "../base/clock.ts";
import { explain, PlimsollError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { RequestMetrics } from "../base/metrics.ts";
import { PacedMessage } from "../base/paced-message.ts";
import { SENDER_HEADER } from "../content/originals.ts";
import type { Objects } from "../objects/objects.ts";
import { ANONYMOUS, AnonymousAccess } from "./anonymous.ts";
import { authenticate, isSigned } from "./authenticate.ts";
import type { Call, Operation } from "./call.ts";
import { Form, isForm } from "./form.ts";
import { authenticateForm } from "./form-signature.ts";
import { screenHeaders } from "./protections.ts";
import { S3Request } from "./request.ts";
import { Responder } from "./responder.ts";
import { operationOf } from "./router.ts";
import type { Signed } from "./signed.ts";

/** How long a refused body may go on arriving. */
const TENANT_DRAIN_MS = 10 * 60_000;
const STRANGER_DRAIN_MS = 10_000;

/** These errors say nothing about the gateway's health, so they must not flood the log. */
const UNREMARKABLE = ["NotImplemented", "SlowDown"];
const ABOUT_ORIGINALS = ["OriginalChanged", "OriginalMissing"];

const isRemarkable = ({ status, code }: PlimsollError) =>
  status >= 500 ? !UNREMARKABLE.includes(code) : ABOUT_ORIGINALS.includes(code);

/** Answers one S3 request. It resolves when all of that request's work is done, and never rejects. */
export function s3Listener(
  objects: Objects,
  keyring: Keyring,
  revocations: Pick<Revocations, "keep">,
  gate: Gate,
  clock: Clock,
  publicUrl: string | undefined,
  log: Log,
  metrics: RequestMetrics,
) {
  const anonymous = new AnonymousAccess(objects.catalog, gate);

  function identify(request: S3Request, form: Form | undefined, mayLookUp: boolean): Promise<Signed> {
    const findCaller = (accessKeyId: string) => keyring.find(accessKeyId, mayLookUp);
    if (form) return authenticateForm(form, findCaller);
    // A preflight goes to the URL that it asks about, whose signature is for another method.
    if (request.method === "OPTIONS" || !isSigned(request)) return anonymous.admit(request, mayLookUp);
    const [believedMs, wallMs] = [clock.signingMs(), Date.now()];
    const signed = authenticate(request, findCaller, believedMs);
    // During an unaccepted clock leap, a client may sign with either time. A backward leap must not revive expired
    // URLs.
    const triesWall =
      wallMs - believedMs > MAX_STEP_MS || (believedMs - wallMs > MAX_STEP_MS && request.headers.authorization);
    return triesWall ? signed.catch(() => authenticate(request, findCaller, wallMs)) : signed;
  }

  return async (message: IncomingMessage, response: ServerResponse, awaitsGoAhead: boolean, hostedBucket?: string) => {
    const beganMs = performance.now();
    // SDKs set their clocks by a reply's Date. A wrong one would spoil their URLs, and their next request once it is right.
    if (Math.abs(clock.signingMs() - Date.now()) > MAX_STEP_MS) response.sendDate = false;
    const responder = new Responder(message, response);
    const goAhead = () => awaitsGoAhead && response.writeContinue();
    let form: Form | undefined;
    let signed: Signed | undefined;
    let terms: Terms | undefined;
    let call: Call | undefined;
    let operation: Operation | undefined;
    let failure: PlimsollError | undefined;
    let drainMs = STRANGER_DRAIN_MS;
    try {
      const request = new S3Request(message, hostedBucket);
      form = isForm(request) ? new Form(request) : undefined;
      // A form's signature is in its body.
      if (form) goAhead();
      signed = await gate.authenticate(message, async (mayLookUp) => {
        // CORS headers are set first, so that a page can read an error reply too.
        if (request.headers.origin) responder.cors = await anonymous.corsHeaders(request, mayLookUp);
        return await identify(request, form, mayLookUp);
      });
      if (signed !== ANONYMOUS) {
        responder.tenantId = signed.tenantId;
        PacedMessage.noteSender(message, signed.tenantId);
        if (form) form.tenantId = signed.tenantId;
        drainMs = TENANT_DRAIN_MS;
        terms = await gate.admit(signed.tenantId);
        keyring.noteUse(signed.caller);
      }
      const sender = request.header(SENDER_HEADER);
      if (sender) await objects.outflow.originals.refuseOwnRequest(sender);
      // A preflight is no operation: its whole answer is the CORS headers.
      if (request.method !== "OPTIONS") operation = operationOf(request);
      screenHeaders(request);
      call = {
        request,
        form,
        signed,
        gate,
        terms,
        clock,
        objects,
        revocations,
        responder,
        publicUrl,
        awaitsGoAhead,
        goAhead,
      };
      const reply = operation ? await operation.handler(call, operation.action) : {};
      if (reply) await responder.send(reply);
    } catch (error) {
      failure = PlimsollError.from(error);
      if (signed === ANONYMOUS && failure.code === "AccessDenied")
        failure = (await gate.countUnsignedDenial(message).catch(PlimsollError.from)) ?? failure;
      form?.close();
      responder.fail(redact(failure, call?.signed ?? signed), drainMs);
    }

    const elapsedMs = performance.now() - beganMs;
    const operationName = operation?.name ?? "None";
    metrics.record(operationName, response.statusCode, elapsedMs, failure);
    const level = failure && isRemarkable(failure) ? "error" : "debug";
    if (!log.isLevelEnabled(level)) return;
    // The query is left out: a presigned URL is a credential.
    const entry = {
      requestId: responder.requestId,
      tenantId: terms?.tenantId,
      operation: operationName,
      method: message.method,
      path: message.url?.split("?")[0],
      hostedBucket,
      copySource: message.headers["x-amz-copy-source"],
      status: response.statusCode,
      durationMs: Math.round(elapsedMs),
    };
    const err = failure?.code === "InternalError" ? failure.cause : undefined;
    log[level]({ ...entry, code: failure?.code, err }, failure ? explain(failure) : "served");
  };
}
