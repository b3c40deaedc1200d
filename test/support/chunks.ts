// The aws-chunked encoding, as a client writes it.
import { hash } from "node:crypto";
import type { Seed } from "../../src/s3/signed.ts";

export const SIGNED = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD";
export const SIGNED_TRAILER = `${SIGNED}-TRAILER`;
export const UNSIGNED_TRAILER = "STREAMING-UNSIGNED-PAYLOAD-TRAILER";
export const FORMS = [SIGNED, SIGNED_TRAILER, UNSIGNED_TRAILER];
export const TRAILER = "x-amz-checksum-sha1";

export function encode(form: string, chunks: string[], { key, timestamp, signature }: Seed): string {
  const chain = (kind: string, hashes: string) => {
    signature = key.sign(`AWS4-HMAC-SHA256-${kind}`, timestamp, `${signature}\n${hashes}`);
    return signature;
  };
  const lines = [...chunks, ""].flatMap((data) => {
    const suffix = `;chunk-signature=${chain("PAYLOAD", `${hash("sha256", "")}\n${hash("sha256", data)}`)}`;
    return [data.length.toString(16) + (form === UNSIGNED_TRAILER ? "" : suffix), data].filter(Boolean);
  });
  const trailer = `${TRAILER}:${hash("sha1", chunks.join(""), "base64")}`;
  if (form !== SIGNED) lines.push(trailer);
  if (form === SIGNED_TRAILER)
    lines.push(`x-amz-trailer-signature:${chain("TRAILER", hash("sha256", `${trailer}\n`))}`);
  return `${lines.join("\r\n")}\r\n\r\n`;
}
