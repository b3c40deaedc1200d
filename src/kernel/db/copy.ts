// Consistent copies of an embedded database, which may be serving meanwhile.
import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { Progress } from "../../base/progress.ts";
import { Thread } from "../../base/thread.ts";
import type { CopyThreadApi } from "./copy-thread.ts";
import type { Sql } from "./database.ts";

const REPORT_EVERY_MS = 200;

async function onThread<Result>(work: (thread: Thread<CopyThreadApi>) => Promise<Result>): Promise<Result> {
  const thread = new Thread<CopyThreadApi>("kernel/db/copy-thread.js");
  try {
    return await work(thread);
  } finally {
    thread.release();
  }
}

/** `toPath` must not exist. `amendments` are run on the copy. */
export function copyDatabase(
  fromPath: string,
  toPath: string,
  report: (progress: Progress) => void,
  amendments: Sql[] = [],
): Promise<void> {
  return onThread(async (thread) => {
    const total = await thread.call("measure", [fromPath]);
    // SQLite would make it readable by all.
    await writeFile(toPath, "", { flag: "wx", mode: 0o600 });
    const reports = setInterval(() => {
      const done = statSync(toPath, { throwIfNoEntry: false })?.size ?? 0;
      report({ step: "bytes copied", done: Math.min(done, total), total });
    }, REPORT_EVERY_MS);
    await thread.call("copy", [fromPath, toPath]).finally(() => clearInterval(reports));
    for (const amendment of amendments) await thread.call("amend", [toPath, amendment]);
  });
}

/** For a database that no server is using. */
export const rewriteDatabase = (path: string, statements: Sql[]): Promise<void> =>
  onThread((thread) => thread.call("rewrite", [path, statements]));

export const findDamage = (path: string): Promise<string | undefined> =>
  onThread((thread) => thread.call("findDamage", [path]));
