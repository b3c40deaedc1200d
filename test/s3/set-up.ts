import { hash } from "node:crypto";
import type { CompletedPart, CreateMultipartUploadRequest, GetObjectRequest } from "@aws-sdk/client-s3";
import { expect, vi } from "vitest";
import type { Clock } from "../../src/base/clock.ts";
import { blobsIn, expectCountersToMatchRows } from "../support/books.ts";
import type { Dialect, GivenSettings } from "../support/deployment.ts";
import { type Gateway, startGateway } from "../support/gateway.ts";
import { wireClient } from "../support/wire.ts";

export const Bucket = "files";
export const Key = "key";
export const OBJECT = { Bucket, Key };

export const etagOf = (bytes: string | Buffer) => `"${hash("md5", bytes)}"`;

/** `ok`, or the status and code of the refusal. */
export const outcome = (call: Promise<unknown>): Promise<string> =>
  call.then(
    () => "ok",
    (error) => `${error.$metadata?.httpStatusCode} ${error.name}`,
  );

/** A gateway with one tenant, who has one bucket. */
export async function setUp(deployment: Dialect | GivenSettings = "sqlite", clock?: Clock) {
  const gateway = await startGateway(deployment, clock);
  const tenant = await gateway.tenant("acme", Bucket);
  const { s3 } = tenant;

  async function read(request: Partial<GetObjectRequest> = {}): Promise<Buffer> {
    const { Body } = await s3.getObject({ ...OBJECT, ...request });
    return Buffer.from(await Body!.transformToByteArray());
  }

  /** Uploads parts, and leaves their upload open. */
  async function uploadParts(bodies: Buffer[], request: Partial<CreateMultipartUploadRequest> = {}) {
    const { UploadId, Key } = await s3.createMultipartUpload({ ...OBJECT, ...request });
    const upload = { Bucket, Key, UploadId };
    const { ChecksumAlgorithm } = request;
    const Parts: CompletedPart[] = await Promise.all(
      bodies.map(async (Body, index) => ({
        PartNumber: index + 1,
        ...(await s3.uploadPart({ ...upload, PartNumber: index + 1, Body, ChecksumAlgorithm })),
      })),
    );
    return { upload, Parts, completion: { ...upload, MultipartUpload: { Parts } } };
  }

  return { ...gateway, ...tenant, raw: wireClient(gateway.s3Url, tenant.credentials), read, uploadParts };
}

export const PATIENTLY = { timeout: 60_000 };

/** No object, no charge and, once the workers have run, no blob. The clock moves only when nothing is reserved. */
export async function expectNothingKept({ admin, server, pass }: Gateway): Promise<void> {
  const nothing = { usedBytes: 0, usedObjects: 0, partBytes: 0, reservedBytes: 0, reservedObjects: 0 };
  await vi.waitFor(async () => {
    expect(await admin.stats.bucket(Bucket)).toMatchObject(nothing);
    await pass(16 * 60_000);
    expect(await blobsIn(server.store)).toEqual([]);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: 0 });
    await expectCountersToMatchRows(server.db.reader);
  }, PATIENTLY);
}
