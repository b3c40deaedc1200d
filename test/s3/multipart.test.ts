import { hash, randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import type { CompletedPart } from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { expect, test } from "vitest";
import { describeEachDatabase } from "../support/deployment.ts";
import { KiB, MiB } from "../support/gateway.ts";
import { Bucket, etagOf, expectNothingKept, OBJECT, outcome, setUp } from "./set-up.ts";

const PARTS = [randomBytes(5 * MiB), randomBytes(5 * MiB + 1), randomBytes(KiB)];
const WHOLE = Buffer.concat(PARTS);

describeEachDatabase("a multipart upload", (dialect) => {
  test("joins its parts, and is charged once however often it is completed", async () => {
    const { s3, admin, read, uploadParts } = await setUp(dialect);
    const { upload, completion } = await uploadParts(PARTS, { ContentType: "a/b", Metadata: { a: "1" } });
    expect(await s3.listParts({ ...upload, MaxParts: 2 })).toMatchObject({
      IsTruncated: true,
      NextPartNumberMarker: "2",
      Parts: PARTS.slice(0, 2).map((part) => ({ Size: part.length, ETag: etagOf(part) })),
    });
    expect(await s3.listParts({ ...upload, MaxParts: 1, PartNumberMarker: "2" })).toMatchObject({
      IsTruncated: false,
      Parts: [{ PartNumber: 3 }],
    });
    expect(await outcome(read())).toBe("404 NoSuchKey");

    const replies = await Promise.all([1, 2].map(() => s3.completeMultipartUpload(completion)));
    replies.push(await s3.completeMultipartUpload(completion));

    const ETag = `"${hash("md5", Buffer.concat(PARTS.map((part) => hash("md5", part, "buffer"))))}-3"`;
    expect(replies).toMatchObject([{ ETag }, { ETag }, { ETag }]);
    expect(await s3.headObject(OBJECT)).toMatchObject({ ETag, ContentType: "a/b", Metadata: { a: "1" } });
    expect(etagOf(await read())).toBe(etagOf(WHOLE));
    expect(await read({ Range: `bytes=${5 * MiB - 2}-${5 * MiB + 1}` })).toEqual(
      WHOLE.subarray(5 * MiB - 2, 5 * MiB + 2),
    );
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ usedBytes: WHOLE.length, usedObjects: 1, partBytes: 0 });
    expect(await outcome(s3.abortMultipartUpload(upload))).toBe("404 NoSuchUpload");
  });

  test("keeps the last upload of each listed part, frees the rest, and is read back by part", async () => {
    const gateway = await setUp(dialect);
    const { s3, read, uploadParts } = gateway;
    const { upload, Parts } = await uploadParts(PARTS);
    const { ETag } = await s3.uploadPart({ ...upload, PartNumber: 3, Body: "again" });

    await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts: [Parts[1]!, { PartNumber: 3, ETag }] } });

    expect(etagOf(await read({ PartNumber: 1 }))).toBe(etagOf(PARTS[1]!));
    expect(`${await read({ PartNumber: 2 })}`).toBe("again");
    expect(await s3.headObject({ ...OBJECT, PartNumber: 2 })).toMatchObject({ PartsCount: 2, ContentLength: 5 });
    expect(await outcome(read({ PartNumber: 3 }))).toBe("400 InvalidPart");
    expect(await outcome(read({ PartNumber: 1, Range: "bytes=0-1" }))).toBe("400 InvalidRequest");
    await s3.putObject({ ...OBJECT, Body: "plain" });
    expect(`${await read({ PartNumber: 1 })}`).toBe("plain");
    await s3.deleteObject(OBJECT);
    await expectNothingKept(gateway);
  });

  test("survives each wrong completion, and leaves nothing when aborted", async () => {
    const gateway = await setUp(dialect);
    const { s3, uploadParts } = gateway;
    const { upload, Parts } = await uploadParts([PARTS[0]!.subarray(1), PARTS[2]!]);
    const [small, last] = Parts as [CompletedPart, CompletedPart];
    const complete = (Parts: CompletedPart[], more = {}) =>
      outcome(s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts }, ...more }));

    expect(await complete([])).toBe("400 MalformedXML");
    expect(await complete([small, last])).toBe("400 EntityTooSmall");
    expect(await complete([last, small])).toBe("400 InvalidPartOrder");
    expect(await complete([last, last])).toBe("400 InvalidPartOrder");
    expect(await complete([{ ...last, PartNumber: 9 }])).toBe("400 InvalidPart");
    expect(await complete([{ ...last, ETag: small.ETag }])).toBe("400 InvalidPart");
    expect(await complete([last], { MpuObjectSize: 1 })).toBe("400 InvalidRequest");
    expect(await complete([last], { IfMatch: "*" })).toBe("404 NoSuchKey");
    expect(await complete([last], { Key: "other" })).toBe("404 NoSuchUpload");
    await s3.putObject({ ...OBJECT, Body: "first" });
    expect(await complete([last], { IfNoneMatch: "*" })).toBe("412 PreconditionFailed");
    await s3.deleteObject(OBJECT);
    const uploadPart = (PartNumber: number) => outcome(s3.uploadPart({ ...upload, PartNumber, Body: "x" }));
    expect(await Promise.all([0, 10_000, 10_001].map(uploadPart))).toEqual([
      "400 InvalidArgument",
      "ok",
      "400 InvalidArgument",
    ]);

    await s3.abortMultipartUpload(upload);

    expect([await uploadPart(1), await complete([last]), await outcome(s3.listParts(upload))]).toEqual(
      Array(3).fill("404 NoSuchUpload"),
    );
    await expectNothingKept(gateway);
  });

  test("takes parts copied from whole objects and from ranges, and its copy outlives it", async () => {
    const { s3, read, uploadParts, pass } = await setUp(dialect);
    await s3.completeMultipartUpload((await uploadParts(PARTS, { Key: "parts" })).completion);
    await s3.putObject({ Bucket, Key: "small", Body: "tail" });
    const { upload } = await uploadParts([]);
    const copyPart = async (PartNumber: number, key: string, CopySourceRange?: string) => ({
      PartNumber,
      ...(await s3.uploadPartCopy({ ...upload, PartNumber, CopySource: `${Bucket}/${key}`, CopySourceRange }))
        .CopyPartResult,
    });
    const Parts = [
      await copyPart(1, "parts", `bytes=0-${5 * MiB - 1}`),
      await copyPart(2, "parts", `bytes=7-${6 * MiB - 1}`),
      await copyPart(3, "parts"),
      await copyPart(4, "small"),
    ];
    const pieces = [PARTS[0]!, WHOLE.subarray(7, 6 * MiB), WHOLE, Buffer.from("tail")];
    expect(Parts.map(({ ETag }) => ETag)).toEqual(pieces.map(etagOf));
    expect(await outcome(copyPart(5, "small", "bytes=0-4"))).toBe("416 InvalidRange");
    expect(await outcome(copyPart(5, "small", "bytes=1-"))).toBe("400 InvalidArgument");

    await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } });
    await s3.copyObject({ Bucket, Key: "copy", CopySource: "files/key" });
    await s3.deleteObjects({ Bucket, Delete: { Objects: [{ Key: "parts" }, { Key: "key" }] } });
    await pass(60 * 60_000);

    expect(etagOf(await read({ Key: "copy" }))).toBe(etagOf(Buffer.concat(pieces)));
  });

  test("by lib-storage, of a stream of unknown length", async () => {
    const { s3, read } = await setUp(dialect);

    const { ETag } = await new Upload({ client: s3, params: { ...OBJECT, Body: Readable.from(PARTS) } }).done();

    expect(ETag).toMatch(/-3"$/);
    expect(etagOf(await read())).toBe(etagOf(WHOLE));
  });

  test("of one empty part makes an empty object", async () => {
    const { s3, read, uploadParts } = await setUp(dialect);
    await s3.completeMultipartUpload((await uploadParts([Buffer.alloc(0)])).completion);
    await s3.copyObject({ Bucket, Key: "copy", CopySource: "files/key" });
    expect([`${await read({ PartNumber: 1 })}`, `${await read({ Key: "copy" })}`]).toEqual(["", ""]);
  });
});
