import { useState } from "react";
import { Link } from "react-router";
import type { UsageRow } from "../../../src/client/index.ts";
import { tenantPath, useMonth, usePathPart } from "../address.ts";
import { SELDOM, take, useList, useRead } from "../data.ts";
import { count, daysOfMonth, longDay, monthName, size, sum } from "../format.ts";
import { admin, useLogin } from "../login.ts";
import { limitText, QuotaCard } from "../parts/quota.tsx";
import { inEachCurrency, partsOf, StateBadge, StatementCard } from "../parts/statement.tsx";
import { AverageChart, byteSecondsOf, ranked } from "../parts/storage.tsx";
import { Fill, Share } from "../ui/bars.tsx";
import { MonthPicker } from "../ui/filters.tsx";
import { BucketLink, Card, Page } from "../ui/layout.tsx";
import { Loaded } from "../ui/states.tsx";
import { ListTable, Named, Table } from "../ui/table.tsx";

export function BillingPage() {
  const tenant = usePathPart("tenant");
  const month = useMonth();
  const days = daysOfMonth(month);
  const { seesEveryone } = useLogin();
  const usage = useRead(
    ["month", tenant, month],
    () => take(admin.usage({ tenant, start: days[0], end: days.at(-1) })),
    SELDOM,
  );
  return (
    <Page
      title="Billing"
      trail={[seesEveryone && ["Tenants", "/tenants"], [tenant, tenantPath(tenant)]]}
      actions={<MonthPicker />}
    >
      <Loaded query={usage}>
        {(rows) => (
          <>
            <StatementCard tenant={tenant} month={month} />
            <Card title="Storage by day" about={`Average stored bytes across buckets, in ${monthName(month)}`}>
              <AverageChart rows={rows} days={days} by="bucket" />
            </Card>
            <RankingCard rows={rows} />
            <div className="split even">
              <BudgetCard tenant={tenant} />
              <QuotaCard scope="tenant" name={tenant} />
            </div>
            <MonthsCard tenant={tenant} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

const RANKED_ROWS = 20;

function RankingCard({ rows }: { rows: UsageRow[] }) {
  const [shown, setShown] = useState(RANKED_ROWS);
  const total = Number(byteSecondsOf(rows));
  const buckets = ranked(rows, "bucket");
  return (
    <Card title="Buckets by byte-seconds" about="Bytes, times the seconds for which they were stored">
      <Table
        rows={buckets.slice(0, shown)}
        keyOf={({ name }) => name}
        empty="No bucket was used in this month."
        columns={[
          [
            "Bucket",
            ({ name, rows }) =>
              rows[0]?.method === "exact" ? (
                <Named>
                  <BucketLink name={name} />
                </Named>
              ) : (
                <Named note="Watched, and sampled">{name}</Named>
              ),
          ],
          [
            "Share",
            ({ byteSeconds }) => (
              <span className="share">
                <Share part={Number(byteSeconds)} whole={total} />{" "}
                {`${((100 * Number(byteSeconds)) / (total || 1)).toFixed(1)}%`}
              </span>
            ),
            "wide",
          ],
          ["Byte-seconds", ({ byteSeconds }) => count(byteSeconds), "number"],
          ["Received", (bucket) => size(sum(bucket.rows, (row) => row.bytesIn)), "number"],
          ["Sent", (bucket) => size(sum(bucket.rows, (row) => row.bytesOut)), "number"],
        ]}
      />
      {buckets.length > shown && (
        <button type="button" className="more" onClick={() => setShown(shown + RANKED_ROWS)}>
          Show more
        </button>
      )}
    </Card>
  );
}

function BudgetCard({ tenant }: { tenant: string }) {
  const query = useRead(["budget", tenant], () => admin.tenants.budget(tenant));
  return (
    <Card title="This month's budget" about={query.data && `It starts afresh on ${longDay(query.data.resetsAt)}.`}>
      <Loaded query={query}>
        {({ used, limit, egressUsedBytes, egressLimitBytes }) => (
          <dl className="budgets">
            <dt>Work units</dt>
            <dd>
              <Fill unit="count" used={used} limit={limit} />
            </dd>
            <dt>Egress</dt>
            <dd>
              {egressLimitBytes === null ? (
                limitText("bytes")
              ) : (
                <Fill used={egressUsedBytes} limit={egressLimitBytes} />
              )}
            </dd>
          </dl>
        )}
      </Loaded>
    </Card>
  );
}

const MonthsCard = ({ tenant }: { tenant: string }) => (
  <Card title="All statements">
    <ListTable
      list={useList(["statements of", tenant], () => admin.statements.ofTenant(tenant), { rows: 12 })}
      keyOf={({ month }) => month}
      empty="There are no statements yet."
      columns={[
        [
          "Month",
          ({ month }) => (
            <Named>
              <Link to={`?month=${month}`} onClick={() => scrollTo(0, 0)}>
                {monthName(month)}
              </Link>
            </Named>
          ),
        ],
        ["State", ({ state }) => <StateBadge state={state} />],
        ["Total", (statement) => inEachCurrency(partsOf(statement), "total"), "amount"],
      ]}
    />
  </Card>
);
