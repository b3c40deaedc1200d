import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";
import { expect, onTestFinished, test } from "vitest";
import { parseSettings } from "../../../src/base/settings.ts";
import { DAY_MS, HOUR_MS } from "../../../src/base/time.ts";
import { sendMail } from "../../../src/features/alerts/mail.ts";
import { newCertificate } from "../../support/certificate.ts";
import { collect } from "../../support/gateway.ts";
import { lacks } from "../../support/programs.ts";
import { outcomeOf } from "../../support/shop.ts";
import { startMailServer } from "../../support/smtp.ts";
import { openWatched } from "./support.ts";

async function openMailing() {
  const { inbox, settings } = await startMailServer();
  const shop = await openWatched("sqlite", undefined, settings);
  await shop.admin.tenants.update("acme", { email: "ops@acme.example" });
  return { ...shop, inbox };
}

test("mail, alerts and refusals give sizes in the units of the tenant's prices", async () => {
  const { admin, put, limit, pass, inbox, alerts } = await openMailing();
  const storage = { default: { price: "5", per: "TB" as const } };
  await admin.plans.put("decimal", { prices: { currency: "EUR", storage } });
  await admin.tenants.update("acme", { plan: "decimal" });
  await limit({ maxBytes: 15_000 });

  await put("a", 14_500);
  await expect(put("b", 2000)).rejects.toThrow(
    "the storage limit is 15 KB (15000 bytes); current objects hold 14.5 KB;",
  );
  await pass(0);

  expect(inbox.mails[0].text).toContain("14.5 KB of 15 KB");
  const [{ message, data }] = await alerts("limit.refusal");
  expect(message).toBe('Bucket "one" refused a request for 2 KB: the storage limit is 15 KB.');
  expect(data).not.toHaveProperty("priceUnit");
});

test("a tenant is mailed its threshold alerts and no others, once the server takes them", async () => {
  const { admin, put, limit, pass, inbox, alerts } = await openMailing();
  await limit({ maxBytes: 100 });
  inbox.isFull = true;

  await put("a", 96);
  await outcomeOf(put("b", 96));
  await pass(0);
  inbox.isFull = false;
  await pass(5000);
  await pass(DAY_MS);

  const [{ id }] = await alerts("limit.threshold");
  expect(inbox.mails).toMatchObject([{ to: ["ops@acme.example"] }]);
  for (const line of [
    "From: Storage <storage@example.com>",
    `Message-ID: <${id}@example.com>`,
    'Bucket "one" has reached 95% of its storage limit: 96 B of 100 B.',
  ])
    expect(inbox.mails[0].text.replace(/(?<!\?)=\r\n/g, "").split("\r\n")).toContain(line);
  expect(await collect(admin.alerts.attempts("mail"))).toMatchObject([
    { delivered: true },
    { delivered: false, error: expect.stringContaining("Mailbox full") },
  ]);
  expect(await admin.alerts.testMail("me@example.com")).toMatchObject({ delivered: true });
  expect(inbox.mails[1].to).toEqual(["me@example.com"]);
});

test("a flood of folders is cut at 20 mails an hour, and a folder's name cannot add a header", async () => {
  const { admin, put, limit, pass, inbox, alerts } = await openMailing();
  await admin.folders.replace("one", "*/", { maxBytes: 1 });

  await Promise.all(Array.from({ length: 25 }, (_, index) => put(`${index}/a`, 1)));
  await limit({ maxObjects: 30 });
  await pass(0);
  expect([(await alerts()).length, inbox.mails.length]).toEqual([26, 21]);

  await pass(HOUR_MS);
  await put("x\r\nBcc: else@example.com\r\n/a", 1);
  await pass(0);
  expect(inbox.mails[21].to).toEqual(["ops@acme.example"]);
  expect(inbox.mails[21].text.split("\r\n\r\n")[0]).not.toMatch(/^Bcc/m);
});

test("mail goes over TLS or STARTTLS, and a password neither to an untrusted server nor in the clear", async ({
  skip,
}) => {
  skip(lacks("openssl"));
  const { tlsCert, tlsKey } = await newCertificate();
  const [cert, key] = [await readFile(tlsCert, "utf8"), await readFile(tlsKey, "utf8")];
  const trusting = `?tls.ca=${encodeURIComponent(cert)}`;
  /** What became of a letter, and whether each login that the server saw was encrypted. */
  async function send(scheme: string, host: string, query: string, options: object) {
    const logins: boolean[] = [];
    const smtp = new SMTPServer({
      ...{ cert, key, allowInsecureAuth: true, disableReverseLookup: true, ...options },
      onAuth: (_auth, { secure }, done) => done(null, { user: logins.push(secure) }),
      onData: (stream, _session, done) => text(stream).then(() => done()),
    }).on("error", () => {});
    await once(smtp.listen(0, host), "listening");
    onTestFinished(() => new Promise((resolve) => smtp.close(resolve)));
    const smtpUrl = `${scheme}://plimsoll:secret@${host}:${smtp.server.address().port}${query}`;
    const settings = parseSettings({ smtpUrl, mailFrom: "storage@example.com" });
    const sending = sendMail(settings, "me@example.com", { id: "1", subject: "Test", text: "Test" });
    return [await sending.then(() => "sent", String), logins];
  }

  expect(
    await Promise.all([
      send("smtps", "127.0.0.1", trusting, { secure: true }),
      send("smtp", "127.0.0.1", trusting, {}),
      send("smtps", "127.0.0.1", "", { secure: true }),
      send("smtp", "127.0.0.1", "", {}),
      send("smtp", "127.0.0.1", "?ignoreTLS=true", {}),
      // Loopback too, but not by a name that is excused from TLS.
      send("smtp", "127.0.0.2", "", { disabledCommands: ["STARTTLS"] }),
    ]),
  ).toEqual([
    ["sent", [true]],
    ["sent", [true]],
    [expect.stringContaining("self-signed certificate"), []],
    [expect.stringContaining("self-signed certificate"), []],
    ["sent", [false]],
    [expect.stringContaining("STARTTLS"), []],
  ]);
});
