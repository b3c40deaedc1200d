import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as wait } from "node:timers/promises";
import { freePort } from "./net.ts";
import { findProgram } from "./programs.ts";

const LOGIN = { user: "plimsoll", password: "pass: wörd" };

/** A throwaway ClickHouse on loopback. Its time zone is not UTC, so that anything which leans on that would show. */
export async function startClickHouse() {
  const folder = await mkdtemp(join(tmpdir(), "plimsoll-clickhouse-"));
  const port = await freePort();
  const config = join(folder, "config.xml");
  await writeFile(
    config,
    `<yandex>
      <logger><level>warning</level><log>${folder}/log</log></logger>
      <listen_host>127.0.0.1</listen_host><http_port>${port}</http_port>
      <path>${folder}/</path><timezone>America/Los_Angeles</timezone><mark_cache_size>5368709120</mark_cache_size>
      <users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>
      <users><${LOGIN.user}>
        <password>${LOGIN.password}</password><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota>
      </${LOGIN.user}></users>
    </yandex>`,
  );
  const child = spawn(findProgram("clickhouse-server")!, [`--config-file=${config}`], { cwd: folder, stdio: "ignore" });
  const exited = once(child, "exit");
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/ping`).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`ClickHouse did not start. See ${folder}/log.`);
    await wait(50);
  }

  /** Each row as an array, with every number as text. */
  async function query(sql: string): Promise<string[][]> {
    const reply = await fetch(`${url}/?${new URLSearchParams(LOGIN)}`, { method: "POST", body: sql });
    const text = await reply.text();
    if (!reply.ok) throw new Error(text);
    return text
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split("\t"));
  }
  async function stop() {
    child.kill("SIGKILL");
    await exited;
    await rm(folder, { recursive: true });
  }
  return { feed: { url, ...LOGIN }, query, stop };
}
