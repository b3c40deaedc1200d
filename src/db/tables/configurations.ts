import type { Configuration } from "../../ledger/rows/configurations.ts";
import { Table } from "../table.ts";

export const configurations = new Table<Configuration>("configurations", ["tenantId", "bucketId", "kind"], {
  tenantId: "text",
  bucketId: "text",
  kind: "text",
  document: "json",
});
