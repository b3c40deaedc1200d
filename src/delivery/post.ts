import { setMaxListeners } from "node:events";

export const TIMEOUT_MS = 15_000;
const QUOTED_CHARACTERS = 300;

export interface Post {
  url: string | URL;
  headers: Record<string, string>;
  body: string;
}

/** Succeeds on a 2xx alone. A redirect is not followed: only an admin chooses where data goes. */
export async function post({ url, headers, body }: Post, stopping: AbortSignal): Promise<void> {
  const { request } = await import("undici");
  stopping.throwIfAborted();
  const abort = new AbortController();
  const stop = () => abort.abort();
  const timer = setTimeout(() => abort.abort(failure("ETIMEDOUT", `No answer in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
  // Hundreds may be under way, which Node would take for a leak.
  setMaxListeners(0, stopping);
  stopping.addEventListener("abort", stop);
  try {
    const reply = await request(url, {
      method: "POST",
      headers: { "user-agent": "Plimsoll", ...headers },
      body,
      signal: abort.signal,
    });
    const { statusCode } = reply;
    if (statusCode < 300) return void (await reply.body.dump().catch(() => {}));
    let said = "";
    for await (const chunk of reply.body) {
      said += chunk;
      if (said.length >= QUOTED_CHARACTERS) break;
    }
    throw failure(`HTTP${statusCode}`, `Answered ${statusCode} ${said.slice(0, QUOTED_CHARACTERS)}`);
  } finally {
    clearTimeout(timer);
    stopping.removeEventListener("abort", stop);
  }
}

const failure = (code: string, message: string) => Object.assign(new Error(message), { code });
