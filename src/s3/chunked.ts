// The aws-chunked encoding, with or without chunk signatures and trailers.
// https://docs.aws.amazon.com/AmazonS3/latest/API/sigv4-streaming.html

import { createHash, type Hash, hash } from "node:crypto";
import { PlimsollError } from "../base/errors.ts";
import { ALGORITHM, EMPTY_SHA256 } from "../base/sigv4.ts";
import { hasTime, nextSlice } from "../base/slices.ts";
import type { Chunks } from "../content/payload.ts";
import { splitOnce } from "./request.ts";
import { isSameSignature, type Seed } from "./signed.ts";

const MAX_LINE_BYTES = 256;
const MAX_TRAILER_LINES = 8;
const CHUNK_HEADER = /^([0-9a-f]{1,12})(?:;chunk-signature=([0-9a-f]{64}))?$/i;
const LINE_FEED = 0x0a;

const malformed = (what: string) => new PlimsollError("IncompleteBody", `The aws-chunked body is malformed: ${what}.`);

/** Holds at most one line, so a chunk of any size passes through as it arrives. */
export class ChunkDecoder {
  readonly #trailers = new Map<string, string>();
  #expecting: "header" | "data" | "end of data" | "trailers" = "header";
  #line = "";
  #trailerLines = 0;
  #remainingBytes = 0;
  #previousSignature: string;
  #claimedSignature = "";
  #dataHash: Hash | undefined;

  /** Without a seed, chunks are not signed. One read may hold thousands, so they are decoded in the tenant's slices. */
  constructor(
    private readonly seed: Seed | undefined,
    private readonly tenantId = "",
  ) {
    this.#previousSignature = seed?.signature ?? "";
  }

  /** Yields the data, and returns the trailers. */
  async *decode(wire: Chunks): AsyncGenerator<Uint8Array, Map<string, string>> {
    for await (const bytes of wire) {
      for (let at = 0; at < bytes.length; ) {
        if (this.#expecting !== "data") {
          at = this.#readLine(bytes, at);
          continue;
        }
        if (!hasTime(this.tenantId)) await nextSlice(this.tenantId);
        const data = bytes.subarray(at, at + this.#remainingBytes);
        at += data.length;
        this.#remainingBytes -= data.length;
        this.#dataHash?.update(data);
        if (this.#remainingBytes === 0) this.#expecting = "end of data";
        yield data;
      }
    }
    if (this.#expecting !== "trailers" || this.#line) throw malformed("it ends before its last chunk");
    this.#checkTrailers();
    return this.#trailers;
  }

  #readLine(bytes: Uint8Array, from: number): number {
    const feed = bytes.indexOf(LINE_FEED, from);
    const end = feed < 0 ? bytes.length : feed;
    if (this.#line.length + end - from > MAX_LINE_BYTES)
      throw malformed(`a line is longer than ${MAX_LINE_BYTES} bytes`);
    this.#line += Buffer.from(bytes.buffer, bytes.byteOffset + from, end - from).toString("latin1");
    if (feed < 0) return end;

    const line = this.#line.trimEnd();
    this.#line = "";
    if (this.#expecting === "header") this.#beginChunk(line);
    else if (this.#expecting === "trailers") this.#addTrailer(line);
    else if (line) throw malformed("a chunk is longer than its header says");
    else this.#endChunk("header");
    return end + 1;
  }

  #beginChunk(header: string): void {
    const [, size, signature = ""] = CHUNK_HEADER.exec(header) ?? [];
    if (!size) throw malformed("a chunk does not begin with its size");
    this.#remainingBytes = Number.parseInt(size, 16);
    this.#claimedSignature = signature;
    this.#dataHash = this.seed && createHash("sha256");
    if (this.#remainingBytes > 0) this.#expecting = "data";
    else this.#endChunk("trailers");
  }

  #endChunk(next: "header" | "trailers"): void {
    if (this.#dataHash)
      this.#checkSignature("PAYLOAD", `${EMPTY_SHA256}\n${this.#dataHash.digest("hex")}`, this.#claimedSignature);
    this.#expecting = next;
  }

  #addTrailer(line: string): void {
    if (++this.#trailerLines > MAX_TRAILER_LINES) throw malformed("it has too many trailers");
    const [name, value] = splitOnce(line, ":");
    if (line) this.#trailers.set(name.toLowerCase(), value.trim());
  }

  #checkTrailers(): void {
    const signature = this.#trailers.get("x-amz-trailer-signature") ?? "";
    this.#trailers.delete("x-amz-trailer-signature");
    if (this.#trailers.size === 0) return;
    const text = [...this.#trailers].map(([name, value]) => `${name}:${value}\n`).join("");
    this.#checkSignature("TRAILER", hash("sha256", text), signature);
  }

  #checkSignature(part: "PAYLOAD" | "TRAILER", hashes: string, claimed: string): void {
    if (!this.seed) return;
    const expected = this.seed.key.sign(
      `${ALGORITHM}-${part}`,
      this.seed.timestamp,
      `${this.#previousSignature}\n${hashes}`,
    );
    if (!isSameSignature(expected, claimed))
      throw new PlimsollError("SignatureDoesNotMatch", "The signature of a chunk or trailer does not match.");
    this.#previousSignature = expected;
  }
}
