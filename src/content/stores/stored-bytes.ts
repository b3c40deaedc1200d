// R2 and GCS decompress an object that was stored with `Content-Encoding: gzip`, unless the request accepts gzip. A
// proxy may compress any other object for a request that does. So gzip is accepted only on a second try.
import type { Reply, S3Call, S3Client } from "./s3-client.ts";

const isAsStored = ({ headers }: Reply, sizeBytes: number) =>
  Number(headers["content-length"]) === sizeBytes &&
  !String(headers.etag).startsWith("W/") &&
  headers["x-goog-stored-content-encoding"] !== "gzip";

/** Sends a GET or HEAD whose reply should have, or describe, `sizeBytes` of an object as it was stored. */
export async function getAsStored(client: S3Client, call: S3Call, sizeBytes: number): Promise<Reply> {
  const plain = await client.send(call);
  if ("content-encoding" in plain.headers || isAsStored(plain, sizeBytes)) return plain;
  const encoded = await client.send({ ...call, acceptsGzip: true }).catch((error) => {
    plain.body.destroy();
    throw error;
  });
  const isBetter = Number(encoded.headers["content-length"]) === sizeBytes;
  (isBetter ? plain : encoded).body.destroy();
  return isBetter ? encoded : plain;
}
