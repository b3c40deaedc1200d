import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import type { Db } from "../db/connect.ts";
import { replaceFact, settleFact } from "../db/queries/deployment.ts";

/** The first operator's bearer token. Only its hash is kept. */
export class AdminToken {
  #sha256: Buffer | undefined;

  constructor(private readonly db: Db) {}

  /** A configured token replaces the stored one. Otherwise the first start makes one, and returns it this once. */
  async settle(configured: string | undefined): Promise<string | undefined> {
    const token = configured ?? `plimsoll_${randomBytes(24).toString("hex")}`;
    const offered = hash("sha256", token);
    if (configured) await replaceFact(this.db, "adminTokenHash", offered);
    const standing = configured ? offered : await settleFact(this.db, "adminTokenHash", offered);
    this.#sha256 = Buffer.from(standing, "hex");
    return !configured && standing === offered ? token : undefined;
  }

  matches(token: string): boolean {
    return this.#sha256 !== undefined && timingSafeEqual(hash("sha256", token, "buffer"), this.#sha256);
  }
}
