import { Refusal } from "../kernel/refusal.ts";
import type { Txn } from "./command.ts";

/** Names the tenant's key from which the key of some encrypted bytes was made. */
export interface KeyUse {
  keyId?: string | undefined;
}

/** A failover can lose a new key while a write that has read it is under way. Those bytes could never be decrypted. */
export const checkKeyUse = ({ tenant }: Txn, { keyId }: KeyUse): Refusal | undefined =>
  keyId === undefined || keyId === tenant.keyId
    ? undefined
    : Refusal.saying("SlowDown", "The database has lost the key with which this was encrypted. Send it again.");
