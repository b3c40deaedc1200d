import { OPERATOR_ROWS, Table } from "../../kernel/db/table.ts";
import type { EventQueue, QueuedEvent } from "./rows.ts";

export const eventQueuesTable = new Table<EventQueue>("event_queues", ["tenantId", "target"], {
  tenantId: "text",
  target: "text",
  lastNumber: "integer",
  waiting: "integer",
  dropped: "integer",
  tries: "integer",
  retryAtMs: "integer",
});

export const objectEventsTable = new Table<QueuedEvent>(
  "object_events",
  ["tenantId", "target", "number"],
  { tenantId: "text", target: "text", number: "integer", atMs: "integer", event: "json" },
  "appendOnly",
);

export const queuesOfTenant = eventQueuesTable.by(["tenantId"]).atMost(OPERATOR_ROWS);
