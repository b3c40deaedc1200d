// A browser's POST uploads.
import type { S3 } from "@aws-sdk/client-s3";
import { createPresignedPost, type PresignedPost, type PresignedPostOptions } from "@aws-sdk/s3-presigned-post";

export const BOUNDARY = "a-boundary";
export const FORM_TYPE = { "content-type": `multipart/form-data; boundary=${BOUNDARY}` };

export const fieldOf = (name: string, value: string) =>
  `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n`;

/** All of a form up to the first byte of its file. */
export function openingOf(fields: Record<string, string>, filename = "a.bin"): Buffer {
  const before = Object.entries(fields).map(([name, value]) => fieldOf(name, value));
  const fileHead = `--${BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="${filename}"\r\n\r\n`;
  return Buffer.from(before.join("") + fileHead);
}

/** As in the form that AWS's manual shows, the button comes after the file. */
export const CLOSING = Buffer.from(`\r\n${fieldOf("submit", "Upload")}--${BOUNDARY}--\r\n`);

export interface Sending {
  filename?: string;
  /** It goes in chunks, with no Content-Length. */
  isUnsized?: boolean;
}

export function sendForm({ url, fields }: PresignedPost, file: string | Buffer, sending: Sending = {}) {
  const pieces = [openingOf(fields, sending.filename), Buffer.from(file), CLOSING];
  const body = sending.isUnsized ? new Blob(pieces).stream() : Buffer.concat(pieces);
  return fetch(url, { method: "POST", headers: FORM_TYPE, body, duplex: "half", redirect: "manual" } as RequestInit);
}

/** Fails as an SDK's call does. */
export async function checked(sent: Promise<Response>): Promise<Response> {
  const reply = await sent;
  if (reply.status < 400) return reply;
  const [, name, message = ""] = /<Code>(\w+)<\/Code><Message>(.*?)</.exec(await reply.text()) ?? [];
  const error = new Error(message.replaceAll("&quot;", '"'));
  throw Object.assign(error, { name, $metadata: { httpStatusCode: reply.status } });
}

export const postForm = async (s3: S3, terms: PresignedPostOptions, file: string | Buffer, sending?: Sending) =>
  checked(sendForm(await createPresignedPost(s3, terms), file, sending));
