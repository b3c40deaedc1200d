import { randomBytes } from "node:crypto";
import type { Clock } from "../base/clock.ts";
import { PlimsollError } from "../base/errors.ts";
import type { Invalidations } from "../base/invalidations.ts";
import { type Credentials, SigningKey } from "../base/sigv4.ts";
import type { Origin } from "../kernel/committer.ts";
import { COUNTING_READS } from "../kernel/committer.ts";
import type { Db } from "../kernel/connect.ts";
import type { KeyChange, KeyTerms } from "./key-commands.ts";
import { findAccessKey } from "./key-queries.ts";
import { hasKeyExpired } from "./keys.ts";
import { Recent } from "./recent.ts";
import { confirmedReader } from "./revocations.ts";
import type { AccessKey, KeyScope } from "./rows.ts";
import { tokenById } from "./tables.ts";
import type { Vault } from "./vault.ts";

const LAST_USED_PRECISION_MS = 15 * 60_000;
/** No stored key's id has a colon. */
const LINK_PREFIX = "link:";
const LINK_KEY_ID = /^link:(?<tenantId>[0-9a-f]{16})(?::(?<tokenId>[0-9a-f]{16}))?$/;

/** The holder of an S3 access key. */
export class Caller {
  #signingKey: SigningKey | undefined;

  constructor(
    readonly tenantId: string,
    readonly credentials: Credentials,
    readonly scope: KeyScope | null,
    public lastUsedAtMs: number,
    readonly expiresAtMs: number | null = null,
  ) {}

  signingKey(scope: string): SigningKey {
    if (this.#signingKey?.scope !== scope) this.#signingKey = new SigningKey(this.credentials.secretAccessKey, scope);
    return this.#signingKey;
  }
}

/** Tenants' S3 access keys. */
export class Keyring {
  readonly #callers: Recent<Caller | undefined>;

  constructor(
    private readonly db: Db,
    private readonly vault: Vault,
    private readonly clock: Clock,
    invalidations: Invalidations,
  ) {
    this.#callers = new Recent((accessKeyId) => this.#load(accessKeyId), invalidations);
  }

  /** Every signature is checked through this, so an expired key stops in requests, presigned URLs and forms alike. */
  async find(accessKeyId: string, mayLookUp: boolean): Promise<Caller | undefined> {
    const { tenantId, tokenId } = LINK_KEY_ID.exec(accessKeyId)?.groups ?? {};
    if (tenantId && !tokenId) return this.#linkCaller(tenantId);
    const caller = await this.#callers.find(accessKeyId, mayLookUp);
    if (caller?.expiresAtMs && hasKeyExpired(caller, this.clock.checkedMs()))
      throw new PlimsollError(
        "InvalidAccessKeyId",
        "The access key has expired. Use another, or have its expiry moved.",
      );
    return caller;
  }

  /**
   * A read-only key that every tenant has without a row. It signs download URLs, and its secret never leaves the gateway.
   * With `tokenId` it is that owner's, and lasts only as long as the token.
   */
  linkCredentials(tenantId: string, tokenId?: string): Credentials {
    const signer = tokenId ? `${tenantId}:${tokenId}` : tenantId;
    return { accessKeyId: LINK_PREFIX + signer, secretAccessKey: this.vault.sign("link", signer) };
  }

  #linkCaller(tenantId: string, tokenId?: string): Caller {
    return new Caller(tenantId, this.linkCredentials(tenantId, tokenId), { actions: ["read"] }, Infinity);
  }

  /** Called for each request that a key has signed. It seldom writes, and no request waits for it. */
  noteUse(caller: Caller): void {
    const nowMs = this.clock.checkedMs();
    const staleAtMs = nowMs - LAST_USED_PRECISION_MS;
    if (caller.lastUsedAtMs > staleAtMs) return;
    caller.lastUsedAtMs = nowMs;
    const use = { accessKeyId: caller.credentials.accessKeyId, atMs: nowMs, staleAtMs };
    this.db.committer.submit("recordKeyUse", caller.tenantId, use, COUNTING_READS).catch(() => {});
  }

  /** Makes a new key, or imports the given one. */
  async create(
    tenantId: string,
    given: Credentials | undefined,
    terms: KeyTerms | null,
    origin: Origin,
  ): Promise<Credentials> {
    const { accessKeyId, secretAccessKey } = given ?? {
      accessKeyId: `PL${randomBytes(9).toString("hex").toUpperCase()}`,
      secretAccessKey: randomBytes(20).toString("hex"),
    };
    const sealedSecret = this.vault.seal(secretAccessKey, accessKeyId);
    // A repeated request is answered with the key that its first try made.
    const key = await this.db.committer.submit(
      "createAccessKey",
      tenantId,
      { accessKeyId, sealedSecret, ...terms, isByOwner: origin.isTenant },
      origin,
    );
    this.#callers.forget(key.accessKeyId);
    return { accessKeyId: key.accessKeyId, secretAccessKey: this.vault.open(key.sealedSecret, key.accessKeyId) };
  }

  async update(tenantId: string, accessKeyId: string, change: KeyChange, origin: Origin): Promise<AccessKey> {
    const key = await this.db.committer.submit("updateAccessKey", tenantId, { accessKeyId, ...change }, origin);
    this.#callers.forget(accessKeyId);
    return key;
  }

  async revoke(tenantId: string, accessKeyId: string, origin: Origin): Promise<void> {
    await this.db.committer.submit("deleteAccessKey", tenantId, { accessKeyId }, { ...origin, revokes: true });
    this.#callers.forget(accessKeyId);
  }

  async #load(accessKeyId: string): Promise<Caller | undefined> {
    const reader = await confirmedReader(this.db);
    const { tenantId, tokenId } = LINK_KEY_ID.exec(accessKeyId)?.groups ?? {};
    if (tenantId && tokenId) {
      const token = (await reader.lookUp(tokenById, [{ tokenId }]))[0]?.[0];
      return token?.tenantId === tenantId ? this.#linkCaller(tenantId, tokenId) : undefined;
    }
    const key = await findAccessKey(reader, accessKeyId);
    if (!key) return undefined;
    const credentials = { accessKeyId, secretAccessKey: this.vault.open(key.sealedSecret, accessKeyId) };
    return new Caller(key.tenantId, credentials, key.scope, key.lastUsedAtMs ?? 0, key.expiresAtMs);
  }
}
