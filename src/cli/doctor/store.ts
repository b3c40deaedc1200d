// Tries each thing that Plimsoll asks of a store, on one blob of its own.
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { LARGE_BLOCK_BYTES } from "../../base/blocks.ts";
import { codeOf, hasCode } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import { formatSize } from "../../base/sizes.ts";
import { refusesPathStyle } from "../../content/stores/endpoint.ts";
import { S3Store } from "../../content/stores/s3.ts";
import { adviceOn, faultOf } from "../../content/stores/s3-client.ts";
import type { BlobStore } from "../../content/stores/store.ts";
import { judgeClock } from "./clock.ts";
import { attempt, type Finding, failure, ok, skipped, type Verdict, warning } from "./finding.ts";
import { ProviderProbe } from "./provider.ts";

/** A large store is not listed to its end. */
const MAX_PAGES = 3;
/** The probe body is streamed like a large upload, and exceeds default proxy limits such as nginx's 1 MiB. */
const BODY_BYTES = 8 * 2 ** 20;
const NOTE = "Written by `plimsoll doctor`. It is safe to delete.\n";
const RANGES = [
  { startByte: 8, sizeBytes: 16 },
  { startByte: BODY_BYTES - 1, sizeBytes: 1 },
  { startByte: 0, sizeBytes: BODY_BYTES },
];

const KEYS = "Check PLIMSOLL_STORE_ACCESS_KEY_ID and PLIMSOLL_STORE_SECRET_ACCESS_KEY.";
const REGION = "Set PLIMSOLL_STORE_REGION to the bucket's region.";
const CORRUPTION =
  "Bytes change on their way into the store. Check its disks and memory, and any proxy in front of it.";
const REMEDIES: Record<string, string> = {
  AuthorizationHeaderMalformed: REGION,
  BadDigest: CORRUPTION,
  Corrupted: CORRUPTION,
  Http413: "Let the proxy in front of the store pass bodies of up to 5 GiB.",
  InvalidAccessKeyId: KEYS,
  NoSuchBucket: "Create the bucket, or correct PLIMSOLL_STORE.",
  PermanentRedirect: REGION,
  RequestTimeTooSkewed: "Set this machine's clock right.",
  SignatureDoesNotMatch: KEYS,
};

/** The advice to show when a step that needs `permission` has failed. */
export const remedyFor = (store: BlobStore, permission: string) => (error: unknown) => {
  if (store.folder) return `Check that ${store.folder} is a folder with room, which this user may read and write.`;
  if (error instanceof Error && (error.cause as Error | undefined)?.name === "CredentialsProviderError")
    return "Set PLIMSOLL_STORE_ACCESS_KEY_ID and PLIMSOLL_STORE_SECRET_ACCESS_KEY, or provide AWS credentials.";
  const code = codeOf(error);
  if (code === "AccessDenied") return `Allow these credentials ${permission}.`;
  const fault = faultOf(error);
  if (fault && refusesPathStyle(fault))
    return "Put the bucket in the host name of PLIMSOLL_STORE_ENDPOINT, as in https://{bucket}.s3.example.com.";
  return (
    REMEDIES[code] ??
    adviceOn(error, "Check that the store is up, and that PLIMSOLL_STORE_ENDPOINT is the URL of its S3 API.")
  );
};

async function* inBlocks(bytes: Buffer): AsyncIterable<Buffer> {
  for (let done = 0; done < bytes.length; done += LARGE_BLOCK_BYTES)
    yield bytes.subarray(done, done + LARGE_BLOCK_BYTES);
}

export class Probe {
  readonly #body = Buffer.concat([Buffer.from(NOTE), randomBytes(BODY_BYTES - NOTE.length)]);
  readonly #key = `plimsoll-doctor-${randomId()}`;

  constructor(
    private readonly store: BlobStore,
    private readonly timeoutMs: number,
  ) {}

  /** Then, if all went well, the things in which S3 stores differ. */
  async *tryBlob(): AsyncIterable<Finding> {
    const { store } = this;
    // Before the first start there is no mark whose reply would show that the bucket has versions, and may have a lock.
    if (store instanceof S3Store) store.client.hasShownVersions = true;
    let hasFailed = false;
    for await (const finding of this.#tryOperations()) {
      hasFailed ||= finding.status === "failure";
      yield finding;
    }
    if (store instanceof S3Store && !hasFailed)
      yield* new ProviderProbe(store, `${this.#key}-more/`, this.timeoutMs).run((right) => remedyFor(store, right));
  }

  async *#tryOperations(): AsyncIterable<Finding> {
    const { store } = this;
    const step = (check: string, permission: string, work: () => Promise<Verdict>) =>
      attempt(`store ${check}`, remedyFor(store, permission), work);

    const written = await step("write", "s3:PutObject", async () => {
      await store.put(this.#key, inBlocks(this.#body), BODY_BYTES);
      return ok(`Streamed ${formatSize(BODY_BYTES)} to ${this.#key}.`);
    });
    yield written;
    if (written.status === "failure") {
      // A write that failed may have left something.
      await store.delete([this.#key]).catch(() => {});
      return;
    }
    yield step("read", "s3:GetObject", () => this.#read());
    yield step("list", "s3:ListBucket", () => this.#list());
    if (store.presign) yield step("presign", "s3:GetObject", () => this.#readPresigned());
    yield step("delete", "s3:DeleteObject", () => this.#delete());
  }

  /** A preflight needs no valid signature, so it reveals the store's time even if the local clock is badly wrong. */
  async *tryPreflight(origin: string): AsyncIterable<Finding> {
    const askedAtMs = Date.now();
    const headers = { origin, "access-control-request-method": "PUT" };
    const reply = await this.#fetch("PUT", { method: "OPTIONS", headers }).catch(() => undefined);
    await reply?.body?.cancel();
    if (!reply) return yield { check: "store CORS", ...skipped("The store could not be asked.") };

    const isAllowed = reply.ok && ["*", origin].includes(reply.headers.get("access-control-allow-origin") ?? "");
    const cors = isAllowed
      ? ok(`Browsers on ${origin} may upload.`)
      : warning(
          `Browsers on ${origin} may not upload straight to the store.`,
          "Only browser uploads need this. Give the bucket a CORS rule that allows PUT from your site, and name the site with --cors-origin.",
        );
    yield { check: "store CORS", ...cors };

    const dateMs = Date.parse(reply.headers.get("date") ?? "");
    const clock = dateMs ? judgeClock("the store's", dateMs, askedAtMs) : skipped("The store sends no Date.");
    yield { check: "store clock", ...clock };
  }

  async #read(): Promise<Verdict> {
    for (const range of RANGES) {
      const expected = this.#body.subarray(range.startByte, range.startByte + range.sizeBytes);
      if (!expected.equals(await buffer(await this.store.get(this.#key, range))))
        throw new Error("the bytes that came back are not those that were written");
    }
    return ok("Read two ranges of it back, and then all of it.");
  }

  async #list(): Promise<Verdict> {
    let pages = 0;
    for await (const page of this.store.list()) {
      if (page.some(({ key }) => key === this.#key)) return ok("Found it in a listing.");
      if (++pages === MAX_PAGES) return ok(`Listed the first ${MAX_PAGES} pages of the store.`);
    }
    return failure("A listing leaves out what was just written.", "Use a store, or a mode, with consistent listings.");
  }

  async #readPresigned(): Promise<Verdict> {
    const reply = await this.#fetch("GET");
    if (this.#body.equals(Buffer.from(await reply.arrayBuffer()))) return ok("Read it through a presigned URL.");
    return failure(
      `A presigned URL got ${reply.status}, and not the blob.`,
      "Check that the bucket's policy allows presigned URLs, and that no proxy changes their host or query.",
    );
  }

  async #delete(): Promise<Verdict> {
    const code = (await this.store.delete([this.#key])).get(this.#key);
    if (code) throw Object.assign(new Error(`the store refused to delete ${this.#key}: ${code}`), { code });
    try {
      await buffer(await this.store.get(this.#key));
    } catch (error) {
      if (hasCode(error, "BlobMissing")) return ok("Deleted it.");
      throw error;
    }
    return failure(`${this.#key} can still be read after its deletion.`, "Remove any cache in front of the store.");
  }

  /** Makes a request on a URL that is presigned for `method`. */
  async #fetch(method: string, init: RequestInit = {}): Promise<Response> {
    const url = await this.store.presign?.(this.#key, { method, expiresInSeconds: 15 * 60 });
    return fetch(url ?? "", { ...init, redirect: "manual", signal: AbortSignal.timeout(this.timeoutMs) });
  }
}
