// A throwaway Ceph RADOS Gateway: one monitor, one OSD and one gateway, all on loopback.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as wait } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "./net.ts";

/** BlueStore is durable, on a sparse file. MemStore is not. */
type ObjectStore = "bluestore" | "memstore";

const CAPACITY_BYTES = 20 * 2 ** 30;
const START_TIMEOUT_MS = 170_000;
const USER_ID = "test";

/** Even the log that Ceph keeps only in memory slows it, which would flatter us in a comparison. */
const SILENCED = "auth bdev bluefs bluestore mon monc ms objclass objecter optracker osd paxos rgw rocksdb".split(" ");

function configuration(folder: string, store: ObjectStore, fsid: string, monitor: string, gateway: string): string {
  const sections = {
    global: {
      fsid,
      mon_host: `v2:${monitor}`,
      ms_bind_msgr1: false,
      ms_mon_client_mode: "crc",
      ...Object.fromEntries(["client", "cluster", "service"].map((party) => [`auth_${party}_required`, "none"])),
      keyring: "/dev/null",
      admin_socket: "",
      run_dir: folder,
      crash_dir: folder,
      log_file: join(folder, "$name.log"),
      ...Object.fromEntries(SILENCED.map((subsystem) => [`debug_${subsystem}`, "0/0"])),
      osd_crush_chooseleaf_type: 0,
      osd_pool_default_size: 1,
      osd_pool_default_pg_num: 8,
      osd_pool_default_pg_autoscale_mode: "off",
    },
    mon: {
      public_addr: monitor,
      mon_data: join(folder, "mon"),
      mon_data_avail_crit: 1,
      mon_cluster_log_to_file: false,
      paxos_propose_interval: 0.05,
    },
    osd: {
      public_addr: "127.0.0.1",
      cluster_addr: "127.0.0.1",
      osd_data: join(folder, "osd"),
      osd_objectstore: store,
      osd_enable_op_tracker: false,
      memstore_device_bytes: CAPACITY_BYTES,
      bluestore_block_create: true,
      bluestore_block_size: CAPACITY_BYTES,
      // A virtual disk may call itself rotational.
      bluestore_debug_enforce_settings: "ssd",
    },
    client: { rgw_data: folder, rgw_frontends: `beast endpoint=${gateway} tcp_nodelay=1` },
  };
  return Object.entries(sections)
    .flatMap(([name, options]) => [`[${name}]`, ...Object.entries(options).map((option) => option.join(" = ")), ""])
    .join("\n");
}

/** Runs Ceph's programs against one configuration file. The first daemon to exit aborts `signal`. */
function programsOf(conf: string) {
  const failure = new AbortController();
  const signal = failure.signal;
  const daemons: { child: ChildProcess; closed: Promise<unknown> }[] = [];

  const run = async (program: string, ...args: string[]) =>
    (await promisify(execFile)(program, ["--conf", conf, ...args], { signal, killSignal: "SIGKILL" })).stdout;

  function launch(program: string, ...args: string[]): void {
    // The kernel ends the daemon with this process, however this process ends.
    const child = spawn("setpriv", ["--pdeathsig", "KILL", program, "--conf", conf, "--foreground", ...args], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    let lastOutput = "";
    child.stderr.on("data", (text) => {
      lastOutput = (lastOutput + text).slice(-2000);
    });
    const closed = once(child, "close").then(
      () => failure.abort(new Error(`${program} exited: ${lastOutput}`)),
      (error) => failure.abort(error),
    );
    daemons.push({ child, closed });
  }

  async function killAll(reason?: Error): Promise<void> {
    failure.abort(reason);
    for (const { child } of daemons) child.kill("SIGKILL");
    await Promise.all(daemons.map(({ closed }) => closed));
  }
  return { signal, run, launch, killAll };
}

const answers = (endpoint: string, signal: AbortSignal) =>
  fetch(endpoint, { method: "HEAD", signal }).then(
    () => true,
    () => false,
  );

export interface RgwAddress {
  endpoint: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
  userId: string;
  conf: string;
}

export type Rgw = ReturnType<typeof reachRgw>;

export const reachRgw = (address: RgwAddress) => ({
  ...address,
  /** Runs radosgw-admin, and returns what it printed. */
  admin: (...args: string[]) => programsOf(address.conf).run("radosgw-admin", ...args),
});

export async function startRgw({ store = "bluestore" }: { store?: ObjectStore } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-rgw-"));
  const [conf, monmap] = [join(folder, "ceph.conf"), join(folder, "monmap")];
  const [monitor, gateway] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const [fsid, osdId] = [randomUUID(), randomUUID()];
  const endpoint = `http://${gateway}`;
  const credentials = {
    accessKeyId: randomBytes(10).toString("hex"),
    secretAccessKey: randomBytes(20).toString("hex"),
  };
  const { signal, run, launch, killAll } = programsOf(conf);

  const stop = async () => {
    await killAll();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  };

  const deadline = setTimeout(() => killAll(new Error("Ceph RGW did not start in time.")), START_TIMEOUT_MS);
  try {
    await writeFile(conf, configuration(folder, store, fsid, monitor, gateway));
    await run("monmaptool", "--create", "--fsid", fsid, "--addv", "a", `[v2:${monitor}]`, monmap);
    await run("ceph-mon", "--id", "a", "--mkfs", "--monmap", monmap);
    launch("ceph-mon", "--id", "a");

    await mkdir(join(folder, "osd"));
    await run("ceph", "osd", "new", osdId);
    await run("ceph-osd", "--id", "0", "--mkfs", "--osd-uuid", osdId);
    launch("ceph-osd", "--id", "0");

    launch("radosgw", "--name", "client.rgw");
    while (!(await answers(endpoint, signal))) await wait(100, undefined, { signal });
    const keys = ["--access-key", credentials.accessKeyId, "--secret-key", credentials.secretAccessKey];
    await run("radosgw-admin", "user", "create", "--uid", USER_ID, "--display-name", USER_ID, ...keys);
    return { ...reachRgw({ endpoint, credentials, userId: USER_ID, conf }), stop };
  } catch (error) {
    const cause = signal.reason ?? error;
    await stop();
    throw cause;
  } finally {
    clearTimeout(deadline);
  }
}
