// The servers under test. Each has a tenant quota and a bucket quota, and its full durability.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as wait } from "node:timers/promises";
import { flagOf, type SettingName } from "../src/base/settings.ts";
import { PlimsollClient } from "../src/client/index.ts";
import { startRgw } from "../test/support/rgw.ts";
import { ask, BUCKET, type Target } from "./load.ts";

export const CLI = "dist/cli/main.js";
export const ADMIN_TOKEN = "bench";
const QUOTA_BYTES = 2 ** 40;
const QUOTA_OBJECTS = 100_000_000;

const stoppers: (() => Promise<unknown>)[] = [];

export const atEnd = (stop: () => Promise<unknown>): void => void stoppers.push(stop);

export async function stopAll(): Promise<void> {
  for (const stop of stoppers.splice(0).reverse()) await stop();
}

const portOf = (url: string | undefined) => Number(new URL(url ?? "").port);

/** Starts a Node program, and returns the URLs on the line where it says that it is ready. */
async function launch(args: string[], wrapper: string[] = []) {
  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true" };
  const [program = "", ...rest] = [...wrapper, process.execPath, ...args];
  const child = spawn(program, rest, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = () => {
    child.kill();
    return exited;
  };
  atEnd(stop);
  for await (const line of createInterface(child.stdout))
    if (line.includes("ready")) return { pid: child.pid, stop, urls: line.match(/http:\S+/g) ?? [] };
  throw new Error(`${args[0]} did not start.`);
}

export type Plimsoll = Awaited<ReturnType<typeof startPlimsoll>>;

type Given = Partial<Record<SettingName, string>>;

async function serve(settings: Given, wrapper?: string[]) {
  const all = {
    listen: "127.0.0.1:0",
    adminListen: "127.0.0.1:0",
    adminToken: ADMIN_TOKEN,
    logLevel: "warn",
    ...settings,
  };
  const { urls, ...running } = await launch(
    [CLI, "serve", ...Object.entries(all).flatMap(([setting, value]) => [flagOf(setting), value])],
    wrapper,
  );
  const adminUrl = urls.at(settings.portalListen ? -2 : -1) ?? "";
  return {
    ...running,
    port: portOf(urls[0]),
    adminUrl,
    portalUrl: settings.portalListen && urls.at(-1),
    admin: new PlimsollClient({ url: adminUrl, token: ADMIN_TOKEN }),
  };
}

export const peakMemoryBytes = async (pid: number | undefined): Promise<number> =>
  1024 * Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, "utf8"))?.[1]);

/** `wrapper` is a command that runs the server. */
export async function startPlimsoll(name: string, settings: Given = {}, wrapper?: string[]) {
  const dataDir = await mkdtemp(join(tmpdir(), "plimsoll-bench-"));
  atEnd(() => rm(dataDir, { recursive: true }));
  const { pid, stop, port, admin, adminUrl, portalUrl } = await serve({ dataDir, ...settings }, wrapper);
  await admin.tenants.create({ name: "bench" });
  await admin.buckets.create("bench", BUCKET);
  await admin.tenantQuota.replace("bench", { totalMaxBytes: QUOTA_BYTES, totalMaxObjects: QUOTA_OBJECTS });
  await admin.bucketQuota.replace(BUCKET, { maxBytes: QUOTA_BYTES, maxObjects: QUOTA_OBJECTS });
  return {
    name,
    port,
    credentials: await admin.keys.create("bench"),
    admin,
    adminUrl,
    portalUrl,
    dataDir,
    pid,
    stop,
    /** Another process on the same PostgreSQL database and store. */
    startReplica: () => serve({ dataDir, ...settings }),
    restart: (changed: Given) => stop().then(() => serve({ dataDir, ...settings, ...changed })),
    async settle() {
      // On PostgreSQL garbage waits a quarter of an hour, which is after the run.
      if (settings.databaseUrl) return;
      // A compacted pack waits a day, so garbage that has stopped shrinking is left too.
      for (let [lastBytes, stillMs] = [0, 0]; stillMs < 5000; await wait(100)) {
        const { garbageBytes } = await admin.stats.tenant("bench");
        if (garbageBytes === 0) return;
        [lastBytes, stillMs] = [garbageBytes, garbageBytes === lastBytes ? stillMs + 100 : 0];
      }
    },
    peakMemoryBytes: () => peakMemoryBytes(pid),
  };
}

export const storeSettings = ({ credentials }: Target, port: number, prefix: string): Given => ({
  store: `s3://${BUCKET}/${prefix}`,
  storeEndpoint: `http://127.0.0.1:${port}`,
  storeAccessKeyId: credentials.accessKeyId,
  storeSecretAccessKey: credentials.secretAccessKey,
});

export const inFrontOf = (store: Target, port: number, prefix: string) =>
  startPlimsoll("Through Plimsoll", storeSettings(store, port, prefix));

export async function startFloor(): Promise<Target> {
  const credentials = { accessKeyId: "floor", secretAccessKey: "floor" };
  const { urls } = await launch(["--import", "tsx", "bench/floor.ts", credentials.secretAccessKey]);
  return { name: "Floor", port: portOf(urls[0]), credentials };
}

export async function startCeph() {
  const rgw = await startRgw();
  atEnd(rgw.stop);
  for (const scope of ["user", "bucket"]) {
    const quota = ["--uid", rgw.userId, "--quota-scope", scope];
    await rgw.admin(
      "quota",
      "set",
      ...quota,
      "--max-size",
      String(QUOTA_BYTES),
      "--max-objects",
      String(QUOTA_OBJECTS),
    );
    await rgw.admin("quota", "enable", ...quota);
  }
  const target = { name: "Ceph RGW", port: portOf(rgw.endpoint), credentials: rgw.credentials };
  await ask(target, { method: "PUT" });
  return { ...target, rgw };
}
