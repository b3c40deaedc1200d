import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { chown, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { randomId } from "../../src/base/ids.ts";
import { freePort } from "./net.ts";
import { findProgram } from "./programs.ts";

/** A new folder, and the user to own it and run in it. PostgreSQL and PgBouncer refuse to run as root. */
export async function unprivilegedFolder() {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-pg-"));
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) await chown(folder, user.uid, user.gid);
  /** Writes a file that only that user can read. */
  async function write(name: string, content: string | Buffer) {
    await writeFile(join(folder, name), content, { mode: 0o600 });
    if (user) await chown(join(folder, name), user.uid, user.gid);
  }
  return { folder, user, write };
}

/** A server on loopback that has yet to be started. `program` makes its data folder. */
async function newCluster(program: string, ...args: string[]) {
  const bin = dirname(await realpath(findProgram("initdb")!));
  const { folder, user, write } = await unprivilegedFolder();
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(bin, program), ["-D", folder, ...args], { ...user, cwd: folder });

  const port = await freePort();
  const options = `-p ${port} -k ${folder} -c listen_addresses=127.0.0.1 -c max_connections=300`;
  const start = () => run("pg_ctl", "start", "--wait", "-l", join(folder, "log"), "-o", options);
  /** As a crash would: without a checkpoint, and with no word to its clients. */
  const crash = () => run("pg_ctl", "stop", "--wait", "-m", "immediate");
  await run(program, "--no-sync", "--username=plimsoll", ...args);
  const stop = async () => {
    if (existsSync(join(folder, "postmaster.pid"))) await crash();
    await rm(folder, { recursive: true });
  };
  const promote = () => run("pg_ctl", "promote", "--wait");
  return { url: `postgres://plimsoll@127.0.0.1:${port}/postgres`, port, folder, write, start, crash, promote, stop };
}

const INITDB_ARGS = ["--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"];

export type Cluster = Awaited<ReturnType<typeof newCluster>>;

/** A throwaway PostgreSQL server on loopback, with its default durability unless `settings` change that. */
export async function startPostgres(...settings: string[]): Promise<Cluster> {
  const cluster = await newCluster("initdb", ...INITDB_ARGS);
  await cluster.write("postgresql.auto.conf", settings.map((line) => `${line}\n`).join(""));
  await cluster.start();
  return cluster;
}

/** A server that is quick to copy: it has small log files and no templates, and neither it nor its copies sync. */
export async function startSmallPostgres(): Promise<Cluster> {
  const cluster = await newCluster("initdb", ...INITDB_ARGS, "--wal-segsize=1");
  await cluster.write("postgresql.auto.conf", "fsync = off\nshared_buffers = 16MB\nwal_retrieve_retry_interval = 50\n");
  await cluster.start();
  for (const template of ["template0", "template1"])
    await runSql(cluster.url, `alter database ${template} is_template false`, `drop database ${template}`);
  return cluster;
}

/** A server that starts as `primary` is now. With `--write-recovery-conf` it is a standby. */
export const baseBackup = (primary: Cluster, ...args: string[]): Promise<Cluster> =>
  newCluster(
    "pg_basebackup",
    "--host=127.0.0.1",
    `--port=${primary.port}`,
    "--checkpoint=fast",
    "--no-manifest",
    ...args,
  );

/** Runs statements one by one, and returns the rows of the last. */
export async function runSql(url: string, ...statements: string[]): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    let rows = [];
    for (const sql of statements) ({ rows } = await client.query(sql));
    return rows;
  } finally {
    await client.end();
  }
}

/** Returns the URL of a new, empty database on that server. */
export async function createDatabase(serverUrl: string, options = ""): Promise<string> {
  const name = `test_${randomId()}`;
  await runSql(serverUrl, `create database ${name} ${options}`);
  return serverUrl.replace(/[^/]*$/, name);
}
