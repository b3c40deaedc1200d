// Lists a bucket that is not Plimsoll's own. The keys are cut into ranges at folder boundaries, and the ranges are
// listed side by side. What is left of them is the cursor, so a listing can go on in another process.
import { compareKeys, type KeyRange, type ListedObject, type Listing, listFolders, listPage } from "./list-page.ts";
import type { S3Client } from "./s3-client.ts";

export type { ListedObject } from "./list-page.ts";

const LANES = 8;
/** A cut costs a request, and each piece reads past its end. So a piece should be at least this long. */
const PAGES_PER_PIECE = 4;
/** Requests spent on cuts stay within this share of the pages, and one first cut into every lane. */
const SPARE_SHARE = 0.1;

/** Plain JSON. It is empty once the listing has ended. */
export type ListCursor = KeyRange[];

export interface ListOptions extends Listing {
  /** From a page of an earlier listing of the same keys. */
  cursor?: ListCursor | undefined;
  /** How many requests may be under way at once. With 1, keys come in order. */
  lanes?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface ListedPage {
  objects: ListedObject[];
  /** All that this page and those before it have not covered. */
  cursor: ListCursor;
  /** How many requests it took. */
  requests: number;
}

interface Step {
  range: KeyRange;
  objects: ListedObject[];
  rest: KeyRange[];
  requests: number;
}

/**
 * Every key once, in no particular order. The versions of one key come newest first, though pages of other keys may
 * come between them. A failure is thrown, so a listing that ends is complete.
 */
export async function* listBucket(client: S3Client, options: ListOptions): AsyncIterable<ListedPage> {
  const { lanes = LANES, signal } = options;
  const waiting = [...(options.cursor ?? [{ after: "" }])];
  const running = new Map<KeyRange, Promise<Step>>();
  let spareRequests = lanes + 2;
  let isCutting = false;

  async function advance(range: KeyRange): Promise<Step> {
    const { objects, rest } = await listPage(client, options, range);
    spareRequests += SPARE_SHARE;
    const idleLanes = lanes - running.size - waiting.length;
    if (!rest || idleLanes < 1 || spareRequests < 2 || isCutting)
      return { range, objects, rest: rest ? [rest] : [], requests: 1 };

    isCutting = true;
    const { cuts, requests } = await findCuts(client, options.prefix, rest, objects, {
      idleLanes,
      requests: Math.floor(spareRequests),
    });
    isCutting = false;
    spareRequests -= requests + cuts.length;
    const ends = [...cuts, rest.through];
    const pieces = [rest, ...cuts.map((after) => ({ after }))].map((piece, at) => ({ ...piece, through: ends[at] }));
    return { range, objects, rest: pieces, requests: requests + 1 };
  }

  function fillLanes(): void {
    for (const range of waiting.splice(0, lanes - running.size)) {
      const step = advance(range);
      // It may fail while the caller is busy with a page, or has left. The race below still throws it.
      step.catch(() => {});
      running.set(range, step);
    }
  }

  for (fillLanes(); running.size > 0; ) {
    const { range, objects, rest, requests } = await Promise.race(running.values());
    signal?.throwIfAborted();
    running.delete(range);
    waiting.push(...rest);
    fillLanes();
    yield { objects, cursor: [...running.keys(), ...waiting], requests };
  }
}

/** Names of folders at which to cut `range`, from the shallowest level that has any. `page` shows how full they are. */
async function findCuts(
  client: S3Client,
  prefix: string,
  { after, through }: KeyRange,
  page: ListedObject[],
  room: { idleLanes: number; requests: number },
): Promise<{ cuts: string[]; requests: number }> {
  let requests = 0;
  for (let level = prefix; requests + 1 < room.requests; ) {
    const folder = folderOf(after, level);
    if (folder === undefined) break;
    if (!through?.startsWith(folder)) {
      const foldersPerPage = new Set(page.map(({ key }) => folderOf(key, level) ?? key)).size;
      const leastFolders = Math.max(1, (foldersPerPage - 1) * PAGES_PER_PIECE);
      if (leastFolders > page.length / 2 && foldersPerPage > 1) break;
      requests++;
      const ahead = (await listFolders(client, level, after)).filter(
        (name) => compareKeys(name, after) > 0 && (through === undefined || compareKeys(name, through) < 0),
      );
      const count = Math.min(room.idleLanes, room.requests - requests, Math.floor(ahead.length / leastFolders));
      const stride = (ahead.length + 1) / (count + 1);
      const cuts = Array.from({ length: count }, (_, at) => ahead[Math.floor((at + 1) * stride) - 1] ?? []).flat();
      if (count > 0) return { cuts, requests };
    }
    level = folder;
  }
  return { cuts: [], requests };
}

/** The folder directly under `level` that holds `key`. */
function folderOf(key: string, level: string): string | undefined {
  const end = key.indexOf("/", level.length);
  return end < 0 ? undefined : key.slice(0, end + 1);
}
