import { randomBytes } from "node:crypto";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MiB } from "../support/gateway.ts";
import { findProgram, lacks } from "../support/programs.ts";
import { digestsOf, programAt, writeTree } from "../support/run.ts";
import { awkwardFiles, awsVariables, gatewayForClient } from "./support.ts";

describe.skipIf(lacks("restic"))("restic", () => {
  test("backs up a real folder, prunes, checks and restores it, and then meets a quota", async () => {
    const { s3Url, credentials, admin, expectExactCounters } = await gatewayForClient();
    const restic = await programAt([findProgram("restic")!], {
      ...awsVariables(credentials),
      RESTIC_REPOSITORY: `s3:${s3Url}/backups`,
      RESTIC_PASSWORD: "password-for-tests",
    });
    const usedBytes = async () => (await admin.stats.bucket("backups")).usedBytes;
    const folder = join(restic.home, "work");
    await cp(new URL("../../src", import.meta.url), folder, { recursive: true });
    await writeTree(folder, { ...awkwardFiles(), dropped: randomBytes(20 * MiB) });

    await restic("init");
    await restic("backup", "work");
    await rm(join(folder, "dropped"));
    await restic("backup", "work");
    expect(await usedBytes()).toBeGreaterThan(20 * MiB);
    await restic("forget", "--keep-last", "1", "--prune");
    expect(await usedBytes()).toBeLessThan(5 * MiB);
    await restic("check", "--read-data");
    await restic("restore", "latest", "--target", "restored");

    expect(await digestsOf(join(restic.home, "restored/work"))).toEqual(await digestsOf(folder));
    await expectExactCounters("backups");

    await admin.bucketQuota.update("backups", { maxBytes: 5 * MiB });
    await writeTree(folder, { tooLarge: randomBytes(6 * MiB) });
    // restic tries again whatever the error, and prints the reason each time.
    await restic.complains(/bucket "backups": maxBytes is 5 MiB/, "backup", "work");
    await expectExactCounters("backups");
  });
});
