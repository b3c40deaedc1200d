import type { Load } from "../../kernel/command.ts";
import { OPERATOR_ROWS } from "../../kernel/db/table.ts";
import type { Loader } from "../../kernel/loader.ts";
import type { Rows } from "../../kernel/row-set.ts";
import type { Sink } from "./rows.ts";
import { sinksTable } from "./tables.ts";

/** The path of a URL may be a secret, and the audit log has more readers than the list of sinks. */
export const summaryOf = ({ url, options }: Sink) => ({ origin: url.split("/", 3).join("/"), ...options });

export const resourceOf = ({ kind, name }: Sink) => `${kind === "webhook" ? "webhook" : "feed"}/${name}`;

const sinkByName = sinksTable.by(["name"]);

export const loadSink: Load<{ name: string }> = (loader, input) => loader.find(sinkByName, input);

const sinksOfTenant = sinksTable.by(["tenantId"]).atMost(OPERATOR_ROWS);
const sinksOfService = sinksTable.by(["kind"], "and tenant_id is null").atMost(OPERATOR_ROWS);
const WEBHOOKS = { kind: "webhook" } as const;

/** The webhooks that are limited to this tenant or, given null, those that are limited to none. */
export const loadWebhooksOf = (loader: Loader, tenantId: string | null): void =>
  tenantId === null ? loader.find(sinksOfService, WEBHOOKS) : loader.find(sinksOfTenant, { tenantId });

export const webhooksOf = (rows: Rows, tenantId: string | null): Sink[] =>
  tenantId === null
    ? rows(sinksTable)
        .matching(sinksOfService, WEBHOOKS)
        .filter((webhook) => !webhook.tenantId)
    : rows(sinksTable).matching(sinksOfTenant, { tenantId });
