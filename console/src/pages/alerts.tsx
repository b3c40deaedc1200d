import { Link } from "react-router";
import type { Alert, AlertType } from "../../../src/client/index.ts";
import { useFilter } from "../address.ts";
import { take, useList, useRead } from "../data.ts";
import { admin, useLogin } from "../login.ts";
import { formatIn } from "../ui/fields.tsx";
import { ChoiceFilter, TextFilter } from "../ui/filters.tsx";
import { Badge, BucketLink, Card, Page, TenantLink, type Tone, When } from "../ui/layout.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ListTable } from "../ui/table.tsx";
import { fieldName } from "../words.ts";

export const ALERT_NAMES: Record<AlertType, string> = {
  "limit.threshold": "Threshold",
  "limit.refusal": "Refusal",
  "slot.settled": "Slot settled",
  "drift.found": "Drift found",
  "damage.found": "Damage found",
  "maintenance.paused": "Job paused",
  "plan.expired": "Plan expired",
  "clock.doubted": "Clock doubted",
  "database.restored": "Database went back",
  "month.unpriced": "Unpriced usage",
  "month.closed": "Month closed",
};

const TONES: Partial<Record<AlertType, Tone>> = {
  "limit.threshold": "warn",
  "limit.refusal": "bad",
  "month.unpriced": "warn",
  "plan.expired": "warn",
  "clock.doubted": "bad",
  "database.restored": "bad",
  "drift.found": "bad",
  "damage.found": "bad",
  "maintenance.paused": "bad",
};

export function AlertsPage() {
  const own = useLogin().tenant;
  const [[named], [type]] = [useFilter("tenant"), useFilter("type")];
  const filter = { tenant: own ?? named, types: type ? [type as AlertType] : undefined };
  return (
    <Page title="Alerts" about="Limits neared and reached, and what else is worth knowing. Newest first.">
      <div className="card">
        <search className="filters">
          {own === null && <TextFilter name="tenant" label="Tenant" placeholder="Its whole name" />}
          <ChoiceFilter name="type" label="Kind" options={{ "": "Any", ...ALERT_NAMES }} />
        </search>
        <ListTable
          list={useList(["alerts", filter], (pageSize) => admin.alerts.list({ ...filter, pageSize }))}
          keyOf={({ id }) => id}
          empty={named || type ? "No alert matches these filters." : "There has been nothing to warn of."}
          columns={[
            ["Kind", ({ type }) => <Badge tone={TONES[type]}>{ALERT_NAMES[type]}</Badge>],
            ["What happened", ({ message }) => message, "wide"],
            own === null && ["Tenant", ({ tenant }) => tenant && <TenantLink name={tenant} />, "end"],
            ["When", ({ timestamp }) => <When time={timestamp} />, "number"],
          ]}
        />
      </div>
    </Page>
  );
}

type Refusal = Extract<Alert, { type: "limit.refusal" }>;

const RECENT_REFUSALS = 8;

export function RefusalsCard() {
  const query = useRead(["refusals"], () =>
    take(admin.alerts.list({ types: ["limit.refusal"], pageSize: RECENT_REFUSALS }), RECENT_REFUSALS),
  );
  return (
    <Card
      title="Recent refusals"
      about="Repeats are left out"
      actions={<Link to="/alerts?type=limit.refusal">All refusals</Link>}
    >
      <Loaded query={query}>
        {(refusals) =>
          refusals.length === 0 ? (
            <Empty>No write has been refused for a limit.</Empty>
          ) : (
            <ul className="stream">
              {refusals.map((refusal) => (
                <RefusalItem key={refusal.id} {...(refusal as Refusal)} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function RefusalItem({ tenant, timestamp, data: { bucket, prefix, limit, limitValue, asked } }: Refusal) {
  const unit = /bytes/i.test(limit) ? "bytes" : "count";
  return (
    <li>
      <span className="name">
        {bucket === null ? <TenantLink name={tenant ?? "(service)"} /> : <BucketLink name={bucket} />}
        {prefix && `/${prefix}`}
      </span>
      <When time={timestamp} />
      <small>
        Asked for {formatIn(unit, asked)}; the {fieldName(limit)} is {formatIn(unit, limitValue)}
      </small>
    </li>
  );
}
