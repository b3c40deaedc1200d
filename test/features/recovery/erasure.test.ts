// What a purge leaves in files: the database's, its copies', the backups' and the store's.
import { copyFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { S3 } from "@aws-sdk/client-s3";
import { expect, inject, test } from "vitest";
import { scalar } from "../../../src/kernel/db/database.ts";
import { withDatabaseFile } from "../../../src/kernel/db/files.ts";
import { readFact } from "../../../src/kernel/facts.ts";
import { startBacking } from "../../content/stores/backing.ts";
import { answer, onMethod } from "../../content/stores/proxy.ts";
import { blobsIn, expectCountersToMatchRows } from "../../support/books.ts";
import { type GivenSettings, newDeployment } from "../../support/deployment.ts";
import { collect, type Gateway, KiB, s3Client, startGateway } from "../../support/gateway.ts";
import { createDatabase } from "../../support/postgres.ts";
import { PATIENTLY } from "../../support/replicas.ts";
import { contentsIn } from "../../support/run.ts";
import { bytesAt, cliFor } from "./support.ts";

const SIZES = [10, 900, 5 * KiB, 60 * KiB, 100 * KiB];

/** `word` is in every key, body, header and tag. */
const fill = (s3: S3, Bucket: string, word: string, count: number) =>
  Promise.all(
    Array.from({ length: count }, (_, index) =>
      s3.putObject({
        Bucket,
        Key: `${word}/${index}`,
        Body: "".padEnd(SIZES[index % SIZES.length]!, word),
        Metadata: { note: word.repeat(1 + ((index * 37) % 200)) },
        Tagging: `label=${word}`,
      }),
    ),
  );

async function withTwoTenants(given: GivenSettings, count = 10) {
  const gateway = await startGateway(given);
  const [acme, other] = [await gateway.tenant("acme", "files"), await gateway.tenant("other", "others")];
  await gateway.admin.tenants.update("acme", {
    email: "private@example.com",
    billing: { name: "A private name", address: "1 private road", taxId: "private-1" },
  });
  await Promise.all([fill(acme.s3, "files", "private", count), fill(other.s3, "others", "public", count)]);
  return { ...gateway, acme, other };
}

async function filesWith(word: string, { dataDir }: GivenSettings) {
  return (await contentsIn(dataDir!)).filter(([, bytes]) => bytes.includes(word)).map(([path]) => basename(path));
}

const purge = async ({ admin }: Gateway, tenant = "acme") => admin.purges.run(await admin.purges.plan(tenant));

test("nothing of a purged tenant can be read in the data folder, even while the server runs", async () => {
  const gateway = await withTwoTenants(await newDeployment("sqlite"), 100);
  const { given, other } = gateway;
  expect(await filesWith("private", given)).toContain("plimsoll.db-wal");

  const [purged] = await Promise.all([purge(gateway), fill(other.s3, "others", "newer", 100)]);

  expect(purged).toMatchObject({ confirmed: true });
  expect(await filesWith("private", given)).toEqual([]);
  expect(await scalar(gateway.server.db.reader, "pragma integrity_check")).toBe("ok");
  expect(String(await bytesAt(other.s3, "others", "public/3"))).toBe("".padEnd(SIZES[3]!, "public"));
  await gateway.stop();
  expect(await filesWith("private", given)).toEqual([]);
});

test.for(["sqlite", "postgres"] as const)(
  "on %s, a purge forgets the tenant's tokens, and no other's",
  async (dialect) => {
    const gateway = await withTwoTenants(await newDeployment(dialect), 0);
    const { admin, server } = gateway;
    const createToken = (name: string, tenant: string) =>
      admin.tokens.create({ name, role: "app", tenant }, { idempotencyKey: name });
    await admin.tokens.revoke((await createToken("private-revoked", "acme")).id);
    await createToken("private", "acme");
    await createToken("public-other", "other");
    const { id } = await admin.tenants.get("acme");
    await purge(gateway);
    await admin.tenants.create({ name: "acme" });
    await createToken("public-namesake", "acme");
    await purge(gateway, id);

    for (const sql of ["select before, after from audit", "select result from receipts"]) {
      const names = String(await server.db.reader.query(sql)).match(/(private|public)[\w-]*(?=","role)/g);
      expect(names?.sort(), sql).toEqual(["public-namesake", "public-other"]);
    }
  },
);

test("a start wipes what a purge that did not wipe has left", async () => {
  const gateway = await withTwoTenants(await newDeployment("sqlite"));
  const { given, server } = gateway;
  const wipe = server.db.wipe.bind(server.db);
  // The purge is cut short just before another tenant's ends, whose wipe came too early to erase it.
  server.db.wipe = async () => {
    await wipe();
    server.db.wipe = () => Promise.reject(new Error("cut short"));
    await expect(purge(gateway)).rejects.toMatchObject({ code: "InternalError" });
  };
  expect(await purge(gateway, "other")).toMatchObject({ confirmed: true });
  await gateway.stop();
  expect(await filesWith("private", given)).toEqual(["plimsoll.db"]);

  const { reader } = (await startGateway(given)).server.db;

  await expect.poll(() => readFact(reader, "wiped"), PATIENTLY).toBe("yes");
  expect(await filesWith("private", given)).toEqual([]);
});

test("a purge after a restore deletes the tenant's strays, and erases it from the database that was set aside", async () => {
  const before = await withTwoTenants(await newDeployment("sqlite"));
  const { given, acme, other } = before;
  const plimsoll = await cliFor(given);
  const { backup } = await plimsoll.act("backup", plimsoll.home);
  await Promise.all([fill(acme.s3, "files", "private-later", 5), fill(other.s3, "others", "later", 5)]);
  await before.stop();
  const { keptAside } = await plimsoll.act("restore", backup);
  await copyFile(backup, join(given.dataDir!, "plimsoll.db.manual-backup"));
  const damaged = join(given.dataDir!, "plimsoll.db.before-0bad");
  await writeFile(damaged, "private".repeat(KiB));
  const restored = await startGateway(given);
  for await (const { id } of restored.admin.maintenance.list()) await restored.admin.maintenance.resume(id);

  await expect(purge(restored)).rejects.toThrow(`Cannot erase the tenant from ${damaged}`);
  await writeFile(damaged, "");
  expect(await purge(restored)).toMatchObject({ confirmed: true });

  expect(await filesWith("private", given)).toEqual([]);
  expect((await blobsIn(restored.server.store)).map((key) => key.split("/")[0])).toEqual(Array(3).fill(other.id));
  await withDatabaseFile(keptAside, "read", async (db) => {
    expect(await scalar(db, "select count(*) from objects")).toBe(15);
    await expectCountersToMatchRows(db);
  });
});

test("the strays of a tenant that was purged earlier go with a purge by its id, though its name is taken", async () => {
  const gateway = await withTwoTenants(await newDeployment("sqlite"));
  const { admin, server, acme, given, adminUrl } = gateway;
  await purge(gateway);
  await server.store.put(`${acme.id}/private-stray`, Buffer.from("private"), 7);
  const namesake = await gateway.tenant("acme", "fresh");
  await fill(namesake.s3, "fresh", "fresh", 5);
  expect(await admin.reconciliations.run()).toMatchObject({ unowned: { objects: 1 } });

  await (await cliFor(given, { PLIMSOLL_ADMIN_URL: adminUrl })).act("tenant", "delete", acme.id, "--purge");

  expect(await filesWith("private", given)).toEqual([]);
  expect(await admin.reconciliations.run()).toMatchObject({ clean: true });
  expect(await admin.stats.tenant("acme")).toMatchObject({ usedObjects: 5 });
  for (const id of [namesake.id, "service"])
    await expect(admin.purges.plan(id)).rejects.toMatchObject({ code: "NoSuchTenant" });
});

test("a purge is not confirmed while the store keeps a stray", async () => {
  const { settings, direct, proxy } = await startBacking();
  const gateway = await startGateway(await newDeployment("sqlite", settings));
  const { id } = await gateway.tenant("acme");
  await direct.put(`${id}/stray`, Buffer.from("x"), 1);
  const refusal = `<DeleteResult><Error><Key>inner/${id}/stray</Key><Code>AccessDenied</Code></Error></DeleteResult>`;
  proxy.fault = onMethod("POST", answer(200, refusal));

  expect(await purge(gateway)).toMatchObject({ confirmed: false, code: "AccessDenied" });
  proxy.fault = undefined;
  expect(await purge(gateway)).toMatchObject({ confirmed: true });

  expect((await collect(direct.list(`${id}/`))).flat()).toEqual([]);
});

test.skipIf(!inject("postgresUrl"))(
  "on PostgreSQL, a purge clears its statistics and the database that was moved",
  async () => {
    const embedded = await withTwoTenants(await newDeployment("sqlite"));
    await embedded.stop();
    const databaseUrl = await createDatabase(inject("postgresUrl")!);
    await (await cliFor(embedded.given)).act("db", "copy", databaseUrl);
    const moved = await startGateway({ ...embedded.given, databaseUrl });
    const { reader } = moved.server.db;
    const sampled = () =>
      scalar<number>(reader, "select count(*) from pg_stats as row where row::text like '%private%'");
    await reader.query("analyze");
    expect(await sampled()).toBeGreaterThan(0);

    expect(await purge(moved)).toMatchObject({ confirmed: true });

    expect(await sampled()).toBe(0);
    expect(await filesWith("private", moved.given)).toEqual([]);
    expect(await bytesAt(s3Client(moved.s3Url, embedded.other.credentials), "others", "public/4")).toHaveLength(
      SIZES[4]!,
    );
  },
);
