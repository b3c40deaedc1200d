// A browser's upload: multipart/form-data whose fields come first, and then its file.

import type { IncomingHttpHeaders } from "node:http";
import type { Writable } from "node:stream";
import type { BusboyConstructor, BusboyFileStream } from "@fastify/busboy";
import { explain, PlimsollError } from "../base/errors.ts";
import { inSlice } from "../base/slices.ts";
import { KEPT_HEADERS } from "../content/kept-headers.ts";
import { chunksOf } from "../objects/request-body.ts";
import { asHeaderValue, type HasHeaders, type S3Request } from "./request.ts";
import { isSubresource } from "./router.ts";

/** S3's limit on the names and values of the fields. */
const MAX_FIELD_BYTES = 20 * 1024;
/** All of a form but its file: the fields, their boundaries and headers, and whatever follows the file. */
const MAX_FRAME_BYTES = 128 * 1024;
/** The fields hold the signature, so an unauthenticated client gets only as long to send them as to send headers. */
const FIELDS_TIMEOUT_MS = 60_000;
/** Outside the file, one read may hold a thousand fields. So the parser gets it in steps of this length. */
const FIELDS_STEP_BYTES = 8 * 1024;
// biome-ignore lint/suspicious/noTemplateCurlyInString: it is S3's own placeholder
const FILENAME = "${filename}";

export const isForm = (request: S3Request): boolean =>
  request.method === "POST" &&
  request.bucketName !== "" &&
  request.key === "" &&
  !request.query.some(([name, value]) => isSubresource(request, name, value)) &&
  /^multipart\/form-data/i.test(request.headers["content-type"] ?? "");

let busboy: Promise<{ Busboy: BusboyConstructor }> | undefined;
function loadBusboy() {
  busboy ??= import("@fastify/busboy");
  return busboy;
}

const malformed = (error: unknown) =>
  error instanceof PlimsollError
    ? error
    : new PlimsollError("MalformedPOSTRequest", `The body is not well-formed multipart/form-data: ${explain(error)}`);

const tooMuchFrame = () =>
  new PlimsollError("MalformedPOSTRequest", "A form may hold at most 128 KiB besides its one file.");

/** Its fields stand in for the headers of a PutObject. */
export class Form implements HasHeaders {
  /** The fields by lower-case name. Fields after the file are ignored. */
  readonly fields = new Map<string, string>();
  readonly headers: IncomingHttpHeaders = {};
  /** How long the file must be, to judge by the length of the form. */
  readonly leastFileBytes: number;
  /** Whose slices of this thread parsing takes. Forms share one until their signatures have been checked. */
  tenantId = "";
  #file: BusboyFileStream | undefined;
  #isInFile = false;
  #failure: Error | undefined;
  #failStep: ((error: Error) => void) | undefined;
  #parsed: Promise<void> | undefined;

  constructor(private readonly request: S3Request) {
    this.leastFileBytes = Math.max(0, (request.integerHeader("content-length") ?? 0) - MAX_FRAME_BYTES);
  }

  header(name: string): string | undefined {
    return this.headers[name] as string | undefined;
  }

  /** Reads up to the beginning of the file. */
  async readFields(): Promise<void> {
    let deadline: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      deadline = setTimeout(() => reject(new Error("its fields took over a minute to arrive")), FIELDS_TIMEOUT_MS);
    });
    const filename = await Promise.race([this.#parseToFile(), late])
      .catch((error) => Promise.reject(malformed(error)))
      .finally(() => clearTimeout(deadline));
    let addedBytes = 0;
    for (const [name, given] of this.fields) {
      const pieces = given.split(FILENAME);
      addedBytes += (pieces.length - 1) * Buffer.byteLength(filename);
      if (addedBytes > MAX_FIELD_BYTES) throw new PlimsollError("MaxPostPreDataLengthExceededError");
      const value = pieces.join(filename);
      // PostgreSQL rejects NUL in text, even in a query parameter.
      if (value.includes("\0")) throw new PlimsollError("InvalidArgument", `The form's ${name} may not hold NUL.`);
      this.fields.set(name, value);
      const header = name === "acl" ? "x-amz-acl" : name;
      if (header.startsWith("x-amz-") || KEPT_HEADERS.has(header)) this.headers[header] = asHeaderValue(header, value);
    }
  }

  /** The stream ends only once the whole form has been parsed, so a truncated file is never accepted as complete. */
  async *file(): AsyncGenerator<Uint8Array> {
    let sizeBytes = 0;
    try {
      for await (const chunk of this.#file ?? []) {
        sizeBytes += chunk.length;
        yield chunk;
      }
      this.#isInFile = false;
      this.#expectProgress();
      await this.#parsed;
    } catch (error) {
      throw malformed(error);
    }
    if (sizeBytes < this.leastFileBytes) throw tooMuchFrame();
  }

  /** Lets go of the request's body, so that what is left of it can be drained. */
  close(): void {
    this.#fail(new Error("it was refused"));
  }

  /** Resolves with the name of the file. */
  async #parseToFile(): Promise<string> {
    const { Busboy } = await loadBusboy();
    const parser = new Busboy({
      headers: { "content-type": this.request.header("content-type") ?? "" },
      // Some clients give every field a file name, and some give the file none.
      isPartAFile: (name) => name?.toLowerCase() === "file",
      limits: { files: 1, fieldSize: MAX_FIELD_BYTES + 1 },
    });
    return new Promise((resolve, reject) => {
      let fieldBytes = 0;
      parser.on("field", (given = "", value) => {
        if (this.#file) return;
        const name = given.toLowerCase();
        fieldBytes += Buffer.byteLength(name + value);
        if (fieldBytes > MAX_FIELD_BYTES) reject(new PlimsollError("MaxPostPreDataLengthExceededError"));
        else if (this.fields.has(name)) reject(new PlimsollError("InvalidArgument", `The form has ${name} twice.`));
        else this.fields.set(name, value);
      });
      parser.on("file", (_, file, filename = "") => {
        // The file's reader gets its errors. This listener prevents a crash if it reads late or never.
        this.#file = file.on("error", (error) => file.destroy(error));
        this.#isInFile = true;
        resolve(filename);
      });
      this.#parsed = this.#feed(parser);
      this.#parsed.then(
        () => reject(new PlimsollError("InvalidArgument", "The form has no field named file.")),
        (error) => {
          this.#file?.destroy(error);
          reject(error);
        },
      );
    });
  }

  async #feed(parser: Writable): Promise<void> {
    let isFinished = false;
    const finished = new Promise<void>((resolve) => parser.once("finish", resolve)).then(() => {
      isFinished = true;
    });
    parser.on("error", (error) => this.#fail(error));
    let readBytes = 0;
    for await (const chunk of chunksOf(this.request.message)) {
      // Nobody has been authenticated until the file begins, and nothing is charged after it ends.
      if (readBytes - (this.#file?.bytesRead ?? 0) > 2 * MAX_FRAME_BYTES)
        throw this.#file ? tooMuchFrame() : new PlimsollError("MaxPostPreDataLengthExceededError");
      readBytes += chunk.length;
      for (let at = 0; at < chunk.length; ) {
        const piece = chunk.subarray(at, this.#isInFile ? chunk.length : at + FIELDS_STEP_BYTES);
        at += piece.length;
        await inSlice(this.tenantId, () => this.#step((done) => (isFinished ? done() : parser.write(piece, done))));
      }
    }
    await this.#step((done) => {
      if (!isFinished) parser.end();
      void finished.then(done);
    });
  }

  #step(begin: (done: () => void) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#failStep = reject;
      begin(() => resolve());
      this.#expectProgress();
    });
  }

  /**
   * The parser has nothing to wait for but the reader of its file. So any other step that outlasts this turn
   * would never end, which happens when a boundary cuts a part's headers short.
   */
  #expectProgress(): void {
    const failStep = this.#failStep;
    if (!this.#isInFile) setImmediate(() => this.#isInFile || failStep?.(new Error("a part is cut short")));
  }

  #fail(error: Error): void {
    this.#failure ??= error;
    this.#failStep?.(error);
  }
}
