// The commands that work from the store alone, and those that must keep the journal right.

import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, inject, test } from "vitest";
import { parseSettings } from "../../../src/base/settings.ts";
import { examine } from "../../../src/cli/doctor/examine.ts";
import {
  copyOfFolder,
  journaledDeployment,
  journalFiles,
  keysIn,
  loseFolder,
  onNewMachine,
  put,
} from "../../kernel/journal/support.ts";
import { collect, KiB, s3Client, startGateway } from "../../support/gateway.ts";
import { createDatabase } from "../../support/postgres.ts";
import { contentsIn } from "../../support/run.ts";
import { cliFor } from "./support.ts";

async function withObjects(...keys: string[]) {
  const gateway = await startGateway(await journaledDeployment());
  const acme = await gateway.tenant("acme", "files");
  for (const key of keys) await put(acme.s3, key);
  const keysOn = async (given) => {
    const { s3Url, stop } = await startGateway(given);
    return keysIn(s3Client(s3Url, acme.credentials)).finally(stop);
  };
  return { ...gateway, ...acme, keysOn, plimsoll: await cliFor(gateway.given) };
}

test("export --all needs neither a server, a data folder nor the secret", async () => {
  const { given, s3, tenant, stop } = await withObjects("a/small");
  const large = randomBytes(200 * KiB);
  await (await tenant("Søren", "others")).s3.putObject({ Bucket: "others", Key: "large", Body: large });
  await put(s3, "last");
  await stop();
  await loseFolder(given);
  const before = await journalFiles(given, /./);
  const plimsoll = await cliFor({ ...given, secret: undefined });

  expect(await plimsoll.act("export", "--all", "out")).toMatchObject({ written: 3, failed: 0 });

  expect(await readFile(join(plimsoll.home, "out/acme/files/a/small"), "utf8")).toBe("a/small");
  expect(large.equals(await readFile(join(plimsoll.home, "out/Søren/others/large")))).toBe(true);
  expect([await journalFiles(given, /./), existsSync(given.dataDir!)]).toEqual([before, false]);
});

test("restore takes the journal after a loss, and all that came before a missing segment", async () => {
  const { given, stop, plimsoll, keysOn } = await withObjects("a", "b", "c");
  await stop();
  await loseFolder(given);
  expect(await plimsoll.act("restore")).toMatchObject({ objects: 3, pausedJobs: [] });

  const segments = await journalFiles(given, /segment$/);
  const contents = await Promise.all(segments.map((path) => readFile(path, "latin1")));
  const lost = segments[contents.findIndex((text) => text.includes(',"b",'))]!;
  await Promise.all([rm(lost), loseFolder(given)]);
  const findings = await examine(parseSettings(given), "http://localhost");
  expect(findings.find(({ check }) => check === "journal")?.detail).toContain(`${basename(lost)} is missing`);
  expect(await plimsoll("restore", "journal")).toContain(`${basename(lost)} is missing`);
  expect((await plimsoll.act("restore", "journal")).pausedJobs).toContain("garbage");
  expect(await keysOn(given)).toEqual(["a"]);
  expect(await keysOn(await onNewMachine(given))).toEqual(["a"]);
});

test("a backup that is restored on purpose replaces the journal", async () => {
  const { given, s3, stop, plimsoll, keysOn } = await withObjects("a");
  await plimsoll.act("backup", "backup.db");
  await put(s3, "undone");
  await stop();
  const newer = await copyOfFolder(given.dataDir!);

  await plimsoll.act("restore", "backup.db");

  expect(await keysOn(given)).toEqual(["a"]);
  expect(await keysOn({ ...given, dataDir: newer })).toEqual(["a"]);
  const rebuilt = await startGateway(await onNewMachine(given));
  expect(await collect(rebuilt.admin.maintenance.list())).toContainEqual(expect.objectContaining({ code: "Restored" }));
});

test("a purge that is confirmed has left nothing of the tenant in segments, snapshots or the outbox", async () => {
  const { given, s3, admin, server, tenant } = await withObjects("private/old");
  await server.db.compactor!.compact();
  await put(s3, "private/new");
  await (await tenant("other", "others")).s3.putObject({ Bucket: "others", Key: "public", Body: "public" });
  const filesWith = async (word: string) => {
    const found: string[] = [];
    for (const [path, bytes] of [...(await contentsIn(given.store!)), ...(await contentsIn(given.dataDir!))]) {
      if ((path.endsWith(".gz") ? gunzipSync(bytes) : bytes).includes(word)) found.push(path.replace(/.*\./, ""));
    }
    return found;
  };
  expect(await filesWith("private")).toEqual(expect.arrayContaining(["gz", "segment"]));

  expect(await admin.purges.run(await admin.purges.plan("acme"))).toMatchObject({ confirmed: true });

  expect(await filesWith("private")).toEqual([]);
  expect(await filesWith("public")).toContain("gz");
});

test.skipIf(!inject("postgresUrl"))("the move to PostgreSQL refuses a stale folder, and ends the journal", async () => {
  const { given, stop, plimsoll, keysOn, credentials } = await withObjects("a");
  await stop();
  const elsewhere = await startGateway(await onNewMachine(given));
  await put(s3Client(elsewhere.s3Url, credentials), "b");
  await elsewhere.stop();
  const databaseUrl = await createDatabase(inject("postgresUrl")!);

  expect(await plimsoll.fails("db", "copy", databaseUrl, "--yes")).toContain("is behind the journal");
  await keysOn(given);
  await plimsoll.act("db", "copy", databaseUrl);

  expect(await keysOn({ ...given, databaseUrl })).toEqual(["a", "b"]);
  await expect(startGateway(await onNewMachine(given))).rejects.toThrow("belongs to another deployment");
});
