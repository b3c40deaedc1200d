import { statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Clock } from "../../src/base/clock.ts";
import { databaseLocation, parseSettings } from "../../src/base/settings.ts";
import { pointReads } from "../../src/kernel/db/database.ts";
import { openDatabase } from "../../src/kernel/db/open.ts";
import { ReadTurns } from "../../src/kernel/db/read-turns.ts";
import { openReader, ownerOfStatement } from "../../src/kernel/db/reader.ts";
import { LOG_PAGES } from "../../src/kernel/db/sqlite.ts";
import { SqliteWriter } from "../../src/kernel/db/sqlite-writer.ts";
import { describeEachDatabase, newDeployment } from "../support/deployment.ts";

test("a statement takes the turn of the tenant that it names", () => {
  expect(ownerOfStatement("select 1 from t where job = ? and t.tenant_id = ? limit ?", ["j", "acme", 1])).toBe("acme");
  expect(ownerOfStatement("select 1 from t where tenant_id > ?", ["acme"])).toBe("service");
});

test("a quiet tenant's read passes a queue of another's, and a long read holds up only its owner", async () => {
  const turns = new ReadTurns({ short: 1, total: 2, perOwner: 1 });
  const started: string[] = [];
  const read = (owner: string, work: Promise<unknown> | undefined = undefined) =>
    turns.read(owner, async () => {
      started.push(owner);
      await (work ?? setImmediate());
    });
  await Promise.all([...Array.from({ length: 20 }, () => read("busy")), read("quiet")]);
  expect(started.indexOf("quiet")).toBe(1);

  let endLong = () => {};
  started.length = 0;
  const long = [read("slow", new Promise<void>((resolve) => (endLong = resolve))), read("slow")];
  await expect(turns.read("quiet", () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
  await read("quiet");
  expect(started).toEqual(["slow", "quiet"]);
  endLong();
  await Promise.all(long);
});

const counting = (rows: number) =>
  `with recursive counted (n) as (select 1 union all select n + 1 from counted where n < ${rows}) select count(*) from counted`;

describeEachDatabase("a thread's reader", (dialect) => {
  test("answers point reads and other tenants beside a queue of long statements", async () => {
    const location = databaseLocation(parseSettings(await newDeployment(dialect)));
    const db = await openDatabase(location, "migrate", new Clock());
    await db.query(`create table sample (tenant_id text, bytes ${db.dialect.types.bytes})`);
    await db.query("insert into sample values (?, ?)", ["quiet", Buffer.from("abc")]);
    const reader = await openReader(location, new Clock());
    onTestFinished(() => db.close());

    let ended = 0;
    const flood = Array.from({ length: 12 }, () => reader.query(counting(200_000)).then(() => ended++));
    const bytesOf = "select bytes from sample where tenant_id = ?";
    expect(await pointReads(reader).query(bytesOf, ["quiet"])).toStrictEqual([[Buffer.from("abc")]]);
    expect(await reader.query(bytesOf, ["quiet"])).toStrictEqual([[Buffer.from("abc")]]);
    expect(ended).toBeLessThan(flood.length - 2);
    await Promise.all(flood);

    await expect(reader.query("select nothing from sample")).rejects.toThrow("nothing");
    await reader.close();
    await expect(reader.query("select 1")).rejects.toMatchObject({ code: "DatabaseUnavailable" });
  });
});

test("SQLite's log starts again although reads follow each other without a pause", async () => {
  const path = join((await newDeployment("sqlite")).dataDir!, "log.db");
  const writer = await SqliteWriter.open(path, new Clock());
  await writer.script("pragma synchronous = off; create table filler (id integer primary key, bytes blob)");
  await writer.script("insert into filler values (0, null)");
  const reader = await openReader({ dialect: "sqlite", path }, new Clock());
  onTestFinished(() => reader.close().then(() => writer.close()));
  await reader.query("select 1");

  const logBytes = LOG_PAGES * 4096;
  const stepBytes = logBytes / 32;
  let longestBytes = 0;
  for (let step = 0; step < 100; step++) {
    // It begins before the write does, and lasts until after the commit.
    const reading = reader.query(`select (${counting(50_000)}) from filler where id = 0`);
    await setImmediate();
    await writer.transaction((db) => db.query(`replace into filler values (1, randomblob(${stepBytes}))`));
    longestBytes = Math.max(longestBytes, statSync(`${path}-wal`).size);
    if (step % 2 === 0) await reading;
  }
  expect(longestBytes).toBeLessThan(2.5 * logBytes);
});
