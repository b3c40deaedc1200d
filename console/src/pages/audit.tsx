import { useSearchParams } from "react-router";
import { changesIn } from "../../../src/base/changes.ts";
import type { AuditRow } from "../../../src/client/index.ts";
import { useList } from "../data.ts";
import { count, moment, size } from "../format.ts";
import { admin } from "../login.ts";
import { TextFilter } from "../ui/filters.tsx";
import { Page } from "../ui/layout.tsx";
import { ListTable, Named } from "../ui/table.tsx";

const FILTERS = [
  { name: "action", label: "Action", placeholder: "Quota" },
  { name: "resource", label: "Resource", placeholder: "bucket/photos" },
  { name: "actor", label: "Actor" },
  { name: "tenant", label: "Tenant", placeholder: "Its whole name" },
  { name: "start", label: "From", type: "date", max: "9999-12-31" },
  { name: "end", label: "To", type: "date", max: "9999-12-31" },
];

export function AuditPage() {
  const [params] = useSearchParams();
  const filter = Object.fromEntries(FILTERS.map(({ name }) => [name, params.get(name) || undefined]));
  return (
    <Page title="Audit log" about="Every change made through the admin API, newest first. Times are UTC.">
      <div className="card">
        <search className="filters">
          {FILTERS.map((field) => (
            <TextFilter key={field.name} {...field} />
          ))}
        </search>
        <ListTable
          list={useList(["audit", filter], (limit) => admin.audit({ ...filter, limit }))}
          keyOf={({ at }, index) => `${at} ${index}`}
          empty={
            Object.values(filter).some(Boolean) ? "No change matches these filters." : "Nothing has been changed yet."
          }
          columns={[
            ["Action", ({ action, resource }) => <Named note={resource}>{action.replace("admin:", "")}</Named>],
            ["Before and after", (row) => <Changes row={row} />, "wide"],
            [
              "When, and by whom",
              ({ at, actor }) => (
                <>
                  <time dateTime={at}>{moment(at)}</time>
                  <small>{actor}</small>
                </>
              ),
              "end",
            ],
          ]}
        />
      </div>
    </Page>
  );
}

function Value({ name, text }: { name: string; text: string | undefined }) {
  if (text === undefined) return "none";
  const isSize = /(bytes|bytesPerObject|byKind\.\w+)$/i.test(name) && /^\d+$/.test(text);
  return isSize ? <span title={`${count(Number(text))} bytes`}>{size(Number(text))}</span> : text;
}

function Changes({ row }: { row: AuditRow }) {
  const changes = changesIn(row);
  if (changes.length === 0) return <span className="quiet">No change</span>;
  return (
    <ul className="changes">
      {changes.map(({ name, was, is }) => (
        <li key={name}>
          <span className="quiet">{name}</span>{" "}
          {!!row.before && (
            <del>
              <Value name={name} text={was} />
            </del>
          )}
          {!!row.before && !!row.after && " → "}
          {!!row.after && (
            <ins>
              <Value name={name} text={is} />
            </ins>
          )}
        </li>
      ))}
    </ul>
  );
}
