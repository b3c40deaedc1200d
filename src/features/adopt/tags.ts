// A listing has no tags, so each version's are asked for. https://docs.aws.amazon.com/AmazonS3/latest/API/API_GetObjectTagging.html
import pMap from "p-map";
import { explain, PlimsollError } from "../../base/errors.ts";
import { XmlNode } from "../../base/xml.ts";
import type { ForeignBucket } from "../../content/stores/foreign.ts";
import { versionQuery } from "../../content/stores/gcs.ts";
import { listPage } from "../../content/stores/list-page.ts";
import { faultOf, isRefusal, unexpectedReply } from "../../content/stores/s3-client.ts";
import { storeError } from "../../content/stores/store.ts";
import type { Tags } from "../../ledger/rows/configurations.ts";
import { blaming, type ListedKey, type Shape } from "./source.ts";
import { droppedPrefixOf } from "./watched.ts";

const READS_AT_ONCE = 32;
/** Ten of the longest tags, with every character escaped, fit in this. */
const MAX_DOCUMENT_BYTES = 64 * 1024;

/** Null if it has none, or has been deleted since it was listed. */
async function readTags(source: ForeignBucket, key: string, versionId: string | undefined): Promise<Tags | null> {
  const query = [["tagging", ""] as const, ...versionQuery(versionId)];
  const reply = await source
    .send({ method: "GET", key, query })
    .catch((error) => (faultOf(error)?.status === 404 ? undefined : Promise.reject(error)));
  if (!reply) return null;
  // A store that has no tags may ignore the query, and send the object itself.
  const notTags = () => unexpectedReply(200, "it is not a list of tags");
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  try {
    for await (const chunk of reply.body) {
      sizeBytes += chunk.length;
      if (sizeBytes > MAX_DOCUMENT_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw storeError(error);
  }
  try {
    const document = XmlNode.parse(Buffer.concat(chunks));
    if (document.name !== "Tagging") throw notTags();
    const tags = (document.all("TagSet")[0]?.all("Tag") ?? []).map((tag): Tags[number] => [
      tag.requiredText("Key"),
      tag.text("Value") ?? "",
    ]);
    return tags.length > 0 ? tags.sort(([a], [b]) => (a < b ? -1 : 1)) : null;
  } catch {
    throw notTags();
  }
}

/** Tries one object. False if the store has no tags, or the key may not read them. */
export async function givesTags(source: ForeignBucket, { prefix, versioning }: Shape): Promise<boolean> {
  const listing = { prefix, versions: versioning !== "Unversioned" };
  const { objects } = await listPage(source, listing, { after: "" }).catch(blaming(source));
  const object = objects.find(({ isDeleteMarker }) => !isDeleteMarker);
  if (!object) return true;
  return readTags(source, object.key, object.versionId).then(
    () => true,
    (error) => (isRefusal(error) ? false : blaming(source)(error)),
  );
}

/** Gives each listed version its tags. */
export async function addTags(source: ForeignBucket, shape: Shape, keys: ListedKey[], signal: AbortSignal) {
  const wanted = keys.flatMap(({ key, listed }) =>
    listed.filter(({ isMarker }) => !isMarker).map((offered) => ({ key: droppedPrefixOf(shape) + key, offered })),
  );
  const add = async ({ key, offered }: (typeof wanted)[number]) => {
    const versionId = shape.versioning === "Unversioned" ? undefined : offered.sourceVersionId;
    offered.tags = await readTags(source, key, versionId).catch((error) => {
      throw new PlimsollError(
        "SourceUnreadable",
        `Cannot read the tags of s3://${source.access.bucket}/${key}: ${explain(error.cause).replace(/\.$/, "")}. Run this again, or adopt without tags (--no-tags).`,
      );
    });
  };
  await pMap(wanted, add, { concurrency: READS_AT_ONCE, signal });
}
