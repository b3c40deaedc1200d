import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MiB } from "../support/gateway.ts";
import { findProgram, lacks } from "../support/programs.ts";
import { digestsOf, programAt, writeTree } from "../support/run.ts";
import { AWKWARD_NAMES, awkwardFiles, awsVariables, gatewayForClient } from "./support.ts";

describe.skipIf(lacks("aws"))("the AWS CLI", () => {
  async function setUp(...buckets: string[]) {
    const gateway = await gatewayForClient(buckets);
    const command = [findProgram("aws")!, "--endpoint-url", gateway.s3Url, "s3"];
    return { ...gateway, aws: await programAt(command, awsVariables(gateway.credentials)) };
  }

  test("syncs a folder up, to another bucket and down again, then deletes it", async () => {
    const { aws, admin, expectExactCounters } = await setUp("two");
    const files = { ...awkwardFiles(), multipart: randomBytes(17 * MiB) };
    const original = await writeTree(join(aws.home, "up"), files);

    await aws("mb", "s3://one");
    await aws("sync", "up", "s3://one");
    await aws("sync", "s3://one", "s3://two/copy");
    await aws("cp", "--recursive", "s3://two/copy", "down");

    expect(await digestsOf(join(aws.home, "down"))).toEqual(await digestsOf(original));
    const listing = await aws("ls", "--recursive", "s3://one");
    for (const name of AWKWARD_NAMES) expect(listing).toContain(` ${name}\n`);
    expect(await expectExactCounters("two")).toBe(Object.keys(files).length);

    await aws("rb", "--force", "s3://one");
    expect(await admin.stats.tenant("acme")).toMatchObject({ buckets: 1, usedObjects: Object.keys(files).length });
  });

  test("replaces a 100 MiB object in a full 100 MiB bucket, unless versioning would keep the old one", async () => {
    const { aws, admin, s3, expectExactCounters } = await setUp("full");
    await admin.bucketQuota.update("full", { maxBytes: 100 * MiB });
    await writeTree(aws.home, { "up/big": randomBytes(100 * MiB), old: Buffer.alloc(100 * MiB) });
    await aws("cp", "old", "s3://full/big");

    await aws("cp", "up/big", "s3://full/big");
    expect(await admin.stats.bucket("full")).toMatchObject({ usedBytes: 100 * MiB, availableBytes: 0 });

    await s3.putBucketVersioning({ Bucket: "full", VersioningConfiguration: { Status: "Enabled" } });
    expect(await aws.fails("cp", "old", "s3://full/big")).toMatch(
      /\(QuotaExceeded\).*bucket "full": maxBytes is 100 MiB.*current objects hold 100 MiB/,
    );

    await aws("cp", "s3://full/big", "down/big");
    expect(await digestsOf(join(aws.home, "down"))).toEqual(await digestsOf(join(aws.home, "up")));
    expect(await expectExactCounters("full")).toBe(1);
  });

  test("copies between buckets only what fits", async () => {
    const { aws, admin, s3, expectExactCounters } = await setUp("from", "into");
    await s3.putObject({ Bucket: "from", Key: "big", Body: randomBytes(20 * MiB) });
    await admin.bucketQuota.update("into", { maxBytes: 20 * MiB });

    await aws("cp", "s3://from/big", "s3://into/first");
    expect(await aws.fails("cp", "s3://from/big", "s3://into/second")).toContain("maxBytes is 20 MiB");

    expect(await expectExactCounters("into")).toBe(1);
  });
});
