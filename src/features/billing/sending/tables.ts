import { OPERATOR_ROWS, Table } from "../../../kernel/db/table.ts";
import { SERVICE_ID } from "../../../kernel/scopes.ts";
import type { Issuer, Sending } from "./rows.ts";

/** Its one row is the service's. */
export const issuersTable = new Table<{ tenantId: string; issuer: Issuer }>("issuers", ["tenantId"], {
  tenantId: "text",
  issuer: "json",
});

export const sendingsTable = new Table<Sending>("sendings", ["tenantId", "month", "channel"], {
  tenantId: "text",
  month: "integer",
  channel: "text",
  state: "text",
  queuedAtMs: "integer",
  dueAtMs: "integer",
  tries: "integer",
  reason: "text",
  invoices: "json",
  customers: "json",
});

export const OF_SERVICE = { tenantId: SERVICE_ID };
export const issuerOfScope = issuersTable.by(["tenantId"]);
export const sendingsOfStatement = sendingsTable.by(["tenantId", "month"]).atMost(OPERATOR_ROWS);
