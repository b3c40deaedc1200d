// Whole tables, read again only once they have changed. Triggers say which have, so the code under test has no say in it.
import { type Session, select } from "../../../../src/kernel/db/database.ts";
import type { Table } from "../../../../src/kernel/db/table.ts";

export class Mirror {
  readonly #rows = new Map<string, unknown[]>();
  /** The tables that the last `refresh` found changed. */
  changed = new Set<string>();

  constructor(private readonly db: Session) {}

  async open(): Promise<void> {
    await this.db.query("create temp table changes (name text)");
    for (const [name] of await this.db.query("select name from sqlite_schema where type = 'table'"))
      for (const change of ["insert", "update", "delete"])
        await this.db.query(
          `create temp trigger "${name} ${change}" after ${change} on ${name} begin insert into changes values ('${name}'); end`,
        );
  }

  async refresh(): Promise<void> {
    this.changed = new Set((await this.db.query("delete from changes returning name")).map(String));
    for (const name of this.changed) this.#rows.delete(name);
  }

  rowsOf = async <Row>(table: Table<Row>): Promise<Row[]> => {
    if (!this.#rows.has(table.table)) this.#rows.set(table.table, await select(this.db, table, ""));
    return this.#rows.get(table.table) as Row[];
  };
}
