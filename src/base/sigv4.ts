// The arithmetic of AWS Signature Version 4, shared by what checks signatures and what makes them.
// https://docs.aws.amazon.com/AmazonS3/latest/API/sig-v4-header-based-auth.html
import { createHmac, hash } from "node:crypto";

export const ALGORITHM = "AWS4-HMAC-SHA256";
export const UNSIGNED_PAYLOAD = "UNSIGNED-PAYLOAD";
export const EMPTY_SHA256 = hash("sha256", "");

export type Pairs = readonly (readonly [name: string, value: string])[];

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

export interface SignedParts {
  method: string;
  /** Not yet percent-encoded, like the query. */
  path: string;
  query: Pairs;
  /** Lower-case names, in sorted order. */
  headers: Pairs;
  payloadHash: string;
}

export const encodeComponent = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

export const encodePath = (path: string): string =>
  /^[\w.~/-]*$/.test(path) ? path : encodeComponent(path).replaceAll("%2F", "/");

const compare = (a: string, b: string) => (a < b ? -1 : a > b ? 1 : 0);

export const encodeQuery = (query: Pairs): string =>
  query
    .map(([name, value]) => [encodeComponent(name), encodeComponent(value)] as const)
    .sort((a, b) => compare(a[0], b[0]) || compare(a[1], b[1]))
    .map((pair) => pair.join("="))
    .join("&");

export function canonicalRequest({ method, path, query, headers, payloadHash }: SignedParts): string {
  let lines = "";
  let names = "";
  for (const [name, value] of headers) {
    lines += `${name}:${value.replace(/[ \t]+/g, " ")}\n`;
    names += names ? `;${name}` : name;
  }
  return `${method}\n${encodePath(path)}\n${encodeQuery(query)}\n${lines}\n${names}\n${payloadHash}`;
}

/**
 * A key derived from a secret for one scope, `day/region/s3/aws4_request`. Deriving it takes four HMACs, so cache it.
 */
export class SigningKey {
  readonly #key: Buffer;

  constructor(
    secretAccessKey: string,
    readonly scope: string,
    scheme = "AWS4",
  ) {
    this.#key = scope
      .split("/")
      .reduce((key, step) => createHmac("sha256", key).update(step).digest(), Buffer.from(scheme + secretAccessKey));
  }

  signText(text: string): string {
    return createHmac("sha256", this.#key).update(text).digest("hex");
  }

  sign(algorithm: string, timestamp: string, text: string): string {
    return this.signText(`${algorithm}\n${timestamp}\n${this.scope}\n${text}`);
  }

  signRequest(timestamp: string, canonical: string | Buffer): string {
    return this.sign(ALGORITHM, timestamp, hash("sha256", canonical));
  }
}

/** The signing inputs shared by all requests made in the same second. */
interface Stamp {
  second: number;
  timestamp: string;
  key: SigningKey;
  credential: string;
}

/** Signs S3 requests with one set of credentials. */
export class Signer {
  #stamp: Stamp | undefined;

  constructor(
    readonly credentials: Credentials,
    readonly region: string,
  ) {}

  /** The given headers, which must include `host`, and those that sign them. */
  headers(request: Omit<SignedParts, "headers">, given: Record<string, string>, atMs: number): Record<string, string> {
    const { timestamp, key, credential } = this.#at(atMs);
    const all: Record<string, string> = {
      ...given,
      "x-amz-content-sha256": request.payloadHash,
      "x-amz-date": timestamp,
    };
    if (this.credentials.sessionToken) all["x-amz-security-token"] = this.credentials.sessionToken;
    const headers = sorted(all);
    const signature = key.signRequest(timestamp, canonicalRequest({ ...request, headers }));
    all.authorization = `${ALGORITHM} Credential=${credential}, SignedHeaders=${namesOf(headers)}, Signature=${signature}`;
    return all;
  }

  /** A URL that lets its holder make this one request, with exactly these headers, until it expires. */
  presign(
    { method, origin, path, expiresInSeconds, headers: given, query: extra = [] }: Presigning,
    atMs: number,
  ): string {
    const { timestamp, key, credential } = this.#at(atMs);
    const headers = sorted({ ...given, host: new URL(origin).host });
    const query = Object.entries({
      ...Object.fromEntries(extra),
      "X-Amz-Algorithm": ALGORITHM,
      "X-Amz-Credential": credential,
      "X-Amz-Date": timestamp,
      "X-Amz-Expires": String(expiresInSeconds),
      "X-Amz-SignedHeaders": namesOf(headers),
    });
    if (this.credentials.sessionToken) query.push(["X-Amz-Security-Token", this.credentials.sessionToken]);
    const canonical = canonicalRequest({ method, path, query, headers, payloadHash: UNSIGNED_PAYLOAD });
    return `${origin}${encodePath(path)}?${encodeQuery(query)}&X-Amz-Signature=${key.signRequest(timestamp, canonical)}`;
  }

  #at(atMs: number): Stamp {
    const second = Math.floor(atMs / 1000);
    if (this.#stamp?.second === second) return this.#stamp;
    const timestamp = new Date(atMs).toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = `${timestamp.slice(0, 8)}/${this.region}/s3/aws4_request`;
    const key =
      this.#stamp?.key.scope === scope ? this.#stamp.key : new SigningKey(this.credentials.secretAccessKey, scope);
    this.#stamp = { second, timestamp, key, credential: `${this.credentials.accessKeyId}/${scope}` };
    return this.#stamp;
  }
}

export interface Presigning {
  method: string;
  origin: string;
  path: string;
  expiresInSeconds: number;
  query?: Pairs | undefined;
  headers?: Record<string, string> | undefined;
}

const sorted = (headers: Record<string, string>): Pairs => Object.entries(headers).sort((a, b) => compare(a[0], b[0]));
const namesOf = (headers: Pairs) => headers.map(([name]) => name).join(";");
