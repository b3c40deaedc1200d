// Lists a bucket that is not Plimsoll's own. The keys are cut into ranges at folder boundaries, and the ranges are
// listed side by side. What is left of them is the cursor, so a listing can go on in another process.
// Ranges mean nothing to a store that does not list in byte order, so list-order.ts tests for that first.
import { hash } from "node:crypto";
import { restOfFolder, testOrder, versionsOfUnsorted } from "./list-order.ts";
import {
  compareKeys,
  folderOf,
  type KeyRange,
  type ListedObject,
  listFolders,
  listPage,
  type StoreListing,
} from "./list-page.ts";
import { type S3Client, unexpectedReply } from "./s3-client.ts";

export type { ListedObject } from "./list-page.ts";

const LANES = 8;
/**
 * Splitting a range costs a request, and each piece reads past its end, so a piece should have at least this many
 * pages.
 */
const PAGES_PER_PIECE = 4;
/** Requests spent on cuts stay within this share of the pages, and one first cut into every lane. */
const SPARE_SHARE = 0.1;

/** Plain JSON. It is empty once the listing has ended. */
export type ListCursor = KeyRange[];

export interface ListOptions extends StoreListing {
  /** From a page of an earlier listing of the same keys. */
  cursor?: ListCursor | undefined;
  /** How many requests may be under way at once. With 1, keys come in the store's order. */
  lanes?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface ListedPage {
  objects: ListedObject[];
  /** The key ranges that remain to be listed after this page. */
  cursor: ListCursor;
  /** How many requests it took. */
  requests: number;
  /** With one lane: no key that sorts before this page's last is still to come. */
  isSorted: boolean;
}

interface Step extends Omit<ListedPage, "cursor"> {
  range: KeyRange;
  rest: KeyRange[];
}

/**
 * Every key once, in no particular order. The versions of one key come newest first, or on GCS oldest first, though
 * pages of other keys may come between them. A failure is thrown, so a listing that ends is complete.
 */
export async function* listBucket(client: S3Client, options: ListOptions): AsyncIterable<ListedPage> {
  const { lanes = LANES, signal } = options;
  const waiting = [...(options.cursor ?? [{ after: "" }])];
  const running = new Map<KeyRange, Promise<Step>>();
  let spareRequests = lanes + 2;
  let isCutting = false;
  /** The position at which each page ended. It detects a store whose pagination loops. */
  const positions = new Set<string>();

  async function advance(range: KeyRange): Promise<Step> {
    const page = await listPage(client, options, range);
    const { objects, rest } = page;
    spareRequests += SPARE_SHARE;
    const step = {
      range,
      objects,
      rest: range.folder !== undefined ? restOfFolder(range, page) : rest ? [rest] : [],
      requests: 1,
      isSorted: range.isSorted ?? false,
    };
    if (!rest) return step;
    const position = hash("sha1", JSON.stringify([rest.folder, rest.after, rest.marker]));
    if (positions.has(position)) throw unexpectedReply(200, "a page of a listing does not lead on from the one before");
    positions.add(position);

    if (range.isSorted === undefined) {
      const { isSorted, requests } = await testOrder(client, options.prefix, objects, spareRequests >= 1);
      spareRequests -= requests;
      step.requests += requests;
      rest.isSorted = isSorted;
      // Keys without folders sort alike on every store that sorts at all.
      step.isSorted = isSorted ?? objects.every(({ key }) => folderOf(key, options.prefix) === undefined);
      if (isSorted === false && options.versions)
        return {
          ...step,
          objects: [],
          rest: [await versionsOfUnsorted(client, options.prefix, range)],
          requests: step.requests + 1,
        };
    }
    return rest.isSorted ? cut(step, rest) : step;
  }

  /** Shares out what is left of a range among the idle lanes. */
  async function cut(step: Step, rest: KeyRange): Promise<Step> {
    const idleLanes = lanes - running.size - waiting.length;
    if (idleLanes < 1 || spareRequests < 2 || isCutting) return step;

    isCutting = true;
    const { cuts, requests } = await findCuts(client, options.prefix, rest, step.objects, {
      idleLanes,
      requests: Math.floor(spareRequests),
    });
    isCutting = false;
    spareRequests -= requests + cuts.length;
    const ends = [...cuts, rest.through];
    const starts = [rest, ...cuts.map((after) => ({ after, isSorted: true }))];
    const pieces = starts.map((piece, at) => ({ ...piece, through: ends[at] }));
    return { ...step, rest: pieces, requests: step.requests + requests };
  }

  function fillLanes(): void {
    for (const range of waiting.splice(0, lanes - running.size)) {
      const step = advance(range);
      // Avoids an unhandled rejection while the caller is busy or has stopped iterating. The race below still throws
      // the error.
      step.catch(() => {});
      running.set(range, step);
    }
  }

  for (fillLanes(); running.size > 0; ) {
    const { range, rest, ...page } = await Promise.race(running.values());
    signal?.throwIfAborted();
    running.delete(range);
    // At the front, so that in one lane nothing comes between the versions of a key.
    waiting.unshift(...rest);
    fillLanes();
    yield { ...page, cursor: [...running.keys(), ...waiting] };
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
