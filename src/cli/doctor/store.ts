// Tries each thing that Plimsoll asks of a store, on one small blob of its own.
import { buffer } from "node:stream/consumers";
import { codeOf, hasCode } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import type { BlobStore } from "../../blobs/store.ts";
import { judgeClock } from "./clock.ts";
import { attempt, type Finding, failure, ok, skipped, type Verdict, warning } from "./finding.ts";

/** A large store is not listed to its end. */
const MAX_PAGES = 3;
const BODY = Buffer.from("Written by `plimsoll doctor`. It is safe to delete.\n");
const RANGE = { startByte: 8, sizeBytes: 16 };

const KEYS = "Check PLIMSOLL_STORE_ACCESS_KEY_ID and PLIMSOLL_STORE_SECRET_ACCESS_KEY.";
const REGION = "Set PLIMSOLL_STORE_REGION to the bucket's region.";
const REMEDIES: Record<string, string> = {
  AuthorizationHeaderMalformed: REGION,
  InvalidAccessKeyId: KEYS,
  NoSuchBucket: "Create the bucket, or correct PLIMSOLL_STORE.",
  PermanentRedirect: REGION,
  RequestTimeTooSkewed: "Set this machine's clock right.",
  SignatureDoesNotMatch: KEYS,
};

/** What to mend when a step that needs `permission` has failed. */
export const remedyFor = (store: BlobStore, permission: string) => (error: unknown) => {
  if (store.isLocal) return `Check that ${store.location} is a folder with room, which this user may read and write.`;
  if (error instanceof Error && (error.cause as Error | undefined)?.name === "CredentialsProviderError")
    return "Set PLIMSOLL_STORE_ACCESS_KEY_ID and PLIMSOLL_STORE_SECRET_ACCESS_KEY, or provide AWS credentials.";
  const code = codeOf(error);
  if (code === "AccessDenied") return `Allow these credentials ${permission}.`;
  return REMEDIES[code] ?? "Check that the store is up, and that PLIMSOLL_STORE_ENDPOINT is the URL of its S3 API.";
};

export class Probe {
  readonly #key = `plimsoll-doctor-${randomId()}`;

  constructor(
    private readonly store: BlobStore,
    private readonly timeoutMs: number,
  ) {}

  async *tryBlob(): AsyncIterable<Finding> {
    const { store } = this;
    const step = (check: string, permission: string, work: () => Promise<Verdict>) =>
      attempt(`store ${check}`, remedyFor(store, permission), work);

    const written = await step("write", "s3:PutObject", async () => {
      await store.put(this.#key, BODY, BODY.length);
      return ok(`Wrote ${this.#key}.`);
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

  /** A preflight needs no valid signature, so it also tells the store's time to a clock that is far out. */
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
    const expected = BODY.subarray(RANGE.startByte, RANGE.startByte + RANGE.sizeBytes);
    if (!expected.equals(await buffer(await this.store.get(this.#key, RANGE))))
      throw new Error("the bytes that came back are not those that were written");
    return ok("Read a range of it back.");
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
    if (BODY.equals(Buffer.from(await reply.arrayBuffer()))) return ok("Read it through a presigned URL.");
    return failure(
      `A presigned URL got ${reply.status}, and not the blob.`,
      "Check that the bucket's policy allows presigned URLs, and that no proxy changes their host or query.",
    );
  }

  async #delete(): Promise<Verdict> {
    const code = (await this.store.delete([this.#key])).get(this.#key);
    if (code) throw Object.assign(new Error(`the store refused to delete ${this.#key}: ${code}`), { code });
    try {
      (await this.store.get(this.#key)).destroy();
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
