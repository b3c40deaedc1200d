import { expect, test } from "vitest";
import { describeEachDatabase, newDeployment } from "../support/deployment.ts";
import { playRounds, ROUNDS } from "./kill/rounds.ts";

describeEachDatabase("kill -9 under mixed load", (dialect) => {
  test("loses no acknowledged write, passes no limit and leaves sound books", { timeout: ROUNDS * 60_000 }, () =>
    playRounds({
      deploy: () => newDeployment(dialect),
      async check({ admin }) {
        const report = await admin.reconciliations.run({ tenant: "acme" });
        expect(report).toMatchObject({ clean: true });
        // A slot outlives a kill, and on PostgreSQL so does a reservation, until its lease ends.
        const [verdict] = Object.entries(report.verdicts).find(([, tenants]) => tenants > 0) ?? [];
        expect(verdict).toBeOneOf(["agree", "reservations-only"]);
      },
    }),
  );
});
