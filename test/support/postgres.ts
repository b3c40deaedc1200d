import { execFile, execFileSync } from "node:child_process";
import { chown, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { randomId } from "../../src/base/ids.ts";
import { freePort } from "./net.ts";
import { findProgram } from "./programs.ts";

/** A throwaway PostgreSQL server on loopback, with its default durability. */
export async function startPostgres() {
  const bin = dirname(await realpath(findProgram("initdb")!));
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-pg-"));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) await chown(folder, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(bin, program), ["-D", folder, ...args], { ...user, cwd: folder });

  const port = await freePort();
  const options = `-p ${port} -k ${folder} -c listen_addresses=127.0.0.1 -c max_connections=300`;
  const start = () => run("pg_ctl", "start", "--wait", "-l", join(folder, "log"), "-o", options);
  /** As a crash would: without a checkpoint, and with no word to its clients. */
  const crash = () => run("pg_ctl", "stop", "--wait", "-m", "immediate");
  await run("initdb", "--no-sync", "--auth=trust", "--username=plimsoll", "--encoding=UTF8", "--locale=C.UTF-8");
  await start();
  const stop = async () => {
    await crash();
    await rm(folder, { recursive: true });
  };
  return { url: `postgres://plimsoll@127.0.0.1:${port}/postgres`, start, crash, stop };
}

/** Returns the URL of a new, empty database on that server. */
export async function createDatabase(serverUrl: string, options = ""): Promise<string> {
  const name = `test_${randomId()}`;
  const client = new pg.Client(serverUrl);
  await client.connect();
  await client.query(`create database ${name} ${options}`).finally(() => client.end());
  return serverUrl.replace(/[^/]*$/, name);
}
