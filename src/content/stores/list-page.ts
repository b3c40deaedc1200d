// One request of a listing. https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectVersions.html
import { unescape as unescapeUrl } from "node:querystring";
import type { Pairs } from "../../base/sigv4.ts";
import { generationOf, versionIdOfGeneration } from "./gcs.ts";
import { getListing, type ListElement } from "./list-reply.ts";
import { type S3Client, unexpectedReply } from "./s3-client.ts";

export interface ListedObject {
  /** The whole key, with the prefix that was listed. */
  key: string;
  /** Only in a listing of versions. It is `"null"` for what was written without versioning. */
  versionId: string | undefined;
  isLatest: boolean;
  isDeleteMarker: boolean;
  sizeBytes: number;
  /** Without quotes. */
  etag: string;
  modifiedAtMs: number;
  storageClass: string;
  /** Only on GCS, which has no delete markers: when this version stopped being live. */
  deletedAtMs?: number;
}

export interface StoreListing {
  prefix: string;
  /** Lists every version and delete marker, rather than only current objects. */
  versions?: boolean | undefined;
}

/** The keys above `after`, up to and including `through`. */
export interface KeyRange {
  after: string;
  through?: string | undefined;
  /** Where the last page stopped: a continuation token, or a version of `after` that older ones may follow. */
  marker?: string | undefined;
  /** Whether the store lists keys in byte order, as S3 does. Undefined until that has been tested. */
  isSorted?: boolean | undefined;
  /** Only what lies directly in this folder, and the names of its subfolders. */
  folder?: string | undefined;
  /** Subfolders near `after` that are being listed already. */
  taken?: string[] | undefined;
  /** Only current objects, though the listing is of versions. */
  isCurrentOnly?: boolean | undefined;
}

export interface Page {
  objects: ListedObject[];
  /** Only for a range that is one folder. */
  subfolders: string[];
  rest: KeyRange | undefined;
}

const SURROGATE = /[\ud800-\udfff]/;

/** The order of UTF-8 bytes, which is S3's. JavaScript's own is much quicker, and differs only for surrogate pairs. */
export function compareKeys(a: string, b: string): number {
  if (SURROGATE.test(a) || SURROGATE.test(b)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : a > b ? 1 : 0;
}

/** AWS writes a space as a plus. */
export const decodeKey = (key: string): string => (/[%+]/.test(key) ? unescapeUrl(key.replaceAll("+", " ")) : key);

export const decoderOf = (page: ListElement) => (page.text("EncodingType") === "url" ? decodeKey : String);

/** The fields that have a value. */
export const queryOf = (fields: Record<string, string | undefined>): Pairs =>
  Object.entries(fields).flatMap(([name, value]) => (value ? [[name, value] as const] : []));

export function sizeOf(element: ListElement): number {
  const text = element.required("Size");
  if (!/^\d{1,15}$/.test(text)) throw unexpectedReply(200, `"${text}" is not a size`);
  return Number(text);
}

/** A page of `range`, and what is left of it. */
export async function listPage(client: S3Client, listing: StoreListing, range: KeyRange): Promise<Page> {
  const { after, marker, folder, isSorted } = range;
  const prefix = folder ?? listing.prefix;
  const versions = listing.versions && !range.isCurrentOnly;
  const scope = { prefix, delimiter: folder === undefined ? undefined : "/" };
  const page = await (versions
    ? getListing(client, "ListVersionsResult", [
        ["versions", ""],
        ...queryOf({
          "encoding-type": "url",
          ...scope,
          "key-marker": after,
          "version-id-marker": marker && (generationOf(marker) ?? marker),
        }),
      ])
    : listObjects(client, { ...scope, ...(marker ? { "continuation-token": marker } : { "start-after": after }) }));

  const decode = decoderOf(page);
  const entries = versions ? page.all("Version", "DeleteMarker") : page.all("Contents");
  // Ceph begins with the versions of a key marker, where AWS begins after them.
  const listed = entries.map((entry) => objectOf(entry, decode)).filter(({ key }) => marker || key !== after);
  const subfolders = foldersOf(page);
  if ([...listed.map(({ key }) => key), ...subfolders].some((name) => !name.startsWith(prefix)))
    throw unexpectedReply(200, "it names a key that was not asked for");

  const objects = isSorted || range.through !== undefined ? within(range, listed) : listed;
  // A short or empty page is not necessarily the last.
  if (objects.length < listed.length || page.text("IsTruncated") !== "true")
    return { objects, subfolders, rest: undefined };

  const last = listed.at(-1);
  // From `acme`, and not from `acme/`, the next page has `acme-eu/` whatever the store's order.
  const lastName = subfolders
    .map((name) => name.slice(0, -1))
    .sort(compareKeys)
    .at(-1);
  if (lastName !== undefined && compareKeys(lastName, last?.key ?? after) > 0)
    return { objects, subfolders, rest: { ...range, after: lastName, marker: undefined } };

  // The last entry is preferred to NextKeyMarker, which Ceph does not encode as it says.
  const next = versions
    ? {
        after: last?.key ?? decode(page.text("NextMarker") ?? page.required("NextKeyMarker")),
        marker: last?.versionId ?? page.text("NextVersionIdMarker") ?? page.text("NextGenerationMarker"),
      }
    : { after: last?.key ?? after, marker: page.required("NextContinuationToken") };
  return { objects, subfolders, rest: { ...range, ...next } };
}

/** Drops the keys past the end of `range`. One on the wrong side of either end would be counted twice, or never. */
function within({ after, through }: KeyRange, listed: ListedObject[]): ListedObject[] {
  const isPast = ({ key }: ListedObject) => through !== undefined && compareKeys(key, through) > 0;
  const objects = listed.slice(0, listed.findLastIndex((object) => !isPast(object)) + 1);
  if (objects.some((object) => isPast(object) || compareKeys(object.key, after) < 0))
    throw unexpectedReply(200, "its keys are not listed in order");
  return objects;
}

/** Up to a page of the folders directly under `prefix`. */
export const listFolders = async (client: S3Client, prefix: string, after: string): Promise<string[]> =>
  foldersOf(await listObjects(client, { prefix, delimiter: "/", "start-after": after })).sort(compareKeys);

export const foldersOf = (page: ListElement): string[] =>
  page.all("CommonPrefixes").map((folder) => decoderOf(page)(folder.required("Prefix")));

/** The folder directly under `level` that holds `key`. */
export function folderOf(key: string, level: string): string | undefined {
  const end = key.indexOf("/", level.length);
  return end < 0 ? undefined : key.slice(0, end + 1);
}

export const listObjects = (client: S3Client, fields: Record<string, string | undefined>) =>
  getListing(client, "ListBucketResult", queryOf({ "list-type": "2", "encoding-type": "url", ...fields }));

function objectOf(entry: ListElement, decode: (key: string) => string): ListedObject {
  const [isVersion, isDeleteMarker] = [entry.name !== "Contents", entry.name === "DeleteMarker"];
  const generation = isVersion && !entry.fields.has("VersionId") && entry.text("Generation");
  const deletedAt = generation && entry.text("DeletedTime");
  return {
    key: decode(entry.required("Key")),
    versionId: generation
      ? versionIdOfGeneration(generation)
      : isVersion
        ? entry.text("VersionId") || "null"
        : undefined,
    isLatest: !isVersion || entry.text("IsLatest") === "true",
    isDeleteMarker,
    sizeBytes: isDeleteMarker ? 0 : sizeOf(entry),
    etag: (entry.text("ETag") ?? "").replaceAll('"', ""),
    modifiedAtMs: Date.parse(entry.text("LastModified") ?? ""),
    storageClass: entry.text("StorageClass") || "STANDARD",
    ...(deletedAt && { deletedAtMs: Date.parse(deletedAt) }),
  };
}
