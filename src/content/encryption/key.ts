import { createHmac } from "node:crypto";
import type { Encryption } from "../../ledger/rows/encryption.ts";
import type { Checksum, Digests } from "../../ledger/rows.ts";

const keyedHash = (key: Uint8Array, purpose: string, value: string | Uint8Array = "") =>
  createHmac("sha256", key).update(`${purpose} `).update(value).digest();

/** The key of an encrypted object, and what its rows say of that key. */
export interface CipherKey {
  encryption: Encryption;
  bytes: Uint8Array;
  /** Of the tenant's key. */
  keyId: string;
}

export const isCustomers = (encryption: Encryption | null | undefined): boolean =>
  encryption?.startsWith("customer:") ?? false;

/** A customer's key is mixed with its tenant's. So a purge ends both, and the database alone cannot test a guess. */
export function cipherKeyOf(tenantKey: Uint8Array, customerKey?: Uint8Array): CipherKey {
  const keyId = keyedHash(tenantKey, "id").toString("hex", 0, 8);
  if (!customerKey) return { encryption: "tenant", bytes: tenantKey, keyId };
  const bytes = keyedHash(tenantKey, "customer", customerKey);
  return { encryption: `customer:${keyedHash(bytes, "check").toString("base64url", 0, 16)}`, bytes, keyId };
}

/**
 * Digests as they are stored. An MD5 or a checksum would confirm a guess at the content, so under a customer's key the
 * ETag is a keyed hash and the checksum is masked.
 */
export function concealed(key: CipherKey | undefined, digests: Digests): Digests {
  if (!key || !isCustomers(key.encryption)) return digests;
  const etag = keyedHash(key.bytes, "etag", digests.etag).toString("hex", 0, 16);
  return { ...digests, etag, checksum: toggleMask(key, { etag, checksum: digests.checksum }) };
}

/** Turns a stored checksum into the one that clients see, or the reverse. The ETag gives each content its own mask. */
export function toggleMask(key: CipherKey | undefined, { etag, checksum }: Digests): Checksum | null {
  if (!checksum || !key || !isCustomers(key.encryption)) return checksum;
  const { algorithm } = checksum;
  const [sum = "", ...partCount] = checksum.value.split("-");
  const subject = [etag, algorithm, ...partCount].join(" ");
  let mask = keyedHash(key.bytes, "checksum", subject);
  // This sum is twice as long as one keyed hash.
  if (algorithm === "SHA512") mask = Buffer.concat([mask, keyedHash(key.bytes, "checksum", `${subject} continued`)]);
  const toggled = Buffer.from(sum, "base64").map((byte, index) => byte ^ mask.readUInt8(index));
  return { algorithm, value: [Buffer.from(toggled).toString("base64"), ...partCount].join("-") };
}
