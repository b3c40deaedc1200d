// Tries the things in which S3 stores differ, on a few small keys in a folder of its own.
import { hash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { codeOf } from "../../base/errors.ts";
import type { Pairs } from "../../base/sigv4.ts";
import { renderElements } from "../../base/xml.ts";
import { versionsOf } from "../../content/stores/deleter.ts";
import { compareKeys, decoderOf, listObjects } from "../../content/stores/list-page.ts";
import { listUploads } from "../../content/stores/list-uploads.ts";
import type { S3Store } from "../../content/stores/s3.ts";
import { faultOf, isRefusal, type S3Client } from "../../content/stores/s3-client.ts";
import { getAsStored } from "../../content/stores/stored-bytes.ts";
import { sendPut } from "../../content/stores/verified-put.ts";
import { attempt, type Finding, failure, ok, skipped, type Verdict, warning } from "./finding.ts";

const TEXT = Buffer.from("Written by `plimsoll doctor`. It is safe to delete.\n");
/** In byte order. A store that walks directories swaps the first two, and a careless one garbles the last. */
const LISTED = ["list/a-b/1", "list/a/1", "list/é +%41"];
const MIN_PART_BYTES = 5 * 2 ** 20;
const OTHER_STORE = "Use another store, or a later release of this one.";

export class ProviderProbe {
  readonly #client: S3Client;
  /** Within the store. */
  readonly #written = new Set<string>();

  /** `folder` ends with a slash. */
  constructor(
    private readonly store: S3Store,
    private readonly folder: string,
    private readonly timeoutMs: number,
  ) {
    this.#client = store.client;
  }

  async *run(remedyFor: (permission: string) => (error: unknown) => string): AsyncIterable<Finding> {
    const step = (check: string, permission: string, work: () => Promise<Verdict>) =>
      attempt(`store ${check}`, remedyFor(permission), work);
    yield { check: "store address", ...ok(`Requests go to ${this.#client.url}.`) };
    yield step("checksums", "s3:PutObject", () => this.#checksums());
    yield step("copy", "s3:GetObject and s3:PutObject", () => this.#copy());
    yield step("pages", "s3:ListBucket", () => this.#pages());
    yield step("direct upload", "s3:PutObject", () => this.#directUpload());
    yield step("encoding", "s3:GetObject", () => this.#encoding().catch(asSkipped));
    yield* this.#multipart(step);
    yield step("lock", "s3:GetObject", () => this.#lock());
    yield step("versions", "s3:DeleteObject", () => this.#deleteAll());
  }

  /** The key within the store, which is deleted at the end. */
  #key(name: string): string {
    this.#written.add(this.folder + name);
    return this.folder + name;
  }

  #wholeKey(name: string): string {
    return this.store.prefix + this.#key(name);
  }

  async #checksums(): Promise<Verdict> {
    const key = this.#wholeKey("text");
    const { etag } = await sendPut(this.#client, { key, body: TEXT, sizeBytes: TEXT.length });
    const headers = { "content-md5": hash("md5", "other bytes", "base64") };
    const isChecked = await this.#client
      .sendForBytes({ method: "PUT", key: this.#wholeKey("wrong"), headers, body: TEXT })
      .then(
        () => false,
        (error) => isRefusal(error) || Promise.reject(error),
      );
    const facts = [
      isChecked ? "It checks Content-MD5." : "It does not check Content-MD5.",
      etag.toLowerCase() === hash("md5", TEXT)
        ? "Its ETags are MD5s, which confirm each write."
        : "Its ETags are not MD5s, so writes are read back.",
      ...(this.#client.needsChecksums ? ["It insists on checksums, so streams are sent with a CRC32."] : []),
    ];
    return ok(facts.join(" "));
  }

  async #copy(): Promise<Verdict> {
    const remedy = `CopyObject and direct uploads need the store to copy. ${OTHER_STORE}`;
    try {
      await this.store.copy(this.#key("text"), this.#key("copy"));
    } catch (error) {
      if (codeOf(error) === "AccessDenied") throw error;
      return failure(`A copy within the bucket failed with ${codeOf(error)}.`, remedy);
    }
    const { bytes } = await this.#client.sendForBytes({ method: "GET", key: this.#wholeKey("copy") });
    return TEXT.equals(bytes) ? ok("Copied a blob.") : failure("A copy differs from its original.", remedy);
  }

  async #pages(): Promise<Verdict> {
    await Promise.all(LISTED.map((name) => this.store.put(this.#key(name), TEXT, TEXT.length)));
    const base = this.store.prefix + this.folder;
    const found: string[] = [];
    let token: string | undefined;
    // A page may be empty, but pages that never end must not hang the check.
    for (let pages = 0; pages === 0 || (token && pages < 4 * LISTED.length); pages++) {
      const fields = { prefix: `${base}list/`, "max-keys": "1", "continuation-token": token };
      const page = await listObjects(this.#client, fields);
      found.push(...page.all("Contents").map((entry) => decoderOf(page)(entry.required("Key")).slice(base.length)));
      token = page.text("IsTruncated") === "true" ? page.text("NextContinuationToken") : undefined;
    }
    if (String(found) === String(LISTED)) return ok("It lists each key once, in byte order.");
    if (String(found.toSorted(compareKeys)) === String(LISTED))
      return ok("It lists each key once, but not in byte order, so a scan of it is slower.");
    return failure(
      `Listed a page at a time, ${JSON.stringify(LISTED)} came back as ${JSON.stringify(found)}.`,
      `The journal and reconciliation need whole listings by ListObjectsV2. ${OTHER_STORE}`,
    );
  }

  async #directUpload(): Promise<Verdict> {
    if (this.#client.needsChecksums)
      return skipped("It takes no PUT without a checksum, so slots upload through the gateway.");
    const headers = { "content-length": String(TEXT.length) };
    const put = async (name: string, body: Buffer) => {
      const url = await this.store.presign(this.#key(name), { method: "PUT", expiresInSeconds: 15 * 60, headers });
      const signal = AbortSignal.timeout(this.timeoutMs);
      const reply = await fetch(url, { method: "PUT", body: String(body), redirect: "manual", signal });
      await reply.body?.cancel();
      return reply;
    };
    const remedy = "Only slots need this. Ask for resumable ones, which upload through the gateway.";
    const exact = await put("direct", TEXT);
    if (!exact.ok) return warning(`A PUT to a presigned URL got ${exact.status}.`, remedy);
    if (!(await put("long", Buffer.concat([TEXT, TEXT]))).ok)
      return ok("A presigned PUT takes only its signed length.");
    return warning("A presigned PUT takes more than its signed length, so a client could fill the bucket.", remedy);
  }

  async #encoding(): Promise<Verdict> {
    const [key, body] = [this.#wholeKey("gzip"), gzipSync(TEXT)];
    const headers = { "content-encoding": "gzip", "content-md5": hash("md5", body, "base64") };
    await this.#client.sendForBytes({ method: "PUT", key, headers, body });
    const reply = await getAsStored(this.#client, { method: "GET", key }, body.length);
    if (body.equals(await reply.body.bytes())) return ok("A gzip-encoded object can be read as it was stored.");
    return warning(
      "It changes the bytes of a gzip-encoded object, whatever the request accepts.",
      "Plimsoll's own blobs are not affected. Do not adopt such objects from this provider, or export them to it.",
    );
  }

  /** Plimsoll's own blobs have no parts, but a scan counts those of others, and an export writes them. */
  async *#multipart(step: (check: string, permission: string, work: () => Promise<Verdict>) => Promise<Finding>) {
    const key = this.#wholeKey("parts");
    let upload: Pairs = [];
    try {
      const begin = async () => {
        // An upload is begun only if the credentials could find it again.
        await this.#unfinished();
        const call = { method: "POST", key, query: [["uploads", ""]] } as const;
        const begun = await this.#client.sendForXml(call, "InitiateMultipartUploadResult");
        upload = [["uploadId", begun.text("UploadId") ?? ""]];
        if ((await this.#unfinished()).includes(key)) return ok("It lists unfinished uploads, so a scan counts them.");
        return warning(
          "It does not list an unfinished upload, by prefix or without one.",
          "Plimsoll's own blobs are not affected. Give `scan` and `watch` --no-uploads on this provider.",
        );
      };
      yield await step("uploads", "s3:PutObject", () => begin().catch(asSkipped));
      if (upload.length > 0) yield await step("parts", "s3:PutObject", () => this.#parts(key, upload).catch(asSkipped));
    } finally {
      if (upload.length > 0) await this.#client.sendForBytes({ method: "DELETE", key, query: upload }).catch(() => {});
    }
  }

  async #unfinished(): Promise<string[]> {
    const keys: string[] = [];
    for await (const { uploads } of listUploads(this.#client, { prefix: this.store.prefix + this.folder }))
      keys.push(...uploads.map(({ key }) => key));
    return keys;
  }

  async #parts(key: string, upload: Pairs): Promise<Verdict> {
    const sending = [MIN_PART_BYTES, MIN_PART_BYTES + 1, 1].map(async (sizeBytes, index) => {
      const query: Pairs = [["partNumber", String(index + 1)], ...upload];
      const { etag } = await sendPut(this.#client, { key, query, body: Buffer.alloc(sizeBytes), sizeBytes });
      return { PartNumber: index + 1, ETag: `"${etag}"` };
    });
    const body = Buffer.from(renderElements({ CompleteMultipartUpload: { Part: await Promise.all(sending) } }));
    const headers = { "content-type": "application/xml" };
    return this.#client
      .sendForXml({ method: "POST", key, query: upload, headers, body }, "CompleteMultipartUploadResult")
      .then(
        () => ok("It takes parts of uneven sizes, so an export keeps its ETags."),
        (error) =>
          faultOf(error)?.code === "InvalidPart"
            ? ok("It takes only parts of one size, so an export divides uneven objects anew.")
            : Promise.reject(error),
      );
  }

  async #lock(): Promise<Verdict> {
    const { headers, body } = await this.#client.send({ method: "HEAD", key: this.#wholeKey("text") });
    await body.dump();
    const until = headers["x-amz-object-lock-retain-until-date"];
    // Without s3:GetObjectRetention a HEAD does not show a lock.
    if (!until && !this.#client.needsChecksums) return ok("A new blob gets no retention.");
    return warning(
      `The bucket's default retention locks each blob${until ? `, and a new one until ${until}` : ""}, so deleted bytes stay on your bill.`,
      "Remove the default retention, and use Plimsoll's own Object Lock. To keep it, give the bucket a lifecycle rule that expires old versions.",
    );
  }

  async #deleteAll(): Promise<Verdict> {
    const key = this.#wholeKey("text");
    const [refusal] = await this.store.delete([...this.#written]);
    if (refusal)
      throw Object.assign(new Error(`the store refused to delete ${refusal.join(": ")}`), { code: refusal[1] });
    // A read of a key that a delete marker hides says so.
    const isHidden = await this.#client.sendForBytes({ method: "GET", key }).then(
      () => false,
      (error) => faultOf(error)?.isDeleteMarker === true,
    );
    // Under suspended versioning there is a marker too, but it has replaced the blob.
    const isKept = await versionsOf(this.#client, key).then(
      (versions) => versions.some(({ isDeleteMarker }) => !isDeleteMarker),
      (error) => (isRefusal(error) ? isHidden : Promise.reject(error)),
    );
    if (!isKept)
      return ok(
        `A deleted blob leaves no version behind.${this.#client.isGcs ? " Soft delete cannot be seen from here: see that it is off." : ""}`,
      );
    return warning(
      "The bucket keeps the old version of a deleted blob, so its bytes stay on your bill, even after a purge.",
      this.#client.isB2
        ? "Unless a lifecycle rule expires old versions, remove any retention, and use a key that may list and delete files."
        : "Plimsoll leaves old versions alone here. If they are your safeguard, have a lifecycle rule expire them and their delete markers. If not, suspend the bucket's versioning.",
    );
  }
}

/** For a check of something that only scans, adoptions and exports need. */
const asSkipped = (error: unknown) =>
  isRefusal(error) ? skipped(`It could not be tried: ${faultOf(error)?.message}`) : Promise.reject(error);
