import { describe, expect, onTestFinished, test } from "vitest";
import { parseMonth } from "../../src/billing/calendar.ts";
import { SERVICE_ID } from "../../src/ledger/plans.ts";
import { eventually } from "../support/browser.ts";
import { startClickHouse } from "../support/clickhouse.ts";
import { lacks } from "../support/programs.ts";
import { startPinned } from "../support/replicas.ts";
import { useConsole } from "./support.ts";

describe.skipIf(lacks("chromium"))("billing from the console", () => {
  const openConsole = useConsole();

  test("a draft is closed, and so is a month whose closing was cut off", async () => {
    const { adminUrl, admin, clock, server } = await startPinned("sqlite");
    await admin.plans.put("basic", { prices: { currency: "EUR", monthlyFee: "6" } });
    await admin.tenants.update("acme", { plan: "basic" });
    clock.pin(Date.parse("2030-05-02"));
    const { page, submit, sees, visit, text } = await openConsole(adminUrl, "statements?month=2030-03");

    await sees("A draft, which closes by itself");
    await submit("Close March 2030");
    await sees(/^Closed on .* It will never change/);
    expect(await page.getByRole("button", { name: /^Close/ }).count()).toBe(0);

    await server.db.committer.submit("beginClosing", SERVICE_ID, { month: parseMonth("2030-04") });
    await visit("tenants/acme/billing?month=2030-04");
    expect(await text()).toContain("The month is being closed");
    expect(await text()).not.toContain("Add credit");
    await visit("statements?month=2030-04");
    await submit("Close April 2030");
    expect(await admin.statements.get("acme", "2030-04")).toMatchObject({ final: true, total: "6.00" });

    await visit("statements?month=2029-01");
    await sees("Closed. It will never change.");
  });

  test.skipIf(lacks("clickhouse-server"))(
    "a ClickHouse feed shows a wrong password, and runs once it is changed",
    async () => {
      const [{ adminUrl, s3, server }, house] = await Promise.all([startPinned("sqlite"), startClickHouse()]);
      onTestFinished(house.stop);
      await s3.putObject({ Bucket: "files", Key: "a", Body: "hello" });
      const { submit, visit, card } = await openConsole(adminUrl, "delivery");
      const { url, user, password } = house.feed;
      async function stateAfter(opener: string, fields: Record<string, string>) {
        await submit(opener, fields);
        await server.scheduler.runDue();
        await visit("delivery");
        return card("ClickHouse").innerText();
      }

      expect(await stateAfter("Set up ClickHouse", { URL: url, User: user, Password: "wrong" })).toMatch(
        /Retrying.*password/s,
      );
      expect(await stateAfter("Change ClickHouse", { User: user, Password: password })).toContain("Running");
      await eventually(() => house.query("select count() from plimsoll_events")).toEqual([["1"]]);
    },
  );
});
