import { execFile } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { promisify } from "node:util";
import { startRgw } from "../../test/support/rgw.ts";
import { figure, median, printTable } from "../compare.ts";
import { secondsOf } from "../latency.ts";
import { ask, BUCKET, bodyOf, drive, sign, type Target } from "../load.ts";
import { scaled } from "../scale.ts";
import { atEnd, CLI, startPlimsoll } from "../targets.ts";

const ROUNDS = 3;
const TENANTS = 20;
const DISTANCE_MS = 50;

/** A port that passes requests on to another, each after a delay. */
async function distant(port: number): Promise<number> {
  const proxy = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    near.on("data", (bytes) => setTimeout(() => far.write(bytes), DISTANCE_MS));
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => near.destroy()).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  atEnd(async () => proxy.close());
  return (proxy.address() as AddressInfo).port;
}

/** Whole commands, start-up included. Each must find every object. */
async function compare({ port, credentials }: Target, count: number): Promise<string[]> {
  const endpoint = `http://127.0.0.1:${port}`;
  const env = {
    PATH: process.env.PATH,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const scan = [process.execPath, CLI, "scan", `s3://${BUCKET}`, "--endpoint", endpoint, "--format", "json"];
  const commands = [
    [
      "rclone",
      "size",
      "--json",
      "--fast-list",
      "--config",
      "",
      `:s3,provider=Ceph,env_auth,endpoint="${endpoint}":${BUCKET}`,
    ],
    [...scan, "--no-versions", "--no-uploads"],
    scan,
  ];
  async function run([program = "", ...args]: string[]): Promise<void> {
    const found = JSON.parse((await promisify(execFile)(program, args, { env })).stdout);
    if (found.bytes !== count) throw new Error(`${args.join(" ")} found ${found.bytes} bytes of ${count}.`);
  }
  const taken = commands.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, command] of commands.entries()) taken[index]?.push(await secondsOf(() => run(command)));
  const [rclone = 0, ...scans] = taken.map(median);
  return [figure(rclone), ...scans.map((time) => `${figure(time)} (${figure(rclone / time)}× as fast)`)];
}

/** `plimsoll scan` on Ceph RGW beside `rclone size`, and `plimsoll apply` on a long spreadsheet. */
export async function watch(): Promise<void> {
  const count = scaled(40_000);
  // In memory, because filling it takes longer than all that is timed.
  const { endpoint, credentials, stop } = await startRgw({ store: "memstore" });
  atEnd(stop);
  const ceph = { name: "Ceph RGW", port: Number(new URL(endpoint).port), credentials };
  await ask(ceph, { method: "PUT" });
  const body = bodyOf(Buffer.from("x"));
  // Tenants differ in size: the largest has over a fifth of all.
  const keys = Array.from({ length: count }, (_, at) => `tenant${Math.floor(TENANTS * (at / count) ** 2)}/${at}.jpg`);
  await drive(
    ceph,
    keys.map((key) => sign(ceph, { method: "PUT", key, body })),
    32,
  );
  printTable(
    [`Seconds for ${figure(count)} objects`, "rclone size", "scan, current objects", "scan, with versions and uploads"],
    [
      ["On the same cores", ...(await compare(ceph, count))],
      [`${DISTANCE_MS} ms away`, ...(await compare({ ...ceph, port: await distant(ceph.port) }, count))],
    ],
  );

  const { admin } = await startPlimsoll("Plimsoll");
  const rows = Array.from({ length: scaled(10_000) }, (_, row) => ({
    row,
    name: `t${row}`,
    plan: "pro",
    totalMaxBytes: 1e12,
  }));
  const apply = (changes: number) =>
    secondsOf(async () => {
      const outcome = await admin.sheet.apply(rows);
      if (outcome.changes.length !== changes)
        throw new Error(`apply made ${outcome.changes.length} changes of ${changes}.`);
    });
  printTable(
    [`apply, ${figure(rows.length)} new tenants`, "Seconds"],
    [
      ["First run", figure(await apply(3 * rows.length))],
      ["Second run", figure(await apply(0))],
    ],
  );
}
