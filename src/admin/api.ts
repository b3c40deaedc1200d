import { hash } from "node:crypto";
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Origin } from "../db/committer.ts";
import type { Db } from "../db/connect.ts";
import type { Keyring } from "../identity/keyring.ts";
import { readBody, readParams, readQuery } from "./input.ts";
import { Problem } from "./schemas.ts";

export const PREFIX = "/admin/v1";

/** There is one operator: the holder of the admin token. */
const ACTOR = "admin";
const NOTHING = z.strictObject({});

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

interface Spec<Query, Body, Reply> {
  summary: string;
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** Without one, the reply is a 204. */
  reply?: z.ZodType<Reply>;
  /** It answers 201, and takes an Idempotency-Key. */
  creates?: true;
}

interface Input<Route, Query, Body> {
  params: Record<ParamsOf<Route>, string>;
  query: Query;
  body: Body;
  origin: Origin;
}

/** Declares each route once, for the router, for validation and for the OpenAPI document. */
export class Api {
  constructor(
    private readonly app: OpenAPIHono,
    readonly db: Db,
    readonly keyring: Keyring,
  ) {}

  route<Route extends `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`, Query, Body, Reply = void>(
    route: Route,
    spec: Spec<Query, Body, Reply>,
    handle: (input: Input<Route, Query, Body>) => Promise<NoInfer<Reply>>,
  ): void {
    const [method = "", path = ""] = route.split(" ");
    const status = spec.creates ? 201 : 200;
    this.#document(method, path, spec, status);
    this.app.on(method, PREFIX + path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
      const { req } = context;
      const params = readParams(req) as Record<ParamsOf<Route>, string>;
      const query = readQuery(req, spec.query ?? NOTHING) as Query;
      const body = (await readBody(req, spec.body ?? NOTHING)) as Body;
      const key = spec.creates && req.header("idempotency-key");
      const receipt = key
        ? {
            receiptId: hash("sha256", `${ACTOR} ${key}`),
            // The key is its salt, since a body may hold a secret.
            fingerprint: hash("sha256", JSON.stringify([key, req.path, body])),
          }
        : undefined;
      const reply = await handle({ params, query, body, origin: { actor: ACTOR, receipt } });
      return spec.reply ? context.json(reply as object, status) : context.body(null, 204);
    });
  }

  #document(
    method: string,
    path: string,
    { summary, query, body, reply, creates }: Spec<unknown, unknown, unknown>,
    status: number,
  ): void {
    const params = Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]));
    this.app.openAPIRegistry.registerPath({
      method: method.toLowerCase() as "get",
      path: PREFIX + path,
      summary,
      request: {
        params: z.object(params),
        query,
        headers: creates && z.object({ "Idempotency-Key": z.string().optional() }),
        body: body && { required: true, content: { "application/json": { schema: body } } },
      },
      responses: {
        ...(reply
          ? { [status]: { description: summary, content: { "application/json": { schema: reply } } } }
          : { 204: { description: "Done" } }),
        default: { description: "An error", content: { "application/problem+json": { schema: Problem } } },
      },
    });
  }
}
