// Writes an object's bytes to a client that may stop reading at any time. A socket keeps the whole of any buffer that
// it has not finished sending, and a source keeps its blocks until it is closed. So a few downloads at a time hand the
// socket their large blocks. The others hand it short copies, and close their source while the client reads nothing.
import type { ServerResponse } from "node:http";
import { within } from "../base/deadline.ts";
import { semaphore } from "../base/semaphore.ts";
import { hasTime, nextSlice } from "../base/slices.ts";

const COPY_BYTES = 64 * 1024;
/** It doubles with each stall, so a client that is only slow has its source opened again a few times at most. */
const FIRST_STALL_MS = 1000;

/** Held for the length of one write. There are half as many as there are permits for large blocks. */
const largeWritePermit = semaphore(32);

/** Opens the bytes that follow those already sent. Each chunk is valid only until the next is requested. */
export type OpenRest = (skippedBytes: number) => AsyncIterable<Uint8Array>;

interface Body {
  /** Whose slices of this thread it takes. */
  tenantId: string;
  sizeBytes: number;
  open: OpenRest;
  /** Called once the first bytes are at hand. */
  begin(): void;
  onSent(sizeBytes: number): void;
}

export class Download {
  #writtenBytes = 0;
  #stallMs = FIRST_STALL_MS;
  #copy: Buffer | undefined;
  /** Whether the latest write went out. */
  #writing = Promise.resolve(true);

  constructor(
    private readonly response: ServerResponse,
    private readonly body: Body,
  ) {}

  /** Resolves when all has been sent, or the connection has closed. */
  async send(): Promise<void> {
    while ((await this.#sendUntilStall()) && (await this.#writing) && this.#writtenBytes < this.body.sizeBytes)
      this.#stallMs *= 2;
  }

  /** Returns true if it stopped because a write stalled. */
  async #sendUntilStall(): Promise<boolean> {
    const { tenantId, open, begin } = this.body;
    const permit = largeWritePermit();
    for await (const chunk of open(this.#writtenBytes)) {
      if (!hasTime(tenantId)) await nextSlice(tenantId);
      if (!this.response.headersSent) begin();
      if (chunk.length <= COPY_BYTES || permit.tryAcquire()) await this.#write(chunk).finally(permit.release);
      else if (await this.#stallsInCopies(chunk)) return true;
      if (!(await this.#writing)) break;
    }
    return false;
  }

  async #stallsInCopies(chunk: Uint8Array): Promise<boolean> {
    this.#copy ??= Buffer.allocUnsafeSlow(COPY_BYTES);
    for (let at = 0; at < chunk.length; at += COPY_BYTES) {
      const piece = chunk.subarray(at, at + COPY_BYTES);
      this.#copy.set(piece);
      const writing = this.#write(this.#copy.subarray(0, piece.length));
      const isSent = await within<boolean | undefined>(this.#stallMs, writing, () => undefined);
      if (!isSent) return isSent === undefined;
    }
    return false;
  }

  #write(bytes: Uint8Array): Promise<boolean> {
    const { response, body } = this;
    this.#writtenBytes += bytes.length;
    this.#writing = new Promise<boolean>((resolve) => {
      const onClose = () => resolve(false);
      response.once("close", onClose).write(bytes, (error) => {
        response.off("close", onClose);
        resolve(!error);
      });
      // Ending now lets a small reply go out in one system call.
      if (this.#writtenBytes === body.sizeBytes) response.end();
    }).then((isSent) => {
      if (isSent) body.onSent(bytes.length);
      return isSent;
    });
    return this.#writing;
  }
}
