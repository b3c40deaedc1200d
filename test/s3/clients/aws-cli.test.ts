import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MiB } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { digestsOf, writeTree } from "../../support/run.ts";
import { weightless } from "../../support/shop.ts";
import { awsCli } from "./clients.ts";
import { AWKWARD_NAMES, gatewayForClient } from "./support.ts";

describe.skipIf(lacks("aws"))("the AWS CLI", () => {
  async function setUp(...buckets: string[]) {
    const gateway = await gatewayForClient(buckets);
    return { ...gateway, aws: await awsCli(gateway) };
  }

  test("replaces a 100 MiB object in a full 100 MiB bucket, unless versioning would keep the old one", async () => {
    const { aws, admin, s3, server, expectExactCounters } = await setUp("one");
    await admin.bucketQuota.update("one", { maxBytes: 100 * MiB });
    await writeTree(aws.home, { "up/big": randomBytes(100 * MiB) });
    await (await weightless(server.db)).put("big", 100 * MiB);

    await aws("cp", "up/big", "s3://one/big");
    expect(await admin.stats.bucket("one")).toMatchObject({ usedBytes: 100 * MiB, availableBytes: 0 });

    await s3.putBucketVersioning({ Bucket: "one", VersioningConfiguration: { Status: "Enabled" } });
    expect(await aws.fails("cp", "up/big", "s3://one/big")).toMatch(
      /\(QuotaExceeded\).*bucket "one": the storage limit is 100 MiB.*current objects hold 100 MiB/,
    );

    await aws("cp", "s3://one/big", "down/big");
    expect(await digestsOf(join(aws.home, "down"))).toEqual(await digestsOf(join(aws.home, "up")));
    expect(await expectExactCounters("one")).toBe(1);
  });

  test("copies between buckets only what fits", async () => {
    const { aws, admin, s3, expectExactCounters } = await setUp("from");
    await s3.putObject({ Bucket: "from", Key: "big", Body: randomBytes(20 * MiB) });
    for (const Key of AWKWARD_NAMES) await s3.putObject({ Bucket: "from", Key, Body: Buffer.alloc(0) });
    await aws("mb", "s3://into");
    await admin.bucketQuota.update("into", { maxBytes: 20 * MiB });

    await aws("sync", "s3://from", "s3://into/copy");
    expect(await aws.fails("cp", "s3://from/big", "s3://into/second")).toContain("the storage limit is 20 MiB");

    expect(await expectExactCounters("into")).toBe(AWKWARD_NAMES.length + 1);
  });
});
