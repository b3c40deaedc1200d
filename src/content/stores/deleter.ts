// Deletes keys from a bucket so that their bytes go, even where it keeps old versions, as Backblaze B2 always does.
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

interface Outcome {
  /** The error code for each key that was refused. */
  refused: Map<string, string>;
  /** The keys that got a delete marker. */
  hidden: string[];
}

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
  #keepsVersions: boolean | undefined;

  constructor(private readonly client: S3Client) {}

  /** Returns the error code of each key that is worth another try. A missing key counts as deleted. */
  async delete(keys: string[]): Promise<Map<string, string>> {
    if (this.client.isGcs) this.#keepsVersions ??= await this.#isVersioningOn();
    // Versions go first where they are expected, since no listing would show a key that a failure had left hidden.
    const first = await this.#removeVersions(this.#keepsVersions ? keys : []);
    const left = keys.filter((key) => !first.gone.has(key) && !PASSING_CODES.test(first.kept.get(key) ?? ""));
    const { refused, hidden } = await this.#remove(left.map((key) => ({ key })));
    if (hidden.length > 0) this.#keepsVersions = true;
    const second = await this.#removeVersions(hidden.filter((key) => !first.kept.has(key)));
    for (const [key, code] of [...first.kept, ...second.kept]) if (PASSING_CODES.test(code)) refused.set(key, code);
    return refused;
  }

  /** `kept` has an error code for each key with a version that stays. A key that had none is in neither result. */
  async #removeVersions(keys: string[]): Promise<{ gone: Set<string>; kept: Map<string, string> }> {
    const list = (key: string) => versionsOf(this.client, key);
    let versions: ListedObject[];
    try {
      // One goes ahead, so that credentials which may not list versions cost one request. `doctor` warns of those.
      const ahead = await pMap(keys.slice(0, 1), list);
      versions = [...ahead, ...(await pMap(keys.slice(1), list, { concurrency: PARALLEL_REQUESTS }))].flat();
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { gone: new Set(), kept: new Map(keys.map((key) => [key, codeOf(error)])) };
    }
    const kept = (await this.#remove(versions.filter(({ isDeleteMarker }) => !isDeleteMarker))).refused;
    const emptied = versions.filter(({ key }) => !kept.has(key));
    // Without its marker, a version that was kept would be current again.
    await this.#remove(emptied.filter(({ isDeleteMarker }) => isDeleteMarker));
    return { gone: new Set(emptied.map(({ key }) => key)), kept };
  }

  /** GCS keeps a deleted version without a delete marker, so its reply to a deletion does not tell. */
  #isVersioningOn(): Promise<boolean> {
    return this.client.sendForXml({ method: "GET", query: [["versioning", ""]] }, "VersioningConfiguration").then(
      (setting) => setting.text("Status") === "Enabled",
      // A key that may use only objects cannot read the setting, but can list versions.
      (error) => isRefusal(error) || Promise.reject(error),
    );
  }

  /** Either all of `targets` name a version, or none does. */
  async #remove(targets: Target[]): Promise<Outcome> {
    const outcome: Outcome = { refused: new Map(), hidden: [] };
    const areVersions = targets[0]?.versionId !== undefined;
    for (let done = 0; done < targets.length; ) {
      const singly = this.#deletesSingly || (this.client.isGcs && areVersions);
      const batch = targets.slice(done, done + (singly ? PARALLEL_REQUESTS : this.batchKeys));
      try {
        await (singly ? this.#removeEach(batch, outcome) : this.#removeTogether(batch, outcome));
        done += batch.length;
      } catch (error) {
        if (!singly && isNotImplemented(error)) [this.#deletesSingly, this.batchKeys] = [true, PARALLEL_REQUESTS];
        else if (batch.length > SAFE_BATCH_KEYS && faultOf(error)?.status === 500) this.batchKeys = SAFE_BATCH_KEYS;
        else if (!areVersions || !isRefusal(error)) throw error;
        else return { hidden: [], refused: new Map(targets.map(({ key }) => [key, codeOf(error)])) };
      }
    }
    return outcome;
  }

  async #removeTogether(targets: Target[], { refused, hidden }: Outcome): Promise<void> {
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
    for (const deleted of result.all("Deleted")) {
      const key = deleted.text("Key") ?? "";
      if (deleted.text("DeleteMarker") === "true" && asked.has(key)) hidden.push(key);
    }
  }

  /** A 5xx for only some keys must not block the rest. A 5xx for every key means that the store is failing. */
  async #removeEach(targets: Target[], { refused, hidden }: Outcome): Promise<void> {
    const busy: S3Fault[] = [];
    const removeOne = async ({ key, versionId }: Target) => {
      try {
        const { headers, body } = await this.client.send({ method: "DELETE", key, query: versionQuery(versionId) });
        await body.dump();
        if (headers["x-amz-delete-marker"] === "true") hidden.push(key);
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
