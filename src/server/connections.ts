// Bounds the resources that slow and stalled clients hold. It works per connection, so it adds no cost to requests.
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { Server as TlsServer } from "node:tls";

export const CONNECTION_LIMITS = {
  connections: 10_000,
  /** Long replies, such as listings, that wait in memory for clients who have stopped reading. */
  unreadBytes: 128 * 2 ** 20,
};
const SWEEP_MS = 1000;
/** Any connection may buffer this much without counting towards the limit. */
const UNCOUNTED_BYTES = 128 * 1024;
const MAX_PIPELINED = 64;

const movedBytesOf = (socket: Socket) => socket.bytesRead + socket.bytesWritten - socket.writableLength;

/** At the connection limit, closes the longest-idle connection rather than refusing a new one. */
export function watchConnections(server: Server, limits = CONNECTION_LIMITS): Pick<Activity, "closeAll" | "closed"> {
  const open = new Activity();
  // Under TLS, replies wait in a second socket that exists only after the handshake.
  const speaking = server instanceof TlsServer ? new Activity() : open;
  if (speaking !== open) server.on("secureConnection", (socket) => speaking.add(socket));
  server.on("connection", (socket) => {
    if (open.size >= limits.connections) open.closeQuietest();
    open.add(socket);
  });
  const sweep = setInterval(() => {
    if (speaking !== open) open.sweep();
    closeUnread(speaking.sweep(), limits.unreadBytes);
  }, SWEEP_MS).unref();
  server.once("close", () => clearInterval(sweep));
  return open;
}

/** Sockets, ordered by when they last sent or received a byte. */
class Activity {
  readonly #movedBytes = new Map<Socket, number>();

  get size(): number {
    return this.#movedBytes.size;
  }

  add(socket: Socket): void {
    this.#movedBytes.set(socket, 0);
    socket.once("close", () => this.#movedBytes.delete(socket));
  }

  closeQuietest(): void {
    const [quietest] = this.#movedBytes.keys();
    if (quietest) this.#movedBytes.delete(quietest.destroy());
  }

  /** Also those in a TLS handshake, which Node's own method misses. */
  closeAll(): void {
    for (const socket of this.#movedBytes.keys()) socket.destroy();
  }

  /** Resolves when those that are open now have closed. */
  async closed(): Promise<void> {
    await Promise.all([...this.#movedBytes.keys()].map((socket) => new Promise((done) => socket.once("close", done))));
  }

  /** Returns the sockets that have been idle since the last sweep. */
  sweep(): Socket[] {
    const quiet: Socket[] = [];
    for (const [socket, before] of [...this.#movedBytes]) {
      const movedBytes = movedBytesOf(socket);
      if (movedBytes === before) quiet.push(socket);
      else if (this.#movedBytes.delete(socket)) this.#movedBytes.set(socket, movedBytes);
    }
    return quiet;
  }
}

/** Closes the sockets with the most unread bytes, until the total is within the limit. */
function closeUnread(quiet: Socket[], maxBytes: number): void {
  const holders = quiet.filter((socket) => socket.writableLength > UNCOUNTED_BYTES);
  let unreadBytes = 0;
  for (const socket of holders.sort((a, b) => a.writableLength - b.writableLength)) {
    unreadBytes += socket.writableLength;
    if (unreadBytes > maxBytes) socket.destroy();
  }
}

const pipelined = new WeakMap<Socket, number>();

/**
 * Makes a pipelined request wait for the previous reply. Node would run them all at once, and never tell them that
 * their connection had closed. Resolves to whether the request may run.
 */
export function awaitTurn(message: IncomingMessage, response: ServerResponse): Promise<boolean> {
  const { socket } = message;
  const count = (added: number) => pipelined.set(socket, (pipelined.get(socket) ?? 0) + added);
  count(1);
  if ((pipelined.get(socket) ?? 0) > MAX_PIPELINED) socket.destroy();
  if (socket.destroyed) return Promise.resolve(false);
  return new Promise((resolve) => {
    message.once("close", () => resolve(false));
    response.once("socket", () => {
      count(-1);
      resolve(true);
    });
  });
}
