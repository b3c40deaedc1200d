import { STATUS_CODES } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { OpenAPIHono } from "@hono/zod-openapi";
import { bodyLimit } from "hono/body-limit";
import { explain, PlimsollError } from "../base/errors.ts";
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

const MAX_BODY_BYTES = 64 * 1024;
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
      throw new PlimsollError("Unauthorized", undefined, { headers: { "www-authenticate": "Bearer" } });
    context.header("cache-control", "no-store");
    return next();
  });
  app.use(
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: () =>
        problem(new PlimsollError("MaxMessageLengthExceeded", `A body may have at most ${MAX_BODY_BYTES} bytes.`)),
    }),
  );
  const api = new Api(app, db, keyring);
  for (const addRoutes of ROUTES) addRoutes(api);

  app.notFound(() => problem(new PlimsollError("NotFound")));
  app.onError((thrown, { req }) => {
    const error = PlimsollError.from(thrown);
    if (error.status >= 500)
      log.error({ method: req.method, path: req.path, code: error.code, err: error.cause }, explain(error));
    return problem(error);
  });
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

function problem({ status, code, message, headers }: PlimsollError): Response {
  const body: Problem = { title: STATUS_CODES[status] ?? code, status, code, detail: message };
  return new Response(JSON.stringify(body), {
    status,
    headers: { ...headers, "content-type": "application/problem+json" },
  });
}
