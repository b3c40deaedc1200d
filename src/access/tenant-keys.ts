// Each tenant's key for its encrypted objects. It is made when it is first needed, and never changes.
import { randomBytes } from "node:crypto";
import { PlimsollError } from "../base/errors.ts";
import { type CipherKey, cipherKeyOf, isCustomers } from "../content/encryption/key.ts";
import type { Unsealer } from "../content/originals.ts";
import type { Committer } from "../kernel/committer.ts";
import type { Session } from "../kernel/db/database.ts";
import type { Encryption } from "../ledger/rows/encryption.ts";
import type { Bucket } from "../ledger/rows.ts";
import { Recent } from "./recent.ts";
import { tenantKeyById } from "./tables.ts";
import type { Vault } from "./vault.ts";

const KEY_BYTES = 32;

export const keyOwnerOf = (tenantId: string): string => `objects of ${tenantId}`;

/** Finds the keys of objects that exist. It writes nothing, so an export can use it. */
export class TenantKeyReader {
  protected readonly keys: Recent<Buffer<ArrayBuffer> | undefined>;

  constructor(reader: Session, unsealer: Unsealer) {
    this.keys = new Recent(async (tenantId) => {
      const row = (await reader.lookUp(tenantKeyById, [{ tenantId }]))[0]?.[0];
      return row && Buffer.from(unsealer.open(row.sealedSecret, keyOwnerOf(tenantId)), "base64");
    });
  }

  /** The key of an object or an upload. Refuses a `customerKey` that is missing, wrong or out of place. */
  async find(
    tenantId: string,
    encryption: Encryption | null | undefined,
    customerKey?: Uint8Array,
  ): Promise<CipherKey | undefined> {
    if (isCustomers(encryption) !== Boolean(customerKey))
      throw new PlimsollError(
        "InvalidRequest",
        customerKey
          ? "The object is not encrypted with a customer's key (SSE-C). Send the request without one."
          : "The object is encrypted with a customer's key (SSE-C). Only an S3 request that sends that key can use it.",
      );
    if (!encryption) return undefined;
    const tenantKey = await this.keys.get(tenantId);
    if (!tenantKey) throw new Error(`The tenant ${tenantId} has an encrypted object, and no key.`);
    const key = cipherKeyOf(tenantKey, customerKey);
    if (key.encryption === encryption) return key;
    throw new PlimsollError("InvalidArgument", "This is not the key with which the object was encrypted.");
  }
}

export class TenantKeys extends TenantKeyReader {
  constructor(
    reader: Session,
    private readonly committer: Committer,
    private readonly vault: Vault,
    readonly encryptsAlways: boolean,
  ) {
    super(reader, vault);
  }

  /** Whether a new object is encrypted though its writer does not ask. */
  encryptsIn({ revisions }: Pick<Bucket, "revisions">): boolean {
    return this.encryptsAlways || revisions?.encryption !== undefined;
  }

  /** The key for a new object. Of replicas that race to make a tenant's key, one wins. */
  async forWrite(tenantId: string, customerKey?: Uint8Array): Promise<CipherKey> {
    const tenantKey = await this.keys.get(tenantId);
    if (tenantKey) return cipherKeyOf(tenantKey, customerKey);
    const { vault } = this;
    const owner = keyOwnerOf(tenantId);
    const offered = randomBytes(KEY_BYTES);
    const kept = await this.committer.submit("settleTenantKey", tenantId, {
      sealedSecret: vault.seal(offered.toString("base64"), owner),
      keyId: cipherKeyOf(offered).keyId,
      sealedBy: vault.fingerprint,
    });
    return cipherKeyOf(Buffer.from(vault.open(kept.sealedSecret, owner), "base64"), customerKey);
  }
}
