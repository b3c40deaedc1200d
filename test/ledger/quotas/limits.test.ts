import { expect, test } from "vitest";
import { blobsIn } from "../../support/books.ts";
import { describeEachDatabase } from "../../support/deployment.ts";
import { KiB, MiB } from "../../support/gateway.ts";
import { openShop, outcomeOf, type Shop } from "../../support/shop.ts";

const SMALL = KiB;
const LARGE = 100 * KiB;

const LIMITS = ["maxBytes", "maxObjects", "maxBytesPerObject", "totalMaxBytes", "totalMaxObjects"];

const setLimit = ({ admin }: Shop, limit: string, value: number) =>
  limit.startsWith("total") || limit === "maxBuckets"
    ? admin.tenantQuota.replace("acme", { [limit]: value })
    : admin.bucketQuota.replace("one", { [limit]: value });

describeEachDatabase("limits", (dialect) => {
  test("zero is zero, and an absent limit is none", async () => {
    const shop = await openShop(dialect);
    for (const limit of LIMITS) {
      await setLimit(shop, limit, 0);
      expect(await outcomeOf(shop.put("a", 1)), limit).toBe("QuotaExceeded");
      expect(await outcomeOf(shop.put("a", 0)), limit).toBe(limit.endsWith("Objects") ? "QuotaExceeded" : "ok");
      await shop.remove("a");
      await Promise.all([shop.admin.bucketQuota.remove("one"), shop.admin.tenantQuota.remove("acme")]);
    }
    await shop.put("a", 1);
    expect(await shop.stats()).toMatchObject({ usedBytes: 1, availableBytes: null });

    await setLimit(shop, "maxBuckets", 0);
    expect(await outcomeOf(shop.s3.createBucket({ Bucket: "three" }))).toBe("QuotaExceeded");
    expect(await outcomeOf(shop.admin.buckets.create("acme", "three"))).toBe("QuotaExceeded");
  });

  test("a refused write leaves nothing in the store", async () => {
    const { put, limit, beginUpload, server } = await openShop(dialect, undefined, { workers: "gateway" });
    await limit({ maxBytes: LARGE - 1 });
    const upload = await beginUpload("a");

    expect(await outcomeOf(put("a", LARGE))).toBe("QuotaExceeded");
    expect(await outcomeOf(upload.part(1, LARGE))).toBe("QuotaExceeded");

    expect(await blobsIn(server.store)).toEqual([]);
  });

  test("under a lowered limit nothing is removed, and all that adds nothing still works", async () => {
    const { s3, put, remove, limit, stats, beginPut, beginUpload } = await openShop(dialect);
    await Promise.all([put("a", LARGE), put("b", LARGE)]);
    const [aborted, completed] = [await beginUpload("c"), await beginUpload("b")];
    await Promise.all([aborted.part(1, LARGE), completed.part(1, 2 * LARGE)]);
    const finishAdmitted = await beginPut("d", LARGE);

    await limit({ maxBytes: 1, maxObjects: 1 });

    expect(await stats()).toMatchObject({ usedBytes: 2 * LARGE, availableBytes: 0 });
    expect(await (await s3.getObject({ Bucket: "one", Key: "a" })).Body?.transformToByteArray()).toHaveLength(LARGE);
    expect(await outcomeOf(put("a", LARGE + 1))).toBe("QuotaExceeded");
    expect(await outcomeOf(put("e", 0))).toBe("QuotaExceeded");
    expect(await finishAdmitted()).toBe("ok");
    await put("a", LARGE);
    await put("a", SMALL);
    await aborted.abort();
    await completed.complete(1);
    expect(await stats()).toMatchObject({ usedBytes: SMALL + 3 * LARGE, partBytes: 0 });

    for (const key of ["a", "b", "d"]) await remove(key);
    await put("e", 1);
  });

  test("old versions count, and delete markers do not", async () => {
    const { put, remove, limit, stats, versioning } = await openShop(dialect);
    await versioning("Enabled");
    await limit({ maxObjects: 2 });
    const { VersionId } = await put("a", 100);
    await put("a", 20);
    await remove("a");

    expect(await stats()).toMatchObject({ usedBytes: 120, noncurrentBytes: 120, usedObjects: 2 });
    expect(await outcomeOf(put("a", 1))).toBe("QuotaExceeded");
    await remove("a", VersionId);
    await put("a", 1);
  });

  test("completing frees the parts left out, and charges nothing twice", async () => {
    const { limit, stats, beginUpload, server, pass } = await openShop(dialect);
    await limit({ maxBytes: 5 * MiB + 3 * KiB, maxObjects: 1, maxBytesPerObject: 5 * MiB + KiB });
    const upload = await beginUpload("a");
    await Promise.all([upload.part(1, 5 * MiB), upload.part(2, 2 * KiB), upload.part(3, KiB)]);
    expect(await stats()).toMatchObject({ availableBytes: 0, usedObjects: 0, reservedObjects: 0 });
    await expect(upload.complete(1, 2)).rejects.toThrow("the size limit for one object");

    const answers = [
      ...(await Promise.all([upload.complete(1, 3), upload.complete(1, 3)])),
      await upload.complete(1, 3),
    ];

    expect(new Set(answers.map(({ ETag }) => ETag)).size).toBe(1);
    expect(await stats()).toMatchObject({ usedBytes: 5 * MiB + KiB, usedObjects: 1, availableBytes: 2 * KiB });
    await pass(0);
    expect(await blobsIn(server.store)).toHaveLength(2);
  });

  test("a refusal names the limit, its value, what holds the space and what was asked", async () => {
    const shop = await openShop(dialect);
    await shop.versioning("Enabled");
    await shop.put("a", KiB);
    await shop.put("a", 2 * KiB);
    await (await shop.beginUpload("b")).part(1, 3 * KiB);
    const finish = await shop.beginPut("c", LARGE);
    const refusalAt = async (
      limit: string,
      value: number,
      write: () => Promise<unknown> = () => shop.put("d", 1500),
    ) => {
      await shop.admin.bucketQuota.remove("one");
      await setLimit(shop, limit, value);
      return write().catch((error) => error.message);
    };

    expect(await refusalAt("maxBytes", 107 * KiB)).toBe(
      'Quota exceeded for bucket "one": the storage limit is 107 KiB (109568 bytes); current objects hold 2 KiB, ' +
        "old versions hold 1 KiB, unfinished multipart uploads hold 3 KiB, uploads in flight hold 100 KiB; " +
        "this request needs 1.46 KiB (1500 bytes) more. Free some space, or ask for a higher limit.",
    );
    expect(await refusalAt("maxBytesPerObject", 1000)).toBe(
      'Quota exceeded for bucket "one": the size limit for one object is 1000 B, and this object has 1.46 KiB (1500 bytes). ' +
        "Split it, or ask for a higher limit.",
    );
    expect(await refusalAt("totalMaxObjects", 3)).toBe(
      'Quota exceeded for tenant "acme": the total limit on objects is 3; it has 2 stored (old versions included) and ' +
        "1 being uploaded; this request adds 1. Delete some, or ask for a higher limit.",
    );
    expect(await refusalAt("maxBuckets", 2, () => shop.s3.createBucket({ Bucket: "three" }))).toBe(
      'Quota exceeded for tenant "acme": the limit on buckets is 2, it has 2, and this request adds 1. ' +
        "Delete a bucket, or ask for a higher limit.",
    );
    await finish();
  });
});
