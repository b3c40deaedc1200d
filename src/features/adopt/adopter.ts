// Plans, runs and undoes adoptions.

import type { Vault } from "../../access/vault.ts";
import { Configurations } from "../../accounts/configurations.ts";
import { bucketNamed, tenantById, tenantNamed } from "../../accounts/queries.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import { randomId } from "../../base/ids.ts";
import type { Watcher } from "../../base/progress.ts";
import type { StoreLocation } from "../../base/settings.ts";
import { adoptionOf } from "../../content/adopted/queries.ts";
import type { Adoption } from "../../content/adopted/rows.ts";
import { accessOf, openSource, SOURCE_TIMEOUT_MS } from "../../content/originals.ts";
import { parseS3Address } from "../../content/stores/address.ts";
import type { ForeignBucket } from "../../content/stores/foreign.ts";
import type { Origin } from "../../kernel/committer.ts";
import type { Db } from "../../kernel/connect.ts";
import type { Bucket, Tenant } from "../../ledger/rows.ts";
import { findFolders, folderPattern } from "./folders.ts";
import {
  adoptionsAt,
  isSameBucket,
  type Place,
  placeOfAdoption,
  refuseOtherAdoptions,
  refuseStore,
} from "./overlap.ts";
import { adoptionsFrom, undeletedOriginals } from "./queries.ts";
import { addressOf, bareName, type Difference } from "./rules.ts";
import {
  canDelete,
  type ListedKey,
  listKeys,
  refuseSourceExpiry,
  type Shape,
  settingsLeftBehind,
  versioningOf,
} from "./source.ts";
import { onlyLooking, type Survey, survey } from "./survey.ts";
import { addTags, givesTags } from "./tags.ts";
import type { Tally } from "./tally.ts";
import { type BeginHandover, droppedPrefixOf, type Transfer } from "./watched.ts";

export interface AdoptionRequest {
  bucket: string;
  /** Needed if the bucket does not exist yet. */
  tenant?: string | undefined;
  source: Omit<Place, "timeoutMs">;
  keepsPrefix: boolean;
  bringsTags: boolean;
}

/** A request that has passed every check. */
interface Cleared {
  tenantName: string;
  tenant: Tenant | undefined;
  bucket: Bucket | undefined;
  earlier: Adoption | undefined;
  place: Place;
  source: ForeignBucket;
  shape: Shape;
}

const UNREADABLE_TAGS = "object tags (the key may not read them, or the store has none)";

const ifThere = <Row>(found: Promise<Row>): Promise<Row | undefined> =>
  found.catch((error) =>
    hasCode(error, "NoSuchBucket") || hasCode(error, "NoSuchTenant") ? undefined : Promise.reject(error),
  );

/** An adoption or a release: what it does to each key, and who bills the key's objects afterwards. */
interface Move extends Omit<Survey, "reader" | "settle"> {
  source: Place;
  droppedPrefix: string;
  to: Parameters<BeginHandover>[1];
  /** Adds what the listing lacks to the keys that are about to be settled. */
  complete?: ((keys: ListedKey[]) => Promise<void>) | undefined;
  settleKey(key: ListedKey): Promise<Difference[]>;
  finish(): Promise<unknown>;
}

export class Adopter {
  constructor(
    private readonly db: Db,
    private readonly vault: Vault,
    private readonly store: StoreLocation,
    private readonly beginHandover: BeginHandover,
  ) {}

  async folders(given: AdoptionRequest["source"], by: string, watcher: Watcher) {
    const { reader } = this.db;
    const pattern = folderPattern(given.prefix, by);
    const place = { ...given, timeoutMs: SOURCE_TIMEOUT_MS };
    const source = await openSource(reader, place);
    try {
      const adopted = (await adoptionsAt(reader, this.vault, place)).filter(({ bucketName }) => bucketName !== null);
      return await findFolders(
        source,
        pattern,
        adopted.map(({ prefix }) => prefix),
        watcher,
      );
    } finally {
      await source.close();
    }
  }

  /** Changes nothing. Only with `counts` does it list the source. */
  plan(request: AdoptionRequest, counts: boolean, watcher: Watcher) {
    return this.#whenCleared(request, async ({ tenantName, tenant, bucket, earlier, source, shape }) => {
      const { reader } = this.db;
      const id = bucket ?? { tenantId: "", bucketId: "" };
      const pages = listKeys(source, shape, watcher.signal);
      const losesTags = request.bringsTags && !(await givesTags(source, shape));
      return {
        tenant: tenantName,
        createsTenant: !tenant,
        createsBucket: !bucket,
        catchesUp: earlier !== undefined,
        versioning: shape.versioning,
        canDelete: await canDelete(source, shape),
        leftBehind: [...(await settingsLeftBehind(source)), ...(losesTags ? [UNREADABLE_TAGS] : [])],
        tally: counts
          ? await survey(
              { reader, bucket: id, pages, settle: onlyLooking(reader, id), step: "objects listed" },
              watcher,
            )
          : null,
      };
    });
  }

  /** Each key is adopted in one step, so a run that is stopped leaves whole keys, and the next adds the rest. */
  adopt(request: AdoptionRequest, overLimits: boolean, origin: Origin, watcher: Watcher): Promise<Tally> {
    return this.#whenCleared(request, async (cleared) => {
      const { committer } = this.db;
      const { source, shape } = cleared;
      const bringsTags = request.bringsTags && (await givesTags(source, shape));
      const { tenantId, ...run } = await this.#begin(request, cleared, origin);
      return this.#move(
        {
          bucket: { tenantId, ...run },
          pages: listKeys(source, shape, watcher.signal),
          step: "objects adopted",
          source: cleared.place,
          droppedPrefix: droppedPrefixOf(shape),
          to: "ledger",
          complete: bringsTags ? (keys) => addTags(source, shape, keys, watcher.signal) : undefined,
          settleKey: (key) => committer.submit("catchUpKey", tenantId, { ...run, ...key, overLimits }),
          finish: () => committer.submit("finishAdoption", tenantId, run),
        },
        watcher,
      ).catch((error) => {
        if (!hasCode(error, "QuotaExceeded")) throw error;
        const advice = "Only what fits has been adopted. Raise the limit and run this again, or adopt over the limits.";
        throw new PlimsollError("QuotaExceeded", error.message.replace(/[^.]*\.$/, ` ${advice}`));
      });
    });
  }

  /** Takes the adopted objects out of a bucket, and leaves their originals as they are. */
  async release(bucketName: string, dryRun: boolean, origin: Origin, watcher: Watcher) {
    const { reader, committer } = this.db;
    const bucket = await bucketNamed(reader, bucketName);
    const { tenantId, bucketId } = bucket;
    const adoption = await adoptionOf(reader, bucket);
    if (!adoption) throw new PlimsollError("NoSuchAdoption");
    const walk = { reader, bucket, pages: [] };
    const resultOf = ({ missing }: Tally) => ({ source: addressOf(adoption), released: missing });
    if (dryRun)
      return resultOf(await survey({ ...walk, settle: onlyLooking(reader, bucket), step: "objects counted" }, watcher));

    const run = { bucketId, runId: randomId() };
    await committer.submit("beginRelease", tenantId, run, origin);
    const tally = await this.#move(
      {
        ...walk,
        step: "objects released",
        source: placeOfAdoption(adoption, this.vault),
        droppedPrefix: droppedPrefixOf(adoption),
        to: "watch",
        settleKey: ({ key }) => committer.submit("releaseKey", tenantId, { ...run, key }),
        finish: () => committer.submit("finishRelease", tenantId, run),
      },
      watcher,
    );
    return resultOf(tally);
  }

  /** A deleted bucket has no name to release it by, and its source may refuse its deletions for ever. */
  async abandon(address: string, dryRun: boolean, origin: Origin) {
    const { reader, committer } = this.db;
    const { bucket: sourceBucket, prefix } = parseS3Address(address);
    const source = addressOf({ sourceBucket, prefix });
    const found = (await adoptionsFrom(reader, sourceBucket)).filter((adoption) => addressOf(adoption) === source);
    const adoption = found.find(({ bucketName }) => bucketName === null);
    if (!adoption) {
      const advice = found[0] ? `Name the bucket "${found[0].bucketName}".` : "See `plimsoll adoption list`.";
      throw new PlimsollError("NoSuchAdoption", `No deleted bucket has originals left in ${source}. ${advice}`);
    }
    const released = await undeletedOriginals(reader, adoption);
    if (!dryRun) await committer.submit("abandonAdoption", adoption.tenantId, { bucketId: adoption.bucketId }, origin);
    return { source, released };
  }

  async #move(
    { source, droppedPrefix, to, complete, settleKey, finish, ...walk }: Move,
    watcher: Watcher,
  ): Promise<Tally> {
    const handover = await this.beginHandover(source, to);
    const movedKind = to === "ledger" ? "new" : "missing";
    async function settle(keys: ListedKey[]): Promise<Difference[][]> {
      await complete?.(keys);
      const moved: Transfer[] = [];
      const commits = keys.map(async (listed) => {
        const differences = await settleKey(listed);
        const key = droppedPrefix + listed.key;
        for (const difference of differences) if (difference.kind === movedKind) moved.push({ ...difference, key });
        return differences;
      });
      // Some keys may have moved though others are refused.
      await Promise.allSettled(commits);
      await handover.transfer(moved);
      return Promise.all(commits);
    }
    try {
      const tally = await survey({ ...walk, reader: this.db.reader, settle }, watcher);
      await finish();
      return tally;
    } finally {
      await handover.end();
    }
  }

  async #whenCleared<Result>(request: AdoptionRequest, work: (cleared: Cleared) => Promise<Result>): Promise<Result> {
    const { reader } = this.db;
    const { keepsPrefix } = request;
    const target = await this.#findTarget(request);
    const place = { ...request.source, timeoutMs: SOURCE_TIMEOUT_MS };
    const source = await openSource(reader, place);
    try {
      const versioning = await versioningOf(source);
      const earlier = target.bucket && (await adoptionOf(reader, target.bucket));
      if (earlier) await this.#refuseAnotherSource(request, earlier, place);
      else if (target.bucket) await this.#refuseExpiry(target.bucket);
      if (!earlier) await refuseSourceExpiry(source, place.prefix);
      await refuseStore(this.db.reader, this.vault, this.store, place);
      await refuseOtherAdoptions(reader, this.vault, place, target.bucket?.bucketId);
      return await work({
        ...target,
        earlier,
        place,
        source,
        shape: { prefix: place.prefix, keepsPrefix, versioning },
      });
    } finally {
      await source.close();
    }
  }

  async #findTarget({ bucket: name, tenant: given }: AdoptionRequest) {
    const { reader } = this.db;
    const bucket = await ifThere(bucketNamed(reader, name));
    const owner = bucket && (await tenantById(reader, bucket.tenantId));
    const tenantName = given ?? owner?.name;
    if (tenantName === undefined)
      throw new PlimsollError("NoSuchBucket", `There is no bucket "${name}". Name its tenant, and it will be created.`);
    if (owner && owner.name !== tenantName)
      throw new PlimsollError(
        "BucketAlreadyExists",
        `The bucket "${name}" belongs to "${owner.name}". Choose another name.`,
      );
    return { tenantName, bucket, tenant: owner ?? (await ifThere(tenantNamed(reader, tenantName))) };
  }

  /**
   * Existing lifecycle rules would find the adopted objects old already, and delete their originals at the next run.
   */
  async #refuseExpiry(bucket: Bucket): Promise<void> {
    const rules = (await new Configurations(this.db.reader).get(bucket, "lifecycle")) ?? [];
    const rule = rules.find(
      ({ isEnabled, current, noncurrent }) =>
        isEnabled && (current?.days ?? current?.dateMs ?? noncurrent) !== undefined,
    );
    if (!rule) return;
    throw new PlimsollError(
      "InvalidRequest",
      `The bucket "${bucket.name}" has the lifecycle rule "${rule.id}", which would expire adopted objects by their age in the source, and delete the originals. Choose another bucket, or disable its rules until the objects are adopted.`,
    );
  }

  /** A later run may bring a new key, or a new address of the same store. */
  async #refuseAnotherSource({ bucket, keepsPrefix }: AdoptionRequest, earlier: Adoption, place: Place): Promise<void> {
    const isSame =
      earlier.prefix === place.prefix &&
      earlier.keepsPrefix === keepsPrefix &&
      (await isSameBucket(accessOf(earlier, this.vault), place, place.prefix));
    if (isSame) return;
    const keys = earlier.prefix && `, ${earlier.keepsPrefix ? "keeping" : "without"} the prefix in its keys`;
    throw new PlimsollError(
      "AdoptionOverlaps",
      `The bucket "${bucket}" has adopted ${addressOf(earlier)} at ${earlier.endpoint ?? "AWS"}${keys}, and can have one source. Choose another bucket.`,
    );
  }

  async #begin(
    request: AdoptionRequest,
    { tenantName, tenant, bucket, earlier, place, shape }: Cleared,
    origin: Origin,
  ) {
    const { reader, committer } = this.db;
    const { tenantId } = tenant ?? (await committer.submit("createTenant", randomId(), { name: tenantName }, origin));
    const { bucketId } =
      bucket ??
      (await committer.submit("createBucket", tenantId, { bucketId: randomId(), name: request.bucket }, origin));
    const run = { bucketId, runId: randomId() };
    const { endpoint = null, region, credentials } = place;
    const reach = {
      endpoint,
      region,
      sourceBucket: place.bucket,
      sourceName: bareName(place.bucket),
      accessKeyId: credentials?.accessKeyId ?? null,
      sealedSecret: credentials ? this.vault.seal(credentials.secretAccessKey, bucketId) : null,
    };
    await committer.submit("beginAdoption", tenantId, { ...run, ...shape, ...reach }, origin);
    // Two adoptions that begin together hold different tenants' locks. So each checks for overlap again once it is
    // visible.
    await refuseOtherAdoptions(reader, this.vault, place, bucketId).catch(async (error) => {
      if (!earlier) await committer.submit("finishRelease", tenantId, run);
      throw error;
    });
    return { tenantId, ...run };
  }
}
