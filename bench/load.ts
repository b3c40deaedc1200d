// Signs requests before the clock starts, sends them over many connections, and checks every reply.
import { hash, randomBytes, randomUUID } from "node:crypto";
import {
  ALGORITHM,
  type Credentials,
  EMPTY_SHA256,
  encodePath,
  encodeQuery,
  Signer,
  SigningKey,
} from "../src/base/sigv4.ts";
import { Connection, type Reply, type Request } from "./connection.ts";

export const BUCKET = "bench";
const LISTING_MS = 500;
export const KiB = 2 ** 10;
export const MiB = 2 ** 20;

/** An S3 endpoint on loopback that has the bucket. */
export interface Target {
  name: string;
  port: number;
  credentials: Credentials;
  bucket?: string;
  /** Waits out the background work that a run has left, so that it is not charged to the next. */
  settle?(): Promise<void>;
  /** Sees to it that the objects of this size can be read only from the store behind it. */
  goCold?(sizeBytes: number): Promise<void>;
  /** Called as a phase's clock starts. What it returns is called as that stops. */
  watch?(phase: Phase, workload: Pick<Workload, "sizeBytes" | "count">): () => void;
}

export interface Body {
  bytes: Buffer;
  sha256: string;
  md5: string;
}

export const bodyOf = (bytes: Buffer): Body => ({ bytes, sha256: hash("sha256", bytes), md5: hash("md5", bytes) });

export interface Call {
  method: string;
  key?: string | undefined;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: Body | undefined;
  keepsBody?: boolean;
}

const signers = new WeakMap<Target, Signer>();

export function sign(target: Target, { method, key, query = {}, headers, body, keepsBody = false }: Call): Request {
  const signer = signers.get(target) ?? new Signer(target.credentials, "us-east-1");
  signers.set(target, signer);
  const parts = {
    method,
    path: ["", target.bucket ?? BUCKET, ...(key ? [key] : [])].join("/"),
    query: Object.entries(query),
    payloadHash: body?.sha256 ?? EMPTY_SHA256,
  };
  const signed = signer.headers(parts, { ...headers, host: `127.0.0.1:${target.port}` }, Date.now());
  if (method === "PUT" || method === "POST") signed["content-length"] = String(body?.bytes.length ?? 0);
  const url = [encodePath(parts.path), encodeQuery(parts.query)].filter(Boolean).join("?");
  const lines = [`${method} ${url} HTTP/1.1`, ...Object.entries(signed).map((header) => header.join(": ")), "", ""];
  return { head: Buffer.from(lines.join("\r\n")), body: body?.bytes, isHead: method === "HEAD", keepsBody };
}

/** A PUT to a new key, in the aws-chunked encoding. */
export function withSignedChunks(target: Target, bytes: Buffer, chunkBytes: number): Request {
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) + 1 }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  const frame = (signatureOf: (chunk: Buffer) => string) =>
    Buffer.concat(
      chunks.flatMap((chunk) => [
        Buffer.from(`${chunk.length.toString(16)};chunk-signature=${signatureOf(chunk)}\r\n`),
        chunk,
        Buffer.from("\r\n"),
      ]),
    );
  // The head needs only the body's length, and the body needs the head's signature.
  const body = { bytes: frame(() => EMPTY_SHA256), sha256: `STREAMING-${ALGORITHM}-PAYLOAD`, md5: "" };
  const request = sign(target, {
    method: "PUT",
    key: randomUUID(),
    body,
    headers: { "x-amz-decoded-content-length": String(bytes.length) },
  });
  let [, timestamp = "", scope = "", signature = ""] =
    /x-amz-date: (\w+).*?\/(\S+),.*Signature=(\w+)/s.exec(String(request.head)) ?? [];
  const key = new SigningKey(target.credentials.secretAccessKey, scope);
  const chain = (chunk: Buffer) => {
    signature = key.sign(`${ALGORITHM}-PAYLOAD`, timestamp, `${signature}\n${EMPTY_SHA256}\n${hash("sha256", chunk)}`);
    return signature;
  };
  return { ...request, body: frame(chain) };
}

const isSuccess = (reply: Reply) => reply.status < 300;

/** Returns the requests answered each second. One wrong reply fails the run. */
export async function drive(
  target: Pick<Target, "name" | "port">,
  requests: Request[],
  connections: number,
  isRight: (reply: Reply, index: number) => boolean = isSuccess,
): Promise<number> {
  const queue = requests.entries();
  const beganMs = performance.now();
  const work = async () => {
    const connection = new Connection(target.port);
    try {
      for (const [index, request] of queue) {
        const reply = await connection.send(request);
        if (!isRight(reply, index))
          throw new Error(`${target.name} gave a wrong reply:\n${reply.head}\n${reply.body.subarray(0, 500)}`);
      }
    } finally {
      connection.close();
    }
  };
  await Promise.all(Array.from({ length: connections }, work));
  return (requests.length * 1000) / (performance.now() - beganMs);
}

/** Makes one call, which must succeed, and returns its body. */
export async function ask(target: Target, call: Call): Promise<string> {
  let text = "";
  await drive(target, [sign(target, { ...call, keepsBody: true })], 1, (reply) => {
    text = reply.body.toString();
    return isSuccess(reply);
  });
  return text;
}

/** `REFUSE` is a PUT into a bucket whose quota is full. */
export type Phase = "REFUSE" | "PUT" | "HEAD" | "GET" | "first GET" | "repeated GET" | "LIST" | "DELETE";

const METHODS: Partial<Record<Phase, string>> = { REFUSE: "PUT", "first GET": "GET", "repeated GET": "GET" };

export interface Workload {
  sizeBytes: number;
  count: number;
  connections: number;
  phases: Phase[];
  /** Goes before the random rest of each key. By default all keys share one new folder. */
  folderOf?: (index: number) => string;
}

/** Takes new objects, with random keys and bytes, through each phase. Rates are per second; a listing's is of keys. */
export async function runWorkload(
  target: Target,
  { sizeBytes, count, connections, phases, folderOf }: Workload,
): Promise<Map<Phase, number>> {
  const prefix = `${randomUUID().slice(0, 8)}/`;
  const bodies = Array.from({ length: Math.min(count, Math.ceil((64 * MiB) / sizeBytes)) }, () =>
    bodyOf(randomBytes(sizeBytes)),
  );
  const keys = Array.from({ length: count }, (_, index) => (folderOf?.(index) ?? prefix) + randomUUID());
  const bodyAt = (index: number) => bodies[index % bodies.length] as Body;
  const isSampled = (index: number) => index % 50 === 0;
  const hasEtag = (reply: Reply, index: number) => reply.status === 200 && reply.head.includes(bodyAt(index).md5);
  const checks: Record<string, typeof hasEtag> = {
    PUT: hasEtag,
    HEAD: hasEtag,
    GET: (reply: Reply, index: number) =>
      hasEtag(reply, index) &&
      reply.bodyBytes === sizeBytes &&
      (!isSampled(index) || reply.body.equals(bodyAt(index).bytes)),
    REFUSE: (reply: Reply) => reply.status === 403,
    DELETE: (reply: Reply) => reply.status === 204,
  };

  const rates = new Map<Phase, number>();
  for (const phase of phases) {
    if (phase === "LIST") rates.set(phase, await listingRate(target, prefix, count));
    else {
      if (phase === "first GET") await target.goCold?.(sizeBytes);
      const method = METHODS[phase] ?? phase;
      const requests = keys.map((key, index) =>
        sign(target, { method, key, body: method === "PUT" ? bodyAt(index) : undefined, keepsBody: isSampled(index) }),
      );
      const stopWatching = target.watch?.(phase, { sizeBytes, count });
      rates.set(phase, await drive(target, requests, connections, checks[phase] ?? checks[method]));
      stopWatching?.();
    }
  }
  await target.settle?.();
  return rates;
}

/** One pass takes a few hundredths of a second, which is too short to time. */
async function listingRate(target: Target, prefix: string, count: number): Promise<number> {
  const beganMs = performance.now();
  let passes = 0;
  for (; performance.now() - beganMs < LISTING_MS; passes++) await listAll(target, prefix, count);
  return (passes * count * 1000) / (performance.now() - beganMs);
}

async function listAll(target: Target, prefix: string, count: number): Promise<void> {
  let listed = 0;
  for (let after: string | undefined = prefix; after; ) {
    const page: string = await ask(target, {
      method: "GET",
      query: { "list-type": "2", prefix, "start-after": after },
    });
    const keys = page.split("<Key>").slice(1);
    listed += keys.length;
    after = page.includes("<IsTruncated>true") ? keys.at(-1)?.split("<")[0] : undefined;
  }
  if (listed !== count) throw new Error(`${target.name} listed ${listed} keys of ${count}.`);
}
