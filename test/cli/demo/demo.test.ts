import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { PlimsollClient } from "../../../src/client/index.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { CLI, collect, s3Client } from "../../support/gateway.ts";
import { RUNS_EVERYTHING } from "../../support/programs.ts";

test.runIf(RUNS_EVERYTHING)(
  "the demo has 45 days whose books hold, serves S3, touches no real deployment, and leaves nothing",
  async () => {
    const [TMPDIR, real] = await Promise.all([temporaryFolder(), temporaryFolder()]);
    const child = spawn(process.execPath, [CLI, "demo"], {
      env: { TMPDIR, PLIMSOLL_DATA_DIR: real, PLIMSOLL_STORE: real },
    });
    const exited = once(child, "close");
    onTestFinished(() => void child.kill("SIGKILL"));
    let said = "";
    child.stderr.on("data", (text) => /^simulating/.test(text) || console.error(String(text)));
    for await (const text of child.stdout.iterator({ destroyOnReturn: false })) {
      said += text;
      if (said.includes("The demo is ready.")) break;
    }
    const given = Object.fromEntries(
      [...said.matchAll(/([A-Z_]{10,})=(\S+)/g)].map(([, name, value]) => [name, value]),
    );
    const admin = new PlimsollClient({ url: given.PLIMSOLL_ADMIN_URL, token: given.PLIMSOLL_ADMIN_TOKEN });
    const credentials = { accessKeyId: given.AWS_ACCESS_KEY_ID, secretAccessKey: given.AWS_SECRET_ACCESS_KEY };
    const s3 = s3Client(given.AWS_ENDPOINT_URL, credentials);

    const days = await collect(admin.usage({ bucket: "northlight-edits", start: "2000-01-01" }));
    expect(days.filter((row) => row.final).length).toBeGreaterThanOrEqual(45);
    expect(await admin.reconciliations.run()).toMatchObject({ clean: true, verdicts: { "meter-high": 0 } });
    expect(await collect(admin.maintenance.list())).toEqual([]);
    expect(await collect(admin.alerts.list({ types: ["limit.refusal"] }))).not.toEqual([]);
    expect(Number((await admin.statements.revenue()).totals[0]?.projectedTotal)).toBeGreaterThan(300);
    const stats = await admin.stats.tenant("northlight-films");
    expect(Math.min(stats.noncurrentBytes, stats.partBytes, stats.reservedBytes)).toBeGreaterThan(0);
    await s3.putObject({ Bucket: "northlight-stills", Key: "mine", Body: "real" });
    const { Key } = (await s3.listObjectsV2({ Bucket: "northlight-rushes" })).Contents![0]!;
    const { Body } = await s3.getObject({ Bucket: "northlight-rushes", Key, Range: "bytes=-3" });
    expect(await Body!.transformToByteArray()).toEqual(new Uint8Array(3));

    child.stdout.resume();
    child.kill("SIGINT");
    expect((await exited)[0]).toBe(0);
    expect([await readdir(TMPDIR), await readdir(real)]).toEqual([[], []]);
  },
);
