import type { IncomingMessage } from "node:http";
import { PlimsollError } from "../base/errors.ts";
import type { Chunks } from "./payload.ts";

export function chunksOf(message: IncomingMessage): Chunks {
  // A small body has usually arrived with its headers, and needs none of a stream's machinery.
  if (message.complete && !message.destroyed) return message.readableLength > 0 ? [message.read()] : [];
  return arriving(message);
}

async function* arriving(message: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    // A refusal in mid-body must leave the connection whole, or the client would never see it.
    yield* message.iterator({ destroyOnReturn: false });
  } catch (cause) {
    throw new PlimsollError("IncompleteBody", "The connection was lost before the body ended.", { cause });
  }
}
