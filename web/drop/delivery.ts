import { askForSlot, completeSlot, Failure, type IssuedSlot, upload } from "./holder.ts";

const MAX_UPLOAD_BYTES = 5 * 2 ** 30;
const RETRY_PAUSES_MS = [500, 1500];

/** `crypto.randomUUID` is missing on plain HTTP. */
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** One file on its way. All its tries share one Idempotency-Key, and so one slot and one charge. */
export class Delivery {
  #idempotencyKey = randomKey();
  #slot: IssuedSlot | undefined;

  constructor(
    private readonly file: File,
    private readonly onProgress: (share: number) => void,
  ) {}

  /** Rejects with a `Failure`, and may then be called again. */
  async send(): Promise<void> {
    for (const pauseMs of RETRY_PAUSES_MS) {
      try {
        return await this.#try();
      } catch (error) {
        if (!(error instanceof Failure && error.isPassing)) throw error;
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    }
    return this.#try();
  }

  async #try(): Promise<void> {
    // The last try may have arrived, with only its answer lost.
    if (this.#slot && (await this.#hasArrived(this.#slot))) return;
    if (this.file.size > MAX_UPLOAD_BYTES) throw new Failure("TooLarge");
    // A dropped folder passes for a file until it is read, which must be before it is charged.
    const sample = this.file.size > 0 ? this.file.slice(0, 1) : this.file;
    await sample.arrayBuffer().catch(() => Promise.reject(new Failure("Unreadable")));

    this.#slot ??= await askForSlot(this.file, this.#idempotencyKey);
    await upload(this.#slot, this.file, this.onProgress);
    if (!(await this.#hasArrived(this.#slot))) throw new Failure("NotArrived", true);
  }

  async #hasArrived(slot: IssuedSlot): Promise<boolean> {
    const { state, reason } = await completeSlot(slot);
    if (state !== "rejected") return state === "ready";
    // The old key could only bring this slot back.
    this.#idempotencyKey = randomKey();
    this.#slot = undefined;
    throw new Failure(reason ?? state);
  }
}
