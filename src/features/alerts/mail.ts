import type { Settings } from "../../base/settings.ts";
import { type Notice, subjectOf } from "./notice.ts";
import { TIMEOUT_MS } from "./post.ts";
import type { Gauge } from "./rows.ts";

/** The target of a delivery to its tenant's `email`. */
export const MAIL = "mail";

export interface Mail {
  id: string;
  subject: string;
  text: string;
  replyTo?: string | undefined;
  attachments?: { filename: string; content: string }[];
}

export async function sendMail({ smtpUrl = "", mailFrom }: Settings, to: string, letter: Mail): Promise<void> {
  const { createTransport } = await import("nodemailer");
  const url = new URL(smtpUrl);
  const isLoopback = ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
  const defaults = {
    // Otherwise an attacker who strips the offer of STARTTLS would be sent the password.
    requireTLS: url.password !== "" && !isLoopback,
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
  };
  for (const [name, value] of Object.entries(defaults))
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(value));
  await createTransport(url.href).sendMail({
    from: mailFrom,
    to: { name: "", address: to },
    subject: letter.subject,
    text: letter.text,
    replyTo: letter.replyTo && { name: "", address: letter.replyTo },
    attachments: letter.attachments,
    messageId: `<${letter.id}@${mailFrom?.match(/@([^@>]+)>?$/)?.[1]}>`,
    headers: { "auto-submitted": "auto-generated" },
  });
}

export function letterOf({ id, tenant, message, timestamp, data }: Notice & { type: "limit.threshold" }): Mail {
  const when = `This was measured at ${timestamp.slice(0, 16).replace("T", " ")} UTC.`;
  return {
    id,
    subject: `${subjectOf(data, tenant)} has reached ${data.percent}% of its limit`,
    text: `${message}\n\n${data.enforced ? adviceOn(data) : "This limit only warns: nothing is refused."}\n\n${when}\n`,
  };
}

function adviceOn({ limit, scope }: Gauge): string {
  const refused = limit === "monthlyEgressBytes" ? "Downloads" : "Uploads";
  const remedy =
    scope === "budget"
      ? "It starts afresh on the first of the month (UTC). If you need more before then, ask for a higher limit."
      : "Delete what you no longer need, old versions and unfinished uploads included, or have the limit raised.";
  return `${refused} that would pass the limit are refused. ${remedy}`;
}
