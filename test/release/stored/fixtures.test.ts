// A data folder from each released schema, and a store with its journal, which every later build must open whole.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { PlimsollClient } from "../../../src/client/index.ts";
import { sourceInStore } from "../../../src/features/recovery/restore.ts";
import { browserAt } from "../../features/portal/support.ts";
import { bytesAt, cliFor } from "../../features/recovery/support.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { collect, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { patchSlot } from "./fillings.ts";
import { ADMIN_TOKEN, settingsIn, surveyAdmin, surveyS3, withBackups } from "./survey.ts";

const FOLDER = fileURLToPath(new URL("fixtures/", import.meta.url));
const FIXTURES = readdirSync(FOLDER).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

/** The message of a threshold alert is for people, and earlier builds worded it differently. */
const withoutOldWording = (key: string, value: unknown) =>
  key === "message" && String(value).includes("% of its limit:") ? undefined : value;

async function unpack(name: string) {
  const { layout = { dataDir: "." }, ...record } = JSON.parse(
    readFileSync(`${FOLDER}${name}.json`, "utf8"),
    withoutOldWording,
  );
  const root = await temporaryFolder();
  execFileSync("tar", ["-xzf", `${FOLDER}${name}.tar.gz`, "-C", root]);
  return { ...record, given: settingsIn(root, layout), coldStore: layout.coldStore && join(root, layout.coldStore) };
}

test.for(FIXTURES)("%s tells all that it told, and carries on", async (name) => {
  const { nowMs, given, coldStore, credentials, handles, ...told } = await unpack(name);

  const { adminUrl, s3Url, server, pass } = await startGateway(given, new Clock().pin(nowMs));

  const admin = new PlimsollClient({ url: adminUrl, token: ADMIN_TOKEN });
  const s3 = s3Client(s3Url, credentials);
  expect(await surveyAdmin(adminUrl, Object.keys(told.admin))).toMatchObject(told.admin);
  if (coldStore)
    expect(await admin.stores.put("cold", { location: coldStore })).toMatchObject({ classes: ["GLACIER"] });
  expect(await surveyS3(s3)).toMatchObject(told.s3);

  const [{ Key, UploadId, Parts }] = told.s3.files.uploads;
  await s3.completeMultipartUpload({
    Bucket: "files",
    Key,
    UploadId,
    MultipartUpload: { Parts: Parts.map(({ PartNumber, ETag }) => ({ PartNumber, ETag })) },
  });
  expect(await bytesAt(s3, "files", Key)).toHaveLength(Parts[0].Size);
  await fetch(s3Url + handles.slotPath, { method: "PUT", body: "pending" });
  expect(String(await bytesAt(s3, "files", "in/pending"))).toBe("pending");
  const grant = await fetch(`${s3Url}/_plimsoll/grant`, { headers: { authorization: `Bearer ${handles.grantToken}` } });
  expect(await grant.json()).toMatchObject({ prefix: "drop/" });
  expect(await new PlimsollClient({ url: adminUrl, token: handles.token }).tenants.get("acme")).toMatchObject({
    plan: "team",
  });
  await expect(s3.putObject({ Bucket: "files", Key: "over", Body: Buffer.alloc(MiB) })).rejects.toThrow(
    "(6291456 bytes)",
  );
  // The fixtures of 0.1.0 and 0.2.0 have none of these.
  if (handles.resumablePath) {
    await patchSlot(s3Url + handles.resumablePath, 6, "second");
    expect(String(await bytesAt(s3, "packed", "resumed"))).toBe("first second");
    expect((await fetch(`${s3Url}/packed/1`, { method: "HEAD" })).status).toBe(200);
    const [{ Key, VersionId }] = told.s3.locked.versions;
    await expect(s3.deleteObject({ Bucket: "locked", Key, VersionId })).rejects.toMatchObject({ name: "AccessDenied" });
    const owner = new PlimsollClient({ url: server.portal!.url, token: handles.ownerToken });
    expect(await owner.buckets.get("packed")).toMatchObject({ tenant: "acme" });
    expect((await browserAt(server.portal!.url).check(handles.invitation)).body).toMatchObject({ tenant: "acme" });
  }

  await pass(DAY_MS);
  await expectCountersToMatchRows(server.db.reader);
  expect(await admin.reconciliations.run()).toMatchObject({ clean: true });
  expect(await admin.reconciliations.verifyUsage({ start: "2027-01-29" })).toMatchObject({ mismatchCount: 0 });
  const finalOf = (rows) => rows.filter((row) => row.final);
  const [before, after] = [finalOf(told.admin["/usage"].items), finalOf(await collect(admin.usage()))];
  expect(after.slice(0, before.length)).toMatchObject(before);
  expect(after.length).toBeGreaterThan(before.length);
});

test.for(FIXTURES.filter((name) => name.startsWith("journal-")))("the backup in %s restores", async (name) => {
  const { nowMs, given, credentials, s3: buckets } = await unpack(name);
  const file = join(await temporaryFolder(), "backup.db");
  await withBackups(given, async (backups) => (await sourceInStore(backups, undefined)).fetch(file, () => {}));

  await (await cliFor(given)).act("restore", file);

  const { s3Url } = await startGateway(given, new Clock().pin(nowMs));
  const restored = await surveyS3(s3Client(s3Url, credentials));
  for (const bucket of Object.keys(buckets)) expect(restored[bucket].versions).toMatchObject(buckets[bucket].versions);
});
