// Compiles src/ into dist/.
import { execSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";

rmSync("dist", { recursive: true, force: true });
execSync("tsc --noCheck", { stdio: "inherit" });
chmodSync("dist/cli/main.js", 0o755);
