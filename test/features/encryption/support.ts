import { hash, randomBytes } from "node:crypto";
import type { GetObjectCommandInput, S3 } from "@aws-sdk/client-s3";
import { expect } from "vitest";
import { contentsIn } from "../../support/run.ts";

export const Bucket = "files";
export const SSE_S3 = { ServerSideEncryption: "AES256" } as const;
export const MARK = "a line that must reach no disk. ";

export const textOf = (sizeBytes: number) => Buffer.alloc(sizeBytes, `${MARK}${randomBytes(7).toString("hex")}`);

export function customerKey() {
  const key = randomBytes(32);
  const [algorithm, encoded, md5] = ["AES256", key.toString("base64"), hash("md5", key, "base64")];
  return {
    own: { SSECustomerAlgorithm: algorithm, SSECustomerKey: encoded, SSECustomerKeyMD5: md5 },
    source: {
      CopySourceSSECustomerAlgorithm: algorithm,
      CopySourceSSECustomerKey: encoded,
      CopySourceSSECustomerKeyMD5: md5,
    },
  };
}

/** The SDK checks the checksum of what it reads. */
export async function expectBytes(s3: S3, request: Omit<GetObjectCommandInput, "Bucket">, expected: Buffer) {
  const { Body } = await s3.getObject({ Bucket, ...request });
  expect(expected.equals(await Body!.transformToByteArray()), `${request.Key} ${request.Range}`).toBe(true);
}

export async function filesWith(folder: string, text: string): Promise<string[]> {
  return (await contentsIn(folder)).filter(([, bytes]) => bytes.includes(text)).map(([path]) => path);
}
