// Running gateways, and tenants with real S3 clients on them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { S3, type S3ClientConfig } from "@aws-sdk/client-s3";
import { onTestFinished } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { parseSettings, variableOf } from "../../src/base/settings.ts";
import type { Credentials } from "../../src/base/sigv4.ts";
import { PlimsollClient } from "../../src/client/index.ts";
import { startServer } from "../../src/server/server.ts";
import { ADMIN_TOKEN, copySchema, type Dialect, type GivenSettings, newDeployment } from "./deployment.ts";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

export const KiB = 2 ** 10;
export const MiB = 2 ** 20;
export const GiB = 2 ** 30;

/** The AWS SDK with its defaults, except that it does not retry and is not short of sockets. */
export function s3Client(endpoint: string, credentials: Credentials, config: S3ClientConfig = {}): S3 {
  const requestHandler = { httpAgent: { maxSockets: 128 } };
  const s3 = new S3({
    endpoint,
    region: "us-east-1",
    credentials: { ...credentials },
    maxAttempts: 1,
    requestHandler,
    ...config,
  });
  onTestFinished(() => s3.destroy());
  return s3;
}

function endpoints(s3Url: string, adminUrl: string) {
  const admin = new PlimsollClient({ url: adminUrl, token: ADMIN_TOKEN });
  /** Creates a tenant with a key and these buckets. */
  async function tenant(name: string, ...buckets: string[]) {
    const { id } = await admin.tenants.create({ name });
    const credentials = await admin.keys.create(name);
    for (const bucket of buckets) await admin.buckets.create(name, bucket);
    return { id, name, credentials, s3: s3Client(s3Url, credentials) };
  }
  return { s3Url, adminUrl, admin, tenant };
}

export type Gateway = Awaited<ReturnType<typeof startGateway>>;
export type TestTenant = Awaited<ReturnType<Gateway["tenant"]>>;

/** A gateway in this process, whose clock the test may pin. It stops when the test ends. */
export async function startGateway(deployment: Dialect | GivenSettings, clock = new Clock()) {
  const given = typeof deployment === "string" ? await newDeployment(deployment) : deployment;
  const settings = parseSettings(given);
  await copySchema(settings);
  const server = await startServer(settings, clock);
  onTestFinished(server.stop);
  /** Moves the clock on, and lets the workers do all that has come due. */
  async function pass(ms: number) {
    clock.pin(clock.nowMs() + ms);
    await server.scheduler.runDue();
  }
  return { ...endpoints(server.s3?.url ?? "", server.admin.url), given, server, clock, pass, stop: server.stop };
}

export const environmentOf = (given: GivenSettings) =>
  Object.fromEntries(Object.entries(given).map(([name, value]) => [variableOf(name), value]));

/** `plimsoll serve` as a process of its own. It is killed when the test ends. Rejects with its error output if it exits instead. `wrapper` is a command that executes it. */
export async function spawnGateway(
  given: GivenSettings,
  env: NodeJS.ProcessEnv = {},
  wrapper: string[] = [],
  cli = CLI,
) {
  const [program, ...args] = [...wrapper, process.execPath, cli, "serve"];
  const child = spawn(program!, args, { env: { ...process.env, ...environmentOf(given), ...env } });
  const exited = once(child, "close");
  const signal = async (name: NodeJS.Signals) => {
    child.kill(name);
    return (await exited)[0] as number | null;
  };
  onTestFinished(async () => void (await signal("SIGKILL")));
  const output = { stdout: "", stderr: "" };
  child.stderr.on("data", (text) => {
    output.stderr += text;
  });
  for await (const line of createInterface(child.stdout)) {
    output.stdout += `${line}\n`;
    const [, s3Url = "", adminUrl] = /^Plimsoll is ready\. (?:S3: (\S+) +)?Admin: (\S+)/.exec(line) ?? [];
    if (!adminUrl) continue;
    child.stdout.resume();
    return { ...endpoints(s3Url, adminUrl), given, child, output, signal };
  }
  await exited;
  throw new Error(output.stderr);
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
