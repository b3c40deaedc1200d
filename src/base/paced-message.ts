// Node parses all that one read from a socket brings, in one step that no tenant's slice can time or interrupt. A body
// in HTTP chunks of a few bytes makes that step very long. So such a body waits for a slice before each read.
import { IncomingMessage } from "node:http";
import { nextSlice, restAfterStep } from "./slices.ts";

/** Senders who are not known share this slice, which nothing else waits for. */
const STRANGERS = "strangers' short chunks";
/** What Node and the body's reader take for each chunk, whatever its length. */
const CHUNK_MS = 0.003;
/** Every so many bytes of a body make up for one chunk, so an ordinary body never waits. */
const FREE_CHUNK_BYTES = 128;
const MAX_EXCESS_CHUNKS = 1000;

export class PacedMessage extends IncomingMessage {
  /** Whose slices its reads take. */
  #tenantId = STRANGERS;
  #excessChunks = 0;
  #isWaiting = false;
  #isAskedFor = false;

  static noteSender(message: IncomingMessage, tenantId: string): void {
    if (#tenantId in message) message.#tenantId = tenantId;
  }

  /** Node stops reading from the socket when this returns false. */
  override push(chunk: Uint8Array | null): boolean {
    const hasRoom = super.push(chunk);
    if (!chunk) return hasRoom;
    this.#excessChunks = Math.max(0, this.#excessChunks + 1 - chunk.length / FREE_CHUNK_BYTES);
    if (this.#excessChunks > MAX_EXCESS_CHUNKS && !this.#isWaiting) void this.#awaitTurn();
    return hasRoom && !this.#isWaiting;
  }

  /** This is where Node would read from the socket again. */
  override _read(sizeBytes: number): void {
    this.#isAskedFor = this.#isWaiting;
    if (!this.#isWaiting) super._read(sizeBytes);
  }

  async #awaitTurn(): Promise<void> {
    this.#isWaiting = true;
    await nextSlice(this.#tenantId);
    // Nothing holds back a stranger's next request, so rests for bodies that have ended would pile up.
    if (this.#tenantId !== STRANGERS || !(this.complete || this.destroyed))
      restAfterStep(this.#tenantId, this.#excessChunks * CHUNK_MS);
    this.#excessChunks = 0;
    this.#isWaiting = false;
    if (this.#isAskedFor) this._read(0);
  }
}
