// How a watch reaches what it reads.

import { PATIENT } from "../../base/backoff.ts";
import type { Unsealer } from "../../content/originals.ts";
import { parseS3Address } from "../../content/stores/address.ts";
import { S3Client } from "../../content/stores/s3-client.ts";
import type { Place } from "../adopt/overlap.ts";
import { Inventory } from "../reconcile/inventory.ts";
import type { Watch } from "./rows.ts";
import { unreadable } from "./scanner.ts";

const TIMEOUT_MS = 60_000;

export interface ScanSource {
  client: S3Client;
  /** The newest report, for a watch that reads an inventory. */
  inventory: Inventory | undefined;
}

export type SourceAccess = Pick<
  Watch,
  "bucket" | "prefix" | "endpoint" | "region" | "inventory" | "accessKeyId" | "sealedSecret"
>;

export function placeOfWatch(watch: SourceAccess, vault: Unsealer): Place {
  const { bucket, prefix, endpoint, region, accessKeyId, sealedSecret } = watch;
  const credentials =
    accessKeyId && sealedSecret ? { accessKeyId, secretAccessKey: vault.open(sealedSecret, accessKeyId) } : undefined;
  return { bucket, prefix, endpoint: endpoint ?? undefined, region, credentials, timeoutMs: TIMEOUT_MS };
}

/** `signal` ends the requests under way, and so does the end of `work`. */
export async function withSource<Result>(
  watch: SourceAccess,
  vault: Unsealer,
  signal: AbortSignal,
  work: (source: ScanSource) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const reports = watch.inventory === null ? undefined : parseS3Address(watch.inventory);
  const { bucket } = reports ?? watch;
  const client = new S3Client({ ...placeOfWatch(watch, vault), bucket }, { backoff: PATIENT });
  const close = () => void client.close();
  signal.addEventListener("abort", close);
  try {
    return await work({ client, inventory: reports && (await Inventory.inBucket(client, reports.path)) });
  } catch (error) {
    throw unreadable(`s3://${bucket}`, error);
  } finally {
    signal.removeEventListener("abort", close);
    close();
  }
}
