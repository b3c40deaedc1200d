import pg from "pg";
import { expect, inject, onTestFinished, test, vi } from "vitest";
import { Bucket, etagOf, OBJECT, PATIENTLY, setUp } from "./set-up.ts";

// A lock on the tenant's row is what holds the copy up.
test.skipIf(!inject("postgresUrl"))("a slow copy answers 200 early, and then with its result or error", async () => {
  const { s3, admin, given } = await setUp("postgres");
  await admin.bucketQuota.update(Bucket, { maxObjects: 2 });
  await s3.putObject({ ...OBJECT, Body: "data" });
  const blocker = new pg.Client(given.databaseUrl);
  await blocker.connect();
  onTestFinished(() => blocker.end());
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());

  async function copySlowly(Key: string) {
    await blocker.query("begin; select from tenants for update");
    const copying = s3.copyObject({ Bucket, Key, CopySource: "files/key" }).catch((error) => error);
    await expect.poll(() => vi.getTimerCount(), PATIENTLY).toBe(1);
    vi.advanceTimersByTime(60_000);
    await blocker.query("rollback");
    return copying;
  }

  expect(await copySlowly("fits")).toMatchObject({ CopyObjectResult: { ETag: etagOf("data") } });
  expect(await copySlowly("over")).toMatchObject({
    name: "QuotaExceeded",
    $response: { headers: { "transfer-encoding": "chunked" } },
  });
});
