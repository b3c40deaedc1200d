import { readFileSync, statfsSync } from "node:fs";
import { freemem } from "node:os";

const FOLDER = "/dev/shm";
const MIN_FREE_BYTES = 6 * 2 ** 30;

/** A folder in memory, where a sync costs nothing, if Linux has one that is roomy and lets installed programs run. */
export function memoryFolder(): string | undefined {
  if (process.platform !== "linux") return undefined;
  const mount = readFileSync("/proc/mounts", "utf8")
    .split("\n")
    .findLast((line) => line.includes(` ${FOLDER} tmpfs `));
  if (!mount || mount.includes("noexec")) return undefined;
  const { bavail, bsize } = statfsSync(FOLDER);
  return Math.min(bavail * bsize, freemem()) >= MIN_FREE_BYTES ? FOLDER : undefined;
}
