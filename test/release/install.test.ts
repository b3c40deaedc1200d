// Real installs, outside the checkout. They take their dependencies from the registry, so only the full suite runs them.
import { cp, mkdir, readFile, symlink } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { newDeployment, temporaryFolder } from "../support/deployment.ts";
import { MiB, spawnGateway } from "../support/gateway.ts";
import { RUNS_EVERYTHING } from "../support/programs.ts";
import { programAt, writeTree } from "../support/run.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const NOT_SOURCE = [".git", "node_modules", "dist", "plimsoll-data"];

/** The working tree, with nothing installed or built. */
async function copySource(): Promise<string> {
  const folder = await temporaryFolder();
  await cp(ROOT, folder, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  return folder;
}

/** better-sqlite3 can take minutes to compile, and its installer first looks in a folder of builds. Returns that folder. */
async function offerBuiltAddon(): Promise<string> {
  const [addon, folder] = [join(ROOT, "node_modules/better-sqlite3"), await temporaryFolder()];
  const { version } = JSON.parse(await readFile(join(addon, "package.json"), "utf8"));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  const tar = await programAt(["tar"]);
  await tar("-czf", join(folder, name), "-C", addon, "build/Release/better_sqlite3.node");
  return folder;
}

/** With the user's registry and cache, and without the checkout's compilers on its PATH. */
async function userNpm() {
  const folders = process.env.PATH!.split(delimiter).filter((folder) => !folder.endsWith("node_modules/.bin"));
  return programAt(["npm", "--prefer-offline", "--no-audit", "--no-fund"], {
    ...process.env,
    PATH: folders.join(delimiter),
    NODE_ENV: undefined,
    npm_config_better_sqlite3_local_prebuilds: await offerBuiltAddon(),
  });
}

async function expectToServe(command: string) {
  const { version } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  expect(await (await programAt([command]))("--version")).toBe(`${version}\n`);

  const { adminUrl, s3Url, admin, tenant } = await spawnGateway(await newDeployment("sqlite"), {}, [], command);
  const { s3 } = await tenant("acme", "photos");
  await s3.putObject({ Bucket: "photos", Key: "a", Body: Buffer.alloc(2 * MiB) });
  expect(await admin.stats.bucket("photos")).toMatchObject({ usedBytes: 2 * MiB });

  for (const page of [`${adminUrl}/console/`, `${s3Url}/_plimsoll/drop`]) {
    const links = (await (await fetch(page)).text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g);
    const replies = await Promise.all([...links].map(([, link]) => fetch(new URL(link!, page), { method: "HEAD" })));
    const types = replies.map(({ headers }) => headers.get("content-type")?.split(";")[0]);
    expect(new Set(types), page).toEqual(new Set(["text/css", "text/javascript"]));
  }
  expect(await (await fetch(`${s3Url}/_plimsoll/upload.js`)).text()).not.toMatch(/^(import|export) .* from /m);
}

describe.runIf(RUNS_EVERYTHING)("`plimsoll serve` runs with its console", () => {
  test("installed for the whole machine, from `npm pack`", async () => {
    const [source, npm] = await Promise.all([copySource(), userNpm()]);
    await symlink(join(ROOT, "node_modules"), join(source, "node_modules"));
    const tarball = (await npm("pack", "--silent", source)).trim();
    const prefix = join(npm.home, "global");
    await mkdir(prefix);

    await npm("install", "--global", "--prefix", prefix, `./${tarball}`);

    await expectToServe(join(prefix, "bin/plimsoll"));
  });

  test("installed in a project, from a git URL", async () => {
    const [source, npm] = await Promise.all([copySource(), userNpm()]);
    const git = await programAt(["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    await git("init");
    await git("add", ".");
    await git("commit", "--message", "Release");
    await writeTree(npm.home, { "package.json": "{}" });

    await npm("install", `git+${pathToFileURL(source)}`);

    await expectToServe(join(npm.home, "node_modules/.bin/plimsoll"));
  });
});
