import { Table } from "../kernel/db/table.ts";
import type { AccessKey, Login, TenantKey, Token } from "./rows.ts";

export const accessKeysTable = new Table<AccessKey>("access_keys", ["tenantId", "accessKeyId"], {
  tenantId: "text",
  accessKeyId: "text",
  sealedSecret: "text",
  scope: "json",
  label: "text",
  expiresAtMs: "integer",
  lastUsedAtMs: "integer",
  createdAtMs: "integer",
});

export const tokensTable = new Table<Token>("tokens", ["tokenId"], {
  tokenId: "text",
  name: "text",
  sha256: "text",
  role: "text",
  tenantId: "text",
  tenantName: "text",
  email: "text",
  createdAtMs: "integer",
});

/** The revocations that the store does not have yet. */
export const revocationsTable = new Table<{ name: string }>("revocations", ["name"], { name: "text" });

export const loginsTable = new Table<Login>(
  "logins",
  ["loginId"],
  { loginId: "text", credentialSha256: "text", accessKeyId: "text", expiresAtMs: "integer" },
  "appendOnly",
);

export const tenantKeysTable = new Table<TenantKey>("tenant_keys", ["tenantId"], {
  tenantId: "text",
  sealedSecret: "text",
});

export const tokenById = tokensTable.by(["tokenId"]);
export const tenantKeyById = tenantKeysTable.by(["tenantId"]);
