// The store's side of a reconciliation: a live listing, or an S3 Inventory report.

import { PATIENT } from "../../base/backoff.ts";
import { PlimsollError } from "../../base/errors.ts";
import { storeLocation } from "../../base/settings.ts";
import { folderOfTenant } from "../../content/location.ts";
import { parseS3Address } from "../../content/stores/address.ts";
import { MARK_KEY } from "../../content/stores/mark.ts";
import { isOwnKey } from "../../content/stores/own-keys.ts";
import type { StoredBlob } from "../../content/stores/store.ts";
import type { CheckContext } from "./check-context.ts";
import type { Inventory } from "./inventory.ts";
import type { Summary } from "./tables.ts";

export interface ListingRequest {
  tenantId: string | undefined;
  manifest: string | undefined;
  maxPages: number;
}

const isFolderMarker = ({ key, sizeBytes }: StoredBlob) => sizeBytes === 0 && (key === "" || key.endsWith("/"));

/** Spools one store's keys. `summary` has the listing's time and counts, even if it fails. */
export async function spoolListing(
  context: CheckContext,
  place: string,
  request: ListingRequest,
  summary: Summary,
): Promise<void> {
  const { tenantId, manifest, maxPages } = request;
  const { inventory } = summary;
  const folder = tenantId === undefined ? "" : folderOfTenant(tenantId);
  // An inventory is of the primary store.
  const pages =
    manifest && place === context.places.primary
      ? inventoryPages(context, manifest, summary)
      : (await context.places.open(place)).list(folder);
  for await (const page of pages) {
    if (inventory.pages === maxPages) {
      throw new PlimsollError(
        "TooManyPages",
        `The listing reached its cap of ${maxPages} pages. Raise --max-pages, or PLIMSOLL_RECONCILE_MAX_PAGES on the server.`,
      );
    }
    const blobs = page.filter((blob) => blob.key.startsWith(folder) && !isOwnKey(blob.key) && !isFolderMarker(blob));
    context.spool.listed.park(place, blobs);
    inventory.pages += 1;
    inventory.objects += blobs.length;
    for (const { sizeBytes } of blobs) inventory.bytes += sizeBytes;
    await context.step({ step: "blobs listed", done: inventory.objects });
  }
}

async function* inventoryPages(context: CheckContext, manifest: string, summary: Summary): AsyncIterable<StoredBlob[]> {
  const { Inventory } = await import("./inventory.ts");
  if (!/^s3:/i.test(manifest)) return yield* storeKeysIn(context, await Inventory.onDisk(manifest), summary);

  const location = storeLocation(context.settings);
  if (location.kind !== "s3")
    throw new PlimsollError(
      "InvalidRequest",
      "The store is a folder, so it has no S3 Inventory. Leave out --manifest.",
    );
  const { bucket, path } = parseS3Address(manifest);
  const { S3Client } = await import("../../content/stores/s3-client.ts");
  const client = new S3Client({ ...location, bucket }, { backoff: PATIENT });
  const close = () => client.close();
  context.signal.addEventListener("abort", close);
  try {
    yield* storeKeysIn(context, await Inventory.inBucket(client, path), summary);
  } finally {
    await close();
  }
}

async function* storeKeysIn(
  context: CheckContext,
  inventory: Inventory,
  summary: Summary,
): AsyncIterable<StoredBlob[]> {
  const location = storeLocation(context.settings);
  const prefix = location.kind === "s3" ? location.prefix : "";
  const store = await context.places.open(context.places.primary);
  const notOurs = (why: string) =>
    new PlimsollError("InvalidRequest", `This is not an inventory of all of ${store.location}: ${why}.`);
  if (location.kind === "s3" && inventory.sourceBucket !== location.bucket)
    throw notOurs(`it lists the bucket ${inventory.sourceBucket}`);

  summary.asOfMs = inventory.atMs;
  let hasMark = false;
  for await (const page of inventory.pages()) {
    const blobs = page
      .filter(({ key, isLatest, isDeleteMarker }) => isLatest && !isDeleteMarker && key.startsWith(prefix))
      .map(({ key, sizeBytes }) => ({ key: key.slice(prefix.length), sizeBytes }));
    hasMark ||= blobs.some(({ key }) => key === MARK_KEY);
    yield blobs;
  }
  if (!hasMark) throw notOurs(`it does not list ${prefix}${MARK_KEY}. Check its prefix and its date`);
}
