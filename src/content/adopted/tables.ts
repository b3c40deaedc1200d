import { OPERATOR_ROWS, Table } from "../../kernel/db/table.ts";
import { historyTable } from "../../ledger/tables.ts";
import type { Adoption, Original } from "./rows.ts";

export const adoptionsTable = new Table<Adoption>("adoptions", ["tenantId", "bucketId"], {
  tenantId: "text",
  bucketId: "text",
  endpoint: "text",
  region: "text",
  sourceBucket: "text",
  sourceName: "text",
  prefix: "text",
  keepsPrefix: "boolean",
  versioning: "text",
  accessKeyId: "text",
  sealedSecret: "text",
  runId: "text",
  createdAtMs: "integer",
  caughtUpAtMs: "integer",
});

export const originalsTable = new Table<Original>("originals", ["tenantId", "bucketId", "key", "sourceVersionId"], {
  tenantId: "text",
  bucketId: "text",
  key: "text",
  sourceVersionId: "text",
  isMarker: "boolean",
  sizeBytes: "integer",
  etag: "text",
  modifiedAtMs: "integer",
  contentId: "text",
  versionId: "text",
});

const AT_KEY = ["tenantId", "bucketId", "key"] as const;

export const adoptionLookups = {
  adoption: adoptionsTable.by(["tenantId", "bucketId"]),
  originalsAtKey: originalsTable.by([...AT_KEY]).atMost(OPERATOR_ROWS),
  originalOfContent: originalsTable.by(["tenantId", "contentId"]),
  originalOfVersion: originalsTable.by([...AT_KEY, "sourceVersionId"]),
  historyAtKey: historyTable.by([...AT_KEY]).atMost(OPERATOR_ROWS),
};
