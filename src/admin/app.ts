import { STATUS_CODES } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { OpenAPIHono } from "@hono/zod-openapi";
import { explain, PlimsollError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import type { Log } from "../base/log.ts";
import type { Db } from "../db/connect.ts";
import { readFact } from "../db/queries/deployment.ts";
import type { AdminToken } from "../identity/admin-token.ts";
import type { Keyring } from "../identity/keyring.ts";
import { Api, PREFIX } from "./api.ts";
import { auditRoutes } from "./routes/audit.ts";
import { bucketRoutes } from "./routes/buckets.ts";
import { keyRoutes } from "./routes/keys.ts";
import { maintenanceRoutes } from "./routes/maintenance.ts";
import { quotaRoutes } from "./routes/quotas.ts";
import { statsRoutes } from "./routes/stats.ts";
import { tenantRoutes } from "./routes/tenants.ts";
import { usageRoutes } from "./routes/usage.ts";
import type { Problem } from "./schemas.ts";

const WRONG_TOKEN =
  "The admin token is wrong. Use the one that the first start printed, or the server's PLIMSOLL_ADMIN_TOKEN.";
const ROUTES = [
  tenantRoutes,
  keyRoutes,
  bucketRoutes,
  quotaRoutes,
  statsRoutes,
  usageRoutes,
  maintenanceRoutes,
  auditRoutes,
];

export function adminListener(db: Db, keyring: Keyring, adminToken: AdminToken, log: Log) {
  const app = new OpenAPIHono();
  app.get("/healthz", (context) => context.text("ok\n"));
  app.get("/readyz", async (context) => {
    await readFact(db.reader, "id");
    return context.text("ok\n");
  });
  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  app.doc31(`${PREFIX}/openapi.json`, {
    openapi: "3.1.0",
    info: { title: "Plimsoll admin API", version: "1" },
    security: [{ bearer: [] }],
  });

  app.use(`${PREFIX}/*`, (context, next) => {
    const [, token] = /^Bearer +(.+)$/i.exec(context.req.header("authorization") ?? "") ?? [];
    if (!token || !adminToken.matches(token))
      throw new PlimsollError("Unauthorized", token && WRONG_TOKEN, { headers: { "www-authenticate": "Bearer" } });
    context.header("cache-control", "no-store");
    return next();
  });
  const api = new Api(app, db, keyring);
  for (const addRoutes of ROUTES) addRoutes(api);

  app.notFound(() => problem(new PlimsollError("NotFound")));
  app.onError((thrown, { req }) => {
    const error = PlimsollError.from(thrown);
    if (error.status < 500) return problem(error);
    const requestId = randomId();
    log.error({ requestId, method: req.method, path: req.path, code: error.code, err: error.cause }, explain(error));
    return problem(error, `${error.message} The request's id is ${requestId}.`);
  });
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

function problem({ status, code, message, headers }: PlimsollError, detail = message): Response {
  const body: Problem = { title: STATUS_CODES[status] ?? code, status, code, detail };
  return new Response(JSON.stringify(body), {
    status,
    headers: { ...headers, "content-type": "application/problem+json" },
  });
}
