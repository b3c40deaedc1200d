import { hash, timingSafeEqual } from "node:crypto";
import { tenantById } from "../accounts/queries.ts";
import { PlimsollError } from "../base/errors.ts";
import { randomId } from "../base/ids.ts";
import type { Credentials } from "../base/sigv4.ts";
import { UNHURRIED } from "../kernel/committer.ts";
import type { Db } from "../kernel/connect.ts";
import { SERVICE_ID } from "../kernel/scopes.ts";
import { findAccessKey } from "./key-queries.ts";
import { hasKeyExpired } from "./keys.ts";
import { expiredLogins, findLogin } from "./login-queries.ts";
import { confirmedReader } from "./revocations.ts";
import type { Login } from "./rows.ts";
import type { Operator, Tokens } from "./tokens.ts";
import type { Vault } from "./vault.ts";

export const LOGIN_SECONDS = 12 * 3600;
export const MAX_LOGINS_PER_CREDENTIAL = 50;

export type Credential = { token: string } | Credentials;

/**
 * A browser must send both values. Cookies ignore ports, so the S3 listener could have set or read the cookie alone.
 */
export interface Proof {
  cookie: string;
  csrfToken: string;
}

export interface ActiveLogin {
  loginId: string;
  operator: Operator;
  expiresAtMs: number;
}

/** Why a login has ended. */
export type Ending = "expired" | "revoked" | "deleted" | "closed";

type LoginOrigin = Pick<Login, "credentialSha256" | "accessKeyId">;

const sha256 = (text: string) => hash("sha256", text);

/** A secret is encrypted differently each time, so importing a revoked key again does not revive its logins. */
export const loginDigestOf = ({ sealedSecret }: { sealedSecret: string }): string => sha256(sealedSecret);

/** Logins to the console. Each ends when the token or key that it was made with is revoked. */
export class Logins {
  constructor(
    private readonly db: Db,
    private readonly tokens: Tokens,
    private readonly vault: Vault,
    /** Anyone else's credential or login counts as wrong. */
    private readonly admits: (operator: Operator) => boolean,
  ) {}

  /** Resolves to nothing if the credential is wrong. */
  async start(credential: Credential, mayLookUp: boolean): Promise<(ActiveLogin & Proof) | undefined> {
    const source =
      "token" in credential
        ? { credentialSha256: sha256(credential.token), accessKeyId: null }
        : mayLookUp && (await this.#checkKey(credential));
    return source ? this.#start(source, mayLookUp) : undefined;
  }

  /** For the holder of a token who has proved that in another way. */
  startAs(tokenSha256: string): Promise<(ActiveLogin & Proof) | undefined> {
    return this.#start({ credentialSha256: tokenSha256, accessKeyId: null }, true);
  }

  async #start(source: LoginOrigin, mayLookUp: boolean): Promise<(ActiveLogin & Proof) | undefined> {
    const operator = await this.#holderOf(source, mayLookUp);
    if (!operator || !this.admits(operator) || (await this.#isOfDeletedTenant(operator))) return undefined;

    const nowMs = await this.db.reader.nowMs();
    const expiresAtMs = nowMs + LOGIN_SECONDS * 1000;
    // The id holds the expiry, which can then be told when the row and the cookie are both gone.
    const login = { loginId: `${randomId()}_${expiresAtMs}`, expiresAtMs };
    const { committer } = this.db;
    // An operator must be able to log in, and revoke, while the store is down.
    await Promise.all([
      committer.submit("deleteRows", SERVICE_ID, expiredLogins(nowMs), UNHURRIED),
      committer.submit(
        "startLogin",
        SERVICE_ID,
        {
          login: { ...login, ...source },
          maxLogins: MAX_LOGINS_PER_CREDENTIAL,
        },
        { journalWithinMs: 0 },
      ),
    ]);
    const cookie = this.vault.sign("login", login.loginId);
    return { ...login, operator, cookie, csrfToken: this.vault.sign("csrf", login.loginId) };
  }

  /** A forged proof costs no look-up, and finds nothing. */
  async find({ cookie, csrfToken }: Proof): Promise<ActiveLogin | Ending | undefined> {
    const loginId = this.vault.verify("csrf", csrfToken);
    if (loginId === undefined) return undefined;
    const [login, nowMs] = await Promise.all([findLogin(this.db.reader, loginId), this.db.reader.nowMs()]);
    if ((login?.expiresAtMs ?? Number(loginId.split("_")[1])) <= nowMs) return "expired";
    if (!login || this.vault.verify("login", cookie) !== loginId) return "closed";
    const operator = await this.#holderOf(login, true);
    if (!operator) return "revoked";
    if (!this.admits(operator)) return undefined;
    return (await this.#isOfDeletedTenant(operator))
      ? "deleted"
      : { loginId, operator, expiresAtMs: login.expiresAtMs };
  }

  /** A tenant's keys go with it, but its tokens stay until it is purged. */
  async #isOfDeletedTenant({ tenantId }: Operator): Promise<boolean> {
    return tenantId !== null && !(await tenantById(this.db.reader, tenantId))?.live;
  }

  async end(loginId: string): Promise<void> {
    await this.db.committer.submit("endLogin", SERVICE_ID, { loginId }, { revokes: true });
  }

  async #checkKey({ accessKeyId, secretAccessKey }: Credentials): Promise<LoginOrigin | undefined> {
    const key = await findAccessKey(this.db.reader, accessKeyId);
    if (!key) return undefined;
    const secret = this.vault.open(key.sealedSecret, accessKeyId);
    if (!timingSafeEqual(Buffer.from(sha256(secret)), Buffer.from(sha256(secretAccessKey)))) return undefined;
    if (hasKeyExpired(key, await this.db.reader.nowMs()))
      throw new PlimsollError("AccessDenied", "This key has expired. Use another.");
    if (key.scope) {
      throw new PlimsollError(
        "AccessDenied",
        "This key is limited to some buckets, prefixes or actions, and the console shows the whole tenant. Use a key without limits.",
      );
    }
    return { credentialSha256: loginDigestOf(key), accessKeyId };
  }

  async #holderOf({ credentialSha256, accessKeyId }: LoginOrigin, mayLookUp: boolean): Promise<Operator | undefined> {
    if (accessKeyId === null) return this.tokens.findByHash(credentialSha256, mayLookUp);
    const key = await findAccessKey(await confirmedReader(this.db), accessKeyId);
    if (!key || loginDigestOf(key) !== credentialSha256) return undefined;
    if (hasKeyExpired(key, await this.db.reader.nowMs())) return undefined;
    return { actor: accessKeyId, role: "tenant", tenantId: key.tenantId };
  }
}
