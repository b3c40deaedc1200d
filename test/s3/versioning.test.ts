import { expect, test } from "vitest";
import { describeEachDatabase } from "../support/deployment.ts";
import { Bucket, expectNothingKept, Key, OBJECT, outcome, setUp } from "./set-up.ts";

describeEachDatabase("versioning", (dialect) => {
  async function setUpVersions() {
    const gateway = await setUp(dialect);
    const { s3, admin } = gateway;
    return {
      ...gateway,
      turn: (Status: "Enabled" | "Suspended") =>
        s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status } }),
      put: async (Body: string) => (await s3.putObject({ ...OBJECT, Body })).VersionId,
      text: async (VersionId?: string) => `${await gateway.read({ VersionId })}`,
      usedBytes: async () => (await admin.stats.bucket(Bucket)).usedBytes,
    };
  }

  test("keeps old versions behind a delete marker, and brings them back as newer ones go", async () => {
    const gateway = await setUpVersions();
    const { s3, raw, turn, put, text, usedBytes } = gateway;
    expect((await s3.getBucketVersioning({ Bucket })).Status).toBeUndefined();
    expect(await put("1")).toBeUndefined();
    await turn("Enabled");
    expect((await s3.getBucketVersioning({ Bucket })).Status).toBe("Enabled");
    const [second, third] = [await put("22"), await put("333")];

    const marker = await s3.deleteObject(OBJECT);

    expect(await raw.send("GET /files/key")).toMatchObject({ status: 404, headers: { "x-amz-delete-marker": "true" } });
    expect(await outcome(text(marker.VersionId))).toBe("405 MethodNotAllowed");
    expect([await text("null"), await text(second), await usedBytes()]).toEqual(["1", "22", 6]);
    expect((await s3.listObjectsV2({ Bucket })).KeyCount).toBe(0);
    expect(await s3.listObjectVersions({ Bucket })).toMatchObject({
      DeleteMarkers: [{ VersionId: marker.VersionId, IsLatest: true }],
      Versions: [third, second, "null"].map((VersionId) => ({ VersionId, IsLatest: false })),
    });
    expect(await s3.deleteObject({ ...OBJECT, VersionId: marker.VersionId })).toMatchObject({ DeleteMarker: true });
    for (const [VersionId, body] of [
      [third, "333"],
      [second, "22"],
      ["null", "1"],
    ]) {
      expect(await text()).toBe(body);
      await s3.deleteObject({ ...OBJECT, VersionId });
      expect(await outcome(text(VersionId))).toBe("404 NoSuchVersion");
    }
    expect(await outcome(text("nonsense"))).toBe("400 InvalidArgument");
    await expectNothingKept(gateway);
  });

  test("when suspended, replaces only the null version, wherever it lies", async () => {
    const { s3, turn, put, text, usedBytes } = await setUpVersions();
    await put("1");
    await turn("Enabled");
    const kept = await put("22");
    await turn("Suspended");

    expect(await put("4444")).toBeUndefined();
    expect([await text(), await text("null"), await usedBytes()]).toEqual(["4444", "4444", 6]);

    expect(await s3.deleteObject(OBJECT)).toMatchObject({ DeleteMarker: true, VersionId: "null" });
    expect(await usedBytes()).toBe(2);
    expect(await s3.listObjectVersions({ Bucket })).toMatchObject({
      DeleteMarkers: [{ VersionId: "null", IsLatest: true }],
      Versions: [{ VersionId: kept }],
    });
  });

  test("names the versions that copies, multipart uploads and multi-deletes make", async () => {
    const { s3, turn, put, text, uploadParts } = await setUpVersions();
    await turn("Enabled");
    const first = await put("first");
    const joined = await s3.completeMultipartUpload((await uploadParts([Buffer.from("joined")])).completion);

    const restored = await s3.copyObject({ ...OBJECT, CopySource: `files/key?versionId=${first}` });

    expect([restored.CopySourceVersionId, await text(), await text(joined.VersionId)]).toEqual([
      first,
      "first",
      "joined",
    ]);
    const versions = [first, joined.VersionId, restored.VersionId].map((VersionId) => ({ Key, VersionId }));
    const { Deleted } = await s3.deleteObjects({ Bucket, Delete: { Objects: [{ Key }, ...versions] } });
    expect(Deleted).toEqual([{ Key, DeleteMarker: true, DeleteMarkerVersionId: expect.any(String) }, ...versions]);
    expect(await outcome(s3.deleteBucket({ Bucket }))).toBe("409 BucketNotEmpty");
    await s3.deleteObject({ ...OBJECT, VersionId: Deleted![0]!.DeleteMarkerVersionId });
    expect(await outcome(s3.deleteBucket({ Bucket }))).toBe("ok");
  });
});
