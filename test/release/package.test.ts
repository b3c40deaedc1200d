import { cp, mkdir, readFile, symlink } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { ADMIN_TOKEN, temporaryFolder } from "../support/deployment.ts";
import { startGateway } from "../support/gateway.ts";
import { filesIn, programAt, writeTree } from "../support/run.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const PROGRAM = `
import { AdminError, type IssuedSlot, PlimsollClient } from "plimsoll";

const admin = new PlimsollClient({ url: process.argv[2]!, token: process.argv[3]! });
await admin.tenants.create({ name: "acme", plan: "free" });
await admin.buckets.create("acme", "photos");
const slot: IssuedSlot = await admin.slots.create("photos", { key: "a", declaredBytes: 1 });
// @ts-expect-error: a reply has its own fields, and is not of the type any
slot.mistyped;
// @ts-expect-error: so has a request
const refusal = await admin.bucketQuota.update("photos", { maxbytes: 1 }).catch((error) => error);
console.log(slot.state, refusal instanceof AdminError && refusal.code);
`;

test("a TypeScript program that imports the package type-checks and runs", async () => {
  const { adminUrl } = await startGateway("sqlite");
  const { files, dependencies } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  const folder = await temporaryFolder();
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: ["node"] };
  await writeTree(folder, {
    "main.mts": PROGRAM,
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["main.mts"] }),
  });
  // What an install leaves: the published files, and no development dependency.
  const installed = (name: string) => join(folder, "node_modules", name);
  for (const name of ["package.json", ...files])
    await cp(join(ROOT, name), installed(`plimsoll/${name}`), { recursive: true });
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    await mkdir(dirname(installed(name)), { recursive: true });
    await symlink(join(ROOT, "node_modules", name), installed(name));
  }
  const node = await programAt([process.execPath]);

  await node(join(ROOT, "node_modules/typescript/bin/tsc"), "--project", folder);

  expect(await node(join(folder, "main.mjs"), adminUrl, ADMIN_TOKEN)).toBe("pending InvalidArgument\n");
});

const IMPORT = /(?:^import |^(?:import|export) .* from |\bimport\(|createRequire\(.*?\)\()"((?:@[\w-]+\/)?\w[^"/]*)/gm;

test("the server and the CLI import every declared dependency, some of them late, and nothing else", async () => {
  const { dependencies } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  const isForNode = (path: string) => path.endsWith(".js") && !path.startsWith(join(ROOT, "dist/console"));
  const imported = new Set<string>();
  for (const path of (await filesIn(join(ROOT, "dist"))).filter(isForNode)) {
    for (const [, name] of (await readFile(path, "utf8")).matchAll(IMPORT)) if (!isBuiltin(name!)) imported.add(name!);
  }
  expect([...imported].sort()).toEqual(Object.keys(dependencies).sort());
});
