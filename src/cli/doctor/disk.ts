import { access, constants, stat, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { hasCode } from "../../base/errors.ts";
import { formatSize } from "../../base/sizes.ts";
import { attempt, type Finding, failure, ok, type Verdict, warning } from "./finding.ts";

/** Twice what SQLite's log may keep. */
const MIN_FREE_BYTES = 256 * 2 ** 20;
const LOW_FREE_SHARE = 0.05;

export const exists = (path: string): Promise<boolean> =>
  stat(path).then(
    () => true,
    (error) => (hasCode(error, "ENOENT") ? false : Promise.reject(error)),
  );

const nearestExisting = async (path: string): Promise<string> =>
  (await exists(path)) ? path : nearestExisting(dirname(path));

/** Fails unless this user could write in the folder, having made it if need be. */
export const requireWritable = async (folder: string): Promise<void> =>
  access(await nearestExisting(folder), constants.W_OK | constants.X_OK);

export function judgeSpace(folder: string, freeBytes: number, totalBytes: number): Verdict {
  const detail = `${formatSize(freeBytes)} of ${formatSize(totalBytes)} is free for ${folder}.`;
  const remedy = "Free some space, or enlarge the disk. Writes fail when it is full.";
  if (freeBytes < MIN_FREE_BYTES) return failure(detail, remedy);
  return freeBytes < totalBytes * LOW_FREE_SHARE ? warning(detail, remedy) : ok(detail);
}

export const checkSpace = (check: string, folder: string): Promise<Finding> =>
  attempt(check, `Check that ${folder} is a folder that this user may enter.`, async () => {
    const { bavail, blocks, bsize } = await statfs(await nearestExisting(folder));
    return judgeSpace(folder, bavail * bsize, blocks * bsize);
  });
