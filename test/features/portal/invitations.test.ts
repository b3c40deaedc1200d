import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS, HOUR_MS } from "../../../src/base/time.ts";
import { LINK_REQUESTS_PER_SECOND } from "../../../src/features/portal/link-routes.ts";
import { MAX_LOGIN_LINKS } from "../../../src/features/portal/rows.ts";
import { bearing, readDocument } from "../../api/support.ts";
import { startBacking } from "../../content/stores/backing.ts";
import {
  ADMIN_TOKEN,
  type Dialect,
  describeEachDatabase,
  newDeployment,
  temporaryFolder,
} from "../../support/deployment.ts";
import { collect } from "../../support/gateway.ts";
import { startPortal } from "../../support/portal.ts";
import { startMailServer } from "../../support/smtp.ts";
import { cliFor } from "../recovery/support.ts";
import { browserAt, nextMail } from "./support.ts";

const PORTAL_URL = "https://portal.example.com";

async function setUp(dialect: Dialect) {
  const { inbox, settings } = await startMailServer();
  const given = await newDeployment(dialect, { ...settings, portalUrl: PORTAL_URL, portalName: "Harbour" });
  const gateway = await startPortal(given, new Clock().pin(Date.now()));
  const advance = (ms: number) => gateway.clock.pin(gateway.clock.nowMs() + ms);
  return { ...gateway, ...browserAt(gateway.portalUrl), inbox, advance };
}

test("the portal has only an owner's routes, and takes none of the operator's tokens or logins", async () => {
  const { admin, adminUrl, portalUrl, send, tenant, ownerOf } = await setUp("sqlite");
  const [acme] = [await tenant("acme"), await tenant("rival")];
  const [all, served] = [await readDocument(adminUrl), await readDocument(portalUrl)];
  const forOwners = all.operations.filter((operation) => operation["x-roles"].includes("owner"));
  expect(served.operations.map(({ route }) => route)).toEqual(forOwners.map(({ route }) => route));
  expect(forOwners.filter(({ route }) => !/\{(tenant|bucket|slot|grant)\}/.test(route))).toEqual([]);
  for (const path of ["/metrics", "/readyz"])
    expect((await fetch(portalUrl + path, { headers: bearing(ADMIN_TOKEN) })).status).toBe(404);

  const limited = await admin.tokens.create({ name: "staff", role: "admin", tenant: "acme" });
  const tries = (token: string) =>
    Promise.all([send("GET /tenants/acme", undefined, bearing(token)), send("POST /login", { token })]);
  const wrong = await tries("wrong");
  expect(wrong.map(({ status }) => status)).toEqual([401, 401]);
  for (const token of [ADMIN_TOKEN, limited.token]) expect(await tries(token)).toEqual(wrong);
  const staff = await browserAt(adminUrl).send("POST /login", { token: ADMIN_TOKEN });
  const cookie = staff.cookie.replace(new URL(adminUrl).port, new URL(portalUrl).port);
  expect((await send("GET /tenants/acme", undefined, { cookie, "x-csrf-token": staff.body.csrfToken })).status).toBe(
    401,
  );

  const { token } = await ownerOf("acme");
  const asOwner = (route: string) => send(route, undefined, bearing(token));
  expect((await asOwner("GET /tenants/acme")).status).toBe(200);
  expect((await asOwner("GET /tenants")).status).toBe(404);
  expect(await asOwner("GET /tenants/rival")).toEqual(await asOwner("GET /tenants/nobody"));
  const { accessKeyId, secretAccessKey } = acme.credentials;
  const key = await send("POST /login", { accessKeyId, secretAccessKey });
  const proof = { cookie: key.cookie, "x-csrf-token": key.body.csrfToken };
  expect((await send("GET /tenants/acme", undefined, proof)).status).toBe(200);
  expect((await send("POST /tenants/acme/keys", {}, proof)).status).toBe(403);
  await expect(admin.tokens.create({ name: "stray", role: "owner" })).rejects.toThrow("An owner needs a tenant");
});

test("no upload that an owner arranges shows the operator's store", async () => {
  const { settings } = await startBacking();
  const { admin, s3Url, tenant, ownerOf } = await startPortal(await newDeployment("sqlite", settings));
  const { s3 } = await tenant("acme", "files");
  const { client } = await ownerOf("acme");
  async function asHolder(token: string, path: string, body: object): Promise<any> {
    const options = { method: "POST", headers: bearing(token), body: JSON.stringify(body) };
    return (await fetch(`${s3Url}/_plimsoll/grant/${path}`, options)).json();
  }
  const derived = await asHolder((await client.grants.create("files", {})).token, "grants", {});
  const slots = [
    await client.slots.create("files", { key: "a", declaredBytes: 1 }),
    await asHolder(derived.token, "slots", { filename: "b", declaredBytes: 1 }),
    await admin.slots.create("files", { key: "c", declaredBytes: 1 }),
  ];
  expect(slots.map(({ url }) => new URL(url).origin)).toEqual([s3Url, s3Url, settings.storeEndpoint]);

  const [{ id, url, method, headers }] = slots;
  await fetch(url, { method, headers, body: "a" });
  await client.slots.complete(id);
  expect(await (await s3.getObject({ Bucket: "files", Key: "a" })).Body!.transformToString()).toBe("a");
});

describeEachDatabase("an invitation", (dialect) => {
  test("makes one owner, once, unless it has expired or been withdrawn; the owner gets further links by mail", async () => {
    const { admin, server, tenant, inbox, send, check, accept, advance } = await setUp(dialect);
    await Promise.all([tenant("acme"), tenant("annex"), tenant("gone")]);
    const invite = (name: string, email?: string) => admin.invitations.create(name, { email });
    const gone = (await check(`${PORTAL_URL}#unknown`)).body;
    expect(gone.code).toBe("LinkGone");

    const [replaced, revoked, orphaned] = [
      await invite("acme"),
      await invite("acme", "a@x.test"),
      await invite("gone"),
    ];
    const expiring = await invite("acme");
    await admin.invitations.revoke("acme", revoked.id);
    await admin.tenants.delete("gone");
    for (const { url } of [replaced, revoked, orphaned]) expect((await accept(url)).body).toEqual(gone);
    advance(7 * DAY_MS - 1);
    expect((await check(expiring.url)).body).toEqual({ tenant: "acme", isInvitation: true, email: null });
    advance(1);
    expect((await accept(expiring.url)).body).toEqual(gone);
    expect(await collect(admin.invitations.list("acme"))).toMatchObject([{ id: expiring.id, expired: true }]);

    expect(await admin.invitations.create("acme", { email: "Ann@x.test", mail: true })).toMatchObject({ url: null });
    const { to, body, urls } = await nextMail(inbox);
    expect([to, urls]).toEqual([["ann@x.test"], [expect.stringContaining(`${PORTAL_URL}/console/invitation#`)]]);
    expect(body).toContain("Harbour invites you");
    const stored = JSON.stringify(await server.db.reader.query("select * from invitations", []));
    expect(stored).not.toContain(urls[0]!.split("#")[1]);
    const racing = await Promise.all(Array.from({ length: 8 }, () => accept(urls[0])));
    const [ann, ...others] = racing.filter(({ status }) => status === 200);
    expect([ann?.body.role, ann?.body.tenant, others]).toEqual(["owner", "acme", []]);
    expect((await ann!.call("GET /tenants/acme")).status).toBe(200);
    expect((await ann!.call("GET /tenants/annex")).status).toBe(403);
    await accept((await invite("annex", "ann@x.test")).url);

    // Only an address that has accepted gets a link, and no answer tells which those are.
    await invite("acme", "invited@x.test");
    const ask = (email: string) => send("POST /login/link-requests", { email });
    const answers = [await ask("nobody@x.test"), await ask("invited@x.test"), await ask("ANN@x.test")];
    expect(answers).toEqual(Array(3).fill({ status: 204, body: "", cookie: "" }));
    const first = await nextMail(inbox);
    expect([first.to, first.urls.length]).toEqual([["ann@x.test"], 2]);
    advance(1000);
    const flood = await Promise.all(Array.from({ length: LINK_REQUESTS_PER_SECOND + 2 }, () => ask("ann@x.test")));
    expect(flood.filter(({ body }) => body.code === "SlowDown")).toHaveLength(2);
    const further: string[] = [];
    while (further.length < 2 * (MAX_LOGIN_LINKS - 1)) further.push(...(await nextMail(inbox)).urls);
    expect((await accept(first.urls[0])).body).toMatchObject({ role: "owner", tenant: "acme", token: null });
    expect((await accept(first.urls[0])).body).toEqual(gone);

    // A second invitation replaces a lost token, and all that hung on it.
    const again = await accept((await invite("acme", "ann@x.test")).url);
    expect((await send("GET /tenants/acme", undefined, bearing(ann!.body.token))).status).toBe(401);
    const live = await Promise.all(further.map(async (url) => (await check(url)).body.tenant));
    expect(live.filter(Boolean)).toEqual(Array(MAX_LOGIN_LINKS - 1).fill("annex"));
    advance(HOUR_MS);
    expect((await accept(first.urls[1])).body).toEqual(gone);
    const [owner, ...rest] = await collect(admin.owners.list("acme"));
    expect([owner?.email, rest]).toEqual(["ann@x.test", []]);
    await expect(admin.owners.revoke("annex", owner!.id)).rejects.toMatchObject({ code: "NoSuchToken" });
    await admin.owners.revoke("acme", owner!.id);
    expect((await again.call("GET /tenants/acme")).body.detail).toContain("revoked");
    expect(inbox.mails).toEqual([]);
    const actions = (await collect(admin.audit())).map(({ action }) => action.replace("admin:", ""));
    for (const action of ["CreateInvitation", "RevokeInvitation", "AcceptInvitation", "UseLoginLink"])
      expect(actions).toContain(action);
  });
});

test("an owner that is revoked cannot come back by an open invitation", async () => {
  const { admin, accept } = await setUp("sqlite");
  await admin.tenants.create({ name: "acme" });
  const invite = async (email: string) => (await admin.invitations.create("acme", { email })).url!;
  const others = await invite("bob@acme.test");
  for (const revoke of [(id: string) => admin.owners.revoke("acme", id), (id: string) => admin.tokens.revoke(id)]) {
    await accept(await invite("ann@acme.test"));
    const spare = await invite("Ann@acme.test");
    await revoke((await collect(admin.owners.list("acme")))[0]!.id);
    expect((await accept(spare)).status).toBe(410);
  }
  expect((await accept(others)).status).toBe(200);
});

test("a spreadsheet is invited once, and links that were used or revoked stay so after a restore", async () => {
  const first = await setUp("sqlite");
  const { admin, given, inbox, adminUrl } = first;
  first.clock.release();
  for (const name of ["acme", "bolt", "cask"]) await admin.tenants.create({ name });
  await admin.tenants.update("bolt", { email: "it@bolt.test" });
  const plimsoll = await cliFor(given, { PLIMSOLL_ADMIN_URL: adminUrl });
  const folder = await temporaryFolder();
  const [sheet, backup] = [join(folder, "tenants.csv"), join(folder, "backup.db")];
  const save = (rows: string) => writeFile(sheet, `\uFEFFTenant;Email address;bucket\r\n${rows}`);
  const mailAll = () => plimsoll.act("owner", "invite-all", sheet, "--mail");

  await save("");
  await expect(mailAll()).rejects.toThrow("a header and no rows");
  await save("acme;ann@acme.test;\r\nnobody;;\r\ncask;;\r\n");
  await expect(mailAll()).rejects.toThrow(/cell A3.*no tenant "nobody".*cell B4.*no address/s);
  await save("acme;ann@acme.test;\r\nacme;;acme-home\r\nbolt;;\r\n");
  inbox.isFull = true;
  await expect(mailAll()).rejects.toThrow("2 invitations failed");
  inbox.isFull = false;
  expect(await mailAll()).toMatchObject([
    { tenant: "acme", email: "ann@acme.test", outcome: "invited", url: null },
    { tenant: "bolt", email: "it@bolt.test", outcome: "invited", url: null },
  ]);
  const mails = [await nextMail(inbox), await nextMail(inbox)].sort((a, b) => a.to[0]!.localeCompare(b.to[0]!));
  const [used, revoked] = mails.map(({ urls }) => urls[0]);
  const open = JSON.parse(await plimsoll("owner", "invite", "cask", "--expires-at", "2d", "--format", "json"));
  await plimsoll.act("backup", backup);

  expect((await first.accept(used)).status).toBe(200);
  expect(await mailAll()).toMatchObject([{ outcome: "already-owner" }, { outcome: "already-invited" }]);
  await admin.invitations.revoke("bolt", (await collect(admin.invitations.list("bolt")))[0]!.id);
  await first.stop();
  await plimsoll.act("restore", backup);

  const { check } = browserAt((await startPortal(given)).portalUrl);
  const answers = await Promise.all([used, revoked, open.url].map(check));
  expect(answers.map(({ status }) => status)).toEqual([410, 410, 200]);
});
