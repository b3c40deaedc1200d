// The unfinished multipart uploads of a bucket. Their parts take space, and no listing of objects shows them.
// https://docs.aws.amazon.com/AmazonS3/latest/API/API_ListMultipartUploads.html
import pMap from "p-map";
import { queryOf, sizeOf } from "./list-page.ts";
import { getListing } from "./list-reply.ts";
import { faultOf, type S3Client, unexpectedReply } from "./s3-client.ts";

const LANES = 8;

export interface ListedUpload {
  key: string;
  uploadId: string;
  storageClass: string;
  /** Of the parts that have arrived. */
  sizeBytes: number;
}

export interface UploadCursor {
  key: string;
  uploadId: string;
  /** The listing is of the whole bucket, and is narrowed to the prefix here. */
  isUnprefixed?: boolean;
}

export interface UploadsPage {
  uploads: ListedUpload[];
  /** Where the next page begins. The last page has none. */
  cursor: UploadCursor | undefined;
  requests: number;
}

export async function* listUploads(
  client: S3Client,
  { prefix, cursor, signal }: { prefix: string; cursor?: UploadCursor | undefined; signal?: AbortSignal | undefined },
): AsyncIterable<UploadsPage> {
  let isUnprefixed = cursor?.isUnprefixed ?? false;
  // With no encoding-type, since Ceph would encode the keys and not say that it had.
  const list = (prefix: string) =>
    getListing(client, "ListMultipartUploadsResult", [
      ["uploads", ""],
      ...queryOf({ prefix, "key-marker": cursor?.key, "upload-id-marker": cursor?.uploadId }),
    ]);
  do {
    let page = await list(isUnprefixed ? "" : prefix);
    let requests = 1;
    // MinIO takes a prefix for a whole key, and so finds nothing under it.
    if (prefix && !cursor && page.all("Upload").length === 0 && page.text("IsTruncated") !== "true") {
      const whole = await list("").catch((error) => (faultOf(error)?.status === 403 ? page : Promise.reject(error)));
      [page, isUnprefixed, requests] = [whole, true, 2];
    }
    const open = page.all("Upload").map((entry) => ({
      key: entry.required("Key"),
      uploadId: entry.required("UploadId"),
      storageClass: entry.text("StorageClass") || "STANDARD",
    }));
    const weigh = async (upload: Omit<ListedUpload, "sizeBytes">) => {
      const parts = await partsOf(client, upload);
      requests += parts?.requests ?? 1;
      return parts ? [{ ...upload, sizeBytes: parts.sizeBytes }] : [];
    };
    const wanted = open.filter(({ key }) => key.startsWith(prefix));
    const uploads = (await pMap(wanted, weigh, { concurrency: LANES, signal })).flat();

    const earlier = cursor;
    cursor = undefined;
    if (page.text("IsTruncated") === "true") {
      const last = open.at(-1);
      cursor = last
        ? { key: last.key, uploadId: last.uploadId }
        : { key: page.required("NextKeyMarker"), uploadId: page.required("NextUploadIdMarker") };
      if (cursor.key === earlier?.key && cursor.uploadId === earlier.uploadId)
        throw unexpectedReply(200, "a page of uploads does not lead on from the one before");
      if (isUnprefixed) cursor.isUnprefixed = true;
    }
    yield { uploads, cursor, requests };
  } while (cursor);
}

/** Returns no parts if the upload has ended since it was listed. */
async function partsOf(client: S3Client, { key, uploadId }: UploadCursor) {
  const sum = { sizeBytes: 0, requests: 0 };
  try {
    for (let after = 0; ; ) {
      const query = queryOf({ uploadId, "part-number-marker": after ? String(after) : undefined });
      const page = await getListing(client, "ListPartsResult", query, key);
      sum.requests++;
      for (const part of page.all("Part")) sum.sizeBytes += sizeOf(part);
      if (page.text("IsTruncated") !== "true") return sum;
      const next = Number(page.required("NextPartNumberMarker"));
      if (!(next > after)) throw unexpectedReply(200, "a page of parts does not lead on from the one before");
      after = next;
    }
  } catch (error) {
    if (["NoSuchUpload", "NoSuchKey"].includes(faultOf(error)?.code ?? "")) return undefined;
    throw error;
  }
}
