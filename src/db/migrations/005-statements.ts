import type { Dialect } from "../database.ts";
import { addColumns } from "./columns.ts";

export function statements({ types: { text, integer, boolean, json }, clustered }: Dialect): string {
  const inMonth = `tenant_id ${text} not null, month ${integer} not null`;
  const adjustment = `${inMonth}, number ${integer} not null, reason ${text} not null`;

  return `
    ${addColumns("plans", `prices ${json}`)}

    create table price_changes (
      plan ${text} not null, from_day ${integer} not null, prices ${json}, is_deleted ${boolean} not null,
      primary key (plan, from_day)) ${clustered};

    create table assignments (
      tenant_id ${text} not null, from_day ${integer} not null, plan ${text}, plan_expires_at_ms ${integer},
      live ${boolean} not null,
      primary key (tenant_id, from_day)) ${clustered};
    -- Nothing recorded when a tenant got its plan. No plan has had prices yet, so this charges nothing by itself.
    insert into assignments
      select tenant_id, created_at_ms / 86400000, plan, plan_expires_at_ms, true from tenants where tenant_id <> 'service';
    insert into assignments (tenant_id, from_day, live)
      select tenant_id, clock_ms / 86400000 + 1, false from tenants where tenant_id <> 'service' and not live;

    create table billing_months (
      month ${integer} not null primary key, state ${text} not null, last_adjustment_number ${integer} not null,
      closed_at_ms ${integer}) ${clustered};

    create table credits (
      ${adjustment}, amount ${text} not null, currency ${text} not null, day ${integer} not null,
      primary key (tenant_id, month, number)) ${clustered};

    create table repricings (
      ${adjustment}, plan ${text} not null, prices ${json} not null, first_day ${integer} not null, last_day ${integer} not null,
      primary key (tenant_id, month, number)) ${clustered};

    create table statements (${inMonth}, body ${json} not null, primary key (tenant_id, month));`;
}
