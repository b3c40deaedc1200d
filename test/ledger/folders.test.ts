import fc from "fast-check";
import { expect, test } from "vitest";
import { nextStep } from "../../src/accounts/folder-count.ts";
import { unfinishedCounts } from "../../src/accounts/folders.ts";
import type { Entry } from "../../src/kernel/batch.ts";
import { select } from "../../src/kernel/db/database.ts";
import { matchOf, overlaps, prefixOf, shapeOf } from "../../src/ledger/prefixes.ts";
import { foldersTable } from "../../src/ledger/tables.ts";
import { expectCountersToMatchRows } from "../support/books.ts";
import { describeEachDatabase } from "../support/deployment.ts";
import { openLedger, verdictOf } from "../support/ledger.ts";
import { ALL_TABLES } from "../support/tables.ts";
import { NaiveBooks } from "./model/books.ts";
import { Player, WEIGHTS } from "./model/moves.ts";
import { predict } from "./model/rules.ts";
import type { Place } from "./model/world.ts";

type Name = keyof typeof WEIGHTS;

// The last two sort one way as UTF-8, and the other way as UTF-16.
const KEYS = ["a", "hard/x/1", "hard/x/2", "hard/y/1", "u/ann/1", "u/ann/d/1", "u/bob/1", "u/\uFFFD/1", "u/😀/1"];
const PREFIXES = ["u/*/", "u/*/", "u/ann/", "u/", "u/b", "u/😀/", "u/*/d/", "*/"];
const HARD_BYTES = 7;
const ROOMY = { maxBytes: 2 ** 40 };

/** Knows the one rule that can refuse: each folder in `hard/` holds `HARD_BYTES`. */
class FolderBooks extends NaiveBooks {
  override passedLimit(place: Place, demand: Parameters<NaiveBooks["passedLimit"]>[1]) {
    const [folder] = /^hard\/\w+\//.exec(place.key) ?? [];
    const inside = (row: Place) => row.key.startsWith(folder!);
    const part = Object.assign(new NaiveBooks(this.reached), {
      buckets: [{ ...this.bucketOf(place), limits: { maxBytes: folder ? HARD_BYTES : null } }],
      tenants: this.tenants,
      versions: this.versions.filter(inside),
      writes: this.writes.filter(inside),
      uploads: this.uploads.filter(inside),
    });
    return part.passedLimit(place, demand);
  }
}

const TRAFFIC = (Object.keys(WEIGHTS) as Name[])
  .filter((name) => !/Tenant|Key|Bucket|Task|Garbage|Deletion|Reads|Days/.test(name))
  .flatMap((name) => Array<Name>(WEIGHTS[name]).fill(name));

const moves = fc.oneof(
  { weight: 12, arbitrary: fc.record({ traffic: fc.constantFrom(...TRAFFIC), dice: fc.nat() }) },
  {
    weight: 1,
    arbitrary: fc.record({ prefix: fc.constantFrom(...PREFIXES), verb: fc.constantFrom("Put", "Put", "Delete") }),
  },
  { weight: 2, arbitrary: fc.record({ count: fc.nat(), rows: fc.integer({ min: 1, max: 3 }) }) },
);
const runs = fc.array(fc.array(moves, { minLength: 1, maxLength: 16, size: "max" }), { minLength: 40, maxLength: 40 });

describeEachDatabase("folder accounts", (dialect) => {
  test("equal the sum of their rows while limits come and go and counts are under way, and refuse as a model does", async () => {
    const { db, clock, commit } = await openLedger(dialect);
    const reached = new Set<string>();
    let run = 0;

    const play = async (batches: typeof runs extends fc.Arbitrary<infer Value> ? Value : never) => {
      const wipe = ALL_TABLES.map(({ table }) => `delete from ${table};`);
      await db.transaction((transaction) => transaction.script(wipe.join("")));
      const books = new FolderBooks(reached);
      const player = new Player(books, { unitBytes: 1, keys: KEYS, omitted: [] });
      const [tenantId, bucketId] = [player.newId(), player.newId()];
      const order = (name: string, input: object) =>
        ({ name, scopeId: tenantId, input: { bucketId, ...input } }) as Entry;
      const step = async (prefix: string, after: string, rows: number) => {
        const { name, input } = await nextStep(db, { tenantId, bucketId, prefix }, after, rows);
        reached.add(name);
        return order(name, input);
      };
      clock.pin(Date.parse("2027-01-02T12:00:00Z"));
      books.nowMs = books.tenantMs = clock.nowMs();
      const opening = [
        { name: "createTenant", scopeId: tenantId, input: { name: `t${run++}` } },
        order("createBucket", { name: "one" }),
      ];
      for (const one of opening) predict(books, one);
      await commit([
        ...opening,
        order("setFolderQuota", { prefix: "hard/*/", verb: "Put", limits: { maxBytes: HARD_BYTES } }),
      ]);
      await commit([await step("hard/*/", "", 1)]);

      for (const batch of batches) {
        const counts = await unfinishedCounts(db, tenantId, 100);
        const played: [Entry, string | undefined][] = [];
        for (const move of batch) {
          if ("traffic" in move) {
            const next = player.order(move.traffic, move.dice);
            if (next) played.push([next, predict(books, next)]);
          } else if ("verb" in move) {
            played.push([order("setFolderQuota", { ...move, limits: move.verb === "Put" ? ROOMY : {} }), undefined]);
          } else if (counts.length > 0) {
            const { prefix, countedThrough } = counts[move.count % counts.length]!;
            if (countedThrough) reached.add(prefix.includes("*") ? "a rule half counted" : "a folder half counted");
            played.push([await step(prefix, countedThrough!, move.rows), undefined]);
          }
        }
        const outcomes = await commit(played.map(([entry]) => entry));
        expect(outcomes.map(verdictOf)).toEqual(played.map(([, verdict]) => verdict ?? "ok"));
        if (outcomes.some((outcome) => verdictOf(outcome) === "maxBytes")) reached.add("refused by a folder");
        await expectCountersToMatchRows(db);
      }

      for (let steps = 0; ; steps++) {
        const [count] = await unfinishedCounts(db, tenantId, 1);
        if (!count) break;
        expect(steps).toBeLessThan(200);
        await commit([await step(count.prefix, count.countedThrough!, 2)]);
      }
      await expectCountersToMatchRows(db);
      expect(await select(db, foldersTable, "where rule_id is null and counted_through is not null")).toEqual([]);
    };

    await fc.assert(fc.asyncProperty(fc.noBias(runs), play), {
      seed: 6,
      numRuns: dialect === "sqlite" ? 40 : 6,
      endOnFailure: true,
    });
    expect([...reached]).toEqual(
      expect.arrayContaining(["a rule half counted", "a folder half counted", "refused by a folder", "countVersions"]),
    );
  }, 120_000);
});

test("a key has a prefix of some shape exactly when it begins with a prefix of that shape", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "/", "😀"), maxLength: 6 });
  fc.assert(
    fc.property(text, text, (key, prefix) => {
      expect(prefixOf(key, shapeOf(prefix)) === prefix).toBe(key.startsWith(prefix));
      expect(prefixOf(prefix + key, shapeOf(prefix))).toBe(prefix);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.for([
  ["users/ann/a/b", "users/*/", "users/ann/"],
  ["users//a", "users/*/", "users//"],
  ["users/ann", "users/*/", undefined],
  ["other/ann/a", "users/*/", undefined],
  ["x/projects/y/z", "*/projects/*/", "x/projects/y/"],
] as const)("%s under %s is in %s", ([key, pattern, folder]) => expect(matchOf(key, pattern)).toBe(folder));

test("rules overlap only if some folder matches both", () => {
  expect(["*/shared/", "users/*/", "teams/*/", "users/*/*/", "*/"].map((other) => overlaps("users/*/", other))).toEqual(
    [true, true, false, false, false],
  );
});
