// Versions that are larger than a store takes as one blob, with that limit lowered from 5 GiB.
import { expect, test } from "vitest";
import { bucketNamed } from "../../../src/accounts/queries.ts";
import { Copier } from "../../../src/objects/copy.ts";
import { Versions } from "../../../src/objects/versions.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { KiB, MiB, startGateway } from "../../support/gateway.ts";
import { sendParts } from "../recovery/support.ts";
import { Bucket, expectBytes, filesWith, MARK, textOf } from "./support.ts";

test("one that is brought back is stored in parts, and encrypted where new objects are", async () => {
  const [provider, { tenant, admin, server, given }] = await Promise.all([
    startGateway("sqlite"),
    startGateway("sqlite"),
  ]);
  const [host, { s3 }] = [await provider.tenant("host", "old"), await tenant("acme", Bucket)];
  const Body = textOf(700 * KiB);
  for (const Key of ["plain", "secret"]) await host.s3.putObject({ Bucket: "old", Key, Body });
  const source = { bucket: "old", endpoint: provider.s3Url, credentials: host.credentials };
  await admin.adoptions.adopt({ bucket: Bucket, source });
  await (await sendParts(s3, Bucket, "parts", [5 * MiB, KiB])).complete();
  const joined = Buffer.from(await (await s3.getObject({ Bucket, Key: "parts" })).Body!.transformToByteArray());
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });

  const { objects } = server;
  async function bringBack(key: string, maxBlobBytes: number, bytes: Buffer) {
    const before = await s3.headObject({ Bucket, Key: key });
    const bucket = await bucketNamed(server.db.reader, Bucket);
    const copier = new Copier(objects.stores, objects.intake, objects.outflow, objects.keys, maxBlobBytes);
    const versions = new Versions({ ...objects, copier }, bucket);
    const versionId = (await versions.copyToTop({ key, versionId: "null" }))!;
    const { ETag, VersionId, ServerSideEncryption } = await s3.headObject({ Bucket, Key: key });
    expect([ETag, VersionId]).toEqual([before.ETag, versionId]);
    await expectBytes(s3, { Key: key }, bytes);
    await expectBytes(s3, { Key: key, Range: "bytes=300000-400000" }, bytes.subarray(300_000, 400_001));
    const blobs = await objects.outflow.blobsOf(bucket.tenantId, await versions.read({ key, versionId }, false));
    expect(blobs.every(({ blockSums }) => blockSums)).toBe(true);
    return [ServerSideEncryption, blobs.map(({ sizeBytes }) => sizeBytes / KiB)];
  }

  expect(await bringBack("plain", 320 * KiB, Body)).toEqual([undefined, [320, 320, 60]]);
  const readable = await filesWith(given.dataDir!, MARK);
  await admin.encryption.set(Bucket, true);
  expect(await bringBack("secret", 320 * KiB, Body)).toEqual(["AES256", [320, 320, 60]]);
  expect(await bringBack("parts", 5 * MiB, joined)).toEqual(["AES256", [5120, 1]]);
  expect(await filesWith(given.dataDir!, MARK)).toEqual(readable);
  await expectCountersToMatchRows(server.db.reader);
});
