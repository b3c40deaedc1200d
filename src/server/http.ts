// Speaks HTTP, or HTTPS, on the connections that it is given. A listener has one of these on each of its threads.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type Server as TlsServer } from "node:https";
import type { Socket } from "node:net";
import { explain } from "../base/errors.ts";
import { PacedMessage } from "../base/paced-message.ts";
import type { Settings } from "../base/settings.ts";
import { awaitTurn, CONNECTION_LIMITS, watchConnections } from "./connections.ts";
import type { Shutdown } from "./shutdown.ts";

const OPTIONS = {
  IncomingMessage: PacedMessage,
  maxHeaderSize: 16 * 1024,
  handshakeTimeout: 60_000,
  // An upload may take as long as it likes, so long as it keeps the pace that `chunksOf` sets.
  requestTimeout: 0,
  headersTimeout: 60_000,
  connectionsCheckingInterval: 5000,
  // Longer than the idle timeouts of clients and proxies, so that they close the connection first.
  keepAliveTimeout: 125_000,
};
const SILENCE_MS = 120_000;

export type ListenSetting = "listen" | "adminListen" | "portalListen";
export type Handler = (message: IncomingMessage, response: ServerResponse, awaitsGoAhead: boolean) => Promise<void>;
export type Signals = Pick<Shutdown, "stopping" | "overdue">;

export interface Http {
  serve(socket: Socket): void;
  /** Reads the certificate again, for new connections. */
  reloadCertificate(): Promise<void>;
  /** Resolves when the requests under way have finished, or have been cut off by the shutdown's deadline. */
  close(): Promise<void>;
}

/** As Node's own HTTP and HTTPS servers have it for the sockets that they accept. */
export const allowsHalfOpen = ({ tlsCert }: Settings): boolean => !tlsCert;

async function readCertificate({ tlsCert, tlsKey }: Settings) {
  if (!tlsCert || !tlsKey) return undefined;
  return { cert: await readFile(tlsCert), key: await readFile(tlsKey) };
}

export async function openHttp(
  settings: Settings,
  setting: ListenSetting,
  { stopping, overdue }: Signals,
  handle: Handler,
): Promise<Http> {
  let server: Server | TlsServer;
  try {
    const certificate = await readCertificate(settings);
    server = certificate ? createTlsServer({ ...OPTIONS, ...certificate }) : createServer(OPTIONS);
  } catch (error) {
    throw new Error(`Cannot use the TLS certificate and key: ${explain(error)}. Both must be PEM files, and a pair.`);
  }

  let underWay = 0;
  let onIdle: (() => void) | undefined;
  const accept = (awaitsGoAhead: boolean) => async (message: IncomingMessage, response: ServerResponse) => {
    if (!response.socket && !(await awaitTurn(message, response))) return;
    underWay += 1;
    if (onIdle) response.shouldKeepAlive = false;
    await handle(message, response, awaitsGoAhead);
    if (--underWay === 0) onIdle?.();
  };
  server.timeout = SILENCE_MS;
  const threads = setting === "listen" ? settings.threads : 1;
  const connections = watchConnections(server, {
    connections: CONNECTION_LIMITS.connections / threads,
    unreadBytes: CONNECTION_LIMITS.unreadBytes / threads,
  });
  server.on("request", accept(false));
  // Without this listener, Node sends `100 Continue` before the request has been checked.
  if (setting === "listen") server.on("checkContinue", accept(true));
  // Node would answer 417 to any other Expect, even an empty one.
  server.on("checkExpectation", accept(false));
  // Node enforces its timeouts, and can close idle connections, only from this event on.
  server.emit("listening");

  const drain = async () => {
    server.close();
    // A connection that was busy when closing began would otherwise stay open until its keep-alive timeout.
    const sweep = setInterval(() => server.closeIdleConnections(), 50).unref();
    await new Promise<void>((resolve) => {
      onIdle = resolve;
      if (underWay === 0) resolve();
    });
    const stragglers = setTimeout(() => connections.closeAll(), 2000);
    await connections.closed();
    clearInterval(sweep);
    clearTimeout(stragglers);
  };
  const drained = once(stopping, "abort").then(drain);
  overdue.addEventListener("abort", () => connections.closeAll());

  return {
    serve(socket) {
      server.emit("connection", socket);
      socket.resume();
    },
    async reloadCertificate() {
      const certificate = await readCertificate(settings);
      if (certificate) (server as TlsServer).setSecureContext(certificate);
    },
    close: () => drained,
  };
}
