// Makes `npm start` and `npm test` work as the first command after a clone or a pull.
import { execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const changedAtMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ["src", "web", "console"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
);

if (changedAtMs("node_modules/.package-lock.json") < changedAtMs("package-lock.json")) {
  console.log("Installing dependencies and building. This takes a minute or two, once.");
  execSync("npm ci --include=dev", { stdio: "inherit" });
} else if (sources.some((source) => changedAtMs(source) > changedAtMs("dist/cli/main.js"))) {
  execSync("npm run --silent build", { stdio: "inherit" });
}
