// Real clients on their default settings, at Plimsoll and at Ceph RGW.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findProgram, type Program } from "../../test/support/programs.ts";
import { figure, printTable } from "../compare.ts";
import { BUCKET, KiB, MiB, type Target } from "../load.ts";
import { behindProxy, FAR_MS, type Proxied, type RequestCounts } from "../proxy.ts";
import { scaled } from "../scale.ts";
import { atEnd, inFrontOf, startCeph, startPlimsoll } from "../targets.ts";

const SMALL_FILES = scaled(10_000);
const BACKED_UP_MIB = scaled(256);
const LARGE_MIB = scaled(1024);

/** Dollars for 1,000 requests to S3 Standard in us-east-1. */
const AWS_PRICES: RequestCounts = { PUT: 0.005, POST: 0.005, LIST: 0.005, GET: 0.0004, HEAD: 0.0004, DELETE: 0 };

type Command = [Program, ...string[]];

interface Task {
  name: string;
  /** Not timed. */
  first?: Command;
  command: Command;
  /** What it downloads into `down`, and the original that this must equal. */
  compares?: [string, string];
}

const TASKS: Task[] = [
  {
    name: `\`rclone copy\` of ${figure(SMALL_FILES)} files of 4 KiB`,
    command: ["rclone", "copy", "tree/small", `remote:${BUCKET}/small`],
  },
  {
    name: `\`restic backup\` of those and ${BACKED_UP_MIB} MiB more`,
    first: ["restic", "init"],
    command: ["restic", "backup", "tree"],
  },
  {
    name: "`restic restore`",
    command: ["restic", "restore", "latest", "--target", "down"],
    compares: ["down/tree", "tree"],
  },
  { name: `\`aws s3 cp\` of ${LARGE_MIB} MiB, up`, command: ["aws", "cp", "large", `s3://${BUCKET}/large`] },
  { name: "And down", command: ["aws", "cp", `s3://${BUCKET}/large`, "down/large"], compares: ["down/large", "large"] },
];

async function makeFiles(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-bench-"));
  atEnd(() => rm(folder, { recursive: true }));
  await mkdir(join(folder, "tree/small"), { recursive: true });
  for (let index = 0; index < SMALL_FILES; index++)
    await writeFile(join(folder, `tree/small/${index}`), randomBytes(4 * KiB));
  for (let done = 0; done < BACKED_UP_MIB; done++) await appendFile(join(folder, "tree/large"), randomBytes(MiB));
  for (let done = 0; done < LARGE_MIB; done++) await appendFile(join(folder, "large"), randomBytes(MiB));
  return folder;
}

function run(cwd: string, { port, credentials }: Target, [program, ...args]: Command) {
  const endpoint = `http://127.0.0.1:${port}`;
  const env = {
    PATH: process.env.PATH,
    HOME: join(cwd, `home-${port}`),
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_DEFAULT_REGION: "us-east-1",
    RCLONE_CONFIG_REMOTE_TYPE: "s3",
    RCLONE_CONFIG_REMOTE_PROVIDER: "Other",
    RCLONE_CONFIG_REMOTE_ENV_AUTH: "true",
    RCLONE_CONFIG_REMOTE_ENDPOINT: endpoint,
    RESTIC_REPOSITORY: `s3:${endpoint}/${BUCKET}/restic`,
    RESTIC_PASSWORD: "bench",
  };
  const leading = program === "aws" ? ["--endpoint-url", endpoint, "s3"] : [];
  return promisify(execFile)(findProgram(program) ?? program, [...leading, ...args], { cwd, env, maxBuffer: 64 * MiB });
}

/** The seconds that the client took. The requests are counted until the background work that it left is done too. */
async function perform(folder: string, target: Target, task: Task, proxy: Proxied | undefined) {
  console.error(`  ${task.name}: ${target.name}`);
  if (task.first) await run(folder, target, task.first);
  await proxy?.takeCounts();
  const beganMs = performance.now();
  await run(folder, target, task.command);
  const seconds = (performance.now() - beganMs) / 1000;
  await target.settle?.();
  const counts = await proxy?.takeCounts();
  if (task.compares) await promisify(execFile)("diff", ["-rq", ...task.compares], { cwd: folder });
  await rm(join(folder, "down"), { recursive: true, force: true });
  return { seconds, counts };
}

function costCells(counts: RequestCounts): string[] {
  const kinds = Object.keys(AWS_PRICES) as (keyof RequestCounts)[];
  const dollars = kinds.reduce((sum, kind) => sum + (counts[kind] * AWS_PRICES[kind]) / 1000, 0);
  const made = kinds.flatMap((kind) => (counts[kind] > 0 ? `${counts[kind].toLocaleString("en")} ${kind}` : []));
  return [made.join(", ") || "none", `$${dollars.toFixed(6)}`];
}

/** The clients use each gateway, and then the store itself. Requests are counted only for the first gateway. */
async function compare(gateways: Target[], store: Target, proxy?: Proxied): Promise<void> {
  const folder = await makeFiles();
  const [times, costs]: [string[][], string[][]] = [[], []];
  for (const task of TASKS) {
    const throughs = [];
    for (const gateway of gateways) throughs.push(await perform(folder, gateway, task, proxy));
    const direct = await perform(folder, store, task, proxy);
    const cells = throughs.map(({ seconds }) => `${figure(seconds)} (${(seconds / direct.seconds).toFixed(2)})`);
    times.push([task.name, ...cells, figure(direct.seconds)]);
    const counts = throughs[0]?.counts;
    if (counts && direct.counts) costs.push([task.name, ...costCells(counts), ...costCells(direct.counts)]);
  }
  printTable([`Seconds (÷ ${store.name})`, ...[...gateways, store].map(({ name }) => name)], times);
  if (proxy) printTable(["At AWS's list prices", "Requests with Plimsoll", "Cost", "Requests without", "Cost"], costs);
}

export async function clients(): Promise<void> {
  const ceph = await startCeph();
  await compare([await inFrontOf(ceph, ceph.port, "plimsoll"), await startPlimsoll("Plimsoll on its own disk")], ceph);
}

/** The store is 20 ms from Plimsoll and from the client that uses it directly. Its requests are counted, and priced. */
export async function clientsFar(): Promise<void> {
  const proxy = await behindProxy(await startCeph(), FAR_MS);
  await compare([await inFrontOf(proxy, proxy.port, "plimsoll")], proxy, proxy);
}
