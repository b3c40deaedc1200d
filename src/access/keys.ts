// What commands need to know of S3 keys.
import { OPERATOR_ROWS } from "../kernel/db/table.ts";
import type { Loader } from "../kernel/loader.ts";
import { Topic } from "../kernel/topics.ts";
import type { Txn } from "../ledger/command.ts";
import { digestOfKey, noteRevocation } from "./revocation-rules.ts";
import type { AccessKey } from "./rows.ts";
import { accessKeysTable } from "./tables.ts";

export const accessKeyById = accessKeysTable.by(["accessKeyId"]);
export const accessKeysOfTenant = accessKeysTable.by(["tenantId"]).atMost(OPERATOR_ROWS);

export const keyRevoked = new Topic<Txn, AccessKey>();

export const loadAllKeys = (loader: Loader): void => loader.find(accessKeysOfTenant, { tenantId: loader.scopeId });

export function deleteKey(txn: Txn, key: AccessKey): void {
  txn.rows(accessKeysTable).delete(key);
  noteRevocation(txn, "key", digestOfKey(key));
}

export function deleteAllKeys(txn: Txn): void {
  for (const key of txn.rows(accessKeysTable).under(txn.tenant.tenantId)) deleteKey(txn, key);
}

export const hasKeyExpired = ({ expiresAtMs }: Pick<AccessKey, "expiresAtMs">, nowMs: number): boolean =>
  expiresAtMs !== null && expiresAtMs <= nowMs;
