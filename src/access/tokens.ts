import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { randomId } from "../base/ids.ts";
import type { Origin } from "../kernel/committer.ts";
import type { Db } from "../kernel/connect.ts";
import { readFact, settleFact } from "../kernel/facts.ts";
import { SERVICE_ID } from "../kernel/scopes.ts";
import { Recent } from "./recent.ts";
import { confirmedReader } from "./revocations.ts";
import { type Token, tokenByHash } from "./token-queries.ts";
import type { Vault } from "./vault.ts";

/** Who holds an admin token. `actor` names them in the audit log. */
export interface Operator extends Pick<Token, "tenantId"> {
  actor: string;
  /** The first admin token has none, nor has a login with an S3 key. */
  tokenId?: string;
  /** `tenant` is no token's role. It is that of a login with an S3 key, which only reads. */
  role: Token["role"] | "tenant";
}

/** Whether the caller is a tenant's own person, and not the operator or one of its programs. */
export const isCustomer = ({ role }: Pick<Operator, "role">): boolean => role === "owner" || role === "tenant";

const FIRST_OPERATOR: Operator = { actor: "admin", role: "admin", tenantId: null };

export const newToken = () => `plimsoll_${randomBytes(24).toString("hex")}`;

/** The bearer tokens of the admin API. Only their hashes are kept. */
export class Tokens {
  /** Read again and again, since another replica may start with a new token. */
  readonly #firstSha256: Recent<string | null>;
  readonly #byHash: Recent<Token | undefined>;

  constructor(
    private readonly db: Db,
    private readonly vault: Vault,
  ) {
    this.#firstSha256 = new Recent(async () => readFact(await confirmedReader(db), "adminTokenHash"));
    this.#byHash = new Recent(async (sha256) => tokenByHash(await confirmedReader(db), sha256));
  }

  /**
   * Sets the first admin token. A configured one replaces the stored one. Otherwise the first start makes one and
   * returns it.
   */
  async settleFirst(configured: string | undefined): Promise<string | undefined> {
    const token = configured ?? newToken();
    const offered = hash("sha256", token);
    if (configured)
      await this.db.committer.submit("setFirstToken", SERVICE_ID, { name: "adminTokenHash", value: offered });
    const standing = configured ? offered : await settleFact(this.db, "adminTokenHash", offered);
    return !configured && standing === offered ? token : undefined;
  }

  find(token: string, mayLookUp: boolean): Promise<Operator | undefined> {
    return this.findByHash(hash("sha256", token), mayLookUp);
  }

  async findByHash(sha256: string, mayLookUp: boolean): Promise<Operator | undefined> {
    const first = await this.#firstSha256.get("");
    if (first && timingSafeEqual(Buffer.from(sha256), Buffer.from(first))) return FIRST_OPERATOR;
    const found = await this.#byHash.find(sha256, mayLookUp);
    return (
      found && {
        actor: `${found.name} (${found.tokenId})`,
        tokenId: found.tokenId,
        role: found.role,
        tenantId: found.tenantId,
      }
    );
  }

  async create(
    terms: Pick<Token, "name" | "role" | "tenantId" | "tenantName">,
    origin: Origin,
  ): Promise<Token & { token: string }> {
    const [tokenId, token] = [randomId(), newToken()];
    const input = {
      ...terms,
      email: null,
      tokenId,
      sha256: hash("sha256", token),
      sealedToken: this.vault.seal(token, tokenId),
    };
    // A repeated request is answered with the token that its first try made.
    const made = await this.db.committer.submit("createToken", SERVICE_ID, input, origin);
    return { ...made, token: this.vault.open(made.sealedToken, made.tokenId) };
  }

  async revoke(tokenId: string, origin: Origin): Promise<void> {
    const { sha256 } = await this.db.committer.submit(
      "deleteToken",
      SERVICE_ID,
      { tokenId },
      { ...origin, revokes: true },
    );
    this.forget(sha256);
  }

  /** This process then refuses a revoked token at once. The others do within a second. */
  forget(sha256: string): void {
    this.#byHash.forget(sha256);
  }
}
