import type * as api from "../admin/schemas.ts";

export type {
  AccessKey,
  AuditRow,
  Bucket,
  BucketQuota,
  BucketStats,
  Budget,
  Credentials,
  Download,
  EffectiveQuota,
  Grant,
  IssuedGrant,
  IssuedSlot,
  IssuedToken,
  Maintenance,
  NewAccessKey,
  NewDownload,
  NewGrant,
  NewSlot,
  NewTenant,
  NewToken,
  Plan,
  PlanTerms,
  Slot,
  StoredObject,
  Tenant,
  TenantChange,
  TenantQuota,
  TenantStats,
  Token,
  UsageRow,
} from "../admin/schemas.ts";

/** The admin API's refusal. `code` is stable; the message is for people. */
export class AdminError extends Error {
  override readonly name = "AdminError";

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

export interface CreateOptions {
  /** A repeat with the same key creates nothing, and gets the first answer. */
  idempotencyKey?: string;
}

/** Days are `YYYY-MM-DD` in UTC, and inclusive. */
export interface UsageFilter {
  tenant?: string | undefined;
  bucket?: string | undefined;
  start?: string | undefined;
  end?: string | undefined;
}

/** A URL drops the segments `.` and `..`, so the usage of the tenant `..` would be everyone's. */
function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new RangeError(`"${name}" is not a name.`);
  return encodeURIComponent(name);
}

const ofTenant = (name: string) => `/tenants/${segment(name)}`;
const ofBucket = (name: string) => `/buckets/${segment(name)}`;

/** The typed client of the admin API. A list is an async iterable, which fetches its pages as it goes. */
export class PlimsollClient {
  readonly #base: string;
  readonly #token: string;

  constructor({ url, token }: ClientOptions) {
    this.#base = `${url.replace(/\/+$/, "")}/admin/v1`;
    this.#token = token;
  }

  readonly tenants = {
    create: (tenant: api.NewTenant, options?: CreateOptions) =>
      this.#send<api.Tenant>("POST", "/tenants", tenant, options),
    list: () => this.#list<api.Tenant>("/tenants"),
    get: (name: string) => this.#send<api.Tenant>("GET", ofTenant(name)),
    update: (name: string, change: api.TenantChange) => this.#send<api.Tenant>("PATCH", ofTenant(name), change),
    delete: (name: string) => this.#send<void>("DELETE", ofTenant(name)),
    budget: (name: string) => this.#send<api.Budget>("GET", `${ofTenant(name)}/budget`),
  };

  readonly keys = {
    /** `key` may limit it to buckets, prefixes and actions, and may give a pair to import. */
    create: (tenant: string, key: api.NewAccessKey = {}, options?: CreateOptions) =>
      this.#send<api.Credentials>("POST", `${ofTenant(tenant)}/keys`, key, options),
    list: (tenant: string) => this.#list<api.AccessKey>(`${ofTenant(tenant)}/keys`),
    revoke: (tenant: string, accessKeyId: string) =>
      this.#send<void>("DELETE", `${ofTenant(tenant)}/keys/${segment(accessKeyId)}`),
  };

  readonly buckets = {
    create: (tenant: string, name: string, options?: CreateOptions) =>
      this.#send<api.Bucket>("POST", `${ofTenant(tenant)}/buckets`, { name }, options),
    list: (tenant?: string) => this.#list<api.Bucket>(`${tenant === undefined ? "" : ofTenant(tenant)}/buckets`),
    get: (name: string) => this.#send<api.Bucket>("GET", ofBucket(name)),
    delete: (name: string) => this.#send<void>("DELETE", ofBucket(name)),
  };

  readonly slots = {
    /** Charges the quota now. Send the file to the slot's `url`, with its `method` and `headers`, and then complete it. */
    create: (bucket: string, slot: api.NewSlot, options?: CreateOptions) =>
      this.#send<api.IssuedSlot>("POST", `${ofBucket(bucket)}/slots`, slot, options),
    get: (id: string) => this.#send<api.Slot>("GET", `/slots/${segment(id)}`),
    complete: (id: string) => this.#send<api.Slot>("POST", `/slots/${segment(id)}/complete`),
    cancel: (id: string) => this.#send<api.Slot>("DELETE", `/slots/${segment(id)}`),
  };

  readonly objects = {
    list: (bucket: string, prefix = "") => this.#list<api.StoredObject>(`${ofBucket(bucket)}/objects`, { prefix }),
    delete: (bucket: string, key: string) =>
      this.#send<void>("DELETE", `${ofBucket(bucket)}/objects?${new URLSearchParams({ key })}`),
    download: (bucket: string, download: api.NewDownload) =>
      this.#send<api.Download>("POST", `${ofBucket(bucket)}/downloads`, download),
  };

  readonly grants = {
    create: (bucket: string, grant: api.NewGrant, options?: CreateOptions) =>
      this.#send<api.IssuedGrant>("POST", `${ofBucket(bucket)}/grants`, grant, options),
    list: (bucket: string) => this.#list<api.Grant>(`${ofBucket(bucket)}/grants`),
    get: (id: string) => this.#send<api.Grant>("GET", `/grants/${segment(id)}`),
    revoke: (id: string) => this.#send<void>("DELETE", `/grants/${segment(id)}`),
  };

  readonly plans = {
    list: () => this.#list<api.Plan>("/plans"),
    get: (name: string) => this.#send<api.Plan>("GET", `/plans/${segment(name)}`),
    /** Creates a plan, or replaces all of it. */
    put: (name: string, terms: api.PlanTerms) => this.#send<api.Plan>("PUT", `/plans/${segment(name)}`, terms),
    delete: (name: string) => this.#send<void>("DELETE", `/plans/${segment(name)}`),
  };

  readonly tokens = {
    create: (token: api.NewToken, options?: CreateOptions) =>
      this.#send<api.IssuedToken>("POST", "/tokens", token, options),
    list: () => this.#list<api.Token>("/tokens"),
    revoke: (id: string) => this.#send<void>("DELETE", `/tokens/${segment(id)}`),
  };

  readonly tenantQuota = this.#quota<api.TenantQuota>(ofTenant);
  readonly bucketQuota = this.#quota<api.BucketQuota>(ofBucket);

  readonly stats = {
    tenant: (name: string) => this.#send<api.TenantStats>("GET", `${ofTenant(name)}/stats`),
    bucket: (name: string) => this.#send<api.BucketStats>("GET", `${ofBucket(name)}/stats`),
    tenants: () => this.#list<api.TenantStats>("/stats"),
    buckets: (tenant: string) => this.#list<api.BucketStats>(`${ofTenant(tenant)}/buckets/stats`),
  };

  readonly maintenance = {
    list: () => this.#list<api.Maintenance>("/maintenance"),
    resume: (id: string) => this.#send<void>("POST", `/maintenance/${segment(id)}/resume`),
  };

  /** A bucket's rows, or else a tenant's, or else everyone's. */
  usage({ tenant, bucket, start, end }: UsageFilter = {}): AsyncIterable<api.UsageRow> {
    const owner = bucket !== undefined ? ofBucket(bucket) : tenant !== undefined ? ofTenant(tenant) : "";
    return this.#list(`${owner}/usage`, { ...(start !== undefined && { start }), ...(end !== undefined && { end }) });
  }

  audit(): AsyncIterable<api.AuditRow> {
    return this.#list("/audit");
  }

  #quota<Quota>(pathOf: (name: string) => string) {
    return {
      /** Only the limits that were set directly. */
      get: (name: string) => this.#send<Quota>("GET", `${pathOf(name)}/quota`),
      /** The limits in force, with those that come from the plan. */
      effective: (name: string) => this.#send<api.EffectiveQuota<Quota>>("GET", `${pathOf(name)}/quota/effective`),
      /** Limits that are not named are removed. */
      replace: (name: string, limits: Partial<Quota>) => this.#send<Quota>("PUT", `${pathOf(name)}/quota`, limits),
      /** Limits that are not named stay. Null removes one. */
      update: (name: string, limits: Partial<Quota>) => this.#send<Quota>("PATCH", `${pathOf(name)}/quota`, limits),
      remove: (name: string) => this.#send<void>("DELETE", `${pathOf(name)}/quota`),
    };
  }

  async *#list<Item>(path: string, filter: Record<string, string> = {}): AsyncIterable<Item> {
    const query = new URLSearchParams(filter);
    for (;;) {
      const { items, next } = await this.#send<{ items: Item[]; next: string | null }>("GET", `${path}?${query}`);
      yield* items;
      if (next === null) return;
      query.set("cursor", next);
    }
  }

  async #send<Reply>(
    method: string,
    path: string,
    body?: object,
    { idempotencyKey }: CreateOptions = {},
  ): Promise<Reply> {
    const response = await fetch(this.#base + path, {
      method,
      headers: {
        authorization: `Bearer ${this.#token}`,
        "content-type": "application/json",
        ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
      },
      body: body && JSON.stringify(body, refuseNonFinite),
    });
    if (response.status === 204) return undefined as Reply;
    const expectedType = response.ok ? "application/json" : "application/problem+json";
    if (!response.headers.get("content-type")?.startsWith(expectedType)) {
      await response.body?.cancel();
      throw new AdminError(
        response.status,
        "NotAdminApi",
        `${this.#base} answered ${response.status}, and not as Plimsoll's admin API does. Check the port.`,
      );
    }
    const reply = await response.json();
    if (response.ok) return reply as Reply;
    const { code, detail } = reply as api.Problem;
    throw new AdminError(response.status, code, detail);
  }
}

/** JSON would write NaN as null, which as a limit means "none". */
function refuseNonFinite(name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value))
    throw new RangeError(`${name} is ${value}, not a number that can be sent.`);
  return value;
}
