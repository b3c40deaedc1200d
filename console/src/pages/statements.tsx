import { Link } from "react-router";
import type { Revenue } from "../../../src/client/index.ts";
import { tenantPath, useMonth } from "../address.ts";
import { useList, useRead } from "../data.ts";
import { count, monthName, NONE } from "../format.ts";
import { admin, useLogin } from "../login.ts";
import { Downloads, describeStanding, inEachCurrency, partsOf } from "../parts/statement.tsx";
import { Confirm } from "../ui/dialog.tsx";
import { Figures, ReadFigure } from "../ui/figures.tsx";
import { MonthPicker } from "../ui/filters.tsx";
import { Badge, Card, Page } from "../ui/layout.tsx";
import { ListTable, Named } from "../ui/table.tsx";

const useRevenue = (month: string) => useRead(["revenue", month], () => admin.statements.revenue(month));

function noteOf({ totals, state }: Revenue) {
  if (totals.length === 0) return <Link to="/plans">Give a plan prices</Link>;
  return state === "running" && `Heading for ${inEachCurrency(totals, "projectedTotal")} this month`;
}

export const RevenueFigure = ({ label, month }: { label: string; month: string }) => (
  <ReadFigure label={label} query={useRevenue(month)}>
    {(revenue) => [inEachCurrency(revenue.totals, "total"), noteOf(revenue)]}
  </ReadFigure>
);

export function StatementsPage() {
  const month = useMonth();
  const revenue = useRevenue(month);
  const state = revenue.data?.state;
  const actions = (
    <>
      {useLogin().mayChange && (state === "draft" || state === "closing") && (
        <Confirm verb="Close" subject={monthName(month)} act={(_, work) => admin.statements.close(month, work)}>
          Every statement of this month becomes final. None can then take a credit or a new price. This cannot be
          undone.
        </Confirm>
      )}
      <Downloads month={month} />
    </>
  );
  return (
    <Page title="Statements" about="What each tenant owes, month by month." actions={<MonthPicker />}>
      <Figures>
        <RevenueFigure label="Revenue" month={month} />
        <ReadFigure label="Statements" query={revenue}>
          {({ statements, unpricedStatements }) => [
            count(statements),
            `${count(unpricedStatements)} with usage that has no price`,
          ]}
        </ReadFigure>
      </Figures>
      <Card title={monthName(month)} about={revenue.data && describeStanding(revenue.data)} actions={actions}>
        <ListTable
          list={useList(["statements", month], () => admin.statements.list(month))}
          keyOf={({ tenantId }) => tenantId}
          empty="No tenant used or owed anything in this month."
          columns={[
            [
              "Tenant",
              (statement) => (
                <Named>
                  <Link to={`${tenantPath(statement.tenant)}/billing?month=${statement.month}`}>
                    {statement.tenant}
                  </Link>{" "}
                  {statement.unpriced && <Badge>Unpriced usage</Badge>}
                </Named>
              ),
            ],
            ["External ID", ({ externalId }) => externalId ?? NONE],
            state === "running" && [
              "Projected",
              (statement) => inEachCurrency(partsOf(statement), "projectedTotal"),
              "number",
            ],
            [
              state === "running" ? "So far" : "Total",
              (statement) => inEachCurrency(partsOf(statement), "total"),
              "amount",
            ],
          ]}
        />
      </Card>
    </Page>
  );
}
