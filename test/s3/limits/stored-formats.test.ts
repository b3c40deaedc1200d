// Damage to what Plimsoll keeps in a store is noticed. What is read from it is never wrong.
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodePack, encodePack } from "../../../src/content/moves/pack-format.ts";
import { sendPieces } from "../../../src/kernel/db/pieces.ts";
import { parseListed, snapshotName } from "../../../src/kernel/journal/listing.ts";
import { decodeSegment, encodeSegment, FORMAT_VERSION } from "../../../src/kernel/journal/segment.ts";
import { fetchSnapshot, readSnapshot } from "../../../src/kernel/journal/snapshot.ts";
import { JournalDamage } from "../../../src/kernel/journal/store.ts";
import type { StoreFolder } from "../../../src/kernel/store-folder.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { CONTROLS, check, damageTo, PRINTABLE, WHOLE } from "./mutations.ts";

const TOKENS = [...PRINTABLE, ...CONTROLS, "1", "null", "\0\0\0\0", "\xff\xff\xff\xff"];
const damages = damageTo([WHOLE, /\d+/g, /./gs], TOKENS).map(
  (damage) => (bytes: Buffer) => Buffer.from(damage(bytes.toString("latin1")), "latin1"),
);
const contents = fc.array(
  fc.uint8Array({ minLength: 1, maxLength: 60 }).map((bytes) => Buffer.from(bytes)),
  { minLength: 1, maxLength: 5 },
);

test("a segment is read only as it was written, and only at its own place", async () => {
  const place = { generation: 3, segment: 41 };
  await check(
    fc.asyncProperty(contents, damages, async (records, damage) => {
      const segment = { ...place, confirmedSegment: 40, firstBatch: 907, records };
      const written = encodeSegment(segment);
      const read = damage(written);
      expect(decodeSegment(read, place)).toEqual(read.equals(written) ? segment : undefined);
      expect(decodeSegment(written, { ...place, segment: 42 })).toBeUndefined();
    }),
    5,
  );
});

test("a member of a damaged pack has its own bytes, or matches no version", async () => {
  await check(
    fc.asyncProperty(contents, damages, async (bodies, damage) => {
      // Tags are spread as those of real buckets are.
      const members = bodies.map((bytes, index) => ({ tag: 0x9e3779b9 - index, bytes }));
      const { bytes: pack } = encodePack(members);
      expect([...decodePack(pack)]).toEqual(members);
      for (const { tag, bytes } of decodePack(damage(pack))) {
        const member = members.find((known) => known.tag === tag);
        // Recovery also compares the length, and then the version's own sum.
        if (member) expect(bodies).toContainEqual(bytes);
      }
    }),
    5,
  );
});

test("a snapshot with a damaged manifest or piece is named as damaged", async () => {
  const stored = new Map<string, Buffer>();
  const folderOf = (objects: Map<string, Buffer>) =>
    ({
      location: "s3://store/journal/",
      put: async (key, bytes) => void objects.set(key, Buffer.from(bytes)),
      read: async (key) => objects.get(key),
    }) as StoreFolder;
  const scratch = await temporaryFolder();
  const [database, copy] = [join(scratch, "database"), join(scratch, "copy")];
  const content = Buffer.alloc(5000, "SQLite format 3, and 1 row");
  await writeFile(database, content);
  const position = { generation: 3, segment: 41, batch: 907 };
  const name = snapshotName(position, "0a1b2c3d");
  const finish = await sendPieces(folderOf(stored), name, database, () => {});
  const about = await finish({ format: FORMAT_VERSION, schema: 34, takenAt: "2027-01-04T00:00:00Z", position });
  async function fetchFrom(objects: Map<string, Buffer>) {
    await rm(copy, { force: true });
    const snapshot = await readSnapshot(folderOf(objects), parseListed(`${name}.json`, 0)!);
    await fetchSnapshot(folderOf(objects), snapshot, copy, () => {});
    return [snapshot, (await readFile(copy)).equals(content)];
  }
  expect(await fetchFrom(stored)).toEqual([{ ...about, name }, true]);

  await check(
    fc.asyncProperty(fc.noBias(fc.constantFrom(...stored.keys())), damages, async (key, damage) => {
      const outcome = await fetchFrom(new Map(stored).set(key, damage(stored.get(key)!))).catch((error) => error);
      if (outcome instanceof JournalDamage) expect(outcome.message).toContain(key);
      else expect(outcome).toEqual([{ ...about, name }, true]);
    }),
    2,
  );
});
