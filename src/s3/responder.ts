import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { finished } from "node:stream";
import type { PlimsollError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import { hasTime, inSlice, nextSlice } from "../base/slices.ts";
import { renderElements, renderInSlices, type XmlFields } from "../base/xml.ts";
import type { Headers, Reply } from "./call.ts";
import { Download, type OpenRest } from "./download.ts";

const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n';
const NAMESPACE = ' xmlns="http://s3.amazonaws.com/doc/2006-03-01/">';
/** Well inside the minute after which clients give up on a silent server. */
const HEARTBEAT_MS = 20_000;

const inNamespace = (document: string) => document.replace(">", NAMESPACE);
export const renderDocument = (xml: XmlFields): string => XML_DECLARATION + inNamespace(renderElements(xml));

/** Writes the one reply to a request. */
export class Responder {
  readonly requestId = randomId();
  /** CORS headers, which go on an error as on a result. */
  cors: Headers | undefined;
  /** Whose slices of this thread the reply takes. */
  tenantId = "";
  #isBeating = false;

  constructor(
    private readonly message: IncomingMessage,
    private readonly response: ServerResponse,
  ) {}

  async send(reply: Reply): Promise<void> {
    if (!reply.xml) return this.#end(reply, reply.body);
    const document = await renderInSlices(this.tenantId, reply.xml);
    await inSlice(this.tenantId, () =>
      this.#end(reply, (this.#isBeating ? "" : XML_DECLARATION) + inNamespace(document)),
    );
  }

  /** The headers wait for the first bytes, so that a store that is down gives a clean 503. */
  async stream(reply: Reply, open: OpenRest, onSent: (sizeBytes: number) => void): Promise<void> {
    const { response, tenantId } = this;
    const sizeBytes = Number(reply.headers?.["content-length"]);
    const begin = () => void this.#writeHead(reply, undefined);
    await new Download(response, { tenantId, sizeBytes, open, begin, onSent }).send();
    if (sizeBytes === 0) await this.send(reply);
  }

  /** Keeps a client waiting through long work as S3 does: a 200, then white space, then a result or an error. */
  async during<Result>(work: Promise<Result>): Promise<Result> {
    const heartbeat = setInterval(() => {
      if (!this.#isBeating)
        this.response.writeHead(200, this.#headersOf({ "content-type": "application/xml" })).write(XML_DECLARATION);
      this.#isBeating = true;
      this.response.write(" ");
    }, HEARTBEAT_MS);
    return work.finally(() => clearInterval(heartbeat));
  }

  /**
   * Many clients read no reply until they have sent their whole body, and closing on them would turn
   * the error into a broken pipe, which they retry. So the rest is read and dropped, for up to `drainMs`.
   */
  fail({ status, code, message, headers, elements }: PlimsollError, drainMs: number): void {
    const { response } = this;
    const xml = renderElements({ Error: { Code: code, Message: message, ...elements, RequestId: this.requestId } });
    if (this.#isBeating) return void response.end(xml);
    if (response.headersSent) return void response.destroy();

    const body = this.#writeHead({ status, headers, xml: {} }, XML_DECLARATION + xml);
    // On a connection that has closed, nothing would clear the deadline.
    const { complete, method } = this.message;
    if (complete || method === "HEAD" || response.destroyed) return void response.end(body);
    response.write(body);
    const deadline = setTimeout(() => response.destroy(), drainMs);
    response.once("close", () => clearTimeout(deadline));
    finished(this.#drain(), () => response.end());
  }

  #drain(): IncomingMessage {
    const { message, tenantId } = this;
    const drop = () => {
      if (hasTime(tenantId)) return;
      message.pause();
      void nextSlice(tenantId).then(() => message.resume());
    };
    return message.on("data", drop).resume();
  }

  #end(reply: Reply, body: string | Uint8Array | undefined): void {
    this.response.end(this.#isBeating ? body : this.#writeHead(reply, body));
  }

  #headersOf(own: Headers | undefined): OutgoingHttpHeaders {
    const given = this.cors ? { ...own, ...this.cors } : own;
    const headers: OutgoingHttpHeaders = { "x-amz-request-id": this.requestId };
    for (const name in given) if (given[name] !== undefined) headers[name] = given[name];
    return headers;
  }

  #writeHead(
    { status = 200, headers: given, xml }: Reply,
    body: string | Uint8Array | undefined,
  ): string | Uint8Array | undefined {
    const headers = this.#headersOf(given);
    if (xml) headers["content-type"] = "application/xml";
    if (status !== 204 && status !== 304)
      headers["content-length"] ??= body === undefined ? 0 : Buffer.byteLength(body);
    this.response.writeHead(status, headers);
    return body;
  }
}
