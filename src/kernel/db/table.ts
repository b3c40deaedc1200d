/** What a driver takes and gives. */
export type Value = string | number | boolean | Uint8Array | null;

/** A `decimal` is a bigint of any size. */
export type ColumnType = "text" | "integer" | "boolean" | "decimal" | "json" | "bytes";

export interface Column {
  field: string;
  name: string;
  type: ColumnType;
}

export function encode(type: ColumnType, value: unknown): Value {
  if (value === null || value === undefined) return null;
  if (type === "json") return JSON.stringify(value);
  if (type === "decimal") return String(value);
  return type === "boolean" ? Number(value) : (value as Value);
}

function decode(type: ColumnType, value: Value): unknown {
  if (value === null) return null;
  if (type === "json") return JSON.parse(value as string);
  if (type === "decimal") return BigInt(value as string);
  return type === "boolean" ? Boolean(value) : value;
}

const snakeCase = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export const namesOf = (columns: Column[]): string => columns.map(({ name }) => name).join(", ");

export const columnsOf = (types: Record<string, ColumnType>): Column[] =>
  Object.entries(types).map(([field, type]) => ({ field, name: snakeCase(field), type }));

/** Some columns of a table, and how to make a `Row` of them. */
export class View<Row> {
  /** The columns, as SQL. */
  readonly list: string;
  readonly #blank: Record<string, unknown>;

  constructor(
    readonly table: string,
    readonly columns: Column[],
  ) {
    this.list = namesOf(columns);
    this.#blank = Object.fromEntries(columns.map(({ field }) => [field, null]));
  }

  readonly decode = (values: Value[]): Row => {
    // Copying a blank row gives every row one shape at once, where adding fields would grow it step by step.
    const row = { ...this.#blank };
    let index = 0;
    for (const { field, type } of this.columns) row[field] = decode(type, values[index++] as Value);
    return row as Row;
  };

  pick<Field extends keyof Row>(...fields: Field[]): View<Pick<Row, Field>> {
    return new View(this.table, this.columnsNamed(fields));
  }

  omit<Field extends keyof Row>(...fields: Field[]): View<Omit<Row, Field>> {
    const omitted = this.columnsNamed(fields);
    return new View(
      this.table,
      this.columns.filter((column) => !omitted.includes(column)),
    );
  }

  /** Finds rows by these fields. `tail` is SQL that follows the conditions on them. */
  by<Field extends keyof Row>(fields: Field[], tail = ""): Lookup<Row, Pick<Row, Field>> {
    return new Lookup(this, this.columnsNamed(fields), tail);
  }

  protected columnsNamed(fields: (keyof Row)[]): Column[] {
    return fields.flatMap((field) => this.columns.filter((column) => column.field === field));
  }
}

/** The bound on rows that only an operator can add, and that have no limit of their own. */
export const OPERATOR_ROWS = 1_000_000;

export class Lookup<Row, Key> {
  /** How many of its first columns are also the primary key's. */
  readonly prefixLength: number;
  /** Whether it finds every row under that prefix. */
  readonly isComplete: boolean;

  constructor(
    readonly view: View<Row>,
    readonly key: Column[],
    readonly tail: string,
    /** A command that finds more rows than this for one key fails. */
    readonly maxRows = Number(/limit (\d+)$/.exec(tail)?.[1] ?? 1),
  ) {
    const primaryKey = view instanceof Table ? view.primaryKey : [];
    const firstOther = key.findIndex((column, index) => column !== primaryKey[index]);
    this.prefixLength = firstOther < 0 ? key.length : firstOther;
    this.isComplete = firstOther < 0 && /^(for (update|share).*)?$/.test(tail);
  }

  /** States how many rows one key can have, which something else must see to. Without this or a `limit`, it has one. */
  atMost(maxRows: number): Lookup<Row, Key> {
    return new Lookup(this.view, this.key, this.tail, maxRows);
  }

  /** The same lookup, for other columns of the table. */
  selecting<Other>(view: View<Other>): Lookup<Other, Key> {
    return new Lookup(view, this.key, this.tail, this.maxRows);
  }

  valuesOf(key: Key): Value[] {
    return valuesOf(this.key, key);
  }
}

export const valuesOf = (columns: Column[], row: unknown): Value[] =>
  columns.map(({ field, type }) => encode(type, (row as Record<string, unknown>)[field]));

export type ColumnTypes<Row> = Record<keyof Row & string, ColumnType>;

export class Table<Row> extends View<Row> {
  static readonly #byName = new Map<string, object>();
  readonly primaryKey: Column[];
  readonly isAppendOnly: boolean;

  /** A row of an `appendOnly` table is written once, which spares the database a search for it. */
  constructor(name: string, primaryKey: (keyof Row)[], types: ColumnTypes<Row>, kind?: "appendOnly") {
    super(name, columnsOf(types));
    this.primaryKey = this.columnsNamed(primaryKey);
    this.isAppendOnly = kind === "appendOnly";
    if (primaryKey.length > 0) Table.#byName.set(name, this);
  }

  /** A table that this thread has declared. An order can only name one, since it comes from another thread. */
  static named(name: string): Table<Record<string, unknown>> {
    const table = Table.#byName.get(name);
    if (!table) throw new Error(`No model declares the table ${name}.`);
    return table as Table<Record<string, unknown>>;
  }

  /** An insert of `source` that replaces the rows already there. Both databases spell it the same. */
  upsertSql(source: string): string {
    const insert = `insert into ${this.table} (${this.list}) ${source}`;
    if (this.isAppendOnly) return insert;
    const updates = this.columns
      .filter((column) => !this.primaryKey.includes(column))
      .map(({ name }) => `${name} = excluded.${name}`);
    const action = updates.length > 0 ? `update set ${updates.join(", ")}` : "nothing";
    return `${insert} on conflict (${namesOf(this.primaryKey)}) do ${action}`;
  }
}
