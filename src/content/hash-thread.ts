import { Transferred } from "../base/channel.ts";
import { answerCalls } from "../base/thread.ts";
import { hasherFor } from "./encryption/hasher.ts";
import type { HashName } from "./hasher.ts";

const hashers = new Map<number, ReturnType<typeof hasherFor>>();

const api = {
  /** Returns the block, so that it is transferred in both directions and never copied. With a `key`, it is encrypted. */
  update(stream: number, names: HashName[], block: ArrayBuffer, sizeBytes: number, key?: Uint8Array) {
    const hasher = hashers.get(stream) ?? hasherFor(names, key);
    hashers.set(stream, hasher.update(new Uint8Array(block, 0, sizeBytes)));
    return new Transferred(block, block);
  },
  finish(stream: number) {
    const hasher = hashers.get(stream);
    hashers.delete(stream);
    return hasher?.finish() ?? {};
  },
};
export type HashThreadApi = typeof api;

answerCalls(api);
