import type { HttpBindings } from "@hono/node-server";
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Settings } from "../base/settings.ts";
import type { BlobStore } from "../blobs/store.ts";
import type { Origin } from "../db/committer.ts";
import type { Db } from "../db/connect.ts";
import type { Gate } from "../identity/gate.ts";
import type { Keyring } from "../identity/keyring.ts";
import type { Operator, Tokens } from "../identity/tokens.ts";
import { receiptOf } from "../json/credentials.ts";
import { readBody, readParams, readQuery } from "../json/input.ts";
import type { Offers } from "../json/offers.ts";
import { Problem } from "../json/problem.ts";
import type { Objects } from "../objects/objects.ts";
import { checkRole, checkTenant, type Role } from "./access.ts";

export const PREFIX = "/admin/v1";
export const EVERY_ROLE: Role[] = ["billing", "app"];

export type AdminApp = OpenAPIHono<{ Bindings: HttpBindings; Variables: { operator: Operator } }>;

export interface AdminServices {
  db: Db;
  store: BlobStore;
  objects: Objects;
  offers: Offers;
  keyring: Keyring;
  tokens: Tokens;
  gate: Gate;
  settings: Settings;
}

const NOTHING = z.strictObject({});

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

interface Spec<Query, Body, Reply> {
  summary: string;
  /** The roles that may call it besides `admin`. */
  alsoFor?: Role[];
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
  operator: Operator;
  origin: Origin;
}

/** Declares each route once, for the router, for validation and for the OpenAPI document. */
export class Api {
  constructor(
    private readonly app: AdminApp,
    readonly services: AdminServices,
  ) {}

  route<Route extends `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`, Query, Body, Reply = void>(
    route: Route,
    spec: Spec<Query, Body, Reply>,
    handle: (input: Input<Route, Query, Body>) => Promise<NoInfer<Reply>>,
  ): void {
    const [method = "", path = ""] = route.split(" ");
    const status = spec.creates ? 201 : 200;
    const roles: Role[] = ["admin", ...(spec.alsoFor ?? [])];
    this.#document(method, path, spec, status, roles);
    this.app.on(method, PREFIX + path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
      const { req } = context;
      const { operator } = context.var;
      const params = readParams(req);
      checkRole(operator, roles);
      const query = readQuery(req, (spec.query ?? NOTHING) as z.ZodType<Query>);
      const body = await readBody(context.env.incoming, (spec.body ?? NOTHING) as z.ZodType<Body>);
      // Only now: a body can be held back until a name has passed to another tenant.
      await checkTenant(this.services.db.reader, operator, params);
      const origin = { actor: operator.actor, receipt: spec.creates && receiptOf(req, operator.actor, body) };
      const reply = await handle({ params, query, body, operator, origin } as Input<Route, Query, Body>);
      return spec.reply ? context.json(reply as object, status) : context.body(null, 204);
    });
  }

  #document(
    method: string,
    path: string,
    { summary, query, body, reply, creates }: Spec<unknown, unknown, unknown>,
    status: number,
    roles: Role[],
  ): void {
    const params = Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]));
    this.app.openAPIRegistry.registerPath({
      method: method.toLowerCase() as "get",
      path: PREFIX + path,
      summary,
      "x-roles": roles,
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
