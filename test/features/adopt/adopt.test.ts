import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { DAY_MS } from "../../../src/base/time.ts";
import { AWKWARD_NAMES } from "../../s3/clients/support.ts";
import { blobsIn } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { collect as collectAll, MiB } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { amount, setUp } from "./support.ts";

describe.skipIf(lacks("radosgw"))("adopting a bucket of Ceph RGW", () => {
  describeEachDatabase("the ledger", (dialect) => {
    test("takes keys, times and ETags as they are, and catches up with each kind of change", async () => {
      const { old, files, adopt, admin, collect, server } = await setUp(dialect);
      const names = [...AWKWARD_NAMES, "a//b", "../x", "trailing ", "～", "😀"];
      for (const name of [...names, "rewritten", "deleted", "ours", "theirs"]) await old.put(name, name);

      await adopt();
      expect(await files.history()).toEqual(await old.history());
      for (const name of names) expect(await files.read(name)).toBe(name);
      expect(await blobsIn(server.store)).toEqual([]);

      await old.put("rewritten", "again");
      await old.remove("deleted");
      await old.put("late", "1234");
      await files.put("both", "through Plimsoll");
      await old.put("both", "direct");
      await files.remove("ours");
      const planned = (await admin.adoptions.plan({ bucket: "files", source: old.address })).tally;
      const done = await adopt();

      const differences = { new: amount(1, 4), changed: amount(1, 5), missing: amount(1, 7), conflict: amount(1, 6) };
      expect(planned).toMatchObject(differences);
      expect(done).toMatchObject(differences);
      expect(done.samples).toContainEqual({ kind: "conflict", key: "both" });
      await collect();
      expect([await files.read("rewritten"), await files.read("both")]).toEqual(["again", "through Plimsoll"]);
      expect([await old.read("rewritten"), await old.read("both")]).toEqual(["again", "direct"]);
      expect(await files.keys()).toEqual(await old.keys());
      expect(await files.keys()).not.toContain("ours");
      expect(await adopt()).toMatchObject({ new: amount(0, 0), changed: amount(0, 0), missing: amount(0, 0) });
    });

    test("takes every version and delete marker in order, and deletes just the one that is named", async () => {
      const { old, files, adopt, admin, collect } = await setUp(dialect);
      await old.put("a", "null");
      await old.versioning("Enabled");
      const second = await old.put("a", "second");
      await old.put("gone", "hidden");
      const marker = await old.remove("gone");
      await adopt();
      await old.remove("a");
      await old.put("a", "third!!");

      expect(await adopt()).toMatchObject({ inSource: amount(4, 23, 2), new: amount(1, 7, 1) });

      expect(await files.history()).toEqual(await old.history());
      expect(await admin.stats.bucket("files")).toMatchObject({ usedBytes: 23, noncurrentBytes: 16, usedObjects: 4 });
      expect(await files.read("a", { VersionId: "null" })).toBe("null");
      expect(await files.read("a", { VersionId: second.VersionId })).toBe("second");

      await files.remove("a", second.VersionId);
      await files.remove("a", "null");
      await files.remove("gone", marker.VersionId);
      expect(await adopt()).toMatchObject({ new: amount(0, 0) });
      await collect();
      expect(await files.read("gone")).toBe("hidden");
      expect(await files.history()).toHaveLength(3);
      expect(await old.history()).toEqual(await files.history());

      await old.versioning("Suspended");
      await old.remove("gone");
      await adopt();
      expect((await admin.buckets.get("files")).versioning).toBe("Suspended");
      expect(await files.keys()).toEqual(["a"]);
      await files.remove("gone", "null");
      await collect();
      expect([await files.keys(), await old.keys()]).toEqual([
        ["a", "gone"],
        ["a", "gone"],
      ]);
    });

    test("is undone by a release, which deletes no original and frees the source for another bucket", async () => {
      const { old, files, adopt, admin, collect } = await setUp(dialect);
      await old.put("a", "12");
      await adopt();
      await files.put("own", "123");

      expect((await admin.adoptions.release("files", { dryRun: true })).released).toEqual(amount(1, 2));
      expect(await files.keys()).toEqual(["a", "own"]);
      await admin.adoptions.release("files");
      await collect();

      expect([await files.keys(), await old.keys()]).toEqual([["own"], ["a"]]);
      await adopt({}, { bucket: "other", tenant: "globex" });
      expect(await collectAll(admin.adoptions.list())).toMatchObject([{ bucket: "other", tenant: "globex" }]);
    });
  });

  test("serves headers, ranges and copies of an original, whatever its size and however it was uploaded", async () => {
    const { old, files, adopt, collect } = await setUp();
    const described = {
      ContentType: "image/png",
      CacheControl: "max-age=60",
      ContentDisposition: 'attachment; filename="a.png"',
      ContentEncoding: "gzip",
      Metadata: { mtime: "1000.5", author: "Zoë" },
    };
    // The SDK sends metadata as UTF-8 only beside a body that is a string.
    await old.put("users/7/a.png", "", { ...described, Body: "0123456789" });
    await old.put("users/7/", "");
    await old.put("users/7/empty", "");
    await old.put("users/70/other", "x");
    const large = { Bucket: old.name, Key: "users/7/large" };
    const { UploadId } = await old.s3.createMultipartUpload(large);
    const [bytes, Parts] = [randomBytes(6 * MiB), [] as object[]];
    for (const [index, Body] of [bytes.subarray(0, 5 * MiB), bytes.subarray(5 * MiB)].entries()) {
      const { ETag } = await old.s3.uploadPart({ ...large, UploadId, PartNumber: index + 1, Body });
      Parts.push({ ETag, PartNumber: index + 1 });
    }
    await old.s3.completeMultipartUpload({ ...large, UploadId, MultipartUpload: { Parts } });

    await adopt({ prefix: "users/7/" });

    expect(await files.keys()).toEqual(["a.png", "empty", "large"]);
    const { $metadata, ...original } = await old.head("users/7/a.png");
    const Metadata = { mtime: "1000.5", author: "=?UTF-8?Q?Zo=C3=AB?=" };
    expect(await files.head("a.png")).toMatchObject({ ...original, Metadata });
    expect([await files.read("a.png", { Range: "bytes=2-4" }), await files.read("empty")]).toEqual(["234", ""]);
    const got = await files.s3.getObject({ Bucket: "files", Key: "large" });
    expect(got.ETag).toBe((await old.head(large.Key)).ETag);
    expect(bytes.equals(await got.Body!.transformToByteArray())).toBe(true);

    await files.s3.copyObject({ Bucket: "files", Key: "copy", CopySource: "files/a.png" });
    const part = { Bucket: "files", Key: "joined" };
    const upload = await files.s3.createMultipartUpload(part);
    const copied = await files.s3.uploadPartCopy({
      ...part,
      UploadId: upload.UploadId,
      PartNumber: 1,
      CopySource: "files/a.png",
    });
    expect(copied.CopyPartResult?.ETag).toBe(original.ETag);
    await files.put("a.png", "replaced");
    await files.s3.copyObject({ Bucket: "files", Key: "empty", CopySource: "files/empty", StorageClass: "STANDARD" });
    await collect();

    expect(await old.keys()).toEqual(["users/7/", "users/7/large", "users/70/other"]);
    expect(await files.read("copy")).toBe("0123456789");
    expect(await files.head("copy")).toMatchObject({ ContentType: "image/png", Metadata });
  });

  test("bills from the adoption, counts no request for it, and posts to folders", async () => {
    const { old, files, adopt, admin, clock, pass } = await setUp();
    await old.put("users/7/a", "x".repeat(100));
    await admin.folders.replace("files", "users/*/", { maxBytes: 100 });
    const noonMs = (Math.floor(Date.now() / DAY_MS) + 1.5) * DAY_MS;
    clock.pin(noonMs);

    await adopt({ prefix: "users/" }, { keepPrefix: true });
    await pass(DAY_MS / 2);

    const [first] = await collectAll(admin.usage({ bucket: "files" }));
    expect(first).toMatchObject({ byteSeconds: String(100 * 43_200), writeRequests: 0, bytesIn: 0, final: true });
    expect(await admin.folders.stats("files", "users/7/")).toMatchObject({ usedBytes: 100 });
    await expect(files.put("users/7/b", "x")).rejects.toMatchObject({ name: "QuotaExceeded" });
    expect(await files.read("users/7/a")).toHaveLength(100);
  });

  test("stops at a limit, unless it is told to pass it", async () => {
    const { old, files, adopt, admin } = await setUp();
    for (const key of ["a", "b", "c"]) await old.put(key, "1234");
    await admin.bucketQuota.update("files", { maxBytes: 8 });

    await expect(adopt()).rejects.toThrow(/the storage limit is 8 B.* Only what fits has been adopted/);
    expect(await files.keys()).toEqual(["a", "b"]);
    expect(await collectAll(admin.adoptions.list())).toMatchObject([{ caughtUpAt: null }]);

    expect((await adopt({}, { overLimits: true })).new).toEqual(amount(1, 4));
    expect(await collectAll(admin.adoptions.list())).toMatchObject([{ caughtUpAt: expect.any(String) }]);
  });

  test("deletes the originals of a bucket that is deleted, and a day later forgets them and the key", async () => {
    const { old, files, adopt, admin, collect, pass, server } = await setUp();
    await old.put("a", "1");
    await adopt();
    await files.remove("a");
    await admin.buckets.delete("files");

    await collect();
    expect(await old.keys()).toEqual([]);
    expect(await collectAll(admin.adoptions.list())).toEqual([]);

    await pass(DAY_MS);
    for (const table of ["originals", "adoptions", "garbage"])
      expect(await server.db.reader.query(`select 1 from ${table}`), table).toEqual([]);
  });
});
