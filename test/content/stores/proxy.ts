// A loopback proxy in front of a store, which counts its requests and can answer them wrongly, or as a provider would.
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { type Credentials, encodePath, encodeQuery, Signer, UNSIGNED_PAYLOAD } from "../../../src/base/sigv4.ts";

/** `forward` sends the request on to the store, whose reply goes back unless `onReply` takes it. */
export type Fault = (
  message: IncomingMessage,
  response: ServerResponse,
  forward: (onReply?: (reply: IncomingMessage) => void) => void,
) => unknown;

export const errorXml = (code: string) => `<Error><Code>${code}</Code><Message>Injected.</Message></Error>`;

/** Reads the whole request, then answers in the store's place. */
export const answer =
  (status: number, body = "", headers = {}): Fault =>
  (message, response) =>
    message.resume().on("end", () => response.writeHead(status, headers).end(body));

/** A fault for some requests only. */
export const when =
  (matches: (message: IncomingMessage) => unknown, fault: Fault): Fault =>
  (message, response, forward) =>
    matches(message) ? fault(message, response, forward) : forward();

export const onMethod = (method: string, fault: Fault) => when((message) => message.method === method, fault);

/** One fault for each of the next requests, and none after those. */
export const inTurn =
  (...faults: Fault[]): Fault =>
  (message, response, forward) =>
    (faults.shift() ?? (() => forward()))(message, response, forward);

export interface WholeRequest {
  method: string;
  path: string;
  query: Record<string, string>;
  headers: Record<string, string>;
  body: Buffer;
}

export interface WholeReply {
  status: number;
  headers: IncomingMessage["headers"];
  body: Buffer;
}

/** One way in which a provider differs. It passes on the very request that it got, or a changed copy. */
export type Quirk = (
  request: WholeRequest,
  next: (request: WholeRequest) => Promise<WholeReply>,
) => Promise<WholeReply>;

interface Provider {
  quirks: Quirk[];
  /** To sign the requests that a quirk has changed. The store checks the client's own signature on the others. */
  credentials: Credentials;
}

async function answerAs({ quirks, credentials }: Provider, target: string, message: IncomingMessage) {
  const [path = "", search] = message.url!.split("?");
  const original: WholeRequest = {
    method: message.method!,
    path: decodeURIComponent(path),
    query: Object.fromEntries(new URLSearchParams(search)),
    headers: message.headers as Record<string, string>,
    body: await buffer(message),
  };
  function signed({ method, path, query, headers: { authorization: _, connection: __, ...given } }: WholeRequest) {
    const parts = { method, path, query: Object.entries(query), payloadHash: UNSIGNED_PAYLOAD };
    const headers = new Signer(credentials, "us-east-1").headers(parts, given, Date.now());
    return { method, path: `${encodePath(path)}?${encodeQuery(parts.query)}`, headers };
  }
  async function send(whole: WholeRequest): Promise<WholeReply> {
    const options =
      whole === original ? { method: whole.method, path: message.url, headers: whole.headers } : signed(whole);
    const [reply] = await once(request(target, options).end(whole.body), "response");
    return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
  }
  return quirks.reduceRight<typeof send>((next, quirk) => (whole) => quirk(whole, next), send)(original);
}

const newLane = () => ({ requests: [] as IncomingMessage[], fault: undefined as Fault | undefined });

/** The journal makes requests at times of its own, so those are counted and failed apart, under `journal`. */
export async function startProxy(target: string, provider?: Provider) {
  const proxy = { endpoint: "", ...newLane(), journal: newLane() };
  const server = createServer((message, response) => {
    const lane = message.url!.includes("plimsoll-journal") ? proxy.journal : proxy;
    lane.requests.push(message);
    const relay = (reply: IncomingMessage) =>
      pipeline(reply, response.writeHead(reply.statusCode!, reply.headers), () => {});
    const forward = (onReply: (reply: IncomingMessage) => void = relay) => {
      if (provider)
        return void answerAs(provider, target, message).then(
          ({ status, headers, body }) => response.writeHead(status, headers).end(body),
          () => response.destroy(),
        );
      const upstream = request(target, { method: message.method, path: message.url, headers: message.headers });
      message.pipe(upstream.on("response", onReply).on("error", () => response.destroy()));
      message.on("close", () => message.complete || upstream.destroy());
    };
    if (lane.fault) lane.fault(message, response, forward);
    else forward();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  proxy.endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return proxy;
}
