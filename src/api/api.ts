import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler } from "hono";
import type { Gate } from "../access/gate.ts";
import type { Keyring } from "../access/keyring.ts";
import type { Revocations } from "../access/revocations.ts";
import { isCustomer, type Operator, type Tokens } from "../access/tokens.ts";
import type { Vault } from "../access/vault.ts";
import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { Metrics, ThreadMetrics } from "../base/metrics.ts";
import type { Watcher } from "../base/progress.ts";
import type { Settings } from "../base/settings.ts";
import { inSlice } from "../base/slices.ts";
import type { Cache } from "../content/cache/cache.ts";
import type { Stores } from "../content/stores/registry.ts";
import type { BlobStore } from "../content/stores/store.ts";
import type { Origin } from "../kernel/committer.ts";
import type { Connection } from "../kernel/connect.ts";
import type { FeatureServices } from "../kernel/feature.ts";
import type { Models } from "../kernel/model.ts";
import type { Objects } from "../objects/objects.ts";
import { type Audience, checkRole, checkStanding, checkTenant, type Role, rolesOf, tokenRolesIn } from "./access.ts";
import { receiptOf } from "./credentials.ts";
import { answerDownload, type Download } from "./download.ts";
import type { Endpoint, ParamsOf, QueryOf, RouteName } from "./endpoint.ts";
import { readBody, readParams, readQuery } from "./input.ts";
import type { AnonymousCall, LoginRoutes } from "./logins.ts";
import type { Logo } from "./logo.ts";
import { Problem, problemOf } from "./problem.ts";
import { answerWork, WORK_TYPE, workLineOf } from "./work.ts";

export const PREFIX = "/admin/v1";
export const EVERY_ROLE: Role[] = ["billing", "app"];
export const APP_AND_OWNER: Role[] = ["app", "owner"];

export type AdminEnv = { Bindings: HttpBindings; Variables: { operator: Operator } };
export type AdminApp = OpenAPIHono<AdminEnv>;

/** Adds some routes to the admin API. */
export type Routes = (api: Api) => unknown;

declare module "../kernel/feature.ts" {
  interface Feature {
    routes?(): Promise<{ routes: Routes }>;
  }
}

/** The services that the server opens before those of any feature. */
export interface CoreServices {
  db: Connection;
  clock: Clock;
  models: Models;
  /** The primary store, which has Plimsoll's own keys. Objects are reached through `stores`. */
  store: BlobStore;
  stores: Stores;
  cache: Cache;
  objects: Objects;
  keyring: Keyring;
  tokens: Tokens;
  revocations: Revocations;
  gate: Gate;
  vault: Vault;
  settings: Settings;
  log: Log;
  /** This thread's. */
  metrics: Metrics;
  /** Those of every thread that serves S3, the main one first. */
  threadMetrics(): Promise<ThreadMetrics[]>;
  /** Aborted as the server begins to stop. */
  stopping: AbortSignal;
  /** Where clients reach the S3 listener. */
  publicUrl(): string;
  /** Where tenants reach the portal, if there is one. */
  portalUrl(): string | undefined;
  logo: Logo | undefined;
}

export interface AdminServices extends CoreServices, FeatureServices {}

const NOTHING = z.strictObject({});

/** Tokens that are limited to no tenant share one slice of the thread. */
const sliceOwnerOf = ({ tenantId }: Operator) => tenantId ?? "operators";

/** Infers what `z.input` gives. From the second parameter of `ZodType`, the input of an object is inferred as `any`. */
type Accepting<Input> = { _zod: { input: Input } };

/** `Query` and `Body` are what the handler gets, and their inputs are what the caller sends. */
interface Spec<Query, Body, Reply, QueryInput = unknown, BodyInput = unknown> {
  summary: string;
  /** The roles that may call it besides `admin`, and those that `rolesOf` adds. */
  alsoFor?: Role[];
  query?: z.ZodObject & z.ZodType<Query> & Accepting<QueryInput>;
  body?: z.ZodType<Body> & Accepting<BodyInput>;
  maxBodyBytes?: number;
  /** Without a reply schema, the route answers 204. */
  reply?: z.ZodType<Reply>;
  /** The route answers 201 and accepts an Idempotency-Key. */
  creates?: true;
}

interface Input<Route, Query, Body> {
  params: Record<ParamsOf<Route>, string>;
  query: Query;
  body: Body;
  operator: Operator;
  origin: Origin;
}

/**
 * Declares each route once, for the router, validation, the OpenAPI document and the client. The client can call a
 * route only if the function that declares it returns its `Endpoint`.
 */
export class Api {
  constructor(
    private readonly app: AdminApp,
    private readonly authenticate: MiddlewareHandler,
    private readonly logins: LoginRoutes,
    readonly services: AdminServices,
    /** The portal gets only the routes that an owner may call. */
    readonly audience: Audience,
  ) {}

  route<Route extends RouteName, Query, Body, Reply = void, QueryInput = undefined, BodyInput = undefined>(
    route: Route,
    spec: Spec<Query, Body, Reply, QueryInput, BodyInput>,
    handle: (input: Input<Route, Query, Body>) => Promise<NoInfer<Reply>>,
  ): Endpoint<Route, "json", QueryOf<QueryInput, Query>, BodyInput, Reply> {
    const status = spec.creates ? 201 : 200;
    this.#add(route, spec, "application/json", async (input, context) => {
      const reply = await handle(input);
      if (!spec.reply) return context.body(null, 204);
      return inSlice(sliceOwnerOf(input.operator), () => context.json(reply as object, status));
    });
    return { name: route, kind: "json" };
  }

  /** Declares a route that streams a text file. An error in mid-stream breaks the connection. */
  download<Route extends `GET /${string}`>(
    route: Route,
    spec: Pick<Spec<object, object, string>, "summary" | "alsoFor"> & { type: string },
    handle: (input: Input<Route, object, object>) => Promise<Download>,
  ): Endpoint<Route, "download", undefined, undefined, string> {
    this.#add<Route, object, object>(route, { ...spec, reply: z.string() }, spec.type, async (input, context) => {
      const logFailure = (error: unknown) => problemOf(error, context, this.services.log);
      await answerDownload(context.env.outgoing, spec.type, await handle(input), logFailure);
      return RESPONSE_ALREADY_SENT;
    });
    return { name: route, kind: "download" };
  }

  /**
   * Declares a long-running route. Its handler reports progress, and is aborted if the caller disconnects or the server
   * stops.
   */
  work<Route extends `POST /${string}`, Query, Body, Reply, QueryInput = undefined, BodyInput = undefined>(
    route: Route,
    spec: Spec<Query, Body, Reply, QueryInput, BodyInput> & { reply: z.ZodType<Reply> },
    handle: (input: Input<Route, Query, Body> & Watcher) => Promise<NoInfer<Reply>>,
  ): Endpoint<Route, "work", QueryOf<QueryInput, Query>, BodyInput, Reply> {
    const { stopping, log } = this.services;
    this.#add(route, { ...spec, reply: workLineOf(spec.reply) }, WORK_TYPE, async (input, context) => {
      await answerWork(
        context.env.outgoing,
        stopping,
        (watcher) => handle({ ...input, ...watcher }),
        (error) => problemOf(error, context, log),
      );
      return RESPONSE_ALREADY_SENT;
    });
    return { name: route, kind: "work" };
  }

  /** Declares a way into the portal for a browser that has no login yet. Like `/login`, it is not in the document. */
  anonymous<Route extends `POST /login/${string}`, Body, BodyInput, Reply>(
    route: Route,
    body: z.ZodType<Body> & Accepting<BodyInput>,
    handle: (call: AnonymousCall & { body: Body }) => Promise<Reply>,
  ): Endpoint<Route, "json", undefined, BodyInput, Reply> {
    if (this.audience === "portal") {
      this.app.post(PREFIX + route.slice("POST ".length), async (context) => {
        const call = this.logins.anonymousCall(context);
        const reply = await handle({ ...call, body: await readBody(context.env.incoming, body) });
        return reply === undefined ? context.body(null, 204) : context.json(reply as object);
      });
    }
    return { name: route, kind: "json" };
  }

  /** Text at a path that another tool expects: outside `PREFIX`, the OpenAPI document and the client. */
  unversioned(
    path: `/${string}`,
    { alsoFor, type }: { alsoFor: Role[]; type: string },
    handle: () => Promise<string>,
  ): void {
    if (this.audience === "portal") return;
    this.app.get(path, this.authenticate, async (context) => {
      checkRole(context.var.operator, ["admin", ...alsoFor]);
      await checkTenant(this.services.db.reader, context.var.operator, {});
      return context.body(await handle(), 200, { "content-type": type });
    });
  }

  #add<Route extends string, Query, Body>(
    route: Route,
    spec: Spec<Query, Body, unknown>,
    replyType: string,
    answer: (input: Input<Route, Query, Body>, context: Context<AdminEnv>) => Promise<Response>,
  ): void {
    const [method = "", path = ""] = route.split(" ");
    const roles = rolesOf(route, spec.alsoFor);
    if (this.audience === "portal" && !roles.includes("owner")) return;
    this.#document(method, path, spec, replyType, roles);
    this.app.on(method, PREFIX + path.replace(/\{(\w+)\}/g, ":$1"), async (context) => {
      const { req } = context;
      const { operator } = context.var;
      const params = readParams(req);
      checkRole(operator, roles);
      const query = readQuery(req, (spec.query ?? NOTHING) as z.ZodType<Query>);
      const reading = readBody(
        context.env.incoming,
        (spec.body ?? NOTHING) as z.ZodType<Body>,
        spec.maxBodyBytes,
        sliceOwnerOf(operator),
      );
      // Checked after the body is read, since a caller could delay its body until the name belongs to another tenant.
      const body = await reading.finally(() => checkTenant(this.services.db.reader, operator, params));
      await checkStanding(this.services.db.reader, operator, route);
      const origin = {
        actor: operator.actor,
        isTenant: isCustomer(operator),
        receipt: spec.creates && receiptOf(req, operator.actor, body),
      };
      const input = { params, query, body, operator, origin } as Input<Route, Query, Body>;
      return inSlice(sliceOwnerOf(operator), () => answer(input, context));
    });
  }

  #document(
    method: string,
    path: string,
    { summary, query, body, reply, creates }: Spec<unknown, unknown, unknown>,
    replyType: string,
    roles: Role[],
  ): void {
    const params = Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]));
    this.app.openAPIRegistry.registerPath({
      method: method.toLowerCase() as "get",
      path: PREFIX + path,
      summary,
      "x-roles": tokenRolesIn(roles),
      request: {
        params: z.object(params),
        query,
        headers: creates && z.object({ "Idempotency-Key": z.string().optional() }),
        body: body && { required: true, content: { "application/json": { schema: body } } },
      },
      responses: {
        ...(reply
          ? { [creates ? 201 : 200]: { description: summary, content: { [replyType]: { schema: reply } } } }
          : { 204: { description: "Done" } }),
        default: { description: "An error", content: { "application/problem+json": { schema: Problem } } },
      },
    });
  }
}
