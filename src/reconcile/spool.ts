// Working space on disk, so that memory does not grow with the store.
import BetterSqlite from "better-sqlite3";
import type { StoredBlob } from "../blobs/store.ts";

const PAGE = 1000;

/** The keys of a listing, sums and queues. SQLite unlinks its file at once, so a crash leaves nothing. */
export class Spool {
  readonly #db = new BetterSqlite("").exec(`
    pragma journal_mode = off;
    create table listed (place text, key text, size_bytes integer, primary key (place, key)) without rowid;
    create table sums (name text, counter text, amount integer, primary key (name, counter)) without rowid;
    create table shelved (shelf integer, items text);
    create index shelves on shelved (shelf);
    begin`);
  readonly #add = this.#db.prepare("insert or replace into listed values (?, ?, ?)");
  readonly #tickOff = this.#db
    .prepare<[string, string], [string, number]>(
      "delete from listed where place = ? and key in (select value from json_each(?)) returning key, size_bytes",
    )
    .raw();
  readonly #from = this.#db.prepare<[string, string], StoredBlob>(
    "select key, size_bytes as sizeBytes from listed where place = ? and key >= ? order by key",
  );
  readonly #drop = this.#db.prepare("delete from listed where place = ? and key between ? and ?");
  readonly #addUp = this.#db.prepare(
    "insert into sums values (?, ?, ?) on conflict do update set amount = amount + excluded.amount",
  );
  readonly #takeSums = this.#db
    .prepare<[string], [string, number]>("delete from sums where name = ? returning counter, amount")
    .raw();
  readonly #firstSum = this.#db.prepare<[], string>("select name from sums limit 1").pluck();
  readonly #shelve = this.#db.prepare("insert into shelved values (?, ?)");
  readonly #unshelve = this.#db
    .prepare<[number], string>(
      "delete from shelved where rowid = (select min(rowid) from shelved where shelf = ?) returning items",
    )
    .pluck();
  #shelves = 0;

  add(place: string, blobs: StoredBlob[]): void {
    for (const { key, sizeBytes } of blobs) this.#add.run(place, key, sizeBytes);
  }

  /** Removes keys, and returns the sizes of those that were there. */
  tickOff(place: string, keys: string[]): Map<string, number> {
    return new Map(this.#tickOff.all(place, JSON.stringify(keys)));
  }

  /** Removes what has not been ticked off under a prefix, a page at a time. */
  *takeRest(place: string, prefix: string): Iterable<StoredBlob[]> {
    for (;;) {
      const page: StoredBlob[] = [];
      for (const blob of this.#from.iterate(place, prefix))
        if (!blob.key.startsWith(prefix) || page.push(blob) === PAGE) break;
      if (page.length === 0) return;
      this.#drop.run(place, page[0]?.key, page.at(-1)?.key);
      yield page;
    }
  }

  /** Adds to the sums that are kept under a name. */
  addUp(name: string, amounts: object): void {
    for (const [counter, amount] of Object.entries(amounts)) if (amount !== 0) this.#addUp.run(name, counter, amount);
  }

  takeSums(name: string): Record<string, number> {
    return Object.fromEntries(this.#takeSums.all(name));
  }

  /** A name whose sums have not been taken. */
  nextSummed(): string | undefined {
    return this.#firstSum.get();
  }

  /** A queue of any length, for items that JSON can hold. */
  shelf<Item>(): Shelf<Item> {
    const shelf = ++this.#shelves;
    const waiting: Item[] = [];
    const takePage = (): Item[] => {
      const items = this.#unshelve.get(shelf);
      return items ? JSON.parse(items) : waiting.splice(0);
    };
    return {
      put: (item) => {
        if (waiting.push(item) === PAGE) this.#shelve.run(shelf, JSON.stringify(waiting.splice(0)));
      },
      *takeAll() {
        for (let page = takePage(); page.length > 0; page = takePage()) yield page;
      },
    };
  }

  close(): void {
    this.#db.close();
  }
}

export interface Shelf<Item> {
  put(item: Item): void;
  takeAll(): Iterable<Item[]>;
}
