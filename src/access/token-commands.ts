// Tokens are changed under the service's lock.
import type { Context } from "../kernel/command.ts";
import { plainCommand } from "../kernel/command.ts";
import { setFact } from "../kernel/fact-commands.ts";
import { factsTable } from "../kernel/fact-rows.ts";
import type { Loader } from "../kernel/loader.ts";
import { Refusal } from "../kernel/refusal.ts";
import { noteRevocation } from "./revocation-rules.ts";
import type { Token } from "./rows.ts";
import { tokenById, tokensTable } from "./tables.ts";
import { addToken, loadingTokenRevocation, removeToken, tokenRevoked } from "./token-rules.ts";

/** `sealedToken` is only returned, not stored, except in the receipt of a request with an Idempotency-Key. */
export const createToken = plainCommand(
  [],
  (context: Context, { sealedToken, ...input }: Omit<Token, "createdAtMs"> & { sealedToken: string }) => ({
    ...addToken(context, input),
    sealedToken,
  }),
);

/** Replacing the first admin token revokes the one before it. */
export const setFirstToken = plainCommand(
  setFact.loads,
  (context: Context, fact: { name: "adminTokenHash"; value: string }) => {
    const before = context.rows(factsTable).get(fact.name)?.value;
    context.rows(factsTable).put(fact);
    if (before && before !== fact.value)
      noteRevocation(context, "first-token", `${context.nowMs}-${before}-${fact.value}`);
    return null;
  },
);

function loadRevoked(loader: Loader, ref: { tokenId: string }): void {
  loader.find(tokenById, ref);
  loader.next(() => {
    const token = loader.rows(tokensTable).get(ref.tokenId);
    if (token) loadingTokenRevocation.publish(loader, token);
  });
}

export const deleteToken = plainCommand([loadRevoked], (context: Context, { tokenId }: { tokenId: string }) => {
  const token = context.rows(tokensTable).get(tokenId);
  if (!token) return new Refusal("NoSuchToken");
  removeToken(context, token);
  tokenRevoked.publish(context, token);
  return token;
});
