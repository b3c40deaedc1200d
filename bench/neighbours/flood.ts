import { setTimeout as wait } from "node:timers/promises";
import { Connection, type Reply, type Request } from "../connection.ts";

const CLIENTS = 32;
const FLOOD_MS = 300;
/** How long the last requests may take before their connections are closed. */
const DRAIN_MS = 5000;

export interface Flood {
  name: string;
  port: number;
  /** `index` counts the flood's requests, and `client` is the one that sends this. */
  requestOf(index: number, client: number): Request;
  clients?: number | undefined;
  /** Longer for requests whose work goes on after their replies. */
  durationMs?: number | undefined;
  before?(): Promise<unknown>;
  onReply?(reply: Reply, client: number): void;
  /** Puts back what the flood took away. */
  after?(): Promise<unknown>;
}

const outcomeOf = ({ status, body }: Reply) =>
  status < 400 ? String(status) : `${status} ${/(?:<Code>|"code":")(\w+)/.exec(String(body))?.[1] ?? ""}`.trim();

/** Each client sends a request as soon as its last is answered. Returns how many replies there were of each kind. */
export async function send(flood: Flood): Promise<string> {
  const { port, clients = CLIENTS, durationMs = FLOOD_MS } = flood;
  const counts = new Map<string, number>();
  const count = (outcome: string) => counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  const connections = Array.from({ length: clients }, () => new Connection(port));
  const endMs = performance.now() + durationMs;
  let index = 0;
  async function repeat(connection: Connection, client: number): Promise<void> {
    do {
      const reply = await connection.send(flood.requestOf(index++, client)).catch(() => undefined);
      count(reply ? outcomeOf(reply) : "unanswered");
      if (!reply) return;
      flood.onReply?.(reply, client);
    } while (performance.now() < endMs);
  }
  const sending = Promise.all(connections.map(repeat));
  await Promise.race([sending, wait(durationMs + DRAIN_MS, undefined, { ref: false })]);
  for (const connection of connections) connection.close();
  await sending;
  return [...counts].map(([outcome, total]) => `${total} × ${outcome}`).join(", ");
}

/** A request that carries no S3 signature. */
export function plainRequest(method: string, url: string, headers: Record<string, string>, body?: Buffer): Request {
  const { host, pathname, search } = new URL(url);
  const fields = Object.entries({ host, "content-length": body?.length ?? 0, ...headers });
  const lines = [`${method} ${pathname}${search} HTTP/1.1`, ...fields.map((field) => field.join(": ")), "", ""];
  return { head: Buffer.from(lines.join("\r\n")), body, isHead: method === "HEAD", keepsBody: false };
}

/** The items in turn, over and over. */
export const cycled = <Item>(items: readonly Item[], index: number): Item => items[index % items.length] as Item;
