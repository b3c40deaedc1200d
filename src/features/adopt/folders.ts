// Finds the folders of a source that a pattern such as `customers/{tenant}/` gives to tenants. It lists only the levels
// that the pattern has, and not the objects below them.
import { PlimsollError } from "../../base/errors.ts";
import type { Watcher } from "../../base/progress.ts";
import type { ForeignBucket } from "../../content/stores/foreign.ts";
import { compareKeys, type KeyRange, listPage } from "../../content/stores/list-page.ts";
import { unexpectedReply } from "../../content/stores/s3-client.ts";
import { ownersBy } from "../watch/owners.ts";
import type { TenantFolders } from "./schemas.ts";
import { blaming, versioningOf } from "./source.ts";

const MAX_FOLDERS = 100_000;
const MAX_SAMPLES = 20;

/** Checks the pattern, and returns its levels and whose a folder is. */
export function folderPattern(prefix: string, pattern: string) {
  const ownerOf = ownersBy({ prefix, pattern, prefixes: [] });
  if (!/(\/|\{tenant\})$/.test(pattern))
    throw new PlimsollError(
      "InvalidArgument",
      `A bucket adopts a whole folder, so "${pattern}" must end with a slash.`,
    );
  return { prefix, ownerOf, levels: pattern.replace(/\/$/, "").split("/") };
}

/** `adopted` are the prefixes that buckets have adopted. They are kept, so that one which was emptied is caught up with. */
export async function findFolders(
  source: ForeignBucket,
  { prefix, ownerOf, levels }: ReturnType<typeof folderPattern>,
  adopted: string[],
  { report, signal }: Watcher,
): Promise<TenantFolders> {
  const versions = (await versioningOf(source)) !== "Unversioned";
  const others = new Set<string>();
  const leaveOut = (name: string) => others.size < MAX_SAMPLES && others.add(name);
  const list = (range: KeyRange) => listPage(source, { prefix, versions }, range).catch(blaming(source));
  let done = 0;

  async function addSubfolders(folder: string, found: Set<string>): Promise<void> {
    const positions = new Set<string>();
    for (let range: KeyRange | undefined = { after: "", folder }; range; ) {
      signal.throwIfAborted();
      const position = JSON.stringify(range);
      if (positions.has(position)) blaming(source)(unexpectedReply(200, "its listing goes round in a circle"));
      positions.add(position);
      const { objects, subfolders, rest } = await list(range);
      for (const { key, isDeleteMarker } of objects) if (key !== folder && !isDeleteMarker) leaveOut(key);
      for (const subfolder of subfolders) found.add(subfolder);
      if (found.size > MAX_FOLDERS)
        throw new PlimsollError(
          "InvalidArgument",
          "The pattern finds over 100,000 folders. Is {tenant} at the right level?",
        );
      done += objects.length + subfolders.length;
      report({ step: "names listed", done });
      range = rest;
    }
  }

  let folders = [prefix];
  for (const [depth, level] of levels.entries()) {
    const isLiteral = !/\*|\{tenant\}/.test(level);
    // Until the first level that varies, there is one folder, and what lies beside it was not asked for.
    if (isLiteral && levels.slice(0, depth).every((earlier) => !/\*|\{tenant\}/.test(earlier))) {
      folders = folders.map((folder) => `${folder}${level}/`);
      continue;
    }
    const found = new Set<string>();
    for (const folder of folders) await addSubfolders(folder, found);
    const rest = levels.slice(depth + 1).map((later) => `${later.replace("{tenant}", "x")}/`);
    folders = [];
    for (const folder of found) {
      if (ownerOf(folder + rest.join("")) === undefined) leaveOut(folder);
      else folders.push(folder);
    }
  }

  const depthOf = (folder: string) => folder.slice(prefix.length).split("/").length - 1;
  const earlier = adopted.filter((folder) => folder.startsWith(prefix) && depthOf(folder) === levels.length);
  return {
    folders: [...new Set([...folders, ...earlier])].sort(compareKeys).flatMap((folder) => {
      const tenant = ownerOf(folder);
      const names = folder.slice(prefix.length).split("/");
      return tenant ? { tenant, prefix: folder, wildcards: names.filter((_, at) => levels[at] === "*") } : [];
    }),
    others: [...others].sort(compareKeys),
  };
}
