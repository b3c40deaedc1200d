import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { Clock } from "../../../src/base/clock.ts";
import { DAY_MS } from "../../../src/base/time.ts";
import { exportObjects } from "../../../src/features/recovery/cli/export.ts";
import { moveToPostgres } from "../../../src/features/recovery/db-copy.ts";
import { prepare } from "../../../src/kernel/connect.ts";
import type { Database } from "../../../src/kernel/db/database.ts";
import { openDatabase } from "../../../src/kernel/db/open.ts";
import { MIGRATIONS } from "../../../src/migrations/index.ts";
import { expectCountersToMatchRows } from "../../support/books.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { collect, KiB, MiB, s3Client, startGateway } from "../../support/gateway.ts";
import { createDatabase } from "../../support/postgres.ts";
import { START_MS, startPinned } from "../../support/replicas.ts";
import { bytesAt, cliFor, sendParts } from "./support.ts";

async function openPair() {
  const path = join(await temporaryFolder(), "plimsoll.db");
  const url = await createDatabase(inject("postgresUrl")!);
  const [source, target] = await Promise.all(
    [{ dialect: "sqlite", path } as const, { dialect: "postgres", url } as const].map(async (location) => {
      await prepare(location, new Clock(), MIGRATIONS);
      const db = await openDatabase(location, "migrate", new Clock());
      onTestFinished(() => db.close());
      return db;
    }),
  );
  return { source: source!, target: target!, move: () => moveToPostgres(source!, target!, "there", () => {}) };
}

const SAMPLES = {
  text: `é😀 "\\,{}'`,
  bigint: 2 ** 53 - 1,
  integer: 99,
  boolean: 1,
  numeric: "9".repeat(30),
  bytea: Buffer.from([0, 255]),
};

/** Gives every table that the migrations make one row with no null, and one with all the nulls that it allows. */
async function fillEveryTable(source: Database, target: Database): Promise<string[]> {
  const columns = await target.query(
    `select table_name, column_name, data_type, is_nullable from information_schema.columns
     where table_schema = 'public' and table_name <> 'migrations'`,
  );
  const tables = [...new Set(columns.map(([table]) => String(table)))];
  for (const table of tables) {
    const own = columns.filter(([name]) => name === table);
    const full = own.map(([, , type]) => SAMPLES[type]);
    const sparse = own.map(([, , type, isNullable]) =>
      isNullable === "YES" ? null : ({ text: "", boolean: 0, numeric: "0", bytea: Buffer.alloc(0) }[type] ?? -1),
    );
    for (const row of [full, sparse])
      await source.query(`insert into ${table} (${own.map(([, name]) => name)}) values (${own.map(() => "?")})`, row);
  }
  return tables;
}

describe.skipIf(!inject("postgresUrl"))("db copy", () => {
  test("leaves no table, column or row out", async () => {
    const { source, target, move } = await openPair();
    const tables = await fillEveryTable(source, target);
    // More than a page, in an order on which only byte order agrees.
    await source.script(`with recursive n (i) as (select 1 union all select i + 1 from n where i < 4500)
      insert into deployment select char(65 + i % 2 * 32, 60000 + i * 2), i from n`);
    const plain = (rows: unknown[][]) =>
      rows
        .map((row) => JSON.stringify(row.map((value) => (typeof value === "boolean" ? Number(value) : value))))
        .sort();
    const before = await Promise.all(tables.map((table) => source.query(`select * from ${table}`)));

    expect(await move()).toMatchObject({ tables: tables.length + 1 });

    for (const [index, table] of tables.entries())
      expect(plain(await target.query(`select * from ${table}`)), table).toEqual(plain(before[index]!));
  });

  test("copies nothing if a table has no place to go, or a row does not read back as it was", async () => {
    const { source, target, move } = await openPair();
    await source.script("insert into deployment values ('id', 'ours'); create table extra (id text primary key)");
    await expect(move()).rejects.toThrow('The table "extra" is not as Plimsoll makes it');

    await source.script("drop table extra");
    await target.transaction((transaction) =>
      transaction.script(`
        create function spoil() returns trigger language plpgsql as 'begin new.clock_ms = 1; return new; end';
        create trigger spoiler before insert on scopes for each row execute function spoil()`),
    );
    await expect(move()).rejects.toThrow('The table "scopes" did not come through unchanged');
    expect(await target.query("select * from deployment")).toEqual([]);
    expect(await source.query("select name from deployment")).toEqual([["id"]]);
  });

  test("moves a deployment, which carries on where it was", async () => {
    const { s3, admin, given, credentials, pass, stop } = await startPinned("sqlite");
    await s3.putBucketVersioning({ Bucket: "files", VersioningConfiguration: { Status: "Enabled" } });
    const [small, large] = [randomBytes(KiB), randomBytes(MiB)];
    const { VersionId } = await s3.putObject({ Bucket: "files", Key: "a", Body: small });
    await s3.putObject({ Bucket: "files", Key: "a", Body: large });
    await sendParts(s3, "files", "open", [KiB]);
    await admin.bucketQuota.update("files", { maxBytes: 2 * MiB });
    await pass(2 * DAY_MS);
    const books = async (client: typeof admin) => [await client.stats.tenant("acme"), await collect(client.usage())];
    const before = await books(admin);
    const url = await createDatabase(inject("postgresUrl")!);
    const plimsoll = await cliFor(given);
    expect(await plimsoll.fails("db", "copy", url, "--yes")).toContain("Stop it first");
    await stop();

    expect(await plimsoll.act("db", "copy", url)).toMatchObject({ objects: 2, bytes: KiB + MiB });

    expect(await plimsoll("db", "copy", url, "--yes")).toContain("already");
    await expect(startGateway(given)).rejects.toThrow("This database has moved to postgres://127.0.0.1");
    const exported = { ...given, tenant: "acme", tags: true, format: "json" } as const;
    await expect(exportObjects(join(plimsoll.home, "out"), exported)).rejects.toThrow("This database has moved");
    const moved = await startGateway({ ...given, databaseUrl: url }, new Clock().pin(START_MS + 2 * DAY_MS));
    expect(await books(moved.admin)).toEqual(before);
    await expectCountersToMatchRows(moved.server.db.reader);
    const again = s3Client(moved.s3Url, credentials);
    expect((await bytesAt(again, "files", "a", VersionId)).equals(small)).toBe(true);
    expect((await bytesAt(again, "files", "a")).equals(large)).toBe(true);
    await expect(again.putObject({ Bucket: "files", Key: "b", Body: large })).rejects.toThrow("the storage limit");

    // The way back.
    await plimsoll.act("restore", join(given.dataDir!, "plimsoll.db"));
    expect(await plimsoll.fails("db", "copy", url, "--yes")).toContain("holds a deployment already");
    expect(await (await startGateway(given)).admin.stats.tenant("acme")).toMatchObject({ usedObjects: 2 });
  });
});
