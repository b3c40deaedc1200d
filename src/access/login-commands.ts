// Logins belong to no tenant, so these lock the service.
import { type Context, plainCommand } from "../kernel/command.ts";
import type { Login } from "./rows.ts";
import { loginsTable } from "./tables.ts";

/** Above any `maxLogins`. */
const MAX_LOGINS = 1000;

const loginsOfCredential = loginsTable.by(["credentialSha256"]).atMost(MAX_LOGINS);

/** Ends the credential's oldest logins, so that it has at most `maxLogins` with this one. */
export const startLogin = plainCommand(
  [(loader, { login }) => loader.find(loginsOfCredential, login)],
  ({ rows }: Context, { login, maxLogins }: { login: Login; maxLogins: number }) => {
    const logins = rows(loginsTable);
    const newestFirst = logins.matching(loginsOfCredential, login).sort((a, b) => b.expiresAtMs - a.expiresAtMs);
    for (const surplus of newestFirst.slice(maxLogins - 1)) logins.delete(surplus);
    logins.put(login);
    return null;
  },
);

export const endLogin = plainCommand([], ({ rows }: Context, { loginId }: Pick<Login, "loginId">) => {
  rows(loginsTable).delete({ loginId });
  return null;
});
