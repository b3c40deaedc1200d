// Runs programs as a person would, with none of the settings of whoever runs the tests.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { expect } from "vitest";
import { hasCode } from "../../src/base/errors.ts";
import { temporaryFolder } from "./deployment.ts";

interface Ended {
  status: number;
  stdout: string;
  stderr: string;
}

/** A program in an empty home folder. Calling it expects success and returns its output; `fails` expects failure and returns its errors. */
export async function programAt([path, ...leading]: string[], variables: NodeJS.ProcessEnv = {}) {
  const home = await temporaryFolder();
  const env = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", AWS_EC2_METADATA_DISABLED: "true", ...variables };
  const run = (args: string[], enough?: RegExp) =>
    new Promise<Ended>((resolve) => {
      const child = execFile(path!, [...leading, ...args], { env, cwd: home, timeout: 100_000 }, (_, stdout, stderr) =>
        resolve({ status: child.exitCode ?? -1, stdout, stderr }),
      );
      child.stdin?.end();
      child.stderr?.on("data", (text) => enough?.test(text) && child.kill("SIGKILL"));
    });
  /** Ends the program once it has made this complaint. */
  const complains = async (complaint: RegExp, ...args: string[]) =>
    expect((await run(args, complaint)).stderr).toMatch(complaint);
  async function succeeds(...args: string[]): Promise<string> {
    const { status, stdout, stderr } = await run(args);
    expect(status, `${args.join(" ")}\n${stderr}`).toBe(0);
    return stdout;
  }
  async function fails(...args: string[]): Promise<string> {
    const { status, stdout, stderr } = await run(args);
    expect(status, `${args.join(" ")}\n${stdout}`).toBeGreaterThan(0);
    return stderr;
  }
  return Object.assign(succeeds, { fails, complains, home });
}

export async function writeTree(folder: string, files: Record<string, string | Uint8Array>): Promise<string> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

export async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

/** The bytes of each file. One that a running server has renamed or deleted since the listing is left out. */
export async function contentsIn(folder: string): Promise<[path: string, bytes: Buffer][]> {
  const contents: [string, Buffer][] = [];
  for (const path of await filesIn(folder)) {
    const bytes = await readFile(path).catch((error) => (hasCode(error, "ENOENT") ? undefined : Promise.reject(error)));
    if (bytes) contents.push([path, bytes]);
  }
  return contents;
}

/** The SHA-256 of each file, by its path in the folder. */
export async function digestsOf(folder: string): Promise<Record<string, string>> {
  const digests: Record<string, string> = {};
  for (const path of await filesIn(folder))
    digests[relative(folder, path)] = createHash("sha256")
      .update(await readFile(path))
      .digest("hex");
  return digests;
}
