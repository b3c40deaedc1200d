import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../support/deployment.ts";
import { findProgram, lacks } from "../support/programs.ts";
import { writeTree } from "../support/run.ts";

const PROGRAM = `
import { confirm } from ${JSON.stringify(new URL("../../dist/cli/confirm.js", import.meta.url).href)};
console.log(\`Outcome: \${await confirm({}, "Go on?")}\`);
`;

/** What a real terminal shows, when these keys are typed at the question. */
async function screenAfter(keys: string): Promise<string> {
  const folder = await writeTree(await temporaryFolder(), { "ask.mjs": PROGRAM });
  const env = { PATH: process.env.PATH, NODE: process.execPath };
  const args = ["--quiet", "--return", "--command", '"$NODE" ask.mjs', join(folder, "log")];
  const terminal = spawn(findProgram("script")!, args, { cwd: folder, env });
  onTestFinished(() => void terminal.kill());
  let screen = "";
  terminal.stdout.on("data", (text) => {
    const wasAsked = screen.includes("[y/N]");
    screen += text;
    if (!wasAsked && screen.includes("Go on? [y/N]")) terminal.stdin.write(keys);
  });
  expect((await once(terminal, "close"))[0], screen).toBe(0);
  return screen;
}

test.skipIf(process.platform !== "linux" || lacks("script")).for([
  ["y", "y\r", true],
  ["YES", " YES \r", true],
  ["Enter alone", "\r", false],
  ["another word", "yesterday\r", false],
  ["y and then Ctrl+C", "y\x03", false],
  ["Ctrl+D", "\x04", false],
] as const)("on a terminal, the answer %s", async ([, keys, isYes]) => {
  const screen = await screenAfter(keys);

  expect(screen).toContain(`Outcome: ${isYes}`);
  expect(screen.includes("Nothing was changed.")).toBe(!isYes);
});
