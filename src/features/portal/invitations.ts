// Makes and spends the portal's one-time links. Only their hashes are kept, so a link is mailed at once or not at all.
import { hash, randomBytes } from "node:crypto";
import { confirmedReader } from "../../access/revocations.ts";
import { newToken } from "../../access/tokens.ts";
import { tenantById } from "../../accounts/queries.ts";
import type { AdminServices } from "../../api/api.ts";
import { explain, hasCode, PlimsollError } from "../../base/errors.ts";
import { randomId, timeOrderedId } from "../../base/ids.ts";
import { mailsLinks } from "../../base/settings.ts";
import type { Origin } from "../../kernel/committer.ts";
import { SERVICE_ID } from "../../kernel/scopes.ts";
import type { Tenant } from "../../ledger/rows.ts";
import { sendMail } from "../alerts/mail.ts";
import { type Addressed, invitationLetter, loginLetter } from "./letters.ts";
import { invitationByHash, ownerById, ownersAt } from "./queries.ts";
import { type Invitation, LOGIN_LINK_SECONDS } from "./rows.ts";

/** Of the tenants that one address owns, a mail has links for this many. */
const MAX_LINKS_PER_MAIL = 50;

/** Not the address, since a token's name stays in the audit log after its tenant is purged. */
const OWNER_NAME = "owner";

export interface InvitationTerms {
  mail: boolean;
  expiresInSeconds: number;
}

/** The address that an invitation is for. A tenant's own is assumed only if the link goes there anyway. */
export const addressFor = (tenant: Tenant, given: string | undefined, { mail }: InvitationTerms): string | null =>
  (given ?? (mail ? tenant.email : null))?.toLowerCase() ?? null;

export class Invitations {
  constructor(private readonly services: AdminServices) {}

  /** Throws unless this server can make links, and deliver them as asked. */
  checkSetUp({ mail }: Pick<InvitationTerms, "mail">): void {
    const { settings, portalUrl } = this.services;
    const refuse = (message: string) => new PlimsollError("InvalidArgument", message);
    if (!portalUrl()) throw refuse("There is no portal to invite to. Start the server with PLIMSOLL_PORTAL_LISTEN.");
    if (mail && !mailsLinks(settings))
      throw refuse(
        "Links cannot be mailed. Start the server with PLIMSOLL_SMTP_URL, PLIMSOLL_MAIL_FROM and PLIMSOLL_PORTAL_URL, or pass the link on yourself.",
      );
  }

  /** The caller then has the store keep the revocations, since this may replace an invitation. */
  async create(tenant: Tenant, email: string | null, terms: InvitationTerms, origin: Origin) {
    const { db, settings } = this.services;
    const { draft, url } = this.#draft(tenant.tenantId, terms.expiresInSeconds);
    const input = { ...draft, email, tokenId: null, tenantName: tenant.name };
    const invitation = await db.committer.submit("createInvitation", SERVICE_ID, input, origin);
    if (!terms.mail || email === null) return { invitation, url };
    try {
      const letter = invitationLetter(settings.portalName, { tenant: tenant.name, url }, invitation.expiresAtMs);
      await sendMail(settings, email, letter);
      return { invitation, url: null };
    } catch (error) {
      // Otherwise it would be listed as open, and a second run of a spreadsheet would pass it over.
      await this.revoke(tenant, invitation.invitationId, origin).catch(
        (failure) => hasCode(failure, "NoSuchInvitation") || Promise.reject(failure),
      );
      throw new PlimsollError(
        "MailFailed",
        `The mail to ${email} was not sent: ${explain(error)}. Try again, or pass a link on yourself.`,
      );
    }
  }

  async revoke({ tenantId, name }: Tenant, invitationId: string, origin: Origin): Promise<void> {
    const input = { tenantId, invitationId, tenantName: name };
    await this.services.db.committer.submit("revokeInvitation", SERVICE_ID, input, { ...origin, revokes: true });
  }

  /** Mails login links, if the address is an owner's. */
  async mailLoginLinks(address: string): Promise<void> {
    const { db, settings } = this.services;
    const email = address.toLowerCase();
    const owners = await ownersAt(await confirmedReader(db), email, MAX_LINKS_PER_MAIL);
    const made = owners.map(async ({ tenantId, tenantName, tokenId }): Promise<Addressed[]> => {
      const { draft, url } = this.#draft(tenantId ?? "", LOGIN_LINK_SECONDS);
      const link = await db.committer.submit("createLoginLink", SERVICE_ID, { ...draft, email: null, tokenId });
      return link ? [{ tenant: tenantName ?? "", url }] : [];
    });
    const links = (await Promise.all(made)).flat();
    if (links.length > 0) await sendMail(settings, email, loginLetter(settings.portalName, links));
  }

  /** Changes nothing. A link that is unknown, used, revoked or expired gets one and the same error. */
  async find(secret: string): Promise<{ invitation: Invitation; tenant: Tenant }> {
    const reader = await confirmedReader(this.services.db);
    const invitation = await invitationByHash(reader, hash("sha256", secret));
    if (!invitation || invitation.expiresAtMs <= (await reader.nowMs())) throw new PlimsollError("LinkGone");
    const { tenantId, tokenId } = invitation;
    const tenant = await tenantById(reader, tenantId);
    if (!tenant?.live || (tokenId !== null && !(await ownerById(reader, tenantId, tokenId))))
      throw new PlimsollError("LinkGone");
    return { invitation, tenant };
  }

  /** Spends a link. `token` is the new owner's, and null for a login link. */
  async accept(secret: string): Promise<{ tokenSha256: string; token: string | null }> {
    const { db, tokens, revocations } = this.services;
    const { invitation, tenant } = await this.find(secret);
    const [token, tokenId] = [newToken(), invitation.tokenId ?? randomId()];
    const { tenantId, invitationId } = invitation;
    const fresh = { tokenId, name: OWNER_NAME, sha256: hash("sha256", token) };
    const accepted = await db.committer.submit(
      "acceptInvitation",
      SERVICE_ID,
      { tenantId, invitationId, tenantName: tenant.name, fresh },
      { actor: `${OWNER_NAME} (${tokenId})` },
    );
    for (const { sha256 } of accepted.replaced) tokens.forget(sha256);
    await revocations.keep();
    return { tokenSha256: accepted.token.sha256, token: invitation.tokenId === null ? token : null };
  }

  /** The secret is in the fragment, which reaches no server's log, and no GET. */
  #draft(tenantId: string, lifeSeconds: number) {
    const secret = randomBytes(24).toString("hex");
    return {
      draft: { tenantId, invitationId: timeOrderedId(), sha256: hash("sha256", secret), lifeMs: lifeSeconds * 1000 },
      url: `${this.services.portalUrl()}/console/invitation#${secret}`,
    };
  }
}
