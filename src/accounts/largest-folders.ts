import type { Watcher } from "../base/progress.ts";
import type { Session } from "../kernel/db/database.ts";
import { BEYOND } from "../ledger/prefixes.ts";
import { type BucketRef, rangesUnder } from "./folders.ts";
import { outerKeys, sizesIn } from "./space.ts";

const ROWS_PER_STEP = 2000;
const SHOWN = 10;

export interface FolderSize {
  prefix: string;
  /** Only the keys that are in none of its folders. */
  direct: boolean;
  bytes: number;
  objects: number;
}

/** The largest folders under a prefix, at the first level that has more than one. Memory stays flat. */
export async function largestFolders(
  reader: Session,
  bucket: BucketRef,
  prefix: string,
  { report, signal }: Watcher,
): Promise<FolderSize[]> {
  const level = sharedFolder(await outerKeys(reader, bucket, prefix), prefix);
  const folderOf = (key: string) => key.slice(0, key.indexOf("/", level.length) + 1) || level;
  const open = new Map<string, FolderSize>();
  let largest: FolderSize[] = [];
  let done = 0;
  for await (const range of rangesUnder(reader, bucket, level, ROWS_PER_STEP, signal)) {
    for (const [key, bytes, objects] of await sizesIn(reader, bucket, range)) {
      const name = folderOf(key);
      const folder = open.get(name) ?? { prefix: name, direct: name === level, bytes: 0, objects: 0 };
      folder.bytes += bytes;
      folder.objects += objects;
      open.set(name, folder);
      done += objects;
    }
    report({ step: "objects read", done });

    // A folder's keys are consecutive, so only the last one seen, and the level itself, can still grow.
    const ended = [...open.values()].filter(
      ({ prefix }) => range.through === level + BEYOND || (prefix !== level && prefix !== folderOf(range.through)),
    );
    for (const { prefix } of ended) open.delete(prefix);
    largest = [...largest, ...ended].sort((a, b) => b.bytes - a.bytes || b.objects - a.objects).slice(0, SHOWN);
  }
  return largest.filter(({ bytes, objects }) => bytes + objects > 0);
}

function sharedFolder([first, ...others]: string[], prefix: string): string {
  let level = prefix;
  for (;;) {
    const deeper = first?.slice(0, first.indexOf("/", level.length) + 1);
    if (!deeper || !others.every((key) => key.startsWith(deeper))) return level;
    level = deeper;
  }
}
