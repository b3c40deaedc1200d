// The requests of a grant's holder.

export type Kind = "image" | "audio" | "video" | "file";

export interface Grant {
  kinds: Kind[];
  expiresAt: string;
  remainingBytes: number | null;
  remainingUploads: number | null;
}

export interface Slot {
  id: string;
  state: "pending" | "ready" | "rejected";
  reason: string | null;
}

export interface IssuedSlot extends Slot {
  url: string;
  method: string;
  headers: Record<string, string>;
}

/** `code` is the gateway's, a rejected slot's reason, or this page's own. A passing failure may not happen again. */
export class Failure extends Error {
  constructor(
    readonly code: string,
    readonly isPassing = false,
  ) {
    super(code);
  }
}

const token = location.hash.slice(1);

async function call<Reply>(method: string, path: string, body?: object, idempotencyKey?: string): Promise<Reply> {
  // `fetch` would refuse some of these, in a way that looks like a broken network.
  if (!/^[\w.]+$/.test(token)) throw new Failure("Unauthorized");
  const response = await fetch(path, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
    },
    body: body && JSON.stringify(body),
  }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined);
  if (response && response.status >= 500) throw new Failure("Unavailable", true);
  if (!response || !reply) throw new Failure("Network", true);
  if (!response.ok) throw new Failure(reply.code);
  return reply;
}

export const readGrant = () => call<Grant>("GET", "grant");

export function askForSlot({ name, size, type }: File, idempotencyKey: string) {
  // A file system allows these in a name, and the gateway does not.
  const filename = name.replace(/[/\\\p{Cc}\p{Cs}]/gu, "_");
  return call<IssuedSlot>("POST", "grant/slots", { filename, declaredBytes: size, contentType: type }, idempotencyKey);
}

export const completeSlot = ({ id }: Slot) => call<Slot>("POST", `grant/slots/${id}/complete`);

/** Resolves when the upload has ended in any way: only completing the slot tells how. `fetch` reports no progress. */
export function upload({ method, url, headers }: IssuedSlot, file: File, onProgress: (share: number) => void) {
  return new Promise<void>((resolve) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    request.onloadend = () => resolve();
    request.send(file);
  });
}
