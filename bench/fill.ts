// Fills an embedded database far faster than requests could, by copying rows that requests made.
import { join } from "node:path";
import BetterSqlite from "better-sqlite3";
import { randomId } from "../src/base/ids.ts";
import { writeFact } from "../src/kernel/facts.ts";

/** Nothing else may write meanwhile. */
export function fill(dataDir: string, work: (filler: Filler) => void): void {
  const db = new BetterSqlite(join(dataDir, "plimsoll.db"));
  db.pragma("synchronous = off");
  db.pragma("cache_size = -1000000");
  db.transaction(work)(new Filler(db));
  // Otherwise the server's first sync would write all of this out.
  db.pragma("synchronous = full");
  db.pragma("wal_checkpoint(truncate)");
  db.close();
}

/** Turns a database's one object into this many, each with its event. A journal gets them at the next start. */
export function multiplyObject(dataDir: string, objects: number): void {
  fill(dataDir, (filler) => {
    const random = (bytes: number) => `lower(hex(randomblob(${bytes})))`;
    const key = `printf('photos/%07d/%s.jpg', n, ${random(8)})`;
    if (objects === 1) return;
    filler.copy("objects", "true", objects - 1, {
      key,
      position: "position - n",
      content_id: random(14),
      etag: random(16),
    });
    filler.copy("events", "true", objects - 1, { key, number: "number + n" });
    filler.db.exec(
      `update tenants set last_event_number = ${objects} where live; update meters set level_objects = ${objects}`,
    );
    filler.recount();
    // As after a restore, the next start takes a snapshot.
    filler.db.exec("delete from journal_position; delete from journal_outbox");
    const { sql, params } = writeFact("detachmentId", randomId());
    filler.db.prepare(sql).run(params);
  });
}

class Filler {
  constructor(readonly db: BetterSqlite.Database) {}

  /** Copies each row that meets `condition`. `changes` has SQL for some columns, in which `n` counts the copies from 1. */
  copy(table: string, condition: string, copies: number, changes: Record<string, string>): void {
    const columns = (this.db.pragma(`table_info(${table})`) as { name: string }[]).map(({ name }) => name);
    this.db.exec(`
      create temp table model as select * from ${table} where ${condition};
      with recursive counted (n) as (select 1 union all select n + 1 from counted where n < ${copies})
      insert into ${table} select ${columns.map((name) => changes[name] ?? name)} from counted cross join model;
      drop table model`);
  }

  /** Brings the counters of stored versions, and the order of writes, in line with the rows. */
  recount(): void {
    const sum = (table: string, value: string) =>
      `(select coalesce(sum(${value}), 0) from ${table} where (tenant_id, bucket_id) = (buckets.tenant_id, buckets.bucket_id))`;
    const counters = ["used_bytes", "used_objects", "noncurrent_bytes"];
    // A tenant's overhead is more than its buckets', so it moves by as much as theirs does.
    const moveOverhead = (sign: string) => `update tenants set overhead_bytes = overhead_bytes ${sign}
      (select coalesce(sum(overhead_bytes), 0) from buckets where tenant_id = tenants.tenant_id)`;
    this.db.exec(`
      ${moveOverhead("-")};
      update buckets set
        noncurrent_bytes = ${sum("history", "size_bytes")}, delete_markers = ${sum("history", "is_marker")},
        used_bytes = ${sum("objects", "size_bytes")} + ${sum("history", "size_bytes")},
        used_objects = ${sum("objects", "1")} + ${sum("history", "not is_marker")},
        overhead_bytes = ${sum("objects", "overhead_bytes")} + ${sum("history", "overhead_bytes")},
        last_position = last_position - 100000000;
      ${moveOverhead("+")};
      update tenants set (${counters}) = (
        select ${counters.map((name) => `coalesce(sum(${name}), 0)`)} from buckets where tenant_id = tenants.tenant_id)`);
  }
}
