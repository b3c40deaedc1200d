import type { IncomingMessage } from "node:http";
import { PlimsollError } from "../base/errors.ts";
import { hasTime, nextSlice } from "../base/slices.ts";
import type { Chunks } from "../content/payload.ts";

/** The minimum upload rate: a body may take any time, so long as this many bytes arrive in each interval. */
const PACE_BYTES = 8 * 1024;
const PACE_MS = 120_000;

/** Given a tenant, a long body is read in its slices of this thread. */
export function chunksOf(message: IncomingMessage, tenantId?: string): Chunks {
  // A small body has usually arrived with its headers, and needs none of a stream's machinery.
  if (message.complete && !message.destroyed) return message.readableLength > 0 ? [message.read()] : [];
  return arriving(message, tenantId);
}

async function* arriving(message: IncomingMessage, tenantId: string | undefined): AsyncGenerator<Uint8Array> {
  let owedBytes = PACE_BYTES;
  let dueAtMs = performance.now() + PACE_MS;
  try {
    // A refusal in mid-body must not destroy the connection, or the client would never see the error.
    for await (const chunk of message.iterator({ destroyOnReturn: false })) {
      owedBytes -= chunk.length;
      if (owedBytes > 0 && !message.complete && performance.now() > dueAtMs) throw new PlimsollError("RequestTimeout");
      yield chunk;
      // Before the next is read, since taking one from the stream has the socket read another.
      if (tenantId !== undefined && !hasTime(tenantId)) await nextSlice(tenantId);
      if (owedBytes > 0) continue;
      owedBytes = PACE_BYTES;
      dueAtMs = performance.now() + PACE_MS;
    }
  } catch (cause) {
    if (cause instanceof PlimsollError) throw cause;
    throw new PlimsollError("IncompleteBody", "The connection was lost before the body ended.", { cause });
  }
}
