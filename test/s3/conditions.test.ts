import { expect, test } from "vitest";
import { MiB } from "../support/gateway.ts";
import { Bucket, etagOf, OBJECT, outcome, PATIENTLY, setUp } from "./set-up.ts";

const FAILED = "412 PreconditionFailed";

test("a PUT, a copy and a completion take If-Match and If-None-Match, with an ETag or a star", async () => {
  const { s3, read, uploadParts } = await setUp();
  await s3.putObject({ Bucket, Key: "source", Body: "new" });
  const writes: Record<string, (conditions: object) => Promise<unknown>> = {
    PUT: (conditions) => s3.putObject({ ...OBJECT, Body: "new", ...conditions }),
    copy: (conditions) => s3.copyObject({ ...OBJECT, CopySource: `${Bucket}/source`, ...conditions }),
    completion: async (conditions) =>
      s3.completeMultipartUpload({ ...(await uploadParts([Buffer.from("new")])).completion, ...conditions }),
  };
  for (const [conditions, ifThere, ifNot] of [
    [{ IfMatch: "*" }, "ok", "404 NoSuchKey"],
    [{ IfMatch: etagOf("old") }, "ok", "404 NoSuchKey"],
    [{ IfMatch: etagOf("other") }, FAILED, "404 NoSuchKey"],
    [{ IfNoneMatch: "*" }, FAILED, "ok"],
    [{ IfNoneMatch: etagOf("old") }, FAILED, "ok"],
    [{ IfNoneMatch: etagOf("other") }, "ok", "ok"],
  ] as const) {
    for (const [name, write] of Object.entries(writes)) {
      const what = `${name} ${JSON.stringify(conditions)}`;
      await s3.putObject({ ...OBJECT, Body: "old" });
      expect(await outcome(write(conditions)), what).toBe(ifThere);
      expect(`${await read()}`, what).toBe(ifThere === "ok" ? "new" : "old");
      await s3.deleteObject(OBJECT);
      expect(await outcome(write(conditions)), what).toBe(ifNot);
    }
  }
});

test("a condition that held as a write began is decided again as it commits", async () => {
  const { s3, raw, admin, read } = await setUp();
  await s3.putObject({ ...OBJECT, Body: "first" });
  const wire = await raw.begin("PUT /files/key", { "content-length": `${MiB}`, "if-match": etagOf("first") });
  await expect.poll(() => admin.stats.bucket(Bucket), PATIENTLY).toMatchObject({ reservedBytes: MiB });

  await s3.putObject({ ...OBJECT, Body: "second" });
  await wire.write(Buffer.alloc(MiB));

  expect(await wire.reply()).toMatchObject({ status: 412 });
  expect(`${await read()}`).toBe("second");
  expect(await admin.stats.bucket(Bucket)).toMatchObject({ usedBytes: 6, reservedBytes: 0 });
});

test("a delete takes conditions on the ETag, the size and the time, alone or among many", async () => {
  const { s3, raw } = await setUp();
  const one = ({ ETag, Size, LastModifiedTime }: any) =>
    outcome(
      s3.deleteObject({ ...OBJECT, IfMatch: ETag, IfMatchSize: Size, IfMatchLastModifiedTime: LastModifiedTime }),
    );
  const amongMany = async (conditions: object) => {
    const { Errors } = await s3.deleteObjects({ Bucket, Delete: { Objects: [{ Key: OBJECT.Key, ...conditions }] } });
    return Errors?.[0]?.Code ?? "ok";
  };
  for (const remove of [one, amongMany]) {
    const { ETag } = await s3.putObject({ ...OBJECT, Body: "four" });
    const right = { ETag, Size: 4, LastModifiedTime: (await s3.headObject(OBJECT)).LastModified };
    for (const wrong of [{ ETag: '"other"' }, { Size: 0 }, { LastModifiedTime: new Date(0) }])
      expect(await remove({ ...right, ...wrong })).toContain("PreconditionFailed");
    expect(await remove(right)).toBe("ok");
    expect(await remove(right)).toContain("NoSuchKey");
    expect(await raw.send("HEAD /files/key")).toMatchObject({
      status: 404,
      headers: { "x-amz-delete-marker": "false" },
    });
  }
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
  await s3.putObject({ ...OBJECT, Body: "four" });
  expect((await Promise.all([one({ ETag: "*" }), one({ ETag: "*" })])).sort()).toEqual([FAILED, "ok"]);
  expect((await raw.send("DELETE /files/key", { "x-amz-if-match-last-modified-time": "soon" })).status).toBe(400);
});
