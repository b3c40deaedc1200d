import { randomBytes } from "node:crypto";
import { rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MiB } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { digestsOf, writeTree } from "../../support/run.ts";
import { rcloneOn } from "./clients.ts";
import { awkwardFiles, gatewayForClient } from "./support.ts";

describe.skipIf(lacks("rclone"))("rclone", () => {
  async function setUp(buckets: string[] = [], scope = {}) {
    const gateway = await gatewayForClient(buckets);
    const credentials = await gateway.admin.keys.create("acme", scope);
    return { ...gateway, rclone: await rcloneOn({ ...gateway, credentials }) };
  }

  test("syncs and checks a folder with awkward names, follows its changes, and purges it", async () => {
    const { rclone, admin, expectExactCounters } = await setUp();
    const files = { ...awkwardFiles(), "tab\tand\nnewline": "x", "back\\slash ": "y", large: randomBytes(9 * MiB) };
    const folder = await writeTree(join(rclone.home, "up"), files);
    // By default only files of over 200 MiB go in parts.
    await rclone("sync", "--s3-upload-cutoff=5M", "up", "remote:files");
    await rclone("check", "up", "remote:files");
    expect(await expectExactCounters("files")).toBe(Object.keys(files).length);

    await rm(join(folder, "007"));
    await writeTree(folder, { "two  spaces.txt": "changed" });
    // A new time alone makes rclone copy the object onto itself.
    await utimes(join(folder, "large"), 1e9, 1e9);
    await rclone("sync", "up", "remote:files");
    await rclone("sync", "remote:files", "down");

    expect(await digestsOf(join(rclone.home, "down"))).toEqual(await digestsOf(folder));
    expect(await rclone("lsl", "remote:files/large")).toContain("2001-09-09");
    expect(await expectExactCounters("files")).toBe(Object.keys(files).length - 1);

    await rclone("purge", "remote:files");
    expect(await admin.stats.tenant("acme")).toMatchObject({ buckets: 0, usedBytes: 0, usedObjects: 0 });
  });

  test("works inside the one prefix that its key is limited to, and nowhere else", async () => {
    const { rclone } = await setUp(["files"], { buckets: ["files"], prefixes: ["laptop/"] });
    const folder = await writeTree(join(rclone.home, "up"), { a: "a", "deep/b": "b", dropped: "c" });

    await rclone("sync", "up", "remote:files/laptop");
    await rm(join(folder, "dropped"));
    await rclone("sync", "up", "remote:files/laptop");
    await rclone("sync", "remote:files/laptop", "down");

    expect(await digestsOf(join(rclone.home, "down"))).toEqual(await digestsOf(folder));
    expect(await rclone.fails("ls", "remote:files")).toMatch(/limited to keys that begin with \S*laptop/);
  });

  test("stores what fits, and says why the rest does not", async () => {
    const { rclone, admin, expectExactCounters } = await setUp(["files"]);
    // rclone sends CreateBucket for a bucket that exists, which must not count as one more.
    await admin.tenantQuota.update("acme", { totalMaxBytes: 2 * MiB, maxBuckets: 1 });
    await writeTree(join(rclone.home, "up"), { a: randomBytes(MiB), b: randomBytes(MiB), c: randomBytes(MiB) });

    expect(await rclone.fails("copy", "up", "remote:files")).toMatch(
      /tenant \S*acme\S*: the total storage limit is 2 MiB/,
    );

    expect(await expectExactCounters("files")).toBe(2);
  });
});
