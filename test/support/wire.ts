// HTTP on a bare socket, for what no SDK will send.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { type Credentials, encodePath, encodeQuery, Signer, UNSIGNED_PAYLOAD } from "../../src/base/sigv4.ts";

export type Fields = Record<string, string>;

export interface WireReply {
  status: number;
  /** A character for each byte. */
  headers: Fields;
  /** Less than was announced, if the connection ended early. */
  body: Buffer;
  /** The S3 error's. */
  code: string | undefined;
}

/** One connection. It reads only when asked to, as the simplest clients do. */
export class Wire {
  readonly socket: Socket;
  readonly #arrivals: AsyncIterator<Buffer>;
  #unread = Buffer.alloc(0);

  constructor(origin: string) {
    this.socket = connect(Number(new URL(origin).port), "127.0.0.1").on("error", () => {});
    this.#arrivals = this.socket[Symbol.asyncIterator]();
    onTestFinished(() => void this.socket.destroy());
  }

  /** Rejects on a broken pipe. */
  write(bytes: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) =>
      this.socket.write(bytes, "latin1", (error) => (error ? reject(error) : resolve())),
    );
  }

  /** Resolves when a reply has begun, and leaves it unread. */
  async replyBegun(): Promise<void> {
    if (this.socket.readableLength === 0) await once(this.socket, "readable");
  }

  async reply({ hasBody = true } = {}): Promise<WireReply> {
    while (!this.#unread.includes("\r\n\r\n")) {
      const more = await this.#next();
      if (!more) throw new Error("The connection ended without a reply.");
      this.#unread = Buffer.concat([this.#unread, more]);
    }
    const head = await this.#take(this.#unread.indexOf("\r\n\r\n") + 4);
    const [statusLine, ...lines] = head.toString("latin1").split("\r\n").slice(0, -2);
    const headers = Object.fromEntries(
      lines.map((line) => line.split(/: ?(.*)/s)).map(([name, value]) => [name!.toLowerCase(), value!]),
    );
    const status = Number(statusLine!.split(" ")[1]);
    const body = await this.#take(hasBody ? Number(headers["content-length"] ?? 0) : 0);
    return { status, headers, body, code: status < 400 ? undefined : /<Code>(\w+)</.exec(body.toString())?.[1] };
  }

  async #take(sizeBytes: number): Promise<Buffer> {
    const pieces: Buffer[] = [this.#unread];
    for (let held = this.#unread.length; held < sizeBytes; ) {
      const more = await this.#next();
      if (!more) break;
      pieces.push(more);
      held += more.length;
    }
    const all = Buffer.concat(pieces);
    this.#unread = all.subarray(sizeBytes);
    return all.subarray(0, sizeBytes);
  }

  #next(): Promise<Buffer | undefined> {
    return this.#arrivals.next().then(
      ({ value }) => value,
      () => undefined,
    );
  }
}

export const headOf = (method: string, target: string, headers: Fields): string =>
  [`${method} ${target} HTTP/1.1`, ...Object.entries(headers).map((field) => field.join(": ")), "\r\n"].join("\r\n");

/** Sends a request as it is given. Unlike `fetch`, it leaves the URL's `..` alone. */
export async function sendTo(url: string, method = "GET", headers: Fields = {}, body: string | Buffer = "") {
  const { origin, host } = new URL(url);
  const wire = new Wire(origin);
  const length: Fields = "transfer-encoding" in headers ? {} : { "content-length": `${Buffer.byteLength(body)}` };
  await wire.write(headOf(method, url.slice(origin.length), { host, ...length, ...headers }));
  await wire.write(Buffer.from(body));
  return wire.reply({ hasBody: method !== "HEAD" });
}

/** Signs requests, which are named as in `PUT /bucket/key?uploads`, with the path not yet encoded. */
export function wireClient(origin: string, credentials: Credentials) {
  const signer = new Signer(credentials, "us-east-1");

  function sign(line: string, given: Fields = {}, atMs = Date.now()) {
    const [, method = "", path = "", search] = /^(\w+) ([^?]*)\??(.*)$/s.exec(line)!;
    const query = [...new URLSearchParams(search)];
    const payloadHash = given["x-amz-content-sha256"] ?? UNSIGNED_PAYLOAD;
    const headers = signer.headers(
      { method, path, query, payloadHash },
      { host: new URL(origin).host, ...given },
      atMs,
    );
    const target = encodePath(path) + (search ? `?${encodeQuery(query)}` : "");
    return { method, target, url: origin + target, headers };
  }

  function send(line: string, given?: Fields, body?: string | Buffer): Promise<WireReply> {
    const { url, method, headers } = sign(line, given);
    return sendTo(url, method, headers, body);
  }

  /** Sends only the head. */
  async function begin(line: string, given?: Fields, wire = new Wire(origin)): Promise<Wire> {
    const { method, target, headers } = sign(line, given);
    await wire.write(headOf(method, target, headers));
    return wire;
  }

  return { sign, send, begin };
}
