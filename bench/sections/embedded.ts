import { randomBytes } from "node:crypto";
import { measure, printComparison } from "../compare.ts";
import { ask, bodyOf, KiB, MiB } from "../load.ts";
import { type Plimsoll, startCeph, startFloor, startPlimsoll } from "../targets.ts";
import { packAll } from "./packs.ts";

const FULL = "full";

/** Gives each server a bucket whose quota is exactly used up. */
async function fullBuckets(plimsoll: Plimsoll, ceph: Awaited<ReturnType<typeof startCeph>>) {
  const body = bodyOf(randomBytes(4 * KiB));
  const targets = [plimsoll, ceph].map((target) => ({ ...target, bucket: FULL }));
  for (const target of targets) {
    await ask(target, { method: "PUT" });
    await ask(target, { method: "PUT", key: "all", body });
  }
  await plimsoll.admin.bucketQuota.replace(FULL, { maxBytes: body.bytes.length });
  await ceph.rgw.admin("quota", "set", "--bucket", FULL, "--max-size", String(body.bytes.length));
  await ceph.rgw.admin("quota", "enable", "--bucket", FULL);
  return targets;
}

/** The default set-up, SQLite and the disk store, beside Ceph RGW and the floor. */
export async function embedded(): Promise<void> {
  const [plimsoll, ceph] = [await startPlimsoll("Plimsoll"), await startCeph()];
  const targets = [plimsoll, ceph, await startFloor()];
  const full = await fullBuckets(plimsoll, ceph);
  const results = await measure(targets, [
    { sizeBytes: 4 * KiB, connections: 64, count: 8000, phases: ["PUT", "HEAD", "GET", "LIST", "DELETE"] },
    { sizeBytes: 4 * KiB, connections: 1, count: 1000, phases: ["PUT", "GET"] },
    { sizeBytes: 256 * KiB, connections: 16, count: 800, phases: ["PUT", "GET"] },
    { sizeBytes: 16 * MiB, connections: 4, count: 24, phases: ["PUT", "GET"] },
  ]);
  printComparison(targets, results);
  printComparison(
    full,
    await measure(full, [{ sizeBytes: 4 * KiB, connections: 64, count: 8000, phases: ["REFUSE"] }]),
  );

  const packing = [{ ...plimsoll, goCold: () => packAll(plimsoll) }, ceph];
  const packed = await measure(packing, [
    { sizeBytes: 4 * KiB, connections: 64, count: 4000, phases: ["PUT", "first GET"] },
  ]);
  printComparison(
    packing,
    packed.slice(1).map((result) => ({ ...result, work: "4 KiB GET from a pack, 64 connections" })),
  );
}
