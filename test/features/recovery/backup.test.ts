import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../../src/base/time.ts";
import { ownFolder } from "../../../src/content/stores/own-folder.ts";
import { backUpToStore } from "../../../src/features/recovery/backup.ts";
import { backup as takeBackup } from "../../../src/features/recovery/cli/backup.ts";
import { restore } from "../../../src/features/recovery/cli/restore.ts";
import { RemoteBackups } from "../../../src/features/recovery/remote-backups.ts";
import { sourceInStore } from "../../../src/features/recovery/restore.ts";
import { scalar } from "../../../src/kernel/db/database.ts";
import { withDatabaseFile } from "../../../src/kernel/db/files.ts";
import { startBacking, storeOf } from "../../content/stores/backing.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { type GivenSettings, newDeployment, temporaryFolder } from "../../support/deployment.ts";
import { collect, MiB, s3Client, spawnGateway, startGateway } from "../../support/gateway.ts";
import { START_MS, startPinned } from "../../support/replicas.ts";
import { bytesAt, cliFor } from "./support.ts";

const shelfOf = async (given: GivenSettings) => new RemoteBackups(ownFolder(await storeOf(given), "backups"));

test("a backup taken under load is consistent, and comes back in a lost data folder", async () => {
  const gateway = await startGateway("sqlite");
  const { given } = gateway;
  const { s3, credentials } = await gateway.tenant("acme", "files");
  const plimsoll = await cliFor(given);
  const file = join(plimsoll.home, "backup.db");
  await s3.putObject({ Bucket: "files", Key: "first", Body: "first" });
  let [written, isDone] = [1, false];
  const load = Array.from({ length: 2 }, async (_, lane) => {
    for (; !isDone; written++) await s3.putObject({ Bucket: "files", Key: `${lane}/${written}`, Body: "x" });
  });

  const taken = await plimsoll.act("backup", file).finally(() => (isDone = true));

  await Promise.all(load);
  expect(taken).toMatchObject({ backup: file, tenants: 1 });
  expect(taken.objects).toBeGreaterThan(1);
  expect(await readdir(plimsoll.home)).toEqual(["backup.db"]);
  expect((await stat(file)).mode & 0o077).toBe(0);
  expect(await plimsoll.fails("restore", file, "--yes")).toContain("A server is using");
  await gateway.stop();
  await rm(given.dataDir!, { recursive: true });

  expect(await plimsoll("restore", file)).toMatch(/stay revoked.*is gone too.*works again/s);
  expect(existsSync(given.dataDir!)).toBe(false);
  expect(await plimsoll.act("restore", file)).toMatchObject({ restoredTo: taken.takenAt, keptAside: null });

  const restored = await startGateway(given);
  await expectCountersToMatchRows(restored.server.db.reader);
  expect(await restored.admin.stats.bucket("files")).toMatchObject({ usedObjects: taken.objects });
  expect(String(await bytesAt(s3Client(restored.s3Url, credentials), "files", "first"))).toBe("first");
});

test("what could lose data is refused", async () => {
  const gateway = await startGateway("sqlite");
  const { given } = gateway;
  const database = join(given.dataDir!, "plimsoll.db");
  const plimsoll = await cliFor(given);
  const { backup } = await plimsoll.act("backup", plimsoll.home);
  await gateway.tenant("newer");
  await gateway.stop();
  const before = await readFile(database);
  const [cut, scrambled] = [join(plimsoll.home, "cut.db"), join(plimsoll.home, "scrambled.db")];
  const bytes = await readFile(backup);
  await writeFile(cut, bytes.subarray(0, bytes.length / 2));
  const page = await withDatabaseFile(backup, "read", (db) =>
    scalar<number>(db, "select rootpage from sqlite_master where name = 'objects'"),
  );
  await writeFile(scrambled, Buffer.from(bytes).fill(7, (page! - 1) * 4096, page! * 4096));
  const stranger = await startGateway("sqlite");

  expect(await plimsoll.fails("backup", "new.db")).toContain("Add --yes");
  // In this process, since each start of the CLI costs more than what it refuses.
  const plans = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => plans.mockRestore());
  const refusals: [typeof restore, string, GivenSettings, RegExp][] = [
    [takeBackup, database, {}, /exists, and is not a backup/],
    [takeBackup, cut, { dataDir: join(plimsoll.home, "mistyped") }, /There is no Plimsoll database at/],
    [restore, cut, {}, /is not a whole backup/],
    [restore, scrambled, {}, /is damaged/],
    [restore, backup, { secret: "other" }, /encrypted with another secret/],
    [restore, backup, { store: stranger.server.store.location }, /belongs to another deployment/],
    [restore, backup, { store: join(plimsoll.home, "unmounted") }, /does not hold this deployment's mark/],
  ];
  for (const [command, path, more, complaint] of refusals)
    await expect(command(path, { ...given, ...more, yes: true, format: "json" }, [])).rejects.toThrow(complaint);

  expect((await readFile(database)).equals(before)).toBe(true);
  const { keptAside } = await plimsoll.act("restore", backup, "--secret", "lost", "--without-secret");
  expect((await readFile(keptAside)).equals(before)).toBe(true);
  await copyFile(backup, database);
  await expect(startGateway(given)).rejects.toThrow("This database is a backup");
});

test("the store gets a backup only when asked, and keeps it for 30 days", async () => {
  const backing = await startBacking();
  const { s3, pass, stop, given, clock } = await startPinned("sqlite", {
    ...backing.settings,
    workers: "gateway,backup",
  });
  const shelf = await shelfOf(given);
  const backUp = () =>
    backUpToStore({ databasePath: join(given.dataDir!, "plimsoll.db"), nowMs: clock.nowMs(), report: () => {} }, shelf);
  const daysOfBackupsAfter = async (days: number) => {
    await pass(days * DAY_MS);
    return (await shelf.list()).map(({ takenAtMs }) => (takenAtMs - START_MS) / DAY_MS);
  };

  await backUp();
  await s3.putObject({ Bucket: "files", Key: "a", Body: "a" });
  expect(await daysOfBackupsAfter(29)).toEqual([0]);
  await backUp();
  expect(await daysOfBackupsAfter(1)).toEqual([29]);

  await stop();
  const listed = JSON.parse(await (await cliFor(given))("backup", "--list", "--format", "json"));
  expect(listed.map(({ objects }) => objects)).toEqual([1]);
  expect((await readdir(given.dataDir!)).filter((name) => name.includes("backup"))).toEqual([]);
});

test("a backup that is dated in the future does not win over a later one", async () => {
  const { settings } = await startBacking();
  const { given, tenant } = await startPinned("sqlite", settings);
  const shelf = await shelfOf(given);
  const backUpAt = async (days: number, newTenant: string) => {
    await tenant(newTenant);
    const databasePath = join(given.dataDir!, "plimsoll.db");
    await backUpToStore({ databasePath, nowMs: START_MS + days * DAY_MS, report: () => {} }, shelf);
    return (await shelf.list()).map(({ takenAtMs }) => (takenAtMs - START_MS) / DAY_MS);
  };

  expect(await backUpAt(120, "second")).toEqual([120]);
  expect(await backUpAt(1, "third")).toEqual([1, 120]);
  expect((await sourceInStore(shelf, undefined)).summary.tenants).toBe(3);
});

test("a backup that 0.2.0 put in the store restores, and only with its secret", async () => {
  const { settings, direct } = await startBacking();
  const { given, stop } = await startPinned("sqlite", settings);
  await stop();
  const shelf = await shelfOf(given);
  const order = { databasePath: join(given.dataDir!, "plimsoll.db"), nowMs: START_MS, report: () => {} };
  const { backup } = await backUpToStore(order, shelf);
  const { secretFingerprints, ...rest } = await shelf.manifestOf(backup);
  const manifest = Buffer.from(JSON.stringify({ ...rest, secretFingerprint: secretFingerprints[0] }));
  await direct.put(`plimsoll-backups/${backup}.json`, manifest, manifest.length);

  await expect((await cliFor({ ...given, secret: "another" })).act("restore", backup)).rejects.toThrow(
    "--without-secret",
  );
  expect(await (await cliFor(given)).act("restore", backup)).toMatchObject({ tenants: 1 });
});

test("backups without a number come after the others, and a future date does not keep one", async () => {
  const { settings, direct } = await startBacking();
  const shelf = await shelfOf(settings);
  const nameAt = (days: number) => `${new Date(START_MS + days * DAY_MS).toISOString().replaceAll(":", "")}-0000`;
  const plant = (keys: string[]) =>
    Promise.all(keys.map((key) => direct.put(`plimsoll-backups/${key}`, Buffer.from("{}"), 2)));
  const listed = async () => (await shelf.list(START_MS)).map(({ name }) => name);
  await plant([...[-2, 120, -1].map((days) => `${nameAt(days)}.json`), `${nameAt(121)}.000000.gz`]);
  expect(await listed()).toEqual([-1, -2, 120].map(nameAt));

  const numbered = Array.from({ length: 25 }, (_, index) => `${999_990 + index}-${nameAt(index ? index - 50 : 99)}`);
  await plant(numbered.map((name) => `${name}.json`));
  await shelf.prune(START_MS);

  const young = numbered.slice(21).reverse();
  expect(await listed()).toEqual([...young, ...[-1, -2].map(nameAt)]);
  expect((await collect(direct.list())).flat()).toHaveLength(young.length + 2);
  expect(await shelf.nextName(START_MS)).toMatch(/^1000015-/);
});

test("a backup of several pieces comes back whole or not at all, and old ones are pruned", async () => {
  const { settings, direct } = await startBacking();
  const shelf = await shelfOf(settings);
  const folder = await temporaryFolder();
  const bytes = Buffer.concat([randomBytes(99), Buffer.alloc(16 * MiB), randomBytes(99)]);
  await writeFile(join(folder, "large"), bytes);
  const name = await shelf.nextName(START_MS);
  await shelf.put(name, join(folder, "large"), {} as never, () => {});
  const fetchTo = (file: string) => shelf.fetch(name, join(folder, file), () => {});

  await fetchTo("fetched");
  expect((await readFile(join(folder, "fetched"))).equals(bytes)).toBe(true);
  const keys = [0, 1, 2].map((index) => `plimsoll-backups/${name}.00000${index}.gz`);
  const pieces = await Promise.all(keys.map((key) => direct.get(key).then(buffer)));
  expect(gunzipSync(Buffer.concat(pieces)).equals(bytes)).toBe(true);
  await direct.put(keys[1]!, pieces[1]!.fill(1, 50, 60), pieces[1]!.length);
  await expect(fetchTo("damaged")).rejects.toThrow("is not as it was written");

  const keyAt = (ms: number, ending: string) =>
    `plimsoll-backups/${new Date(START_MS - ms).toISOString().replaceAll(":", "")}-0000.${ending}`;
  const [young, old] = [
    [MINUTE_MS, 30 * DAY_MS - 1],
    [30 * DAY_MS, 99 * DAY_MS],
  ];
  const [notes, unfinished] = ["plimsoll-backups/notes.txt", keyAt(HOUR_MS, "000000.gz")];
  const labels = [...young, ...old].map((ms) => keyAt(ms, "json"));
  const planted = [...labels, notes, unfinished, keyAt(2 * DAY_MS + 1, "000000.gz")];
  await Promise.all(planted.map((key) => direct.put(key, Buffer.from("{}"), 2)));

  await shelf.prune(START_MS);

  const left = (await collect(direct.list())).flat().map(({ key }) => key);
  const kept = young.map((ms) => keyAt(ms, "json"));
  expect(left.sort()).toEqual([...kept, ...keys, `plimsoll-backups/${name}.json`, notes, unfinished].sort());
});

test("the first start, and no other, says which secret to keep", async () => {
  const given = await newDeployment("sqlite", {
    ...(await startBacking()).settings,
    workers: "all",
    secret: undefined,
  });

  const first = await spawnGateway(given);

  expect(first.output.stdout).toContain("journaled to s3://backing/inner/plimsoll-journal/");
  expect(first.output.stdout).toContain(`Keep a copy of the secret in ${join(given.dataDir!, "secret")}`);
  expect(await first.signal("SIGTERM")).toBe(0);
  expect((await startGateway(given)).server.isFirstStart).toBe(false);
});
