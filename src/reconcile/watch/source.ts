// How a watch reaches what it reads.
import type { Credentials } from "../../base/sigv4.ts";
import { parseS3Address } from "../../blobs/address.ts";
import { S3Client } from "../../blobs/s3-client.ts";
import type { Watch } from "../../ledger/rows/watches.ts";
import { Inventory } from "../inventory.ts";
import { unreadable } from "./scan.ts";

const TIMEOUT_MS = 60_000;

export interface Source {
  client: S3Client;
  /** The newest report, for a watch that reads an inventory. */
  inventory: Inventory | undefined;
}

/** `signal` ends the requests under way, and so does the end of `work`. */
export async function withSource<Result>(
  watch: Pick<Watch, "bucket" | "endpoint" | "region" | "inventory">,
  credentials: Credentials | undefined,
  signal: AbortSignal,
  work: (source: Source) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const reports = watch.inventory === null ? undefined : parseS3Address(watch.inventory);
  const { bucket } = reports ?? watch;
  const { region } = watch;
  const client = new S3Client({
    bucket,
    endpoint: watch.endpoint ?? undefined,
    region,
    credentials,
    timeoutMs: TIMEOUT_MS,
  });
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
