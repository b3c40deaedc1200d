// The least that a one-thread Node server must do to pass the benchmark's checks: verify the signature,
// hash the body, and keep objects in memory. It has no quotas, no disk and no listings.
import { hash } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { SigningKey } from "../src/base/sigv4.ts";

const [secret = ""] = process.argv.slice(2);
const objects = new Map<string | undefined, { bytes: Buffer; etag: string }>();
let key: SigningKey | undefined;

function isAuthentic({ method, url, headers }: IncomingMessage): boolean {
  const [, scope, names = "", signature] =
    /\/(\S+), SignedHeaders=(\S+), Signature=(\S+)/.exec(headers.authorization ?? "") ?? [];
  if (!scope) return false;
  if (key?.scope !== scope) key = new SigningKey(secret, scope);
  let canonical = `${method}\n${url}\n\n`;
  for (const name of names.split(";")) canonical += `${name}:${headers[name]}\n`;
  return (
    key.signRequest(String(headers["x-amz-date"]), `${canonical}\n${names}\n${headers["x-amz-content-sha256"]}`) ===
    signature
  );
}

const server = createServer((request, response) => {
  const answer = (status: number, etag = "", bytes?: Buffer) =>
    response.writeHead(status, { etag, "content-length": bytes?.length ?? 0 }).end(bytes);
  const found = objects.get(request.url);
  if (!isAuthentic(request)) answer(403);
  else if (request.method === "PUT") {
    const pieces: Buffer[] = [];
    request.on("data", (piece) => pieces.push(piece));
    request.on("end", () => {
      const bytes = pieces.length > 1 || !pieces[0] ? Buffer.concat(pieces) : pieces[0];
      const etag = `"${hash("md5", bytes)}"`;
      const isWhole = hash("sha256", bytes) === request.headers["x-amz-content-sha256"];
      if (isWhole) objects.set(request.url, { bytes, etag });
      answer(isWhole ? 200 : 400, etag);
    });
  } else if (request.method === "DELETE") answer(objects.delete(request.url) ? 204 : 404);
  else answer(found ? 200 : 404, found?.etag, found?.bytes);
});
server.listen(0, "127.0.0.1", () => console.log(`ready http://127.0.0.1:${(server.address() as AddressInfo).port}`));
