// As much of S3 as a gateway needs to put, get and delete, whose deletions a test can count, hold up and fail.
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const errorXml = (code: string) => `<Error><Code>${code}</Code></Error>`;

export async function startMoodyStore() {
  const blobs = new Map<string, Buffer>();
  /** The keys of each request to delete. */
  const deletions: string[][] = [];
  const mood = { isDead: false, headers: {} };
  let onDeletion: ((answer: () => void) => void) | undefined;

  async function deleteAll(keys: string[]): Promise<[number, string]> {
    deletions.push(keys);
    const hold = onDeletion;
    onDeletion = undefined;
    if (hold) await new Promise<void>(hold);
    if (mood.isDead) return [503, errorXml("ServiceUnavailable")];
    for (const key of keys) blobs.delete(key);
    return [200, "<DeleteResult/>"];
  }

  async function answer(method: string, key: string, body: Buffer): Promise<[number, string | Buffer]> {
    if (method === "POST") return deleteAll(String(body).match(/(?<=<Key>)[^<]+/g)!);
    if (method === "GET" || method === "HEAD")
      return blobs.has(key) ? [200, blobs.get(key)!] : [404, errorXml("NoSuchKey")];
    blobs.set(key, body);
    return [200, ""];
  }

  const server = createServer(async (request, response) => {
    const sent = await buffer(request);
    const [status, body] = await answer(request.method!, request.url!.replace("/store/", ""), sent);
    const etag = `"${hash("md5", request.method === "PUT" ? sent : body)}"`;
    response.writeHead(status, { etag, "content-length": Buffer.byteLength(body), ...mood.headers }).end(body);
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  return {
    blobs,
    deletions,
    mood,
    /** Resolves when the next deletion arrives, with a function that lets it be answered. */
    holdNextDeletion: () =>
      new Promise<() => void>((resolve) => {
        onDeletion = resolve;
      }),
    settings: {
      store: "s3://store",
      storeEndpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      storeAccessKeyId: "store-key",
      storeSecretAccessKey: "store-secret",
    },
  };
}
