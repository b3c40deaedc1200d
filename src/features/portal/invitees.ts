// Invites the tenants of a spreadsheet. A second run invites only those whom the first did not.
import pMap from "p-map";
import { tenantNamed } from "../../accounts/queries.ts";
import { hasCode, PlimsollError } from "../../base/errors.ts";
import type { Watcher } from "../../base/progress.ts";
import { rfc3339 } from "../../base/time.ts";
import type { Origin } from "../../kernel/committer.ts";
import type { Session } from "../../kernel/db/database.ts";
import type { Tenant } from "../../ledger/rows.ts";
import { addressFor, type Invitations, type InvitationTerms } from "./invitations.ts";
import { standingOf } from "./queries.ts";
import type { Invitees, InviteesOutcome } from "./schemas.ts";

const READS_AT_ONCE = 16;
const LINKS_AT_ONCE = 64;
/** Mail servers limit the connections of one client. */
const MAILS_AT_ONCE = 4;
/** More in a row than this is the fault of the mail server, and not of the addresses. */
const MAX_FAILURES_IN_A_ROW = 10;

type Item = InviteesOutcome["items"][number];
type Row = Invitees["rows"][number];

interface Invitee {
  tenant: Tenant;
  item: Item;
}

/** A tenant may have many rows, as for its buckets. It is invited once for each address in them, or else once. */
function rowsByTenant(rows: Row[]): Map<string, Row[]> {
  const addressed = new Set(rows.filter(({ email }) => email).map(({ name }) => name));
  const seen = new Set<string>();
  const byTenant = new Map<string, Row[]>();
  for (const row of rows) {
    const identity = `${row.email?.toLowerCase() ?? ""} ${row.name}`;
    if (seen.has(identity) || (!row.email && addressed.has(row.name))) continue;
    seen.add(identity);
    if (!byTenant.get(row.name)?.push(row)) byTenant.set(row.name, [row]);
  }
  return byTenant;
}

export async function planInvitees(
  reader: Session,
  order: InvitationTerms & { rows: Row[]; again: boolean },
  { report, signal }: Watcher,
): Promise<{ problems: InviteesOutcome["problems"]; invitees: Invitee[] }> {
  const nowMs = await reader.nowMs();
  const problems: InviteesOutcome["problems"] = [];
  const byTenant = rowsByTenant(order.rows);
  let done = 0;

  async function plan([name, rows]: [string, Row[]]): Promise<Invitee[]> {
    const tenant = await tenantNamed(reader, name).catch((error) =>
      hasCode(error, "NoSuchTenant") ? undefined : Promise.reject(error),
    );
    const invitees: Invitee[] = [];
    for (const { row, email: given } of rows) {
      const email = tenant && addressFor(tenant, given, order);
      if (!tenant || email === undefined) {
        problems.push({ row, column: "name", message: `There is no tenant "${name}". Create it first.` });
      } else if (order.mail && email === null) {
        problems.push({ row, column: "email", message: `"${name}" has no address to mail a link to.` });
      } else {
        const { isOwner, isInvited } = await standingOf(reader, tenant.tenantId, email, nowMs);
        const outcome = isOwner ? "already-owner" : isInvited && !order.again ? "already-invited" : "planned";
        invitees.push({ tenant, item: { tenant: name, email, outcome, url: null, expiresAt: null, reason: null } });
      }
    }
    report({ step: "tenants checked", done: ++done, total: byTenant.size });
    return invitees;
  }
  const invitees = (await pMap(byTenant, plan, { concurrency: READS_AT_ONCE, signal })).flat();
  return { problems: problems.sort((a, b) => a.row - b.row), invitees };
}

/** One that fails does not hold up the rest, and the links that were made are never lost to an error. */
export function inviteAll(
  invitations: Invitations,
  invitees: Invitee[],
  terms: InvitationTerms,
  { origin, report, signal }: Watcher & { origin: Origin },
): Promise<Item[]> {
  const total = invitees.filter(({ item }) => item.outcome === "planned").length;
  let [done, failuresInARow] = [0, 0];

  async function invite({ tenant, item }: Invitee): Promise<Item> {
    if (item.outcome !== "planned") return item;
    if (failuresInARow >= MAX_FAILURES_IN_A_ROW)
      return { ...item, outcome: "failed", reason: `Not tried, since ${MAX_FAILURES_IN_A_ROW} in a row had failed.` };
    try {
      const { invitation, url } = await invitations.create(tenant, item.email, terms, origin);
      failuresInARow = 0;
      return { ...item, outcome: "invited", url, expiresAt: rfc3339(invitation.expiresAtMs) };
    } catch (error) {
      failuresInARow += 1;
      return { ...item, outcome: "failed", reason: PlimsollError.from(error).message };
    } finally {
      report({ step: "invited", done: ++done, total });
    }
  }
  return pMap(invitees, invite, { concurrency: terms.mail ? MAILS_AT_ONCE : LINKS_AT_ONCE, signal });
}
