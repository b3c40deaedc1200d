// A PUT that makes sure of what the store kept. The store checks a body that is at hand against its Content-MD5. A
// stream's MD5 is known only afterwards, so it is compared with the ETag. What neither confirms is read back.
import { createHash, hash } from "node:crypto";
import { crc32 } from "@node-rs/crc32";
import { etagOf, isKmsEncrypted } from "./etags.ts";
import { faultOf, type S3Call, type S3Client, unexpectedReply } from "./s3-client.ts";
import { type ByteRange, corruptedByStore, rangeHeader, storeError } from "./store.ts";
import { getAsStored } from "./stored-bytes.ts";
import { withTrailer } from "./trailer.ts";

/** Above the high-water mark of any of undici's sockets, which is at most 64 KiB. */
const SURELY_AWAITED_BYTES = 128 * 1024;

/** undici waits until a block has left only if it filled the socket's buffer. A smaller one may still be queued. */
async function* withSmallBlocksCopied(blocks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  for await (const block of blocks) yield block.length < SURELY_AWAITED_BYTES ? Buffer.from(block) : block;
}

/** AWS and B2 say "Content-MD5 OR x-amz-checksum- HTTP header is required", and others `MissingContentMD5`. */
export const lacksChecksum = (error: unknown): boolean =>
  /content-?md5.*required|missing.*content-?md5/i.test(faultOf(error)?.message ?? "");

export interface Upload extends Pick<S3Call, "key" | "query" | "headers" | "isSignedForGcs"> {
  body: NonNullable<S3Call["body"]>;
  sizeBytes: number;
  /** The MD5 in hex, asked for once the stream has ended. It spares this thread from working it out. */
  md5?: (() => string) | undefined;
}

export interface Sent {
  etag: string;
  /** If false, `readBack` must compare the stored bytes with `crc`. */
  isConfirmed: boolean;
  crc: number;
  sizeBytes: number;
}

export async function sendPut(client: S3Client, { body, sizeBytes, md5, ...call }: Upload): Promise<Sent> {
  const isAtHand = body instanceof Uint8Array;
  const running = isAtHand || md5 ? undefined : createHash("md5");
  let crc = isAtHand ? crc32(body) : 0;
  async function* summed(chunks: AsyncIterable<Uint8Array>) {
    for await (const chunk of chunks) {
      crc = crc32(chunk, crc);
      running?.update(chunk);
      yield chunk;
    }
  }
  const claimed = isAtHand ? hash("md5", body, "buffer") : undefined;
  function streamed(chunks: AsyncIterable<Uint8Array>): Partial<S3Call> {
    const plain = { headers: { ...call.headers, "content-length": String(sizeBytes) }, body: summed(chunks) };
    const framed = client.needsChecksums ? withTrailer(plain, sizeBytes, () => crc) : plain;
    return { ...framed, body: withSmallBlocksCopied(framed.body) };
  }
  const content = isAtHand
    ? { headers: { ...call.headers, "content-md5": claimed?.toString("base64") ?? "" }, body }
    : streamed(body);
  const reply = await client.send({ ...call, method: "PUT", ...content }).catch((error) => {
    client.needsChecksums ||= lacksChecksum(error);
    throw error;
  });
  await reply.body.dump();
  const etag = etagOf(reply.headers);
  // A proxy's maintenance page can come with a 200, and has stored nothing.
  if (!etag) throw unexpectedReply(reply.statusCode, "it has no ETag");
  const matches = etag.toLowerCase() === (claimed?.toString("hex") ?? running?.digest("hex") ?? md5?.());
  // Not every store checks Content-MD5, but those with SSE-KMS do.
  return { etag, crc, sizeBytes, isConfirmed: matches || (isAtHand && isKmsEncrypted(reply.headers)) };
}

/** Throws unless the object, or this range of it, has the CRC32 of what was sent. */
export async function readBack(client: S3Client, key: string, sent: Sent, range?: ByteRange): Promise<void> {
  const { body } = await getAsStored(
    client,
    { method: "GET", key, headers: range && rangeHeader(range) },
    sent.sizeBytes,
  );
  let found = 0;
  try {
    for await (const chunk of body) found = crc32(chunk, found);
  } catch (error) {
    throw storeError(error);
  }
  if (found !== sent.crc) throw corruptedByStore(key);
}
