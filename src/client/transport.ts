import type { Problem, Progress, WorkLine } from "../api/schemas.ts";
import type { Arguments, InputOf, ItemOf, ListRoute, Page, ReplyOf, RouteOf } from "./routes.ts";

/** The admin API's refusal. `code` is stable; the message is for people. */
export class AdminError extends Error {
  override readonly name = "AdminError";
  /** These five come with `QuotaExceeded`: which limit refused, its value, what counts against it, and what was asked. */
  declare readonly scope: Problem["scope"];
  declare readonly limit: string | undefined;
  declare readonly limitValue: number | undefined;
  declare readonly used: number | undefined;
  declare readonly asked: number | undefined;

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface ClientOptions {
  /** The admin listener, such as `http://127.0.0.1:9001`. */
  url: string;
  token: string;
}

/** For the console, whose login is a cookie and this token. */
export interface LoginOptions {
  url: string;
  csrfToken: string;
}

export interface CreateOptions {
  /** A repeat with the same key creates nothing, and gets the first answer. */
  idempotencyKey?: string;
}

export interface WorkOptions {
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Stops the work, on the server too. */
  signal?: AbortSignal | undefined;
}

/** What a call sends, whatever its route. A query parameter that is undefined is left out. */
interface Input {
  params?: Record<string, string>;
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
}

/** A request whose path has its parameters filled in. */
interface Prepared extends Omit<Input, "params"> {
  method: string;
  path: string;
}

/** URL parsing removes `.` and `..` segments, so asking for the usage of tenant `..` would return everyone's. */
function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new RangeError(`"${name}" is not a name.`);
  return encodeURIComponent(name);
}

function prepare(route: string, input: unknown = {}): Prepared {
  const { params, query, body } = input as Input;
  const [method = "", path = ""] = route.split(" ");
  return { method, path: path.replace(/\{(\w+)\}/g, (_, name) => segment(params?.[name] ?? "")), query, body };
}

function searchOf(query: Input["query"] = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return `?${search}`.replace(/\?$/, "");
}

const errorOf = ({ title: _, status, code, detail, ...figures }: Problem) =>
  Object.assign(new AdminError(status, code, detail), figures);

/**
 * How every part of the client reaches the server. Each call names a route, and is checked against its declaration.
 * These methods are left out of the published types, which would otherwise import all of the server's.
 */
export class Transport {
  readonly #base: string;
  readonly #credential: Record<string, string>;

  constructor({ url, ...given }: ClientOptions | LoginOptions) {
    this.#base = `${url.replace(/\/+$/, "")}/admin/v1`;
    this.#credential =
      "csrfToken" in given ? { "x-csrf-token": given.csrfToken } : { authorization: `Bearer ${given.token}` };
  }

  /** @internal */
  call<Route extends RouteOf<"json">, Given extends InputOf<Route>>(
    route: Route,
    ...[input, options]: Arguments<Route, Given, CreateOptions>
  ): Promise<ReplyOf<Route>> {
    return this.#json(prepare(route, input), options);
  }

  /** @internal Fetches its pages as it goes. */
  list<Route extends ListRoute, Given extends InputOf<Route>>(
    route: Route,
    ...[input]: Arguments<Route, Given, never>
  ): AsyncIterable<ItemOf<Route>> {
    return this.#items(prepare(route, input));
  }

  /** @internal A long call, whose reply is a line of JSON for each report of progress, and then one for its outcome. */
  work<Route extends RouteOf<"work">, Given extends InputOf<Route>>(
    route: Route,
    ...[input, options]: Arguments<Route, Given, WorkOptions>
  ): Promise<ReplyOf<Route>> {
    return this.#result(prepare(route, input), options);
  }

  /** @internal A file of the media type `type`, whose body streams. */
  download<Route extends RouteOf<"download">, Given extends InputOf<Route>>(
    route: Route,
    type: string,
    ...[input]: Arguments<Route, Given, never>
  ): Promise<Response> {
    return this.#send(prepare(route, input), type);
  }

  async #json<Reply>(request: Prepared, options?: CreateOptions): Promise<Reply> {
    const response = await this.#send(request, "application/json", options);
    return (response.status === 204 ? undefined : await response.json()) as Reply;
  }

  async *#items<Item>(request: Prepared): AsyncIterable<Item> {
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page: Page<Item> = await this.#json({ ...request, query: { ...request.query, cursor } });
      yield* page.items;
      cursor = page.next;
    }
  }

  async #result<Result>(request: Prepared, options: WorkOptions = {}): Promise<Result> {
    const response = await this.#send(request, "application/x-ndjson", options);
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    const interrupted = (why: string) =>
      new AdminError(response.status, "Interrupted", `${why} before the work was done. Run it again.`);
    const next = () =>
      reader?.read().catch((error) => {
        throw options.signal?.aborted ? error : interrupted("The connection to the server was lost");
      });
    let partial = "";
    for (let read = await next(); read?.done === false; read = await next()) {
      const texts = read.value.split("\n");
      texts[0] = partial + texts[0];
      partial = texts.pop() ?? "";
      for (const text of texts) {
        const line: WorkLine<Result> = JSON.parse(text);
        if ("result" in line) return line.result;
        if ("problem" in line) throw errorOf(line.problem);
        options.onProgress?.(line.progress);
      }
    }
    throw interrupted("The server stopped");
  }

  /** Resolves to a reply of the media type `type`, or to an empty one. */
  async #send(
    { method, path, query, body }: Prepared,
    type: string,
    { idempotencyKey, signal }: CreateOptions & WorkOptions = {},
  ): Promise<Response> {
    const response = await fetch(this.#base + path + searchOf(query), {
      method,
      headers: {
        ...this.#credential,
        "content-type": "application/json",
        ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
      },
      body: body && JSON.stringify(body, refuseNonFinite),
      signal,
    });
    if (response.status === 204) return response;
    if (!response.headers.get("content-type")?.startsWith(response.ok ? type : "application/problem+json")) {
      await response.body?.cancel();
      throw new AdminError(
        response.status,
        "NotAdminApi",
        `${this.#base} answered ${response.status}, and not as Plimsoll's admin API does. Check the port.`,
      );
    }
    if (response.ok) return response;
    throw errorOf((await response.json()) as Problem);
  }
}

/** JSON would write NaN as null, which as a limit means "none". */
function refuseNonFinite(name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value))
    throw new RangeError(`${name} is ${value}, not a number that can be sent.`);
  return value;
}
