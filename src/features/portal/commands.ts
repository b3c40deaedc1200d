// These lock the service, as the commands of tokens do, since accepting an invitation makes a token.

import type { Token } from "../../access/rows.ts";
import { tokensTable } from "../../access/tables.ts";
import { addToken, removeToken } from "../../access/token-rules.ts";
import { audit } from "../../kernel/audit/record.ts";
import { type Context, plainCommand } from "../../kernel/command.ts";
import { OPERATOR_ROWS } from "../../kernel/db/table.ts";
import type { Loader } from "../../kernel/loader.ts";
import { Refusal } from "../../kernel/refusal.ts";
import { type Invitation, MAX_LOGIN_LINKS } from "./rows.ts";
import { end, loadInvitations, resourceOf, withdraw } from "./rules.ts";
import { invitationsTable } from "./tables.ts";

type InvitationRef = Pick<Invitation, "tenantId" | "invitationId">;
type Draft = Omit<Invitation, "createdAtMs" | "expiresAtMs"> & { lifeMs: number };
/** The audit log names the tenant, which is how a purge finds these rows. */
type Named = { tenantName: string | null };

const tokensOfTenant = tokensTable.by(["tenantId"]).atMost(OPERATOR_ROWS);

const loadTokens = (loader: Loader, ref: { tenantId: string }) => loader.find(tokensOfTenant, ref);

function add({ rows, nowMs }: Context, { lifeMs, ...draft }: Draft): Invitation {
  const invitation = { ...draft, createdAtMs: nowMs, expiresAtMs: nowMs + lifeMs };
  rows(invitationsTable).put(invitation);
  return invitation;
}

/** It replaces the tenant's earlier invitation for the same address, or for none. */
export const createInvitation = plainCommand(
  [loadInvitations],
  (context: Context, { tenantName: tenant, ...draft }: Draft & Named) => {
    withdraw(context, draft, tenant);
    const invitation = add(context, draft);
    audit(context, "CreateInvitation", resourceOf(invitation), null, { tenant, email: draft.email });
    return invitation;
  },
);

/** Anyone may ask for one, so it ends no link that the owner may be about to use. Null if there are enough. */
export const createLoginLink = plainCommand([loadInvitations], (context: Context, draft: Draft) => {
  const invitations = context.rows(invitationsTable);
  const links = invitations.under(draft.tenantId).filter(({ tokenId }) => tokenId !== null);
  for (const link of links) if (link.expiresAtMs <= context.nowMs) invitations.delete(link);
  const unused = links.filter(({ tokenId, expiresAtMs }) => tokenId === draft.tokenId && expiresAtMs > context.nowMs);
  return unused.length < MAX_LOGIN_LINKS ? add(context, draft) : null;
});

export const revokeInvitation = plainCommand(
  [loadInvitations],
  (context: Context, { tenantId, invitationId, tenantName }: InvitationRef & Named) => {
    const invitation = context.rows(invitationsTable).get(tenantId, invitationId);
    if (!invitation) return new Refusal("NoSuchInvitation");
    end(context, invitation, "RevokeInvitation", tenantName);
    return null;
  },
);

/**
 * Spends a link, and returns the token of its owner. An invitation makes that token, from `fresh`, and revokes the one
 * that the same address had before.
 */
export const acceptInvitation = plainCommand(
  [loadInvitations, loadTokens],
  (context: Context, input: InvitationRef & Named & { fresh: Pick<Token, "tokenId" | "sha256" | "name"> }) => {
    const { tenantId, tenantName } = input;
    const invitation = context.rows(invitationsTable).get(tenantId, input.invitationId);
    if (!invitation || invitation.expiresAtMs <= context.nowMs) return new Refusal("LinkGone");
    const { email, tokenId } = invitation;
    const tokens = context.rows(tokensTable).matching(tokensOfTenant, { tenantId });
    const standing = tokens.find((token) => token.tokenId === tokenId);
    if (tokenId !== null && !standing) return new Refusal("LinkGone");

    end(context, invitation, standing ? "UseLoginLink" : "AcceptInvitation", tenantName);
    if (standing) return { token: standing, replaced: [] };
    const replaced = tokens.filter((token) => email !== null && token.email === email);
    for (const token of replaced) removeToken(context, token);
    return { token: addToken(context, { ...input.fresh, role: "owner", tenantId, tenantName, email }), replaced };
  },
);
