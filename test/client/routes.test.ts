import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { temporaryFolder } from "../support/deployment.ts";
import { RUNS_EVERYTHING } from "../support/programs.ts";
import { filesIn } from "../support/run.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** What changes, in which route, and the first text in the route's declaration to replace, with its replacement. */
const CHANGES = [
  ["method", "POST /clock/accept", "POST", "PUT"],
  ["path", "GET /watches", "/watches", "/meters"],
  ["parameter", "DELETE /tokens/{token}", "{token}", "{id}"],
  ["body's type", "POST /tokens", "body: NewToken", "body: NewToken.extend({ name: PageQuery })"],
  ["body, by a field less", "POST /watches", "body: NewWatch", "body: NewWatch.omit({ region: true })"],
  ["body, by having one", "POST /slots/{slot}/complete", "summary", "body: NewSlot, summary"],
  ["query, by a field less", "GET /search/tenants", "SummaryQuery", "SummaryQuery.omit({ order: true })"],
  ["query, by having none", "GET /revenue", "query: schemas.RevenueQuery,", ""],
  ["reply", "GET /watches/{watch}", "reply: Watch", "reply: Sample"],
  ["list's item", "GET /tokens", "pageOf(Token)", "pageOf(Token.omit({ role: true }))"],
  ["list, into one item", "GET /feeds", "pageOf(Feed)", "Feed"],
  ["long call's result", "POST /recount", "reply: schemas.Recount", "reply: schemas.Rebase"],
] as const;

test.runIf(RUNS_EVERYTHING)(
  "a changed route fails the type check at the client's call of it, and at no other",
  async () => {
    const folder = await temporaryFolder();
    for (const name of ["src", "package.json", "tsconfig.json"])
      cpSync(join(ROOT, name), join(folder, name), { recursive: true });
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    const routeFiles = (await filesIn(join(folder, "src"))).filter((path) => /routes(\.ts$|\/)/.test(path));
    for (const [what, route, before, after] of CHANGES) {
      const path = routeFiles.find((path) => readFileSync(path, "utf8").includes(`"${route}"`));
      expect(path, what).toBeDefined();
      const text = readFileSync(path!, "utf8");
      const start = text.indexOf(`"${route}"`);
      writeFileSync(path!, text.slice(0, start) + text.slice(start).replace(before, after));
    }

    const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
    const { stdout } = spawnSync(process.execPath, [tsc, "--noEmit"], { cwd: folder, encoding: "utf8" });

    const failed = [...stdout.matchAll(/^(src\/client\/\w+\.ts|src\/features\/\w+\/client\.ts)\((\d+),/gm)].map(
      ([, path, number]) => {
        const line = readFileSync(join(folder, path!), "utf8").split("\n")[Number(number) - 1]!;
        return /"([A-Z]+ \/.*?)"/.exec(line)?.[1] ?? line;
      },
    );
    expect(new Set(failed)).toEqual(new Set(CHANGES.map(([, route]) => route)));
  },
);
