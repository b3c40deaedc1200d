import { describe, expect, inject, test, vi } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/base/time.ts";
import { listLeases } from "../../src/kernel/jobs/queries.ts";
import { describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { collect, spawnGateway, startGateway } from "../support/gateway.ts";
import { startMoodyStore } from "../support/moody-store.ts";
import { abortUploadOf, PATIENTLY, START_MS, startPinned, startPinnedOnMoodyStore } from "../support/replicas.ts";

const Bucket = "files";

describeEachDatabase("the scheduler", (dialect) => {
  test("runs only the jobs of the roles that it is given", async () => {
    const { given, clock, s3, admin, pass, stop } = await startPinned(dialect, { workers: "gateway" });
    await s3.putObject({ Bucket, Key: "k", Body: "x" });
    await s3.createMultipartUpload({ Bucket, Key: "abandoned" });
    await pass(DAY_MS);
    expect(await collect(admin.usage())).toMatchObject([{ final: false }, { final: false }]);
    await stop();

    const rollup = await startGateway({ ...given, workers: "usage-rollup" }, clock);
    await rollup.pass(7 * DAY_MS);

    const { reader } = rollup.server.db;
    expect(rollup.server.s3).toBeUndefined();
    expect((await listLeases(reader)).map((lease) => lease.job)).toEqual([
      "plan-expiry",
      "retention",
      "statements",
      "usage-rollup",
    ]);
    expect((await collect(rollup.admin.usage())).filter((row) => row.final)).toHaveLength(8);
    expect(await reader.query("select key from uploads")).toEqual([["abandoned"]]);
  });

  test("refuses the writes of a turn that outlasts its lease, though the same process takes the next", async () => {
    const { s3, admin, store, clock, server, pass } = await startPinnedOnMoodyStore(dialect);
    const held = store.holdNextDeletion();
    await abortUploadOf(s3, [100]);
    const answer = await held;

    clock.pin(START_MS + MINUTE_MS);
    await server.scheduler.start();
    answer();
    await pass(0);

    // The first confirmation did not count, so the blob was deleted again.
    expect(store.deletions).toHaveLength(2);
    expect(await admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: 0 });
    expect(await collect(admin.maintenance.list())).toEqual([]);
  });

  test("lets other tenants take turns while one's turn hangs", async () => {
    const { s3, store, tenant } = await startPinnedOnMoodyStore(dialect);
    const other = await tenant("other", "others");
    const held = store.holdNextDeletion();
    await abortUploadOf(s3, [100]);
    const answer = await held;

    const upload = { Bucket: "others", Key: "k" };
    const { UploadId } = await other.s3.createMultipartUpload(upload);
    await other.s3.uploadPart({ ...upload, UploadId, PartNumber: 1, Body: "part" });
    await other.s3.abortMultipartUpload({ ...upload, UploadId });

    await expect.poll(() => store.deletions.length, PATIENTLY).toBe(2);
    answer();
  });

  test("clears only the schedule that a turn claimed", async () => {
    const { id, admin, server, clock } = await startPinned(dialect, { workers: "gateway" });
    const { committer, reader } = server.db;
    const job = "retention";
    const dueAfterTurn = async (meanwhile: () => unknown) => {
      await committer.submit("claimTask", id, { job });
      await meanwhile();
      await committer.submit("finishTask", id, { job, nextAtMs: null });
      return (await reader.query("select due_at_ms from tasks where job = ?", [job])).flat();
    };
    const scheduleAgain = () => admin.tenantQuota.update("acme", { maxBuckets: 5 });
    clock.pin(START_MS + DAY_MS);

    expect(await dueAfterTurn(scheduleAgain)).toEqual([START_MS + 2 * DAY_MS]);
    expect(await dueAfterTurn(() => {})).toEqual([]);
  });

  test("asks about no tenant while nothing is due", async () => {
    const { id, s3, server, pass } = await startPinned(dialect);
    await s3.putObject({ Bucket, Key: "k", Body: "x" });
    await s3.createMultipartUpload({ Bucket, Key: "open" });
    const { reader, committer } = server.db;
    const spies = [vi.spyOn(reader, "query"), vi.spyOn(reader, "lookUp"), vi.spyOn(committer, "submit")];
    const asked = () => JSON.stringify(spies.map((spy) => spy.mock.calls));

    for (let hour = 7; hour < 24; hour++) await pass(HOUR_MS);
    expect(asked()).not.toContain(id);

    await pass(HOUR_MS);
    expect(asked()).toContain(id);
  });

  test("wakes by itself for new work, and for a deadline", async () => {
    const { s3, admin, clock, pass } = await startPinned(dialect);
    await abortUploadOf(s3, [100]);
    await expect.poll(() => admin.stats.bucket(Bucket), PATIENTLY).toMatchObject({ garbageBytes: 0 });

    await s3.createMultipartUpload({ Bucket, Key: "abandoned" });
    const uploads = async () => (await s3.listMultipartUploads({ Bucket })).Uploads ?? [];
    await pass(7 * DAY_MS - 1);
    expect(await uploads()).toHaveLength(1);
    clock.pin(START_MS + 7 * DAY_MS);
    await expect.poll(uploads, PATIENTLY).toEqual([]);
  });
});

describe.skipIf(!inject("postgresUrl"))("the schedulers of two replicas", () => {
  test("run a job on one at a time, and hand it over at a clean stop", async () => {
    const { given, clock, s3, store, stop } = await startPinnedOnMoodyStore("postgres");
    const standby = await startGateway(given, clock);
    const held = store.holdNextDeletion();
    await abortUploadOf(s3, [100]);
    const answer = await held;

    await standby.pass(10_000);
    expect(store.deletions).toHaveLength(1);

    answer();
    await stop();
    await abortUploadOf((await standby.tenant("other", "others")).s3, [100], "others");
    await standby.pass(10_000);
    expect(store.deletions).toHaveLength(2);
  });

  test("let a leader that was frozen past its lease write nothing, even when the lease is free again", async () => {
    const store = await startMoodyStore();
    const given = await newDeployment("postgres", store.settings);
    const leader = await spawnGateway({ ...given, logLevel: "warn" });
    const { s3 } = await leader.tenant("acme", Bucket);
    const held = store.holdNextDeletion();
    await abortUploadOf(s3, [100]);
    const answer = await held;
    leader.child.kill("SIGSTOP");

    store.mood.isDead = true;
    const successor = await startGateway(given, new Clock().pin(Date.now() + HOUR_MS));
    await successor.pass(0);
    await successor.stop();
    store.mood.isDead = false;
    answer();
    leader.child.kill("SIGCONT");

    await expect.poll(() => leader.output.stderr, PATIENTLY).toContain("Another process has taken over this job");
    expect(await collect(leader.admin.maintenance.list())).toMatchObject([{ job: "garbage", failures: 1 }]);
    expect(await leader.admin.stats.bucket(Bucket)).toMatchObject({ garbageBytes: 100 });
  });
});
