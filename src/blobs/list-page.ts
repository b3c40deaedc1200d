// One request of a listing. https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListObjectVersions.html
import { unescape as unescapeUrl } from "node:querystring";
import type { Pairs } from "../base/sigv4.ts";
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
}

export interface Listing {
  prefix: string;
  /** Every version and delete marker, rather than the current objects. */
  versions?: boolean | undefined;
}

/** The keys above `after`, up to and including `through`. */
export interface KeyRange {
  after: string;
  through?: string | undefined;
  /** Where the last page stopped: a continuation token, or a version of `after` that older ones may follow. */
  marker?: string | undefined;
}

/** S3's order, which is not JavaScript's. */
export const compareKeys = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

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
export async function listPage(
  client: S3Client,
  { prefix, versions }: Listing,
  range: KeyRange,
): Promise<{ objects: ListedObject[]; rest: KeyRange | undefined }> {
  const { after, through, marker } = range;
  const page = await (versions
    ? getListing(client, "ListVersionsResult", [
        ["versions", ""],
        ...queryOf({ "encoding-type": "url", prefix, "key-marker": after, "version-id-marker": marker }),
      ])
    : listObjects(client, { prefix, ...(marker ? { "continuation-token": marker } : { "start-after": after }) }));

  const decode = decoderOf(page);
  const entries = versions ? page.all("Version", "DeleteMarker") : page.all("Contents");
  const listed = entries.map((entry) => objectOf(entry, decode));
  if (listed.some(({ key }) => !key.startsWith(prefix)))
    throw unexpectedReply(200, "it names a key that was not asked for");

  // Ceph begins with the versions of a key marker, where AWS begins after them.
  const start = marker ? 0 : listed.findIndex(({ key }) => compareKeys(key, after) > 0);
  const end =
    through === undefined ? listed.length : listed.findLastIndex(({ key }) => compareKeys(key, through) <= 0) + 1;
  const objects = start < 0 ? [] : listed.slice(start, end);
  // A page can be short, or empty, and still not be the last.
  if (end < listed.length || page.text("IsTruncated") !== "true") return { objects, rest: undefined };

  // The last entry is preferred to NextKeyMarker, which Ceph does not encode as it says.
  const last = listed.at(-1);
  const next = versions
    ? {
        after: last?.key ?? decode(page.required("NextKeyMarker")),
        marker: last?.versionId ?? page.text("NextVersionIdMarker"),
      }
    : { after: last?.key ?? after, marker: page.required("NextContinuationToken") };
  const order = compareKeys(next.after, after);
  if (order < 0 || (order === 0 && next.marker === marker))
    throw unexpectedReply(200, "a page of a listing does not lead on from the one before");
  return { objects, rest: { ...next, through } };
}

/** Up to a page of the folders directly under `prefix`. */
export async function listFolders(client: S3Client, prefix: string, after: string): Promise<string[]> {
  const page = await listObjects(client, { prefix, delimiter: "/", "start-after": after });
  const decode = decoderOf(page);
  return page
    .all("CommonPrefixes")
    .map((folder) => decode(folder.required("Prefix")))
    .sort(compareKeys);
}

export const listObjects = (client: S3Client, fields: Record<string, string | undefined>) =>
  getListing(client, "ListBucketResult", queryOf({ "list-type": "2", "encoding-type": "url", ...fields }));

function objectOf(entry: ListElement, decode: (key: string) => string): ListedObject {
  const [isVersion, isDeleteMarker] = [entry.name !== "Contents", entry.name === "DeleteMarker"];
  return {
    key: decode(entry.required("Key")),
    versionId: isVersion ? entry.text("VersionId") || "null" : undefined,
    isLatest: !isVersion || entry.text("IsLatest") === "true",
    isDeleteMarker,
    sizeBytes: isDeleteMarker ? 0 : sizeOf(entry),
    etag: (entry.text("ETag") ?? "").replaceAll('"', ""),
    modifiedAtMs: Date.parse(entry.text("LastModified") ?? ""),
    storageClass: entry.text("StorageClass") || "STANDARD",
  };
}
