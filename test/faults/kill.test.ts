import { expect, test } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { openDatabase } from "../../src/kernel/db/open.ts";
import { describeEachDatabase, type GivenSettings, newDeployment } from "../support/deployment.ts";
import { Dice, Tally } from "./dice.ts";
import { ROUNDS, Rounds } from "./kill/rounds.ts";

/** Replicas wait for a dead one's leases to run out, which no round lasts long enough for. */
async function endLeases({ databaseUrl }: GivenSettings) {
  if (!databaseUrl) return;
  const db = await openDatabase({ dialect: "postgres", url: databaseUrl }, "commit", new Clock());
  await db.query("delete from leases").finally(() => db.close());
}

describeEachDatabase("kill -9 under mixed load", (dialect) => {
  test("loses no acknowledged write, passes no limit and leaves sound books", {
    timeout: ROUNDS * 60_000,
  }, async () => {
    const given = await newDeployment(dialect, { threads: "2" });
    const tally = new Tally();
    const rounds = await new Rounds(given, new Dice(process.env.PLIMSOLL_TEST_SEED ?? 1), tally).open();

    for (let round = 1; round <= ROUNDS; round++) {
      await rounds.play(() => endLeases(given));
      const report = await rounds.gateway.admin.reconciliations.run({ tenant: "acme" });
      expect(report, `round ${round}`).toMatchObject({ clean: true });
      // A slot outlives a kill, and on PostgreSQL so does a reservation, until its lease ends.
      const [verdict] = Object.entries(report.verdicts).find(([, tenants]) => tenants > 0) ?? [];
      expect(verdict).toBeOneOf(["agree", "reservations-only"]);
      tally.add(`reconciled: ${verdict}`);
      if (round % 20 === 0) console.log(`${dialect}: ${round} of ${ROUNDS} rounds`, tally.counts);
    }

    await rounds.close();
  });
});
