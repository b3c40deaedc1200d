import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { type Credentials, SigningKey } from "../base/sigv4.ts";
import type { Origin } from "../db/committer.ts";
import type { Db } from "../db/connect.ts";
import { findAccessKey } from "../db/queries/accounts.ts";
import type { Vault } from "./vault.ts";

/** A revoked key must stop working on every replica within a second. */
const TRUST_MS = 750;
const MAX_CACHED_KEYS = 20_000;

/** The holder of an S3 access key. */
export class Caller {
  #signingKey: SigningKey | undefined;

  constructor(
    readonly tenantId: string,
    readonly secretAccessKey: string,
  ) {}

  signingKey(scope: string): SigningKey {
    if (this.#signingKey?.scope !== scope) this.#signingKey = new SigningKey(this.secretAccessKey, scope);
    return this.#signingKey;
  }
}

/** Tenants' S3 access keys. */
export class Keyring {
  /** An entry ages from the moment it is asked for, however long the database then takes. */
  readonly #callers = new LRUCache<string, Promise<Caller | undefined>>({
    max: MAX_CACHED_KEYS,
    ttl: TRUST_MS,
    ttlResolution: 0,
  });

  constructor(
    private readonly db: Db,
    private readonly vault: Vault,
  ) {}

  find(accessKeyId: string): Promise<Caller | undefined> {
    let caller = this.#callers.get(accessKeyId);
    if (!caller) {
      caller = this.#load(accessKeyId);
      this.#callers.set(accessKeyId, caller);
    }
    return caller;
  }

  /** Makes a new key, or imports the given one. */
  async create(tenantId: string, given: Credentials | undefined, origin: Origin): Promise<Credentials> {
    const { accessKeyId, secretAccessKey } = given ?? {
      accessKeyId: `PL${randomBytes(9).toString("hex").toUpperCase()}`,
      secretAccessKey: randomBytes(20).toString("hex"),
    };
    const sealedSecret = this.vault.seal(secretAccessKey, accessKeyId);
    // A repeated request is answered with the key that its first try made.
    const key = await this.db.committer.submit("createAccessKey", tenantId, { accessKeyId, sealedSecret }, origin);
    this.#callers.delete(key.accessKeyId);
    return { accessKeyId: key.accessKeyId, secretAccessKey: this.vault.open(key.sealedSecret, key.accessKeyId) };
  }

  async revoke(tenantId: string, accessKeyId: string, origin: Origin): Promise<void> {
    await this.db.committer.submit("deleteAccessKey", tenantId, { accessKeyId }, origin);
    this.#callers.delete(accessKeyId);
  }

  async #load(accessKeyId: string): Promise<Caller | undefined> {
    try {
      const key = await findAccessKey(this.db.reader, accessKeyId);
      if (key) return new Caller(key.tenantId, this.vault.open(key.sealedSecret, accessKeyId));
    } catch (error) {
      this.#callers.delete(accessKeyId);
      throw error;
    }
    // A key that another replica has just made must work at once.
    this.#callers.delete(accessKeyId);
    return undefined;
  }
}
