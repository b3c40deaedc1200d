import { setMaxListeners } from "node:events";
import { type Dispatcher, Pool } from "undici";
import { type Backoff, BRIEF, retrying } from "../../base/backoff.ts";
import { codeOf } from "../../base/errors.ts";
import {
  type Credentials,
  EMPTY_SHA256,
  encodePath,
  encodeQuery,
  type Pairs,
  type Presigning,
  Signer,
  UNSIGNED_PAYLOAD,
} from "../../base/sigv4.ts";
import { XmlNode } from "../../base/xml.ts";
import { StoreCredentials } from "./credentials.ts";
import { type BucketUrl, bucketUrlOf, hostedUrlOf, refusesPathStyle } from "./endpoint.ts";
import { isFromGcs, signForGcs } from "./gcs.ts";
import { storeError } from "./store.ts";
import { StoreClock } from "./store-clock.ts";

type Route = BucketUrl & { pool: Pool };

export interface S3Access {
  bucket: string;
  /** Without one, AWS's own for the region. It may say with `{bucket}` where the bucket's name goes. */
  endpoint: string | undefined;
  region: string;
  /** Without them, AWS's usual chain: environment, profile, web identity, container, instance. */
  credentials: Credentials | undefined;
  /** How long a request may wait without receiving anything from the store. */
  timeoutMs: number;
}

export interface S3Call {
  method: "GET" | "HEAD" | "PUT" | "POST" | "DELETE";
  key?: string;
  query?: Pairs;
  headers?: Record<string, string>;
  body?: Uint8Array | AsyncIterable<Uint8Array>;
  timeoutMs?: number;
  /** In place of the client's own. Only a read is tried again. */
  backoff?: Backoff;
  /** In place of `UNSIGNED-PAYLOAD`. */
  payloadHash?: string;
  acceptsGzip?: boolean;
  isSignedForGcs?: boolean;
}

interface ClientOptions {
  backoff?: Backoff | undefined;
  /** Added to every request. */
  headers?: Record<string, string>;
}

export type Reply = Dispatcher.ResponseData;

/** These may come with any status, such as the 200 of a copy or the 400 of a request that was slow to arrive. */
const BUSY_CODES = new Set(["SlowDown", "InternalError", "RequestTimeout", "Throttling", "RequestLimitExceeded"]);

/** Backblaze B2's version ids begin with the id of their bucket. */
const B2_VERSION_ID = /^4_z[\da-f]{24}_f/;

/** A store's answer that was not a success. */
export class S3Fault extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail = "",
    /** Whether a delete marker is why the key was not found. */
    readonly isDeleteMarker = false,
  ) {
    super(`the store answered ${status} ${code}${detail && `: ${detail}`}`);
  }

  get isBusy(): boolean {
    return (this.status >= 500 && this.status !== 501) || this.status === 429 || BUSY_CODES.has(this.code);
  }
}

/** The code for an answer that no S3 store would give. */
const UNEXPECTED = "UnexpectedReply";

export const unexpectedReply = (status: number, detail: string) => storeError(new S3Fault(status, UNEXPECTED, detail));

const ignore = () => {};

export const faultOf = (error: unknown): S3Fault | undefined =>
  error instanceof Error && error.cause instanceof S3Fault ? error.cause : undefined;

export const isNotImplemented = (error: unknown): boolean =>
  faultOf(error)?.status === 501 || faultOf(error)?.code === "NotImplemented";

/** An answer that another try would not change. */
export const isRefusal = (error: unknown): boolean => faultOf(error)?.isBusy === false;

/** What an operator should do about a failed request. */
export const adviceOn = (error: unknown, otherwise: string): string =>
  faultOf(error)?.isBusy ? "The store is busy or failing, so try again later." : otherwise;

/** Signed requests to one bucket. Every failure is a `StoreUnavailable`, with its cause. */
export class S3Client {
  readonly clock: StoreClock;
  /** Undefined until the first reply. */
  isGcs: boolean | undefined;
  /** Told by the host's name or, behind a proxy, by the first version id in a reply. */
  isB2: boolean;
  /** Whether the store has refused a PUT for want of a checksum, as a bucket with a default retention does. */
  needsChecksums = false;
  /** Whether a read has come with a version id. */
  hasShownVersions = false;
  #route: Route;
  /** Where to go if the store refuses path style. It is dropped once a style is known to work. */
  #hostedUrl: BucketUrl | undefined;
  readonly #pools: Pool[] = [];
  readonly #closing = new AbortController();
  readonly #credentials: StoreCredentials;
  #signer: Signer | undefined;

  constructor(
    readonly access: S3Access,
    private readonly options: ClientOptions = {},
  ) {
    this.#credentials = new StoreCredentials(access.credentials);
    this.#route = this.#routeTo(bucketUrlOf(access));
    this.#hostedUrl = hostedUrlOf(access);
    this.clock = new StoreClock(this.#route.origin.hostname);
    this.isB2 = this.#route.origin.hostname.endsWith(".backblazeb2.com");
    setMaxListeners(0, this.#closing.signal);
  }

  /** The bucket's URL, in the addressing style that is now used. */
  get url(): string {
    return this.#route.origin.origin + this.#route.path;
  }

  /** Only a read is tried again. A client's SDK retries a write, and the scheduler a deletion. */
  send(call: S3Call): Promise<Reply> {
    return this.#retrying(call, () => this.#sendRouted(call));
  }

  /** A read whose reply is cut off is tried again too. */
  sendForBytes(call: S3Call): Promise<{ status: number; bytes: Buffer }> {
    return this.#retrying(call, async () => {
      const { statusCode, body } = await this.#sendRouted(call);
      return { status: statusCode, bytes: Buffer.from(await body.arrayBuffer()) };
    });
  }

  /** Only a document named `root` is a success: a copy can fail after its 200, and a proxy can send a page of its own. */
  async sendForXml(call: S3Call, root: string): Promise<XmlNode> {
    const { status, bytes } = await this.sendForBytes(call);
    const xml = parseOrUndefined(bytes);
    if (xml?.name === root) return xml;
    throw storeError(new S3Fault(status, xml?.text("Code") ?? UNEXPECTED, xml?.text("Message") ?? `it is no ${root}`));
  }

  async presign(
    key: string,
    request: Omit<Presigning, "origin" | "path">,
    atMs = this.clock.signingMs(),
  ): Promise<string> {
    const signer = await this.#currentSigner().catch(failAsStore);
    return signer.presign({ ...request, origin: this.#route.origin.origin, path: pathOf(this.#route, key) }, atMs);
  }

  /** A presigned URL stops working when its credentials expire. Returns how much of `wantedMs` they will last. */
  presignedLifeMs(wantedMs: number): Promise<number> {
    return this.#credentials.lifeMs(wantedMs, this.clock).catch(failAsStore);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#pools.map((pool) => pool.destroy()));
  }

  #retrying<Result>(call: S3Call, work: () => Promise<Result>): Promise<Result> {
    const backoff = call.backoff ?? this.options.backoff ?? BRIEF;
    return (isRead(call) ? retrying(work, isPassing, backoff, this.#closing.signal) : work()).catch(failAsStore);
  }

  #routeTo(url: BucketUrl): Route {
    const { timeoutMs } = this.access;
    const pool = new Pool(url.origin.origin, {
      connectTimeout: timeoutMs,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    });
    this.#pools.push(pool);
    return { ...url, pool };
  }

  #sendRouted(call: S3Call): Promise<Reply> {
    return this.#hostedUrl ? this.#findStyle(call) : this.#sendOnce(call);
  }

  /** Changes to virtual-hosted style only if the store asks for it, so an endpoint that works is never left. */
  async #findStyle(call: S3Call): Promise<Reply> {
    const tried = this.#route;
    try {
      const reply = await this.#sendOnce(call);
      this.#hostedUrl = undefined;
      return reply;
    } catch (error) {
      if (!(error instanceof S3Fault) || error.isBusy || error.status === 404) throw error;
      // The reply to a HEAD has no body to give a reason.
      const refusal =
        call.method === "HEAD"
          ? await this.#sendOnce({ ...call, method: "GET" }).then(
              ({ body }) => void body.destroy(),
              (reason: unknown) => reason,
            )
          : error;
      if (this.#hostedUrl && refusal instanceof S3Fault && refusesPathStyle(refusal))
        [this.#route, this.#hostedUrl] = [this.#routeTo(this.#hostedUrl), undefined];
      const isStream = call.body !== undefined && !(call.body instanceof Uint8Array);
      if (this.#route === tried || isStream) throw error;
      return this.#sendOnce(call);
    }
  }

  async #sendOnce(call: S3Call): Promise<Reply> {
    const { method, key, query = [], body } = call;
    const route = this.#route;
    const path = pathOf(route, key);
    const signer = await this.#currentSigner();
    const request = { method, path, query, payloadHash: call.payloadHash ?? (body ? UNSIGNED_PAYLOAD : EMPTY_SHA256) };
    const given = { ...call.headers, ...this.options.headers, host: route.origin.host };
    const atMs = this.clock.signingMs();
    const headers = call.isSignedForGcs
      ? signForGcs(signer.credentials, request, given, atMs)
      : signer.headers(request, given, atMs);
    // It is not signed, because Google's front end adds to it.
    if (call.acceptsGzip) headers["accept-encoding"] = "gzip";
    const reply = await route.pool.request({
      method,
      path: query.length > 0 ? `${encodePath(path)}?${encodeQuery(query)}` : encodePath(path),
      headers,
      // undici documents that it takes an async iterable, though its types leave that out.
      body: body as Uint8Array | undefined,
      headersTimeout: call.timeoutMs,
      // undici would close the connection after every HEAD.
      ...(method === "HEAD" && { reset: false }),
    });
    // A body that is destroyed unread emits an error, which would end the process.
    reply.body.on("error", ignore);
    this.clock.hear(reply.statusCode, reply.headers.date);
    this.isGcs ||= isFromGcs(reply.headers);
    const versionId = reply.headers["x-amz-version-id"];
    if (versionId !== undefined) {
      this.hasShownVersions ||= isRead(call);
      this.isB2 ||= B2_VERSION_ID.test(String(versionId));
    }
    if (reply.statusCode < 300) return reply;

    const xml = parseOrUndefined(await reply.body.bytes());
    const region = reply.headers["x-amz-bucket-region"];
    const detail = region && region !== this.access.region ? `the bucket is in region ${region}` : xml?.text("Message");
    throw new S3Fault(
      reply.statusCode,
      xml?.text("Code") ?? `Http${reply.statusCode}`,
      detail,
      reply.headers["x-amz-delete-marker"] === "true",
    );
  }

  async #currentSigner(): Promise<Signer> {
    const credentials = await this.#credentials.get();
    if (this.#signer?.credentials !== credentials) this.#signer = new Signer(credentials, this.access.region);
    return this.#signer;
  }
}

const failAsStore = (error: unknown) => Promise.reject(storeError(error));

const pathOf = ({ path }: BucketUrl, key: string | undefined) => (key === undefined ? path || "/" : `${path}/${key}`);

const isRead = ({ method }: S3Call) => method === "GET" || method === "HEAD";

/** Whether a retry is likely to succeed: the store was busy, corrected our clock, or closed an idle connection. */
const isPassing = (error: unknown) =>
  error instanceof S3Fault
    ? error.isBusy || error.code === "RequestTimeTooSkewed"
    : ["UND_ERR_SOCKET", "ECONNRESET", "EPIPE"].includes(codeOf(error));

/** A proxy in front of the store answers in HTML, or with nothing. */
function parseOrUndefined(bytes: Uint8Array): XmlNode | undefined {
  try {
    return XmlNode.parse(bytes.subarray(Math.max(0, bytes.indexOf(0x3c))));
  } catch {
    return undefined;
  }
}
