// The rows that one batch has in memory. Reading a row that was not loaded throws, so that a command which forgot to
// load one can never take it for absent.
import { type Charged, COST_US } from "./cost.ts";
import type { Sql } from "./db/database.ts";
import type { Lookup, Table } from "./db/table.ts";

/** The value of one column of a primary key. */
export type KeyPart = string | number;

/** Gives a batch's rows of a table. */
export type Rows = <Row>(table: Table<Row>) => RowSet<Row>;

/** Rows are kept in a tree, with a level for each column of the primary key. */
class Node<Row> {
  children: Map<KeyPart, Node<Row>> | undefined;
  row: Row | undefined;
  /** How many of the database's rows under this node have been loaded. */
  loaded: "none" | "some" | "all" = "none";

  child(part: KeyPart): Node<Row> {
    this.children ??= new Map();
    let child = this.children.get(part);
    if (!child) {
      child = new Node();
      this.children.set(part, child);
    }
    return child;
  }

  collect(rows: Row[] = []): Row[] {
    if (this.row) rows.push(this.row);
    for (const child of this.children?.values() ?? []) child.collect(rows);
    return rows;
  }
}

const partOf = (row: unknown, field: string) => (row as Record<string, KeyPart>)[field] as KeyPart;

export class RowSet<Row> {
  /** Rows to write, in the order of their first change. */
  readonly changed = new Set<Row>();
  readonly #root = new Node<Row>();
  readonly #deleted = new Map<Node<Row>, Partial<Row>>();
  /** The keys asked of each lookup that finds only some of the rows under a prefix of the primary key. */
  readonly #asked = new Map<object, Set<string>>();
  #cutShort: Map<object, Set<string>> | undefined;
  /** What each `loader.select` found. */
  #selected: Map<Sql, Node<Row>[]> | undefined;

  constructor(
    readonly table: Table<Row>,
    private readonly changes: Charged,
  ) {}

  /** By its whole primary key. */
  get(...key: KeyPart[]): Row | undefined {
    return this.#find(key, "all")?.row;
  }

  /** All the rows whose primary key begins so. */
  under(...prefix: KeyPart[]): Row[] {
    return this.#find(prefix, "all")?.collect() ?? [];
  }

  /** Those of them that were loaded, for a caller that has asked for only some. */
  someUnder(...prefix: KeyPart[]): Row[] {
    return this.#find(prefix, "some")?.collect() ?? [];
  }

  /** Whether a lookup found as many rows as its limit, so that the database may have more. */
  isCutShort<Key>(lookup: Lookup<Row, Key>, key: NoInfer<Key>): boolean {
    return this.#cutShort?.get(lookup)?.has(lookup.valuesOf(key).join("/")) ?? false;
  }

  noteCutShort<Key>(lookup: Lookup<Row, Key>, key: Key): void {
    this.#cutShort ??= new Map();
    this.#cutShort.set(lookup, (this.#cutShort.get(lookup) ?? new Set<string>()).add(lookup.valuesOf(key).join("/")));
  }

  /** Every row that is in memory. */
  get loaded(): Row[] {
    return this.#root.collect();
  }

  /** The rows that now have a lookup's key. Its further conditions are the caller's to test again. */
  matching<Key>(lookup: Lookup<Row, Key>, key: NoInfer<Key>): Row[] {
    const values = lookup.valuesOf(key);
    if (!this.#asked.get(lookup)?.has(values.join("/"))) throw this.#notLoaded(values);
    const rows = this.#nodeAt(key, lookup.prefixLength).collect();
    return rows.filter((row) => lookup.key.every(({ field }) => partOf(row, field) === partOf(key, field)));
  }

  /** The rows that `loader.select` found with this very clause, as the batch's earlier orders have left them. */
  selectedBy(clause: Sql): Row[] {
    const nodes = this.#selected?.get(clause);
    if (!nodes) throw this.#notLoaded([]);
    return nodes.flatMap(({ row }) => row ?? []);
  }

  /** Adds a row, replaces one, or records that one was changed in place. */
  put(row: Row): void {
    if (this.changed.has(row)) return;
    const node = this.#nodeAt(row);
    if (node.row) this.changed.delete(node.row);
    node.row = row;
    node.loaded = "all";
    this.changed.add(row);
    this.changes.costUs += COST_US.rowChanged;
  }

  /** Like `put`, but also for a stored row of an append-only table, which must be deleted and inserted again. */
  rewrite(row: Row): void {
    if (this.table.isAppendOnly) this.delete(row);
    this.put(row);
  }

  /** The row need not have been loaded. */
  delete(key: Partial<Row>): void {
    const node = this.#nodeAt(key);
    if (node.row) this.changed.delete(node.row);
    node.row = undefined;
    node.loaded = "all";
    this.#deleted.set(node, key);
    this.changes.costUs += COST_US.rowChanged;
  }

  /** The keys to delete, which must happen before any row is written. */
  get deleted(): Partial<Row>[] {
    return [...this.#deleted].flatMap(([node, key]) => (node.row && !this.table.isAppendOnly ? [] : key));
  }

  /** Records that a lookup is about to be loaded, and tells whether that is news. */
  noteLookup<Key>(lookup: Lookup<Row, Key>, key: Key): boolean {
    const node = this.#nodeAt(key, lookup.prefixLength);
    if (lookup.isComplete) {
      const isNews = node.loaded !== "all";
      node.loaded = "all";
      return isNews;
    }
    if (node.loaded === "none") node.loaded = "some";
    const asked = this.#asked.get(lookup) ?? new Set();
    const sizeBefore = asked.size;
    this.#asked.set(lookup, asked.add(lookup.valuesOf(key).join("/")));
    return asked.size > sizeBefore;
  }

  /** For rows that are loaded in another way, or are known not to exist. */
  noteLoaded(loaded: "some" | "all", ...prefix: KeyPart[]): void {
    const node = prefix.reduce((parent, part) => parent.child(part), this.#root);
    if (node.loaded !== "all") node.loaded = loaded;
  }

  /** Takes rows as the database has them. One that is already here stays as it is. */
  load(rows: Row[]): void {
    for (const row of rows) {
      const node = this.#nodeAt(row);
      node.row ??= row;
      node.loaded = "all";
    }
  }

  /** Takes the rows that a clause has found. */
  loadSelected(clause: Sql, rows: Row[]): void {
    this.load(rows);
    this.#selected ??= new Map();
    this.#selected.set(
      clause,
      rows.map((row) => this.#nodeAt(row)),
    );
  }

  #nodeAt(key: unknown, length = this.table.primaryKey.length): Node<Row> {
    let node = this.#root;
    for (const { field } of this.table.primaryKey) {
      if (length-- === 0) break;
      node = node.child(partOf(key, field));
    }
    return node;
  }

  #find(path: KeyPart[], needed: "some" | "all"): Node<Row> | undefined {
    let node: Node<Row> | undefined = this.#root;
    let isLoaded = node.loaded === "all";
    for (const part of path) {
      node = node?.children?.get(part);
      isLoaded ||= node?.loaded === "all";
    }
    if (isLoaded || node?.loaded === needed) return node;
    throw this.#notLoaded(path);
  }

  #notLoaded(key: unknown[]): Error {
    // Only the first part is shown, since the others may be a tenant's own words.
    return new Error(`A command read ${this.table.table} at ${key[0] ?? "its root"}, and had not loaded those rows.`);
  }
}

/** `all` has a set for each table that has been touched. The cost of every change is added to `changes`. */
export function newRows(changes: Charged): { rows: Rows; all: Map<object, RowSet<unknown>> } {
  const all = new Map<object, RowSet<unknown>>();
  const rows = <Row>(table: Table<Row>) => {
    if (!all.has(table)) all.set(table, new RowSet(table, changes) as RowSet<unknown>);
    return all.get(table) as RowSet<Row>;
  };
  return { rows, all };
}
