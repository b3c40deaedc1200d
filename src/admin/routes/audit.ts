import { z } from "@hono/zod-openapi";
import { rfc3339 } from "../../base/clock.ts";
import { type AuditPlace, listAudit } from "../../db/queries/audit.ts";
import type { AuditEntry } from "../../ledger/rows.ts";
import type { Api } from "../api.ts";
import { type Paging, readPage, text } from "../paging.ts";
import { AuditRow, PageQuery, pageOf } from "../schemas.ts";

const byTime: Paging<AuditEntry, AuditPlace> = {
  place: z.tuple([z.int(), text, z.int()]),
  placeOf: ({ atMs, tenantId, number }) => [atMs, tenantId, number],
};

export function auditRoutes(api: Api): void {
  api.route(
    "GET /audit",
    { summary: "Every admin write, newest first", alsoFor: ["billing"], query: PageQuery, reply: pageOf(AuditRow) },
    async ({ query }) => {
      const { rows, next } = await readPage(
        query,
        (before, limit) => listAudit(api.services.db.reader, before, limit),
        byTime,
      );
      return {
        items: rows.map(({ atMs, actor, action, resource, before, after }) => ({
          at: rfc3339(atMs),
          actor,
          action,
          resource,
          before,
          after,
        })),
        next,
      };
    },
  );
}
