import { setFlagsFromString } from "node:v8";
import { PATIENT } from "../../../base/backoff.ts";
import { hasCode } from "../../../base/errors.ts";
import { foreignAccess } from "../../../cli/foreign.ts";
import { withProgress } from "../../../cli/progress.ts";
import { parseS3Address } from "../../../content/stores/address.ts";
import { S3Client } from "../../../content/stores/s3-client.ts";
import { leftOutNotes } from "../owner-options.ts";
import { ownersBy } from "../owners.ts";
import { listable, Scan, unreadable } from "../scanner.ts";
import { Checkpoint } from "./checkpoint.ts";
import type { ScanOptions } from "./cli.ts";
import { printScan } from "./print.ts";

const SAVE_EVERY_MS = 5000;

export async function runScan(address: string, options: ScanOptions): Promise<void> {
  // undici parses HTTP in WebAssembly. Optimising that is a quarter of a short scan's work, and the exit waits for it.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  const access = foreignAccess(address, options);
  const { bucket, prefix, endpoint } = access;
  const allowances = options.limits
    ? await (await import("./limits.ts")).Allowances.read(options.limits, options, access)
    : undefined;
  const prefixes = [...(options.assign ?? []), ...(allowances?.prefixes ?? [])];
  const pattern = (options.by ?? (options.assign ? "" : "{tenant}/")) || null;
  const wanted = { prefix, pattern, prefixes, versions: options.versions ?? true, uploads: options.uploads ?? true };
  ownersBy(wanted);

  const reports = /^s3:/i.test(options.inventory ?? "") ? parseS3Address(options.inventory ?? "") : undefined;
  const client = new S3Client({ ...access, bucket: reports?.bucket ?? bucket }, { backoff: PATIENT });
  try {
    const inventory = options.inventory ? await openInventory(client, reports?.path, options.inventory) : undefined;
    const listings = inventory
      ? { versions: wanted.versions && inventory.hasVersions, uploads: false }
      : await listable(client, wanted);
    const terms = { ...wanted, ...listings };
    const checkpoint = options.checkpoint
      ? new Checkpoint(options.checkpoint, { endpoint, bucket, ...terms, reportAtMs: inventory?.atMs })
      : undefined;
    const scan = new Scan(terms, await checkpoint?.load());
    if (scan.entries > 0) console.error(`Going on from ${options.checkpoint}.`);

    await withProgress((onProgress) => {
      const show = (done: number) => onProgress({ step: "entries counted", done });
      return follow(scan, inventory ? scan.read(inventory, bucket, show) : scan.list(client), show, checkpoint);
    });
    await printScan(options.format, scan, listings, inventory?.atMs, allowances);
    for (const note of leftOutNotes(options, listings)) console.error(note);
    await checkpoint?.remove();
  } catch (error) {
    throw unreadable(`s3://${client.access.bucket}`, error);
  } finally {
    await client.close();
  }
}

async function openInventory(client: S3Client, key: string | undefined, location: string) {
  const { Inventory } = await import("../../reconcile/inventory.ts");
  return key === undefined ? Inventory.onDisk(location) : Inventory.inBucket(client, key);
}

async function follow(scan: Scan, steps: AsyncIterable<void>, show: (done: number) => void, checkpoint?: Checkpoint) {
  let savedAtMs = -Infinity;
  try {
    for await (const _ of steps) {
      show(scan.entries);
      if (performance.now() - savedAtMs < SAVE_EVERY_MS) continue;
      await checkpoint?.save(scan.state);
      savedAtMs = performance.now();
    }
  } catch (error) {
    if (hasCode(error, "StoreUnavailable")) await checkpoint?.save(scan.state);
    throw error;
  }
}
