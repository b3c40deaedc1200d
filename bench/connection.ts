// A bare HTTP/1.1 client. On a small machine an SDK, or even node:http, would be what the benchmark measures.
import { connect, type Socket } from "node:net";

export interface Request {
  head: Buffer;
  body?: Buffer | undefined;
  isHead: boolean;
  /** Otherwise only the body's length is kept, unless it is an error's. */
  keepsBody: boolean;
}

export interface Reply {
  status: number;
  head: string;
  bodyBytes: number;
  body: Buffer;
}

const HEAD_END = Buffer.from("\r\n\r\n");
const LAST_CHUNK = "0\r\n\r\n";
/** Every read is handled before the next is made, so all connections can share one buffer. */
const scratch = Buffer.allocUnsafe(1024 * 1024);

class Incoming {
  #early = Buffer.alloc(0);
  #head: string | undefined;
  #status = 0;
  #declaredBytes: number | undefined;
  #bodyBytes = 0;
  readonly #kept: Buffer[] = [];

  constructor(private readonly request: Request) {}

  /** Returns the reply once it is whole. */
  add(bytes: Buffer): Reply | undefined {
    const body = this.#head === undefined ? this.#readHead(bytes) : bytes;
    if (!body || this.#head === undefined) return undefined;
    const isChunked = this.#declaredBytes === undefined;
    this.#bodyBytes += body.length;
    if (isChunked || this.request.keepsBody || this.#status >= 300) this.#kept.push(Buffer.from(body));
    const ending = () =>
      Buffer.concat(this.#kept.slice(-LAST_CHUNK.length).map((piece) => piece.subarray(-LAST_CHUNK.length)));
    if (isChunked ? !ending().toString().endsWith(LAST_CHUNK) : this.#bodyBytes !== this.#declaredBytes)
      return undefined;
    const wire = Buffer.concat(this.#kept);
    return {
      status: this.#status,
      head: this.#head,
      bodyBytes: this.#bodyBytes,
      body: isChunked ? joinChunks(wire) : wire,
    };
  }

  #readHead(bytes: Buffer): Buffer | undefined {
    const all = this.#early.length > 0 ? Buffer.concat([this.#early, bytes]) : bytes;
    const end = all.indexOf(HEAD_END);
    if (end < 0) {
      this.#early = Buffer.from(all);
      return undefined;
    }
    this.#head = all.toString("latin1", 0, end);
    this.#status = Number(this.#head.substring(9, 12));
    const length =
      this.request.isHead || this.#status === 204 ? "0" : /^content-length: *(\d+)/im.exec(this.#head)?.[1];
    this.#declaredBytes = length === undefined ? undefined : Number(length);
    return all.subarray(end + HEAD_END.length);
  }
}

function joinChunks(wire: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let rest = wire; rest.length > 0; ) {
    const dataAt = rest.indexOf("\n") + 1;
    const dataEnd = dataAt + Number.parseInt(rest.toString("latin1", 0, dataAt), 16);
    chunks.push(rest.subarray(dataAt, dataEnd));
    rest = rest.subarray(dataEnd + 2);
  }
  return Buffer.concat(chunks);
}

export class Connection {
  readonly #socket: Socket;
  #waiting: { incoming: Incoming; resolve(reply: Reply): void; reject(error: Error): void } | undefined;

  constructor(port: number) {
    const callback = (length: number) => {
      const reply = this.#waiting?.incoming.add(scratch.subarray(0, length));
      if (reply) this.#waiting?.resolve(reply);
      return true;
    };
    this.#socket = connect({ host: "127.0.0.1", port, noDelay: true, onread: { buffer: scratch, callback } });
    this.#socket.on("error", (error) => this.#waiting?.reject(error));
    this.#socket.on("close", () => this.#waiting?.reject(new Error("The server closed the connection.")));
  }

  send(request: Request): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#waiting = { incoming: new Incoming(request), resolve, reject };
      this.#socket.cork();
      this.#socket.write(request.head);
      if (request.body) this.#socket.write(request.body);
      this.#socket.uncork();
    });
  }

  close(): void {
    this.#socket.destroy();
  }
}
