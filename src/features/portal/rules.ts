// What the commands and hooks of invitations share. They run under the service's lock.

import { noteRevocation } from "../../access/revocation-rules.ts";
import { audit } from "../../kernel/audit/record.ts";
import type { Context } from "../../kernel/command.ts";
import { OPERATOR_ROWS } from "../../kernel/db/table.ts";
import type { Loader } from "../../kernel/loader.ts";
import type { Invitation } from "./rows.ts";
import { invitationsTable } from "./tables.ts";

const invitationsOfTenant = invitationsTable.by(["tenantId"]).atMost(OPERATOR_ROWS);

export const loadInvitations = (loader: Loader, ref: { tenantId: string }): void =>
  loader.find(invitationsOfTenant, ref);

export const resourceOf = ({ invitationId }: Invitation): string => `invitation/${invitationId}`;

/** The store learns of it too, so that no restore makes the link work again. */
export function end(context: Context, invitation: Invitation, action: string, tenant: string | null): void {
  context.rows(invitationsTable).delete(invitation);
  noteRevocation(context, "invitation", `${invitation.tenantId}-${invitation.invitationId}`);
  audit(context, action, resourceOf(invitation), { tenant, email: invitation.email }, null);
}

/** Withdraws a tenant's open invitation for an address, or for none. */
export function withdraw(
  context: Context,
  { tenantId, email }: Pick<Invitation, "tenantId" | "email">,
  tenant: string | null,
): void {
  for (const open of context.rows(invitationsTable).under(tenantId))
    if (open.tokenId === null && open.email === email) end(context, open, "RevokeInvitation", tenant);
}
