// Each writer's count of commits, as the store has it. All of a watermark is in its key, so one listing reads them all.
import { ownFolder } from "../../content/stores/own-folder.ts";
import type { BlobStore } from "../../content/stores/store.ts";
import type { WriterClaim } from "../../kernel/writers.ts";

const folderIn = (store: BlobStore) => ownFolder(store, "watermarks");

export interface Watermark extends WriterClaim {
  /** Its writer has stopped, and acknowledged nothing later. */
  isFinal: boolean;
}

export const keyOfWatermark = ({ writerId, commits, instance, isFinal }: Watermark): string =>
  `${writerId}.${instance}.${commits}${isFinal ? ".final" : ""}`;

export async function writeWatermark(store: BlobStore, watermark: Watermark): Promise<void> {
  await folderIn(store).putIfAbsent(keyOfWatermark(watermark), Buffer.from("\n"));
}

export const deleteWatermarks = (store: BlobStore, watermarks: Watermark[]): Promise<void> =>
  folderIn(store).delete(watermarks.map(keyOfWatermark));

export async function readWatermarks(store: BlobStore): Promise<Watermark[]> {
  const watermarks: Watermark[] = [];
  for await (const { key } of folderIn(store).list()) {
    const [, writerId, instance = "", commits, final] = /^(\w+)\.(\w+)\.(\d+)(\.final)?$/.exec(key) ?? [];
    if (writerId) watermarks.push({ writerId, instance, commits: Number(commits), isFinal: final !== undefined });
  }
  return watermarks;
}
