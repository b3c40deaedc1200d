// Deletes keys from a bucket. Backblaze B2 cannot turn versioning off, so there their versions are deleted. Anywhere else
// the operator has turned versioning on to keep what is deleted, and it stays.
import { hash } from "node:crypto";
import pMap from "p-map";
import { codeOf } from "../../base/errors.ts";
import { renderElements } from "../../base/xml.ts";
import { versionQuery } from "./gcs.ts";
import { type KeyRange, type ListedObject, listPage } from "./list-page.ts";
import { readListing } from "./list-reply.ts";
import { faultOf, isNotImplemented, isRefusal, type S3Client, type S3Fault, unexpectedReply } from "./s3-client.ts";
import { storeError } from "./store.ts";

const MAX_BATCH_KEYS = 1000;
/** R2 has been reported to answer 500 to more. */
const SAFE_BATCH_KEYS = 700;
const PARALLEL_REQUESTS = 32;
/** Any other refusal of a version is a lock or a permission, which is the operator's choice. */
const PASSING_CODES = /^(InternalError|SlowDown|ServiceUnavailable|TooManyRequests|Http5\d\d|Http429)$/;

interface Target {
  key: string;
  versionId?: string | undefined;
}

/** The error code for each key that was refused. */
type Refusals = Map<string, string>;

/** The versions and delete markers of one key. */
export async function versionsOf(client: S3Client, key: string): Promise<ListedObject[]> {
  const versions: ListedObject[] = [];
  for (let range: KeyRange | undefined = { after: "" }; range; ) {
    const { objects, rest } = await listPage(client, { prefix: key, versions: true }, range);
    versions.push(...objects.filter((one) => one.key === key));
    range = rest?.after === key && rest.marker !== range.marker ? rest : undefined;
  }
  return versions;
}

/** Takes whole keys. It learns from the store's refusals how many to send at once. */
export class Deleter {
  batchKeys = MAX_BATCH_KEYS;
  #deletesSingly = false;

  constructor(private readonly client: S3Client) {}

  /** Returns the error code of each key that is worth another try. A missing key counts as deleted. */
  async delete(keys: string[]): Promise<Refusals> {
    if (!this.client.isB2) return this.#remove(keys.map((key) => ({ key })));
    // Versions go first, since no listing would show a key that a failure had left hidden.
    const kept = [...(await this.#removeVersions(keys))];
    const refused = await this.#remove(kept.flatMap(([key, code]) => (PASSING_CODES.test(code) ? [] : { key })));
    return new Map([...refused, ...kept.filter(([, code]) => PASSING_CODES.test(code))]);
  }

  async #removeVersions(keys: string[]): Promise<Refusals> {
    const list = (key: string) => versionsOf(this.client, key);
    let versions: ListedObject[];
    try {
      // One goes ahead, so that credentials which may not list versions cost one request. `doctor` warns of those.
      const ahead = await pMap(keys.slice(0, 1), list);
      versions = [...ahead, ...(await pMap(keys.slice(1), list, { concurrency: PARALLEL_REQUESTS }))].flat();
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return new Map(keys.map((key) => [key, codeOf(error)]));
    }
    const kept = await this.#remove(versions.filter(({ isDeleteMarker }) => !isDeleteMarker));
    // Without its marker, a version that was kept would be current again.
    await this.#remove(versions.filter(({ key, isDeleteMarker }) => isDeleteMarker && !kept.has(key)));
    return kept;
  }

  /** Either all of `targets` name a version, or none does. */
  async #remove(targets: Target[]): Promise<Refusals> {
    const refused: Refusals = new Map();
    const areVersions = targets[0]?.versionId !== undefined;
    for (let done = 0; done < targets.length; ) {
      const singly = this.#deletesSingly;
      const batch = targets.slice(done, done + (singly ? PARALLEL_REQUESTS : this.batchKeys));
      try {
        await (singly ? this.#removeEach(batch, refused) : this.#removeTogether(batch, refused));
        done += batch.length;
      } catch (error) {
        if (!singly && isNotImplemented(error)) [this.#deletesSingly, this.batchKeys] = [true, PARALLEL_REQUESTS];
        else if (batch.length > SAFE_BATCH_KEYS && faultOf(error)?.status === 500) this.batchKeys = SAFE_BATCH_KEYS;
        else if (!areVersions || !isRefusal(error)) throw error;
        else return new Map(targets.map(({ key }) => [key, codeOf(error)]));
      }
    }
    return refused;
  }

  async #removeTogether(targets: Target[], refused: Refusals): Promise<void> {
    const objects = targets.map(({ key, versionId }) => ({ Key: key, VersionId: versionId }));
    const body = Buffer.from(renderElements({ Delete: { Object: objects } }));
    const headers = { "content-md5": hash("md5", body, "base64"), "content-type": "application/xml" };
    const reply = await this.client.sendForBytes({ method: "POST", query: [["delete", ""]], headers, body });
    // It names every key, and the reader of listings takes half the time of a general one.
    const result = readListing(String(reply.bytes), "DeleteResult");
    if (!result) throw unexpectedReply(reply.status, "it is no DeleteResult");
    const asked = new Set(targets.map(({ key }) => key));
    for (const error of result.all("Error")) {
      const [key = "", code = "Unknown"] = [error.text("Key"), error.text("Code")];
      if (!asked.has(key)) throw unexpectedReply(200, "it refuses a key that was not to be deleted");
      if (!isGone(code)) refused.set(key, code);
    }
  }

  /** A 5xx for only some keys must not block the rest. A 5xx for every key means that the store is failing. */
  async #removeEach(targets: Target[], refused: Refusals): Promise<void> {
    const busy: S3Fault[] = [];
    const removeOne = async ({ key, versionId }: Target) => {
      try {
        const { body } = await this.client.send({ method: "DELETE", key, query: versionQuery(versionId) });
        await body.dump();
      } catch (error) {
        const fault = faultOf(error);
        if (!fault) throw error;
        if (fault.isBusy) busy.push(fault);
        if (!isGone(fault.code)) refused.set(key, fault.code);
      }
    };
    await Promise.all(targets.map(removeOne));
    if (targets.length > 1 && busy.length === targets.length) throw storeError(busy[0]);
  }
}

const isGone = (code: string) => code === "NoSuchKey" || code === "NoSuchVersion";
