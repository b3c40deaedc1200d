// A stream's checksum is known only at its end, so a store that insists on one gets it in a trailer.
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/checking-object-integrity-upload.html

/** Some stores limit the size of a chunk. */
const CHUNK_BYTES = 2 ** 20;
const CHECKSUM = "x-amz-checksum-crc32";
const CRLF = Buffer.from("\r\n");

interface Streamed {
  headers: Record<string, string>;
  body: AsyncIterable<Uint8Array>;
}

const headOf = (chunkBytes: number) => Buffer.from(`${chunkBytes.toString(16)}\r\n`);
const framedBytes = (chunkBytes: number) => chunkBytes && headOf(chunkBytes).length + chunkBytes + CRLF.length;

function tailOf(crc: number): Buffer {
  const sum = Buffer.alloc(4);
  sum.writeUInt32BE(crc);
  return Buffer.from(`0\r\n${CHECKSUM}:${sum.toString("base64")}\r\n\r\n`);
}

/** The same request in `aws-chunked` form. `crc` is asked for once the body has ended. */
export function withTrailer({ headers, body }: Streamed, sizeBytes: number, crc: () => number) {
  async function* frames(): AsyncIterable<Uint8Array> {
    let sentBytes = 0;
    for await (const block of body) {
      for (let rest = block; rest.length > 0; ) {
        const inChunk = sentBytes % CHUNK_BYTES;
        if (inChunk === 0) yield headOf(Math.min(CHUNK_BYTES, sizeBytes - sentBytes));
        const piece = rest.subarray(0, CHUNK_BYTES - inChunk);
        yield piece;
        rest = rest.subarray(piece.length);
        sentBytes += piece.length;
        if (sentBytes % CHUNK_BYTES === 0 || sentBytes === sizeBytes) yield CRLF;
      }
    }
    yield tailOf(crc());
  }
  const wholeChunks = Math.floor(sizeBytes / CHUNK_BYTES);
  const lengthBytes = wholeChunks * framedBytes(CHUNK_BYTES) + framedBytes(sizeBytes % CHUNK_BYTES) + tailOf(0).length;
  const encoding = headers["content-encoding"];
  return {
    payloadHash: "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    headers: {
      ...headers,
      "content-encoding": encoding ? `${encoding},aws-chunked` : "aws-chunked",
      "content-length": String(lengthBytes),
      "x-amz-decoded-content-length": String(sizeBytes),
      "x-amz-trailer": CHECKSUM,
    },
    body: frames(),
  };
}
