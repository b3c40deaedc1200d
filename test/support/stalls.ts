// Clients that connect to a gateway on loopback, and then go slow or stop.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type Credentials, Signer, UNSIGNED_PAYLOAD } from "../../src/base/sigv4.ts";

/** The object that downloads ask for. It must be longer than a connection's buffers in the kernel. */
export const UNREAD = { key: "unread", sizeBytes: 32 * 2 ** 20 };
/** More than two large blocks. */
const OPENING = Buffer.alloc(1100 * 1024);
const TRICKLE_MS = 1000;

export type Stall = "silent" | "half-sent headers" | "small upload" | "large upload" | "unread download";

export class Stalls {
  readonly #sockets: Socket[] = [];
  readonly #trickling: Socket[] = [];
  readonly #trickle = setInterval(() => {
    for (const socket of this.#trickling) socket.write("a");
  }, TRICKLE_MS);
  readonly #signer: Signer;

  constructor(
    private readonly port: number,
    private readonly bucket: string,
    credentials: Credentials,
  ) {
    this.#signer = new Signer(credentials, "us-east-1");
  }

  /** How many the gateway has not closed. */
  get open(): number {
    return this.#sockets.filter((socket) => !socket.destroyed).length;
  }

  /** Resolves when each has sent its opening and, if it is a download, has begun to arrive. */
  async add(stall: Stall, count: number): Promise<void> {
    await Promise.all(Array.from({ length: count }, () => this.#begin(stall)));
  }

  close(): void {
    clearInterval(this.#trickle);
    for (const socket of this.#sockets) socket.destroy();
  }

  async #begin(stall: Stall): Promise<void> {
    const socket = connect(this.port, "127.0.0.1").on("error", () => {});
    const key = `stalled-${this.#sockets.push(socket)}`;
    const write = (bytes: string | Buffer) => new Promise((resolve) => socket.write(bytes, resolve));
    await once(socket, "connect");
    if (stall === "silent") return;
    if (stall === "unread download") {
      await write(this.#headOf("GET", UNREAD.key, 0));
      return void (await once(socket, "readable"));
    }
    if (stall === "half-sent headers") await write(`GET /${this.bucket}/${key} HTTP/1.1\r\nuser-agent: `);
    else await write(this.#headOf("PUT", key, stall === "small upload" ? 60_000 : 64 * 2 ** 20));
    if (stall === "large upload") await write(OPENING);
    this.#trickling.push(socket);
  }

  #headOf(method: string, key: string, sizeBytes: number): string {
    const path = `/${this.bucket}/${key}`;
    const given = { host: `127.0.0.1:${this.port}`, "content-length": `${sizeBytes}` };
    const headers = this.#signer.headers({ method, path, query: [], payloadHash: UNSIGNED_PAYLOAD }, given, Date.now());
    return [`${method} ${path} HTTP/1.1`, ...Object.entries(headers).map((field) => field.join(": ")), "\r\n"].join(
      "\r\n",
    );
  }
}
